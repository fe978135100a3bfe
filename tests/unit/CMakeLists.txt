# Each test_*.c is a program.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE sea_daemon sea_storage_tools)
    sea_link_packages(${name} PRIVATE check)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
