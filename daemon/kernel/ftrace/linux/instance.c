#include "daemon/kernel/ftrace/linux/instance.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/kernel/common.h"
#include "daemon/kernel/ftrace/linux/path_probe.h"
#include "daemon/sampling/access/linux/request.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing"
#define INSTANCES TRACEFS "/instances"

enum { MAX_LIST_BYTES = 4 << 20 };

int sea_kernel_check(struct sea_error *error)
{
    struct statfs mounted;
    if (statfs(TRACEFS, &mounted) < 0)
        return sea_fail(error, "--kernel needs " TRACEFS ", which is missing; use a kernel with ftrace, outside a "
                               "container, or record without --kernel");
    if (mounted.f_type != TRACEFS_MAGIC)
        return sea_fail(error, "--kernel needs tracefs, which is not mounted; run 'sudo mount -t tracefs nodev " TRACEFS
                               "', then restart seatraced if it runs as a service");
    if (faccessat(AT_FDCWD, INSTANCES, W_OK | X_OK, AT_EACCESS) < 0)
        return sea_fail(error,
                        "--kernel cannot write to " INSTANCES ": %s; run 'sudo systemctl start seatraced' and join "
                        "the group seatrace, or run as root",
                        strerror(errno));
    struct stat pids;
    if (stat("/proc/self/ns/pid", &pids) == 0 && pids.st_ino != SEA_HOST_PID_NAMESPACE)
        return sea_fail(error, "--kernel cannot match the kernel's pids from inside a pid namespace; use the host's "
                               "seatraced, or start the container with --pid=host");
    return 0;
}

/* The kernel refuses to remove an instance whose files are open, which also protects those in use. */
static void remove_leftovers(bool also_of_own_pid)
{
    DIR *folder = sea_kernel_check(&(struct sea_error){ 0 }) == 0 ? opendir(INSTANCES) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (sea_kernel_is_leftover(entry->d_name, also_of_own_pid, sea_kernel_is_daemon))
            unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
    if (!folder)
        return;
    closedir(folder);
    sea_drop_path_probe();
}

void sea_kernel_remove_leftovers(void)
{
    remove_leftovers(true);
}

char *sea_available_events(void)
{
    return sea_read_file(TRACEFS "/available_events", MAX_LIST_BYTES, NULL);
}

int sea_instance_set(struct tracefs_instance *instance, const char *file, const char *value, struct sea_error *error)
{
    if (tracefs_instance_file_write(instance, file, value) >= 0)
        return 0;
    return sea_fail(error, "the kernel refuses '%s' for %s: %s; %s", value, file, strerror(errno),
                    errno == ENOMEM ? "give a smaller --buffer-size"
                                    : "ask for other events, or record without --kernel");
}

static int configure(struct tracefs_instance *instance, uint64_t bytes_per_cpu, struct sea_error *error)
{
    uint64_t cpus = (uint64_t)SEA_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    uint64_t bytes = sea_kernel_bytes_per_cpu(bytes_per_cpu, cpus);
    char kilobytes[24];
    snprintf(kilobytes, sizeof(kilobytes), "%llu", (unsigned long long)bytes >> 10);
    const char *const settings[][2] = {
        { "tracing_on", "0" },         { "trace_clock", "mono" }, { "buffer_size_kb", kilobytes },
        { "options/overwrite", "1" }, /* only then does a page tell of the loss before it */
        { "options/event-fork", "1" },
    };
    for (size_t i = 0; i < SEA_COUNT(settings); i++)
        if (sea_instance_set(instance, settings[i][0], settings[i][1], error) < 0)
            return -1;
    char *clock = tracefs_get_clock(instance);
    bool is_set = clock && strcmp(clock, "mono") == 0;
    free(clock);
    return is_set ? 0 : sea_fail(error, "the kernel did not take the trace clock 'mono'; record without --kernel");
}

int sea_instance_create(uint64_t bytes_per_cpu, struct tracefs_instance **out, struct sea_error *error)
{
    remove_leftovers(false);
    char path[sizeof(INSTANCES "/") + SEA_KERNEL_NAME_BYTES];
    int rc;
    do {
        snprintf(path, sizeof(path), INSTANCES "/%s", sea_kernel_new_name().text);
    } while ((rc = mkdir(path, 0700)) < 0 && errno == EEXIST);
    if (rc < 0 || !(*out = tracefs_instance_alloc(TRACEFS, path + sizeof(INSTANCES))))
        return sea_fail(error, "cannot create %s: %s; give seatraced write access to it, or record without --kernel",
                        path, strerror(errno));
    return configure(*out, bytes_per_cpu, error);
}

void sea_instance_remove(struct tracefs_instance *instance)
{
    if (instance && tracefs_instance_destroy(instance) < 0) {
        sea_log("cannot remove " INSTANCES "/%s: %s; close what has it open, then rmdir it",
                tracefs_instance_get_name(instance), strerror(errno));
        tracefs_instance_file_write(instance, "events/enable", "0");
    }
    if (instance)
        sea_drop_path_probe();
    tracefs_instance_free(instance);
}

int sea_instance_add_threads(struct tracefs_instance *instance, const int32_t *tids, struct sea_error *error)
{
    char *list = NULL;
    FILE *stream = open_memstream(&list, &(size_t){ 0 });
    SEA_EACH(tid, tids)
        fprintf(stream, "%d ", *tid);
    fclose(stream);
    int rc = tracefs_instance_file_append(instance, "set_event_pid", list) > 0
                 ? 0
                 : sea_fail(error, "cannot limit the kernel's events to some processes: %s", strerror(errno));
    free(list);
    return rc;
}

uint64_t sea_instance_overruns(struct tracefs_instance *instance, unsigned cpu)
{
    static const char *const keys[] = { "\noverrun:", "\ncommit overrun:", "\ndropped events:" };
    char file[48];
    snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
    char *stats = tracefs_instance_file_read(instance, file, NULL);
    uint64_t total = 0;
    for (size_t i = 0; stats && i < SEA_COUNT(keys); i++) {
        const char *line = strstr(stats, keys[i]);
        total += line ? strtoull(line + strlen(keys[i]), NULL, 10) : 0;
    }
    free(stats);
    return total;
}
