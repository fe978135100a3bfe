/* decoder.h: raw records into the session's events, by the layouts in the kernel's format files. */
#pragma once

#include "daemon/kernel/linux/pages.h"
#include "daemon/kernel/linux/tasks.h"

struct sea_decoder;

/* `bystander` is a pid whose children are recorded while it is not, or 0. Borrows the tasks. */
struct sea_decoder *sea_decoder_new(struct sea_tasks *tasks, int32_t bystander);
void sea_decoder_free(struct sea_decoder *decoder);

/* Learns the layout of SYSTEM:EVENT. One thread at a time in the whole process, as libtraceevent's parser is global. */
int sea_decoder_learn(struct sea_decoder *decoder, struct tracefs_instance *instance, const char *name, bool is_stored,
                      struct sea_error *error);
/* False for a record that fits no layout. */
bool sea_decoder_take(struct sea_decoder *decoder, const struct sea_raw_record *record);
