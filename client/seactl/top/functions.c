/* From the growing weights of a session's sampled stacks to each function's time in one interval. */
#include "client/seactl/top/top.h"

#include "analysis/profile/profile.h"

struct total {
    int64_t self_ns, total_ns;
};

int sea_read_functions(struct sea_reader *reader, struct sea_map *totals, struct sea_top_frame *frame,
                       struct sea_error *error)
{
    struct sea_profile_request request = {
        { SEA_ALL_TIME }, SEA_FLAT, SEA_BY_NAME | SEA_BY_MODULE | SEA_BY_PROCESS, .measure = SEA_MEASURE_CPU
    };
    struct sea_profile *profile;
    if (sea_profile_build(reader, &request, &profile, error) < 0)
        return -1;
    SEA_EACH(each, profile->nodes[0]->children) {
        const struct sea_node *node = *each;
        const struct sea_key *key = node->key;
        char *identity = sea_asprintf("%u/%s/%s", (unsigned)key->upid, key->module ? key->module : "", key->name);
        struct total *before = sea_map_find_or_add(totals, identity, strlen(identity), sizeof(*before));
        free(identity);
        if (node->total > before->total_ns)
            arrput(frame->functions, ((struct sea_top_function){
                                         sea_strdup(key->name), sea_strdup(key->module), sea_strdup(key->process),
                                         key->pid, node->self - before->self_ns, node->total - before->total_ns }));
        *before = (struct total){ node->self, node->total };
    }
    sea_profile_free(profile);
    return 0;
}
