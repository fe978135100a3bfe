#include "daemon/kernel/linux/proc.h"

#include "base/memory.h"
#include "base/os.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 4096, FIELDS_FROM_STATE_TO_CPU = 36 };

static void list_numbers(const char *path, int32_t **numbers)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int32_t number = (int32_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            arrput(*numbers, number);
    }
    if (folder)
        closedir(folder);
}

void sea_proc_list_processes(int32_t **pids)
{
    list_numbers("/proc", pids);
}

void sea_proc_list_threads(int32_t pid, int32_t **tids)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    list_numbers(path, tids);
}

/* The number after `key`, or -1. */
static int64_t status_number(int32_t tid, const char *key)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/status", tid);
    char *status = sea_read_file(path, MAX_FILE_BYTES, NULL);
    const char *line = status ? strstr(status, key) : NULL;
    int64_t number = line ? strtoll(line + strlen(key), NULL, 10) : -1;
    free(status);
    return number;
}

bool sea_proc_describe(struct sea_peer *peer)
{
    peer->exit_fd = (int)syscall(SYS_pidfd_open, peer->process.pid, 0);
    int64_t uid = sea_peer_is_alive(peer) ? status_number(peer->process.pid, "\nUid:") : -1;
    if (uid >= 0) {
        peer->process.uid = (uint32_t)uid;
        sea_peer_describe(peer);
    }
    if (peer->exit_fd >= 0)
        close(peer->exit_fd); /* it cannot block, and a search would start hundreds of sea_os_close()'s threads */
    peer->exit_fd = -1;
    return uid >= 0;
}

static bool describe_process(void *context, struct sea_process *process)
{
    (void)context;
    struct sea_peer peer = { .process = *process, .exit_fd = -1 };
    bool is_found = sea_proc_describe(&peer);
    *process = peer.process;
    peer.process = (struct sea_process){ 0 };
    sea_peer_release(&peer);
    return is_found;
}

static bool name_process(void *context, struct sea_process *process)
{
    (void)context;
    char name[SEA_TASK_NAME_BYTES];
    int64_t uid = status_number(process->pid, "\nUid:");
    if (uid < 0 || sea_process_parent(process->pid, name) < 0)
        return false;
    process->uid = (uint32_t)uid;
    process->name = sea_strdup(name);
    process->host = sea_host_name();
    return true;
}

struct thread_status {
    char name[SEA_COMM_BYTES];
    enum sea_state state; /* SEA_RUNNING also if it waits for a CPU */
    uint16_t cpu;
};

static bool read_status(int32_t pid, int32_t tid, struct thread_status *status)
{
    char path[48];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
    char *stat = sea_read_file(path, MAX_FILE_BYTES, NULL);
    const char *open = stat ? strchr(stat, '(') : NULL, *field = open ? strrchr(open, ')') : NULL;
    if (field && field[1]) {
        snprintf(status->name, sizeof(status->name), "%.*s", (int)(field - open - 1), open + 1);
        status->state = sea_state_of_letter(field[2]);
    }
    for (int i = 0; field && i <= FIELDS_FROM_STATE_TO_CPU; i++)
        field = strchr(field + 1, ' ');
    if (field)
        status->cpu = (uint16_t)(strtoul(field, NULL, 10) % SEA_MAX_CPUS);
    free(stat);
    return field != NULL;
}

static int32_t find_thread(void *context, int32_t tid, char comm[SEA_COMM_BYTES])
{
    (void)context;
    int32_t pid = (int32_t)status_number(tid, "\nTgid:");
    struct thread_status status;
    if (read_status(pid, tid, &status))
        memcpy(comm, status.name, sizeof(status.name));
    return SEA_MAX(pid, 0);
}

const struct sea_task_lookup sea_proc_lookup = { .thread = find_thread,
                                                 .name = name_process,
                                                 .describe = describe_process };

void sea_proc_follow_process(struct sea_tasks *tasks, int32_t pid, int64_t ts)
{
    int32_t *tids = NULL;
    sea_proc_list_threads(pid, &tids);
    SEA_EACH(tid, tids) {
        struct thread_status status = { 0 };
        if (read_status(pid, *tid, &status) && status.state != SEA_DEAD)
            sea_tasks_follow(tasks, sea_tasks_add_listed(tasks, pid, *tid, status.name, sea_now_ns()), ts, status.state,
                             status.cpu);
    }
    arrfree(tids);
}
