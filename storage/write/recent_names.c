/* In a ring, the table ring_name has the last generation that used each label, stack and track of a counter. A
 * generation ends when enough new ones have come, so a program with a fixed set of names pays nothing. */
#include "storage/write/recent_names.h"

#include "storage/format/schema.h"
#include "storage/write/track_private.h"

enum {
    MOST_KNOWN_BYTES = 16 << 20, /* for labels, and again for stacks */
    LEAST_KNOWN_BYTES = 1 << 20,
    KNOWN_GENERATIONS = 6, /* in a ring, so that a small one needs little memory */
    ENTRY_BYTES = 64,      /* of a map, beside the key */
    BATCH_BYTES = 32 << 10,
    ROW_BYTES = 24, /* in the file, beside the text */
    FRAME_BYTES = 12,
};

enum type { LABEL, STACK, TRACK }; /* as in ring_name */

struct known {
    uint32_t id, generation, key_bytes;
    bool recurs; /* in more than one generation */
    bool is_used_lately;
};

/* A batch is a head and then rows, each followed by its key and padded. One job of the write queue stores it, as a job
 * for each row would take several times the memory. */
struct batch_head {
    uint32_t bytes, generation;
    bool is_ring, has_samples, has_label_blocks;
};

struct row {
    uint32_t id, key_bytes, type;
};

static int run(sqlite3_stmt *statement)
{
    sqlite3_step(statement);
    return sqlite3_reset(statement);
}

/* The key is that of sea_writer_make_key(). */
static int store_label(sqlite3_stmt *insert, const struct row *row)
{
    uint32_t symbol = *(const uint32_t *)(row + 1);
    const char *at = (const char *)(row + 1) + sizeof(symbol);
    sqlite3_bind_int64(insert, 1, row->id);
    for (int column = 2; column <= 4; column++) {
        struct sea_value text = sea_text(*at ? at + 1 : NULL);
        sea_bind(insert, column, &text);
        at += *at ? text.bytes + 2 : 1;
    }
    sqlite3_bind_int64(insert, 5, symbol);
    return run(insert);
}

static int store_stack(sqlite3_stmt *insert, const struct row *row)
{
    const uint32_t *symbols = (const uint32_t *)(row + 1);
    int rc = SQLITE_OK;
    sqlite3_bind_int64(insert, 1, row->id);
    for (uint32_t depth = 0; rc == SQLITE_OK && depth < row->key_bytes / sizeof(*symbols); depth++) {
        sqlite3_bind_int64(insert, 2, depth);
        sqlite3_bind_int64(insert, 3, symbols[depth]);
        rc = run(insert);
    }
    return rc;
}

/* The key is a upid, a number and a name. */
static int store_track(sqlite3_stmt *insert, const struct row *row)
{
    const uint32_t *numbers = (const uint32_t *)(row + 1);
    sqlite3_bind_int64(insert, 1, row->id);
    sqlite3_bind_text(insert, 2, (const char *)(numbers + 2), -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 3, *numbers);
    return run(insert);
}

#define NOTE_USE "INSERT OR REPLACE INTO ring_name VALUES(?, ?, ?)"

static int store_batch(sqlite3 *db, void *batch)
{
    const struct batch_head *head = batch;
    sqlite3_stmt *label = NULL, *stack = NULL, *track = NULL, *use = NULL;
    int rc = sqlite3_prepare_v2(db,
                                head->has_label_blocks ? "INSERT INTO label_row VALUES(?, ?, ?, ?, nullif(?, 0))"
                                                       : "INSERT OR IGNORE INTO label VALUES(?, ?, ?, ?, nullif(?, 0))",
                                -1, &label, NULL);
    if (rc == SQLITE_OK)
        rc = sqlite3_prepare_v2(db,
                                head->has_samples ? "INSERT OR IGNORE INTO stack_row VALUES(?, ?, nullif(?, 0))"
                                                  : "INSERT OR IGNORE INTO stack VALUES(?, ?, nullif(?, 0))",
                                -1, &stack, NULL);
    if (rc == SQLITE_OK && head->is_ring)
        rc = sqlite3_prepare_v2(db, NOTE_USE, -1, &use, NULL);
    if (rc == SQLITE_OK)
        rc = sqlite3_prepare_v2(db, "INSERT OR IGNORE INTO track VALUES(?, ?, 'counter', ?, NULL, NULL)", -1, &track,
                                NULL);
    for (size_t at = sizeof(*head); rc == SQLITE_OK && at < head->bytes;) {
        const struct row *row = (const struct row *)((const char *)batch + at);
        at += sizeof(*row) + SEA_ROUND_UP(row->key_bytes, 4);
        rc = row->type == STACK   ? store_stack(stack, row)
             : row->type == TRACK ? store_track(track, row)
                                  : store_label(label, row);
        if (rc != SQLITE_OK || !use)
            continue;
        sqlite3_bind_int64(use, 1, row->type);
        sqlite3_bind_int64(use, 2, row->id);
        sqlite3_bind_int64(use, 3, head->generation);
        rc = run(use);
    }
    sqlite3_finalize(label);
    sqlite3_finalize(stack);
    sqlite3_finalize(track);
    sqlite3_finalize(use);
    return rc;
}

void sea_recent_names_flush(struct sea_writer *writer)
{
    struct sea_recent_names *recent = &writer->recent;
    if (!arrlen(recent->batch))
        return;
    *(struct batch_head *)recent->batch =
        (struct batch_head){ (uint32_t)arrlenu(recent->batch), recent->generation, recent->generation_bytes != 0,
                             writer->samples != NULL, writer->label_blocks.exist };
    sea_write_queue_call(writer->write_queue, store_batch, recent->batch, arrlenu(recent->batch));
    sea_array_clear(recent->batch);
}

static void add_row(struct sea_writer *writer, const struct known *known, enum type type)
{
    char **batch = &writer->recent.batch;
    for (size_t at = 0; at < (type == STACK   ? known->key_bytes
                              : type == LABEL ? sizeof(uint32_t)
                                              : 0);
         at += sizeof(uint32_t)) {
        uint32_t symbol = (uint32_t)sea_number_at((const uint8_t *)sea_packed_map_key(known) + at, sizeof(symbol));
        sea_writer_use_symbol(writer, symbol);
    }
    if (!arrlen(*batch))
        (void)arraddnptr(*batch, sizeof(struct batch_head));
    sea_append(batch, &(struct row){ known->id, known->key_bytes, type }, sizeof(struct row));
    sea_append(batch, sea_packed_map_key(known), known->key_bytes);
    sea_append(batch, "\0\0", SEA_ROUND_UP(known->key_bytes, 4) - known->key_bytes);
    if (arrlenu(*batch) >= BATCH_BYTES)
        sea_recent_names_flush(writer);
}

struct forgetting {
    uint32_t generation;
    size_t kept_bytes, most_bytes;
};

/* Those that are still in use keep their ids, as small ones are quicker to write and a counter should have one track.
 */
static bool keeps(void *context, void *value)
{
    struct forgetting *forgetting = context;
    struct known *known = value;
    bool is_in_use = known->is_used_lately || (known->recurs && forgetting->generation - known->generation <= 1);
    known->is_used_lately = false;
    if (!is_in_use || forgetting->kept_bytes >= forgetting->most_bytes)
        return false;
    forgetting->kept_bytes += ENTRY_BYTES + known->key_bytes;
    return true;
}

static void forget_most(struct sea_known_names *names, uint32_t generation, size_t most_bytes)
{
    struct forgetting forgetting = { generation, .most_bytes = most_bytes / 2 };
    sea_packed_map_filter(&names->map, keeps, &forgetting);
    names->bytes = forgetting.kept_bytes;
}

/* A new entry has the id 0. */
static struct known *look_up(struct sea_recent_names *recent, struct sea_known_names *names, const void *key,
                             size_t key_bytes)
{
    struct known *known = sea_packed_map_find(&names->map, key, key_bytes);
    uint64_t share = SEA_MAX(KNOWN_GENERATIONS * recent->generation_bytes, LEAST_KNOWN_BYTES);
    size_t most_bytes = recent->generation_bytes ? SEA_MIN(share, MOST_KNOWN_BYTES) : MOST_KNOWN_BYTES;
    if (known) {
        known->is_used_lately = names->bytes >= most_bytes / 4 * 3;
        return known;
    }
    if (names->bytes >= most_bytes)
        forget_most(names, recent->generation, most_bytes);
    names->bytes += ENTRY_BYTES + key_bytes;
    known = sea_packed_map_add(&names->map, key, key_bytes, sizeof(*known));
    known->key_bytes = (uint32_t)key_bytes;
    return known;
}

static void add_new(struct sea_writer *writer, struct known *known, uint32_t id, enum type type)
{
    size_t bytes = ROW_BYTES + (type == STACK ? known->key_bytes / sizeof(uint32_t) * FRAME_BYTES : known->key_bytes);
    writer->recent.new_bytes += bytes;
    writer->chunk_bytes += bytes;
    known->id = id;
    known->generation = writer->recent.generation;
    add_row(writer, known, type);
}

/* The ring may have evicted its rows, so they are stored again unless they are there. */
static uint32_t renew(struct sea_writer *writer, struct known *known, enum type type)
{
    if (known->generation != writer->recent.generation) {
        known->generation = writer->recent.generation;
        known->recurs = true;
        add_row(writer, known, type);
    }
    return known->id;
}

uint32_t sea_writer_recent_label(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                                 uint32_t symbol)
{
    if (writer->discards_events) /* a second label would split a call path */
        return sea_writer_label(writer, name, domain, kind, symbol);
    sea_writer_make_key(writer, name, domain, kind, symbol);
    const uint32_t *lasting = sea_map_find(&writer->labels, writer->key, arrlenu(writer->key));
    if (lasting)
        return *lasting;
    struct known *known = look_up(&writer->recent, &writer->recent.labels, writer->key, arrlenu(writer->key));
    if (!known->id) {
        known->id = sea_writer_next_label(writer, name, kind, symbol);
        if (!sea_label_blocks_add(writer, known->id, name, domain, kind, symbol))
            add_new(writer, known, known->id, LABEL);
    }
    return renew(writer, known, LABEL);
}

uint32_t sea_writer_recent_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count)
{
    struct known *known = look_up(&writer->recent, &writer->recent.stacks, symbols, count * sizeof(*symbols));
    if (!known->id)
        add_new(writer, known, sea_id_pool_next(&writer->stack_ids), STACK);
    return renew(writer, known, STACK);
}

uint32_t sea_writer_recent_counter(struct sea_writer *writer, uint32_t upid, uint32_t number, const char *name,
                                   bool may_add, uint32_t *added)
{
    sea_array_clear(writer->key);
    sea_append(&writer->key, (uint32_t[]){ upid, number }, 2 * sizeof(uint32_t));
    sea_append(&writer->key, name, strlen(name) + 1);
    struct known *known = look_up(&writer->recent, &writer->recent.tracks, writer->key, arrlenu(writer->key));
    uint32_t id = known->id || !may_add ? known->id : sea_writer_next_track(writer, upid, "counter");
    *added += id && !known->id;
    if (id && !known->id)
        add_new(writer, known, id, TRACK);
    return id ? renew(writer, known, TRACK) : 0;
}

uint32_t sea_writer_generation(const struct sea_writer *writer)
{
    return writer->recent.generation;
}

void sea_recent_names_hold(struct sea_writer *writer, bool is_stack, uint32_t id)
{
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE ring_name SET generation = ? WHERE type = ? AND id = ?",
                  sea_int(writer->recent.generation), sea_int(is_stack ? STACK : LABEL), sea_int(id));
}

bool sea_recent_names_end_generation(struct sea_writer *writer)
{
    struct sea_recent_names *recent = &writer->recent;
    if (recent->new_bytes < recent->generation_bytes)
        return false;
    recent->new_bytes = 0;
    recent->generation++;
    sea_folds_hold_names(writer);
    return true;
}

void sea_forget_known_names(struct sea_known_names *names)
{
    sea_packed_map_clear(&names->map);
    names->bytes = 0;
}

void sea_recent_names_release(struct sea_recent_names *recent)
{
    sea_packed_map_clear(&recent->labels.map);
    sea_packed_map_clear(&recent->stacks.map);
    sea_packed_map_clear(&recent->tracks.map);
    arrfree(recent->batch);
}
