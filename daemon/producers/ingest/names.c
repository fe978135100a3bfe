/* From a process's numbers to the session's labels and tracks. */
#include "daemon/producers/ingest/private.h"

enum { MAX_TRACKS = 1 << 20, KIND_SHIFT = 56 };

#define AS_NAME(id, name) name,
static const char *const kind_names[] = { SEA_KINDS(AS_NAME) };

static const char *text_of(const struct sea_tap *tap, uint32_t id)
{
    return sea_tap_defined(tap, SEA_DEFINE_STRING, id);
}

static void add_counter_fact(struct sea_tap *tap, const struct sea_counter_fact_definition *fact)
{
    const struct sea_counter_definition *counter = sea_tap_defined(tap, SEA_DEFINE_COUNTER, fact->counter);
    if (!counter || !text_of(tap, fact->key) || !sea_tap_wants(tap, SEA_GROUP_COUNTER, counter->domain))
        return;
    uint32_t label = sea_tap_label(tap, sea_label(counter->domain, fact->counter), SEA_KIND_COUNTER);
    int64_t id = sea_track_instant(sea_tap_own_line(tap)->track, tap->accounted_ts, label);
    sea_tap_add_arg(tap, id, text_of(tap, fact->key),
                    fact->text ? sea_text(text_of(tap, fact->text))
                               : (struct sea_value){ SEA_UINT, .bits = fact->number });
}

void sea_names_update(struct sea_tap *tap)
{
    const struct sea_definitions *definitions = &tap->source->definitions;
    for (uint32_t id = (uint32_t)arrlenu(tap->wanted_domains); id <= sea_domain_count(definitions); id++) {
        arrput(tap->wanted_domains,
               sea_filter_wants_domain(&tap->sink->filter, sea_tap_defined(tap, SEA_DEFINE_DOMAIN, id)));
        if (id && (sea_domain_at(definitions, id)->flags & SEA_DEFINITION_CUT))
            sea_tap_diagnose(tap, "cut_name", 1);
    }
    while (arrlenu(tap->task_names) <= sea_definition_count(definitions))
        arrput(tap->task_names, 0);
    while (tap->definitions_seen < sea_definition_count(definitions)) {
        const struct sea_definition *definition = sea_definition_at(definitions, ++tap->definitions_seen);
        if (definition->flags & SEA_DEFINITION_CUT)
            sea_tap_diagnose(tap, "cut_name", 1);
        if (definition->kind == SEA_DEFINE_COUNTER_FACT)
            add_counter_fact(tap, (const void *)(definition + 1));
        else if (definition->kind == SEA_DEFINE_FACT)
            sea_tap_add_fact(tap, definition);
        else if (definition->kind == SEA_DEFINE_METHOD)
            sea_jit_define(tap, tap->definitions_seen);
        else if (definition->kind == SEA_DEFINE_CODE)
            sea_tap_place_code(tap, tap->definitions_seen);
    }
}

bool sea_tap_wants(const struct sea_tap *tap, uint32_t group, uint32_t domain)
{
    return (tap->sink->filter.groups & SEA_GROUP_BIT(group)) &&
           tap->wanted_domains[domain < arrlenu(tap->wanted_domains) ? domain : 0];
}

uint32_t sea_tap_add_track(struct sea_tap *tap, const struct sea_owner *owner, const char *kind, const char *name,
                           const char *group_name)
{
    tap->is_malformed |= ++tap->tracks > MAX_TRACKS;
    return sea_writer_add_track(tap->writer, owner, kind, name, group_name);
}

uint32_t sea_tap_shared_track(struct sea_tap *tap, enum sea_kind kind, uint32_t domain)
{
    const char *name = sea_tap_defined(tap, SEA_DEFINE_DOMAIN, domain);
    uint64_t key = sea_label(name ? domain : 0, kind);
    uint32_t *track = sea_map_find_or_add(&tap->shared_tracks, &key, sizeof(key), sizeof(*track));
    if (!*track)
        *track = sea_tap_add_track(tap, &tap->owner, kind_names[kind], name ? name : kind_names[kind], NULL);
    return *track;
}

struct sea_line *sea_tap_own_line(struct sea_tap *tap)
{
    if (!tap->own_line.track)
        tap->own_line.track = sea_track_open(
            tap->writer, sea_tap_add_track(tap, &tap->owner, "process", tap->source->peer.process.name, NULL));
    return &tap->own_line;
}

static uint32_t site_label(struct sea_tap *tap, const struct sea_site_definition *site, const char *domain)
{
    /* An iteration is a plain task, which a session may fold. */
    static const char *const kinds[] = { "task", "phase", "loop", "pack", "unpack", "idle", "task", "message" };
    const char *given = text_of(tap, site->name), *file = text_of(tap, site->file);
    char *name =
        sea_asprintf("%s%s", given ? given : "(unnamed)", site->kind == SEA_SITE_ITERATION ? " iteration" : "");
    uint32_t symbol =
        file ? sea_writer_add_symbol(tap->writer, &(struct sea_symbol){ name, file, .line = site->line }) : 0;
    uint32_t label =
        sea_writer_label(tap->writer, name, domain, kinds[site->kind < SEA_COUNT(kinds) ? site->kind : 0], symbol);
    tap->text_bytes += strlen(name) + (file ? strlen(file) : 0) + (domain ? strlen(domain) : 0);
    free(name);
    return label;
}

static void name_anew(struct sea_tap *tap, struct sea_naming *naming, uint32_t domain_id, uint32_t name_id,
                      enum sea_kind kind)
{
    const struct sea_counter_definition *counter = sea_tap_defined(tap, SEA_DEFINE_COUNTER, name_id);
    const char *domain = sea_tap_defined(tap, SEA_DEFINE_DOMAIN, domain_id),
               *name = text_of(tap, counter ? counter->name : name_id);
    const struct sea_site_definition *site = sea_tap_defined(tap, SEA_DEFINE_SITE, name_id);
    if (site && kind == SEA_KIND_TASK) {
        naming->label = site_label(tap, site, domain);
        return;
    }
    uint32_t symbol = sea_tap_symbol(tap, name_id);
    if ((name_id == SEA_OVERFLOW_ID && kind != SEA_KIND_TASK) || domain_id == SEA_OVERFLOW_ID)
        sea_tap_diagnose(tap, "too_many_names", 1);
    if (!name && !symbol)
        name = kind == SEA_KIND_FRAME && domain ? domain : kind >= SEA_KIND_OBJECT ? kind_names[kind] : "(unnamed)";
    naming->label = sea_writer_label(tap->writer, name, kind == SEA_KIND_KEY ? NULL : domain, kind_names[kind], symbol);
    tap->text_bytes += (name ? strlen(name) : 0) + (domain ? strlen(domain) : 0);
    if (counter && kind == SEA_KIND_COUNTER) {
        naming->track = sea_tap_add_track(tap, &tap->owner, kind_names[kind], name, NULL);
        naming->type = counter->type == SEA_WIRE_REAL ? SEA_REAL : counter->type == SEA_WIRE_UINT ? SEA_UINT : SEA_INT;
    }
}

const struct sea_naming *sea_tap_naming(struct sea_tap *tap, uint64_t label, enum sea_kind kind)
{
    uint32_t domain = sea_label_domain(label) < arrlenu(tap->wanted_domains) ? sea_label_domain(label) : 0;
    uint32_t name = sea_label_name(label) < arrlenu(tap->task_names) ? sea_label_name(label) : 0;
    uint64_t key = (uint64_t)(kind + 1) << KIND_SHIFT | sea_label(domain, name);
    struct sea_naming *cached = &tap->cached_namings[(name + 31 * domain + 67 * kind) % SEA_CACHED_NAMINGS];
    if (cached->key == key)
        return cached;
    struct sea_naming *naming = sea_map_find_or_add(&tap->namings, &key, sizeof(key), sizeof(*naming));
    if (!naming->key) {
        naming->key = key;
        name_anew(tap, naming, domain, name, kind);
    }
    *cached = *naming;
    return cached;
}

uint32_t sea_tap_task_label(struct sea_tap *tap, uint64_t label)
{
    uint32_t id = sea_tap_label(tap, label, SEA_KIND_TASK);
    /* Past the limit on names, each use is counted. */
    if (sea_label_name(label) == SEA_OVERFLOW_ID)
        sea_tap_diagnose(tap, "too_many_names", 1);
    else if (sea_label_name(label) < arrlenu(tap->task_names) && sea_label_domain(label) < arrlenu(tap->wanted_domains))
        tap->task_names[sea_label_name(label)] = sea_task_name_for(sea_label_domain(label), id);
    return id;
}
