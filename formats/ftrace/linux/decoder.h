/* decoder.h: ftrace's raw records into the session's events, by the layouts in the kernel's format files. Give it the
 * records of all CPUs in time order. */
#pragma once

#include "formats/ftrace/record.h"
#include "formats/ftrace/syscalls.h"
#include "formats/ftrace/tasks.h"

struct sea_decoder;

/* `bystander` is a pid whose children are recorded while it is not, or 0. Borrows the tasks. */
struct sea_decoder *sea_decoder_new(struct sea_tasks *tasks, int32_t bystander);
void sea_decoder_free(struct sea_decoder *decoder);
/* From now on system calls also become slices. Borrows `calls`, which the caller closes and counts in its ledger. */
void sea_decoder_pair_calls(struct sea_decoder *decoder, struct sea_syscalls *calls);

/* Learns the layout of SYSTEM:EVENT from the text of its format file, which may be NULL if that is unreadable. One
 * thread at a time in the whole process, as libtraceevent's parser is global. */
int sea_decoder_learn(struct sea_decoder *decoder, const char *name, const char *format_text, bool is_stored,
                      struct sea_error *error);

/* The event of a probe with the fields `pointer` and `path`. Once it is learned, the entries of system calls get the
 * paths that it finds, as they have from Linux 6.19. */
#define SEA_PATH_EVENT "seatrace:path"
/* Whether an event that has been learned needs that. */
bool sea_decoder_wants_paths(const struct sea_decoder *decoder);
/* When events are lost, as a later path may belong to a call that is missing. */
void sea_decoder_forget_paths(struct sea_decoder *decoder);

/* Whether an event that has been learned has a field that points to a function of the kernel. */
bool sea_decoder_wants_names(const struct sea_decoder *decoder);
/* From now on such a FIELD is followed by FIELD_val, with the function's name. `name` may return NULL. */
void sea_decoder_name_functions(struct sea_decoder *decoder, const char *(*name)(void *context, uint64_t address),
                                void *context);

/* False for a record that fits no layout. */
bool sea_decoder_take(struct sea_decoder *decoder, const struct sea_raw_record *record);
