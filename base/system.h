/* system.h: the constants that differ between operating systems. */
#pragma once

#ifdef _WIN32

#include <stdio.h>

#define SEA_SYSTEM_NAME "Windows"
#define SEA_CLOCK_NAME "QPC"
#define SEA_SEPARATORS "\\/" /* within a path; the usual one is first */
#define SEA_SEPARATOR "\\"
#define SEA_NOT_IN_FILE_NAMES "\\/:*?\"<>|"
#define SEA_PROGRAM_SUFFIX ".exe"
#define SEA_NULL_DEVICE "NUL"
#define SEA_PRINTF_STYLE __MINGW_PRINTF_FORMAT

#else

#define SEA_SYSTEM_NAME "Linux"
#define SEA_CLOCK_NAME "CLOCK_MONOTONIC"
#define SEA_SEPARATORS "/"
#define SEA_SEPARATOR "/"
#define SEA_NOT_IN_FILE_NAMES "/"
#define SEA_PROGRAM_SUFFIX ""
#define SEA_NULL_DEVICE "/dev/null"
#define SEA_PRINTF_STYLE printf

#endif

#define SEA_PRINTF(format_index) __attribute__((format(SEA_PRINTF_STYLE, format_index, format_index + 1)))
