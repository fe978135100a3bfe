sea_library(sea_etw etw)
target_link_libraries(sea_etw PUBLIC sea_storage)

sea_library(sea_ftrace ftrace)
target_link_libraries(sea_ftrace PUBLIC sea_storage)
if(NOT WIN32)
    sea_link_packages(sea_ftrace PUBLIC libtraceevent)
endif()

sea_library(sea_import import)
target_link_libraries(sea_import PUBLIC sea_storage sea_etw m)
sea_link_packages(sea_import PUBLIC yajl zlib)

sea_library(sea_export export)
target_link_libraries(sea_export PUBLIC sea_analysis sea_sql)
sea_link_packages(sea_export PUBLIC zlib)
