#include "client/collector/mirror/windows/tracelogging.h"

#include <stdatomic.h>
#include <string.h>
#include <windows.h>

#include <evntprov.h>

/* What mingw's headers lack. */
enum { SET_TRAITS = 2, TRACELOGGING_CHANNEL = 11, LEVEL_INFO = 4 };
enum { HOLDS_SCHEMA = 1, HOLDS_TRAITS };
enum { HAS_OUT_TYPE = 0x80, OUT_UTF8 = 35 };

enum { MAX_NAME_BYTES = 16, SCHEMA_HEAD_BYTES = 3 /* its size, and a byte of tags */ };

/* The hash of the name, so that tools find it as *Seatrace. */
static const GUID provider = { 0x3020bd67, 0xe74e, 0x58a2, { 0x99, 0x83, 0x43, 0x93, 0xda, 0x3d, 0x25, 0xd7 } };
static const struct __attribute__((packed, aligned(2))) {
    uint16_t bytes;
    char name[sizeof("Seatrace")];
} traits = { sizeof(uint16_t) + sizeof("Seatrace"), "Seatrace" };

static _Alignas(8) _Atomic REGHANDLE registration;
static atomic_bool is_refused;

/* Looked up, as mingw's 32-bit import library lacks it. */
static void set_traits(REGHANDLE handle)
{
    void *function = (void *)GetProcAddress(GetModuleHandleW(L"advapi32.dll"), "EventSetInformation");
    if (function)
        ((__typeof__(EventSetInformation) *)function)(handle, (EVENT_INFO_CLASS)SET_TRAITS, (void *)&traits,
                                                      traits.bytes);
}

/* With no callback, and in a library that is never unloaded, it is safe never to unregister. It takes no lock of ours,
 * as ETW takes its own. */
static REGHANDLE register_provider(void)
{
    REGHANDLE own = 0, first = 0;
    if (is_refused || EventRegister(&provider, NULL, NULL, &own) != ERROR_SUCCESS) {
        is_refused = true;
        return registration;
    }
    set_traits(own);
    if (atomic_compare_exchange_strong(&registration, &first, own))
        return own;
    EventUnregister(own);
    return first;
}

bool sea_tl_is_wanted(uint64_t keyword)
{
    REGHANDLE handle = registration;
    if (!handle)
        handle = register_provider();
    return handle && EventProviderEnabled(handle, LEVEL_INFO, keyword);
}

static uint8_t *put_name(uint8_t *out, const char *name)
{
    size_t bytes = strlen(name) + 1;
    memcpy(out, name, bytes);
    return out + bytes;
}

static EVENT_DATA_DESCRIPTOR part(const void *start, size_t bytes, ULONG kind)
{
    return (EVENT_DATA_DESCRIPTOR){ (uintptr_t)start, (ULONG)bytes, kind };
}

void sea_tl_write(const struct sea_tl_event *event)
{
    uint8_t schema[SCHEMA_HEAD_BYTES + MAX_NAME_BYTES + SEA_TL_MAX_FIELDS * (MAX_NAME_BYTES + 2)];
    EVENT_DATA_DESCRIPTOR parts[2 + SEA_TL_MAX_FIELDS];
    uint8_t *end = put_name(schema + SCHEMA_HEAD_BYTES, event->name);
    for (size_t i = 0; i < event->field_count; i++) {
        const struct sea_tl_field *field = event->fields + i;
        bool is_text = field->type == SEA_TL_TEXT;
        end = put_name(end, field->name);
        *end++ = (uint8_t)(field->type | (is_text ? HAS_OUT_TYPE : 0));
        if (is_text)
            *end++ = OUT_UTF8;
        parts[2 + i] = part(field->value, is_text ? strlen(field->value) + 1 : field->type == SEA_TL_U32 ? 4 : 8, 0);
    }
    _Static_assert(sizeof(schema) <= UINT8_MAX, "the upper byte of its size is zero");
    schema[0] = (uint8_t)(end - schema);
    schema[1] = schema[2] = 0;
    parts[0] = part(&traits, traits.bytes, HOLDS_TRAITS);
    parts[1] = part(schema, schema[0], HOLDS_SCHEMA);

    /* A zero activity is given too, or ETW would put in one that the program has set for its thread. */
    GUID activity;
    memcpy(&activity, event->activity, sizeof(activity));
    const EVENT_DESCRIPTOR descriptor = {
        .Channel = TRACELOGGING_CHANNEL, .Level = LEVEL_INFO, .Opcode = (UCHAR)event->opcode, .Keyword = event->keyword
    };
    EventWriteTransfer(registration, &descriptor, &activity, NULL, (ULONG)(2 + event->field_count), parts);
}
