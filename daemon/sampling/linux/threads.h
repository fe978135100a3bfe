/* threads.h: gives the helper's events to the session's threads: their lives, their states and their samples. */
#pragma once

#include "daemon/sampling/linux/queue.h"
#include "formats/ftrace/tasks.h"

struct sea_sampled_threads {
    /* The caller sets these and zeroes the rest. */
    struct sea_sink *sink;
    struct sea_sample_queue *queue;
    uint32_t uid;      /* as in a sea_open_request */
    bool keeps_lives;  /* no other source tells the registry of forks, execs and exits */
    bool keeps_states; /* nor of switches, and the events do */
    bool wants_all;    /* the events are only of processes that the session's filter wants */

    struct sea_tasks tasks;
    struct sea_map processes;
    const struct sea_sampling_event *event; /* that is being taken */
    char name[SEA_COMM_BYTES];              /* that came with it */
};

void sea_sampled_threads_start(struct sea_sampled_threads *threads);
void sea_sampled_threads_release(struct sea_sampled_threads *threads);
/* Frees what is known of threads and processes that have gone. */
void sea_sampled_threads_prune(struct sea_sampled_threads *threads, int64_t now);

/* For the types from SEA_SAMPLING_SAMPLE to SEA_SAMPLING_PROCESS_GONE. */
void sea_sampled_threads_take(struct sea_sampled_threads *threads, enum sea_sampling_type type,
                              const struct sea_sampling_event *event, uint16_t cpu, const void *tail_untrusted,
                              size_t bytes);
/* With no tid. All zero for a process that the session does not want. */
struct sea_owner sea_sampled_process_owner(struct sea_sampled_threads *threads, const struct sea_sampling_event *event);
/* For a running process whose events have just been opened. */
void sea_sampled_threads_follow(struct sea_sampled_threads *threads, int32_t pid);
bool sea_sampled_threads_has_process(const struct sea_sampled_threads *threads, int32_t pid);
void sea_sampled_threads_add_method(struct sea_sampled_threads *threads, int32_t pid,
                                    const struct sea_jit_method *method);
