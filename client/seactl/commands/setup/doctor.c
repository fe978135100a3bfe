#include "client/seactl/doctor/doctor.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/os/system.h"
#include "client/seactl/output/json.h"

#include <string.h>

static const char *const verdicts[] = { "ok", "warn", "FAIL" }, *const json_verdicts[] = { "ok", "warning", "failure" };

void sea_doctor_add(struct sea_doctor *doctor, const char *check, enum sea_doctor_verdict verdict, const char *fix,
                    const char *format, ...)
{
    struct sea_error line = SEA_FORMATTED(format);
    arrput(doctor->findings, ((struct sea_finding){ check, verdict, sea_text_printable(line.text),
                                                    fix ? sea_text_printable(fix) : NULL }));
}

static void print_text(const struct sea_finding *findings)
{
    SEA_EACH(finding, findings) {
        printf("%-5s %-12s %s\n", verdicts[finding->verdict], finding->check, finding->text);
        if (finding->fix)
            printf("%18s fix: %s\n", "", finding->fix);
    }
}

static bool has_passed(const struct sea_finding *findings, const char *check)
{
    SEA_EACH(finding, findings)
        if (finding->verdict == SEA_VERDICT_OK && strcmp(finding->check, check) == 0)
            return true;
    return false;
}

/* Most findings are about the machine, so what they mean for the program is said last. */
static void print_answer(const struct sea_finding *findings, const char *program, bool has_failure)
{
    char *name = sea_text_printable(program);
    const char *quote = name[strcspn(name, " $&;()<>|*?")] ? "\"" : "";
    if (has_failure) {
        printf("\nBefore you record %s, mend what is marked FAIL.\n", name);
    } else {
        printf("\n%s can be recorded%s; no warning prevents that. Run:\n", name,
               has_passed(findings, "itt") || has_passed(findings, "collector") ? ", with its annotations"
                                                                                : ", though no annotations were found");
        printf("  seactl record%s%s -- %s%s%s\n", has_passed(findings, "mpi") ? " --with mpi" : "",
               has_passed(findings, "python") ? " --with python" : "", quote, name, quote);
    }
    free(name);
}

static void print_json(const struct sea_finding *findings)
{
    char *json = NULL;
    sea_json_open(&json, NULL, '[');
    SEA_EACH(finding, findings) {
        sea_json_open(&json, NULL, '{');
        sea_json_add(&json, "check", finding->check);
        sea_json_add(&json, "verdict", json_verdicts[finding->verdict]);
        sea_json_add(&json, "text", finding->text);
        sea_json_add(&json, "fix", finding->fix);
        sea_json_close(&json, '}');
    }
    sea_json_close(&json, ']');
    sea_json_print(json);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool as_json = false;
    int64_t listen_ns = SEA_NS_PER_SECOND;
    const struct sea_option options[] = {
        { "duration", "TIME", "how long to listen to a process for its domains (1s)", .duration_ns = &listen_ns },
        SEA_JSON_OPTION(&as_json),
        { 0 },
    };
    const char *subject = *sea_parse_options(command, argc, argv, options, 0, 1);
    bool is_pid = subject && !subject[strspn(subject, "0123456789")];
    long long pid = is_pid ? strtoll(subject, NULL, 10) : 0;
    if (is_pid && (pid <= 0 || pid > INT32_MAX))
        sea_usage_error(command, "'%s' is neither a process id nor a program", subject);

    struct sea_doctor doctor = { .needs_daemon = is_pid };
    sea_check_machine(&doctor);
    if (!subject)
        sea_check_environment(&doctor, 0, false);
    else if (!is_pid)
        sea_check_program(&doctor, subject);
    else if (sea_check_process(&doctor, (int)pid) && doctor.status)
        sea_check_events(&doctor, (int)pid, listen_ns);
    (as_json ? print_json : print_text)(doctor.findings);

    bool has_failure = false;
    SEA_EACH(finding, doctor.findings)
        has_failure |= finding->verdict == SEA_VERDICT_FAILURE;
    if (subject && !is_pid && !as_json)
        print_answer(doctor.findings, subject, has_failure);
    SEA_EACH(finding, doctor.findings) {
        free(finding->text);
        free(finding->fix);
    }
    arrfree(doctor.findings);
    sea_reply_free(doctor.status);
    return has_failure ? SEA_EXIT_FAILURE : SEA_EXIT_OK;
}

const struct sea_command sea_command_doctor = {
    "doctor",
    SEA_SECTION_SET_UP,
    "[PID|PROGRAM] [OPTIONS]",
    "find out why nothing is recorded",
    "Checks the daemon, your permissions, sampling, kernel tracing and the environment, and\n"
    "prints the fix for each fault. For a PROGRAM, which is not run, it also looks for debug symbols,\n"
    "Python, MPI and ITT. For a PID it then checks that the collector is loaded and connected, and\n"
    "listens for domains that stay silent.\n"
    "The exit status is 1 if a check fails, and 0 if there are only warnings.\n"
    "\n"
    "Examples:\n"
    "  seactl doctor ./server\n"
    "  seactl doctor " SEA_SERVICE_PID,
    run,
};
