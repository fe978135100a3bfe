/* record.h: the records of perf events, as they lie in a ring or in a perf.data file. */
#pragma once

#include "formats/elf/linux/thread_state.h"
#include "formats/perf/linux/mapping.h"

#include <linux/perf_event.h>

/* What of an event's perf_event_attr shapes its records. */
struct sea_perf_layout {
    uint64_t sample_type;
    uint64_t user_registers;
    uint16_t machine;                     /* EM_X86_64 or EM_AARCH64 */
    bool has_branch_index, lacks_trailer; /* the second is for want of sample_id_all */
    uint64_t read_format;
};

/* The general registers and the pc, as sample_regs_user names them. */
static inline uint64_t sea_perf_registers(unsigned machine)
{
    return machine == EM_AARCH64 ? (UINT64_C(1) << 33) - 1 : 0xff01ff;
}

/* Points into the bytes that it was parsed from. */
struct sea_perf_record {
    uint32_t type;
    uint16_t misc;
    int32_t pid, tid; /* of the thread that the record is about */
    int32_t running_tid;
    uint32_t cpu;
    int64_t ts;
    uint64_t id;
    union {
        struct {
            uint64_t period, chain_length, registers_abi, stack_bytes;
            const uint64_t *chain, *registers;
            const uint8_t *stack, *raw;
            uint64_t ip;
            uint32_t raw_bytes;
        } sample;
        struct sea_perf_mapping mapping; /* PERF_RECORD_MMAP and PERF_RECORD_MMAP2 */
        struct {
            int32_t pid, tid;
        } parent;         /* PERF_RECORD_FORK */
        const char *name; /* PERF_RECORD_COMM */
        uint64_t lost;
    };
};

/* `header` is aligned to 8 bytes, and header->size bytes can be read there. False if the record is malformed. */
bool sea_perf_parse(const struct sea_perf_layout *layout, const struct perf_event_header *header,
                    struct sea_perf_record *record);

/* False for a sample with no user registers, as a kernel thread's. */
bool sea_perf_thread_state(const struct sea_perf_layout *layout, const struct sea_perf_record *record,
                           struct sea_thread_state *state);
