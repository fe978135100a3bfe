/* bind.h: the tables through which each family of ITT calls offers its functions. Each ends with a null name. */
#pragma once

#include "client/collector/itt/abi.h"
#include "proto/record.h"

struct sea_binding {
    const char *name; /* without "__itt_" */
    void (*function)(void);
};

#define SEA_BIND_AS(name, function) \
    { \
#name, (void (*)(void))(function) \
    }
#define SEA_BIND(function) SEA_BIND_AS(function, function)

#define SEA_FAMILIES(X) \
    X(handle) \
    X(task) X(span) X(marker) X(relation) X(counter) X(metadata) X(timeline) X(sync) X(heap) X(control) X(ignored)

#define SEA_DECLARE_FAMILY(family) extern const struct sea_binding sea_##family##_bindings[];
SEA_FAMILIES(SEA_DECLARE_FAMILY)

void sea_adopt_counter_metadata(const struct itt_counter_metadata *metadata);
