/* ftrace.h: the mirror that writes to ftrace's marker. */
#pragma once

/* Writes the lines that relate ftrace's clock to ours, to the top-level buffer unless a marker is open. */
void sea_ftrace_write_clock(void);
