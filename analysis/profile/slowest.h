/* slowest.h: the slowest slices of a selection, and the frames that stand out. */
#pragma once

#include "analysis/instances.h"
#include "analysis/profile/profile.h"

/* `instances` is an stb_ds array of at most `limit` slices, the longest first. */
struct sea_slowest {
    struct sea_instance *instances;
    struct sea_profile *profile;        /* by name */
    struct sea_distribution *durations; /* with queueing; an stb_ds array by the index of the profile's node */
};
/* A slice that processes a message counts from the message's send. */
int sea_find_slowest(struct sea_reader *reader, const struct sea_selection *selection, size_t limit,
                     struct sea_slowest *out, struct sea_error *error);
void sea_slowest_release(struct sea_slowest *slowest);

struct sea_frame_series {
    int64_t first_ts, last_end_ts;
    int64_t budget; /* a frame that takes longer is an outlier */
    uint64_t outliers;
};
struct sea_frames {
    struct sea_slowest outliers;     /* its profile is by name and process */
    struct sea_frame_series *series; /* by the index of the profile's node */
};
/* With a `budget` of 0, each series has twice its median. */
int sea_find_frames(struct sea_reader *reader, const struct sea_selection *selection, int64_t budget, size_t limit,
                    struct sea_frames *out, struct sea_error *error);
void sea_frames_release(struct sea_frames *frames);

/* The name with the most self time in the instance's process while it lasted, or NULL. The caller frees it. */
int sea_busiest_during(struct sea_reader *reader, const struct sea_instance *instance, char **name, int64_t *self,
                       struct sea_error *error);
