#include "analysis/warnings.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "client/seactl/cli/session_options.h"
#include "client/seactl/environment/variables.h"
#include "client/seactl/os/os.h"
#include "client/seactl/os/system.h"
#include "client/seactl/output/terminal.h"
#include "client/seactl/recording/ending.h"
#include "client/seactl/recording/private_daemon.h"
#include "client/seactl/recording/remote.h"
#include "client/seactl/recording/unsampled.h"
#include "client/seactl/report/views.h"
#include "client/seactl/sessions/exporting.h"
#include "client/seactl/sessions/session.h"
#include "proto/environment.h"
#include "proto/ftrace.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

struct recording {
    char **program;
    struct sea_adapter_choice adapters;
    bool is_quiet;
    bool waits, is_cut_short;
    const char *trace_marker;
    Sea__Ctl__Start *start;
    const struct sea_format *format;
    char *output;
    struct sea_remote_job remote;
    struct sea_private_daemon daemon;
    char *session_path;   /* once it is complete */
    char *shared_session; /* its name, if it is the system's daemon that has it */
    int64_t timed_cpu_ns; /* the command's, if the CPU timer samples it */
    int status;
};

static char *expand(const struct sea_command *command, const char *pattern)
{
    char *path = sea_strdup(""), *host = sea_host_name();
    for (; *pattern; pattern++) {
        char *so_far = path;
        if (*pattern != '%' || *++pattern == '%')
            path = sea_asprintf("%s%c", so_far, *pattern);
        else if (*pattern == 'h')
            path = sea_asprintf("%s%s", so_far, host);
        else if (*pattern == 'p' || *pattern == 'r')
            path = sea_asprintf("%s%d", so_far, *pattern == 'p' ? uv_os_getpid() : SEA_MAX(sea_find_rank(), 0));
        else
            sea_usage_error(command, "-o knows %%h (host), %%p (pid) and %%r (rank); write %%%% for a percent sign");
        free(so_far);
    }
    free(host);
    return path;
}

static int run_in_session(struct recording *recording, struct sea_error *error)
{
    const char *socket_path;
    sea_find_daemon(&socket_path);
    if (sea_set_collector_variables(socket_path, recording->program[0], &recording->adapters, error) < 0)
        return -1;
    sea_set_kokkos_variable(recording->program);
    /* Until it is answered, a process takes no stacks and does not wait for room, whatever the session asks for. */
    if (sea_find_count(SEA_ANSWER_TIMEOUT_VARIABLE) < 0)
        uv_os_setenv(SEA_ANSWER_TIMEOUT_VARIABLE, "2000");
    Sea__Ctl__Reply *started = sea_start_session(recording->start, error);
    if (!started)
        return -1;
    const Sea__Ctl__Session *session = started->sessions[0];
    if (!recording->daemon.pid)
        recording->shared_session = sea_strdup(session->name);
    if (*session->timer_setting && sea_set_timer_variables(session->timer_setting, error) < 0)
        sea_log("nothing is sampled: %s", error->text);
    if (recording->waits)
        sea_os_adopt_orphans();
    bool has_run = sea_os_run(recording->program, strcmp(recording->output, "-") == 0, &recording->status);
    if (recording->waits)
        sea_wait_for_processes(session->name);
    recording->timed_cpu_ns = *session->timer_setting ? sea_children_cpu_ns() : 0;
    sea_end_recording(session);
    if (has_run)
        recording->session_path = sea_strdup(session->path);
    sea_reply_free(started);
    return 0;
}

static bool needs_kernel_rights(const Sea__Ctl__Start *options)
{
    return options->n_kernel || options->n_etw_providers;
}

/* Only root or an administrator can trace the kernel, so others borrow the system's daemon, for this process's children
 * alone. */
static bool borrow_system_daemon(Sea__Ctl__Start *start)
{
    static int32_t self;
    const char *named = getenv("SEATRACE_SOCKET");
    if (!needs_kernel_rights(start) || sea_os_may_trace_kernel())
        return false;
    if (!named || !*named)
        sea_use_socket(sea_os_system_socket);
    if (sea_find_daemon(&(const char *){ 0 }) < 0)
        return false;
    if (!start->n_pids && !start->n_processes && !start->n_units && !start->n_cgroups) {
        self = uv_os_getpid();
        start->pids = &self;
        start->n_pids = 1;
    }
    return true;
}

/* `instance` is a name, or the path of a tracefs folder. */
static int set_trace_marker(const char *instance, struct sea_error *error)
{
    char *path = !*instance              ? sea_strdup(SEA_TRACEFS "/trace_marker")
                 : strchr(instance, '/') ? sea_asprintf("%s/trace_marker", instance)
                                         : sea_asprintf(SEA_TRACEFS "/instances/%s/trace_marker", instance);
    char *absolute = realpath(path, NULL);
    int rc = absolute && access(absolute, W_OK) == 0
                 ? uv_os_setenv(SEA_TRACE_MARKER_VARIABLE, absolute)
                 : sea_fail(error, "cannot write %s: %s; %s", path, strerror(errno),
                            errno == ENOENT ? "mount tracefs and create the instance first"
                                            : "run as root, or have root let you write it");
    free(absolute);
    free(path);
    return rc;
}

static int record_here(struct recording *recording, struct sea_error *error)
{
    recording->start->kernel_follows_caller = needs_kernel_rights(recording->start) || recording->start->sample_hz;
    if ((recording->trace_marker && set_trace_marker(recording->trace_marker, error) < 0) ||
        (!borrow_system_daemon(recording->start) && sea_private_daemon_start(&recording->daemon, NULL, error) < 0))
        return -1;
    int rc = run_in_session(recording, error);
    if (recording->daemon.pid && recording->session_path && !sea_path_is_locked(recording->session_path))
        sea_os_begin_stopping_daemon(recording->daemon.pid); /* it is done with the file, and ends during the export */
    else
        sea_private_daemon_stop(&recording->daemon);
    return rc;
}

static int record_there(struct recording *recording, struct sea_error *error)
{
    if (!(recording->daemon.state_dir = sea_make_temporary_folder(NULL, error)))
        return -1;
    char *path = sea_asprintf("%s/session" SEA_FILE_EXTENSION, recording->daemon.state_dir);
    recording->remote.program = recording->program;
    recording->remote.output_to_stderr = strcmp(recording->output, "-") == 0;
    recording->remote.session_path = path;
    int rc = sea_record_remotely(&recording->remote, &recording->status, error);
    if (rc > 0)
        recording->session_path = path;
    else
        free(path);
    return rc;
}

static void print_first_answer(const struct recording *recording, struct sea_reader *reader)
{
    if (sea_print_top_rows(reader) && recording->format == sea_format_named("seadb")) {
        char *path = sea_text_printable(recording->output);
        const char *quote = path[strcspn(path, " $&;()<>|*?")] ? "\"" : "";
        bool has_both = sea_has_measure(reader, SEA_MEASURE_SLICES) && sea_has_measure(reader, SEA_MEASURE_CPU);
        printf("\nNext: seactl report %s%s%s%s\n  or: seactl view %s%s%s\n", quote, path, quote,
               has_both ? " --cpu --by slice,name" : "", quote, path, quote);
        free(path);
    }
}

static int write_output(struct recording *recording, struct sea_error *error)
{
    struct sea_export job = { .window = SEA_ALL_TIME };
    if (sea_reader_open(recording->session_path, &job.reader, error) < 0)
        return -1;
    if (!recording->remote.destination) /* there, the other seactl has done so */
        sea_explain_silent_adapters(&recording->adapters, job.reader, recording->status);
    sea_explain_unsampled(job.reader, recording->timed_cpu_ns);
    sea_os_forget_interrupts(); /* those so far were meant to end the recording, not to discard it */
    sea_os_mute_messages(recording->is_quiet);
    int rc = sea_write_export(job, recording->format, recording->output, error);
    sea_os_mute_messages(false);
    recording->is_cut_short = sea_is_cut_short(sea_reader_summary(job.reader));
    if (recording->is_cut_short && recording->is_quiet)
        sea_print_warnings(job.reader);
    if (rc == 0 && !recording->is_quiet && sea_output_is_terminal() && strcmp(recording->output, "-") != 0)
        print_first_answer(recording, job.reader);
    sea_reader_close(job.reader);
    return rc;
}

static int record_and_export(struct recording *recording)
{
    struct sea_error error;
    bool is_remote = recording->remote.destination && *recording->remote.destination;
    bool failed = sea_check_export(recording->format, recording->output, &error) < 0 ||
                  (is_remote ? record_there : record_here)(recording, &error) < 0 ||
                  (recording->session_path && write_output(recording, &error) < 0);
    bool keeps_session = failed && recording->session_path;
    if (failed)
        sea_log("%s", error.text);
    if (keeps_session)
        sea_log("the recording is kept: 'seactl export %s'", recording->session_path);
    else if (recording->shared_session)
        sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_REMOVE, recording->shared_session, &error));
    sea_private_daemon_release(&recording->daemon, keeps_session);
    return (failed || recording->is_cut_short) && recording->status == 0 ? SEA_EXIT_FAILURE : recording->status;
}

static char *dated_pattern(const struct sea_format *format)
{
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
    return sea_asprintf("./trace-%s-%%p%s", date, format->extension);
}

/* The other machine's seactl gets the same options, and then some that override ours. */
static char **copy_options(char **argv, char **program)
{
    char **options = NULL;
    for (char **word = argv + 1; word < program; word++)
        if (word + 1 < program || strcmp(*word, "--") != 0)
            arrput(options, *word);
    arrput(options, NULL);
    return options;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct recording recording = { 0 };
    struct sea_remote_job *remote = &recording.remote;
    const char *pattern = NULL, *format_name = NULL;
    const struct sea_option options[] = {
        { "output", "FILE", "where to write; %h is the host, %p a pid, %r the MPI or Slurm rank", 'o',
          .text = &pattern },
        { "format", "FORMAT", "as for 'seactl export'", 'f', .text = &format_name },
        { "quiet", NULL, "do not print the outcome", 'q', .flag = &recording.is_quiet },
        { "wait", NULL, "go on until all that COMMAND has started has ended", .flag = &recording.waits },
        { .table = sea_adapter_options(&recording.adapters), .heading = "Adapters" },
        { .table = sea_session_options(true) },
        { "trace-marker", "INSTANCE", "repeat tasks and counters in ftrace's marker", .implied = "",
          .text = &recording.trace_marker, .only_on = "Linux", .heading = "Other tools and machines" },
        { "ssh", "USER@HOST", "run and record on that machine, and bring the session back",
          .text = &remote->destination, .only_on = "Linux" },
        { "binaries", "DIR", "with --ssh, an installation of Seatrace to copy there", 'b',
          .text = &remote->installation, .only_on = "Linux" },
        { 0 },
    };
    recording.program = sea_parse_options(command, argc, argv, options, 1, SEA_COMMAND_LINE);
    sea_check_adapter_choice(command, &recording.adapters);
    if (remote->installation && *remote->installation && !remote->destination)
        sea_usage_error(command, "-b is for --ssh");
    recording.start = sea_session_request(command);
    if (!format_name && !pattern)
        format_name = "seadb";
    recording.format = sea_choose_format(command, format_name, pattern);
    if (recording.start->aggregate && strcmp(recording.format->extension, SEA_FILE_EXTENSION) != 0)
        sea_usage_error(
            command, "--aggregate keeps no events to export; write a session with -o NAME.seadb, for 'seactl report'");
    char *dated = dated_pattern(recording.format);
    recording.output = expand(command, pattern ? pattern : dated);
    free(dated);
    remote->options = copy_options(argv, recording.program);

    sea_os_catch_interrupts();
    int status = record_and_export(&recording);
    arrfree(remote->options);
    sea_adapter_choice_free(&recording.adapters);
    free(recording.output);
    free(recording.session_path);
    free(recording.shared_session);
    return status;
}

const struct sea_command sea_command_record = {
    "record",
    SEA_SECTION_RECORD,
    "[-o FILE] [OPTIONS] -- COMMAND...",
    "record one command, with no daemon and no root",
    "Runs COMMAND, records it and its children in " SEA_TEMPORARY_VARIABLE
    ", then writes FILE, also after " SEA_INTERRUPTS
    ". It exits with COMMAND's status, or with 1 if that is 0 and the recording was cut short.\n"
    "Threads wait when their "
    "buffer is full, so nothing is lost.\n"
    "Without -o and -f it writes a session in the current folder, which 'seactl report' then finds.\n"
    "\n"
    "Examples:\n"
    "  seactl record -- ./program && seactl report\n"
    "  seactl record -o demo.json -- ./program\n"
    "  mpirun -n 4 seactl record -o rank-%r.seadb -- ./solver" SEA_REMOTE_EXAMPLE,
    run,
};
