/* ledger.h: the count of every event: stored, lost, or set aside and why. */
#pragma once

#include "daemon/producers/ingest/context/context.h"

void sea_ledger_open(struct sea_ingest_ctx *ctx);
void sea_ledger_write(struct sea_ingest_ctx *ctx, int64_t ts);
void sea_ledger_close(struct sea_ingest_ctx *ctx);

/* `what` is from proto/diagnostics.h. An event counts as stored unless it is ignored or refused. */
void sea_ingest_diagnose(struct sea_ingest_ctx *ctx, const char *what, uint64_t count);
void sea_ingest_ignore(struct sea_ingest_ctx *ctx, const char *what);
void sea_ingest_refuse(struct sea_ingest_ctx *ctx, const char *what);
void sea_ingest_lose(struct sea_ingest_ctx *ctx, const struct sea_owner *owner, int64_t ts, int64_t end_ts,
                     uint64_t events, const char *reason);
