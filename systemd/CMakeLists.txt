# The unit names the daemon's path, which `cmake --install --prefix` decides only at install time.
install(CODE "
    get_filename_component(SEATRACE_INSTALLED_BINDIR \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/seatraced.service.in\"
                   \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/seatraced.service\" @ONLY)")
