# Both files find the prefix from where they are, so an installation can be moved.
include(CMakePackageConfigHelpers)

set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(seatrace.pc.in seatrace.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seatrace.pc DESTINATION ${pkgconfig_dir})

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Seatrace)
configure_package_config_file(SeatraceConfig.cmake.in SeatraceConfig.cmake INSTALL_DESTINATION ${cmake_dir}
                              PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(SeatraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/SeatraceConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/SeatraceConfigVersion.cmake
        DESTINATION ${cmake_dir})
