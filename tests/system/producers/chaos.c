/* Obeys letters on its input. Each process counts its events in a file named after its pid, which outlives it. */
#include "scenario.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static volatile int64_t *emitted;

static void open_count(void)
{
    char path[32];
    snprintf(path, sizeof(path), "%d.count", getpid());
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0644);
    CHECK(fd >= 0 && ftruncate(fd, sizeof(*emitted)) == 0);
    emitted = mmap(NULL, sizeof(*emitted), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static void emit(int nests)
{
    const char *names[] = { "d0", "d1", "d2" };
    for (int i = 0; i < nests; i++) {
        for (int depth = 0; depth < 3; depth++, ++*emitted)
            begin(names[depth]);
        for (int depth = 0; depth < 3; depth++, ++*emitted)
            end();
    }
}

static sigjmp_buf back;

static void emit_and_jump(int number)
{
    (void)number;
    emit(20); // NOLINT(bugprone-signal-handler)
    siglongjmp(back, 1);
}

/* Deep enough that the jump shows even with a sanitizer's larger frames. */
__attribute__((noinline)) static void end_from_deeper(const __itt_domain *unreadable)
{
    volatile char *padding = __builtin_alloca(4096);
    *padding = 0;
    __itt_task_end_ptr(unreadable);
    *padding = 1;
}

/* The collector reads the domain in mid-call, before it has written anything. So the count stays exact. */
static void interrupt_a_call(void)
{
    static __itt_domain *unreadable;
    if (!unreadable)
        unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, emit_and_jump);
    begin("d0");
    ++*emitted;
    if (!sigsetjmp(back, 1))
        end_from_deeper(unreadable);
    signal(SIGSEGV, SIG_DFL);
    end();
    ++*emitted;
}

static void live_as_child(char order)
{
    open_count();
    if (order == 'c' && geteuid() == 0)
        CHECK(chroot(".") == 0);
    emit(100);
    for (int fd = 3; order == 'x' && fd < 64; fd++)
        close(fd);
    emit(100);
    _exit(0);
}

static void *make_first_call(void *unused)
{
    emit(50);
    return unused;
}

/* In a new program, which has not loaded the collector. The fork comes as soon as that begins to fill in ITT's table.
 */
static int fork_in_first_call(void)
{
    __typeof__(__itt_domain_create_ptr) stub = __itt_domain_create_ptr;
    domain = __itt_domain_create("test");
    open_count();
    pthread_t thread = start_thread(make_first_call, NULL);
    while (__atomic_load_n(&__itt_domain_create_ptr, __ATOMIC_RELAXED) == stub)
        sched_yield();
    if (fork() == 0) {
        alarm(60);
        live_as_child('f');
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    return pthread_join(thread, NULL);
}

static void obey(void)
{
    open_count();
    dprintf(STDOUT_FILENO, "ready\n");
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        if (order == 'b') {
            emit(2000);
        } else if (order == 'j') {
            interrupt_a_call();
        } else if (strchr("fcx", order) && fork() == 0) {
            live_as_child(order);
        } else if (order == 'n' && fork() == 0) {
            CHECK(execl("/proc/self/exe", "chaos", "first_call", NULL) == 0);
        } else if (order == 's') {
            emit(1);
            for (int status; wait(&status) > 0;)
                CHECK(status == 0);
            dprintf(STDOUT_FILENO, "ready\n");
        }
    }
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "first_call") == 0)
        return fork_in_first_call();
    return run_scenario((const struct scenario[]){ SCENARIO(obey), { 0 } }, argv);
}
