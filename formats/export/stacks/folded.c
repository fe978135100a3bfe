/* Folded stacks: a line for each path, "outer;inner WEIGHT", in nanoseconds or bytes. */
#include "formats/export/stacks/flame.h"

#include <inttypes.h>

static void put_stacks(const struct sea_export *job, char **out, const struct sea_flame *flame)
{
    const char **names = NULL;
    enum sea_weight chosen = sea_export_option(job, &sea_allocations_option) ? SEA_WEIGHT_BYTES : SEA_WEIGHT_TIME;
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
    bool weighs_bytes = sea_export_option(job, &sea_allocations_option);
    return sea_export_flame(job, !weighs_bytes, weighs_bytes, put_stacks, error);
}

const struct sea_format sea_format_folded = { .name = "folded",
                                              .extension = ".folded",
                                              .help = "stacks, for flame graphs",
                                              .write = write_folded,
                                              .holds = SEA_TYPE_BIT(SEA_SLICE),
                                              .options = { &sea_allocations_option },
                                              .takes_statistics = true };
