/* libseatrace-loader.so: ITT's static part opens one path, and no collector serves both glibc and musl. Either can load
 * this library, which has no TLS and imports only what both have. It passes ITT's entry points on to the collector
 * beside it that the process can load. Events do not come through here, except the JIT API's. */
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define SEA_EXPORT __attribute__((visibility("default")))

/* The versions from before glibc 2.34. musl ignores versions. */
#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif
__asm__(".symver dladdr, dladdr@" OLDEST_GLIBC "\n.symver dlerror, dlerror@" OLDEST_GLIBC "\n"
        ".symver dlopen, dlopen@" OLDEST_GLIBC "\n.symver dlsym, dlsym@" OLDEST_GLIBC);

/* What glibc's pthread_atfork() calls. musl lacks it. */
extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module)
    __attribute__((weak, visibility("default")));

enum { NAP_US = 500, MAX_NAPS = 200 };

static _Atomic enum { LOADING, LOADED, STARTED } state;
static void (*api_init)(void *, int), (*api_fini)(void *);
static unsigned (*initialize)(void), (*notify_event)(unsigned, void *);

/* The static part holds its lock meanwhile, so a child would hang in its first call. The collector prevents that for
 * the forks that begin once it is loaded. */
static void before_fork(void)
{
    if (state == LOADING)
        for (int naps = 0; naps < MAX_NAPS && state != STARTED; naps++)
            usleep(NAP_US);
}

static void *open_beside(const char *own_path, const char *name)
{
    char path[PATH_MAX];
    const char *slash = strrchr(own_path, '/');
    size_t folder_bytes = slash ? (size_t)(slash + 1 - own_path) : 0, name_bytes = strlen(name) + 1;
    if (folder_bytes + name_bytes > sizeof(path))
        return NULL;
    memcpy(path, own_path, folder_bytes);
    memcpy(path + folder_bytes, name, name_bytes);
    return dlopen(path, RTLD_NOW);
}

__attribute__((constructor)) static void load_collector(void)
{
    if (__register_atfork)
        __register_atfork(before_fork, NULL, NULL, NULL);
    Dl_info own = { .dli_fname = "" };
    dladdr((void *)load_collector, &own);
    /* musl refuses the first, for its initial-exec TLS, before any of its code runs. */
    void *collector = open_beside(own.dli_fname, "libseatrace.so");
    if (!collector)
        collector = open_beside(own.dli_fname, "libseatrace-musl.so");
    if (collector) {
        api_init = (__typeof__(api_init))dlsym(collector, "__itt_api_init");
        api_fini = (__typeof__(api_fini))dlsym(collector, "__itt_api_fini");
        initialize = (__typeof__(initialize))dlsym(collector, "Initialize");
        notify_event = (__typeof__(notify_event))dlsym(collector, "NotifyEvent");
    }
    dlerror();
    state = LOADED;
}

SEA_EXPORT void __itt_api_init(void *global, int groups)
{
    if (api_init)
        api_init(global, groups);
    state = STARTED;
}

SEA_EXPORT void __itt_api_fini(void *global)
{
    if (api_fini)
        api_fini(global);
}

SEA_EXPORT unsigned Initialize(void)
{
    unsigned status = initialize ? initialize() : 0;
    state = STARTED;
    return status;
}

SEA_EXPORT unsigned NotifyEvent(unsigned event, void *data)
{
    return notify_event ? notify_event(event, data) : 0;
}
