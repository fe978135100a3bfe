/* ids.h: ITT's ids: the events that bear them, the relations between events, and objects, whose id no event bears. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"
#include "daemon/producers/ingest/context/deferred.h"

extern const struct sea_ingest_part sea_ids_part;
sea_handler sea_on_RELATION, sea_on_ID_CREATE, sea_on_ID_DESTROY, sea_on_SHARE, sea_on_arg_with_id;
/* Gives the call's id and parent, if it has any, to its subject. */
sea_handler sea_ingest_identify;

/* In bytes, for sea_old_ids_add(). */
size_t sea_room_for_old_ids(const struct sea_ingest_ctx *ctx);
