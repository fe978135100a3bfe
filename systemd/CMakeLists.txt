install(FILES seatraced.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/seatrace)
if(NOT SEATRACE_SYSTEMD)
    return()
endif()

# systemd looks in lib, whatever the platform's library folder is.
foreach(manager system user)
    sea_install_unit(${manager}/seatraced.service.in lib/systemd/${manager}/seatraced.service)
    sea_install_unit(${manager}/seatrace-ship@.service.in lib/systemd/${manager}/seatrace-ship@.service)
    install(FILES ${manager}/seatraced.socket ${manager}/seatrace-ship@.timer DESTINATION lib/systemd/${manager})
endforeach()
sea_install_unit(system/seatrace-opener.service.in lib/systemd/system/seatrace-opener.service)
install(FILES system/seatrace-opener.socket DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME seatrace.conf)
