/* jit.h: compiled methods: their lives, and which one an address is in. Methods are counted from 1. */
#pragma once

#include "daemon/producers/ingest/context/ledger.h"

extern const struct sea_ingest_part sea_jit_part;

/* Definitions must come in their order, as an address means the method that was there at the time. */
void sea_jit_define(struct sea_ingest_ctx *ctx, uint32_t definition);
/* 0 if no method is there. */
uint32_t sea_jit_method_at(struct sea_ingest_ctx *ctx, uint64_t address);
uint32_t sea_jit_symbol(struct sea_ingest_ctx *ctx, uint32_t method, uint64_t address);
