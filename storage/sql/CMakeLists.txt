sea_sources(sources .)
add_library(sea_sql STATIC ${sources})
sea_check_types(sea_sql)
target_link_libraries(sea_sql PUBLIC sea_storage)
