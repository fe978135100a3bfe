/* Traces come in long stretches that are in order already, which a merge makes use of and qsort() does not. Anything
 * else is quicker by radix. */
#include "base/sorter_private.h"

enum { SHORTEST_MEAN_STRETCH = 8, MOST_INSERTED = 12, MOST_RADIX_BITS = 12 };
enum { BY_TS, BY_TIE, BY_TEXT, BY_ORDER = INT32_MAX }; /* the words of a text follow BY_TEXT */

SEA_HOT bool is_before(const struct sea_sort_place *a, const struct sea_sort_place *b, bool uses_text)
{
    return a->ts != b->ts ? a->ts < b->ts : sea_breaks_tie(a->record, b->record, uses_text);
}

/* Two sorted stretches that meet at `middle`. */
static void merge(const struct sea_sort_place *left, const struct sea_sort_place *middle,
                  const struct sea_sort_place *end, struct sea_sort_place *out, bool uses_text)
{
    const struct sea_sort_place *right = middle;
    while (left < middle && right < end) {
        bool takes_right = is_before(right, left, uses_text);
        *out++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(out, left < middle ? left : right, (size_t)(middle - left + (end - right)) * sizeof(*out));
}

static void merge_stretches(struct sea_sort_place **places, struct sea_sort_place **spare, size_t *ends, bool uses_text)
{
    for (size_t stretches = arrlenu(ends); stretches > 1; stretches = (stretches + 1) / 2) {
        struct sea_sort_place *from = *places;
        for (size_t i = 0, start = 0; i < stretches; i += 2) {
            size_t end = ends[SEA_MIN(i + 1, stretches - 1)];
            merge(from + start, from + ends[i], from + end, *spare + start, uses_text);
            start = ends[i / 2] = end;
        }
        *places = *spare;
        *spare = from;
    }
}

/* Places whose keys are equal before one word, which they have as `ts`. */
struct group {
    struct sea_sort_place *first;
    size_t count;
    int word;
};

static void insert_each(struct sea_sort_place *places, size_t count, bool uses_text)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        struct sea_sort_place place = places[sorted];
        size_t index = sorted;
        for (; index && is_before(&place, &places[index - 1], uses_text); index--)
            places[index] = places[index - 1];
        places[index] = place;
    }
}

/* Eight bytes of a text, the first as the highest, with zeros after its end. Records are padded to whole words. */
static uint64_t text_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof(word));
    uint64_t zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
    return __builtin_bswap64(word & (zeros ^ (zeros - 1)));
}

/* For a group whose words are all equal. */
static void take_next_word(struct group *group, bool uses_text)
{
    bool has_text = group->word == BY_TIE ? uses_text : (uint8_t)group->first->ts;
    int word = group->word = group->word == BY_TS || has_text ? group->word + 1 : BY_ORDER;
    for (struct sea_sort_place *place = group->first; place < group->first + group->count; place++) {
        const struct sea_sort_record *record = place->record;
        place->ts = word == BY_TIE     ? record->key.tie
                    : word == BY_ORDER ? (int64_t)record->key.order ^ INT64_MIN
                                       : (int64_t)text_word(record->rest + 8 * (size_t)(word - BY_TEXT)) ^ INT64_MIN;
    }
}

/* Orders a group by the highest bits in which its words differ, and lists the parts that need more. */
static void split(struct group group, struct sea_sort_place *spare, struct group **groups, bool uses_text)
{
    struct sea_sort_place *places = group.first;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < group.count; i++) {
        least = SEA_MIN(least, places[i].ts);
        most = SEA_MAX(most, places[i].ts);
    }
    uint64_t range = (uint64_t)most - (uint64_t)least;
    if (!range) {
        if (group.word == BY_ORDER)
            return;
        take_next_word(&group, uses_text);
        arrput(*groups, group);
        return;
    }
    int bits = SEA_MIN(64 - __builtin_clzll(group.count), MOST_RADIX_BITS);
    int shift = SEA_MAX(64 - __builtin_clzll(range) - bits, 0);
    size_t parts = (size_t)(range >> shift) + 1, next[1 << MOST_RADIX_BITS];
    memset(next, 0, parts * sizeof(*next));
    for (size_t i = 0; i < group.count; i++)
        next[((uint64_t)places[i].ts - (uint64_t)least) >> shift]++;
    for (size_t part = 0, start = 0, count; part < parts; next[part++] = start, start += count)
        if ((count = next[part]) > MOST_INSERTED)
            arrput(*groups, ((struct group){ places + start, count, group.word }));
    memcpy(spare, places, group.count * sizeof(*places));
    for (size_t i = 0; i < group.count; i++)
        places[next[((uint64_t)spare[i].ts - (uint64_t)least) >> shift]++] = spare[i];
    for (size_t part = 0, start = 0; part < parts; start = next[part++])
        if (next[part] - start - 2 <= MOST_INSERTED - 2)
            insert_each(places + start, next[part] - start, uses_text);
}

void sea_sort_places(struct sea_sort_place **places, struct sea_sort_place **spare, bool uses_text)
{
    size_t count = arrlenu(*places), most_stretches = count / SHORTEST_MEAN_STRETCH + 1, *ends = NULL;
    for (size_t i = 1; i <= count && arrlenu(ends) <= most_stretches; i++)
        if (i == count || is_before(&(*places)[i], &(*places)[i - 1], uses_text))
            arrput(ends, i);
    if (arrlenu(ends) > 1)
        arrsetlen(*spare, count);
    struct group *groups = NULL;
    if (arrlenu(ends) <= most_stretches)
        merge_stretches(places, spare, ends, uses_text);
    else
        arrput(groups, ((struct group){ *places, count, BY_TS }));
    while (arrlen(groups))
        split(arrpop(groups), *spare, &groups, uses_text);
    arrfree(groups);
    arrfree(ends);
}
