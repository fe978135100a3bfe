/* recent_names.h: labels, stacks and counters' tracks that a program may make without end. The writer remembers only
 * the recent ones, and a ring evicts them with their last event. */
#pragma once

#include "storage/write/writer.h"

/* As sea_writer_label() and sea_writer_stack(), but equal arguments may give another id after many others. The result
 * may go into events only while sea_writer_generation() stays the same. Asking again renews it. */
uint32_t sea_writer_recent_label(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                                 uint32_t symbol);
uint32_t sea_writer_recent_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count);
/* The same for the track of a process's counter. `number` tells it from others with its name. A new one is counted in
 * `added`, or is 0 unless it `may_add`. */
uint32_t sea_writer_recent_counter(struct sea_writer *writer, uint32_t upid, uint32_t number, const char *name,
                                   bool may_add, uint32_t *added);

/* Changes only at a commit, and only in a ring. */
uint32_t sea_writer_generation(const struct sea_writer *writer);
