/* session_options.h: the options of a session, on a command line. */
#pragma once

#include "client/seactl/cli/options.h"
#include "proto/control.h"

/* A command includes one of these tables in its own. The filters alone choose processes and domains, and sample. The
 * recording of one command waits for full buffers and samples, unless it is told otherwise. */
const struct sea_option *sea_session_options(bool is_for_command);
const struct sea_option *sea_filter_options(void);

/* Once they are parsed: the request that they describe. Exits on wrong usage. */
Sea__Ctl__Start *sea_session_request(const struct sea_command *command);
