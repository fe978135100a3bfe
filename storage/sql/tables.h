/* tables.h: a session's events as SQL tables. */
#pragma once

#include "storage/reader.h"

/* Adds slice, instant, counter, arg, flow, heap and sched to the reader's database. */
int sea_sql_add_tables(struct sea_reader *reader, struct sea_error *error);
