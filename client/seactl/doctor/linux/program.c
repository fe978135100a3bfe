/* What a program or a process has in it, and whether a process has loaded the collector. */
#include "client/seactl/doctor/doctor.h"

#include "base/memory.h"
#include "client/seactl/doctor/linux/sources.h"
#include "client/seactl/environment/variables.h"
#include "client/seactl/os/platform.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum format { FORMAT_UNREADABLE, FORMAT_OTHER, FORMAT_ELF_32, FORMAT_ELF_64 };

static enum format format_of(const char *path)
{
    unsigned char start[EI_NIDENT] = { 0 };
    FILE *file = sea_open_regular(path);
    if (!file)
        return FORMAT_UNREADABLE;
    bool is_elf = fread(start, 1, sizeof(start), file) > 0 && memcmp(start, ELFMAG, SELFMAG) == 0;
    fclose(file);
    return !is_elf ? FORMAT_OTHER : start[EI_CLASS] == ELFCLASS32 ? FORMAT_ELF_32 : FORMAT_ELF_64;
}

static void look_at_file(struct sea_doctor *doctor, const char *path, struct sea_loaded *linked)
{
    sea_check_runtime(doctor, path);
    if (!linked->collector && sea_is_collector(path))
        linked->collector = sea_strdup(path);
    if (!linked->carrier && sea_has_itt(path))
        linked->carrier = sea_strdup(path);
}

static struct sea_loaded look_at_linked_files(struct sea_doctor *doctor, const char *path)
{
    struct sea_loaded linked = { 0 };
    char *real = realpath(path, NULL);
    look_at_file(doctor, real ? real : path, &linked);
    sea_check_symbols(doctor, path, path);
    free(real);
    char **libraries = sea_linked_libraries(path);
    SEA_EACH(library, libraries)
        look_at_file(doctor, *library, &linked);
    sea_free_texts(libraries);
    return linked;
}

void sea_check_program(struct sea_doctor *doctor, const char *name)
{
    char *path = sea_find_on_path(name);
    enum format format = format_of(path);
    struct sea_loaded linked = format >= FORMAT_ELF_32 ? look_at_linked_files(doctor, path) : (struct sea_loaded){ 0 };
    sea_check_environment_for(doctor, 0, path, &linked);
    struct stat status;
    if (format == FORMAT_UNREADABLE)
        sea_doctor_fail(doctor, "program", "give the path of a program that you can read, or the pid of a process",
                        "there is no program %s", name);
    else if (format == FORMAT_OTHER)
        sea_doctor_warn(doctor, "itt", "start it, and run 'seactl doctor PID'",
                        "%s is a script or data, so only its process can show whether it has ITT", path);
    else if (linked.carrier)
        sea_doctor_pass(doctor, "itt", "%s contains ITT", linked.carrier);
    else if (linked.collector)
        sea_doctor_pass(doctor, "collector", "the program is linked with %s", linked.collector);
    else
        sea_doctor_warn(doctor, "itt",
                        "if it loads modules as it runs, as Python does, give its PID; else " SEA_ADD_ITT,
                        "neither %s nor a library that it links contains ITT", path);
    if (format >= FORMAT_ELF_32 && stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        sea_doctor_warn(doctor, "program", "run a copy without that bit",
                        "%s is set-user-ID or set-group-ID, so it ignores SEATRACE_SOCKET and --heap", path);
    free(linked.carrier);
    free(linked.collector);
    free(path);
}

static void look_at_mapping(struct sea_doctor *doctor, int pid, char *line, struct sea_loaded *mapped)
{
    const char *rights = strchr(line, ' ');
    char *name = strchr(line, '/');
    if (!rights || !name || rights[strlen(" rw")] != 'x')
        return;
    name[strcspn(name, "\n")] = '\0';
    sea_check_runtime(doctor, name);
    if (!mapped->collector && sea_is_collector(name))
        mapped->collector = sea_strdup(name);
    char *path = sea_asprintf("/proc/%d/root%s", pid, name);
    if (!mapped->carrier && sea_has_itt(path))
        mapped->carrier = sea_strdup(name);
    free(path);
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
    struct sea_loaded mapped = { 0 };
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        look_at_mapping(doctor, pid, line, &mapped);
    free(line);
    fclose(maps);

    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    sea_check_symbols(doctor, path, "its program");
    size_t first = arrlenu(doctor->findings);
    sea_check_environment_for(doctor, pid, path, &mapped);
    bool is_loaded = mapped.collector != NULL, is_sound = doctor->findings[first].verdict == SEA_VERDICT_OK;
    if (is_loaded && !is_sound) /* it has set the variable itself, or is linked with the collector */
        doctor->findings[first].verdict = SEA_VERDICT_WARNING;
    mapped.is_replaced = is_loaded && strstr(mapped.collector, DELETED);
    sea_report_loaded(doctor, &mapped, is_sound);
    free(mapped.carrier);
    free(mapped.collector);
    return is_loaded;
}
