/* Instrumented programs for sampling to look into. */
#include "scenario.h"

#include "tests/system/sampled/spin.h"

#include <dlfcn.h>
#include <jitprofiling.h>
#include <sys/mman.h>

FUNCTION static void in_first(void)
{
    SPIN(100);
}

FUNCTION static void in_second(void)
{
    SPIN(100);
}

static void second(void)
{
    begin("second");
    in_second();
    end();
}

static void first(void)
{
    begin("first");
    in_first();
    end();
    execl("/proc/self/exe", "sampled", "second", NULL);
}

/* Two methods take turns at one address. Each keeps a frame record and calls its argument. */
static void recompiles(void)
{
#ifdef __x86_64__
    static const uint8_t calls[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
    static const uint32_t calls[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif
    void *profiler = dlopen(getenv("INTEL_JIT_PROFILER64"), RTLD_LAZY);
    unsigned (*initialize)(void) = dlsym(profiler, "Initialize");
    unsigned (*notify)(iJIT_JVM_EVENT, void *) = dlsym(profiler, "NotifyEvent");
    CHECK(initialize() == iJIT_SAMPLING_ON);
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, calls, sizeof(calls));
    __builtin___clear_cache(code, code + sizeof(calls));
    for (unsigned i = 0; i < 2; i++) {
        notify(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED,
               &(iJIT_Method_Load){ 1000 + i, i ? "new" : "old", code, sizeof(calls), 0, NULL, 0, NULL, "a.js" });
        ((void (*)(void (*)(void)))code)(i ? in_second : in_first);
    }
}

SCENARIOS(SCENARIO(first), SCENARIO(second), SCENARIO(recompiles))
