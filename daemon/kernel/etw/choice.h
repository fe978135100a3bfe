/* choice.h: what --kernel and --etw-provider ask of a logger. */
#pragma once

#include "base/error.h"
#include "formats/etw/event.h"
#include "proto/control.h"

/* EVENT_TRACE_FLAG_*, for code that has no Windows headers. */
#define SEA_ETW_FLAGS(X) \
    X(PROCESS, 0x1) \
    X(THREAD, 0x2) \
    X(IMAGE_LOAD, 0x4) \
    X(CSWITCH, 0x10) \
    X(DPC, 0x20) \
    X(INTERRUPT, 0x40) \
    X(SYSTEMCALL, 0x80) \
    X(DISK_IO, 0x100) \
    X(DISK_IO_INIT, 0x400) \
    X(DISPATCHER, 0x800) \
    X(MEMORY_PAGE_FAULTS, 0x1000) \
    X(MEMORY_HARD_FAULTS, 0x2000) \
    X(NO_SYSCONFIG, 0x10000000)

#define SEA_AS_ETW_FLAG(name, bit) SEA_ETW_FLAG_##name = (bit),
enum { SEA_ETW_FLAGS(SEA_AS_ETW_FLAG) };

struct sea_etw_provider {
    char *name; /* as it was given, less a '*' */
    enum { SEA_BY_GUID, SEA_BY_REGISTERED_NAME, SEA_BY_HASHED_NAME } known_by;
    struct sea_etw_guid guid; /* only if it is known by that */
    uint64_t keywords;
    uint8_t level;
};

struct sea_etw_choice {
    uint32_t flags;
    struct sea_etw_provider *providers; /* an stb_ds array */
};

/* The caller releases the choice, also after a failure. */
int sea_etw_choose(const Sea__Ctl__Start *options, struct sea_etw_choice *choice, struct sea_error *error);
void sea_etw_choice_release(struct sea_etw_choice *choice);
