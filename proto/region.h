/* region.h: the handshake and the memory that one traced process shares with the daemon.
 *
 * This is an ABI: old collectors stay loaded across daemon upgrades, and some are 32-bit. Fields have fixed widths
 * and are only appended. The daemon trusts nothing that it reads here.
 *
 *   | control | slots, one per thread | free queue | definitions | blocks |
 *
 * A thread's ring is a chain of blocks. The thread takes a block when it fills the last one and the daemon gives it
 * back through the free queue, so a ring is as large as its backlog and no larger. The file is sparse, and the process
 * maps only the parts that it has needed. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define SEA_HELLO_MAGIC "SEATRACE" /* read as a control message's length, far past that protocol's limit */

enum {
    SEA_ABI_VERSION = 1,
    SEA_BLOCK_WORDS = 2048,
    SEA_BLOCK_BYTES = SEA_BLOCK_WORDS * 8,
    SEA_WAKE_WORDS = 16 * SEA_BLOCK_WORDS,
    SEA_MAX_BLOCKS = 4096,
    SEA_MIN_BLOCKS = 16,
    SEA_SLOT_BYTES = 4096,
    SEA_HEADER_BYTES = 65536, /* the control block, padded to the largest page size */
    SEA_SHADOW_DEPTH = 400,
    SEA_MAX_IN_FLIGHT = 768, /* descriptors on their way to a daemon: see SEA_IN_FLIGHT_SUFFIX */
    SEA_SHORT_DOMAINS = 1024,
    SEA_MIN_BUFFER_BYTES = 1024,
    SEA_DEFAULT_BUFFER_BYTES = 32 << 20,
    SEA_MAX_BUFFER_BYTES = SEA_MAX_BLOCKS * SEA_BLOCK_BYTES,
};

/* A thread with this much pending wakes a daemon that has asked for it. */
static inline uint32_t sea_wake_words(uint32_t buffer_words)
{
    return buffer_words / 4 < SEA_WAKE_WORDS ? buffer_words / 4 : SEA_WAKE_WORDS;
}

/* A FIFO beside the socket holds a byte for each descriptor that was sent and is not yet received. Linux lets no
 * program pass one while its user has more in flight than its RLIMIT_NOFILE, so a stopped daemon must not collect them.
 */
#define SEA_IN_FLIGHT_SUFFIX ".in-flight"

/* In place of an errno. */
enum {
    SEA_HELLO_AGAIN = -1, /* the daemon has the region, and this connection replaces one that the program has closed */
    SEA_HELLO_SPLICED = -2, /* see spliced.h */
};

/* The first message on a collector's connection. The region's descriptor comes with it. */
struct sea_hello {
    char magic[8];
    uint16_t abi_version;
    uint16_t size_bytes; /* of this struct, as the sender compiled it */
    uint32_t block_count;
    int32_t region_errno; /* non-zero: there is no region, and this is why */
    int32_t own_pid;      /* in the sender's pid namespace */
    int32_t forked_from;  /* the own_pid of the nearest ancestor that connected, or 0 */
    int32_t rank;         /* MPI or Slurm, or -1 */
    char name[16];
    int32_t earlier_errno; /* non-zero: why it could not connect before, so that events are missing */
};
_Static_assert(sizeof(struct sea_hello) == 52, "fields are only appended");

/* Every later message. Any of them wakes the daemon. */
enum sea_notice_kind {
    SEA_NOTICE_WAKE,
    SEA_NOTICE_MODULE, /* comes with the module's descriptor */
    SEA_NOTICE_CHILD,  /* from a child that cannot reach the socket's path; comes with a socket that holds its hello */
};
struct sea_notice {
    uint32_t kind;
    uint32_t definition;
};

/* What a session can switch off. Stacks are the exception: off unless asked for. */
#define SEA_GROUPS(X) \
    X(TASK, "task") \
    X(MARKER, "marker") \
    X(COUNTER, "counter") \
    X(METADATA, "metadata") \
    X(RELATION, "relation") \
    X(FRAME, "frame") \
    X(OBJECT, "object") \
    X(SYNC, "sync") \
    X(HEAP, "heap") \
    X(STACKS, "stacks")

#define SEA_AS_GROUP(id, name) SEA_GROUP_##id,
enum sea_group { SEA_GROUPS(SEA_AS_GROUP) SEA_GROUP_COUNT };
#define SEA_GROUP_BIT(group) (1U << (group))
#define SEA_DEFAULT_GROUPS (SEA_GROUP_BIT(SEA_GROUP_COUNT) - 1 - SEA_GROUP_BIT(SEA_GROUP_STACKS))

/* Calls that left no record, or not a whole one. Rows are only appended. The first two are lost events. */
#define SEA_TALLIES(X) \
    X(REENTERED, "reentered") \
    X(NO_RING, "no_ring") \
    X(NULL_HANDLE, "null_handle") \
    X(BAD_TYPE, "bad_type") \
    X(BAD_FORMAT, "bad_format") \
    X(BAD_CLOCK, "bad_clock") \
    X(CUT_VALUE, "cut_value") \
    X(UNMATCHED_END, "unmatched_end") \
    X(IGNORED_MODEL, "ignored_model") \
    X(IGNORED_SUPPRESS, "ignored_suppress") \
    X(IGNORED_MEMORY, "ignored_memory") \
    X(IGNORED_STITCH, "ignored_stitch") \
    X(IGNORED_OTHER, "ignored_other") \
    X(UNRECORDED_CHILD, "unrecorded_child") \
    X(ABANDONED_CALL, "abandoned_call")

#define SEA_AS_TALLY(id, name) SEA_TALLY_##id,
enum sea_tally { SEA_TALLIES(SEA_AS_TALLY) SEA_TALLY_COUNT, SEA_TALLY_CAPACITY = 24 };

/* A collector that runs under emulation cannot read the daemon's counter, and falls back to the first. */
enum sea_clock_kind { SEA_CLOCK_MONOTONIC, SEA_CLOCK_X86_CYCLES, SEA_CLOCK_ARM_CYCLES };

#define SEA_OWNER_GONE 0x40000000U /* FUTEX_OWNER_DIED */

/* One load tells a thread that nothing has changed: neither the settings nor the daemon's life. */
union sea_gate {
    _Alignas(8) _Atomic uint64_t whole;
    struct {
        _Atomic uint32_t owner;      /* a robust futex, so the kernel marks it when the daemon dies */
        _Atomic uint32_t generation; /* 0 until the daemon has answered; bumped after each change of settings */
    };
};

/* What a collector can do that the first ones could not. */
enum sea_features { SEA_TAKES_COLD_BLOCKS = 1, SEA_TELLS_OF_RESUME = 2, SEA_HAS_SPLICED = 128 };

/* A forked child may leave out the definitions that the daemon has from its parent. Whichever side first changes an
 * offer decides. */
enum sea_inheritance { SEA_INHERITS_NOTHING, SEA_INHERITANCE_OFFERED, SEA_INHERITANCE_TAKEN };

struct sea_control {
    /* The daemon writes: the union of the sessions that match this process. */
    union sea_gate gate;
    _Atomic uint32_t groups; /* 0 means idle */
    _Atomic uint32_t clock;
    _Atomic uint32_t buffer_words; /* the most that one thread may have pending */
    _Atomic uint32_t wait_when_full;
    _Atomic uint32_t is_cut_off;       /* the owner is gone because it refuses this process */
    _Atomic uint32_t awaits_resume;    /* no session wants anything from before the program's first resume */
    _Atomic uint32_t keeps_every_task; /* no session leaves out tasks, or a domain */
    _Alignas(64) _Atomic uint8_t domain_off[SEA_SHORT_DOMAINS];
    _Alignas(64) _Atomic uint32_t blocks_returned; /* the free queue's write position */
    _Atomic uint32_t wake_wanted;                  /* set before a long sleep; a thread that clears it sends a notice */

    /* The process writes. */
    _Alignas(64) _Atomic uint32_t blocks_reused; /* the free queue's read position */
    _Atomic uint32_t blocks_opened;              /* those below have been used before */
    _Atomic uint32_t slots_used;
    _Atomic uint32_t definition_bytes;
    _Atomic uint32_t paused;
    _Atomic uint32_t has_exited; /* it has called exit(), so its end is no crash */
    uint32_t features;
    uint32_t image;                                            /* changes with exec; 0 if unknown */
    _Alignas(64) _Atomic uint64_t tallies[SEA_TALLY_CAPACITY]; /* of threads that have no slot */

    /* Free blocks whose pages have gone back to the system. The daemon takes them from the free queue as a thread
     * would, and sets their bits; a thread that finds the queue empty clears one. */
    _Atomic uint32_t cold_count, cold_blocks[SEA_MAX_BLOCKS / 32];

    /* The definitions are a circular buffer. The daemon says how many bytes of it may be written again, and the process
     * counts the times that one had to wait for room. */
    _Atomic uint32_t definitions_freed, definitions_delayed;
    _Atomic uint32_t inheritance;
    uint32_t inherited[2];                    /* how many other definitions, and domains */
    _Alignas(8) uint64_t token, parent_token; /* the daemon gives each region a random one */
};
_Static_assert(offsetof(struct sea_control, tallies) == 1216, "the same for 32-bit clients");

enum sea_context_flags {
    SEA_CONTEXT_GAP = 1,     /* events were dropped or paused since gap_begin */
    SEA_CONTEXT_EXITED = 2,  /* the thread has ended */
    SEA_CONTEXT_IGNORED = 4, /* the program asked not to trace this thread */
    SEA_CONTEXT_RESUMED = 8, /* the program has called resume */
    SEA_CONTEXT_NESTED = 16, /* a further ring of its thread, for signal handlers that interrupt a call */
    SEA_CONTEXT_JUMPED = 32, /* a call was left by a jump, so the last record may not agree with the stack */
};

/* The spelled name of an open task. Its text follows, and then the next one. */
struct sea_open_name {
    uint32_t name;
    uint16_t depth, bytes; /* of the text with its final zero, padded to a multiple of 4 */
};

/* The text of that name among such ones, or NULL. */
static inline const char *sea_find_open_name(const char *names, size_t bytes, uint32_t name)
{
    for (size_t at = 0; at + sizeof(struct sea_open_name) < bytes;) {
        const struct sea_open_name *open = (const struct sea_open_name *)(names + at);
        at += sizeof(*open) + (open->bytes & ~3U);
        if (open->name == name && open->bytes >= 4 && at <= bytes && !names[at - 1])
            return (const char *)(open + 1);
    }
    return NULL;
}

/* All that the daemon needs to pick up a thread in mid-flight. Always current in the slot; a sync record is a copy. */
struct sea_context {
    _Alignas(8) uint64_t dropped; /* by every thread that has had this ring */
    uint64_t dropped_before;      /* of those, by earlier threads */
    uint64_t gap_begin, gap_end;  /* ticks */
    uint32_t serial;              /* counts the threads that have had this ring */
    int32_t tid;
    uint32_t generation;
    uint32_t clock;
    uint32_t flags;
    uint32_t name; /* a string definition, or 0 */
    char os_name[16];
    uint32_t kept; /* in a gap: the outer tasks that stayed open all through it */
    uint32_t depth;
    uint64_t stack[SEA_SHADOW_DEPTH]; /* labels of the open tasks, outermost first */
    _Alignas(4) char open_names[360]; /* the first of the thread's struct sea_open_name */
};
_Static_assert(offsetof(struct sea_context, stack) == 80, "the same for 32-bit clients");

struct sea_slot {
    _Alignas(128) _Atomic uint32_t head; /* words written, wrapping */
    uint32_t first_block;                /* set before head first moves */
    _Alignas(128) _Atomic uint32_t tail; /* words read; the daemon writes it */
    _Alignas(128) _Atomic uint64_t tallies[SEA_TALLY_CAPACITY];
    struct sea_context context;
};
_Static_assert(offsetof(struct sea_slot, context) == 448 && sizeof(struct sea_slot) <= SEA_SLOT_BYTES, "layout");

/* Where each part lies. The block count alone decides it, so a process short of address space can ask for less. */
struct sea_layout {
    uint32_t block_count, slot_count, definition_capacity;
    size_t slots, free_queue, definitions, blocks, size;
};

static inline struct sea_layout sea_layout_for(uint32_t block_count)
{
    /* Two blocks a slot: a thread must hold the next block before it can let go of a full one. */
    struct sea_layout layout = {
        .block_count = block_count,
        .slot_count = block_count / 2,
        .definition_capacity = block_count * SEA_BLOCK_BYTES,
        .slots = SEA_HEADER_BYTES,
    };
    layout.free_queue = layout.slots + (size_t)layout.slot_count * SEA_SLOT_BYTES;
    layout.definitions = layout.free_queue + SEA_MAX_BLOCKS * sizeof(uint32_t);
    layout.blocks = layout.definitions + layout.definition_capacity;
    layout.size = layout.blocks + (size_t)block_count * SEA_BLOCK_BYTES;
    return layout;
}

/* A region that is mapped whole, as by the daemon. */
struct sea_region {
    struct sea_control *control;
    struct sea_layout layout;
};

static inline struct sea_slot *sea_region_slot(const struct sea_region *region, uint32_t index)
{
    return (struct sea_slot *)((char *)region->control + region->layout.slots + (size_t)index * SEA_SLOT_BYTES);
}

static inline _Atomic uint32_t *sea_region_free_entry(const struct sea_region *region, uint32_t position)
{
    return (_Atomic uint32_t *)((char *)region->control + region->layout.free_queue) + position % SEA_MAX_BLOCKS;
}

static inline uint8_t *sea_region_definitions(const struct sea_region *region)
{
    return (uint8_t *)region->control + region->layout.definitions;
}

static inline uint64_t *sea_region_block(const struct sea_region *region, uint32_t index)
{
    return (uint64_t *)((char *)region->control + region->layout.blocks + (size_t)index * SEA_BLOCK_BYTES);
}
