sea_library(sea_etw etw)
target_link_libraries(sea_etw PUBLIC sea_storage)

sea_library(sea_ftrace ftrace)
target_link_libraries(sea_ftrace PUBLIC sea_storage)
if(NOT WIN32)
    sea_link_packages(sea_ftrace PUBLIC libtraceevent)
endif()

sea_library(sea_perf perf)
target_link_libraries(sea_perf PUBLIC sea_base)
if(NOT WIN32)
    sea_library(sea_elf elf)
    find_library(LIBERTY_LIBRARY iberty REQUIRED) # for its demanglers
    target_link_libraries(sea_elf PUBLIC sea_base ${LIBERTY_LIBRARY})
    sea_link_packages(sea_elf PUBLIC libdw libelf libdeflate)
    target_link_libraries(sea_perf PUBLIC sea_elf)
    target_link_options(sea_perf INTERFACE -Wl,--as-needed) # the daemon parses no ELF file, and so need not load libdw
endif()

sea_library(sea_import import)
target_link_libraries(sea_import PUBLIC sea_storage sea_etw m)
sea_link_packages(sea_import PUBLIC yajl zlib libzstd)
if(NOT WIN32)
    target_link_libraries(sea_import PUBLIC sea_perf sea_elf)
    sea_link_packages(sea_import PUBLIC libtracecmd libtraceevent)
endif()

sea_library(sea_export export)
target_link_libraries(sea_export PUBLIC sea_analysis sea_sql)
sea_link_packages(sea_export PUBLIC zlib)
