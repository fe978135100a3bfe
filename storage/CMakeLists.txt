sea_sources(sources .)
add_library(sea_storage STATIC ${sources})
sea_check_types(sea_storage)
target_link_libraries(sea_storage PUBLIC sea_base)
sea_link_packages(sea_storage PUBLIC sqlite3 libzstd)

# Each folder here is a library that reads or writes sessions through the one above. seactl links them all.
add_library(sea_storage_tools INTERFACE)
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(part ${parts})
    get_filename_component(part ${part} DIRECTORY)
    add_subdirectory(${part})
    target_link_libraries(sea_storage_tools INTERFACE sea_${part})
endforeach()
