/* On Windows, each ITT call that takes text comes twice. The A function is the one that Linux has, and the W function
 * here converts its UTF-16 and calls that. */
#include "client/collector/core/wide_text.h"
#include "client/collector/itt/abi.h"

enum { NAME_BYTES = 64 };

/* A length counts wide characters, so the narrow call is given all of the converted text. */
#define ALL(room, text) sea_narrow(&narrow[room], text, 0)
#define SOME(room, text, length) sea_narrow(&narrow[room], text, (length) > 0 ? (size_t)(length) : 0), 0

#define DOMAIN struct itt_domain *domain
#define KEY struct itt_string *key
#define NAME const void *name
#define OTHER const void *other

/* Each row is a call, its result, how many texts it has, its parameters and the narrow call's arguments. */
#define CALLS_WITH_RESULT(X) \
    X(domain_create, void *, 1, (NAME), (ALL(0, name))) \
    X(string_handle_create, void *, 1, (NAME), (ALL(0, name))) \
    X(frame_create, void *, 1, (NAME), (ALL(0, name))) \
    X(counter_create, void *, 2, (NAME, OTHER), (ALL(0, name), ALL(1, other))) \
    X(counter_create_typed, void *, 2, (NAME, OTHER, int type), (ALL(0, name), ALL(1, other), type)) \
    X(counter_create_v3, void *, 1, (DOMAIN, NAME, int type), (domain, ALL(0, name), type)) \
    X(histogram_create, void *, 1, (DOMAIN, NAME, int x, int y), (domain, ALL(0, name), x, y)) \
    X(heap_function_create, void *, 2, (NAME, OTHER), (ALL(0, name), ALL(1, other))) \
    X(thr_name_set, int, 1, (NAME, int length), (SOME(0, name, length))) \
    X(event_create, int, 1, (NAME, int length), (SOME(0, name, length))) \
    X(mark_create, int, 1, (NAME), (ALL(0, name))) \
    X(mark, int, 1, (int type, NAME), (type, ALL(0, name))) \
    X(mark_global, int, 1, (int type, NAME), (type, ALL(0, name))) \
    X(notify_sync_name, int, 2, (void *object, OTHER, int other_length, NAME, int length, int attribute), \
      (object, SOME(0, other, other_length), SOME(1, name, length), attribute))

#define CALLS_WITHOUT(X) \
    X(thread_set_name, void, 1, (NAME), (ALL(0, name))) \
    X(sync_create, void, 2, (void *object, OTHER, NAME, int attribute), \
      (object, ALL(0, other), ALL(1, name), attribute)) \
    X(sync_set_name, void, 2, (void *object, OTHER, NAME, int attribute), \
      (object, ALL(0, other), ALL(1, name), attribute)) \
    X(sync_rename, void, 1, (void *object, NAME), (object, ALL(0, name))) \
    X(module_load, void, 1, (void *start, void *end, NAME), (start, end, ALL(0, name))) \
    X(metadata_str_add, void, 1, (DOMAIN, struct sea_id id, KEY, OTHER, size_t length), \
      (domain, id, key, SOME(0, other, length))) \
    X(metadata_str_add_with_scope, void, 1, (DOMAIN, int scope, KEY, OTHER, size_t length), \
      (domain, scope, key, SOME(0, other, length)))

#define AS_FUNCTION(call, result, texts, parameters, statement) \
    static result(*next_##call) parameters; \
    static result call parameters \
    { \
        struct sea_narrow_text narrow[texts]; \
        statement; \
    }
#define WITH_RESULT(call, result, texts, parameters, arguments) \
    AS_FUNCTION(call, result, texts, parameters, return next_##call arguments)
#define WITHOUT(call, result, texts, parameters, arguments) \
    AS_FUNCTION(call, result, texts, parameters, next_##call arguments)
#define AS_ROW(call, ...) { "__itt_" #call, (void (*)(void))(call), &next_##call },

CALLS_WITH_RESULT(WITH_RESULT)
CALLS_WITHOUT(WITHOUT)

/* `next` gets the narrow function, and the static part gets the wide one. */
struct wide_call {
    const char *name;
    void (*function)(void);
    void *next;
};

static void *widen(const struct wide_call *table, const char *name, void *function)
{
    for (; function && table->name; table++) {
        if (strcmp(table->name, name) == 0) {
            if (!__atomic_load_n((void **)table->next, __ATOMIC_ACQUIRE)) /* other modules are calling through it */
                __atomic_store_n((void **)table->next, function, __ATOMIC_RELEASE);
            return (void *)table->function;
        }
    }
    return function;
}

/* The letter is the name's only capital, and need not come last: __itt_counter_createW_v3. A W call that has no row is
 * one that is only counted, and never reads its text. */
void *sea_os_itt_function(const char *name, void *(*find)(const char *name))
{
    static const struct wide_call table[] = { CALLS_WITH_RESULT(AS_ROW) CALLS_WITHOUT(AS_ROW){ 0 } };
    size_t length = strlen(name), letter = strcspn(name, "AW");
    void *function = find(name);
    if (function || letter == length || length >= NAME_BYTES)
        return function;
    char plain[NAME_BYTES];
    memcpy(plain, name, letter);
    memcpy(plain + letter, name + letter + 1, length - letter);
    if (name[letter] == 'A')
        return find(plain);
    function = widen(table, plain, find(plain));
    plain[letter] = 'A'; /* model_iteration_task has no plain form */
    plain[letter + 1] = '\0';
    return function ? function : find(plain);
}
