/* recent_names.h: labels and stacks that a program may make without end. The writer remembers only the recent ones, and
 * a ring evicts them with their last event. */
#pragma once

#include "storage/write/writer.h"

/* As sea_writer_label() and sea_writer_stack(), but equal arguments may give another id after many others. The result
 * may go into events only while sea_writer_generation() stays the same. Asking again renews it. */
uint32_t sea_writer_recent_label(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                                 uint32_t symbol);
uint32_t sea_writer_recent_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count);

/* Changes only at a commit, and only in a ring. */
uint32_t sea_writer_generation(const struct sea_writer *writer);
