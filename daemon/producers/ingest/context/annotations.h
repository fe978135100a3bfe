/* annotations.h: arguments and flows, and the events that bear them. */
#pragma once

#include "daemon/producers/ingest/context/labels.h"

/* An instant with the call's label and time. */
int64_t sea_ingest_add_instant(struct sea_ingest_ctx *ctx, const struct sea_call *call, enum sea_kind kind);
/* Makes the innermost open task the call's subject. With none open, it ignores the event and returns false. */
bool sea_ingest_take_current_task(struct sea_ingest_ctx *ctx, struct sea_call *call);

void sea_ingest_add_arg(struct sea_ingest_ctx *ctx, int64_t event_id, const char *key, struct sea_value value);
void sea_ingest_add_number(struct sea_ingest_ctx *ctx, int64_t event_id, const char *key, uint64_t number);
/* Gives the event the argument "stack", if there is one. */
void sea_ingest_add_stack(struct sea_ingest_ctx *ctx, int64_t event_id, uint32_t stack);
void sea_ingest_add_flow(struct sea_ingest_ctx *ctx, struct sea_anchor from, struct sea_anchor to, const char *kind);

/* `variant` is an argument's or an attribute's. */
struct sea_value sea_wire_value(uint32_t variant, uint64_t bits, const void *data, uint32_t data_bytes);
void sea_ingest_put_values(struct sea_ingest_ctx *ctx, const struct sea_call *call, int64_t event_id);
/* Gives the values an instant of their own. Returns it, or 0 if they continue an array. */
int64_t sea_ingest_put_loose_values(struct sea_ingest_ctx *ctx, const struct sea_call *call, enum sea_kind scope);
