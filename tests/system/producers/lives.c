/* The ways in which processes and threads begin and end. */
#include "scenario.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static atomic_bool is_over;

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* New names too, so that a fork often finds the collector's lock taken. */
static void *keep_busy(void *count)
{
    for (char name[32]; !is_over; ++*(long *)count) {
        snprintf(name, sizeof(name), "busy %ld", *(long *)count % 50000);
        task(name);
        if (*(long *)count % 100 == 0)
            usleep(100);
    }
    return NULL;
}

/* Half the children come from a raw clone, which runs no fork handler. Prints the busy threads' tasks. */
static void forks(void)
{
    long counts[2] = { 0 };
    pthread_t threads[] = { start_thread(keep_busy, &counts[0]), start_thread(keep_busy, &counts[1]) };
    begin("around");
    for (int i = 0; i < number_argument(0); i++) {
        pid_t child = i % 2 ? fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child == 0) {
            task("in child");
            end();
            _exit(0);
        }
        reap(child);
    }
    end();
    is_over = 1;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    printf("%ld\n", counts[0] + counts[1]);
}

static void after_exec(void)
{
    task("after exec");
}

static void vforks(void)
{
    task("before");
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        execl("/proc/self/exe", "lives", "after_exec", NULL);
        _exit(1);
    }
    reap(child);
    task("after");
}

static void execs(void)
{
    begin("before exec");
    execl("/proc/self/exe", "lives", "after_exec", NULL);
}

static void daemonizes(void)
{
    task("before");
    checkpoint("ready");
    CHECK(daemon(1, 1) == 0);
    if (fork())
        _exit(0);
    while (getppid() != 1 && getsid(0) == getppid())
        usleep(1000);
    task("as daemon");
}

static void drops_privileges(void)
{
    task("as root");
    CHECK(setgid(12345) == 0 && setuid(12345) == 0);
    task("as user");
    pid_t child = fork();
    if (child == 0) {
        task("in child");
        _exit(0);
    }
    reap(child);
    _exit(0); /* LeakSanitizer cannot inspect a process that has changed its user */
}

static void dies(void)
{
    begin("open");
    tasks("work", 100000);
    if (number_argument(0)) {
        signal((int)number_argument(0), SIG_DFL);
        raise((int)number_argument(0));
    }
    _exit(0);
}

static pthread_key_t late_key;

/* It asks to be called again, so that it also runs after the collector's own destructor. */
static void on_thread_end(void *value)
{
    task("in TLS destructor");
    if (value == &late_key)
        pthread_setspecific(late_key, &is_over);
}

static void *end_noisily(void *unused)
{
    pthread_setspecific(late_key, &late_key);
    return unused;
}

static void on_program_end(void)
{
    task("in atexit");
}

static void edges(void)
{
    pthread_key_create(&late_key, on_thread_end);
    run_in_thread(end_noisily, NULL);
    atexit(on_program_end);
}

static void plugins(void)
{
    for (int i = 0; i < number_argument(0); i++) {
        void *plugin = dlopen(scenario_arguments[1], RTLD_NOW);
        CHECK(plugin && dlclose(plugin) == 0 && !dlopen(scenario_arguments[1], RTLD_NOW | RTLD_NOLOAD));
        task("between");
    }
}

static void *one_task(void *unused)
{
    task("short");
    return unused;
}

static void short_threads(void)
{
    for (long i = 0; i < number_argument(0); i++) {
        run_in_thread(one_task, NULL);
        if (i == 999)
            checkpoint("warm");
    }
    checkpoint("done");
}

static pthread_barrier_t everyone;

static void *meet(void *unused)
{
    begin("together");
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    end();
    return unused;
}

static void many_threads(void)
{
    static pthread_t threads[4096];
    long count = number_argument(0);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&everyone, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &small, meet, NULL) == 0);
    pthread_barrier_wait(&everyone);
    for (long i = 0; i < number_argument(1); i++)
        run_in_thread(one_task, NULL);
    pthread_barrier_wait(&everyone);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *flood(void *unused)
{
    static const char text[8000] = { [0 ... 7998] = 'x' };
    pthread_barrier_wait(&everyone);
    for (long i = 0; i < number_argument(1); i++) {
        begin("flood");
        __itt_metadata_str_add(domain, __itt_null, name_of("text"), text, 0);
        end();
    }
    return unused;
}

static void flooding_threads(void)
{
    static pthread_t threads[1024];
    pthread_barrier_init(&everyone, NULL, (unsigned)number_argument(0));
    for (long i = 0; i < number_argument(0); i++)
        threads[i] = start_thread(flood, NULL);
    for (long i = 0; i < number_argument(0); i++)
        pthread_join(threads[i], NULL);
}

static void *report_tid(void *unused)
{
    task("in thread");
    checkpoint("ready");
    return unused;
}

static void one_thread(void)
{
    run_in_thread(report_tid, NULL);
}

SCENARIOS(SCENARIO(forks), SCENARIO(after_exec), SCENARIO(vforks), SCENARIO(execs), SCENARIO(daemonizes),
          SCENARIO(drops_privileges), SCENARIO(dies), SCENARIO(edges), SCENARIO(plugins), SCENARIO(short_threads),
          SCENARIO(many_threads), SCENARIO(flooding_threads), SCENARIO(one_thread))
