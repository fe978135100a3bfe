#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/exporting.h"
#include "client/seactl/os.h"
#include "client/seactl/session.h"
#include "client/seactl/session_options.h"
#include "client/seactl/variables.h"
#include "proto/environment.h"

#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <uv.h>

struct recording {
    char **program;
    bool heap;
    Sea__Ctl__Start *start;
    const struct sea_format *format;
    char *output;
    char *state_dir, *socket_dir;
    char *session_path; /* once it is complete */
    int status;
};

static char *expand(const struct sea_command *command, const char *pattern)
{
    char *path = NULL, *host = sea_host_name();
    FILE *stream = open_memstream(&path, &(size_t){ 0 });
    for (; *pattern; pattern++) {
        if (*pattern != '%' || *++pattern == '%')
            fputc(*pattern, stream);
        else if (*pattern == 'h')
            fputs(host, stream);
        else if (*pattern == 'p')
            fprintf(stream, "%d", uv_os_getpid());
        else if (*pattern == 'r')
            fprintf(stream, "%d", sea_find_rank() < 0 ? 0 : sea_find_rank());
        else
            sea_usage_error(command, "-o knows %%h (host), %%p (pid) and %%r (rank); write %%%% for a percent sign");
    }
    fclose(stream);
    free(host);
    return path;
}

static char *make_folder(const char *parent, struct sea_error *error)
{
    char *pattern = sea_asprintf("%s/seatrace-XXXXXX", parent), *path = NULL;
    uv_fs_t request;
    int rc = uv_fs_mkdtemp(NULL, &request, pattern, NULL);
    if (rc == 0)
        path = realpath(request.path, NULL);
    if (!path)
        sea_error_set(error, "cannot make a folder in %s: %s; set TMPDIR to a local folder that you may write", parent,
                      uv_strerror(rc));
    uv_fs_req_cleanup(&request);
    free(pattern);
    return path;
}

static int make_folders(struct recording *recording, struct sea_error *error)
{
    char parent[PATH_MAX] = "/tmp";
    uv_os_tmpdir(parent, &(size_t){ sizeof(parent) });
    if (!(recording->state_dir = make_folder(parent, error)))
        return -1;
    bool socket_fits = strlen(recording->state_dir) + strlen("/socket") < SEA_ENDPOINT_BYTES;
    recording->socket_dir = socket_fits ? sea_strdup(recording->state_dir) : make_folder("/tmp", error);
    if (!recording->socket_dir)
        return -1;
    chmod(recording->socket_dir, 0711); /* the command's children may run as another user */
    return 0;
}

static int run_in_session(struct recording *recording, const char *socket_path, struct sea_error *error)
{
    sea_use_socket(socket_path);
    if (sea_set_collector_variables(socket_path, recording->heap, error) < 0)
        return -1;
    Sea__Ctl__Reply *started = sea_start_session(recording->start, error);
    if (!started)
        return -1;
    int status = sea_os_run(recording->program, strcmp(recording->output, "-") == 0, &recording->status);
    if (status >= 0) {
        recording->status = status;
        recording->session_path = sea_strdup(started->sessions[0]->path);
        /* If the daemon has died, what it stored is still worth exporting. */
        Sea__Ctl__Reply *stopped = sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, started->sessions[0]->name, error);
        if (stopped)
            sea_explain_early_stop(stopped->sessions[0]);
        else
            sea_log("%s", error->text);
        sea_reply_free(stopped);
    }
    sea_reply_free(started);
    return 0;
}

static int record(struct recording *recording, struct sea_error *error)
{
    char *socket_path = sea_asprintf("%s/socket", recording->socket_dir);
    int daemon;
    int rc = sea_os_start_daemon(socket_path, recording->state_dir, &daemon, error);
    if (rc == 0) {
        rc = run_in_session(recording, socket_path, error);
        sea_os_stop_daemon(daemon);
    }
    free(socket_path);
    return rc;
}

static int write_output(const struct recording *recording, struct sea_error *error)
{
    struct sea_export job = { .window = SEA_ALL_TIME };
    if (sea_reader_open(recording->session_path, &job.reader, error) < 0)
        return -1;
    sea_os_forget_interrupts(); /* those so far were meant to end the recording, not to discard it */
    int rc = sea_write_export(job, recording->format, recording->output, error);
    sea_reader_close(job.reader);
    return rc;
}

static int record_and_export(struct recording *recording)
{
    struct sea_error error;
    bool failed = sea_check_export(recording->format, recording->output, &error) < 0 ||
                  make_folders(recording, &error) < 0 || record(recording, &error) < 0 ||
                  (recording->session_path && write_output(recording, &error) < 0);
    if (failed)
        sea_log("%s", error.text);
    if (failed && recording->session_path)
        sea_log("the recording is kept: 'seactl export %s'", recording->session_path);
    else if (recording->state_dir)
        sea_os_remove_folder(recording->state_dir);
    if (recording->socket_dir && strcmp(recording->socket_dir, recording->state_dir) != 0)
        sea_os_remove_folder(recording->socket_dir);
    return failed && recording->status == 0 ? SEA_EXIT_FAILURE : recording->status;
}

static char *dated_pattern(const struct sea_format *format)
{
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
    return sea_asprintf("./trace-%s-%%p%s", date, format->extension);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct recording recording = { 0 };
    const char *pattern = NULL, *format_name = NULL;
    const struct sea_option options[] = {
        { "output", "FILE", "where to write; %h is the host, %p a pid, %r the MPI or Slurm rank", 'o',
          .text = &pattern },
        { "format", "FORMAT", "as for 'seactl export'", 'f', .text = &format_name },
        SEA_HEAP_OPTION(&recording.heap),
        { .table = sea_session_options() },
        { 0 },
    };
    recording.program = sea_parse_options(command, argc, argv, options, 1, SEA_COMMAND_LINE);
    recording.start = sea_session_request(command, true);
    recording.start->kernel_follows_caller = recording.start->n_kernel > 0;
    recording.format = sea_choose_format(command, format_name, pattern);
    char *dated = dated_pattern(recording.format);
    recording.output = expand(command, pattern ? pattern : dated);
    free(dated);

    sea_os_catch_interrupts();
    int status = record_and_export(&recording);
    free(recording.output);
    free(recording.state_dir);
    free(recording.socket_dir);
    free(recording.session_path);
    return status;
}

const struct sea_command sea_command_record = {
    "record",
    SEA_SECTION_RECORD,
    "[-o FILE] [OPTIONS] -- COMMAND...",
    "record one command, with no daemon and no root",
    "Runs COMMAND, records it and its children in TMPDIR, then writes FILE, also after SIGINT or\n"
    "SIGTERM. Exits with COMMAND's status. Threads wait when their buffer is full, so nothing is lost.\n"
    "\n"
    "Examples:\n"
    "  seactl record -o demo.json -- ./program\n"
    "  mpirun -n 4 seactl record -o rank-%r.seadb -- ./solver",
    run,
};
