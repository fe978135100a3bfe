/* code.h: code addresses and call stacks, as the session's symbols. */
#pragma once

#include "daemon/producers/ingest/context/jit.h"

extern const struct sea_ingest_part sea_code_part;

/* Notes the compiled method that is now at a new code definition's address. */
void sea_ingest_place_code(struct sea_ingest_ctx *ctx, uint32_t code);
/* Both give 0 for an unknown definition. */
uint32_t sea_ingest_symbol(struct sea_ingest_ctx *ctx, uint32_t code);
uint32_t sea_ingest_stack(struct sea_ingest_ctx *ctx, uint32_t stack);
