cmake_minimum_required(VERSION 3.18)
project(Seatrace VERSION 0.1 LANGUAGES C)

option(SEATRACE_TESTS "Build the tests" OFF)
option(SEATRACE_BENCH "Build the benchmark's workloads" OFF)
option(SEATRACE_FUZZ "Build the fuzz targets, with Clang and -fsanitize=fuzzer-no-link" OFF)
option(SEATRACE_EXAMPLES "Build the examples" OFF)
option(SEATRACE_COLLECTOR_ONLY "Build only what is loaded into traced programs" OFF)
option(SEATRACE_WERROR "Fail on a warning in the product's source" OFF)
set(SEATRACE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
set(SEATRACE_ITT_PREFIX "" CACHE PATH "Where ittnotify.h and libittnotify.a are, for the tests and the benchmark")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O2) # the build type is the parent project's to choose
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Helpers.cmake)
set(SEATRACE_HELPER_DIR ${CMAKE_INSTALL_LIBEXECDIR}/seatrace)
string(TOLOWER ${CMAKE_SYSTEM_NAME} SEATRACE_OS) # the name of the folders that hold one system's code

# The build folder is laid out like an installation, so the programs find each other in both.
if(NOT SEATRACE_STAGE)
    set(SEATRACE_STAGE ${PROJECT_BINARY_DIR}/stage)
endif()
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
if(WIN32)
    set(bin_to_lib .) # DLLs lie beside the programs
endif()
file(RELATIVE_PATH bin_to_helpers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/seatrace)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 SEA_VERSION="${PROJECT_VERSION}"
                        SEA_LIBRARY_DIR="${bin_to_lib}" SEA_HELPER_DIR="${bin_to_helpers}")
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(SEATRACE_SANITIZE)
    add_compile_options(-fsanitize=${SEATRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SEATRACE_SANITIZE})
endif()

if(WIN32)
    include(cmake/windows/Parts.cmake)
    return()
endif()

add_subdirectory(client/collector)
add_library(Seatrace::seatrace ALIAS seatrace)
add_subdirectory(client/adapters)
add_subdirectory(client/timer)
if(SEATRACE_COLLECTOR_ONLY)
    return()
endif()

find_package(PkgConfig REQUIRED)
foreach(part base proto storage options analysis formats daemon client/seactl client/runtool systemd packaging)
    add_subdirectory(${part})
endforeach()
add_executable(Seatrace::seactl ALIAS seactl)

if(SEATRACE_ITT_PREFIX)
    add_library(itt_static STATIC IMPORTED)
    set_target_properties(itt_static PROPERTIES IMPORTED_LOCATION ${SEATRACE_ITT_PREFIX}/lib/libittnotify.a
                                                INTERFACE_INCLUDE_DIRECTORIES ${SEATRACE_ITT_PREFIX}/include
                                                INTERFACE_LINK_LIBRARIES "dl;pthread")
endif()
if(SEATRACE_EXAMPLES OR SEATRACE_TESTS)
    add_subdirectory(examples)
endif()
if(SEATRACE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(SEATRACE_BENCH)
    add_subdirectory(tests/bench)
endif()
if(SEATRACE_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
