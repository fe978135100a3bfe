#include "analysis/profile/main_loop.h"

#include "base/memory.h"

enum { LEAST_ROUNDS = 5 };

struct share {
    int64_t imports;
    bool is_passed; /* it is repeated or an import, or within one that is */
};

static bool is_import(const struct sea_node *node)
{
    return strcmp(node->key->name, "_find_and_load") == 0;
}

static struct share *share_out(const struct sea_profile *tree)
{
    struct share *shares = sea_zalloc(arrlenu(tree->nodes) * sizeof(*shares));
    for (size_t i = arrlenu(tree->nodes); i-- > 1;) {
        const struct sea_node *node = tree->nodes[i];
        shares[i].imports = is_import(node) ? node->total : SEA_MIN(shares[i].imports, node->total);
        sea_accumulate(&shares[node->parent->index].imports, shares[i].imports);
    }
    for (size_t i = 1; i < arrlenu(tree->nodes); i++) {
        const struct sea_node *node = tree->nodes[i];
        shares[i].is_passed = shares[node->parent->index].is_passed || node->count >= LEAST_ROUNDS || is_import(node) ||
                              node->is_off_thread;
    }
    return shares;
}

static int longest_first(const void *left, const void *right)
{
    const struct sea_loop_call *a = left, *b = right;
    return a->time != b->time ? (a->time < b->time ? 1 : -1) : a->node->index < b->node->index ? -1 : 1;
}

/* The calls that `caller` makes in a loop. */
static struct sea_main_loop loop_in(const struct sea_node *caller, const struct share *shares)
{
    struct sea_main_loop loop = { caller };
    SEA_EACH(child, caller->children) {
        if ((*child)->is_off_thread || (*child)->count / LEAST_ROUNDS < SEA_MAX(caller->count, 1))
            continue;
        arrput(loop.calls, ((struct sea_loop_call){ *child, (*child)->total - shares[(*child)->index].imports }));
        sea_accumulate(&loop.time, arrlast(loop.calls).time);
    }
    if (loop.calls)
        qsort(loop.calls, arrlenu(loop.calls), sizeof(*loop.calls), longest_first);
    return loop;
}

static bool take_if_above(struct sea_main_loop *best, struct sea_main_loop other, int64_t least)
{
    bool is_taken = other.time > least;
    arrfree(*(is_taken ? &best->calls : &other.calls));
    if (is_taken)
        *best = other;
    return is_taken;
}

struct sea_main_loop sea_find_main_loop(const struct sea_profile *tree)
{
    struct share *shares = share_out(tree);
    struct sea_main_loop best = { 0 };
    SEA_EACH(node, tree->nodes)
        if (!shares[(*node)->index].is_passed)
            take_if_above(&best, loop_in(*node, shares), best.time);
    /* A loop over epochs has nearly all its time in the loop over steps. */
    while (best.calls && take_if_above(&best, loop_in(best.calls->node, shares), best.time - best.time / 10))
        continue;
    best.imports = shares->imports;
    best.thread_time = tree->covered[0] - best.imports;
    free(shares);
    return best;
}
