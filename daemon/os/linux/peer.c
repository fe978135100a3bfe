#include "daemon/os/peer.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/os/linux/files.h"
#include "daemon/os/os.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

enum { MAX_PROC_BYTES = 16 << 10, MAX_GROUPS = 1024, MAX_KNOWN_THREADS = 16384 };

static bool is_in_group(int socket_fd, gid_t primary)
{
    gid_t groups[MAX_GROUPS];
    socklen_t bytes = sizeof(groups);
    int64_t wanted = sea_os_privileged_group();
    if (wanted < 0 || getsockopt(socket_fd, SOL_SOCKET, SO_PEERGROUPS, groups, &bytes) < 0)
        bytes = 0;
    for (size_t i = 0; i < bytes / sizeof(*groups); i++)
        if (groups[i] == wanted)
            return true;
    return primary == wanted;
}

bool sea_peer_identify(struct sea_peer *peer, int socket_fd)
{
    struct ucred credentials;
    if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){ sizeof(credentials) }) < 0)
        return false;
    *peer = (struct sea_peer){
        .process = { .pid = credentials.pid, .ns_pid = credentials.pid, .uid = credentials.uid, .rank = -1 },
        .is_privileged = credentials.uid == 0 || is_in_group(socket_fd, credentials.gid),
        .exit_fd = -1,
    };
    return credentials.pid > 0;
}

void sea_peer_watch(struct sea_peer *peer, int socket_fd)
{
    /* Before Linux 6.5 the pid may, in theory, have been reused since the connection was made. */
    if (peer->exit_fd < 0 &&
        getsockopt(socket_fd, SOL_SOCKET, SO_PEERPIDFD, &peer->exit_fd, &(socklen_t){ sizeof(int) }) < 0)
        peer->exit_fd = errno == ENOPROTOOPT ? (int)syscall(SYS_pidfd_open, peer->process.pid, 0) : -1;
}

bool sea_peer_is_alive(const struct sea_peer *peer)
{
    return peer->exit_fd >= 0 && poll(&(struct pollfd){ peer->exit_fd, POLLIN, 0 }, 1, 0) == 0;
}

/* Of a thread, or with tid 0 of the process. */
static char *read_proc(int32_t pid, int32_t tid, const char *file, size_t *bytes)
{
    char path[64];
    if (tid)
        snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, file);
    else
        snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    return sea_read_file(path, MAX_PROC_BYTES, bytes);
}

static int32_t read_stat(int32_t pid, int32_t tid, char name[SEA_TASK_NAME_BYTES])
{
    char *stat = read_proc(pid, tid, "stat", NULL);
    const char *open = stat ? strchr(stat, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
    int32_t parent = -1;
    if (close && strlen(close) > strlen(") S ")) {
        snprintf(name, SEA_TASK_NAME_BYTES, "%.*s", (int)(close - open - 1), open + 1);
        parent = (int32_t)strtol(close + strlen(") S "), NULL, 10);
    }
    free(stat);
    return parent;
}

uint64_t sea_peer_birth(const struct sea_peer *peer)
{
    enum { STATE_FIELD = 3, START_TIME_FIELD = 22, PID_FS_MAGIC_NUMBER = 0x50494446 };
    struct statfs system;
    struct stat status;
    /* From Linux 6.9, each process has an inode of its own. A start time has steps of 10 ms, and goes with the process.
     */
    if (fstatfs(peer->exit_fd, &system) == 0 && system.f_type == PID_FS_MAGIC_NUMBER &&
        fstat(peer->exit_fd, &status) == 0)
        return status.st_ino;
    char *text = read_proc(peer->process.pid, 0, "stat", NULL);
    const char *field = text ? strrchr(text, ')') : NULL;
    for (int number = STATE_FIELD; field && number <= START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    uint64_t start = field && sea_peer_is_alive(peer) ? 1 + strtoull(field, NULL, 10) : 0;
    free(text);
    return start;
}

int32_t sea_process_parent(int32_t pid, char name[SEA_TASK_NAME_BYTES])
{
    return read_stat(pid, 0, name);
}

void sea_program_name_fold(char *name) // NOLINT(readability-non-const-parameter)
{
    (void)name;
}

bool sea_peer_thread_name(const struct sea_peer *peer, int32_t tid, char name[SEA_TASK_NAME_BYTES])
{
    return tid > 0 && read_stat(peer->process.pid, tid, name) >= 0 && sea_peer_is_alive(peer);
}

/* The number that a task has in its own namespace, or 0. */
static int32_t innermost_id(int32_t pid, int32_t tid, bool *is_nested)
{
    char *status = read_proc(pid, tid, "status", NULL), *line = status ? strstr(status, "\nNSpid:\t") : NULL;
    int32_t id = 0;
    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        id = (int32_t)strtol(strrchr(line, '\t'), NULL, 10);
        *is_nested = strrchr(line, '\t') != strchr(line, '\t');
    }
    free(status);
    return id;
}

static int64_t clock_offset_of(int32_t pid)
{
    char *offsets = read_proc(pid, 0, "timens_offsets", NULL), *rest = offsets ? strstr(offsets, "monotonic") : NULL;
    int64_t ns = 0;
    if (rest) {
        ns = strtoll(rest + strlen("monotonic"), &rest, 10) * SEA_NS_PER_SECOND;
        ns += strtoll(rest, NULL, 10);
    }
    free(offsets);
    return ns;
}

static int64_t own_clock_offset(void)
{
    static int64_t offset_ns = INT64_MIN;
    if (offset_ns == INT64_MIN)
        offset_ns = clock_offset_of(getpid());
    return offset_ns;
}

static char *command_line_of(int32_t pid)
{
    size_t bytes = 0;
    char *text = read_proc(pid, 0, "cmdline", &bytes);
    for (size_t i = 0; i + 1 < bytes; i++)
        if (!text[i])
            text[i] = ' ';
    return text;
}

/* The unified hierarchy's, or on an old system that of systemd. */
static char *cgroup_of(int32_t pid)
{
    char *lines = read_proc(pid, 0, "cgroup", NULL), *path = NULL;
    for (char *rest = lines, *line; rest && (line = strsep(&rest, "\n"));) {
        const char *controllers = strchr(line, ':');
        if (!path && controllers && (strncmp(line, "0::", 3) == 0 || strncmp(controllers, ":name=systemd:", 14) == 0))
            path = sea_strdup(strchr(controllers + 1, ':') + 1);
    }
    free(lines);
    return path;
}

/* The innermost, so that a user's service is not called user@1000.service. */
static char *unit_of(const char *cgroup)
{
    char *copy = sea_strdup(cgroup), *unit = NULL;
    for (char *rest = copy, *part; rest && (part = strsep(&rest, "/"));) {
        const char *type = strrchr(part, '.');
        if (type && (strcmp(type, ".service") == 0 || strcmp(type, ".scope") == 0))
            unit = part;
    }
    unit = sea_strdup(unit);
    free(copy);
    return unit;
}

void sea_peer_describe(struct sea_peer *peer)
{
    struct sea_process *process = &peer->process;
    char name[SEA_TASK_NAME_BYTES] = "";
    bool is_nested = false;
    read_stat(process->pid, 0, name);
    int32_t ns_pid = innermost_id(process->pid, 0, &is_nested);
    int64_t offset_ns = clock_offset_of(process->pid) - own_clock_offset();
    char *command_line = command_line_of(process->pid), *cgroup = cgroup_of(process->pid);

    /* Only a process that still lives was surely the one that had this pid all along. */
    bool is_valid = sea_peer_is_alive(peer);
    sea_peer_replace_text(&process->name, sea_strdup(name), is_valid);
    sea_peer_replace_text(&process->cmdline, command_line, is_valid);
    sea_peer_replace_text(&process->unit, unit_of(cgroup), is_valid);
    sea_peer_replace_text(&process->cgroup, cgroup, is_valid);
    sea_peer_replace_text(&process->host, sea_host_name(), true);
    if (is_valid && ns_pid) {
        process->ns_pid = ns_pid;
        peer->has_own_pids = is_nested;
        peer->clock_offset_ns = offset_ns;
    }
    peer->is_described = true;
}

static void learn_threads(struct sea_peer *peer)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", peer->process.pid);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);
        if (tid <= 0 || sea_map_find(&peer->seen_threads, &tid, sizeof(tid)))
            continue;
        sea_map_add(&peer->seen_threads, &tid, sizeof(tid), 0);
        int32_t own_tid = innermost_id(peer->process.pid, tid, &(bool){ 0 });
        *(int32_t *)sea_map_find_or_add(&peer->thread_ids, &own_tid, sizeof(own_tid), sizeof(tid)) = tid;
    }
    if (folder)
        closedir(folder);
}

int32_t sea_peer_find_thread(struct sea_peer *peer, int32_t own_tid)
{
    if (!peer->has_own_pids)
        return own_tid;
    if (own_tid == peer->process.ns_pid)
        return peer->process.pid;
    const int32_t *tid = sea_map_find(&peer->thread_ids, &own_tid, sizeof(own_tid));
    if (tid && innermost_id(peer->process.pid, *tid, &(bool){ 0 }) != own_tid) /* gone, and perhaps reused */
        tid = NULL;
    if (!tid) {
        if (sea_map_count(&peer->seen_threads) > MAX_KNOWN_THREADS) {
            sea_map_clear(&peer->seen_threads);
            sea_map_clear(&peer->thread_ids);
        }
        learn_threads(peer);
        tid = sea_map_find(&peer->thread_ids, &own_tid, sizeof(own_tid));
    }
    return tid ? *tid : 0;
}
