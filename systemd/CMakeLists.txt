# systemd looks in lib, whatever the platform's library folder is.
foreach(manager system user)
    sea_install_unit(${manager}/seatraced.service.in lib/systemd/${manager}/seatraced.service)
    install(FILES ${manager}/seatraced.socket DESTINATION lib/systemd/${manager})
endforeach()
sea_install_unit(system/seatrace-opener.service.in lib/systemd/system/seatrace-opener.service)
install(FILES system/seatrace-opener.socket DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME seatrace.conf)
install(FILES seatraced.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/seatrace)
