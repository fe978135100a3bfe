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

# These files name versions of glibc's symbols or rely on its loader, neither of which a static program has.
set(versioned ${CMAKE_CURRENT_SOURCE_DIR}/itt/linux/loading.c ${CMAKE_CURRENT_SOURCE_DIR}/core/linux/thread.c)
list(FILTER sources EXCLUDE REGEX "(itt/linux/loading|core/linux/thread).c$")

# Threads keep pointers into the collector, so it is never unloaded; and lazy binding is not safe in a signal handler.
# Few segments and few symbols to look up shorten the time in which a fork is unsafe: see itt/linux/loading.c.
function(add_collector name)
    add_library(${name}-objects OBJECT ${sources})
    add_library(${name} SHARED ${versioned} $<TARGET_OBJECTS:${name}-objects>)
    foreach(target ${name} ${name}-objects)
        sea_check_types(${target})
        target_compile_options(${target} PRIVATE ${ARGN})
    endforeach()
    target_link_options(${name} PRIVATE ${ARGN} -Wl,-z,nodelete,-z,now,--as-needed,--eh-frame-hdr
                                        -Wl,-z,noseparate-code,-O1,-Bsymbolic-functions,--export-dynamic-symbol=__itt_api_fini
                                        -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/collector.map)
    target_link_libraries(${name} PRIVATE pthread)
    sea_install(${name} ${CMAKE_INSTALL_LIBDIR})
endfunction()

# The archive holds one object, or the linker would leave out the files that only have constructors. Only names that
# begin with sea_ stay global, and those that the unwinder and the linker share with the program.
function(add_static_collector name)
    add_library(${name}-unversioned OBJECT ${versioned})
    target_compile_options(${name}-unversioned PRIVATE ${ARGN} -DSEA_IS_STATIC)
    set_target_properties(${name}-unversioned PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    set(objects $<TARGET_OBJECTS:${name}-objects> $<TARGET_OBJECTS:${name}-unversioned>)
    set(archive ${SEATRACE_STAGE}/${CMAKE_INSTALL_LIBDIR}/lib${name}.a)
    add_custom_command(OUTPUT ${archive} DEPENDS ${objects} ${name}-objects ${name}-unversioned COMMAND_EXPAND_LISTS VERBATIM
                       COMMAND ${CMAKE_LINKER} -r -o ${name}.o ${objects}
                       COMMAND ${CMAKE_OBJCOPY} --strip-debug -w -G sea_* -G _dl_find_object -G _.stapsdt.base -G __x86.* ${name}.o
                       COMMAND ${CMAKE_AR} rcs ${archive} ${name}.o)
    add_custom_target(${name}-static ALL DEPENDS ${archive})
    install(FILES ${archive} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

add_collector(seatrace)
if(NOT SEATRACE_SANITIZE)
    add_static_collector(seatrace)
endif()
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

# musl-gcc is GCC with these specs. musl has no headers for the kernel or for xxHash, so the system's come last.
find_file(SEATRACE_MUSL_SPECS musl-gcc.specs PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-musl /usr/lib/musl/lib
          ONLY_CMAKE_FIND_ROOT_PATH)
if(SEATRACE_MUSL_SPECS AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT SEATRACE_SANITIZE AND
   (CMAKE_SYSROOT OR NOT CMAKE_CROSSCOMPILING))
    file(READ ${SEATRACE_MUSL_SPECS} specs)
    string(REPLACE /usr/ ${CMAKE_SYSROOT}/usr/ specs "${specs}")
    # Debian's libc.so lies in /lib. Where that is not /usr/lib, the linker would take libc.a.
    string(REPLACE "\n-L" "\n-L${CMAKE_SYSROOT}/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-musl -L" specs "${specs}")
    file(CONFIGURE OUTPUT musl-gcc.specs CONTENT "${specs}" @ONLY)
    set(musl -specs=${CMAKE_CURRENT_BINARY_DIR}/musl-gcc.specs -idirafter${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
             -idirafter${CMAKE_SYSROOT}/usr/include)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        list(APPEND musl -mtls-dialect=gnu2) # a descriptor's call keeps all registers, unlike __tls_get_addr()
    elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
        list(APPEND musl -mno-outline-atomics) # libgcc's call a function of glibc
    endif()
    add_collector(seatrace-musl ${musl})
    add_static_collector(seatrace-musl ${musl})
    set_target_properties(seatrace-musl seatrace-musl-objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
