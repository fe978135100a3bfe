/* limits.h: limits on what nests in a task. What they skip is counted on the task that set them. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"

sea_handler sea_on_LIMIT;
/* Whether the call is skipped, and then counted. */
bool sea_limits_skip(struct sea_ingest_ctx *ctx, struct sea_call *call);
/* Call it before the thread's tasks beyond `depth` end. */
void sea_limits_cut(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, uint32_t depth);
