/* session.h: the options of a session, as the command line, the settings file, channels and requests all take them.
 * A new option is a field of Start in control.proto, a row in session.c, and the code that uses the field. */
#pragma once

#include "options/spec.h"
#include "proto/control.h"

/* The ring of a session that has triggers and no --ring. */
enum { SEA_DEFAULT_RING_BYTES = 256 << 20 };

/* Their target is a Sea__Ctl__Start. */
extern const struct sea_option_spec sea_session_specs[];

/* Refuses what is wrong on any system: a value past its limits, or options that do not go together. */
int sea_check_session_options(const Sea__Ctl__Start *options, struct sea_error *error);
/* Refuses an option that only another operating system has. */
int sea_check_session_system(const Sea__Ctl__Start *options, struct sea_error *error);

/* The groups of events that checked options ask of the collector, as bits. */
uint32_t sea_session_groups(const Sea__Ctl__Start *options);
