/* The findings that are the same on every system. */
#include "client/seactl/doctor/doctor.h"

#include "base/memory.h"
#include "client/seactl/environment/variables.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { PIECE_BYTES = 1 << 16, OVERLAP_BYTES = 32 };

void sea_doctor_add_error(struct sea_doctor *doctor, const char *check, enum sea_doctor_verdict verdict,
                          const char *text)
{
    const char *remedy = strstr(text, "; ");
    int cause_bytes = (int)(remedy ? (size_t)(remedy - text) : strlen(text));
    sea_doctor_add(doctor, check, verdict, remedy ? remedy + strlen("; ") : "see the daemon's log", "%.*s", cause_bytes,
                   text);
}

bool sea_check_daemon_answers(struct sea_doctor *doctor)
{
    struct sea_error error;
    doctor->status = sea_ask_for(SEA__CTL__REQUEST__COMMAND_STATUS, &error);
    if (doctor->status)
        return true;
    bool is_harmless = !doctor->needs_daemon && strncmp(error.text, SEA_NO_DAEMON, strlen(SEA_NO_DAEMON)) == 0;
    sea_doctor_add_error(doctor, "daemon", is_harmless ? SEA_VERDICT_WARNING : SEA_VERDICT_FAILURE, error.text);
    return false;
}

FILE *sea_open_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
}

/* The static parts hold the names of the variables that they read, even when they are stripped. */
bool sea_has_itt(const char *path)
{
    static const char *const signs[] = { "INTEL_LIBITTNOTIFY", "INTEL_JIT_PROFILER" };
    static char piece[OVERLAP_BYTES + PIECE_BYTES];
    FILE *file = sea_is_collector(path) ? NULL : sea_open_regular(path);
    if (!file)
        return false;
    bool found = false;
    memset(piece, 0, OVERLAP_BYTES);
    for (size_t bytes; !found && (bytes = fread(piece + OVERLAP_BYTES, 1, PIECE_BYTES, file));) {
        for (size_t i = 0; i < SEA_COUNT(signs); i++)
            found |= memmem(piece, OVERLAP_BYTES + bytes, signs[i], strlen(signs[i])) != NULL;
        memmove(piece, piece + bytes, OVERLAP_BYTES);
    }
    fclose(file);
    return found;
}

void sea_report_loaded(struct sea_doctor *doctor, const struct sea_loaded *loaded, bool has_sound_environment)
{
    if (loaded->carrier)
        sea_doctor_pass(doctor, "itt", "%s contains ITT", loaded->carrier);
    else if (!loaded->collector)
        sea_doctor_fail(doctor, "itt", SEA_ADD_ITT, "nothing that the process has loaded contains ITT");

    if (loaded->is_replaced)
        sea_doctor_warn(doctor, "collector", "restart the process", "the one that is loaded has been replaced since");
    else if (loaded->collector)
        sea_doctor_pass(doctor, "collector", "%s is loaded", loaded->collector);
    else if (loaded->carrier && has_sound_environment)
        sea_doctor_fail(doctor, "collector",
                        "it loads on the first ITT call: give the program work, and turn its tracing on if it has a "
                        "switch",
                        "it is not loaded yet");
    else
        sea_doctor_fail(doctor, "collector", "mend what failed above, and restart the process", "it is not loaded");
}

void sea_check_groups(struct sea_doctor *doctor, const char *groups)
{
    if (groups)
        sea_doctor_warn(doctor, "environment", "unset INTEL_ITTNOTIFY_GROUPS",
                        "INTEL_ITTNOTIFY_GROUPS turns off all calls but those of '%s'", groups);
}
