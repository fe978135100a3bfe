/* Regions. They are tasks on the same stack as ITT's, and stay on their thread whatever track that has chosen. */
#include "client/collector/core/nesting.h"
#include "client/collector/native/native.h"

static struct sea_record shared_id(uint32_t kind, uint64_t label, uint64_t id)
{
    struct sea_record record = { kind, .label = label };
    const struct sea_id whole = { id, 0, SEA_NATIVE_ID };
    sea_set_ids(&record, id && kind == SEA_RECORD_SHARE ? &whole : NULL,
                id && kind != SEA_RECORD_SHARE ? &whole : NULL);
    return record;
}

static sea_status begin(uint64_t label, uint64_t parent, const struct sea_record *sequel, const void *caller)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    uint32_t depth = thread->depth;
    bool is_wanted = sea_wants(thread, SEA_GROUP_TASK, sea_label_domain(label));
    if (is_wanted || thread->always_mirrored & SEA_GROUP_BIT(SEA_GROUP_TASK)) {
        struct sea_record record = shared_id(SEA_RECORD_TASK_BEGIN, label, parent);
        if (caller && (thread->groups & SEA_GROUP_BIT(SEA_GROUP_STACKS)) && (record.stack = sea_code_stack(caller)))
            record.fields |= SEA_FIELD_PLACE;
        sea_write_task(thread, &record, SEA_TAG_BEGIN);
    }
    sea_shadow_push(thread, label);
    if (is_wanted && sequel)
        sea_native_write(thread, sequel);
    if (thread->measures_cpu && depth < SEA_SHADOW_DEPTH && sea_attribute_store_of(thread))
        thread->store->cpu_at_begin[depth] = is_wanted ? sea_os_thread_cpu_ns() : 0;
    sea_leave(thread);
    return SEA_OK;
}

static uint64_t key_within(uint64_t task, const char *key)
{
    return sea_label(sea_label_domain(task), sea_text_id(SEA_DEFINE_STRING, key));
}

static void write_cpu_time(struct sea_thread *thread, uint64_t label)
{
    uint64_t *begun = &thread->store->cpu_at_begin[thread->depth - 1];
    uint64_t now = *begun ? sea_os_thread_cpu_ns() : 0;
    if (now > *begun) /* the clock starts again in a child process */
        sea_native_write_arg(thread, key_within(label, "cpu_ns"), SEA_SCOPE_TASK, sea_of_uint(now - *begun));
    *begun = 0;
}

static void end_innermost(struct sea_thread *thread, uint64_t label)
{
    if (thread->measures_cpu && thread->store && thread->depth <= SEA_SHADOW_DEPTH &&
        sea_wants(thread, SEA_GROUP_TASK, sea_label_domain(label)))
        write_cpu_time(thread, label);
    if (sea_needs_record(thread, SEA_GROUP_TASK, sea_label_domain(label)))
        sea_write_task(thread, &(struct sea_record){ SEA_RECORD_TASK_END, .label = label }, SEA_TAG_END);
    sea_cut_stack(thread, thread->depth - 1);
}

uint32_t sea_name_of_task(uint64_t label)
{
    const struct sea_entry *entry = sea_is_spelled(label) ? NULL : sea_entry_at(sea_label_name(label));
    return entry && entry->definition.kind == SEA_DEFINE_SITE ? ((const struct sea_site_definition *)entry->bytes)->name
                                                              : sea_label_name(label);
}

static bool is_named(uint64_t label, const char *name)
{
    uint32_t id = sea_name_of_task(label);
    if (sea_is_passing(id))
        return id == sea_passing_id(name, strnlen(name, SEA_MAX_TEXT_BYTES));
    const char *text = sea_text_of(id);
    return text && (id == SEA_OVERFLOW_ID || strncmp(text, name, SEA_MAX_TEXT_BYTES) == 0);
}

static void report_mismatch(struct sea_thread *thread, uint64_t label, const char *name)
{
    uint32_t open = thread->depth - 1 < SEA_SHADOW_DEPTH ? sea_name_of_task(thread->stack[thread->depth - 1]) : 0;
    sea_native_write(thread, &(struct sea_record){ SEA_RECORD_MISMATCH, 0, SEA_FIELD_DATA,
                                                   .label = sea_label(sea_label_domain(label), open), .data = name,
                                                   .data_bytes = (uint32_t)strnlen(name, SEA_MAX_TEXT_BYTES) });
}

/* Ends the innermost region of that name, and gives up those within it. `label` is 0 unless a site is ending. */
static sea_status end(const char *name, uint64_t label)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    uint32_t depth = thread->depth;
    while (depth && depth <= SEA_SHADOW_DEPTH &&
           !(label ? thread->stack[depth - 1] == label : is_named(thread->stack[depth - 1], name)))
        depth--;
    bool is_innermost = depth && depth == thread->depth;
    if (!label)
        label = depth - 1 < SEA_SHADOW_DEPTH ? thread->stack[depth - 1] : sea_native_label("");
    if (!is_innermost)
        report_mismatch(thread, label, name);
    if (depth) {
        sea_abandon_tasks(thread, depth);
        end_innermost(thread, label);
    }
    sea_leave(thread);
    return is_innermost ? SEA_OK : SEA_ERROR_UNBALANCED;
}

/* A key is a short label without its two low bits, so that one store sets it on any machine. */
SEA_INLINE uint64_t known_label(const sea_site *site)
{
    return (uint64_t)__atomic_load_n(&site->key, __ATOMIC_ACQUIRE) * 4;
}

static uint64_t label_of(sea_site *site)
{
    if (site && known_label(site))
        return known_label(site);
    uint64_t label = sea_native_defined_label(site ? site->name : NULL);
    if (!site || !label)
        return 0;
    label = sea_native_site(site->domain ? sea_text_id(SEA_DEFINE_DOMAIN, site->domain) : sea_label_domain(label),
                            (struct sea_site_definition){ sea_label_name(label), SEA_SITE_TASK,
                                                          sea_text_id(SEA_DEFINE_STRING, site->file), site->line });
    if (sea_label_domain(label) < SEA_SHORT_DOMAINS)
        __atomic_store_n(&site->key, (uint32_t)(label / 4), __ATOMIC_RELEASE);
    return label;
}

SEA_INLINE bool try_step(uint64_t label, enum sea_tag tag)
{
    struct sea_thread *thread = sea_likely(label) ? sea_claim_briefly() : NULL;
    if (sea_unlikely(!thread))
        return false;
    uint32_t place = thread->depth - (tag == SEA_TAG_END);
    bool done = sea_likely(place < SEA_SHADOW_DEPTH) && sea_likely(!thread->measures_cpu) &&
                (tag == SEA_TAG_BEGIN || sea_likely(thread->stack[place] == label)) &&
                sea_try_step(thread, (struct sea_nesting_step){ tag, label, sea_short_domain(label), place });
    sea_leave_briefly(thread);
    return done;
}

__attribute__((noinline)) static void begin_site_slowly(sea_site *site, const void *caller)
{
    uint64_t label = site && known_label(site) ? known_label(site) : label_of(site);
    bool measures_cpu = sea_tls.ready && sea_tls.ready->measures_cpu;
    if (label && (measures_cpu || !sea_try_begin_alone(label)))
        begin(label, 0, NULL, caller);
}

__attribute__((noinline)) static void end_site_slowly(sea_site *site)
{
    uint64_t label = label_of(site);
    if (label)
        end(site->name, label);
}

SEA_STEP_ENTRY void sea_site_begin(sea_site *site)
{
    if (sea_unlikely(!site) || sea_unlikely(!try_step(known_label(site), SEA_TAG_BEGIN)))
        begin_site_slowly(site, SEA_CALLER);
}

SEA_STEP_ENTRY void sea_site_end(sea_site *site)
{
    if (sea_unlikely(!site) || sea_unlikely(!try_step(known_label(site), SEA_TAG_END)))
        end_site_slowly(site);
}

/* Whatever a caller passes as a handle, only a label's bits reach a record. */
static uint64_t label_in(sea_handle region)
{
    return region & ((UINT64_C(1) << SEA_LABEL_BITS) - 1 - SEA_TAG_MASK);
}

SEA_INLINE bool try_handle(sea_handle region, enum sea_tag tag)
{
    return sea_likely(!(region & ~sea_short_label(SEA_SHORT_DOMAINS - 1, SEA_MAX_NAMES - 1))) && try_step(region, tag);
}

__attribute__((noinline)) sea_status sea_native_begin_handle(sea_handle region, uint64_t parent, const void *caller)
{
    if (!label_in(region) || !sea_native_is_ready())
        return sea_native_refuse(SEA_ERROR_NULL);
    bool measures_cpu = sea_tls.ready && sea_tls.ready->measures_cpu;
    return !measures_cpu && sea_try_begin_alone(label_in(region)) ? SEA_OK
                                                                  : begin(label_in(region), parent, NULL, caller);
}

__attribute__((noinline)) static sea_status end_handle_slowly(sea_handle region)
{
    if (!label_in(region) || !sea_native_is_ready())
        return sea_native_refuse(SEA_ERROR_NULL);
    uint32_t id = sea_name_of_task(label_in(region));
    const char *name = sea_text_of(id);
    if (name && sea_is_passing(id)) /* an adapter may begin it again at once */
        sea_renew_passing_name(id, name);
    return end(name ? name : "(a function)", label_in(region));
}

SEA_STEP_ENTRY void sea_begin(sea_handle region)
{
    if (sea_unlikely(!try_handle(region, SEA_TAG_BEGIN)))
        sea_native_begin_handle(region, 0, SEA_CALLER);
}

SEA_STEP_ENTRY sea_status sea_end(sea_handle region)
{
    return sea_likely(try_handle(region, SEA_TAG_END)) ? SEA_OK : end_handle_slowly(region);
}

sea_status sea_begin_worker(sea_handle region, uint64_t parent)
{
    return sea_native_begin_handle(region, parent, SEA_CALLER);
}

sea_status sea_native_begin(enum sea_site_kind kind, const char *name, const struct sea_record *sequel,
                            const void *caller)
{
    uint64_t label = sea_native_label(name);
    if (!label)
        return SEA_ERROR_NULL;
    if (kind != SEA_SITE_TASK)
        label = sea_native_site(sea_label_domain(label), (struct sea_site_definition){ sea_label_name(label), kind });
    return begin(label, 0, sequel, caller);
}

sea_status sea_region_begin(const char *name)
{
    return sea_native_begin(SEA_SITE_TASK, name, NULL, SEA_CALLER);
}

sea_status sea_region_begin_as(sea_region_kind kind, const char *name)
{
    if (!sea_native_is_kind(kind))
        return sea_native_refuse(SEA_ERROR_TYPE);
    return sea_native_begin((enum sea_site_kind)kind, name, NULL, SEA_CALLER);
}

sea_status sea_iteration_begin(const char *loop, int64_t number)
{
    const struct sea_record arg = { SEA_RECORD_ARG, SEA_ARG_VARIANT(SEA_WIRE_INT, SEA_SCOPE_TASK), SEA_FIELD_VALUE,
                                    .label = sea_native_label("iteration"), .value = (uint64_t)number };
    return sea_native_begin(SEA_SITE_ITERATION, loop, &arg, SEA_CALLER);
}

sea_status sea_worker_begin(const char *name, uint64_t parent)
{
    uint64_t label = sea_native_label(name);
    return label ? begin(label, parent, NULL, SEA_CALLER) : SEA_ERROR_NULL;
}

sea_status sea_region_end(const char *name)
{
    return name && sea_native_is_ready() ? end(name, 0) : sea_native_refuse(SEA_ERROR_NULL);
}

/* Writes a record about the innermost region, in that region's domain. A share gets its id here. */
static sea_status annotate(struct sea_record *record)
{
    struct sea_thread *thread = sea_native_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    bool is_in_region = thread->depth;
    if (is_in_region) {
        uint32_t domain = sea_label_domain(thread->stack[sea_shadowed(thread->depth) - 1]);
        if (record->kind == SEA_RECORD_SHARE)
            *record = shared_id(SEA_RECORD_SHARE, 0, sea_native_new_id(thread));
        record->label = sea_label(domain, sea_label_name(record->label));
        sea_native_write(thread, record);
    }
    sea_leave(thread);
    return is_in_region ? SEA_OK : sea_native_refuse(SEA_ERROR_UNBALANCED);
}

sea_status sea_region_arg(const char *key, sea_variant value)
{
    struct sea_record record = { SEA_RECORD_ARG, SEA_ARG_VARIANT(0, SEA_SCOPE_TASK), .label = sea_native_label(key) };
    sea_status status = record.label ? sea_native_check(&value, SEA_MAX_TEXT_BYTES) : SEA_ERROR_NULL;
    if (status != SEA_OK)
        return status;
    sea_put_value(&record, value);
    return annotate(&record);
}

sea_status sea_region_implementation(const char *label)
{
    return sea_region_arg("implementation", sea_of_string(label));
}

sea_status sea_region_limit(uint32_t depth, uint32_t children)
{
    return annotate(
        &(struct sea_record){ SEA_RECORD_LIMIT, 0, SEA_FIELD_VALUE, .value = (uint64_t)children << 32 | depth });
}

uint64_t sea_region_share(void)
{
    struct sea_record record = { SEA_RECORD_SHARE };
    annotate(&record);
    return record.id.d1;
}

sea_status sea_depends_on(uint64_t shared)
{
    enum { IS_DEPENDENT_ON = 1 }; /* ITT's number */
    struct sea_record record = shared_id(SEA_RECORD_RELATION, 0, shared);
    record.variant = IS_DEPENDENT_ON;
    return shared ? annotate(&record) : sea_native_refuse(SEA_ERROR_NULL);
}

sea_status sea_receive(uint64_t message_id)
{
    return annotate(
        &(struct sea_record){ SEA_RECORD_MESSAGE, SEA_MESSAGE_PROCESS, SEA_FIELD_VALUE, .value = message_id });
}

void sea_measure_cpu_time(bool on)
{
    if (!sea_native_is_ready())
        return;
    struct sea_critical_section section;
    sea_lock(&section);
    sea_attribute_store_measure_cpu(on);
    sea_unlock(&section);
}
