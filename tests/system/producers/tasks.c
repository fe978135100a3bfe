/* Tasks and their kin: ids, relations, regions, frames, events, other clocks and other tracks. */
#include "scenario.h"

#include <legacy/ittnotify.h>

static __itt_id id_of(uintptr_t number)
{
    return __itt_id_make((void *)number, 0);
}

static void *work_for_parent(void *unused)
{
    __itt_task_begin(domain, id_of(3), id_of(2), name_of("child"));
    end();
    __itt_task_end_overlapped(domain, id_of(4));
    return unused;
}

static void parents(void)
{
    __itt_task_group(domain, id_of(1), __itt_null, name_of("group"));
    __itt_task_begin(domain, id_of(2), id_of(1), name_of("parent"));
    __itt_task_begin_overlapped(domain, id_of(4), __itt_null, name_of("handed over"));
    __itt_task_begin_overlapped(domain, id_of(5), __itt_null, name_of("never ended"));
    __itt_region_begin(domain, id_of(6), __itt_null, name_of("region"));
    run_in_thread(work_for_parent, NULL);
    end();
    __itt_region_end(domain, id_of(6));
}

static void *be_related(void *unused)
{
    for (uintptr_t kind = 0; kind <= __itt_relation_is_predecessor_to; kind++) {
        char name[16];
        snprintf(name, sizeof(name), "tail %d", (int)kind);
        __itt_task_begin(domain, id_of(10 + kind), __itt_null, name_of(name));
        end();
    }
    return unused;
}

/* Each relation is made before its tail exists. */
static void relations(void)
{
    __itt_task_begin(domain, id_of(1), __itt_null, name_of("head"));
    for (uintptr_t kind = 0; kind <= __itt_relation_is_predecessor_to; kind += 4) {
        __itt_relation_add(domain, id_of(1), (__itt_relation)kind, id_of(10 + kind));
        __itt_relation_add_to_current(domain, (__itt_relation)(kind + 1), id_of(11 + kind));
        __itt_relation_add_ex(domain, NULL, 0, id_of(1), (__itt_relation)(kind + 2), id_of(12 + kind));
        __itt_relation_add_to_current_ex(domain, NULL, 0, (__itt_relation)(kind + 3), id_of(13 + kind));
    }
    end();
    run_in_thread(be_related, NULL);
}

static void frames(void)
{
    __itt_timestamp start = __itt_get_timestamp();
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_end_v3(domain, NULL);
    __itt_frame legacy = __itt_frame_create("legacy");
    __itt_frame_begin(legacy);
    __itt_frame_end(legacy);
    __itt_domain *submitted = __itt_domain_create("submitted");
    CHECK(submitted);
    __itt_frame_submit_v3(submitted, NULL, start, start + 1234);
    printf("%llu\n", (unsigned long long)start);
}

static void events(void)
{
    __itt_event lasting = __itt_event_create("lasting", 7), alone = __itt_event_create("alone", 5);
    __itt_event_start(lasting);
    __itt_event_end(lasting);
    __itt_event_start(alone);
    __itt_event_start(alone);
    __itt_mark_type mark = __itt_mark_create("mark"), global = __itt_mark_create("global mark");
    __itt_mark(mark, "first");
    __itt_mark_off(mark);
    __itt_mark_global(global, "second");
    __itt_mark_global_off(global);
}

static unsigned long long gpu_base = 5000;

static void ITTAPI describe_gpu_clock(__itt_clock_info *info, void *unused)
{
    (void)unused;
    *info = (__itt_clock_info){ .clock_freq = 1000000, .clock_base = gpu_base };
}

/* A tick is a microsecond. Prints the times around the clock's creation and around its reset. */
static void gpu(void)
{
    int64_t times[4] = { now_ns() };
    __itt_clock_domain *clock = __itt_clock_domain_create(describe_gpu_clock, NULL);
    times[1] = now_ns();
    __itt_track_group *group = __itt_track_group_create(name_of("GPU"), __itt_track_group_type_normal);
    __itt_set_track(__itt_track_create(group, name_of("queue 0"), __itt_track_type_normal));
    __itt_task_begin_ex(domain, clock, 5000, __itt_null, __itt_null, name_of("kernel"));
    __itt_task_begin_fn_ex(domain, clock, 5010, __itt_null, __itt_null, gpu);
    __itt_marker_ex(domain, clock, 5015, __itt_null, name_of("halfway"), __itt_scope_track);
    __itt_task_end_ex(domain, clock, 5020);
    __itt_task_end_ex(domain, clock, 5100);
    __itt_set_track(NULL);
    __itt_task_begin_overlapped_ex(domain, clock, 5200, id_of(1), __itt_null, name_of("copy"));
    __itt_task_end_overlapped_ex(domain, clock, 5250, id_of(1));
    __itt_id_create_ex(domain, clock, 5300, id_of(2));
    __itt_id_destroy_ex(domain, clock, 5307, id_of(2));
    __itt_counter_set_value_ex(__itt_counter_create("load", "test"), clock, 5400, &(uint64_t){ 9 });

    usleep(2000);
    gpu_base = 0;
    times[2] = now_ns();
    __itt_clock_domain_reset();
    times[3] = now_ns();
    __itt_marker_ex(domain, clock, 0, __itt_null, name_of("after reset"), __itt_scope_track);
    printf("%lld %lld %lld %lld\n", (long long)times[0], (long long)times[1], (long long)times[2], (long long)times[3]);
}

SCENARIOS(SCENARIO(parents), SCENARIO(relations), SCENARIO(frames), SCENARIO(events), SCENARIO(gpu))
