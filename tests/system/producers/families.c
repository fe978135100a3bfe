/* Each family of ITT calls but tasks and their kin, which are in tasks.c. */
#include "scenario.h"

#include <legacy/ittnotify.h>

enum { THREADS = 4, STEPS = 1000 };

static void *step_counters(void *counter)
{
    for (int i = 0; i < STEPS; i++) {
        __itt_counter_inc(counter);
        __itt_counter_inc_delta(counter, 5);
        __itt_counter_dec(counter);
        __itt_counter_dec_delta(counter, 2);
        __itt_counter_inc_v3(domain, name_of("by name"));
        __itt_counter_inc_delta_v3(domain, name_of("by name"), 4);
        __itt_counter_dec_v3(domain, name_of("by name"));
        __itt_counter_dec_delta_v3(domain, name_of("by name"), 2);
    }
    return NULL;
}

static void shared_counters(void)
{
    __itt_counter counter = __itt_counter_create("shared", "test");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(step_counters, counter);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    __itt_counter_destroy(counter);
}

#define EACH_TYPE(X) \
    X(u64, uint64_t, UINT64_MAX) \
    X(s64, int64_t, INT64_MIN + 1) \
    X(u32, uint32_t, UINT32_MAX) \
    X(s32, int32_t, -32) \
    X(u16, uint16_t, 65535) \
    X(s16, int16_t, -16) \
    X(float, float, 0.5F) \
    X(double, double, -0.25)

static void typed_counters(void)
{
#define SET(name, type, value) \
    __itt_counter_set_value(__itt_counter_create_typed(#name, "test", __itt_metadata_##name), &(type){ value });
    EACH_TYPE(SET)
    __itt_counter described = __itt_counter_create_v3(domain, "bandwidth", __itt_metadata_u32);
    __itt_context_metadata facts[] = { { __itt_context_unitsA, "MB/s" },
                                       { __itt_context_max_val, &(uint64_t){ 900 } } };
    __itt_bind_context_metadata_to_counter(described, 2, facts);
    __itt_counter_set_value_v3(described, &(uint32_t){ 450 });
}

static void histograms(void)
{
    __itt_histogram *histogram = __itt_histogram_create(domain, "sizes", __itt_metadata_u16, __itt_metadata_double);
    __itt_histogram_submit(histogram, 2, (uint16_t[]){ 8, 16 }, (double[]){ 0.5, 1.5 });
}

static void metadata(void)
{
    begin("typed");
#define ADD(name, type, value) \
    __itt_metadata_add(domain, __itt_null, name_of(#name), __itt_metadata_##name, 1, &(type){ value });
    EACH_TYPE(ADD)
    __itt_metadata_add(domain, __itt_null, name_of("list"), __itt_metadata_s32, 2, ((int32_t[]){ 7, -7 }));
    __itt_metadata_str_add(domain, __itt_null, name_of("text"), "hello, world", 5);
    __itt_formatted_metadata_add(domain, name_of("%s is %d"), "answer", 42);
    __itt_domain *onednn = __itt_domain_create("dnnl::primitive::execute");
    if (onednn)
        __itt_formatted_metadata_add(onednn, name_of("%s"), "cpu,reorder,,2x3");
    end();

    __itt_id id = __itt_id_make(&id, 1);
    __itt_task_begin_overlapped(domain, id, __itt_null, name_of("by id"));
    __itt_metadata_add(domain, id, name_of("size"), __itt_metadata_u32, 1, &(uint32_t){ 3 });
    __itt_formatted_metadata_add_overlapped(domain, id, name_of("%.1f"), 2.5);
    __itt_task_end_overlapped(domain, id);
}

static void scopes(void)
{
    const char *names[] = { NULL, "global", "process", "thread", "task", "marker" };
    begin("holder");
    for (__itt_scope scope = __itt_scope_global; scope < __itt_scope_marker; scope++)
        __itt_marker(domain, __itt_null, name_of("flag"), scope);
    for (__itt_scope scope = __itt_scope_global; scope <= __itt_scope_marker; scope++)
        __itt_metadata_add_with_scope(domain, scope, name_of(names[scope]), __itt_metadata_s32, 1,
                                      &(int32_t){ (int32_t)scope });
    __itt_metadata_str_add_with_scope(domain, __itt_scope_task, name_of("note"), "text", 0);
    end();
}

static void objects(void)
{
    __itt_id object = __itt_id_make((void *)0x1000, 7), for_task = __itt_id_make((void *)0x2000, 0);
    __itt_id_create(domain, object);
    __itt_metadata_str_add(domain, object, name_of("state"), "empty", 0);
    __itt_metadata_str_add(domain, object, name_of("state"), "full", 0);
    __itt_id_destroy(domain, object);
    __itt_id_create(domain, for_task);
    __itt_task_begin(domain, for_task, __itt_null, name_of("no object"));
    end();
    __itt_id_destroy(domain, for_task);
}

static pthread_barrier_t turn;
static int lock, legacy_lock, fast_lock;

static void *wait_for_locks(void *unused)
{
    __itt_thread_set_name("waiter");
    begin("needs it");
    __itt_sync_prepare(&lock);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    __itt_sync_acquired(&lock);
    end();
    __itt_sync_rename(&lock, "renamed");
    __itt_sync_prepare(&lock);
    __itt_sync_cancel(&lock);
    return unused;
}

static void locks(void)
{
    pthread_barrier_init(&turn, NULL, 2);
    __itt_thr_name_set("holder and more", 6);
    __itt_sync_create(&lock, "mutex", "queue lock", 0);
    __itt_sync_acquired(&lock);
    pthread_t waiter = start_thread(wait_for_locks, NULL);
    pthread_barrier_wait(&turn);
    __itt_sync_releasing(&lock);
    pthread_barrier_wait(&turn);
    pthread_join(waiter, NULL);
    __itt_sync_destroy(&lock);

    __itt_notify_sync_name(&legacy_lock, "type", 4, "legacy", 6, 0);
    __itt_notify_sync_prepare(&legacy_lock);
    __itt_notify_sync_acquired(&legacy_lock);
    __itt_notify_sync_releasing(&legacy_lock);
    __itt_sync_set_name(&fast_lock, "spin lock", NULL, 0);
    __itt_fsync_prepare(&fast_lock);
    task("helps meanwhile");
    __itt_notify_sync_cancel(&fast_lock);
}

static __itt_heap_function pool;

static void *give_back(void *block)
{
    __itt_heap_free_begin(pool, block);
    __itt_heap_free_end(pool, block);
    return NULL;
}

static void allocate(void *block, size_t bytes)
{
    __itt_heap_allocate_begin(pool, bytes, 0);
    __itt_heap_allocate_end(pool, &block, bytes, 0);
}

static void reallocate(void *block, void *moved, size_t bytes)
{
    __itt_heap_reallocate_begin(pool, block, bytes, 0);
    __itt_heap_reallocate_end(pool, block, &moved, bytes, 0);
}

static void heap(void)
{
    pool = __itt_heap_function_create("pool", "test");
    begin("outer");
    allocate((void *)0x100, 100);
    begin("inner");
    allocate((void *)0x200, 20);
    reallocate((void *)0x200, (void *)0x300, 50);
    reallocate((void *)0x300, NULL, 5000);
    end();
    allocate((void *)0x400, 3);
    end();
    run_in_thread(give_back, (void *)0x300);
    give_back((void *)0x999);
}

static void empty_blocks(void)
{
    pool = __itt_heap_function_create("pool", "test");
    allocate((void *)0x100, 0);
    allocate((void *)0x200, 0);
    run_in_thread(give_back, (void *)0x100);
    allocate((void *)0x100, 8);
    reallocate((void *)0x100, (void *)0x300, 0);
}

static void *ignored(void *is_legacy)
{
    if (is_legacy)
        __itt_thr_ignore();
    else
        __itt_thread_ignore();
    task("of an ignored thread");
    return NULL;
}

static void control(void)
{
    begin("around");
    __itt_pause();
    task("while paused");
    __itt_resume();
    __itt_pause_scoped(__itt_collection_scope_offload);
    task("offload only");
    __itt_resume_scoped(__itt_collection_scope_offload);
    end();
    domain->flags = 0;
    task("switched off");
    domain->flags = 1;
    run_in_thread(ignored, NULL);
    run_in_thread(ignored, &domain);
    task("last");
    __itt_detach();
    __itt_resume();
    task("after detach");
    puts(__itt_api_version());
}

static void modules(void)
{
    __itt_module_load((void *)0x10000, (void *)0x10400, "/lib/plugin.so");
    __itt_module_unload((void *)0x10000);
    __itt_module_object module = { .module_id = { 1, 2, 0 }, .module_name = "kernel.bin", .module_size = 64 };
    __itt_module_load_with_sections(&module);
    __itt_module_unload_with_sections(&module);
}

static void meaningless(void)
{
    __itt_suppress_push(__itt_suppress_all_errors);
    __itt_suppress_pop();
    __itt_model_site_beginA("site");
    CHECK(__itt_stack_caller_create());
}

SCENARIOS(SCENARIO(shared_counters), SCENARIO(typed_counters), SCENARIO(histograms), SCENARIO(metadata),
          SCENARIO(scopes), SCENARIO(objects), SCENARIO(locks), SCENARIO(heap), SCENARIO(empty_blocks),
          SCENARIO(control), SCENARIO(modules), SCENARIO(meaningless))
