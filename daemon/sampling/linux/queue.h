/* queue.h: stores samples. Each waits in a queue until its frames have names, as an address in inlined code stands for
 * several. One that has waited too long is stored with names that are filled in later. */
#pragma once

#include "daemon/sampling/linux/jit.h"
#include "daemon/sampling/unwinder/linux/protocol.h"

struct sea_sample_queue;

/* `uid` is as in a sea_open_request. */
struct sea_sample_queue *sea_sample_queue_new(struct sea_sink *sink, uint32_t uid);
/* Stores all that waits, and closes every file. */
void sea_sample_queue_free(struct sea_sample_queue *queue);

void sea_sample_queue_add_file(struct sea_sample_queue *queue, uint32_t number, int32_t pid,
                               const struct sea_sampled_file *file);
/* Borrowed, or -1. */
int sea_sample_queue_file_fd(const struct sea_sample_queue *queue, uint32_t number);
void sea_sample_queue_remove_file(struct sea_sample_queue *queue, uint32_t number);
/* When the helper is replaced, as the next one numbers files anew. */
void sea_sample_queue_remove_files(struct sea_sample_queue *queue);

/* Gives Python's frames with this number, which is at most SEA_MAX_PYTHON_FUNCTIONS, their symbol. */
void sea_sample_queue_add_function(struct sea_sample_queue *queue, uint32_t number, const struct sea_symbol *symbol);

void sea_sample_queue_add(struct sea_sample_queue *queue, const struct sea_owner *owner, struct sea_jit_names *jit,
                          const struct sea_sampling_event *event, const struct sea_code_frame *frames_untrusted,
                          size_t count);
/* Each takes effect after the samples that wait. The second closes and frees `jit`. */
void sea_sample_queue_end_thread(struct sea_sample_queue *queue, uint32_t utid);
void sea_sample_queue_end_process(struct sea_sample_queue *queue, struct sea_jit_names *jit);

/* Stores the samples that are ready, or else `all`. */
void sea_sample_queue_store(struct sea_sample_queue *queue, bool all);
/* Each time that a ring has evicted all that it had, forgets the stacks, and the addresses that no sample since has. */
void sea_sample_queue_prune(struct sea_sample_queue *queue, int64_t now);
/* How many have been stored. */
uint64_t sea_sample_queue_stored(const struct sea_sample_queue *queue);
