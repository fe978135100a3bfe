/* Folded stacks: a line for each path, "outer;inner WEIGHT", in nanoseconds or bytes. */
#include "formats/export/stacks/flame.h"

#include <inttypes.h>

static void put_stacks(const struct sea_export *job, char **out, const struct sea_flame *flame)
{
    const char **names = NULL;
    for (const struct sea_flame_node *node = sea_map_first(&flame->nodes); node; node = sea_map_next(node)) {
        int64_t weight = node->weights[job->weighs_allocations ? SEA_WEIGHT_BYTES : SEA_WEIGHT_TIME];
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

int sea_export_folded(const struct sea_export *job, struct sea_error *error)
{
    return sea_export_flame(job, !job->weighs_allocations, job->weighs_allocations, put_stacks, error);
}
