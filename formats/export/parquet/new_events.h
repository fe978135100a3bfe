/* new_events.h: which events belong to a part: those that no earlier part has, and that will not change again. */
#pragma once

#include "formats/export/parquet/part.h"

/* Returns how many events, as the ledger counts them, wait for their slices to end. */
int64_t sea_part_add_events(struct sea_part *part);
