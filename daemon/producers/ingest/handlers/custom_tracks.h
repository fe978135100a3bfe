/* custom_tracks.h: tracks that the program made, which any of its threads may write. */
#pragma once

#include "daemon/producers/ingest/context/deferred.h"
#include "daemon/producers/ingest/handlers/tasks.h"

extern const struct sea_ingest_part sea_custom_tracks_part;
/* NULL if `id` is no track definition. */
struct sea_slice_stack *sea_custom_track(struct sea_ingest_ctx *ctx, uint32_t id);
/* Ends their open tasks as incomplete, once the calls made before `ts` have run. */
void sea_custom_tracks_cut(struct sea_ingest_ctx *ctx, int64_t ts);
