/* definitions.h: our checked copy of a process's names and other definitions. */
#pragma once

#include "proto/definition.h"
#include "proto/region.h"

#include <stdbool.h>

/* Empty when zeroed. Pointers into it last until the next update of it, or of one that it inherits from. */
struct sea_definitions {
    uint32_t read_bytes, freed_bytes;
    uint32_t counts[2];                 /* of the other definitions, and of domains */
    struct sea_definition_store *store; /* which its children share */
};

/* Makes an empty one begin with that many of the parent's, without a copy. False if the parent has fewer. */
bool sea_definitions_inherit(struct sea_definitions *definitions, const struct sea_definitions *parent,
                             const uint32_t counts_untrusted[2]);

/* Copies what is new, but stops at max_bytes of memory. Returns 0, -EBADMSG or -ENOMEM. */
int sea_definitions_update(struct sea_definitions *definitions, const struct sea_region *region, size_t max_bytes);
size_t sea_definitions_bytes(const struct sea_definitions *definitions);
void sea_definitions_release(struct sea_definitions *definitions);

uint32_t sea_domain_count(const struct sea_definitions *definitions);
uint32_t sea_definition_count(const struct sea_definitions *definitions);

/* The next id, or 0, but for whole strings, sites, counters and stacks. Those matter only once a record uses them, and
 * a forked child may inherit hundreds of thousands. */
uint32_t sea_notable_definition_after(const struct sea_definitions *definitions, uint32_t id);

/* These give NULL for an id that is unknown or of another kind. A definition has at least the size of its struct. */
const struct sea_definition *sea_domain_at(const struct sea_definitions *definitions, uint32_t id);
const struct sea_definition *sea_definition_at(const struct sea_definitions *definitions, uint32_t id);
const void *sea_defined(const struct sea_definitions *definitions, enum sea_definition_kind kind, uint32_t id);
