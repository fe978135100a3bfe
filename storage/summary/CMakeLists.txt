sea_sources(sources .)
add_library(sea_summary STATIC ${sources})
sea_check_types(sea_summary)
target_link_libraries(sea_summary PUBLIC sea_storage)
