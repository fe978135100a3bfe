sea_sources(sources .)
add_library(sea_kernel STATIC ${sources})
sea_check_types(sea_kernel)
target_link_libraries(sea_kernel PUBLIC sea_storage)
