/* attribute_store.h: the attributes, and their values in a thread or in the process. */
#pragma once

#include "client/collector/core/thread_state.h"
#include "client/include/seatrace.h"

/* A reader races with the writer on purpose, and discards what it got; that sanitizer cannot follow it. */
#ifdef __SANITIZE_THREAD__
#pragma GCC diagnostic ignored "-Wtsan"
#endif

struct sea_attribute_handle {
    uint64_t label;
    const char *name;
    uint32_t quick_type; /* its type if setting it is a store and a record, else one that no value has */
    uint32_t type, properties, index;
    uint32_t variant; /* of its records */
    uint32_t facts;   /* the definitions that it has used up */
};

/* A value with its bytes. */
struct sea_cell {
    uint64_t bits;
    uint32_t type, size;
    char bytes[SEA_MAX_VALUE_SIZE];
};

/* A writer fills the cell that is not in use, so a reader never waits for one: not even in a signal handler. */
struct sea_attribute_slot {
    _Atomic uint32_t version;
    uint32_t saved;   /* the value that an end brings back, counted from 1 */
    uint32_t unsaved; /* begins past the limit */
    struct sea_cell cells[2];
};

enum { SEA_MAX_SAVED = 1024 };

/* Large, but only the pages in use are ever touched. */
struct sea_attribute_store {
    struct sea_attribute_slot places[SEA_MAX_ATTRIBUTES];
    uint64_t cpu_at_begin[SEA_SHADOW_DEPTH]; /* of each open region, or 0 */
    uint32_t saved_count, first_free;
    struct sea_saved {
        struct sea_cell cell;
        uint32_t next;
    } saved[SEA_MAX_SAVED];
};

SEA_INLINE bool sea_type_has_bytes(uint32_t type)
{
    return type >= SEA_TYPE_STRING;
}

/* The variant of an argument's or an attribute's record, but for its scope or flags. */
SEA_INLINE uint32_t sea_wire_variant(uint32_t type)
{
    static const uint8_t variants[] = { [SEA_TYPE_UINT] = SEA_WIRE_UINT,
                                        [SEA_TYPE_DOUBLE] = SEA_WIRE_REAL,
                                        [SEA_TYPE_STRING] = SEA_WIRE_TEXT,
                                        [SEA_TYPE_BLOB] = SEA_WIRE_TEXT | SEA_ARG_IS_BLOB };
    return variants[type];
}

/* Adds a value that is checked, or of no type, to a record. */
void sea_put_value(struct sea_record *record, sea_variant value);

SEA_INLINE struct sea_cell *sea_attribute_draft(struct sea_attribute_slot *place)
{
    /* Keeps the draft's stores after the last publishing. Pairs with the fence in sea_attribute_store_read(). */
    atomic_thread_fence(memory_order_release);
    return &place->cells[~atomic_load_explicit(&place->version, memory_order_relaxed) & 1];
}

SEA_INLINE void sea_attribute_publish(struct sea_attribute_slot *place)
{
    /* Publishes the draft. Pairs with the acquire load in sea_attribute_store_read(). */
    atomic_store_explicit(&place->version, atomic_load_explicit(&place->version, memory_order_relaxed) + 1,
                          memory_order_release);
}

/* Reading attributes is signal-safe. `thread` may be NULL. The value borrows the cell, and has no type if none is set.
 */
uint32_t sea_attribute_count(void);
const sea_attribute *sea_attribute_at(uint32_t index);
sea_variant sea_attribute_store_read(const struct sea_thread *thread, const sea_attribute *attribute,
                                     struct sea_cell *cell);

/* For ring.c: the record of the next attribute from *next on that is set. False after the last. */
bool sea_attribute_store_restate(const struct sea_thread *thread, uint32_t *next, struct sea_cell *cell,
                                 struct sea_record *record);

/* Between enter and leave. NULL if memory has run out. */
struct sea_attribute_store *sea_attribute_store_of(struct sea_thread *thread);

/* The rest needs the process lock. */

/* Numbers a new attribute, below the limit. */
void sea_attribute_store_enrol(sea_attribute *attribute);
struct sea_attribute_store *sea_process_attributes(void);
/* For a thread that takes over another's state. Accepts NULL. */
void sea_attribute_store_clear(struct sea_attribute_store *store);
void sea_attribute_store_measure_cpu(bool on);
/* Brings the thread up to date with sea_attribute_store_measure_cpu(). */
void sea_attribute_store_refresh(struct sea_thread *thread);

/* For the one writer of an attribute store, which for the process's is whoever holds the lock. An end takes no value.
 */
enum sea_attribute_change { SEA_CHANGE_SET, SEA_CHANGE_BEGIN, SEA_CHANGE_END };
sea_status sea_attribute_store_change(struct sea_attribute_store *store, uint32_t index,
                                      enum sea_attribute_change change, sea_variant value);
