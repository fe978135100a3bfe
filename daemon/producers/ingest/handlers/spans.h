/* spans.h: slices that any thread may end: overlapped tasks, regions, frames, modules and pauses. */
#pragma once

#include "daemon/producers/ingest/context/context.h"

extern const struct sea_ingest_part sea_spans_part;
sea_handler sea_on_SPAN_BEGIN, sea_on_SPAN_END, sea_on_FRAME;
