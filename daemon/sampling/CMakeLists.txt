sea_sources(sources ${SEATRACE_OS})
add_library(sea_daemon_sampling STATIC ${sources})
sea_check_types(sea_daemon_sampling)
target_link_libraries(sea_daemon_sampling PUBLIC sea_daemon_kernel)
if(WIN32)
    return()
endif()

sea_library(sea_daemon_access access)
target_link_libraries(sea_daemon_access PUBLIC sea_daemon_helpers sea_perf)
target_link_libraries(sea_daemon_sampling PUBLIC sea_daemon_access)

sea_helper_program(seatrace-unwind unwinder sea_perf)
sea_helper_program(seatrace-opener opener sea_daemon_access)
