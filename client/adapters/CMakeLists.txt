# An adapter is a folder here, with a CMakeLists.txt of its own, and a row in client/seactl/environment/adapters.c.

# Builds libseatrace-NAME.so. LD_PRELOAD cannot hold a path with a space, so the library is then found by its name, in
# a folder of links that adds nothing else to the program's search path.
function(sea_adapter name)
    add_library(seatrace-${name} SHARED ${ARGN})
    sea_check_types(seatrace-${name})
    target_link_libraries(seatrace-${name} PRIVATE seatrace ${CMAKE_DL_LIBS})
    target_link_options(seatrace-${name} PRIVATE -Wl,-z,now,-z,nodelete,--as-needed)
    set_target_properties(seatrace-${name} PROPERTIES INSTALL_RPATH $ORIGIN:$ORIGIN/..)
    sea_install(seatrace-${name} ${CMAKE_INSTALL_LIBDIR})
    set(links ${CMAKE_INSTALL_LIBDIR}/seatrace)
    file(MAKE_DIRECTORY ${SEATRACE_STAGE}/${links})
    file(CREATE_LINK ../libseatrace-${name}.so ${SEATRACE_STAGE}/${links}/libseatrace-${name}.so SYMBOLIC)
    install(FILES ${SEATRACE_STAGE}/${links}/libseatrace-${name}.so DESTINATION ${links})
endfunction()

set(SEATRACE_WITHOUT "" CACHE STRING "The names of adapters to leave out")
file(GLOB adapters CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(adapter ${adapters})
    get_filename_component(folder ${adapter} DIRECTORY)
    get_filename_component(name ${folder} NAME)
    if(NOT name IN_LIST SEATRACE_WITHOUT)
        add_subdirectory(${folder})
    endif()
endforeach()
