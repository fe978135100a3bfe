/* seapi.h: what the reader of a SEA folder (seapi.c) hands to the interpreter of its records (record.c). */
#pragma once

#include "formats/import/buffer.h"
#include "proto/channel.h"

enum sea_seapi_type {
    SEA_SEAPI_BEGIN,
    SEA_SEAPI_END,
    SEA_SEAPI_BEGIN_OVERLAPPED,
    SEA_SEAPI_END_OVERLAPPED,
    SEA_SEAPI_METADATA,
    SEA_SEAPI_MARKER,
    SEA_SEAPI_COUNTER,
    SEA_SEAPI_BEGIN_FRAME,
    SEA_SEAPI_END_FRAME,
    SEA_SEAPI_OBJECT_NEW,
    SEA_SEAPI_OBJECT_SNAPSHOT,
    SEA_SEAPI_OBJECT_DELETE,
    SEA_SEAPI_RELATION,
    SEA_SEAPI_TYPE_COUNT
};

/* What a record lacks is zero. */
struct sea_seapi_record {
    int64_t ts;
    enum sea_seapi_type type;
    uint64_t id[2], parent[2], name, function;
    int64_t pid, tid;
    bool has_value;
    double value;
    char *data; /* followed by a zero */
    size_t data_bytes;
};

struct sea_seapi_module {
    uint64_t base;
    char *path;
};

struct sea_seapi_import {
    struct sea_import_buffer *buffer;
    const char *folder, *domain;
    int64_t pid;
    size_t pointer_bytes;
    struct sea_map strings; /* by handle */
    struct sea_map cuts;    /* their markers, by label */
    struct sea_seapi_module *modules;
    struct sea_buffered_stack **stacks; /* those that the domain has begun tasks on */
};

void sea_seapi_take_record(struct sea_seapi_import *import, const struct sea_seapi_record *record);
/* The slice stack of a thread, or of a track if the tid is negative. */
struct sea_buffered_stack *sea_seapi_stack(struct sea_seapi_import *import, int64_t pid, int64_t tid);
/* The whole of a small file in the folder, or NULL. */
char *sea_seapi_read_text(const struct sea_seapi_import *import, const char *format, ...) SEA_PRINTF(2);
