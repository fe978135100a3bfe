/* seatrace.h: Seatrace's annotation API, for C11 and C++ with GCC, Clang or MSVC. The reference is
 * docs/reference/api.md.
 *
 * Link with `pkg-config seatrace` or Seatrace::seatrace, or define SEATRACE_DISABLE to compile it all away.
 * Any thread may call anything. No call changes errno or stops the program, with or without a daemon. */
#ifndef SEATRACE_H
#define SEATRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* clang-format off */
#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) || defined(__clang__)
#define SEA_GNU_
#define SEA_INLINE_ static inline __attribute__((no_instrument_function))
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#else
#define SEA_INLINE_ static inline
#pragma warning(push)
#pragma warning(disable : 4003 4100 4204) /* an empty macro argument; an unused parameter; C99's initialisers */
#endif

#if defined(SEATRACE_DISABLE) && defined(SEA_GNU_)
#define SEA_API static inline __attribute__((always_inline))
#elif defined(SEATRACE_DISABLE)
#define SEA_API static inline
#elif defined(_WIN32) && defined(SEA_IS_COLLECTOR_)
#define SEA_API
#elif defined(_WIN32)
#define SEA_API __declspec(dllimport)
#else
#if __has_attribute(noplt)
#define SEA_API __attribute__((visibility("default"), noplt))
#else
#define SEA_API __attribute__((visibility("default")))
#endif
#endif
#ifdef SEATRACE_DISABLE
#define SEA_ELSE(result) { return result; }
#else
#define SEA_ELSE(result) ;
#endif

typedef enum {
    SEA_OK = 0,                /* also while nothing records */
    SEA_ERROR_NULL = -1,       /* a null name or buffer, or an attribute, channel or descriptor that does not exist */
    SEA_ERROR_TYPE = -2,       /* not the attribute's type, or no type or kind at all */
    SEA_ERROR_NOT_FOUND = -3,  /* no value is set, or the snapshot has no such entry */
    SEA_ERROR_SPACE = -4,      /* the buffer is too small, or holds no whole snapshot */
    SEA_ERROR_UNBALANCED = -5, /* an end that is not for the innermost begin, or no region is open */
    SEA_ERROR_LIMIT = -6,
    SEA_ERROR_BUSY = -7,       /* a signal handler that interrupted another call has changed an attribute, or handlers
                                * nest over 8 deep; the event counts as lost */
    SEA_ERROR_FAILED = -8      /* sea_channel_error() says why */
} sea_status;

/* Values. Strings and blobs are borrowed, and calls copy them. A session stores a bool as 0 or 1. */
typedef enum {
    SEA_TYPE_NONE, SEA_TYPE_BOOL, SEA_TYPE_INT, SEA_TYPE_UINT, SEA_TYPE_DOUBLE, SEA_TYPE_STRING, SEA_TYPE_BLOB
} sea_type;
typedef struct {
    uint32_t type, size; /* a sea_type; the bytes of a string or a blob */
    union { int64_t i; uint64_t u; double d; const char *string; const void *blob; } as; /* a bool is in `u` */
} sea_variant;
typedef struct { const char *key; sea_variant value; } sea_pair;

SEA_INLINE_ sea_variant sea_of_int(int64_t i) { sea_variant v = { SEA_TYPE_INT, 0, { i } }; return v; }
SEA_INLINE_ sea_variant sea_of_bool(bool b) { sea_variant v = { SEA_TYPE_BOOL, 0, { b } }; return v; }
SEA_INLINE_ sea_variant sea_of_uint(uint64_t u) { sea_variant v = { SEA_TYPE_UINT, 0, { 0 } }; v.as.u = u; return v; }
SEA_INLINE_ sea_variant sea_of_double(double d)
{ sea_variant v = { SEA_TYPE_DOUBLE, 0, { 0 } }; v.as.d = d; return v; }
SEA_INLINE_ sea_variant sea_of_blob(const void *blob, uint32_t size)
{ sea_variant v = { SEA_TYPE_BLOB, size, { 0 } }; v.as.blob = blob; return v; }
SEA_INLINE_ sea_variant sea_of_string(const char *string)
{ sea_variant v = sea_of_blob(string, string ? strlen(string) & UINT32_MAX : 0); v.type = SEA_TYPE_STRING; return v; }

/* Regions nest on their thread, with each other and with ITT tasks. The two macros last to the end of the block, know
 * their file and line, and are the fast way. sea_region_end() ends whatever a ..._begin() with a name has begun.
 * An end with the wrong name leaves an instant "mismatched end" with the arguments `open` and `ended`. If an outer
 * region has that name, it ends, and those within it are unfinished. Otherwise nothing ends. */
#define SEA_FUNCTION() SEA_SCOPE_(__func__, __COUNTER__)
#define SEA_SCOPE(literal) SEA_SCOPE_("" literal, __COUNTER__)
typedef enum {
    SEA_REGION_TASK, SEA_REGION_PHASE, SEA_REGION_LOOP, SEA_REGION_PACK, SEA_REGION_UNPACK, SEA_REGION_IDLE,
    SEA_REGION_WAIT = 8, /* for another thread or process */
    SEA_REGION_RUNTIME   /* a parallel runtime's own work */
} sea_region_kind;
SEA_API sea_status sea_region_begin(const char *name) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_region_begin_as(sea_region_kind kind, const char *name) SEA_ELSE(SEA_OK)
/* A region named "LOOP iteration", with the argument `iteration`. */
SEA_API sea_status sea_iteration_begin(const char *loop, int64_t number) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_region_end(const char *name) SEA_ELSE(SEA_OK)
/* Each region of the process that begins from now on gets the argument `cpu_ns`, at the cost of two system calls. */
SEA_API void sea_measure_cpu_time(bool on) SEA_ELSE()

/* About the innermost open region. implementation() sets that argument for all within it, workers included.
 * limit() keeps `depth` levels within it and that many of its direct children, also of ITT's tasks; a depth of 0 hides
 * all. Its argument `skipped` counts the others, and the ledger has them as filtered. The daemon does the skipping, so
 * the program gets no faster, and a session knows only the limits that were set after it started. */
#define SEA_NO_LIMIT UINT32_MAX
SEA_API sea_status sea_region_arg(const char *key, sea_variant value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_region_implementation(const char *label) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_region_limit(uint32_t depth, uint32_t children) SEA_ELSE(SEA_OK)

/* Parallel work: other threads begin regions whose parent is the one that was shared. */
SEA_API uint64_t sea_region_share(void) SEA_ELSE(0)
SEA_API sea_status sea_worker_begin(const char *name, uint64_t parent) SEA_ELSE(SEA_OK)

/* Moments: a global instant, an instant "note" with the text as its argument, and the counter "memory usage". */
SEA_API sea_status sea_mark(const char *name) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_note(const char *text) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_memory_usage(uint64_t bytes) SEA_ELSE(SEA_OK) /* 0 measures the resident size */
SEA_API sea_status sea_set_thread_name(const char *name) SEA_ELSE(SEA_OK)

/* Counters, of numbers. Each type of value has a total of its own, which starts at 0 and is kept while nothing
 * records. */
SEA_API sea_status sea_counter_set(const char *name, sea_variant value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_counter_add(const char *name, sea_variant amount) SEA_ELSE(SEA_OK)

/* Locks, known by their address. A wait lasts from WAITING to ACQUIRED or CANCELLED. */
typedef enum { SEA_LOCK_WAITING, SEA_LOCK_CANCELLED, SEA_LOCK_ACQUIRED, SEA_LOCK_RELEASING } sea_lock_event;
SEA_API sea_status sea_lock_note(sea_lock_event event, const void *lock, const char *name) SEA_ELSE(SEA_OK)

/* Attributes. A region has those that were set when it began. end() brings back the value from before begin(), or
 * removes it if there was none. create() finds one that exists, and returns null if its type or properties differ.
 * A change is an instant of scope "attribute". describe() adds metadata, such as a unit, as one of scope "metadata" in
 * every session. A global is a quiet attribute of the process, and an instant of scope "run" in every session. */
typedef struct sea_attribute_handle sea_attribute;
enum {
    SEA_PER_THREAD = 0, SEA_PER_PROCESS = 1, /* whose change takes a lock, and slows each thread's next event */
    SEA_QUIET = 2,  /* a change is no event of its own */
    SEA_HIDDEN = 4, /* never leaves the process */
    SEA_MAX_VALUE_SIZE = 256 /* a buffer that holds any attribute's value, with a string's final zero */
};
SEA_API sea_attribute *sea_attribute_create(const char *name, sea_type type, unsigned properties) SEA_ELSE(NULL)
SEA_API sea_attribute *sea_attribute_find(const char *name) SEA_ELSE(NULL)
SEA_API const char *sea_attribute_name(const sea_attribute *attribute) SEA_ELSE(NULL)
SEA_API sea_type sea_attribute_type(const sea_attribute *attribute) SEA_ELSE(SEA_TYPE_NONE)
SEA_API unsigned sea_attribute_properties(const sea_attribute *attribute) SEA_ELSE(0)
SEA_API sea_status sea_attribute_describe(sea_attribute *attribute, const char *key, sea_variant value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_attribute_set(sea_attribute *attribute, sea_variant value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_attribute_begin(sea_attribute *attribute, sea_variant value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_attribute_end(sea_attribute *attribute) SEA_ELSE(SEA_OK)
/* Signal-safe. Only a string or a blob needs the buffer. */
SEA_API sea_status sea_attribute_get(const sea_attribute *attribute, sea_variant *value, void *buffer, size_t size)
    SEA_ELSE(SEA_ERROR_NOT_FOUND)
SEA_API sea_status sea_global(const char *name, sea_variant value) SEA_ELSE(SEA_OK) /* describes the run */

/* Snapshots of the open regions and the attributes. All but push() are signal-safe. pull() returns the size that it
 * needs, which is more than `size` if it did not fit. next() unpacks, from a `position` that starts as 0.
 * The entries are a "region" for each open region or ITT task, outermost first, and then the attributes. find() gives
 * the last with that key. Those three need no session. push() stores an instant of scope "snapshot", whose arguments
 * are the attributes and the extras. */
SEA_API sea_status sea_snapshot_push(const char *name, const sea_pair *extras, size_t count) SEA_ELSE(SEA_OK)
SEA_API size_t sea_snapshot_pull(void *buffer, size_t size) SEA_ELSE(0)
SEA_API sea_status sea_snapshot_next(const void *snapshot, size_t size, size_t *position, sea_pair *entry)
    SEA_ELSE(SEA_ERROR_NOT_FOUND)
SEA_API sea_status sea_snapshot_find(const void *snapshot, size_t size, const char *key, sea_variant *value)
    SEA_ELSE(SEA_ERROR_NOT_FOUND)

/* Messages. The id travels with the message, and joins its send to its processing in any process. `to` has ranks.
 * Any number will do that both sides can work out and no other message of the run has. A send with no destination is
 * joined to one processing only. enqueue() and dequeue() are optional, and sea_region_end() ends the processing. */
enum { SEA_BROADCAST = -1 }; /* as a count */
SEA_API uint64_t sea_message_id(void) SEA_ELSE(0)
SEA_API sea_status sea_message_send(const char *name, uint64_t id, uint64_t bytes, const int32_t *to, int count)
    SEA_ELSE(SEA_OK)
SEA_API sea_status sea_message_enqueue(uint64_t id) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_message_dequeue(uint64_t id) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_message_begin(const char *name, uint64_t id) SEA_ELSE(SEA_OK)

/* Channels: the program's own recordings. set() beats SEATRACE_CHANNEL_<NAME>, which beats preset(). A name has
 * up to 32 letters, digits, '-' and '_'. A channel records only while it is active, and takes the options of its
 * session at each activation. flush() writes all so far to `output`. report() runs `seactl report`, with the options
 * split at spaces. delete() and exit() write `output`, print `report` and remove the channel's sessions.
 *
 * These calls block, and are not for signal handlers. A forked child is recorded, but cannot use its parent's channels.
 * A private daemon ends with the process that started it, also for the children. The output of a channel that was
 * active more than once has the process and its open regions once for each activation. */
typedef struct sea_channel_handle sea_channel;
SEA_API sea_channel *sea_channel_create(const char *name) SEA_ELSE(NULL)
SEA_API sea_status sea_channel_preset(sea_channel *channel, const char *key, const char *value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_channel_set(sea_channel *channel, const char *key, const char *value) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_channel_activate(sea_channel *channel) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_channel_deactivate(sea_channel *channel) SEA_ELSE(SEA_OK)
SEA_API bool sea_channel_is_active(const sea_channel *channel) SEA_ELSE(false)
SEA_API sea_status sea_channel_flush(sea_channel *channel) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_channel_report(sea_channel *channel, const char *options, int fd) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_channel_delete(sea_channel *channel) SEA_ELSE(SEA_OK)
SEA_API const char *sea_channel_error(void) SEA_ELSE("") /* of the last channel call that failed */

/* For adapters: docs/reference/adapters.md. A handle stands for a name in a domain, and holds for the life of the
 * process and in its forks. Make it once. It is 0 only if the call was wrong. A null domain is "seatrace", and `file`
 * may be null. The daemon finds the place of an address, and with no name also its function's. Of a return address,
 * pass 1 less. */
typedef uint64_t sea_handle;
typedef struct { sea_handle key; sea_variant value; } sea_argument;
SEA_API sea_handle sea_handle_of_name(const char *domain, const char *name) SEA_ELSE(0)
SEA_API sea_handle sea_handle_of_source(const char *domain, const char *name, sea_region_kind kind, const char *file,
                                        uint32_t line) SEA_ELSE(0)
SEA_API sea_handle sea_handle_of_code(const char *domain, const char *name, sea_region_kind kind, const void *address)
    SEA_ELSE(0)
/* For a name that comes with each call, and may never come again. The handle holds on this thread alone: for the calls
 * that follow at once, and to end a region that it has begun. It takes no lasting memory. */
SEA_API sea_handle sea_handle_for_now(const char *domain, const char *name, sea_region_kind kind) SEA_ELSE(0)
SEA_API void sea_code_unloaded(void) SEA_ELSE() /* after dlclose(), as an address may then mean other code */
SEA_API bool sea_is_recording(void) SEA_ELSE(false) /* this thread, now */
SEA_API sea_status sea_muted(sea_handle function) SEA_ELSE(SEA_OK) /* tells every session that its calls are left out */

/* Regions by handle. `parent` and `shared` come from sea_region_share(). Report a region whether or not anything
 * records, so that a later session knows what is open. arguments(), depends_on() and receive() are about the innermost
 * region, and the last two add a flow to it. */
SEA_API void sea_begin(sea_handle region) SEA_ELSE()
SEA_API sea_status sea_begin_worker(sea_handle region, uint64_t parent) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_end(sea_handle region) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_arguments(const sea_argument *arguments, size_t count) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_depends_on(uint64_t shared) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_receive(uint64_t message_id) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_send(sea_handle name, uint64_t message_id, uint64_t bytes, const int32_t *to, int count)
    SEA_ELSE(SEA_OK)
/* Quicker forms, whose events share one time: begin() and send(); and receive(), unless the id is 0, arguments() and
 * end(). */
SEA_API sea_status sea_begin_sending(sea_handle region, sea_handle name, uint64_t message_id, uint64_t bytes,
                                     int32_t to) SEA_ELSE(SEA_OK)
SEA_API sea_status sea_end_with(sea_handle region, uint64_t message_id, const sea_argument *arguments, size_t count)
    SEA_ELSE(SEA_OK)
SEA_API sea_status sea_instant(sea_handle name, const sea_argument *arguments, size_t count) SEA_ELSE(SEA_OK)

/* A range need not nest, and may end on any thread. It is known by its domain and its id. */
SEA_API sea_status sea_range_begin(sea_handle name, uint64_t id, const sea_argument *arguments, size_t count)
    SEA_ELSE(SEA_OK)
SEA_API sea_status sea_range_end(sea_handle name, uint64_t id) SEA_ELSE(SEA_OK)

SEA_API sea_status sea_lock_step(sea_lock_event event, const void *lock, sea_handle name) SEA_ELSE(SEA_OK)
/* Report a block after it is allocated and before it is freed. realloc() is MOVING with the old block, and then MOVED
 * with the new one or NOT_MOVED with the old. */
typedef enum {
    SEA_BLOCK_ALLOCATED, SEA_BLOCK_FREEING, SEA_BLOCK_MOVING, SEA_BLOCK_MOVED, SEA_BLOCK_NOT_MOVED
} sea_heap_event;
SEA_API sea_status sea_heap_step(sea_heap_event event, sea_handle allocator, const void *block, size_t bytes)
    SEA_ELSE(SEA_OK)

/* What the two macros are made of. Define SEATRACE_DOMAIN to give their regions a domain of your own. */
typedef struct { const char *name, *domain, *file; uint32_t line, key; } sea_site;
SEA_API void sea_site_begin(sea_site *site) SEA_ELSE()
SEA_API void sea_site_end(sea_site *site) SEA_ELSE()
SEA_INLINE_ void sea_site_leave_(sea_site *const *site) { sea_site_end(*site); }
#ifndef SEATRACE_DOMAIN
#define SEATRACE_DOMAIN "seatrace"
#endif
#define SEA_SCOPE_(name, number) SEA_SCOPE_AT_(name, number)
#ifdef SEATRACE_DISABLE
#define SEA_SCOPE_AT_(name, number) (void)0
#elif defined(SEA_GNU_)
#define SEA_SCOPE_AT_(name, number) \
    static sea_site sea_site_##number = { name, SEATRACE_DOMAIN, __FILE__, __LINE__, 0 }; \
    sea_site *const sea_scope_##number __attribute__((cleanup(sea_site_leave_), unused)) = \
        (sea_site_begin(&sea_site_##number), &sea_site_##number)
#elif defined(__cplusplus)
struct sea_scope_guard_ {
    explicit sea_scope_guard_(sea_site *opened) : site(opened) { sea_site_begin(site); }
    ~sea_scope_guard_() { sea_site_end(site); }
    sea_scope_guard_(const sea_scope_guard_ &) = delete;
    sea_scope_guard_ &operator=(const sea_scope_guard_ &) = delete;
    sea_site *const site;
};
#define SEA_SCOPE_AT_(name, number) \
    static sea_site sea_site_##number = { name, SEATRACE_DOMAIN, __FILE__, __LINE__, 0 }; \
    const sea_scope_guard_ sea_scope_##number(&sea_site_##number)
#else /* MSVC's C runs nothing at the end of a block */
#define SEA_SCOPE_AT_(name, number) \
    _Static_assert(0, "with MSVC, SEA_SCOPE and SEA_FUNCTION need C++; use sea_region_begin() and sea_region_end()")
#endif

#undef SEA_API
#undef SEA_ELSE
#undef SEA_INLINE_
#ifdef SEA_GNU_
#pragma GCC diagnostic pop
#else
#pragma warning(pop)
#endif
#undef SEA_GNU_
#ifdef __cplusplus
}
#endif
/* clang-format on */
#endif
