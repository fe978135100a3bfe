#include "daemon/producers/ingest/context/labels.h"

#include "daemon/producers/ingest/context/openmp_name.h"
#include "storage/policy/policy.h"
#include "storage/write/recent_names.h"

enum {
    MAX_COUNTERS = 1 << 20,
    MAX_TRACKS = 2 * MAX_COUNTERS,
    KIND_SHIFT = 56,
    KIND_BITS = 6,
    MOST_AGGREGATED_BYTES = 32 << 20
};

struct sea_labels_state {
    struct sea_map entries, shared_tracks; /* with labels that last */
    /* Recent labels, of the writer's present generation. Most names have only one, which is found without a map. */
    struct first_label {
        uint32_t domain_and_kind, label;
    } * first_labels;     /* by name */
    uint32_t *used_names; /* that have one */
    struct sea_map further_labels, counter_entries;
    uint32_t generation;
    struct sea_slice_stack own_slice_stack;
    uint32_t tracks, counters, last_spelled;
    size_t text_bytes, spelled_bytes;
};

#define AS_NAME(id, name) name,
static const char *const kind_names[] = { SEA_KINDS(AS_NAME) };

static bool is_key(enum sea_kind kind)
{
    return !kind_names[kind];
}

static bool is_ring(const struct sea_ingest_ctx *ctx)
{
    return sea_writer_is_ring(ctx->writer);
}

uint32_t sea_ingest_add_track(struct sea_ingest_ctx *ctx, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name)
{
    ctx->is_malformed |= ++ctx->labels->tracks > MAX_TRACKS;
    return sea_writer_add_track(ctx->writer, owner, kind, name, group_name);
}

uint32_t sea_ingest_shared_track(struct sea_ingest_ctx *ctx, enum sea_kind kind, uint32_t domain)
{
    const char *name = sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, domain);
    uint64_t key = sea_label(name ? domain : 0, kind);
    uint32_t *track = sea_map_find_or_add(&ctx->labels->shared_tracks, &key, sizeof(key), sizeof(*track));
    if (!*track)
        *track = sea_ingest_add_track(ctx, &ctx->owner, kind_names[kind], name ? name : kind_names[kind], NULL);
    return *track;
}

struct sea_slice_stack *sea_ingest_own_slice_stack(struct sea_ingest_ctx *ctx)
{
    struct sea_slice_stack *own = &ctx->labels->own_slice_stack;
    if (!own->track)
        own->track = sea_track_open(
            ctx->writer, sea_ingest_add_track(ctx, &ctx->owner, "process", ctx->producer->peer.process.name, NULL));
    return own;
}

/* Attributes' keys and, but for a ring, counters are held for long, and a site's file adds a symbol whenever its label
 * is made. */
static bool needs_lasting_label(const struct sea_ingest_ctx *ctx, uint32_t name, enum sea_kind kind)
{
    const struct sea_site_definition *site = sea_ingest_defined(ctx, SEA_DEFINE_SITE, name);
    return kind == SEA_KIND_LASTING_KEY || (kind == SEA_KIND_COUNTER && !is_ring(ctx)) ||
           (site && sea_ingest_text(ctx, site->file));
}

static uint32_t make_label(struct sea_ingest_ctx *ctx, const char *name, const char *domain, const char *kind,
                           uint32_t symbol, bool lasts)
{
    if (!lasts)
        return sea_writer_recent_label(ctx->writer, name, domain, kind, symbol);
    ctx->labels->text_bytes += (name ? strlen(name) : 0) + (domain ? strlen(domain) : 0);
    return sea_writer_label(ctx->writer, name, domain, kind, symbol);
}

static const char *name_of_kind(enum sea_kind kind, uint32_t site_kind)
{
    /* An iteration is a plain task, which a session may fold. */
    static const char *const kinds[] = { "task", "phase", "loop",    "pack", "unpack",
                                         "idle", "task",  "message", "wait", "runtime" };
    return kind == SEA_KIND_TASK ? kinds[site_kind < SEA_COUNT(kinds) ? site_kind : 0] : kind_names[kind];
}

static uint32_t site_label(struct sea_ingest_ctx *ctx, const struct sea_site_definition *site, const char *domain,
                           enum sea_kind kind, bool lasts)
{
    const char *given = sea_ingest_text(ctx, site->name), *file = sea_ingest_text(ctx, site->file);
    char *name =
        sea_asprintf("%s%s", given ? given : "(unnamed)", site->kind == SEA_SITE_ITERATION ? " iteration" : "");
    uint32_t symbol = file ? sea_writer_symbol(ctx->writer, &(struct sea_symbol){ name, file, .line = site->line })
                           : sea_ingest_symbol(ctx, site->file);
    uint32_t label =
        make_label(ctx, given || !symbol ? name : NULL, domain, name_of_kind(kind, site->kind), symbol, lasts);
    ctx->labels->text_bytes += file ? strlen(file) : 0;
    free(name);
    return label;
}

static enum sea_value_type type_of_counter(uint32_t wire_type)
{
    return wire_type == SEA_WIRE_REAL ? SEA_REAL : wire_type == SEA_WIRE_UINT ? SEA_UINT : SEA_INT;
}

static void fill_entry(struct sea_ingest_ctx *ctx, struct sea_label_entry *entry, uint32_t domain_id, uint32_t name_id,
                       enum sea_kind kind, bool lasts)
{
    const struct sea_counter_definition *counter = sea_ingest_defined(ctx, SEA_DEFINE_COUNTER, name_id);
    const char *domain = sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, domain_id),
               *name = sea_ingest_text(ctx, counter ? counter->name : name_id);
    const struct sea_site_definition *site = sea_ingest_defined(ctx, SEA_DEFINE_SITE, name_id);
    if (site && !is_key(kind)) {
        entry->label = site_label(ctx, site, domain, kind, lasts);
        return;
    }
    uint32_t symbol = sea_ingest_symbol(ctx, name_id);
    if ((name_id == SEA_OVERFLOW_ID && kind != SEA_KIND_TASK) || domain_id == SEA_OVERFLOW_ID)
        sea_ingest_diagnose(ctx, "too_many_names", 1);
    if (!name && !symbol)
        name = kind == SEA_KIND_FRAME && domain ? domain : kind >= SEA_KIND_OBJECT ? kind_names[kind] : "(unnamed)";
    char text[SEA_OPENMP_NAME_BYTES];
    if (name && kind != SEA_KIND_TASK && !is_key(kind))
        name = sea_openmp_name(name, text);
    entry->label = make_label(ctx, name, is_key(kind) ? NULL : domain, kind_names[kind], symbol, lasts);
    if (counter && kind == SEA_KIND_COUNTER) {
        if (!lasts)
            entry->track =
                sea_writer_recent_counter(ctx->writer, ctx->owner.upid, name_id, name, true, &ctx->labels->counters);
        else if (ctx->labels->counters++ < MAX_COUNTERS)
            entry->track = sea_ingest_add_track(ctx, &ctx->owner, kind_names[kind], name, NULL);
        else
            sea_ingest_diagnose(ctx, "too_many_names", 1);
        entry->type = type_of_counter(counter->type);
    }
}

/* Where a recent label is kept. It is 0 until it has been made. */
static uint32_t *place_of_recent(struct sea_labels_state *labels, uint32_t domain, uint32_t name, enum sea_kind kind)
{
    size_t had = arrlenu(labels->first_labels);
    if (had <= name)
        memset(arraddnptr(labels->first_labels, name + 1 - had), 0, (name + 1 - had) * sizeof(*labels->first_labels));
    struct first_label *first = &labels->first_labels[name];
    const uint32_t key[] = { domain << KIND_BITS | kind, name };
    if (!first->label) {
        first->domain_and_kind = *key;
        arrput(labels->used_names, name);
    }
    return first->domain_and_kind == *key
               ? &first->label
               : sea_map_find_or_add(&labels->further_labels, key, sizeof(key), sizeof(*key));
}

void sea_ingest_renew_labels(struct sea_ingest_ctx *ctx)
{
    struct sea_labels_state *labels = ctx->labels;
    if (labels->generation == sea_writer_generation(ctx->writer))
        return;
    labels->generation = sea_writer_generation(ctx->writer);
    SEA_EACH(name, labels->used_names) {
        labels->first_labels[*name].label = 0;
        if (*name < arrlenu(ctx->task_names))
            ctx->task_names[*name] = 0;
    }
    sea_array_clear(labels->used_names);
    sea_map_clear(&labels->further_labels);
    sea_map_clear(&labels->counter_entries);
    memset(ctx->cached_labels, 0, sizeof(ctx->cached_labels));
    memset(ctx->known_records, 0, sizeof(ctx->known_records));
}

/* A name that the process had no room to publish or to spell is lost like one past the limit. */
static uint32_t known_name(const struct sea_ingest_ctx *ctx, uint64_t label)
{
    if (sea_label_name(label) < arrlenu(ctx->task_names))
        return sea_label_name(label);
    return sea_is_spelled(label) || ctx->producer->region.control->definitions_delayed ? SEA_OVERFLOW_ID : 0;
}

const struct sea_label_entry *sea_ingest_label_entry(struct sea_ingest_ctx *ctx, uint64_t label, enum sea_kind kind)
{
    uint32_t domain = sea_label_domain(label) < arrlenu(ctx->wanted_domains) ? sea_label_domain(label) : 0;
    uint32_t name = known_name(ctx, label);
    uint64_t key = (uint64_t)(kind + 1) << KIND_SHIFT | sea_label(domain, name);
    struct sea_label_entry *cached = &ctx->cached_labels[(name + 31 * domain + 67 * kind) % SEA_CACHED_LABELS];
    if (cached->key == key)
        return cached;
    bool lasts = needs_lasting_label(ctx, name, kind);
    if (!lasts && kind != SEA_KIND_COUNTER) {
        uint32_t *recent = place_of_recent(ctx->labels, domain, name, kind);
        *cached = (struct sea_label_entry){ key, *recent };
        if (!*recent)
            fill_entry(ctx, cached, domain, name, kind, false);
        *recent = cached->label;
        return cached;
    }
    struct sea_label_entry *entry = sea_map_find_or_add(lasts ? &ctx->labels->entries : &ctx->labels->counter_entries,
                                                        &key, sizeof(key), sizeof(*entry));
    if (!entry->key) {
        entry->key = key;
        fill_entry(ctx, entry, domain, name, kind, lasts);
    }
    *cached = *entry;
    return cached;
}

uint32_t sea_ingest_task_label(struct sea_ingest_ctx *ctx, uint64_t label, const char *text)
{
    if (text)
        return sea_ingest_spelled_label(ctx, label, text, SEA_KIND_TASK);
    uint32_t id = sea_ingest_label(ctx, label, SEA_KIND_TASK);
    /* Past the limit on names, each use is counted. */
    if (known_name(ctx, label) == SEA_OVERFLOW_ID)
        sea_ingest_diagnose(ctx, "too_many_names", 1);
    else if (sea_ingest_is_defined(ctx, label))
        ctx->task_names[sea_label_name(label)] = sea_task_name_for(sea_label_domain(label), id);
    return id;
}

uint32_t sea_ingest_spelled_label(struct sea_ingest_ctx *ctx, uint64_t label, const char *text, enum sea_kind kind)
{
    struct sea_labels_state *labels = ctx->labels;
    if (labels->spelled_bytes > MOST_AGGREGATED_BYTES) {
        sea_ingest_diagnose(ctx, "too_many_names", kind == SEA_KIND_TASK);
        return sea_ingest_label(ctx, sea_label(sea_label_domain(label), SEA_OVERFLOW_ID), kind);
    }
    size_t length = strlen(text);
    if (length == SEA_MAX_TEXT_BYTES)
        sea_ingest_diagnose(ctx, "cut_name", 1);
    char readable[SEA_OPENMP_NAME_BYTES];
    if (kind != SEA_KIND_TASK && !is_key(kind))
        text = sea_openmp_name(text, readable);
    uint32_t site_kind = sea_label_site_kind(label);
    char *iteration = site_kind == SEA_SITE_ITERATION ? sea_asprintf("%s iteration", text) : NULL;
    const char *domain = is_key(kind) ? NULL : sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, sea_label_domain(label));
    uint32_t id =
        sea_writer_recent_label(ctx->writer, iteration ? iteration : text, domain, name_of_kind(kind, site_kind), 0);
    free(iteration);
    if (ctx->sink->filter.options->aggregate && id > labels->last_spelled) { /* an aggregate forgets no label */
        labels->last_spelled = id;
        labels->spelled_bytes += SEA_BYTES_PER_ENTRY + length;
    }
    return id;
}

struct sea_label_entry sea_ingest_spelled_counter(struct sea_ingest_ctx *ctx, uint64_t label, const char *text)
{
    struct sea_label_entry entry = { .type = type_of_counter(sea_label_site_kind(label)) };
    uint32_t domain_and_type = entry.type * SEA_MAX_NAMES + sea_label_domain(label); /* above any definition's id */
    entry.track =
        sea_writer_recent_counter(ctx->writer, ctx->owner.upid, domain_and_type, text,
                                  is_ring(ctx) || ctx->labels->counters < MAX_COUNTERS, &ctx->labels->counters);
    if (entry.track)
        entry.label = sea_ingest_spelled_label(ctx, label, text, SEA_KIND_COUNTER);
    else
        sea_ingest_diagnose(ctx, "too_many_names", 1);
    return entry;
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    const struct sea_labels_state *labels = ctx->labels;
    size_t entries = sea_map_count(&labels->entries) + sea_map_count(&labels->shared_tracks) +
                     sea_map_count(&labels->further_labels) + sea_map_count(&labels->counter_entries);
    size_t name_bytes = sizeof(sea_task_name) + sizeof(*labels->first_labels) + sizeof(*labels->used_names);
    return entries * SEA_BYTES_PER_ENTRY + labels->text_bytes + arrlenu(ctx->task_names) * name_bytes;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    if (ctx->labels->own_slice_stack.track)
        sea_track_close(ctx->labels->own_slice_stack.track, ctx->end_ts);
    sea_map_clear(&ctx->labels->entries);
    sea_map_clear(&ctx->labels->shared_tracks);
    sea_map_clear(&ctx->labels->further_labels);
    sea_map_clear(&ctx->labels->counter_entries);
    arrfree(ctx->labels->first_labels);
    arrfree(ctx->labels->used_names);
    arrfree(ctx->task_names);
    arrfree(ctx->wanted_domains);
}

const struct sea_ingest_part sea_labels_part = { sizeof(struct sea_labels_state), held_bytes, close_part };
