/* json.h: the output of --json, and SQL rows as JSON. */
#pragma once

#include "base/json.h"

#include <sqlite3.h>

#define SEA_JSON_OPTION(target) \
    { \
        "json", NULL, "print JSON", .flag = (target) \
    }

/* Adds each column of the statement's current row to an open object. */
void sea_json_add_columns(char **out, sqlite3_stmt *row);
/* Adds all the rows as an array of objects, and resets the statement. */
void sea_json_add_rows(char **out, const char *key, sqlite3_stmt *rows);

/* These print an stb_ds array of JSON, indented or on one line, and free it. */
void sea_json_print(char *json);
void sea_json_print_line(char *json);
