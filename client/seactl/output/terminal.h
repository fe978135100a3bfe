/* terminal.h: what standard output is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool sea_output_is_terminal(void);
/* COLUMNS if that is set, else the terminal's width, else 0 for no limit. */
size_t sea_output_columns(void);
/* 0 if it is no terminal. */
size_t sea_os_terminal_columns(void);
