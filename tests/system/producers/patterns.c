/* Sequences that ittnotify.h and jitprofiling.h call valid. */
#include "scenario.h"

#include <dlfcn.h>
#include <jitprofiling.h>
#include <signal.h>

static __itt_id id_of(unsigned number)
{
    return __itt_id_make(domain, number);
}

static void frames(void)
{
    for (unsigned i = 1; i <= 5; i++) {
        __itt_frame_begin_v3(domain, (__itt_id[]){ id_of(i) });
        task("in frame");
        __itt_frame_end_v3(domain, NULL);
    }
    __itt_timestamp began = __itt_get_timestamp();
    __itt_frame_begin_v3(domain, (__itt_id[]){ id_of(9) });
    task("in frame");
    __itt_frame_submit_v3(domain, (__itt_id[]){ id_of(9) }, began, __itt_timestamp_none);
}

static void region_twice(void)
{
    for (int i = 0; i < 2; i++) {
        __itt_region_begin(domain, id_of(1), __itt_null, name_of("region"));
        task("in region");
    }
    __itt_region_end(domain, id_of(1));
}

/* Each capital starts an event and each small letter ends it; a dot is a task. */
static void events(void)
{
    for (const char *step = scenario_arguments[0]; *step; step++) {
        __itt_event event = __itt_event_create((char[]){ (char)(*step | ' ') }, 1);
        if (*step == '.')
            task("task");
        else
            (void)(*step < 'a' ? __itt_event_start(event) : __itt_event_end(event));
    }
}

static void null_clock(void)
{
    __itt_timestamp far = __itt_get_timestamp() + 600000000000;
    __itt_task_begin_ex(domain, NULL, far, __itt_null, __itt_null, name_of("far"));
    __itt_task_end_ex(domain, NULL, far + 1000);
    task("after");
}

static void region_as_parent(void)
{
    for (unsigned i = 1; i <= 3; i++) {
        __itt_region_begin(domain, id_of(i), __itt_null, name_of("inference"));
        __itt_task_begin(domain, __itt_null, id_of(i), name_of("graph"));
        for (int node = 0; node < 2; node++) {
            __itt_task_begin(domain, __itt_null, id_of(i), name_of("node"));
            end();
        }
        end();
        __itt_region_end(domain, id_of(i));
    }
}

static void resumes(void)
{
    task("setup");
    begin("around");
    __itt_resume();
    task("work");
    end();
    __itt_pause();
    task("cleanup");
}

static void begin_spans(void)
{
    __itt_task_begin_overlapped(domain, id_of(1), __itt_null, name_of("request"));
    __itt_region_begin(domain, id_of(2), __itt_null, name_of("region"));
    __itt_frame_begin_v3(domain, (__itt_id[]){ id_of(3) });
}

static void end_spans(void)
{
    __itt_task_end_overlapped(domain, id_of(1));
    __itt_region_end(domain, id_of(2));
    __itt_frame_end_v3(domain, (__itt_id[]){ id_of(3) });
}

static void reuses_ids(void)
{
    begin_spans();
    __itt_task_begin_overlapped(domain, id_of(4), __itt_null, name_of("lasting"));
    checkpoint("begun");
    tasks("flood", 10000);
    end_spans();
    begin_spans();
    checkpoint("reused");
    end_spans();
    __itt_task_end_overlapped(domain, id_of(4));
}

static void *work_for_ever(void *unused)
{
    task("work");
    checkpoint("working");
    pthread_setname_np(pthread_self(), "decoder");
    if (strcmp(scenario_arguments[0], "exits") == 0)
        kill(getpid(), SIGUSR1);
    for (;;)
        pause();
    return unused;
}

static void late_name(void)
{
    sigset_t renamed;
    sigemptyset(&renamed);
    sigaddset(&renamed, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &renamed, NULL);
    start_thread(work_for_ever, NULL);
    sigwait(&renamed, &(int){ 0 });
}

/* Its arguments are steps: load ID AT SIZE, inline ID AT SIZE PARENT, update ID AT SIZE, unload ID, and call AT. */
static void jit(void)
{
    static char *const code = (char *)0x10000; // NOLINT(performance-no-int-to-ptr): no file is mapped there
    void *profiler = dlopen(getenv("INTEL_JIT_PROFILER64"), RTLD_LAZY);
    unsigned (*notify)(iJIT_JVM_EVENT, void *) = dlsym(profiler, "NotifyEvent");
    CHECK(((unsigned (*)(void))dlsym(profiler, "Initialize"))() == iJIT_SAMPLING_ON);
    for (char **step = scenario_arguments; *step; step++) {
        unsigned numbers[4] = { 0 };
        char *rest = strchr(*step, ' '), name[16];
        for (int i = 0; i < 4; i++)
            numbers[i] = (unsigned)strtoul(rest, &rest, 10);
        snprintf(name, sizeof(name), "m%u", numbers[0]);
        iJIT_Method_Load bare;
        memset(&bare, 0xab, sizeof(bare));
        bare.method_id = numbers[0];
        if (strncmp(*step, "load", 4) == 0) {
            notify(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED,
                   &(iJIT_Method_Load){ numbers[0], name, code + numbers[1], numbers[2] });
        } else if (strncmp(*step, "inline", 6) == 0) {
            notify(iJVM_EVENT_TYPE_METHOD_INLINE_LOAD_FINISHED,
                   &(iJIT_Method_Inline_Load){ numbers[0], numbers[3], name, code + numbers[1], numbers[2] });
        } else if (strncmp(*step, "update", 6) == 0) {
            bare.method_load_address = code + numbers[1];
            bare.method_size = numbers[2];
            notify(iJVM_EVENT_TYPE_METHOD_UPDATE, &bare);
        } else if (strncmp(*step, "unload", 6) == 0) {
            notify(iJVM_EVENT_TYPE_METHOD_UNLOAD_START, &bare);
        } else {
            __itt_task_begin_fn(domain, __itt_null, __itt_null, code + numbers[0]);
            end();
        }
    }
}

SCENARIOS(SCENARIO(frames), SCENARIO(region_twice), SCENARIO(events), SCENARIO(null_clock), SCENARIO(region_as_parent),
          SCENARIO(resumes), SCENARIO(reuses_ids), SCENARIO(late_name), SCENARIO(jit))
