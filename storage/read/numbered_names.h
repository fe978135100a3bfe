/* numbered_names.h: names that differ only by a number, such as "request 17" and "request 18". */
#pragma once

#include <sqlite3.h>

/* Replaces each number with '#', in place. Digits that a letter follows, as in "conv2d", stay. Accepts NULL. */
char *sea_group_numbers(char *name);
/* Adds it as the SQL function group_numbers(). Returns SQLite's code. */
int sea_add_group_numbers(sqlite3 *db);
