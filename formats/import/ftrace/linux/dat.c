/* trace-cmd's trace.dat, of which libtracecmd gives the records. */
#include "formats/import/ftrace/linux/records.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <trace-cmd.h>
#include <unistd.h>

enum { RECORDS_PER_STEP = 4096 };

struct reading {
    struct sea_ftrace_import import;
    const struct sea_input *input;
    struct sea_error *error;
    uint64_t records, bytes;
    bool has_failed;
    int64_t last_ts[SEA_MAX_CPUS];
};

static int take(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *context)
{
    struct reading *reading = context;
    struct sea_import_buffer *buffer = reading->import.buffer;
    struct sea_ftrace_line line = { (int64_t)record->ts, .cpu = (uint16_t)cpu };
    if (cpu >= SEA_MAX_CPUS || record->size < 0 || !sea_buffer_rebase(buffer, &line.ts)) {
        buffer->stats[SEA_STAT_MALFORMED]++;
        return 0;
    }
    int64_t since = reading->last_ts[cpu] ? reading->last_ts[cpu] : SEA_MIN(buffer->start_ts, line.ts);
    if (record->missed_events)
        sea_buffer_cpu_loss(buffer, since, line.ts, line.cpu, (uint64_t)record->missed_events);
    reading->last_ts[cpu] = line.ts;
    sea_ftrace_take_record(&reading->import, tracecmd_get_tep(handle), &line,
                           (struct sea_bytes){ record->data, (size_t)record->size }, false);
    reading->bytes += (size_t)record->size;
    if (++reading->records % RECORDS_PER_STEP == 0)
        reading->has_failed =
            sea_buffer_step(buffer, SEA_MIN((double)reading->bytes / (double)reading->input->file_bytes, 1),
                            reading->error) < 0;
    return reading->has_failed ? -1 : 0;
}

/* False if the file or one of its instances cannot be opened. */
static bool read_all(int fd, int (*visit)(struct tracecmd_input *, struct tep_record *, int, void *),
                     struct reading *reading)
{
    lseek(fd, 0, SEEK_SET);
    struct tracecmd_input *top = tracecmd_open_fd(dup(fd), TRACECMD_FL_LOAD_NO_PLUGINS);
    bool is_readable = top;
    for (int i = -1; is_readable && !reading->has_failed && i < tracecmd_buffer_instances(top); i++) {
        struct tracecmd_input *instance = i < 0 ? top : tracecmd_buffer_instance_handle(top, i);
        memset(reading->last_ts, 0, sizeof(reading->last_ts));
        if ((is_readable = instance))
            tracecmd_iterate_events(instance, NULL, 0, visit, reading);
        if (instance != top)
            tracecmd_close(instance);
    }
    tracecmd_close(top);
    return is_readable;
}

static int pass_over(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *context)
{
    (void)handle, (void)record, (void)cpu, (void)context;
    return 0;
}

/* libtracecmd crashes on some damaged files, so a child reads the file first. */
static bool survives(int fd, struct reading *reading)
{
    static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGINT, SIGTERM };
    pid_t child = fork();
    if (child == 0) {
        for (size_t i = 0; i < SEA_COUNT(fatal); i++)
            signal(fatal[i], _exit);
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        _exit(!read_all(fd, pass_over, reading));
    }
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    return status == 0;
}

int sea_read_trace_dat(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    int fd = sea_input_descriptor(input, buffer->target, error);
    if (fd < 0)
        return -1;
    tep_set_loglevel(TEP_LOG_NONE);
    tracecmd_set_loglevel(TEP_LOG_NONE);
    struct reading *reading = SEA_NEW(struct reading);
    sea_ftrace_open(&reading->import, buffer);
    reading->input = input;
    reading->error = error;
    bool is_readable = survives(fd, reading) && read_all(fd, take, reading);
    int rc = reading->has_failed ? -1 : sea_buffer_step(buffer, 1, error);
    sea_ftrace_close(&reading->import);
    free(reading);
    if (rc == 0 && !is_readable)
        return sea_fail(error,
                        "%s is a trace.dat that is cut short, damaged or too new; see what 'trace-cmd report' says",
                        input->path);
    return rc;
}
