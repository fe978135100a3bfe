sea_sources(sources .)
add_library(sea_analysis STATIC ${sources})
sea_check_types(sea_analysis)
target_link_libraries(sea_analysis PUBLIC sea_storage m)
