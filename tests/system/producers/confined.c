/* A host that limits its own memory, or whose children cannot reach the daemon as it did. */
#include "scenario.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void *work(void *unused)
{
    tasks("work", 1000);
    return unused;
}

static void light_use(void)
{
    for (int i = 0; i < 4; i++)
        run_in_thread(work, NULL);
    __itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)work);
    end();
    checkpoint("used");
}

static void limits_itself(void)
{
    task("before");
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 }) == 0);
    CHECK(getuid() != 0 || setuid(54321) == 0);
    CHECK(mlockall(MCL_CURRENT) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, 64 << 20 }) == 0);
    checkpoint("limited");
    tasks("backlog", 2000000);
    void *volatile block = malloc(48 << 20);
    CHECK(block);
    free(block);
    checkpoint("allocated");
}

static void bursts(void)
{
    for (int i = 0; i < 2; i++) {
        checkpoint("ready");
        tasks("burst", 1500000);
        checkpoint("burst");
    }
}

static void *name_and_wait(void *barrier)
{
    for (int i = 0; i < 100; i++) {
        char name[200];
        snprintf(name, sizeof(name), "%0150lx %d", (unsigned long)pthread_self(), i);
        task(name);
    }
    pthread_barrier_wait(barrier);
    return NULL;
}

/* Past the first part of the slots, of the names and of the blocks. */
static void outgrows(void)
{
    pthread_t threads[200];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 200);
    for (int i = 0; i < 200; i++)
        threads[i] = start_thread(name_and_wait, &barrier);
    for (int i = 0; i < 200; i++)
        pthread_join(threads[i], NULL);
}

static void fork_workers(long count, long each)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            tasks("in child", each);
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

static void close_descriptors(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
}

/* Its argument says how it hides the socket, and what else it does to the children's chances. */
static void hides_socket(void)
{
    const char *way = scenario_arguments[0];
    task("before");
    if (strstr(way, "orphan") && fork() != 0)
        _exit(0);
    if (strstr(way, "orphan"))
        checkpoint("orphaned");
    if (strstr(way, "close"))
        close_descriptors();
    if (strstr(way, "chroot"))
        CHECK(mkdir("empty", 0755) == 0 && chroot("empty") == 0);
    else
        CHECK(unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0 &&
              mount("none", getenv("TMPDIR"), "tmpfs", 0, NULL) == 0);
    if (strstr(way, "setuid"))
        CHECK(setuid(54321) == 0);
    fork_workers(3, 1000);
}

static void execs_beside_child(void)
{
    int gate[2];
    CHECK(pipe(gate) == 0);
    begin("before");
    if (fork() == 0) {
        close(gate[1]);
        _exit((int)read(gate[0], &(char){ 0 }, 1));
    }
    execl("/proc/self/exe", "confined", "after_exec", NULL);
}

static void after_exec(void)
{
    task("after");
}

static void many_children(void)
{
    checkpoint("ready");
    for (long left = number_argument(0); left > 0; left -= 250)
        fork_workers(left < 250 ? left : 250, 1);
    checkpoint("done");
}

static void passes_descriptor(void)
{
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))] = { 0 };
    struct msghdr message = {
        .msg_iov = &(struct iovec){ "x", 1 }, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof(space)
    };
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
    CHECK(sendmsg(pair[0], &message, 0) == 1);
}

static void symbols_after_close(void)
{
    task("before");
    close_descriptors();
    __itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)fork_workers);
    end();
    CHECK(dup(0) == 3);
}

SCENARIOS(SCENARIO(light_use), SCENARIO(limits_itself), SCENARIO(bursts), SCENARIO(outgrows), SCENARIO(hides_socket),
          SCENARIO(execs_beside_child), SCENARIO(after_exec), SCENARIO(many_children), SCENARIO(passes_descriptor),
          SCENARIO(symbols_after_close))
