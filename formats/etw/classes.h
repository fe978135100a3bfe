/* classes.h: the kernel's classes of events. In a file its own headers name them by a group, and all others by GUID. */
#pragma once

#include "formats/etw/event.h"

enum sea_etw_class {
    SEA_ETW_EVENT_TRACE = 0,
    SEA_ETW_DISK_IO = 1,
    SEA_ETW_PAGE_FAULT = 2,
    SEA_ETW_PROCESS = 3,
    SEA_ETW_FILE_IO = 4,
    SEA_ETW_THREAD = 5,
    SEA_ETW_PERF_INFO = 15,
    SEA_ETW_IMAGE = 20,
    SEA_ETW_STACK_WALK = 24,
    SEA_ETW_GROUP_COUNT = 31,
    /* These have no group. */
    SEA_ETW_SYS_CONFIG = SEA_ETW_GROUP_COUNT,
    SEA_ETW_LOST_EVENT,
    SEA_ETW_CLASS_COUNT,
};

enum { SEA_ETW_CSWITCH = 36, SEA_ETW_COMPACT_CSWITCH = 37, SEA_ETW_READY_THREAD = 50 }; /* opcodes of Thread */

extern const struct sea_etw_class_facts {
    const char *name;
    struct sea_etw_guid guid;
} sea_etw_classes[SEA_ETW_CLASS_COUNT];

static inline bool sea_etw_is_of(const struct sea_etw_event *event, enum sea_etw_class class)
{
    return event->is_classic && __builtin_memcmp(&event->provider, &sea_etw_classes[class].guid, 16) == 0;
}
