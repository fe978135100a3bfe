/* definitions.h: what a process's new definitions mean for the session: domains to filter, facts and compiled code. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"

void sea_ingest_take_definitions(struct sea_ingest_ctx *ctx);
