/* instances.h: single events, looked up by their ids. */
#pragma once

#include "storage/read/reader.h"

struct sea_instance {
    int64_t id;
    struct sea_event event; /* its annotations are not at hand */
};

/* The event with an id. Returns 1, or 0 if the session does not hold it. */
int sea_find_instance(struct sea_reader *reader, int64_t id, struct sea_instance *out, struct sea_error *error);
/* Its arguments as "key=value, ...", or NULL if it has none. The caller frees the text. */
int sea_instance_args(struct sea_reader *reader, int64_t id, char **out, struct sea_error *error);

/* The slice, begun at the send of the message that it processes, if it does. */
struct sea_instance sea_with_queueing(struct sea_reader *reader, const struct sea_batch *batch,
                                      const struct sea_event *slice);
