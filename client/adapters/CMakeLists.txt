# An adapter is a folder here, with a CMakeLists.txt of its own, and a row in client/seactl/environment/adapters.c.

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ stdlib.h SEATRACE_HAS_GLIBC)

# LD_PRELOAD cannot hold a path with a space, so a library is then found by its name, in a folder of links that adds
# nothing else to the program's search path.
function(install_adapter name)
    set_target_properties(seatrace-${name} PROPERTIES INSTALL_RPATH $ORIGIN:$ORIGIN/..)
    sea_install(seatrace-${name} ${CMAKE_INSTALL_LIBDIR})
    set(links ${CMAKE_INSTALL_LIBDIR}/seatrace)
    file(MAKE_DIRECTORY ${SEATRACE_STAGE}/${links})
    file(CREATE_LINK ../libseatrace-${name}.so ${SEATRACE_STAGE}/${links}/libseatrace-${name}.so SYMBOLIC)
    install(FILES ${SEATRACE_STAGE}/${links}/libseatrace-${name}.so DESTINATION ${links})
endfunction()

# Builds libseatrace-NAME.so.
function(sea_adapter name)
    add_library(seatrace-${name} SHARED ${ARGN})
    sea_check_types(seatrace-${name})
    target_link_libraries(seatrace-${name} PRIVATE seatrace ${CMAKE_DL_LIBS})
    target_link_options(seatrace-${name} PRIVATE -Wl,-z,now,-z,nodelete,--as-needed)
    install_adapter(${name})
endfunction()

# Also builds libseatrace-preload-NAME.so: see common/preload.c.
function(sea_preloaded_adapter name)
    sea_adapter(${name} ${ARGN})
    if(SEATRACE_HAS_GLIBC)
        add_library(seatrace-preload-${name} SHARED ../common/preload.c)
        target_compile_options(seatrace-preload-${name} PRIVATE -fno-sanitize=all)
        target_link_options(seatrace-preload-${name} PRIVATE -fno-sanitize=all
                            -Wl,-z,now,--no-as-needed,--auxiliary=libseatrace-${name}.so)
        set_target_properties(seatrace-preload-${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
        install_adapter(preload-${name})
    endif()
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
