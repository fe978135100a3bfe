#include "base/sorter.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

enum { WRITE_BYTES = 256 << 10, MIN_READ_BYTES = 4 << 10, MAX_READ_BYTES = 256 << 10, MIN_MERGED = 16 };

struct record {
    uint64_t bytes; /* with this header */
    struct sea_sort_key key;
    char rest[];
};

/* The time is repeated here so that most comparisons touch nothing else. */
struct place {
    int64_t ts;
    const struct record *record;
};

/* A sorted stretch of the file. */
struct run {
    int64_t offset, end;
    char *buffer;
    size_t at, held;
};

struct sea_sorter {
    char *neighbour;
    size_t memory_bytes;
    char *records;
    size_t count, given;
    uint64_t total;
    struct place *places, *spare;
    bool is_reading, uses_text;

    uv_file file;
    int failure;
    int64_t file_bytes;
    char *block;         /* for the end of the file */
    struct run *waiting; /* oldest first */
    struct run *runs;    /* being merged: a heap by their first records */
};

struct sea_sorter *sea_sorter_new(const char *neighbour, size_t memory_bytes)
{
    struct sea_sorter *sorter = SEA_NEW(struct sea_sorter);
    sorter->neighbour = sea_strdup(neighbour);
    sorter->memory_bytes = memory_bytes;
    sorter->file = -1;
    return sorter;
}

void sea_sorter_free(struct sea_sorter *sorter)
{
    uv_fs_t request;
    if (sorter->file >= 0)
        uv_fs_close(NULL, &request, sorter->file, NULL);
    SEA_EACH(run, sorter->runs)
        arrfree(run->buffer);
    arrfree(sorter->runs);
    arrfree(sorter->waiting);
    arrfree(sorter->block);
    arrfree(sorter->records);
    arrfree(sorter->places);
    arrfree(sorter->spare);
    free(sorter->neighbour);
    free(sorter);
}

void sea_sorter_use_text(struct sea_sorter *sorter)
{
    sorter->uses_text = true;
}

SEA_HOT int compare(const struct sea_sorter *sorter, const struct record *a, const struct record *b)
{
    if (a->key.ts != b->key.ts)
        return a->key.ts < b->key.ts ? -1 : 1;
    if (a->key.tie != b->key.tie)
        return a->key.tie < b->key.tie ? -1 : 1;
    int by_text = sorter->uses_text ? strcmp(a->rest, b->rest) : 0;
    return by_text ? by_text : (a->key.order > b->key.order) - (a->key.order < b->key.order);
}

SEA_HOT bool is_before(const struct sea_sorter *sorter, const struct place *a, const struct place *b)
{
    return a->ts != b->ts ? a->ts < b->ts : compare(sorter, a->record, b->record) < 0;
}

/* Two sorted stretches that meet at `middle`. */
static void merge(const struct sea_sorter *sorter, const struct place *left, const struct place *middle,
                  const struct place *end, struct place *out)
{
    const struct place *right = middle;
    while (left < middle && right < end) {
        bool takes_right = is_before(sorter, right, left);
        *out++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(out, left < middle ? left : right, (size_t)(middle - left + (end - right)) * sizeof(*out));
}

/* Traces come in long stretches that are in order already, of which qsort() makes no use. */
static void sort_held(struct sea_sorter *sorter)
{
    arrsetlen(sorter->places, sorter->count);
    size_t *ends = NULL;
    const char *at = sorter->records;
    SEA_EACH(place, sorter->places) {
        const struct record *record = (const struct record *)at;
        *place = (struct place){ record->key.ts, record };
        if (place > sorter->places && is_before(sorter, place, place - 1))
            arrput(ends, (size_t)(place - sorter->places));
        at += record->bytes;
    }
    arrput(ends, sorter->count);
    for (size_t stretches = arrlenu(ends); stretches > 1; stretches = (stretches + 1) / 2) {
        struct place *from = sorter->places;
        arrsetlen(sorter->spare, sorter->count);
        for (size_t i = 0, start = 0; i < stretches; i += 2) {
            size_t end = ends[SEA_MIN(i + 1, stretches - 1)];
            merge(sorter, from + start, from + ends[i], from + end, sorter->spare + start);
            start = ends[i / 2] = end;
        }
        sorter->places = sorter->spare;
        sorter->spare = from;
    }
    arrfree(ends);
}

/* uv_fs_read() or uv_fs_write(), for all of the bytes. */
static void transfer(struct sea_sorter *sorter, __typeof__(uv_fs_read) *move, char *bytes, size_t size, int64_t offset)
{
    while (size && !sorter->failure) {
        uv_fs_t request;
        uv_buf_t buffer = uv_buf_init(bytes, (unsigned)size);
        int done = move(NULL, &request, sorter->file, &buffer, 1, offset, NULL);
        uv_fs_req_cleanup(&request);
        if (done <= 0) {
            sorter->failure = done ? done : UV_EIO;
            return;
        }
        bytes += done;
        offset += done;
        size -= (size_t)done;
    }
}

int sea_unnamed_file(const char *neighbour)
{
    uv_fs_t request;
    char *pattern = sea_asprintf("%s-sort-XXXXXX", neighbour);
    uv_file file = uv_fs_mkstemp(NULL, &request, pattern, NULL);
    if (file >= 0)
        remove(request.path);
    uv_fs_req_cleanup(&request);
    free(pattern);
    return file;
}

static void write_block(struct sea_sorter *sorter)
{
    transfer(sorter, uv_fs_write, sorter->block, arrlenu(sorter->block), sorter->file_bytes);
    sorter->file_bytes += arrlen(sorter->block);
    sea_array_clear(sorter->block);
}

static void write_record(struct sea_sorter *sorter, const struct record *record)
{
    memcpy(arraddnptr(sorter->block, record->bytes), record, record->bytes);
    if (arrlenu(sorter->block) >= WRITE_BYTES)
        write_block(sorter);
}

static void end_run(struct sea_sorter *sorter)
{
    write_block(sorter);
    struct run run = { sorter->waiting ? arrlast(sorter->waiting).end : 0, sorter->file_bytes };
    arrput(sorter->waiting, run);
}

static void spill(struct sea_sorter *sorter)
{
    if (sorter->file < 0 && (sorter->file = sea_unnamed_file(sorter->neighbour)) < 0)
        sorter->failure = sorter->file;
    sort_held(sorter);
    SEA_EACH(place, sorter->places)
        write_record(sorter, place->record);
    end_run(sorter);
    sea_array_clear(sorter->records);
    sorter->count = 0;
}

void *sea_sorter_add(struct sea_sorter *sorter, size_t bytes)
{
    bytes = (offsetof(struct record, key) + bytes + 7) & ~(size_t)7;
    if (sorter->count && arrlenu(sorter->records) + bytes > sorter->memory_bytes)
        spill(sorter);
    struct record *record = (struct record *)arraddnptr(sorter->records, bytes);
    record->bytes = bytes;
    sorter->count++;
    sorter->total++;
    return &record->key;
}

static const struct record *first_of(const struct run *run)
{
    return (const struct record *)(run->buffer + run->at);
}

static void hold(struct sea_sorter *sorter, struct run *run, size_t bytes)
{
    size_t kept = run->held - run->at;
    if (kept >= bytes)
        return;
    size_t share = SEA_MIN(SEA_MAX(sorter->memory_bytes / (arrlenu(sorter->runs) + 1), MIN_READ_BYTES), MAX_READ_BYTES);
    size_t more = SEA_MIN(SEA_MAX(bytes, share) - kept, (size_t)(run->end - run->offset));
    if (kept)
        memmove(run->buffer, run->buffer + run->at, kept);
    arrsetlen(run->buffer, kept + more);
    transfer(sorter, uv_fs_read, run->buffer + kept, more, run->offset);
    run->offset += (int64_t)more;
    run->at = 0;
    run->held = kept + more;
}

static void load_first(struct sea_sorter *sorter, struct run *run)
{
    hold(sorter, run, sizeof(struct record));
    if (!sorter->failure)
        hold(sorter, run, first_of(run)->bytes);
}

static void sift_down(struct sea_sorter *sorter, size_t parent)
{
    struct run *runs = sorter->runs;
    for (size_t child; !sorter->failure && (child = 2 * parent + 1) < arrlenu(runs); parent = child) {
        if (child + 1 < arrlenu(runs))
            child += compare(sorter, first_of(&runs[child + 1]), first_of(&runs[child])) < 0;
        if (compare(sorter, first_of(&runs[parent]), first_of(&runs[child])) <= 0)
            return;
        struct run moved = runs[parent];
        runs[parent] = runs[child];
        runs[child] = moved;
    }
}

static void open_runs(struct sea_sorter *sorter, size_t first, size_t count)
{
    memcpy(arraddnptr(sorter->runs, count), sorter->waiting + first, count * sizeof(*sorter->runs));
    for (size_t i = count; i-- > 0;) {
        load_first(sorter, &sorter->runs[i]);
        sift_down(sorter, i);
    }
}

static void advance(struct sea_sorter *sorter)
{
    struct run *run = sorter->runs;
    run->at += first_of(run)->bytes;
    for (size_t ahead = 64; ahead <= 256 && run->at + ahead < run->held; ahead += 64)
        __builtin_prefetch(run->buffer + run->at + ahead); /* the processor cannot follow so many runs itself */
    if (run->at < run->held || run->offset < run->end) {
        load_first(sorter, run);
    } else {
        arrfree(run->buffer);
        arrdelswap(sorter->runs, 0);
    }
    sift_down(sorter, 0);
}

/* Each run of a merge needs a buffer. If there are too many for the memory, just enough are first made into longer
 * ones. */
static void start_merging(struct sea_sorter *sorter)
{
    spill(sorter);
    arrfree(sorter->records);
    arrfree(sorter->places);
    arrfree(sorter->spare);
    size_t usual_bytes = (size_t)((uint64_t)sorter->file_bytes / sorter->total);
    size_t most = SEA_MAX(sorter->memory_bytes / SEA_MAX(usual_bytes, MIN_READ_BYTES), MIN_MERGED), first = 0;
    while (!sorter->failure && arrlenu(sorter->waiting) - first > most) {
        size_t count = SEA_MIN(arrlenu(sorter->waiting) - first - most + 1, most);
        for (open_runs(sorter, first, count); arrlenu(sorter->runs) && !sorter->failure; advance(sorter))
            write_record(sorter, first_of(sorter->runs));
        end_run(sorter);
        first += count;
    }
    if (!sorter->failure)
        open_runs(sorter, first, arrlenu(sorter->waiting) - first);
}

const void *sea_sorter_next(struct sea_sorter *sorter)
{
    bool is_first = !sorter->is_reading;
    sorter->is_reading = true;
    if (!sorter->waiting) {
        if (is_first)
            sort_held(sorter);
        return sorter->given < sorter->count ? &sorter->places[sorter->given++].record->key : NULL;
    }
    if (is_first)
        start_merging(sorter);
    else if (arrlenu(sorter->runs) && !sorter->failure)
        advance(sorter);
    return arrlenu(sorter->runs) && !sorter->failure ? &first_of(sorter->runs)->key : NULL;
}

size_t sea_sorter_bytes(const void *record)
{
    size_t head = offsetof(struct record, key);
    return (size_t)((const struct record *)((const char *)record - head))->bytes - head;
}

int sea_sorter_failure(const struct sea_sorter *sorter)
{
    return sorter->failure;
}

int sea_sorter_check(const struct sea_sorter *sorter, struct sea_error *error)
{
    if (!sorter->failure)
        return 0;
    return sea_fail(error,
                    "cannot sort the events in the output's folder: %s; make room, or choose another place with -o",
                    uv_strerror(sorter->failure));
}
