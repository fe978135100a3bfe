sea_library(sea_options .)
target_link_libraries(sea_options PUBLIC sea_proto sea_storage)
