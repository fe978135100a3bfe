/* From a process's numbers to the session's labels and tracks. */
#include "daemon/producers/ingest/private.h"

enum { MAX_TRACKS = 1 << 20, KIND_SHIFT = 56 };

#define AS_NAME(id, name) name,
static const char *const kind_names[] = { SEA_KINDS(AS_NAME) };

static const char *text_of(const struct sea_ingest *ingest, uint32_t id)
{
    return sea_ingest_defined(ingest, SEA_DEFINE_STRING, id);
}

static void add_counter_fact(struct sea_ingest *ingest, const struct sea_counter_fact_definition *fact)
{
    const struct sea_counter_definition *counter = sea_ingest_defined(ingest, SEA_DEFINE_COUNTER, fact->counter);
    if (!counter || !text_of(ingest, fact->key) || !sea_ingest_wants(ingest, SEA_GROUP_COUNTER, counter->domain))
        return;
    uint32_t label = sea_ingest_label(ingest, sea_label(counter->domain, fact->counter), SEA_KIND_COUNTER);
    int64_t id = sea_track_instant(sea_ingest_own_slice_stack(ingest)->track, ingest->accounted_ts, label);
    sea_ingest_add_arg(ingest, id, text_of(ingest, fact->key),
                       fact->text ? sea_text(text_of(ingest, fact->text))
                                  : (struct sea_value){ SEA_UINT, .bits = fact->number });
}

void sea_names_update(struct sea_ingest *ingest)
{
    const struct sea_definitions *definitions = &ingest->producer->definitions;
    for (uint32_t id = (uint32_t)arrlenu(ingest->wanted_domains); id <= sea_domain_count(definitions); id++) {
        arrput(ingest->wanted_domains,
               sea_filter_wants_domain(&ingest->sink->filter, sea_ingest_defined(ingest, SEA_DEFINE_DOMAIN, id)));
        if (id && (sea_domain_at(definitions, id)->flags & SEA_DEFINITION_CUT))
            sea_ingest_diagnose(ingest, "cut_name", 1);
    }
    while (arrlenu(ingest->task_names) <= sea_definition_count(definitions))
        arrput(ingest->task_names, 0);
    while (ingest->definitions_seen < sea_definition_count(definitions)) {
        const struct sea_definition *definition = sea_definition_at(definitions, ++ingest->definitions_seen);
        if (definition->flags & SEA_DEFINITION_CUT)
            sea_ingest_diagnose(ingest, "cut_name", 1);
        if (definition->kind == SEA_DEFINE_COUNTER_FACT)
            add_counter_fact(ingest, (const void *)(definition + 1));
        else if (definition->kind == SEA_DEFINE_FACT)
            sea_ingest_add_fact(ingest, definition);
        else if (definition->kind == SEA_DEFINE_METHOD)
            sea_jit_define(ingest, ingest->definitions_seen);
        else if (definition->kind == SEA_DEFINE_CODE)
            sea_ingest_place_code(ingest, ingest->definitions_seen);
    }
}

bool sea_ingest_wants(const struct sea_ingest *ingest, uint32_t group, uint32_t domain)
{
    return (ingest->sink->filter.groups & SEA_GROUP_BIT(group)) &&
           ingest->wanted_domains[domain < arrlenu(ingest->wanted_domains) ? domain : 0];
}

uint32_t sea_ingest_add_track(struct sea_ingest *ingest, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name)
{
    ingest->is_malformed |= ++ingest->tracks > MAX_TRACKS;
    return sea_writer_add_track(ingest->writer, owner, kind, name, group_name);
}

uint32_t sea_ingest_shared_track(struct sea_ingest *ingest, enum sea_kind kind, uint32_t domain)
{
    const char *name = sea_ingest_defined(ingest, SEA_DEFINE_DOMAIN, domain);
    uint64_t key = sea_label(name ? domain : 0, kind);
    uint32_t *track = sea_map_find_or_add(&ingest->shared_tracks, &key, sizeof(key), sizeof(*track));
    if (!*track)
        *track = sea_ingest_add_track(ingest, &ingest->owner, kind_names[kind], name ? name : kind_names[kind], NULL);
    return *track;
}

struct sea_slice_stack *sea_ingest_own_slice_stack(struct sea_ingest *ingest)
{
    if (!ingest->own_slice_stack.track)
        ingest->own_slice_stack.track =
            sea_track_open(ingest->writer, sea_ingest_add_track(ingest, &ingest->owner, "process",
                                                                ingest->producer->peer.process.name, NULL));
    return &ingest->own_slice_stack;
}

static uint32_t site_label(struct sea_ingest *ingest, const struct sea_site_definition *site, const char *domain)
{
    /* An iteration is a plain task, which a session may fold. */
    static const char *const kinds[] = { "task", "phase", "loop", "pack", "unpack", "idle", "task", "message" };
    const char *given = text_of(ingest, site->name), *file = text_of(ingest, site->file);
    char *name =
        sea_asprintf("%s%s", given ? given : "(unnamed)", site->kind == SEA_SITE_ITERATION ? " iteration" : "");
    uint32_t symbol =
        file ? sea_writer_add_symbol(ingest->writer, &(struct sea_symbol){ name, file, .line = site->line }) : 0;
    uint32_t label =
        sea_writer_label(ingest->writer, name, domain, kinds[site->kind < SEA_COUNT(kinds) ? site->kind : 0], symbol);
    ingest->text_bytes += strlen(name) + (file ? strlen(file) : 0) + (domain ? strlen(domain) : 0);
    free(name);
    return label;
}

static void name_anew(struct sea_ingest *ingest, struct sea_label_entry *label_entry, uint32_t domain_id,
                      uint32_t name_id, enum sea_kind kind)
{
    const struct sea_counter_definition *counter = sea_ingest_defined(ingest, SEA_DEFINE_COUNTER, name_id);
    const char *domain = sea_ingest_defined(ingest, SEA_DEFINE_DOMAIN, domain_id),
               *name = text_of(ingest, counter ? counter->name : name_id);
    const struct sea_site_definition *site = sea_ingest_defined(ingest, SEA_DEFINE_SITE, name_id);
    if (site && kind == SEA_KIND_TASK) {
        label_entry->label = site_label(ingest, site, domain);
        return;
    }
    uint32_t symbol = sea_ingest_symbol(ingest, name_id);
    if ((name_id == SEA_OVERFLOW_ID && kind != SEA_KIND_TASK) || domain_id == SEA_OVERFLOW_ID)
        sea_ingest_diagnose(ingest, "too_many_names", 1);
    if (!name && !symbol)
        name = kind == SEA_KIND_FRAME && domain ? domain : kind >= SEA_KIND_OBJECT ? kind_names[kind] : "(unnamed)";
    label_entry->label =
        sea_writer_label(ingest->writer, name, kind == SEA_KIND_KEY ? NULL : domain, kind_names[kind], symbol);
    ingest->text_bytes += (name ? strlen(name) : 0) + (domain ? strlen(domain) : 0);
    if (counter && kind == SEA_KIND_COUNTER) {
        label_entry->track = sea_ingest_add_track(ingest, &ingest->owner, kind_names[kind], name, NULL);
        label_entry->type = counter->type == SEA_WIRE_REAL   ? SEA_REAL
                            : counter->type == SEA_WIRE_UINT ? SEA_UINT
                                                             : SEA_INT;
    }
}

const struct sea_label_entry *sea_ingest_label_entry(struct sea_ingest *ingest, uint64_t label, enum sea_kind kind)
{
    uint32_t domain = sea_label_domain(label) < arrlenu(ingest->wanted_domains) ? sea_label_domain(label) : 0;
    uint32_t name = sea_label_name(label) < arrlenu(ingest->task_names) ? sea_label_name(label) : 0;
    uint64_t key = (uint64_t)(kind + 1) << KIND_SHIFT | sea_label(domain, name);
    struct sea_label_entry *cached = &ingest->cached_labels[(name + 31 * domain + 67 * kind) % SEA_CACHED_LABELS];
    if (cached->key == key)
        return cached;
    struct sea_label_entry *label_entry =
        sea_map_find_or_add(&ingest->label_entries, &key, sizeof(key), sizeof(*label_entry));
    if (!label_entry->key) {
        label_entry->key = key;
        name_anew(ingest, label_entry, domain, name, kind);
    }
    *cached = *label_entry;
    return cached;
}

uint32_t sea_ingest_task_label(struct sea_ingest *ingest, uint64_t label)
{
    uint32_t id = sea_ingest_label(ingest, label, SEA_KIND_TASK);
    /* Past the limit on names, each use is counted. */
    if (sea_label_name(label) == SEA_OVERFLOW_ID)
        sea_ingest_diagnose(ingest, "too_many_names", 1);
    else if (sea_label_name(label) < arrlenu(ingest->task_names) &&
             sea_label_domain(label) < arrlenu(ingest->wanted_domains))
        ingest->task_names[sea_label_name(label)] = sea_task_name_for(sea_label_domain(label), id);
    return id;
}
