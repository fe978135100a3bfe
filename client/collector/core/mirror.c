#include "client/collector/core/mirror.h"

static const struct sea_mirror *mirrors;

void sea_mirror_register(struct sea_mirror *mirror)
{
    mirror->next = mirrors;
    mirrors = mirror;
}

uint32_t sea_always_mirrored_groups(void)
{
    uint32_t groups = 0;
    for (const struct sea_mirror *mirror = mirrors; mirror; mirror = mirror->next)
        if (!mirror->is_on || mirror->is_on())
            groups |= mirror->groups;
    return groups;
}

bool sea_mirror_record(const struct sea_thread *thread, const struct sea_record *record)
{
    uint32_t group = sea_record_group(record->kind, record->variant);
    bool is_wanted = sea_wants(thread, group, sea_label_domain(record->label));
    for (const struct sea_mirror *mirror = mirrors; mirror; mirror = mirror->next)
        if (mirror->groups ? mirror->groups & SEA_GROUP_BIT(group) : is_wanted && thread->groups & SEA_GROUPS_MIRRORED)
            mirror->write(record, thread->depth);
    return is_wanted || !(thread->always_mirrored & SEA_GROUP_BIT(group));
}

void sea_mirror_unwind(const struct sea_thread *thread, uint32_t depth)
{
    for (const struct sea_mirror *mirror = mirrors; mirror; mirror = mirror->next)
        for (uint32_t open = thread->depth; open > depth && mirror->groups & SEA_GROUP_BIT(SEA_GROUP_TASK); open--)
            mirror->write(&(struct sea_record){ SEA_RECORD_TASK_END, .label = thread->stack[open - 1] }, open);
}
