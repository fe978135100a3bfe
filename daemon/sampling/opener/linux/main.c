/* seatrace-opener: the service that opens perf events where users may not, as access/linux/request.h says. Its standard
 * input is its socket. It ends when it has been idle for a while.
 *
 * Each connection has a process of its own, which also accepts it: even closing a socket can block, for the descriptors
 * that wait in it. So a caller can hold up only itself. */
#include "base/memory.h"
#include "daemon/sampling/opener/linux/serve.h"

#include <poll.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IDLE_MS = 60000, PAUSE_MS = 100, MAX_WORKERS_PER_USER = 64 };

struct worker {
    pid_t pid;
    uid_t uid;
};

static struct worker *workers;

static bool has_room_for(uid_t uid)
{
    size_t count = 0;
    SEA_EACH(worker, workers)
        count += worker->uid == uid;
    return count < MAX_WORKERS_PER_USER;
}

static _Noreturn void work(int parent, uid_t daemon)
{
    struct ucred peer;
    int connection = accept(STDIN_FILENO, NULL, NULL);
    bool is_served = getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
                     (peer.uid == 0 || peer.uid == daemon || has_room_for(peer.uid)) &&
                     write(parent, &peer.uid, sizeof(peer.uid)) > 0;
    close(parent);
    close(STDIN_FILENO);
    if (is_served)
        sea_opener_serve(connection, peer.pid, daemon);
    _exit(EXIT_SUCCESS);
}

/* Returns once the connection is taken. */
static bool start_worker(uid_t daemon)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return false;
    struct worker worker = { fork() };
    if (worker.pid == 0)
        work(ends[1], daemon);
    close(ends[1]);
    if (read(ends[0], &worker.uid, sizeof(worker.uid)) == sizeof(worker.uid))
        arrput(workers, worker);
    close(ends[0]);
    return worker.pid > 0;
}

static void collect_workers(void)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        for (size_t i = arrlenu(workers); i-- > 0;)
            if (workers[i].pid == pid)
                arrdelswap(workers, i);
}

int main(void)
{
    const struct passwd *daemon = getpwnam("seatrace");
    int listens = 0;
    if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) }) < 0 ||
        !listens) {
        fputs("seatrace-opener: standard input is no listening socket; run 'systemctl start seatrace-opener.socket'\n",
              stderr);
        return EXIT_FAILURE;
    }
    for (;;) {
        bool is_called = poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, IDLE_MS) > 0;
        collect_workers();
        if (!is_called && !arrlenu(workers))
            return EXIT_SUCCESS;
        if (is_called && !start_worker(daemon ? daemon->pw_uid : 0))
            poll(NULL, 0, PAUSE_MS);
    }
}
