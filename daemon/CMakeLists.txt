# kernel/etw/ calls nothing of Windows, and is built everywhere so that unit tests and sanitizers reach it.
sea_source_tree(sources .)
list(FILTER sources EXCLUDE REGEX "/daemon/(\\./)?(main\\.c$|symbols/helper/)")
add_library(sea_daemon STATIC ${sources})
sea_check_types(sea_daemon)
target_link_libraries(sea_daemon PUBLIC sea_proto sea_storage sea_etw)

add_executable(seatraced main.c)
sea_check_types(seatraced)
target_link_libraries(seatraced PRIVATE sea_daemon)
sea_install(seatraced ${CMAKE_INSTALL_BINDIR})

if(WIN32)
    target_link_libraries(sea_daemon PUBLIC advapi32 netapi32 bcrypt tdh)
    install(DIRECTORY kernel/windows/wpa DESTINATION share/seatrace)
    return()
endif()
sea_link_packages(sea_daemon PUBLIC libsystemd libacl libtracefs libtraceevent)

sea_source_tree(helper_sources symbols/helper)
add_executable(seatrace-symbolize ${helper_sources})
sea_check_types(seatrace-symbolize)
sea_link_packages(seatrace-symbolize PRIVATE libdw)
target_link_libraries(seatrace-symbolize PRIVATE -l:libstdc++.so.6) # for its demangler
sea_install(seatrace-symbolize ${SEATRACE_HELPER_DIR})
