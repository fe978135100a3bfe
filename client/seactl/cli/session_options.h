/* session_options.h: the options that `start` and `record` share. */
#pragma once

#include "client/seactl/cli/options.h"
#include "client/seactl/sessions/control.h"

/* The table to include in a command's own. */
const struct sea_option *sea_session_options(void);

/* The part of it that chooses processes and domains. */
const struct sea_option *sea_filter_options(void);

/* An option's whole number from 1 on, or 0 for NULL. Exits on wrong usage. */
uint32_t sea_parse_count(const struct sea_command *command, const char *option, const char *text);

/* Once they are parsed: the request that they describe. Exits on wrong usage. */
Sea__Ctl__Start *sea_session_request(const struct sea_command *command, bool waits_by_default);

/* Whether the daemon needs the rights to trace the kernel. */
static inline bool sea_needs_logger(const Sea__Ctl__Start *options)
{
    return options->n_kernel || options->n_etw_providers;
}

/* A reply has one session. */
Sea__Ctl__Reply *sea_start_session(Sea__Ctl__Start *options, struct sea_error *error);
