/* When and where an event lies, if not now and on its thread: clock domains and tracks. */
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/emit.h"

static struct itt_track_group *track_group_create(struct itt_string *name, int type)
{
    struct itt_string *own_name = sea_own_string(sea_string_text(name));
    struct itt_track_group *group =
        sea_handle_for((struct sea_handle_key){ SEA_HANDLE_TRACK_GROUP, { sea_defined_string_id(own_name) } });
    if (group) {
        group->name = own_name;
        group->type = type;
    }
    return group;
}

static struct itt_track *track_create(struct itt_track_group *group, struct itt_string *name, int type)
{
    if (!name)
        sea_tally(SEA_TALLY_NULL_HANDLE);
    struct itt_string *own_name = sea_own_string(sea_string_text(name));
    struct sea_track_definition definition = { sea_defined_string_id(own_name),
                                               group ? sea_defined_string_id(group->name) : 0 };
    struct sea_entry *entry = sea_intern(SEA_DEFINE_TRACK, &definition, sizeof(definition), NULL);
    if (!entry)
        return NULL;
    struct itt_track *track = sea_object_of(entry);
    *track = (struct itt_track){ own_name, group, type, (int)entry->id, NULL, NULL };
    return track;
}

static void set_track(const struct itt_track *track)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    thread->track = track ? (uint32_t)track->id : 0;
    sea_thread_choose_paths(thread);
    sea_leave(thread);
}

const struct sea_binding sea_timeline_bindings[] = {
    SEA_BIND_AS(get_timestamp, sea_os_monotonic_ns),
    SEA_BIND_AS(clock_domain_create, sea_clock_domain_create),
    SEA_BIND_AS(clock_domain_reset, sea_clock_domain_reset),
    SEA_BIND(track_group_create),
    SEA_BIND(track_create),
    SEA_BIND(set_track),
    { 0 },
};
