#include "formats/export/parquet/minutes.h"

#include "base/units.h"
#include "formats/export/parquet/table.h"
#include "storage/format/durations.h"

#define NS_PER_MINUTE (60 * SEA_NS_PER_SECOND)

enum {
    COARSER_BITS = 2, /* than a session's histograms: 16 buckets for each power of two */
    GROWTH = 16,
    RECENT_SERIES = 4096,
    BLOCK_EVENTS = 64,
    MOST_BYTES = 24 << 20,
    MAP_ENTRY_BYTES = 128,
};

struct bucket {
    int64_t count, total_ns;
};

struct series {
    struct key {
        int64_t minute;
        uint32_t upid, label;
    } key;
    struct bucket *buckets;
    uint32_t first, size;
};

struct sea_minutes {
    struct sea_part_table table;
    struct sea_map series;
    size_t bytes;
    struct series *recent[RECENT_SERIES]; /* by the label's low bits */
};

struct sea_minutes *sea_minutes_open(struct sea_part *part)
{
    static const char *const texts[] = { "name", "domain", "kind" }, *const integers[] = { "upid", "bucket_ns", "count",
                                                                                           "total_ns" };
    struct sea_minutes *minutes = SEA_NEW(struct sea_minutes);
    sea_part_table_open(&minutes->table, part, SEA_MINUTE_TABLE);
    for (size_t i = 0; i < SEA_COUNT(texts); i++)
        sea_part_table_add_field(&minutes->table, texts[i], "TEXT");
    for (size_t i = 0; i < SEA_COUNT(integers); i++)
        sea_part_table_add_field(&minutes->table, integers[i], "INTEGER");
    sea_part_table_add_context(&minutes->table, true, true);
    return minutes;
}

static void write_series(struct sea_part_table *table, const struct series *series)
{
    int64_t ts = series->key.minute * NS_PER_MINUTE - table->part->wall_offset_ns;
    sea_part_table_begin_rows(table, ts, series->key.upid);
    const struct sea_label_info *label = sea_reader_label(table->part->names, series->key.label);
    const struct sea_value shared[] = { sea_text(label->name), sea_text(label->domain), sea_text(label->kind),
                                        sea_int_or_null(series->key.upid) };
    size_t rows = 0;
    for (uint32_t i = 0; i < series->size; i++) {
        const struct bucket *bucket = &series->buckets[i];
        if (!bucket->count)
            continue;
        const int64_t own[] = { (int64_t)sea_bucket_start((series->first + i) << COARSER_BITS), bucket->count,
                                bucket->total_ns };
        for (size_t field = 0; field < SEA_COUNT(own); field++)
            sea_part_table_put(table, SEA_COUNT(shared) + field, sea_int(own[field]));
        sea_part_table_put_time(table, ts);
        rows++;
    }
    for (size_t i = 0; i < SEA_COUNT(shared); i++)
        sea_parquet_repeat(&table->columns[i], sea_cell_of(&table->columns[i], shared[i]), rows);
    sea_part_table_end_rows(table, rows);
}

static void flush(struct sea_minutes *minutes)
{
    for (struct series *series = sea_map_first(&minutes->series); series; series = sea_map_next(series)) {
        write_series(&minutes->table, series);
        free(series->buckets);
    }
    sea_map_clear(&minutes->series);
    memset(minutes->recent, 0, sizeof(minutes->recent));
    minutes->bytes = 0;
}

/* Returns by how many bytes the series has grown. */
static size_t widen(struct series *series, uint32_t bucket)
{
    uint32_t first = bucket / GROWTH * GROWTH, end = first + GROWTH, old_size = series->size;
    if (old_size) {
        first = SEA_MIN(first, series->first);
        end = SEA_MAX(end, series->first + old_size);
    }
    struct bucket *old = series->buckets;
    series->buckets = sea_zalloc((end - first) * sizeof(*old));
    if (old_size)
        memcpy(series->buckets + (series->first - first), old, old_size * sizeof(*old));
    free(old);
    series->first = first;
    series->size = end - first;
    return (series->size - old_size) * sizeof(*old) + (old_size ? 0 : MAP_ENTRY_BYTES);
}

static struct series *series_of(struct sea_minutes *minutes, struct key key)
{
    struct series **recent = &minutes->recent[key.label % RECENT_SERIES];
    if (!*recent || memcmp(&(*recent)->key, &key, sizeof(key)) != 0) {
        *recent = sea_map_find_or_add(&minutes->series, &key, sizeof(key), sizeof(**recent));
        (*recent)->key = key;
    }
    return *recent;
}

/* Finds and prefetches all buckets before it counts, as those of many names do not fit in the processor's cache. */
static void add_block(struct sea_minutes *minutes, uint32_t upid, const struct sea_event *events, size_t count)
{
    struct {
        struct series *series;
        int64_t ts, dur;
        uint32_t label, index;
    } found[BLOCK_EVENTS], *end = found;
    for (const struct sea_event *slice = events; slice < events + count; slice++) {
        end->ts = slice->ts;
        end->dur = SEA_MAX(slice->dur, 0);
        end->label = slice->label;
        end += (slice->type == SEA_SLICE) & !slice->incomplete;
    }
    int64_t offset_ns = minutes->table.part->wall_offset_ns;
    for (__auto_type each = &found[0]; each < end; each++) {
        struct series *series = each->series = series_of(
            minutes, (struct key){ sea_floor_divide(each->ts + offset_ns, NS_PER_MINUTE), upid, each->label });
        each->index = sea_bucket_of(each->dur) >> COARSER_BITS;
        if (each->index - series->first >= series->size)
            minutes->bytes += widen(series, each->index);
        __builtin_prefetch(&series->buckets[each->index - series->first], 1);
    }
    for (__auto_type each = &found[0]; each < end; each++) {
        struct bucket *bucket = &each->series->buckets[each->index - each->series->first];
        bucket->count++;
        if (__builtin_add_overflow(bucket->total_ns, each->dur, &bucket->total_ns))
            bucket->total_ns = INT64_MAX;
    }
}

void sea_minutes_add(struct sea_minutes *minutes, uint32_t upid, const struct sea_event *events, size_t count)
{
    for (size_t i = 0; i < count && !minutes->table.is_left_out; i += BLOCK_EVENTS) {
        add_block(minutes, upid, events + i, SEA_MIN(count - i, (size_t)BLOCK_EVENTS));
        if (minutes->bytes > MOST_BYTES)
            flush(minutes);
    }
}

void sea_minutes_close(struct sea_minutes *minutes)
{
    flush(minutes);
    sea_part_table_close(&minutes->table);
    free(minutes);
}
