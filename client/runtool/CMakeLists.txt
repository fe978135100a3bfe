# Under both of the names that SEAPI's users type.
foreach(name sea_runtool sea_runtool.py)
    configure_file(sea_runtool.py ${SEATRACE_STAGE}/${CMAKE_INSTALL_BINDIR}/${name} COPYONLY)
    install(PROGRAMS sea_runtool.py DESTINATION ${CMAKE_INSTALL_BINDIR} RENAME ${name})
endforeach()
