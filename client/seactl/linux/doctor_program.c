/* Whether a program or a process has ITT in it, and whether a process has loaded the collector. */
#include "client/seactl/doctor/doctor.h"

#include "base/memory.h"
#include "client/seactl/tool.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADD_ITT \
    "use a build with ITT (oneTBB: TBB_USE_PROFILING_TOOLS=2; OpenVINO: ENABLE_PROFILING_ITT); --kernel and --heap " \
    "need none"
#define DELETED " (deleted)"

enum { PIECE_BYTES = 1 << 16, OVERLAP_BYTES = 32 };

enum format { FORMAT_UNREADABLE, FORMAT_OTHER, FORMAT_ELF_32, FORMAT_ELF_64 };

/* -1 for all but a regular file, as opening or reading a device may have effects. */
static int open_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static enum format format_of(const char *path)
{
    unsigned char start[EI_NIDENT] = { 0 };
    int fd = open_regular(path);
    if (fd < 0)
        return FORMAT_UNREADABLE;
    bool is_elf = read(fd, start, sizeof(start)) > 0 && memcmp(start, ELFMAG, SELFMAG) == 0;
    close(fd);
    return !is_elf ? FORMAT_OTHER : start[EI_CLASS] == ELFCLASS32 ? FORMAT_ELF_32 : FORMAT_ELF_64;
}

static bool is_named(const char *path, const char *start)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, start, strlen(start)) == 0;
}

/* The static parts hold the names of the variables that they read, even when they are stripped. */
static bool has_itt(const char *path)
{
    static const char *const signs[] = { "INTEL_LIBITTNOTIFY", "INTEL_JIT_PROFILER" };
    static char piece[PIECE_BYTES + OVERLAP_BYTES];
    int fd = is_named(path, "libseatrace") ? -1 : open_regular(path);
    bool found = false;
    ssize_t bytes;
    for (off_t offset = 0; !found && (bytes = pread(fd, piece, sizeof(piece), offset)) > 0; offset += PIECE_BYTES)
        for (size_t i = 0; i < SEA_COUNT(signs); i++)
            found |= memmem(piece, (size_t)bytes, signs[i], strlen(signs[i])) != NULL;
    if (fd >= 0)
        close(fd);
    return found;
}

static char *find_on_path(const char *name)
{
    char *folders = strchr(name, '/') ? NULL : sea_strdup(getenv("PATH")), *found = NULL;
    for (char *rest = folders, *folder; !found && rest && (folder = strsep(&rest, ":"));) {
        char *path = sea_asprintf("%s/%s", *folder ? folder : ".", name);
        if (access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(folders);
    return found ? found : sea_asprintf("%s%s", strchr(name, '/') ? "" : "./", name);
}

/* The first of the program and the libraries it is linked with that has ITT, or NULL. */
static char *linked_file_with_itt(const char *path)
{
    if (has_itt(path))
        return sea_strdup(path);
    char *listing, *found = NULL;
    sea_run_tool((const char *const[]){ "ldd", "--", path, NULL }, &listing);
    for (char *rest = listing, *line; !found && (line = strsep(&rest, "\n"));) {
        char *library = strstr(line, " => "), *address = strstr(line, " (0x");
        if (!library || !address)
            continue;
        *address = '\0';
        if (has_itt(library + strlen(" => ")))
            found = sea_strdup(library + strlen(" => "));
    }
    free(listing);
    return found;
}

void sea_check_program(struct sea_doctor *doctor, const char *name)
{
    char *path = find_on_path(name);
    enum format format = format_of(path);
    sea_check_environment(doctor, 0, format == FORMAT_ELF_32);
    char *carrier = format >= FORMAT_ELF_32 ? linked_file_with_itt(path) : NULL;
    struct stat status;
    if (format == FORMAT_UNREADABLE)
        sea_doctor_fail(doctor, "program", "give the path of a program that you can read, or the pid of a process",
                        "there is no program %s", name);
    else if (format == FORMAT_OTHER)
        sea_doctor_warn(doctor, "itt", "start it, and run 'seactl doctor PID'",
                        "%s is a script or data, so only its process can show whether it has ITT", path);
    else if (carrier)
        sea_doctor_pass(doctor, "itt", "%s contains ITT", carrier);
    else
        sea_doctor_fail(doctor, "itt", "if it loads modules as it runs, as Python does, give its PID; else " ADD_ITT,
                        "neither %s nor a library that it links contains ITT", path);
    if (format >= FORMAT_ELF_32 && stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        sea_doctor_warn(doctor, "program", "run a copy without that bit",
                        "%s is set-user-ID or set-group-ID, so it ignores SEATRACE_SOCKET and --heap", path);
    free(carrier);
    free(path);
}

struct mapped {
    char *carrier, *collector;
};

static void look_at_mapping(int pid, char *line, struct mapped *mapped)
{
    const char *rights = strchr(line, ' ');
    char *name = strchr(line, '/');
    if (!rights || !name || rights[strlen(" rw")] != 'x')
        return;
    name[strcspn(name, "\n")] = '\0';
    if (!mapped->collector && (is_named(name, "libseatrace.so") || is_named(name, "libseatrace32.so")))
        mapped->collector = sea_strdup(name);
    char *path = sea_asprintf("/proc/%d/root%s", pid, name);
    if (!mapped->carrier && has_itt(path))
        mapped->carrier = sea_strdup(name);
    free(path);
}

static void report_mappings(struct sea_doctor *doctor, const struct mapped *mapped, bool has_sound_environment)
{
    if (mapped->carrier)
        sea_doctor_pass(doctor, "itt", "%s contains ITT", mapped->carrier);
    else if (!mapped->collector)
        sea_doctor_fail(doctor, "itt", ADD_ITT, "nothing that the process has loaded contains ITT");

    if (mapped->collector && strstr(mapped->collector, DELETED))
        sea_doctor_warn(doctor, "collector", "restart the process", "the one that is loaded has been replaced since");
    else if (mapped->collector)
        sea_doctor_pass(doctor, "collector", "%s is loaded", mapped->collector);
    else if (mapped->carrier && has_sound_environment)
        sea_doctor_fail(doctor, "collector",
                        "it loads on the first ITT call: give the program work, and turn its tracing on if it has a "
                        "switch",
                        "it is not loaded yet");
    else
        sea_doctor_fail(doctor, "collector", "mend what failed above, and restart the process", "it is not loaded");
}

bool sea_check_process(struct sea_doctor *doctor, int pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps && errno == ENOENT) {
        sea_doctor_fail(doctor, "process", "check the pid", "there is no process %d", pid);
        return false;
    }
    if (!maps) { /* the daemon may still know it */
        sea_doctor_warn(doctor, "process", "run this as root or as its user",
                        "you may not look into process %d for ITT, its environment or the collector", pid);
        return true;
    }
    struct mapped mapped = { 0 };
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        look_at_mapping(pid, line, &mapped);
    free(line);
    fclose(maps);

    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    size_t first = arrlenu(doctor->findings);
    sea_check_environment(doctor, pid, format_of(path) == FORMAT_ELF_32);
    bool is_loaded = mapped.collector != NULL, is_sound = doctor->findings[first].verdict == SEA_VERDICT_OK;
    if (is_loaded && !is_sound) /* it has set the variable itself, or is linked with the collector */
        doctor->findings[first].verdict = SEA_VERDICT_WARNING;
    report_mappings(doctor, &mapped, is_sound);
    free(mapped.carrier);
    free(mapped.collector);
    return is_loaded;
}
