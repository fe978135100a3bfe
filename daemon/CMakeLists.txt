# A library for each part, so that a unit test links only the parts that it needs.
function(sea_daemon_part folder)
    sea_library(sea_daemon_${folder} ${folder})
    target_link_libraries(sea_daemon_${folder} PUBLIC ${ARGN})
endfunction()

function(sea_helper_program target folder)
    sea_source_tree(sources ${folder})
    add_executable(${target} ${sources})
    sea_check_types(${target})
    target_link_libraries(${target} PRIVATE sea_daemon_helpers ${ARGN})
    sea_install(${target} ${SEATRACE_HELPER_DIR})
endfunction()

sea_daemon_part(os sea_proto sea_base)
sea_daemon_part(catalog sea_daemon_os sea_storage)
sea_daemon_part(session sea_daemon_catalog sea_daemon_symbols sea_options)
sea_daemon_part(producers sea_daemon_session)
# kernel/etw/, but for its windows/ folder, is built everywhere so that unit tests and sanitizers reach it.
sea_daemon_part(kernel sea_daemon_session sea_etw sea_ftrace)
sea_daemon_part(server sea_daemon_producers sea_daemon_kernel)

sea_sources(sources symbols symbols/${SEATRACE_OS})
add_library(sea_daemon_symbols STATIC ${sources})
sea_check_types(sea_daemon_symbols)
target_link_libraries(sea_daemon_symbols PUBLIC sea_daemon_os sea_storage)

add_subdirectory(sampling)

add_library(sea_daemon STATIC daemon.c)
sea_check_types(sea_daemon)
target_link_libraries(sea_daemon PUBLIC sea_daemon_server sea_daemon_sampling)

add_executable(seatraced main.c)
sea_check_types(seatraced)
target_link_libraries(seatraced PRIVATE sea_daemon)
sea_install(seatraced ${CMAKE_INSTALL_BINDIR})

if(WIN32)
    target_link_libraries(sea_daemon_os PUBLIC advapi32 netapi32 bcrypt)
    target_link_libraries(sea_daemon_kernel PUBLIC tdh)
    install(DIRECTORY kernel/etw/windows/wpa DESTINATION share/seatrace)
    return()
endif()
sea_link_packages(sea_daemon_os PUBLIC libsystemd libacl)
sea_link_packages(sea_daemon_kernel PUBLIC libtracefs)

sea_library(sea_daemon_helpers helpers)
target_link_libraries(sea_daemon_helpers PUBLIC sea_base)
target_link_libraries(sea_daemon_symbols PUBLIC sea_daemon_helpers)
sea_helper_program(seatrace-symbolize symbols/helper sea_elf ${CMAKE_DL_LIBS} pthread)
