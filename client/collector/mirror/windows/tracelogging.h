/* tracelogging.h: the provider "Seatrace", whose events carry their own description, so nothing has to be installed.
 * It has all the collector's calls to ETW. They may change the last error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sea_tl_opcode { SEA_TL_INFO, SEA_TL_START, SEA_TL_STOP };
enum sea_tl_type { SEA_TL_TEXT = 2, SEA_TL_U32 = 8, SEA_TL_I64, SEA_TL_U64, SEA_TL_DOUBLE = 12 };
enum { SEA_TL_MAX_FIELDS = 5 };

struct sea_tl_field {
    const char *name; /* of at most 15 bytes, as is an event's */
    enum sea_tl_type type;
    const void *value; /* text is UTF-8, and ends with a zero */
};

struct sea_tl_event {
    const char *name;
    uint64_t keyword;
    enum sea_tl_opcode opcode;
    uint64_t activity[2];
    size_t field_count;
    struct sea_tl_field fields[SEA_TL_MAX_FIELDS];
};

/* Whether any logger takes such events. The first call registers the provider, for the life of the process. */
bool sea_tl_is_wanted(uint64_t keyword);
/* Never waits. A logger that has no room counts the event as lost. */
void sea_tl_write(const struct sea_tl_event *event);
