/* system.h: the names and the advice that differ between operating systems. */
#pragma once

#ifdef _WIN32

#define SEA_COLLECTOR_FILE "seatrace.dll"
#define SEA_COLLECTOR_FILE_32 "seatrace32.dll"
#define SEA_TEMPORARY_VARIABLE "TMP"
#define SEA_SET_UP_SHELL "seactl env | iex"
#define SEA_INTERRUPTS "Ctrl+C or\nCtrl+Break"
#define SEA_REMOTE_EXAMPLE ""
#define SEA_SERVICE_PID "(Get-Process inference).Id"

#else

#define SEA_COLLECTOR_FILE "libseatrace.so"
#define SEA_COLLECTOR_FILE_32 "libseatrace32.so"
#define SEA_TEMPORARY_VARIABLE "TMPDIR"
#define SEA_SET_UP_SHELL "eval \"$(seactl env)\""
#define SEA_INTERRUPTS "SIGINT or\nSIGTERM"
#define SEA_REMOTE_EXAMPLE "\n  seactl record --ssh me@board -o board.json -- /opt/program"
#define SEA_SERVICE_PID "$(systemctl show -P MainPID inference.service)"

#endif

#define SEA_COLLECTOR_FILE_MUSL "libseatrace-musl.so"
/* It loads whichever 64-bit collector suits the process. It is built if the one for musl is. */
#define SEA_LOADER_FILE "libseatrace-loader.so"
