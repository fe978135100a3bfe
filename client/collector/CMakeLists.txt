include(CheckCSourceCompiles)

sea_source_tree(sources .)
list(APPEND sources ${PROJECT_SOURCE_DIR}/proto/${SEATRACE_OS}/endpoints.c)

# Without PREFETCHW a prefetch only shares the ring's next line, and the store still waits for the daemon's core.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|X86)$")
    add_compile_options(-mprfchw)
endif()

if(WIN32)
    include(${PROJECT_SOURCE_DIR}/cmake/windows/Collector.cmake)
    return()
endif()

# Threads keep pointers into the collector, so it is never unloaded; and lazy binding is not safe in a signal handler.
function(add_collector name)
    add_library(${name} SHARED ${sources})
    sea_check_types(${name})
    target_compile_options(${name} PRIVATE ${ARGN})
    target_link_options(${name} PRIVATE ${ARGN} -Wl,-z,nodelete,-z,now,--as-needed
                                        -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/collector.map)
    target_link_libraries(${name} PRIVATE pthread)
    sea_install(${name} ${CMAKE_INSTALL_LIBDIR})
endfunction()

add_collector(seatrace)
target_include_directories(seatrace INTERFACE ../include)
install(FILES ../include/seatrace.h ../include/seatrace.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# The kernel's headers serve both word sizes, but only gcc-multilib links them in, and it excludes cross compilers.
set(SEATRACE_32_BIT_FLAGS -m32 -idirafter/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} CACHE INTERNAL "")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT SEATRACE_SANITIZE)
    if(NOT SEATRACE_HAS_32_BIT)
        unset(SEATRACE_HAS_32_BIT CACHE) # the package may have been installed since
    endif()
    list(JOIN SEATRACE_32_BIT_FLAGS " " CMAKE_REQUIRED_FLAGS)
    check_c_source_compiles("#include <errno.h>\nint main(void) { return errno; }" SEATRACE_HAS_32_BIT)
endif()
if(SEATRACE_HAS_32_BIT)
    add_collector(seatrace32 ${SEATRACE_32_BIT_FLAGS} -msse2)
endif()
