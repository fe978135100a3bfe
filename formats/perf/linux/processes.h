/* processes.h: the executable mappings of sampled processes, and the files behind them.
 *
 * To unwind perf's samples, live or from a perf.data file: give it the mappings, forks and execs in the order of time,
 * and call sea_processes_unwind() with the state from sea_perf_thread_state(). Name the frames with
 * formats/elf/linux/symbolizer.h, formats/elf/linux/kallsyms.h and formats/perf/jit_map.h. */
#pragma once

#include "base/map.h"
#include "formats/elf/linux/unwind.h"
#include "formats/perf/linux/record.h"

struct sea_process_hooks {
    /* A file is mapped for the first time, and gets this number in frames. */
    void (*add_file)(void *context, uint32_t file, int32_t pid, const struct sea_perf_mapping *mapping);
    /* Returns a descriptor that the callee gives away, or -1. Called at most once for a file. */
    int (*open_file)(void *context, uint32_t file);
    /* After sea_processes_sweep(), for a file that no frame will name again. */
    void (*remove_file)(void *context, uint32_t file);
    /* May be NULL. Called for an address outside the known mappings, to add any that are missing. */
    void (*find_mappings)(void *context, int32_t pid);
    /* May be NULL. Called for each frame that is unwound, with the registers as they are there. */
    void (*note_frame)(const struct sea_code_frame *frame, const struct sea_thread_state *state);
};

struct sea_processes {
    const struct sea_process_hooks *hooks;
    void *context;
    /* The rest starts zeroed. */
    struct sea_map by_pid, files;
    uint32_t file_count;
    int32_t recent_pid;
    void *recent; /* the value in `by_pid` that was used last, or NULL */
};

void sea_processes_release(struct sea_processes *processes);

/* A mapping replaces what it overlaps. */
void sea_processes_map(struct sea_processes *processes, int32_t pid, const struct sea_perf_mapping *mapping);
/* Replaces all of a process's mappings with those in the text of /proc/PID/maps, which it changes. */
void sea_processes_read_maps(struct sea_processes *processes, int32_t pid, char *text);
void sea_processes_fork(struct sea_processes *processes, int32_t parent, int32_t child);
/* For an exec or an exit. */
void sea_processes_forget(struct sea_processes *processes, int32_t pid);
/* Closes the files that have not been mapped since the sweep before this one. */
void sea_processes_sweep(struct sea_processes *processes);

/* For an address of a call chain, which the kernel has unwound. */
struct sea_code_frame sea_processes_locate(struct sea_processes *processes, int32_t pid, uint64_t address);
/* As sea_unwind(). */
size_t sea_processes_unwind(struct sea_processes *processes, int32_t pid, struct sea_thread_state *state,
                            struct sea_code_frame *frames, size_t capacity, bool *is_cut);
