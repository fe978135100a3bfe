#include "analysis/profile/row_sorter.h"

#include "base/memory.h"
#include "storage/format/own_varint.h"

#include <limits.h>
#include <uv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MEMORY_BYTES = 4 << 20, LARGEST_LIMIT_USED = 1 << 18, SPARE_RANKS = 1024 };

struct sea_row_sorter {
    struct sea_sorter *sorter;
    size_t limit, count;
    struct sea_sort_key *best, worst_wanted; /* of the ranks so far, so that most rows past the limit are not kept */
    uint8_t *bytes;
};

struct sea_row_sorter *sea_row_sorter_new(size_t limit)
{
    char folder[PATH_MAX] = ".";
    uv_os_tmpdir(folder, &(size_t){ sizeof(folder) });
    char *neighbour = sea_asprintf("%s/seatrace", folder);
    struct sea_row_sorter *sorter = SEA_NEW(struct sea_row_sorter);
    *sorter = (struct sea_row_sorter){ sea_sorter_new(neighbour, MEMORY_BYTES), limit, .worst_wanted = { INT64_MAX } };
    sea_sorter_use_text(sorter->sorter);
    free(neighbour);
    return sorter;
}

void sea_row_sorter_free(struct sea_row_sorter *sorter)
{
    if (!sorter)
        return;
    sea_sorter_free(sorter->sorter);
    arrfree(sorter->best);
    arrfree(sorter->bytes);
    free(sorter);
}

void sea_sorted_row_release(struct sea_sorted_row *row)
{
    for (size_t i = 0; i < SEA_COUNT(row->nodes); i++)
        sea_distribution_release(&row->nodes[i].durations);
    arrfree(row->bytes);
}

SEA_HOT void pack_numbers(uint8_t **bytes, const uint64_t *numbers, size_t count)
{
    size_t most_bytes = count * SEA_MAX_VARINT;
    uint8_t *out = arraddnptr(*bytes, most_bytes);
    for (size_t i = 0; i < count; i++)
        out = sea_put_varint(out, numbers[i]);
    stbds_header(*bytes)->length = (size_t)(out - *bytes);
}
#define PACK(bytes, ...) pack_numbers(bytes, (uint64_t[]){ __VA_ARGS__ }, SEA_COUNT(((uint64_t[]){ __VA_ARGS__ })))

static void pack_text(uint8_t **bytes, const char *text)
{
    size_t size = strlen(text) + 1;
    memcpy(arraddnptr(*bytes, size), text, size);
}

/* The name comes first, for the sorter. Returns the bytes that do not depend on the owner's numbers. */
static size_t pack_key(uint8_t **bytes, struct sea_key key)
{
    uint64_t present = 0;
    for (size_t i = 0; i < SEA_KEY_TEXTS; i++)
        present |= (uint64_t)(*sea_key_text(&key, i) != NULL) << i;
    pack_text(bytes, key.name ? key.name : "");
    PACK(bytes, present, key.line, key.upid ? 0 : (uint64_t)key.rank_from_1);
    for (size_t i = 1; present >> i; i++)
        if (present >> i & 1)
            pack_text(bytes, *sea_key_text(&key, i));
    size_t common_bytes = arrlenu(*bytes);
    PACK(bytes, key.upid, key.utid, (uint32_t)key.pid, (uint32_t)key.tid, key.is_off_thread, (uint64_t)key.rank_from_1);
    return common_bytes;
}

static const char *unpack_text(const uint8_t **at)
{
    const char *text = (const char *)*at;
    *at += strlen(text) + 1;
    return text;
}

static void unpack_key(const uint8_t **at, struct sea_key *key)
{
    const char *name = unpack_text(at);
    uint64_t present = sea_take_own_varint(at);
    *key = (struct sea_key){ present & 1 ? name : NULL, .line = (uint32_t)sea_take_own_varint(at) };
    sea_take_own_varint(at);
    for (size_t i = 1; present >> i; i++)
        if (present >> i & 1)
            *sea_key_text(key, i) = unpack_text(at);
    uint32_t *numbers[] = { &key->upid, &key->utid, (uint32_t *)&key->pid, (uint32_t *)&key->tid, &key->is_off_thread };
    for (size_t i = 0; i < SEA_COUNT(numbers); i++)
        *numbers[i] = (uint32_t)sea_take_own_varint(at);
    key->rank_from_1 = (int64_t)sea_take_own_varint(at);
}

static void pack_node(uint8_t **bytes, const struct sea_node *node)
{
    PACK(bytes, sea_zigzag(node->total), sea_zigzag(node->self), sea_zigzag(node->states.running),
         sea_zigzag(node->states.runnable), sea_zigzag(node->states.blocked), node->count, node->unfinished,
         node->index, node->label, node->is_off_thread);
    sea_distribution_pack(bytes, &node->durations);
}

static void unpack_node(const uint8_t **at, struct sea_node *node)
{
    int64_t *times[] = { &node->total, &node->self, &node->states.running, &node->states.runnable,
                         &node->states.blocked };
    for (size_t i = 0; i < SEA_COUNT(times); i++)
        *times[i] = sea_unzigzag(sea_take_own_varint(at));
    node->count = sea_take_own_varint(at);
    node->unfinished = sea_take_own_varint(at);
    node->index = (uint32_t)sea_take_own_varint(at);
    node->label = (uint32_t)sea_take_own_varint(at);
    node->is_off_thread = sea_take_own_varint(at);
    sea_distribution_clear(&node->durations);
    *at = sea_distribution_unpack(*at, &node->durations);
}

static int64_t bits_of(double real)
{
    return (struct sea_value){ .real = real }.integer;
}

/* The key is packed already. */
static void add(struct sea_row_sorter *sorter, struct sea_sort_key order, const struct sea_node *nodes, size_t count,
                double extra)
{
    PACK(&sorter->bytes, count, (uint64_t)bits_of(extra));
    for (size_t i = 0; i < count; i++)
        pack_node(&sorter->bytes, &nodes[i]);
    struct sea_sort_key *record = sea_sorter_add(sorter->sorter, sizeof(order) + arrlenu(sorter->bytes));
    *record = order;
    memcpy(record + 1, sorter->bytes, arrlenu(sorter->bytes));
    sea_array_clear(sorter->bytes);
}

uint64_t sea_row_sorter_add_by_key(struct sea_row_sorter *sorter, const struct sea_node *node)
{
    const struct sea_key *key = node->key;
    size_t common_bytes = pack_key(&sorter->bytes, *key);
    XXH128_hash_t hash = XXH3_128bits(sorter->bytes, common_bytes);
    uint64_t owner = (uint64_t)key->upid << 33 | (uint64_t)key->utid << 1 | key->is_off_thread;
    sorter->count++;
    add(sorter, (struct sea_sort_key){ (int64_t)hash.high64, (int64_t)hash.low64, owner }, node, 1, 0);
    return hash.high64;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct sea_sort_key *a = left, *b = right;
    return a->ts != b->ts ? (a->ts > b->ts) - (a->ts < b->ts) : (a->tie > b->tie) - (a->tie < b->tie);
}

void sea_row_sorter_add_ranked(struct sea_row_sorter *sorter, struct sea_rank rank, const struct sea_node *nodes,
                               size_t count, double extra)
{
    /* Numbers that are not negative have the order of their bits. */
    const struct sea_sort_key order = { ~bits_of(rank.first), ~bits_of(rank.second), nodes->index };
    int beside_worst = compare_ranks(&order, &sorter->worst_wanted);
    sorter->count++;
    if (beside_worst > 0)
        return;
    pack_key(&sorter->bytes, *nodes->key);
    add(sorter, order, nodes, count, extra);
    if (!beside_worst || sorter->limit > LARGEST_LIMIT_USED)
        return;
    arrput(sorter->best, order);
    if (arrlenu(sorter->best) == 2 * sorter->limit + SPARE_RANKS) {
        qsort(sorter->best, arrlenu(sorter->best), sizeof(order), compare_ranks);
        sorter->worst_wanted = sorter->best[sorter->limit];
        arrsetlen(sorter->best, sorter->limit);
    }
}

size_t sea_row_sorter_count(const struct sea_row_sorter *sorter)
{
    return sorter->count;
}

bool sea_row_sorter_next(struct sea_row_sorter *sorter, struct sea_sorted_row *row)
{
    const struct sea_sort_key *record = sea_sorter_next(sorter->sorter);
    if (!record)
        return false;
    row->order = *record;
    size_t bytes = sea_sorter_bytes(record) - sizeof(*record);
    sea_array_clear(row->bytes);
    const uint8_t *at = memcpy(arraddnptr(row->bytes, bytes), record + 1, bytes);
    unpack_key(&at, &row->key);
    uint64_t count = sea_take_own_varint(&at);
    row->extra = (struct sea_value){ .bits = sea_take_own_varint(&at) }.real;
    for (size_t i = 0; i < count; i++) {
        row->nodes[i].key = &row->key;
        row->nodes[i].depth = 1;
        unpack_node(&at, &row->nodes[i]);
    }
    return true;
}

int sea_row_sorter_check(const struct sea_row_sorter *sorter, struct sea_error *error)
{
    int failure = sea_sorter_failure(sorter->sorter);
    return failure ? sea_fail(error,
                              "cannot sort the rows in a temporary file: %s; make room in TMPDIR, or have fewer rows "
                              "with --group-numbers",
                              uv_strerror(failure))
                   : 0;
}
