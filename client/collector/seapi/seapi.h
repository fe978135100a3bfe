/* seapi.h: what programs that were run with Intel SEAPI expect: its variables and its commands. */
#pragma once

#include "client/collector/itt/abi.h"

enum { SEA_MAX_SEAPI_ARGUMENT_BYTES = 4000 };

/* Switches the domain off if the file that INTEL_SEA_FILTER names says so. */
void sea_seapi_filter(struct itt_domain *domain);
/* False if `command`, the key of a piece of text metadata, is none of SEAPI's. A length of 0 means all the text. */
bool sea_seapi_obey(const char *command, const char *text, size_t length);
/* Obeys __sea_set_folder, or else __sea_set_ring. Each system has its own. */
void sea_seapi_change_settings(bool is_folder, const char *text, size_t length);
