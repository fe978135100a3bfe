/* data.h: what the parts of the reader of perf.data share. data.c finds the records and puts them in order, header.c
 * reads what describes the recording, events.c stores what the kernel said, and names.c names frames. */
#pragma once

#include "base/number_map.h"
#include "formats/elf/description.h"
#include "formats/import/ftrace/linux/records.h"
#include "formats/import/perf/perf.h"
#include "formats/perf/linux/processes.h"

struct sea_perf_event {
    struct sea_perf_layout layout;
    uint64_t period; /* if it is fixed */
    char *name;
    bool is_tracepoint, is_switch; /* the second is for a counter or a tracepoint of switches */
};

/* kernel_names.c. For a recording from this machine. */
struct sea_perf_kernel {
    uint64_t start;
    struct sea_bytes cache;
    struct sea_kallsyms *kallsyms;
    bool has_tried_cache, has_tried_list;
};
/* False if the kernel hides its functions, or is not where it was. */
bool sea_perf_describe_in_kernel(struct sea_perf_kernel *kernel, uint64_t address, struct sea_code_description *out);
void sea_perf_kernel_release(struct sea_perf_kernel *kernel);

struct sea_perf_names {
    struct sea_processes processes;
    struct sea_perf_file *files; /* by number, from SEA_FIRST_FILE */
    struct sea_map build_ids, jits;
    struct sea_number_map kernel_places, unknown_places;
    uint32_t *symbols;
    struct sea_perf_kernel kernel;
    bool lacks_kernel;
    unsigned unnamed_files;
    int64_t written_at; /* the file's time in seconds, or 0 */
};

struct sea_perf_data {
    struct sea_perf_import import;
    struct sea_import_buffer *buffer;
    const char *path;
    struct sea_perf_event *events;
    struct sea_map event_of_id; /* their indices */
    struct tep_handle *layouts;
    char release[65];
    uint16_t machine;
    bool has_switches, is_in_folder;
    struct sea_map threads;
    int32_t *running; /* on each CPU that is made up, for a file that names none */
    struct sea_perf_names names;
};

/* header.c. `ids` are those that the event's records bear. */
void sea_perf_add_event(struct sea_perf_data *data, struct sea_bytes attributes, struct sea_bytes ids);
void sea_perf_take_feature(struct sea_perf_data *data, uint64_t feature, struct sea_bytes bytes);
void sea_perf_take_build_id(struct sea_perf_data *data, struct sea_bytes record);
enum { SEA_FEATURE_TRACING_DATA = 1 };
/* The event with that id, or else the first. */
struct sea_perf_event *sea_perf_event_of(const struct sea_perf_data *data, uint64_t id);

void sea_perf_take_record(struct sea_perf_data *data, const struct sea_perf_event *event,
                          const struct sea_perf_record *record);

/* names.c */
enum { SEA_BUILD_ID_BYTES = 20 };
void sea_perf_names_open(struct sea_perf_data *data);
void sea_perf_names_close(struct sea_perf_data *data);
uint32_t sea_perf_stack(struct sea_perf_data *data, const struct sea_perf_event *event,
                        const struct sea_perf_record *sample);
