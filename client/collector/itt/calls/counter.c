/* Counters. Each keeps its total here, even while idle, so every record holds the whole value. */
#include "client/collector/core/mirror.h"
#include "client/collector/core/spelling.h"
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/emit.h"

enum { CACHE_LINE_BYTES = 64 };

/* The object of a SEA_PRIVATE_ITT_COUNTER entry points to this. Threads take the total's cache line from each other, so
 * nothing that they must read lies near it. */
struct counter {
    uint64_t label;
    enum sea_wire_type type;
    struct itt_counter *handles; /* one for each ITT type that it was made with */
    char before[CACHE_LINE_BYTES];
    _Alignas(8) _Atomic uint64_t total;
    const struct sea_thread *_Atomic last_writer;
    char after[CACHE_LINE_BYTES];
};

static void build_counter(struct sea_entry *entry)
{
    const struct sea_counter_definition *definition = (const struct sea_counter_definition *)entry->bytes;
    uint64_t label = sea_counter_label(entry);
    struct counter *counter = label ? sea_allocate(sizeof(*counter)) : NULL;
    if (counter)
        *counter = (struct counter){ label, definition->type };
    *(struct counter **)sea_object_of(entry) = counter;
}

static struct counter *find_counter(uint32_t domain, const char *name, int type)
{
    if (!name || !sea_type_is_known(type)) {
        sea_tally(name ? SEA_TALLY_BAD_TYPE : SEA_TALLY_NULL_HANDLE);
        return NULL;
    }
    struct sea_counter_definition definition = { sea_intern_text(SEA_DEFINE_STRING, name, SIZE_MAX)->id, domain,
                                                 sea_wire_type_of(type) };
    struct sea_entry *entry = sea_intern(SEA_PRIVATE_ITT_COUNTER, &definition, sizeof(definition), build_counter);
    return entry ? *(struct counter **)sea_object_of(entry) : NULL;
}

static struct counter *counter_named(const char *name, const char *domain, int type)
{
    return find_counter(sea_text_id(SEA_DEFINE_DOMAIN, domain), name, type);
}

static struct counter *adopt(struct itt_counter *handle)
{
    if (!handle) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return NULL;
    }
    struct counter *counter = counter_named(sea_either_text(handle->name, handle->wide_name),
                                            sea_either_text(handle->domain, handle->wide_domain), handle->type);
    if (counter) {
        __atomic_store_n(&handle->adopted, counter, __ATOMIC_RELAXED);
        atomic_store_explicit(&handle->is_adopted, 1, memory_order_release);
    }
    return counter;
}

SEA_INLINE bool is_adopted(const struct itt_counter *handle)
{
    return handle && atomic_load_explicit(&handle->is_adopted, memory_order_acquire);
}

SEA_INLINE struct counter *counter_of(struct itt_counter *handle)
{
    if (sea_likely(is_adopted(handle)))
        return __atomic_load_n(&handle->adopted, __ATOMIC_RELAXED);
    return adopt(handle);
}

static struct itt_counter *counter_create_typed(const char *name, const char *domain, int type)
{
    struct counter *counter = counter_named(name, domain, type);
    if (!counter)
        return NULL;
    const char *own_name = sea_own_string(name)->text;
    struct sea_critical_section section;
    sea_lock(&section);
    struct itt_counter *handle = counter->handles;
    while (handle && handle->type != type)
        handle = handle->next;
    if (!handle && (handle = sea_allocate(sizeof(*handle)))) {
        *handle = (struct itt_counter){ own_name, .type = type, .is_adopted = 1, .adopted = counter,
                                        .next = counter->handles };
        counter->handles = handle;
    }
    sea_unlock(&section);
    return handle;
}

static struct itt_counter *counter_create(const char *name, const char *domain)
{
    return counter_create_typed(name, domain, ITT_U64);
}

static struct itt_counter *counter_create_v3(const struct itt_domain *domain, const char *name, int type)
{
    return counter_create_typed(domain ? name : NULL, sea_domain_text(domain), type);
}

/* The handle stays valid, as another module may hold it too. A counter made again starts from nothing. */
static void counter_destroy(struct itt_counter *handle)
{
    struct counter *counter = counter_of(handle);
    if (counter)
        counter->total = 0;
}

SEA_INLINE struct sea_record sample(const struct counter *counter, uint64_t total)
{
    return (struct sea_record){ SEA_RECORD_COUNTER, .fields = SEA_FIELD_VALUE, .label = counter->label,
                                .value = total };
}

SEA_INLINE uint64_t sum(const struct counter *counter, uint64_t total, uint64_t amount, bool subtracts)
{
    if (sea_likely(counter->type != SEA_WIRE_REAL))
        return subtracts ? total - amount : total + amount;
    double real;
    memcpy(&real, &total, sizeof(real));
    return sea_real_bits(subtracts ? real - (double)amount : real + (double)amount);
}

/* The clock is read between loading the total and replacing it, so totals and times come in the same order. */
__attribute__((noinline)) static void change_slowly(struct counter *counter, uint64_t amount, bool subtracts)
{
    if (!counter)
        return;
    struct sea_thread *thread = sea_enter();
    bool records = thread && sea_wants(thread, SEA_GROUP_COUNTER, sea_label_domain(counter->label));
    uint64_t total = atomic_load_explicit(&counter->total, memory_order_acquire), delta = 0;
    struct sea_record record = sample(counter, 0);
    sea_add_spelled_name(&record);
    for (bool retry = false;; retry = true) {
        record.value = sum(counter, total, amount, subtracts);
        if (records) {
            if (sea_unlikely(retry || atomic_load_explicit(&counter->last_writer, memory_order_relaxed) != thread)) {
                atomic_store_explicit(&counter->last_writer, thread, memory_order_relaxed);
                sea_cycles_fence();
            }
            delta = sea_ring_reserve(thread, sea_record_words(&record), NULL);
            records = delta != SEA_DROPPED;
        }
        if (sea_likely(atomic_compare_exchange_strong(&counter->total, &total, record.value)))
            break;
    }
    if (thread && sea_is_mirrored(thread)) {                          /* only now is the total certain */
        const struct sea_record copy = sample(counter, record.value); /* leaves `record` in registers */
        sea_mirror_record(thread, &copy);
    }
    if (records)
        sea_ring_commit(thread, sea_record_encode(thread->cursor, &record, delta), delta);
    if (thread)
        sea_leave(thread);
}

SEA_INLINE bool has_short_label(const struct counter *counter)
{
    return counter->label >> SEA_DELTA_SHIFT == 0;
}

/* For a counter that no other thread has touched since this one did. */
SEA_INLINE bool try_change(struct sea_thread *thread, struct counter *counter, uint64_t amount, bool subtracts)
{
    uint64_t total = atomic_load_explicit(&counter->total, memory_order_acquire);
    struct sea_record record = sample(counter, sum(counter, total, amount, subtracts));
    if (sea_unlikely(!sea_is_clear_for(thread, &record)) ||
        sea_unlikely(atomic_load_explicit(&counter->last_writer, memory_order_relaxed) != thread))
        return false;
    uint64_t delta = sea_cycles() - thread->last_ticks;
    if (sea_unlikely(delta > SEA_MAX_DELTA) ||
        sea_unlikely(!atomic_compare_exchange_strong(&counter->total, &total, record.value)))
        return false;
    sea_ring_append(thread, &record, delta);
    return true;
}

/* For a thread that is idle, or whose ring is full. */
SEA_INLINE bool try_unrecorded(struct sea_thread *thread, struct counter *counter, uint64_t amount, bool subtracts)
{
    if (!thread->begins_quietly && !sea_try_drop(thread, SEA_GROUP_COUNTER, sea_short_domain(counter->label)))
        return false;
    uint64_t total = counter->total;
    while (!atomic_compare_exchange_weak(&counter->total, &total, sum(counter, total, amount, subtracts)))
        continue;
    return true;
}

SEA_INLINE void change(struct counter *counter, uint64_t amount, bool subtracts)
{
    struct sea_thread *thread = sea_likely(counter) ? sea_claim_briefly() : NULL;
    if (sea_likely(thread)) {
        bool done = sea_likely(has_short_label(counter)) && sea_is_current(thread) &&
                    (sea_likely(try_change(thread, counter, amount, subtracts)) ||
                     try_unrecorded(thread, counter, amount, subtracts));
        sea_leave_briefly(thread);
        if (sea_likely(done))
            return;
    }
    change_slowly(counter, amount, subtracts);
}

static void counter_inc_delta(struct itt_counter *handle, unsigned long long amount)
{
    change(counter_of(handle), amount, false);
}

static void counter_dec_delta(struct itt_counter *handle, unsigned long long amount)
{
    change(counter_of(handle), amount, true);
}

static void counter_inc(struct itt_counter *handle)
{
    counter_inc_delta(handle, 1);
}

static void counter_dec(struct itt_counter *handle)
{
    counter_dec_delta(handle, 1);
}

SEA_INLINE struct counter *counter_by_handles(struct itt_domain *domain, struct itt_string *name)
{
    if (!sea_domain_is_on(domain))
        return NULL;
    uint32_t domain_id = sea_domain_id(domain);
    struct counter *counter = name ? atomic_load_explicit(&name->counter, memory_order_acquire) : NULL;
    if (sea_likely(counter && sea_label_domain(counter->label) == domain_id))
        return counter;
    counter = find_counter(domain_id, sea_string_text(name), ITT_U64);
    if (name)
        atomic_store_explicit(&name->counter, counter, memory_order_release);
    return counter;
}

static void counter_inc_delta_v3(struct itt_domain *domain, struct itt_string *name, unsigned long long amount)
{
    change(counter_by_handles(domain, name), amount, false);
}

static void counter_dec_delta_v3(struct itt_domain *domain, struct itt_string *name, unsigned long long amount)
{
    change(counter_by_handles(domain, name), amount, true);
}

static void counter_inc_v3(struct itt_domain *domain, struct itt_string *name)
{
    counter_inc_delta_v3(domain, name, 1);
}

static void counter_dec_v3(struct itt_domain *domain, struct itt_string *name)
{
    counter_dec_delta_v3(domain, name, 1);
}

__attribute__((noinline)) static void counter_set_value_ex(struct itt_counter *handle, struct itt_clock_domain *clock,
                                                           unsigned long long timestamp, const void *value)
{
    struct counter *counter = counter_of(value ? handle : NULL);
    if (!counter)
        return;
    struct sea_record record = sample(counter, sea_widen(handle->type, value, 0));
    atomic_store_explicit(&counter->total, record.value, memory_order_relaxed);
    sea_emit(&record, (struct sea_when){ clock, timestamp }, NULL);
}

static void counter_set_value(struct itt_counter *handle, const void *value)
{
    if (sea_likely(value) && sea_likely(is_adopted(handle))) {
        struct counter *counter = __atomic_load_n(&handle->adopted, __ATOMIC_RELAXED);
        struct sea_record record = sample(counter, sea_widen(handle->type, value, 0));
        atomic_store_explicit(&counter->total, record.value, memory_order_relaxed);
        if (sea_likely(has_short_label(counter)) && sea_likely(sea_try_emit(&record)))
            return;
    }
    counter_set_value_ex(handle, NULL, 0, value);
}

/* In the order of ITT's context types. Each kind of text comes narrow and then wide. */
static const char *const fact_keys[] = {
    NULL,  "name",    "name",      "device",  "device",    "units",     "units",      "pci_addr",         "pci_addr",
    "tid", "max_val", "bandwidth", "latency", "occupancy", "on_thread", "is_abs_val", "cpu_instructions", "cpu_cycles",
};
enum { FIRST_NUMERIC_FACT = 9, FACT_TYPES = sizeof(fact_keys) / sizeof(*fact_keys) };

static uint32_t defined_id(const struct counter *counter)
{
    uint32_t id = sea_label_name(counter->label);
    if (!sea_is_spelled(counter->label))
        return id;
    const struct sea_counter_definition definition = { sea_text_id(SEA_DEFINE_STRING, sea_text_of(id)),
                                                       sea_label_domain(counter->label), counter->type };
    const struct sea_entry *entry = sea_intern(SEA_DEFINE_COUNTER, &definition, sizeof(definition), NULL);
    return entry ? entry->id : 0;
}

/* A definition, not an event: programs bind these at start-up, before most sessions begin. */
static void define_fact(struct itt_counter *handle, int type, const void *value)
{
    struct counter *counter = counter_of(value ? handle : NULL);
    if (!counter)
        return;
    if (type < 0 || type >= FACT_TYPES || !fact_keys[type]) {
        sea_tally(SEA_TALLY_BAD_TYPE);
        return;
    }
    struct sea_counter_fact_definition fact = {
        .counter = defined_id(counter),
        .key = sea_text_id(SEA_DEFINE_STRING, fact_keys[type]),
    };
    if (type >= FIRST_NUMERIC_FACT)
        fact.number = sea_widen(ITT_U64, value, 0);
    else
        fact.text = sea_text_id(SEA_DEFINE_STRING, type % 2 ? value : sea_own_wide_text(value));
    sea_intern(SEA_DEFINE_COUNTER_FACT, &fact, sizeof(fact), NULL);
}

static void bind_context_metadata_to_counter(struct itt_counter *handle, size_t count,
                                             const struct itt_context_item *items)
{
    if (!items)
        sea_tally(SEA_TALLY_NULL_HANDLE);
    for (size_t i = 0; items && i < count; i++)
        define_fact(handle, items[i].type, items[i].value);
}

void sea_adopt_counter_metadata(const struct itt_counter_metadata *metadata)
{
    const void *text = metadata->type % 2 ? metadata->text : metadata->wide_text;
    define_fact(metadata->counter, metadata->type, metadata->type >= FIRST_NUMERIC_FACT ? &metadata->number : text);
}

const struct sea_binding sea_counter_bindings[] = {
    SEA_BIND(counter_create),
    SEA_BIND(counter_create_typed),
    SEA_BIND(counter_create_v3),
    SEA_BIND(counter_destroy),
    SEA_BIND(counter_inc),
    SEA_BIND(counter_inc_delta),
    SEA_BIND(counter_dec),
    SEA_BIND(counter_dec_delta),
    SEA_BIND(counter_inc_v3),
    SEA_BIND(counter_inc_delta_v3),
    SEA_BIND(counter_dec_v3),
    SEA_BIND(counter_dec_delta_v3),
    SEA_BIND(counter_set_value),
    SEA_BIND(counter_set_value_ex),
    SEA_BIND_AS(counter_set_value_v3, counter_set_value),
    SEA_BIND(bind_context_metadata_to_counter),
    { 0 },
};
