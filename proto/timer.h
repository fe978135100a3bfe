/* timer.h: the memory in which libseatrace-timer.so leaves samples for seatrace-unwind.
 *
 * At its start and after a fork, a process connects to the abstract socket that SEA_TIMER_VARIABLE names, sends one
 * byte with a sealed memfd, and closes the connection. The memfd holds a sea_timer_region. A thread takes a free slot,
 * fills it and marks it ready; the reader frees it again. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* PERIOD_NS,SECCOMP_FILTERS,SOCKET. A process with more seccomp filters than that is left alone. */
#define SEA_TIMER_VARIABLE "SEATRACE_TIMER"
#define SEA_TIMER_LIBRARY "libseatrace-timer.so"

enum { SEA_TIMER_VERSION = 1, SEA_TIMER_MAX_SLOTS = 1024, SEA_TIMER_DATA_BYTES = (64 << 10) - 336 };

enum sea_timer_slot_state { SEA_SLOT_FREE, SEA_SLOT_TAKEN, SEA_SLOT_READY };

/* A thread's CPU time since its last slot. */
struct sea_timer_weights {
    uint64_t sample_ns; /* for which the stack stands */
    uint64_t kernel_ns, unsampled_ns;
};

struct sea_timer_slot {
    int64_t ts;
    struct sea_timer_weights weights;
    uint32_t bytes;
    uint32_t unloads; /* calls of dlclose() until now: maps describe the samples that have the same count */
    int32_t tid;
    uint32_t is_maps;           /* `data` is the executable lines of /proc/self/maps, and not the stack's top */
    char name[16];              /* empty if unknown */
    uint64_t pc, registers[32]; /* by DWARF number */
    uint64_t padding;
    uint8_t data[SEA_TIMER_DATA_BYTES];
};
_Static_assert(sizeof(struct sea_timer_slot) == 64 << 10, "a slot is whole pages");

struct sea_timer_region {
    uint32_t version;
    int32_t pid;                     /* in the process's own namespace */
    _Atomic uint64_t lost;           /* samples that found no free slot */
    _Atomic uint64_t missed_threads; /* that have no timer, or have had it taken away for the program's safety */
    _Atomic uint8_t states[SEA_TIMER_MAX_SLOTS];
    _Alignas(4096) struct sea_timer_slot slots[]; /* as many as the memfd has room for */
};
