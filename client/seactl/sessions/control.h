/* control.h: asking the daemon. */
#pragma once

#include "base/error.h"
#include "proto/control.h"

/* How the error begins if none is running. */
#define SEA_NO_DAEMON "no daemon answers"

/* The socket that a daemon listens on, or else the one that a daemon would. Returns 0 or a negative errno. */
int sea_find_daemon(const char **socket_path);
/* The one that the last request went to. */
const char *sea_socket_in_use(void);
/* From now on, the daemon is the one here. */
void sea_use_socket(const char *path);

/* NULL if the daemon cannot be reached or refuses the request. */
Sea__Ctl__Reply *sea_ask(Sea__Ctl__Request *request, struct sea_error *error);
/* As sea_ask(), where a reply has one session. */
Sea__Ctl__Reply *sea_ask_for_session(Sea__Ctl__Request *request, struct sea_error *error);
/* For the commands that take a name, which may be NULL. A reply has one session. */
Sea__Ctl__Reply *sea_ask_about(Sea__Ctl__Request__CommandCase command, const char *name, struct sea_error *error);
/* For the commands that take nothing. */
Sea__Ctl__Reply *sea_ask_for(Sea__Ctl__Request__CommandCase command, struct sea_error *error);
/* A reply has one session. */
Sea__Ctl__Reply *sea_start_session(Sea__Ctl__Start *options, struct sea_error *error);
void sea_reply_free(Sea__Ctl__Reply *reply); /* accepts NULL */
