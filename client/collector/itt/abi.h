/* abi.h: the structures that ITT's static part and JIT stub share with a collector. A test holds their sizes and
 * offsets against upstream's public headers. */
#pragma once

#include "client/collector/core/os.h"
#include "proto/record.h"

struct itt_domain {
    volatile int flags; /* the program's own switch */
    const char *name;
    void *wide_name;
    _Atomic int id; /* ITT leaves this to the collector, and sets it to 0 */
    void *reserved;
    struct itt_domain *next;
};

struct itt_string {
    const char *text;
    void *wide_text;
    _Atomic int id;
    void *_Atomic counter; /* the last one that counter_inc_v3() found by this name */
    struct itt_string *next;
};

struct itt_counter {
    const char *name;
    void *wide_name;
    const char *domain;
    void *wide_domain;
    int type;
    _Atomic long is_adopted; /* the only spare field that the static part clears */
    int reserved;
    void *adopted;
    struct itt_counter *next;
};

struct itt_histogram {
    struct itt_domain *domain;
    const char *name;
    void *wide_name;
    int x_type, y_type;
    int reserved_number;
    void *reserved;
    struct itt_histogram *next;
};

struct itt_context_item {
    int type;
    void *value;
};

/* Context metadata bound before the collector was loaded. */
struct itt_counter_metadata {
    struct itt_counter *counter;
    int type;
    const char *text;
    void *wide_text;
    unsigned long long number;
    int reserved_number;
    void *reserved;
    struct itt_counter_metadata *next;
};

struct itt_clock_info {
    unsigned long long frequency, base;
};

typedef void itt_clock_callback(struct itt_clock_info *info, void *data);

struct itt_clock_domain {
    struct itt_clock_info info;
    itt_clock_callback *callback;
    void *data;
    int reserved_number;
    void *reserved;
    struct itt_clock_domain *next;
};

struct itt_track_group {
    struct itt_string *name;
    struct itt_track *tracks;
    int type;
    int reserved_number;
    void *reserved;
    struct itt_track_group *next;
};

struct itt_track {
    struct itt_string *name;
    struct itt_track_group *group;
    int type;
    int id;
    void *reserved;
    struct itt_track *next;
};

struct itt_module_object {
    unsigned version;
    struct sea_id id;
    int type;
    const char *name;
    void *buffer;
    size_t size;
    void *sections;
    size_t section_count;
};

enum itt_type { ITT_U64 = 1, ITT_S64, ITT_U32, ITT_S32, ITT_U16, ITT_S16, ITT_FLOAT, ITT_DOUBLE };
enum { ITT_SCOPE_HOST = 1, ITT_SCOPE_OFFLOAD = 2 };

struct itt_api_entry {
    const char *name;
    void **function;
    void *init_function;
    void *null_function;
    int group;
};

enum { ITT_BUILD_WITH_COUNTER_METADATA = 20230630 };

struct itt_global {
    unsigned char magic[8];
    unsigned long version_major, version_minor, version_build;
    long api_initialized, mutex_initialized, atomic_counter;
    sea_itt_mutex mutex;
    void *library, *error_handler, *library_path;
    struct itt_api_entry *api_list;
    struct itt_global *next;
    void *threads;
    struct itt_domain *domains;
    struct itt_string *strings;
    /* Older builds end somewhere from here on. */
    int state;
    struct itt_counter *counters;
    unsigned ipt_collect_events;
    struct itt_histogram *histograms;
    struct itt_counter_metadata *counter_metadata;
};

void __itt_api_init(struct itt_global *global, int groups);
void __itt_api_fini(struct itt_global *global);

enum jit_event {
    JIT_SHUTDOWN = 2,
    JIT_LOAD = 13,
    JIT_UNLOAD,
    JIT_UPDATE,
    JIT_INLINE,
    JIT_UPDATE_V2,
    JIT_LOAD_V2 = 21,
    JIT_LOAD_V3,
};

struct jit_load {
    unsigned method;
    const char *name;
    void *address;
    unsigned size, line_count;
    const void *lines;
    unsigned class_id;
    const char *class_file, *source_file;
};

/* Version 3 adds a field at the end. */
struct jit_load_v2 {
    unsigned method;
    const char *name;
    void *address;
    unsigned size, line_count;
    const void *lines;
    const char *class_file, *source_file, *module;
};

struct jit_inline {
    unsigned method, parent_method;
    const char *name;
    void *address;
    unsigned size, line_count;
    const void *lines;
    const char *class_file, *source_file;
};

unsigned Initialize(void);
unsigned NotifyEvent(unsigned event, void *data);
