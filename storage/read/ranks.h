/* ranks.h: which rank of a parallel job a process is. */
#pragma once

#include "storage/read/reader.h"

/* Its global `rank`, or else the launcher's. -1 for none. The globals are read once, at the first call. */
int64_t sea_process_rank(struct sea_reader *reader, uint32_t upid);
