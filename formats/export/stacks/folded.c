/* Folded stacks: a line for each path, "outer;inner WEIGHT", in nanoseconds or bytes. */
#include "formats/export/stacks/flame.h"

#include <inttypes.h>

static void put_stacks(const struct sea_export *job, char **out, const struct sea_flame *flame)
{
    const char **names = NULL;
    enum sea_weight chosen = sea_chosen_weight(job);
    for (const struct sea_flame_node *node = sea_map_first(&flame->nodes); node; node = sea_map_next(node)) {
        int64_t weight = node->weights[chosen];
        if (!weight)
            continue;
        for (const struct sea_flame_node *each = node; each; each = each->parent)
            arrput(names, each->frame->name);
        while (arrlen(names)) {
            sea_append_escaped(out, arrpop(names), ";");
            arrput(*out, arrlen(names) ? ';' : ' ');
        }
        sea_append_format(out, "%" PRId64 "\n", weight);
        sea_export_flush(job, out);
    }
    arrfree(names);
}

static int write_folded(const struct sea_export *job, struct sea_error *error)
{
    return sea_export_flame(job, false, put_stacks, error);
}

const struct sea_format sea_format_folded = { .name = "folded",
                                              .extension = ".folded",
                                              .help = "stacks, for flame graphs",
                                              .write = write_folded,
                                              .holds = SEA_TYPE_BIT(SEA_SLICE),
                                              .options = { &sea_allocations_option, &sea_cpu_option,
                                                           &sea_blocked_option },
                                              .takes_statistics = true };
