# What is built for Windows, with one of the toolchain files beside this one.
enable_language(RC)
set(SEATRACE_WINDOWS_PREFIX "" CACHE PATH "Where dependencies.sh has put the libraries")

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:WIN32_LEAN_AND_MEAN> NOGDI _WIN32_WINNT=0x0A00 _POSIX_THREAD_SAFE_FUNCTIONS=200112L)
add_link_options(-static -Wl,--no-insert-timestamp)
set(CMAKE_SHARED_LIBRARY_PREFIX "")
set(CMAKE_SHARED_MODULE_PREFIX "")

function(sea_install_on_windows target)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
        target_link_libraries(${target} PRIVATE sea_program)
        target_link_options(${target} PRIVATE -Wl,--stack,8388608) # as on Linux
    endif()
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SEATRACE_STAGE}/bin
                                               LIBRARY_OUTPUT_DIRECTORY ${SEATRACE_STAGE}/bin
                                               ARCHIVE_OUTPUT_DIRECTORY ${SEATRACE_STAGE}/lib)
    if(type STREQUAL SHARED_LIBRARY)
        install(TARGETS ${target} RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
    else()
        install(TARGETS ${target} DESTINATION bin)
    endif()
endfunction()

add_subdirectory(client/collector)

if(NOT SEATRACE_COLLECTOR_ONLY)
    # The 32-bit collector needs another compiler, and so a build of its own, into the same stage.
    include(ExternalProject)
    ExternalProject_Add(collector32 SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR 32 BUILD_ALWAYS ON INSTALL_COMMAND ""
                        CMAKE_ARGS --log-level=WARNING -DCMAKE_TOOLCHAIN_FILE=${CMAKE_CURRENT_LIST_DIR}/i686.cmake
                                   -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE} -DSEATRACE_STAGE=${SEATRACE_STAGE}
                                   -DSEATRACE_COLLECTOR_ONLY=ON -DSEATRACE_WERROR=${SEATRACE_WERROR}
                                   -DSEATRACE_TESTS=${SEATRACE_TESTS} -DSEATRACE_ITT_PREFIX=${SEATRACE_ITT_PREFIX}
                                   -DSEATRACE_WINDOWS_PREFIX=${SEATRACE_WINDOWS_PREFIX})
    install(SCRIPT ${PROJECT_BINARY_DIR}/32/cmake_install.cmake)

    if(NOT EXISTS ${SEATRACE_WINDOWS_PREFIX}/built-by)
        message(FATAL_ERROR "Run cmake/windows/dependencies.sh FOLDER, and set SEATRACE_WINDOWS_PREFIX to that folder.")
    endif()
    set(ENV{PKG_CONFIG_LIBDIR} ${SEATRACE_WINDOWS_PREFIX}/lib/pkgconfig)
    unset(ENV{PKG_CONFIG_PATH})
    find_package(PkgConfig REQUIRED)
    include_directories(SYSTEM ${SEATRACE_WINDOWS_PREFIX}/include)
    foreach(part base proto storage options analysis formats daemon client/seactl)
        add_subdirectory(${part})
    endforeach()
endif()

if(SEATRACE_TESTS)
    add_subdirectory(tests/windows)
endif()
