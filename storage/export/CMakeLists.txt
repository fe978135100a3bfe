sea_sources(sources .)
add_library(sea_export STATIC ${sources})
sea_check_types(sea_export)
target_link_libraries(sea_export PUBLIC sea_storage)
