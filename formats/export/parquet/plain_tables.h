/* plain_tables.h: a part's rows of the tables that a session stores as rows. */
#pragma once

#include "formats/export/parquet/part.h"

/* `waiting` is what sea_part_add_events() returned. Returns how many of the rows only say that time has passed. */
uint64_t sea_part_add_plain_tables(struct sea_part *part, int64_t waiting);
