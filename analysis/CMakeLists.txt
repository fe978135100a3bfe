sea_library(sea_analysis .)
target_link_libraries(sea_analysis PUBLIC sea_storage m)
