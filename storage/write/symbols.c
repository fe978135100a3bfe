/* Symbols. A ring deletes those that no label or stack has, so the writer keeps a copy of each that a source still
 * holds, and stores it again with its next use. */
#include "storage/write/writer_private.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { ROW_BYTES = 24 }; /* in the file, beside the text */

struct held_symbol {
    uint64_t holders, offset;
    uint32_t line, sweep; /* after which it was last stored */
    char *name, *file, *module;
    bool is_resolved;
};

/* Equal symbols are found by a hash that is too long to collide, as their texts would take several times the memory. */
struct sea_shared_symbol {
    uint64_t hash[2];
    uint32_t id; /* 0 in a free place */
} __attribute__((packed, aligned(4)));

static struct held_symbol *find_held(const struct sea_writer *writer, uint32_t id)
{
    return sea_map_find(&writer->symbols.held, &id, sizeof(id));
}

static size_t store(struct sea_writer *writer, uint32_t id, const struct sea_symbol *symbol)
{
    struct sea_value name = sea_text(symbol->name), file = sea_text(symbol->file), module = sea_text(symbol->module);
    SEA_QUEUE_SQL(writer->write_queue, "INSERT OR IGNORE INTO symbol VALUES(?, ?, ?, ?, ?, ?)", sea_int(id), name, file,
                  sea_int_or_null(symbol->line), module, sea_int((int64_t)symbol->offset));
    size_t bytes = (size_t)ROW_BYTES + name.bytes + file.bytes + module.bytes;
    writer->symbols.stored_bytes += bytes;
    return bytes;
}

uint32_t sea_writer_add_symbol(struct sea_writer *writer, const struct sea_symbol *symbol)
{
    uint32_t id;
    while ((id = sea_id_pool_next(&writer->symbol_ids)) && find_held(writer, id))
        continue;
    size_t bytes = id ? store(writer, id, symbol) : 0;
    if (!id || !writer->reuses_ids)
        return id;
    writer->chunk_bytes += bytes;
    writer->recent.new_bytes += bytes;
    *(struct held_symbol *)sea_map_add(&writer->symbols.held, &id, sizeof(id), sizeof(struct held_symbol)) =
        (struct held_symbol){ 1,
                              symbol->offset,
                              symbol->line,
                              writer->symbols.sweeps,
                              sea_strdup(symbol->name),
                              sea_strdup(symbol->file),
                              sea_strdup(symbol->module) };
    return id;
}

static XXH128_hash_t hash_of(struct sea_writer *writer, const struct sea_symbol *symbol)
{
    sea_writer_make_key(writer, symbol->name, symbol->file, symbol->module, symbol->line);
    return XXH3_128bits_withSeed(writer->key, arrlenu(writer->key), symbol->offset);
}

/* The symbol's place, or the free one that it would take. */
static struct sea_shared_symbol *place_of(const struct sea_writer_symbols *symbols, uint64_t low, uint64_t high)
{
    for (uint64_t at = low;; at++) {
        struct sea_shared_symbol *place = &symbols->shared[at % symbols->capacity];
        if (!place->id || (place->hash[0] == low && place->hash[1] == high))
            return place;
    }
}

static bool is_usable(const struct sea_writer *writer, uint32_t id)
{
    return id && (!writer->reuses_ids || find_held(writer, id));
}

void sea_writer_forget_symbols(struct sea_writer *writer)
{
    struct sea_writer_symbols *symbols = &writer->symbols;
    struct sea_shared_symbol *old = symbols->shared, *old_end = old ? old + symbols->capacity : NULL;
    symbols->shared_count = 0;
    for (const struct sea_shared_symbol *each = old; each < old_end; each++)
        symbols->shared_count += is_usable(writer, each->id);
    symbols->capacity = 2 * symbols->shared_count + 1024;
    symbols->shared = sea_zalloc(symbols->capacity * sizeof(*old));
    for (const struct sea_shared_symbol *each = old; each < old_end; each++)
        if (is_usable(writer, each->id))
            *place_of(symbols, each->hash[0], each->hash[1]) = *each;
    free(old);
}

uint32_t sea_writer_symbol(struct sea_writer *writer, const struct sea_symbol *symbol)
{
    struct sea_writer_symbols *symbols = &writer->symbols;
    if (symbols->shared_count >= symbols->capacity / 4 * 3)
        sea_writer_forget_symbols(writer);
    XXH128_hash_t hash = hash_of(writer, symbol);
    struct sea_shared_symbol *place = place_of(symbols, hash.low64, hash.high64);
    if (is_usable(writer, place->id))
        return sea_writer_hold_symbol(writer, place->id);
    symbols->shared_count += !place->id;
    *place = (struct sea_shared_symbol){ { hash.low64, hash.high64 }, sea_writer_add_symbol(writer, symbol) };
    return place->id;
}

uint32_t sea_writer_hold_symbol(struct sea_writer *writer, uint32_t id)
{
    struct held_symbol *held = find_held(writer, id);
    if (held)
        held->holders++;
    return id;
}

static void drop(struct sea_writer *writer, struct held_symbol *held)
{
    free(held->name);
    free(held->file);
    free(held->module);
    sea_map_remove(&writer->symbols.held, held);
}

void sea_writer_release_symbol(struct sea_writer *writer, uint32_t id)
{
    struct held_symbol *held = find_held(writer, id);
    if (!held || --held->holders)
        return;
    if (writer->policy)
        writer->policy->settle_symbol(writer, id, held->name);
    drop(writer, held);
}

static void replace(char **text, const char *new_text)
{
    free(*text);
    *text = sea_strdup(new_text);
}

void sea_writer_resolve_symbol(struct sea_writer *writer, uint32_t id, const struct sea_symbol *symbol)
{
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE symbol SET name = coalesce(?, name), file = ?, line = ? WHERE id = ?",
                  sea_text(symbol->name), sea_text(symbol->file), sea_int_or_null(symbol->line), sea_int(id));
    struct held_symbol *held = find_held(writer, id);
    if (!held)
        return;
    if (symbol->name)
        replace(&held->name, symbol->name);
    replace(&held->file, symbol->file);
    held->line = symbol->line;
    held->is_resolved = true;
    if (writer->policy)
        writer->policy->settle_symbol(writer, id, held->name);
}

const char *sea_writer_symbol_name(const struct sea_writer *writer, uint32_t id, bool *may_change)
{
    const struct held_symbol *held = find_held(writer, id);
    *may_change = held && !held->is_resolved;
    return held ? held->name : NULL;
}

void sea_writer_use_symbol(struct sea_writer *writer, uint32_t id)
{
    struct held_symbol *held = writer->symbols.sweeps ? find_held(writer, id) : NULL;
    if (!held || held->sweep == writer->symbols.sweeps)
        return;
    held->sweep = writer->symbols.sweeps;
    store(writer, id, &(struct sea_symbol){ held->name, held->file, held->module, held->line, held->offset });
}

void sea_writer_free_symbols(struct sea_writer *writer)
{
    for (struct held_symbol *held; (held = sea_map_first(&writer->symbols.held));)
        drop(writer, held);
    free(writer->symbols.shared);
}
