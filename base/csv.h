/* csv.h: text as a field of a CSV file. */
#pragma once

#include <stddef.h>

/* Quoted where RFC 4180 needs it, and after an apostrophe where a spreadsheet would take it for a formula. Control
 * characters but tabs and line ends are escaped as for a terminal. The caller frees it. */
char *sea_csv_field(const char *text, size_t bytes);
