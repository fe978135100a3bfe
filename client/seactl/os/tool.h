/* tool.h: asking one of the system's programs. */
#pragma once

/* Its exit status, or -1 if it did not run to an end. `*output` gets both of its streams, and is the caller's. */
int sea_run_tool(const char *const *command, char **output);
