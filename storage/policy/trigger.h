/* trigger.h: the conditions on which a flight recorder saves a snapshot. docs/reference/flight-recorder.md has their
 * syntax. */
#pragma once

#include "base/error.h"
#include "storage/format/model.h"

enum { SEA_MAX_TRIGGERS = 32, SEA_MAX_TRIGGER_BYTES = 512 };

enum sea_order { SEA_BELOW = 1, SEA_EQUAL = 2, SEA_ABOVE = 4 };

struct sea_trigger {
    unsigned types;    /* of events, as bits; none for a crash */
    unsigned orders;   /* in which a duration or a value may stand to the limit */
    long double limit; /* wide enough for every 64-bit integer */
    char pattern[SEA_MAX_TRIGGER_BYTES];
};

/* What a trigger has found. */
struct sea_hit {
    size_t trigger;
    int64_t event_id, ts, end_ts;
};

int sea_trigger_parse(const char *text, struct sea_trigger *trigger, struct sea_error *error);
/* In words, such as "a slice named decode that takes more than 20 ms". The caller frees it. */
char *sea_trigger_describe(const struct sea_trigger *trigger);

bool sea_trigger_names(const struct sea_trigger *trigger, const char *name);

static inline bool sea_trigger_holds(const struct sea_trigger *trigger, enum sea_event_type type, long double amount)
{
    unsigned order = (amount < trigger->limit ? SEA_BELOW : 0) | (amount == trigger->limit ? SEA_EQUAL : 0) |
                     (amount > trigger->limit ? SEA_ABOVE : 0);
    return (trigger->types & SEA_TYPE_BIT(type)) && (trigger->orders & order);
}

/* "256M" or "30s": sets the one that the text is, and leaves the other. */
int sea_parse_extent(const char *text, uint64_t *bytes, int64_t *ns, struct sea_error *error);
