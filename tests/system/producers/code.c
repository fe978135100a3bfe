/* Addresses: function tasks, call stacks, the real allocator and compiled methods. */
#include "scenario.h"

#include <dlfcn.h>
#include <jitprofiling.h>
#include <sys/mman.h>

static void *volatile kept;

static void task_at(void *address)
{
    __itt_task_begin_fn(domain, __itt_null, __itt_null, address);
    end();
}

// clang-format off
__attribute__((noinline)) static int own_line(void) { return __LINE__; }
// clang-format on

static void function(void)
{
    task_at(own_line);
    printf("%d\n", own_line());
}

__attribute__((noinline)) static void innermost(void)
{
    __itt_task_begin(domain, __itt_null, __itt_null, name_of("allocates"));
    kept = malloc(12345);
    kept = realloc(kept, 23456);
    free(kept);
    kept = calloc(10, 1000);
    __itt_task_end(domain);
    free(kept);
    kept = NULL;
}

__attribute__((noinline)) static void its_caller(void)
{
    innermost();
    kept = NULL;
}

static void stacks(void)
{
    its_caller();
    kept = NULL;
}

/* conda-forge has the JIT API's header but not its static part, which does no more than this. */
static void jit(void)
{
    void *profiler = dlopen(getenv(sizeof(void *) == 8 ? "INTEL_JIT_PROFILER64" : "INTEL_JIT_PROFILER32"), RTLD_LAZY);
    unsigned (*initialize)(void) = dlsym(profiler, "Initialize");
    unsigned (*notify)(iJIT_JVM_EVENT, void *) = dlsym(profiler, "NotifyEvent");
    CHECK(initialize() == iJIT_SAMPLING_ON);
    char *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    LineNumberInfo lines[] = { { 16, 10 }, { 256, 11 } };

    notify(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED,
           &(iJIT_Method_Load){ 1000, "first", code, 256, 2, lines, 0, NULL, "a.js" });
    notify(iJVM_EVENT_TYPE_METHOD_INLINE_LOAD_FINISHED,
           &(iJIT_Method_Inline_Load){ 1001, 1000, "inlined", code + 64, 16, 0, NULL, NULL, "b.js" });
    checkpoint("compiled");
    task_at(code + 8);
    task_at(code + 32);
    task_at(code + 70);
    notify(iJVM_EVENT_TYPE_METHOD_UNLOAD_START, &(iJIT_Method_Load){ .method_id = 1000 });
    notify(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V2,
           &(iJIT_Method_Load_V2){ 1002, "second", code, 128, 0, NULL, NULL, "c.js", "engine" });
    task_at(code + 70);
    notify(iJVM_EVENT_TYPE_METHOD_UPDATE, &(iJIT_Method_Load){ 1002, NULL, code, 128, 2, lines, 0, NULL, NULL });
    task_at(code + 70);
    printf("%lx\n", (unsigned long)code);
}

SCENARIOS(SCENARIO(function), SCENARIO(stacks), SCENARIO(jit))
