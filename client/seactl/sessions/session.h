/* session.h: finding the session that a command line names, and saying how it went. */
#pragma once

#include "client/seactl/sessions/control.h"
#include "storage/read/reader.h"

#include <stdio.h>

/* `session` is a file's path, a name that the daemon knows, or NULL for the latest of the caller's in the daemon
 * and the files in the current folder. */
int sea_open_session(const char *session, struct sea_reader **out, struct sea_error *error);

/* One line with the events, the losses and `path`. The session's warnings, and advice on an empty one, go to standard
 * error. */
void sea_print_outcome(FILE *stream, struct sea_reader *reader, const char *path);
/* As sea_print_outcome(), for a part of the session that has so many events. */
void sea_print_part(FILE *stream, struct sea_reader *reader, uint64_t events, const char *path);

/* The cause, and what to do about it. */
const char *sea_why_no_events(struct sea_reader *reader);
const char *sea_why_no_samples(struct sea_reader *reader);

/* Those of sea_loss_warnings(), on standard error. */
void sea_print_warnings(struct sea_reader *reader);

/* Ends a line with a colon and the path. */
void sea_end_with_path(FILE *stream, const char *path);

/* Says so if it was not the request that stopped the session, and its warnings do not. */
void sea_explain_early_stop(const Sea__Ctl__Session *session);

void sea_json_add_session(char **out, const Sea__Ctl__Session *session);
void sea_json_add_sessions(char **out, const char *key, const Sea__Ctl__Reply *reply);
void sea_print_sessions(Sea__Ctl__Session *const *sessions, size_t count);
