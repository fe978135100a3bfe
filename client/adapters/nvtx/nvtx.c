/* libseatrace-nvtx.so: a tool for NVTX 3, whose first call in each library loads it from NVTX_INJECTION64_PATH. */
#include "client/adapters/common/ranges.h"
#include "client/adapters/nvtx/names.h"

#include <stdlib.h>
#include <wchar.h>

enum { MAX_NAME_BYTES = 1024 };
enum { ASCII = 1, WIDE, REGISTERED };
enum { UINT64 = 1, INT64, DOUBLE, UINT32, INT32, FLOAT };

struct attributes {
    uint16_t version, size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type, reserved;
    union {
        uint64_t uint64;
        int64_t int64;
        double real;
        uint32_t uint32;
        int32_t int32;
        float single;
    } payload;
    int32_t message_type;
    union {
        const char *ascii;
        const wchar_t *wide;
        sea_handle registered;
    } message;
};

/* Never freed, as libraries share a domain by its name. */
struct domain {
    const char *name;
    sea_handle itself;
    struct domain *next;
};

static struct domain default_domain = { "nvtx" };
static sea_handle payload_key, category_key;

static const struct domain *or_default(const struct domain *domain)
{
    return domain ? domain : &default_domain;
}

/* As UTF-8, whatever the program's locale is. */
static const char *narrow(const wchar_t *wide, char text[static MAX_NAME_BYTES])
{
    static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    char *out = text;
    for (; wide && *wide && out + 4 < text + MAX_NAME_BYTES; wide++) {
        uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : 0xfffd;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *out++ = (char)(leads[more] | code >> 6 * more);
        while (more--)
            *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *out = '\0';
    return text;
}

static sea_handle register_ascii(const struct domain *domain, const char *text)
{
    return sea_handle_of_name(or_default(domain)->name, text ? text : "(unnamed)");
}

static sea_handle register_wide(const struct domain *domain, const wchar_t *text)
{
    return register_ascii(domain, narrow(text, (char[MAX_NAME_BYTES]){ 0 }));
}

__attribute__((noinline)) static sea_handle wide_for_now(const struct domain *domain, const wchar_t *text)
{
    return sea_handle_for_now(or_default(domain)->name, narrow(text, (char[MAX_NAME_BYTES]){ 0 }), SEA_REGION_TASK);
}

static bool is_whole(const struct attributes *event)
{
    return event && event->size >= sizeof(*event);
}

static inline void take_thread_name(void)
{
    if (SEA_UNLIKELY(atomic_load_explicit(&sea_nvtx_thread_names, memory_order_relaxed)))
        sea_nvtx_take_thread_name();
}

static inline sea_handle name_of(const struct domain *domain, const struct attributes *event)
{
    take_thread_name();
    int type = is_whole(event) ? event->message_type : 0;
    if (type == REGISTERED && event->message.registered)
        return event->message.registered;
    if (type == WIDE)
        return wide_for_now(domain, event->message.wide);
    return sea_nvtx_handle(or_default(domain)->name,
                           type == ASCII && event->message.ascii ? event->message.ascii : "(unnamed)");
}

static inline size_t arguments_of(const struct domain *domain, const struct attributes *event,
                                  sea_argument out[static 2])
{
    if (!is_whole(event))
        return 0;
    size_t count = 0;
    int type = event->payload_type;
    const char *category = event->category ? sea_nvtx_category(domain, event->category) : NULL;
    if (event->category)
        out[count++] =
            (sea_argument){ category_key, category ? sea_of_string(category) : sea_of_uint(event->category) };
    if (type == UINT64 || type == UINT32)
        out[count++] =
            (sea_argument){ payload_key, sea_of_uint(type == UINT64 ? event->payload.uint64 : event->payload.uint32) };
    else if (type == INT64 || type == INT32)
        out[count++] =
            (sea_argument){ payload_key, sea_of_int(type == INT64 ? event->payload.int64 : event->payload.int32) };
    else if (type == DOUBLE || type == FLOAT)
        out[count++] = (sea_argument){ payload_key, sea_of_double(type == DOUBLE ? event->payload.real
                                                                                 : (double)event->payload.single) };
    return count;
}

static void mark(const struct domain *domain, const struct attributes *event)
{
    sea_argument arguments[2];
    sea_instant(name_of(domain, event), arguments, arguments_of(domain, event, arguments));
}

static uint64_t start(const struct domain *domain, const struct attributes *event)
{
    static _Atomic uint64_t last_id;
    sea_argument arguments[2];
    uint64_t id = ++last_id;
    sea_range_begin(name_of(domain, event), id, arguments, arguments_of(domain, event, arguments));
    return id;
}

static void end(const struct domain *domain, uint64_t id)
{
    sea_range_end(or_default(domain)->itself, id);
}

__attribute__((always_inline)) static inline int push(const struct domain *domain, const struct attributes *event)
{
    sea_argument arguments[2];
    int depth = sea_push_range(domain, name_of(domain, event));
    size_t count = arguments_of(domain, event, arguments);
    if (count)
        sea_arguments(arguments, count);
    return depth;
}

/* The three forms of a call in the default domain. */
#define TEXT(type, member) \
    &(struct attributes) \
    { \
        .size = sizeof(struct attributes), .message_type = type, .message.member = text \
    }
#define IN_DEFAULT_DOMAIN(result, verb, call) \
    static result call##_event(const struct attributes *event) \
    { \
        verb call(NULL, event); \
    } \
    static result call##_ascii(const char *text) \
    { \
        verb call(NULL, TEXT(ASCII, ascii)); \
    } \
    static result call##_wide(const wchar_t *text) \
    { \
        verb call(NULL, TEXT(WIDE, wide)); \
    }
IN_DEFAULT_DOMAIN(void, , mark)
IN_DEFAULT_DOMAIN(uint64_t, return, start)
IN_DEFAULT_DOMAIN(int, return, push)

static void end_default(uint64_t id)
{
    end(NULL, id);
}

static int pop(const struct domain *domain)
{
    take_thread_name();
    return sea_pop_range(domain);
}

static int pop_default(void)
{
    return pop(NULL);
}

static void name_thread_wide(uint32_t thread, const wchar_t *name)
{
    sea_nvtx_name_thread(thread, narrow(name, (char[MAX_NAME_BYTES]){ 0 }));
}

static void name_category_wide(const struct domain *domain, uint32_t category, const wchar_t *name)
{
    sea_nvtx_name_category(domain, category, narrow(name, (char[MAX_NAME_BYTES]){ 0 }));
}

static void name_default_category_ascii(uint32_t category, const char *name)
{
    sea_nvtx_name_category(NULL, category, name);
}

static void name_default_category_wide(uint32_t category, const wchar_t *name)
{
    name_category_wide(NULL, category, name);
}

static struct domain *create_ascii(const char *name)
{
    static struct domain *_Atomic domains;
    if (!name)
        return NULL;
    for (struct domain *known = domains; known; known = known->next)
        if (strcmp(known->name, name) == 0)
            return known;
    size_t size = strlen(name) + 1;
    struct domain *domain = malloc(sizeof(*domain) + size);
    if (!domain)
        return NULL;
    *domain = (struct domain){ memcpy(domain + 1, name, size), sea_handle_of_name(name, name), domains };
    while (!atomic_compare_exchange_weak(&domains, &domain->next, domain))
        continue;
    return domain;
}

static struct domain *create_wide(const wchar_t *name)
{
    return create_ascii(narrow(name, (char[MAX_NAME_BYTES]){ 0 }));
}

typedef void (*callback)(void);
struct exports {
    size_t size;
    int (*get_slots)(int module, callback ***slots, unsigned *count);
};

/* NVTX makes the calls that get no callback do nothing. */
static void install(const struct exports *exports, int module, const callback *callbacks, size_t count)
{
    callback **slots = NULL;
    unsigned last = 0;
    if (!exports->get_slots(module, &slots, &last) || !slots)
        return;
    for (size_t i = 1; i < count && i <= last && slots[i]; i++)
        if (callbacks[i])
            *slots[i] = callbacks[i];
}

SEA_EXPORT int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id));
int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id))
{
    enum { CALLBACKS = 1, CORE = 1, DOMAINS = 5 };
    static const callback core[] = {
        [1] = (callback)mark_event,
        (callback)mark_ascii,
        (callback)mark_wide,
        (callback)start_event,
        (callback)start_ascii,
        (callback)start_wide,
        (callback)end_default,
        (callback)push_event,
        (callback)push_ascii,
        (callback)push_wide,
        (callback)pop_default,
        (callback)name_default_category_ascii,
        (callback)name_default_category_wide,
        (callback)sea_nvtx_name_thread,
        (callback)name_thread_wide,
    };
    static const callback with_domain[] = {
        [1] = (callback)mark,
        (callback)start,
        (callback)end,
        (callback)push,
        (callback)pop,
        [8] = (callback)sea_nvtx_name_category,
        (callback)name_category_wide,
        (callback)register_ascii,
        (callback)register_wide,
        (callback)create_ascii,
        (callback)create_wide,
    };
    const struct exports *exports = get_exports(CALLBACKS);
    if (!exports || exports->size < sizeof(*exports))
        return 0;
    default_domain.itself = sea_handle_of_name(default_domain.name, default_domain.name);
    payload_key = sea_handle_of_name(default_domain.name, "payload");
    category_key = sea_handle_of_name(default_domain.name, "category");
    install(exports, CORE, core, sizeof(core) / sizeof(*core));
    install(exports, DOMAINS, with_domain, sizeof(with_domain) / sizeof(*with_domain));
    return 1;
}
