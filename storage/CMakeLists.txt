sea_library(sea_storage format write policy read)
target_link_libraries(sea_storage PUBLIC sea_base)
sea_link_packages(sea_storage PUBLIC sqlite3 libzstd)

add_subdirectory(sql)
