/* control.h: seactl's requests, and who may make them. */
#pragma once

#include "daemon/server/server.h"
#include "daemon/session/filter.h"

void sea_control_answer(struct sea_daemon *daemon, struct sea_connection *connection, const struct sea_peer *caller,
                        const Sea__Ctl__Request *request_untrusted);

/* With a filter, the reply also counts the processes that it may see. */
void sea_control_reply_with(const struct sea_daemon *daemon, struct sea_connection *connection,
                            const struct sea_filter *filter, const Sea__Ctl__Session *session);
