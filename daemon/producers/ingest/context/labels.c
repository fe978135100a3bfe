#include "daemon/producers/ingest/context/labels.h"

enum { MAX_TRACKS = 1 << 20, KIND_SHIFT = 56 };

struct sea_labels_state {
    struct sea_map entries, shared_tracks;
    struct sea_slice_stack own_slice_stack;
    uint32_t tracks;
    size_t text_bytes;
};

#define AS_NAME(id, name) name,
static const char *const kind_names[] = { SEA_KINDS(AS_NAME) };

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

static uint32_t site_label(struct sea_ingest_ctx *ctx, const struct sea_site_definition *site, const char *domain,
                           enum sea_kind kind)
{
    /* An iteration is a plain task, which a session may fold. */
    static const char *const kinds[] = { "task", "phase", "loop",    "pack", "unpack",
                                         "idle", "task",  "message", "wait", "runtime" };
    const char *given = sea_ingest_text(ctx, site->name), *file = sea_ingest_text(ctx, site->file);
    char *name =
        sea_asprintf("%s%s", given ? given : "(unnamed)", site->kind == SEA_SITE_ITERATION ? " iteration" : "");
    uint32_t symbol = file ? sea_writer_add_symbol(ctx->writer, &(struct sea_symbol){ name, file, .line = site->line })
                           : sea_ingest_symbol(ctx, site->file);
    const char *kind_name =
        kind == SEA_KIND_TASK ? kinds[site->kind < SEA_COUNT(kinds) ? site->kind : 0] : kind_names[kind];
    uint32_t label = sea_writer_label(ctx->writer, given || !symbol ? name : NULL, domain, kind_name, symbol);
    ctx->labels->text_bytes += strlen(name) + (file ? strlen(file) : 0) + (domain ? strlen(domain) : 0);
    free(name);
    return label;
}

static void fill_entry(struct sea_ingest_ctx *ctx, struct sea_label_entry *entry, uint32_t domain_id, uint32_t name_id,
                       enum sea_kind kind)
{
    const struct sea_counter_definition *counter = sea_ingest_defined(ctx, SEA_DEFINE_COUNTER, name_id);
    const char *domain = sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, domain_id),
               *name = sea_ingest_text(ctx, counter ? counter->name : name_id);
    const struct sea_site_definition *site = sea_ingest_defined(ctx, SEA_DEFINE_SITE, name_id);
    if (site && kind != SEA_KIND_KEY) {
        entry->label = site_label(ctx, site, domain, kind);
        return;
    }
    uint32_t symbol = sea_ingest_symbol(ctx, name_id);
    if ((name_id == SEA_OVERFLOW_ID && kind != SEA_KIND_TASK) || domain_id == SEA_OVERFLOW_ID)
        sea_ingest_diagnose(ctx, "too_many_names", 1);
    if (!name && !symbol)
        name = kind == SEA_KIND_FRAME && domain ? domain : kind >= SEA_KIND_OBJECT ? kind_names[kind] : "(unnamed)";
    entry->label = sea_writer_label(ctx->writer, name, kind == SEA_KIND_KEY ? NULL : domain, kind_names[kind], symbol);
    ctx->labels->text_bytes += (name ? strlen(name) : 0) + (domain ? strlen(domain) : 0);
    if (counter && kind == SEA_KIND_COUNTER) {
        entry->track = sea_ingest_add_track(ctx, &ctx->owner, kind_names[kind], name, NULL);
        entry->type = counter->type == SEA_WIRE_REAL ? SEA_REAL : counter->type == SEA_WIRE_UINT ? SEA_UINT : SEA_INT;
    }
}

const struct sea_label_entry *sea_ingest_label_entry(struct sea_ingest_ctx *ctx, uint64_t label, enum sea_kind kind)
{
    uint32_t domain = sea_label_domain(label) < arrlenu(ctx->wanted_domains) ? sea_label_domain(label) : 0;
    uint32_t name = sea_label_name(label) < arrlenu(ctx->task_names) ? sea_label_name(label) : 0;
    uint64_t key = (uint64_t)(kind + 1) << KIND_SHIFT | sea_label(domain, name);
    struct sea_label_entry *cached = &ctx->cached_labels[(name + 31 * domain + 67 * kind) % SEA_CACHED_LABELS];
    if (cached->key == key)
        return cached;
    struct sea_label_entry *entry = sea_map_find_or_add(&ctx->labels->entries, &key, sizeof(key), sizeof(*entry));
    if (!entry->key) {
        entry->key = key;
        fill_entry(ctx, entry, domain, name, kind);
    }
    *cached = *entry;
    return cached;
}

uint32_t sea_ingest_task_label(struct sea_ingest_ctx *ctx, uint64_t label)
{
    uint32_t id = sea_ingest_label(ctx, label, SEA_KIND_TASK);
    /* Past the limit on names, each use is counted. */
    if (sea_label_name(label) == SEA_OVERFLOW_ID)
        sea_ingest_diagnose(ctx, "too_many_names", 1);
    else if (sea_label_name(label) < arrlenu(ctx->task_names) && sea_label_domain(label) < arrlenu(ctx->wanted_domains))
        ctx->task_names[sea_label_name(label)] = sea_task_name_for(sea_label_domain(label), id);
    return id;
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    size_t entries = sea_map_count(&ctx->labels->entries) + sea_map_count(&ctx->labels->shared_tracks);
    return entries * SEA_BYTES_PER_ENTRY + ctx->labels->text_bytes + arrlenu(ctx->task_names) * sizeof(sea_task_name);
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    if (ctx->labels->own_slice_stack.track)
        sea_track_close(ctx->labels->own_slice_stack.track, ctx->end_ts);
    sea_map_clear(&ctx->labels->entries);
    sea_map_clear(&ctx->labels->shared_tracks);
    arrfree(ctx->task_names);
    arrfree(ctx->wanted_domains);
}

const struct sea_ingest_part sea_labels_part = { sizeof(struct sea_labels_state), held_bytes, close_part };
