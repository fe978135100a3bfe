/* definition.h: names and other facts that records refer to by number.
 *
 * They travel outside the rings, in a part of the region of their own, because losing one would spoil every later
 * event that uses it. Domains are numbered from 1 in their order there; all other kinds share a second numbering. */
#pragma once

#include <stdint.h>

enum sea_definition_kind {
    SEA_DEFINE_DOMAIN,       /* text */
    SEA_DEFINE_STRING,       /* text */
    SEA_DEFINE_COUNTER,      /* struct sea_counter_definition */
    SEA_DEFINE_COUNTER_FACT, /* struct sea_counter_fact_definition */
    SEA_DEFINE_TRACK,        /* struct sea_track_definition */
    SEA_DEFINE_MODULE,       /* text: the path, for display only */
    SEA_DEFINE_CODE,         /* struct sea_code_definition */
    SEA_DEFINE_STACK,        /* uint32_t code definitions, innermost first */
    SEA_DEFINE_METHOD,       /* struct sea_method_definition, then its line table */
    SEA_DEFINE_SITE,         /* struct sea_site_definition */
    SEA_DEFINE_FACT,         /* struct sea_fact_definition, then the bytes of its text */
    SEA_DEFINE_MUTED,        /* struct sea_muted_definition */
};

enum {
    SEA_DEFINITION_CUT = 1, /* a flag: the text was longer */
    SEA_MAX_DEFINITION_BYTES = 1 << 16,
    SEA_MAX_DEFINED_BYTES = 256 << 20, /* by one process */
    SEA_MAX_STACK_FRAMES = 64,
    SEA_OVERFLOW_ID = 1, /* in both numberings: stands for every name past the limit */
};

/* Followed by `bytes` bytes, padded to a multiple of 4. */
struct sea_definition {
    uint16_t kind;
    uint16_t flags;
    uint32_t bytes;
};

static inline uint32_t sea_definition_size(uint32_t bytes)
{
    return (uint32_t)sizeof(struct sea_definition) + ((bytes + 3) & ~3U);
}

struct sea_counter_definition {
    uint32_t name, domain;
    uint32_t type; /* enum sea_wire_type */
};

struct sea_counter_fact_definition {
    _Alignas(8) uint64_t number;
    uint32_t counter, key;
    uint32_t text; /* 0 where the value is the number */
    uint32_t unused;
};

/* All but an iteration and a message are seatrace.h's kinds of region. */
enum sea_site_kind {
    SEA_SITE_TASK,
    SEA_SITE_PHASE,
    SEA_SITE_LOOP,
    SEA_SITE_PACK,
    SEA_SITE_UNPACK,
    SEA_SITE_IDLE,
    SEA_SITE_ITERATION,
    SEA_SITE_MESSAGE,
    SEA_SITE_WAIT,
    SEA_SITE_RUNTIME,
};

/* Stands for a task's name where there is more to say of it. */
struct sea_site_definition {
    uint32_t name, kind;
    uint32_t file, line; /* or 0; a code definition may stand for both */
};

/* A function whose calls an adapter has stopped reporting. */
struct sea_muted_definition {
    uint32_t domain, name;
};

/* An attribute's metadata, or with no key a global's value. */
struct sea_fact_definition {
    _Alignas(8) uint64_t value;
    uint32_t attribute, key;
    uint32_t variant; /* as in an attribute's record */
    uint32_t unused;
};

struct sea_track_definition {
    uint32_t name, group_name;
};

struct sea_code_definition {
    _Alignas(8) uint64_t address;
    uint64_t file_offset;
    uint32_t module; /* 0: in no file, so perhaps in a compiled method */
    uint32_t unused;
};

enum sea_method_step { SEA_METHOD_LOAD, SEA_METHOD_INLINE, SEA_METHOD_UPDATE, SEA_METHOD_UNLOAD };

struct sea_method_definition {
    _Alignas(8) uint64_t address;
    uint64_t monotonic_ns;
    uint32_t step, size;
    uint32_t method, parent_method; /* the program's own numbers */
    uint32_t name, file, module_name;
    uint32_t unused;
};

/* Covers the code from the entry before up to end_offset. */
struct sea_method_line {
    uint32_t end_offset, line;
};

_Static_assert(sizeof(struct sea_counter_fact_definition) == 24 && sizeof(struct sea_code_definition) == 24 &&
                   sizeof(struct sea_method_definition) == 48,
               "the same for 32-bit clients");
