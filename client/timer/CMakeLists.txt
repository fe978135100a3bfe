sea_sources(sources linux)
add_library(seatrace-timer SHARED ${sources})
sea_check_types(seatrace-timer)
# It is loaded into programs that have no sanitizer's runtime, and must not call into one from its signal handler.
target_compile_options(seatrace-timer PRIVATE -O2 -fno-sanitize=all -fno-stack-protector -U_FORTIFY_SOURCE)
target_link_options(seatrace-timer PRIVATE -fno-sanitize=all -Wl,-z,now,-z,nodelete)
target_link_libraries(seatrace-timer PRIVATE ${CMAKE_DL_LIBS} pthread)
sea_install(seatrace-timer ${CMAKE_INSTALL_LIBDIR})

# As for the adapters, in case the installation's path has a space.
set(links ${CMAKE_INSTALL_LIBDIR}/seatrace)
file(MAKE_DIRECTORY ${SEATRACE_STAGE}/${links})
file(CREATE_LINK ../libseatrace-timer.so ${SEATRACE_STAGE}/${links}/libseatrace-timer.so SYMBOLIC)
install(FILES ${SEATRACE_STAGE}/${links}/libseatrace-timer.so DESTINATION ${links})
