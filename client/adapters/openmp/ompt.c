/* A tool for OMPT, as OpenMP 5 defines it. LLVM's and Intel's runtimes look for ompt_start_tool() when they start. */
#include "client/adapters/openmp/ompt.h"

#include "client/adapters/openmp/sites.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { BEGIN = 1, END = 2 };
enum { INITIAL_TASK = 1, EXPLICIT_TASK = 4 };

union data {
    uint64_t value;
    void *pointer;
};

struct implicit_task {
    struct sea_omp_member member;
    const void *code;
    struct implicit_task *outer;
    bool is_running;
};

struct task {
    sea_handle site;
    uint64_t shared;
    bool has_dependences;
    unsigned references; /* its own, and one for each task that depends on it */
    size_t awaited_count;
    struct task **awaited;
};

struct region {
    struct sea_omp_region region;
    const void *code;
};

static const void *runtime;
static SEA_THREAD_LOCAL struct implicit_task *implicit_task;

bool sea_openmp_is_traced(const void *address)
{
    Dl_info asked, traced;
    return runtime && dladdr(address, &asked) && dladdr(runtime, &traced) && asked.dli_fbase == traced.dli_fbase;
}

static const void *call_before(const void *return_address)
{
    return return_address ? (const char *)return_address - 1 : NULL;
}

static void on_parallel_begin(union data *task, const void *frame, union data *parallel, unsigned threads, int flags,
                              const void *code)
{
    (void)task, (void)frame, (void)threads, (void)flags;
    struct region *region = parallel->pointer = malloc(sizeof(*region));
    if (region)
        *region = (struct region){ sea_omp_begin_region(call_before(code)), code };
}

static void on_parallel_end(union data *parallel)
{
    struct region *region = parallel->pointer;
    if (region)
        sea_end(region->region.parallel);
    free(region);
    parallel->pointer = NULL;
}

static void stop_work(struct implicit_task *task)
{
    if (task->is_running)
        sea_end(task->member.region.work);
    task->is_running = false;
}

/* A worker hears of its task's end only when the next region begins, so it has a copy of the region. */
static void on_implicit_task(int endpoint, union data *parallel, union data *data, unsigned threads, unsigned index,
                             int flags)
{
    (void)threads;
    if (flags & INITIAL_TASK)
        return;
    struct implicit_task *task = implicit_task;
    if (endpoint == END && task) {
        stop_work(task);
        implicit_task = task->outer;
        free(task);
    } else if (endpoint == BEGIN && parallel && parallel->pointer && (task = malloc(sizeof(*task)))) {
        const struct region *region = parallel->pointer;
        *task = (struct implicit_task){ { region->region }, region->code, implicit_task, .is_running = true };
        implicit_task = task;
        data->pointer = NULL;
        sea_omp_begin_work(&task->member, index);
    }
}

/* The sites of the waits, tasks and worksharing constructs that are open, as an end may come with another address. */
enum { MAX_OPEN = 256 };
static SEA_THREAD_LOCAL struct open_site {
    sea_handle site;
    const struct task *task; /* only to compare, as an untied task may have ended on another thread */
} open_sites[MAX_OPEN];
static SEA_THREAD_LOCAL unsigned open_count;

static bool remember(sea_handle site, const struct task *task)
{
    if (open_count++ >= MAX_OPEN)
        return false;
    open_sites[open_count - 1] = (struct open_site){ site, task };
    return true;
}

static void end_remembered(void)
{
    if (open_count && --open_count < MAX_OPEN)
        sea_end(open_sites[open_count].site);
}

static void on_wait(int kind, int endpoint, union data *parallel, union data *data, const void *code)
{
    enum { IMPLICIT = 2, TASKWAIT = 5, TASKGROUP = 6, REDUCTION = 7, END_OF_PARALLEL = 9 };
    (void)parallel, (void)data;
    if (kind == REDUCTION)
        return;
    if (endpoint == END) {
        end_remembered();
        return;
    }
    struct implicit_task *task = implicit_task;
    bool is_for_tasks = kind == TASKWAIT || kind == TASKGROUP;
    /* Before OpenMP 5.1, only the address tells a region's last barrier from a loop's. */
    bool is_join = task && (kind == END_OF_PARALLEL || (kind == IMPLICIT && (!code || code == task->code)));
    sea_handle site = is_join ? task->member.region.join
                              : sea_omp_site(is_for_tasks ? SEA_OMP_TASKWAIT : SEA_OMP_BARRIER, call_before(code));
    if (is_join)
        stop_work(task);
    if (remember(site, NULL))
        sea_omp_begin_barrier(task && !is_for_tasks ? &task->member : NULL, site);
}

static _Atomic bool is_called_by_gcc;

void sea_omp_note_gcc(void)
{
    is_called_by_gcc = true;
}

static void on_work(int kind, int endpoint, union data *parallel, union data *task, uint64_t count, const void *code)
{
    enum { SECTIONS = 2, SINGLE = 3, FIRST_SCHEDULED_LOOP = 10 };
    (void)parallel, (void)task, (void)count;
    /* GCC's code does not tell the runtime where every such construct ends. */
    if (is_called_by_gcc || (kind > SINGLE && kind < FIRST_SCHEDULED_LOOP))
        return;
    if (endpoint == END) {
        end_remembered();
        return;
    }
    sea_handle site = sea_omp_site(kind == SECTIONS ? SEA_OMP_SECTIONS
                                   : kind == SINGLE ? SEA_OMP_SINGLE
                                                    : SEA_OMP_LOOP,
                                   call_before(code));
    if (remember(site, NULL))
        sea_begin(site);
}

/* A task may complete while the runtime tells another thread of a dependence on it. */
static pthread_mutex_t dependences = PTHREAD_MUTEX_INITIALIZER;

static void release(struct task *task)
{
    if (--task->references == 0)
        free(task);
}

static void on_task_create(union data *parent, const void *frame, union data *data, int flags, int has_dependences,
                           const void *code)
{
    (void)parent, (void)frame;
    struct task *task = data->pointer = flags & EXPLICIT_TASK ? malloc(sizeof(*task)) : NULL;
    if (task)
        *task = (struct task){ sea_omp_site(SEA_OMP_TASK, call_before(code)), 0, has_dependences, 1 };
}

static void on_dependence(union data *first, union data *second)
{
    pthread_mutex_lock(&dependences);
    struct task *before = first->pointer, *after = second->pointer;
    struct task **awaited = before && after && before->has_dependences && after->has_dependences
                                ? realloc(after->awaited, (after->awaited_count + 1) * sizeof(void *))
                                : NULL;
    if (awaited) {
        after->awaited = awaited;
        awaited[after->awaited_count++] = before;
        before->references++;
    }
    pthread_mutex_unlock(&dependences);
}

static void begin_task(struct task *task)
{
    if (!remember(task->site, task))
        return;
    sea_begin(task->site);
    if (!task->has_dependences)
        return;
    task->shared = sea_region_share();
    for (size_t i = 0; i < task->awaited_count; i++)
        if (task->awaited[i]->shared)
            sea_depends_on(task->awaited[i]->shared);
}

static void forget_task(union data *data)
{
    struct task *task = data->pointer;
    bool is_shared = task->has_dependences;
    if (is_shared)
        pthread_mutex_lock(&dependences);
    data->pointer = NULL;
    for (size_t i = 0; i < task->awaited_count; i++)
        release(task->awaited[i]);
    free(task->awaited);
    release(task);
    if (is_shared)
        pthread_mutex_unlock(&dependences);
}

static void on_task_schedule(union data *prior, int status, union data *next)
{
    enum { YIELD = 2, EARLY_FULFILL = 5, LATE_FULFILL = 6, SWITCH = 7, TASKWAIT_COMPLETE = 8 };
    if (status == EARLY_FULFILL || status == LATE_FULFILL || status == TASKWAIT_COMPLETE)
        return;
    struct task *left = prior ? prior->pointer : NULL, *entered = next ? next->pointer : NULL;
    bool is_finished = status != YIELD && status != SWITCH, goes_back = is_finished || !entered;
    for (unsigned i = open_count < MAX_OPEN ? open_count : MAX_OPEN; !goes_back && i--;)
        goes_back = open_sites[i].task == entered;
    if (!goes_back)
        begin_task(entered);
    else if (left && open_count && (open_count > MAX_OPEN || open_sites[open_count - 1].task == left))
        end_remembered();
    if (left && is_finished)
        forget_task(prior);
}

SEA_THREAD_LOCAL bool sea_omp_is_testing_lock;

static void report_lock(sea_lock_event event, int kind, uint64_t lock, const void *code)
{
    enum { LOCK = 1, NESTED_LOCK = 3, CRITICAL = 5 };
    if (!sea_omp_is_testing_lock && (kind == LOCK || kind == NESTED_LOCK || kind == CRITICAL))
        sea_lock_step(event, (const void *)(uintptr_t)lock,
                      sea_omp_site(kind == CRITICAL ? SEA_OMP_CRITICAL : SEA_OMP_LOCK, call_before(code)));
}

static void on_acquiring(int kind, unsigned hint, unsigned implementation, uint64_t lock, const void *code)
{
    (void)hint, (void)implementation;
    report_lock(SEA_LOCK_WAITING, kind, lock, code);
}

static void on_acquired(int kind, uint64_t lock, const void *code)
{
    report_lock(SEA_LOCK_ACQUIRED, kind, lock, code);
}

static void on_released(int kind, uint64_t lock, const void *code)
{
    report_lock(SEA_LOCK_RELEASING, kind, lock, code);
}

static void on_acquired_again(int endpoint, uint64_t lock, const void *code)
{
    if (endpoint == BEGIN)
        report_lock(SEA_LOCK_ACQUIRED, 1, lock, code);
}

typedef void (*callback)(void);

static int initialize(callback (*look_up)(const char *name))
{
    static const callback callbacks[] = {
        [3] = (callback)on_parallel_begin, [4] = (callback)on_parallel_end,  [5] = (callback)on_task_create,
        [6] = (callback)on_task_schedule,  [7] = (callback)on_implicit_task, [16] = (callback)on_wait,
        [17] = (callback)on_released,      [19] = (callback)on_dependence,   [20] = (callback)on_work,
        [26] = (callback)on_acquiring,     [27] = (callback)on_acquired,     [28] = (callback)on_acquired_again,
    };
    int (*set)(int, callback) = (int (*)(int, callback))look_up("ompt_set_callback");
    for (size_t i = 0; set && i < sizeof(callbacks) / sizeof(*callbacks); i++)
        if (callbacks[i])
            set((int)i, callbacks[i]);
    return set != NULL;
}

static void finalize(void)
{
}

SEA_EXPORT void *ompt_start_tool(unsigned version, const char *description);
void *ompt_start_tool(unsigned version, const char *description)
{
    (void)version;
    static struct {
        callback initialize, finalize;
        union data data;
    } tool = { (callback)initialize, finalize };
    runtime = description;
    return &tool;
}
