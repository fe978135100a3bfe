#include "base/sorter_private.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

enum { WRITE_BYTES = 256 << 10, MIN_READ_BYTES = 4 << 10, MAX_READ_BYTES = 256 << 10, MIN_MERGED = 16 };
enum { LOOK_AHEAD = 12 };

/* A sorted stretch of the file. */
struct run {
    int64_t offset, end;
    char *buffer;
    size_t at, held;
};

/* A run's first record, or NULL once it has none. */
struct head {
    int64_t ts;
    const struct sea_sort_record *record;
    size_t run;
};

struct sea_sorter {
    char *neighbour;
    size_t memory_bytes;
    char *records;
    size_t count, given;
    uint64_t total;
    struct sea_sort_place *places, *spare;
    bool is_reading, uses_text;

    uv_file file;
    int failure;
    int64_t file_bytes;
    char *block;         /* for the end of the file */
    struct run *waiting; /* oldest first */
    struct run *runs;    /* being merged */
    struct head *tree;   /* a tournament of those: the winner is at 1, and the runs' own are the second half */
};

struct sea_sorter *sea_sorter_new(const char *neighbour, size_t memory_bytes)
{
    struct sea_sorter *sorter = SEA_NEW(struct sea_sorter);
    sorter->neighbour = sea_strdup(neighbour);
    sorter->memory_bytes = memory_bytes;
    sorter->file = -1;
    return sorter;
}

static void close_runs(struct sea_sorter *sorter)
{
    SEA_EACH(run, sorter->runs)
        arrfree(run->buffer);
    arrfree(sorter->runs);
    free(sorter->tree);
}

void sea_sorter_free(struct sea_sorter *sorter)
{
    uv_fs_t request;
    if (sorter->file >= 0)
        uv_fs_close(NULL, &request, sorter->file, NULL);
    close_runs(sorter);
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

static void sort_held(struct sea_sorter *sorter)
{
    arrsetlen(sorter->places, sorter->count);
    const char *at = sorter->records;
    SEA_EACH(place, sorter->places) {
        const struct sea_sort_record *record = (const struct sea_sort_record *)at;
        *place = (struct sea_sort_place){ record->key.ts, record };
        at += record->bytes;
    }
    sea_sort_places(&sorter->places, &sorter->spare, sorter->uses_text);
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

static void write_record(struct sea_sorter *sorter, const struct sea_sort_record *record)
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
    for (size_t i = 0; i < sorter->count; i++) {
        const char *later = (const char *)sorter->places[SEA_MIN(i + LOOK_AHEAD, sorter->count - 1)].record;
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch((const void *)((uintptr_t)later + 64 * line));
        write_record(sorter, sorter->places[i].record);
    }
    end_run(sorter);
    sea_array_clear(sorter->records);
    sorter->count = 0;
}

void *sea_sorter_add(struct sea_sorter *sorter, size_t bytes)
{
    bytes = SEA_ROUND_UP(offsetof(struct sea_sort_record, key) + bytes, 8);
    if (sorter->count && arrlenu(sorter->records) + bytes > sorter->memory_bytes)
        spill(sorter);
    struct sea_sort_record *record = (struct sea_sort_record *)arraddnptr(sorter->records, bytes);
    record->bytes = bytes;
    sorter->count++;
    sorter->total++;
    return &record->key;
}

static const struct sea_sort_record *first_of(const struct run *run)
{
    return (const struct sea_sort_record *)(run->buffer + run->at);
}

SEA_HOT void hold(struct sea_sorter *sorter, struct run *run, size_t bytes)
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

/* Puts a run's first record into its leaf. */
static void load_first(struct sea_sorter *sorter, size_t index)
{
    struct run *run = &sorter->runs[index];
    bool has_more = run->at < run->held || run->offset < run->end;
    if (has_more)
        hold(sorter, run, sizeof(struct sea_sort_record));
    if (has_more && !sorter->failure)
        hold(sorter, run, first_of(run)->bytes);
    const struct sea_sort_record *first = has_more && !sorter->failure ? first_of(run) : NULL;
    sorter->tree[arrlenu(sorter->runs) + index] = (struct head){ first ? first->key.ts : INT64_MAX, first, index };
}

SEA_HOT void play(struct head *tree, size_t node, bool uses_text)
{
    const struct head *left = &tree[2 * node], *right = left + 1;
    bool right_wins = right->ts < left->ts;
    if (right->ts == left->ts)
        right_wins = !left->record || (right->record && sea_breaks_tie(right->record, left->record, uses_text));
    tree[node] = left[right_wins];
}

static void open_runs(struct sea_sorter *sorter, size_t first, size_t count)
{
    close_runs(sorter);
    memcpy(arraddnptr(sorter->runs, count), sorter->waiting + first, count * sizeof(*sorter->runs));
    sorter->tree = sea_zalloc(2 * count * sizeof(*sorter->tree));
    for (size_t i = 0; i < count; i++)
        load_first(sorter, i);
    for (size_t node = count - 1; node; node--)
        play(sorter->tree, node, sorter->uses_text);
}

/* NULL at the end of the merge. */
static const struct sea_sort_record *winner(const struct sea_sorter *sorter)
{
    return sorter->failure ? NULL : sorter->tree[1].record;
}

static void advance(struct sea_sorter *sorter)
{
    size_t index = sorter->tree[1].run;
    struct run *run = &sorter->runs[index];
    run->at += first_of(run)->bytes;
    for (size_t ahead = 64; ahead <= 256 && run->at + ahead < run->held; ahead += 64)
        __builtin_prefetch(run->buffer + run->at + ahead); /* the processor cannot follow so many runs itself */
    load_first(sorter, index);
    for (size_t node = (arrlenu(sorter->runs) + index) / 2; node; node /= 2)
        play(sorter->tree, node, sorter->uses_text);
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
        for (open_runs(sorter, first, count); winner(sorter); advance(sorter))
            write_record(sorter, winner(sorter));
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
    else if (winner(sorter))
        advance(sorter);
    return winner(sorter) ? &winner(sorter)->key : NULL;
}

size_t sea_sorter_bytes(const void *record)
{
    size_t head = offsetof(struct sea_sort_record, key);
    return (size_t)((const struct sea_sort_record *)((const char *)record - head))->bytes - head;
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
