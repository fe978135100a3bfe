#include "client/seactl/doctor/linux/sources.h"

#include "base/memory.h"
#include "proto/sampling.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { OLDEST_PYTHON = 11, NEWEST_PYTHON = 14 };

/* 0 or an errno. */
static int try_perf_event(bool with_kernel)
{
    struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
                                          .size = sizeof(attributes),
                                          .config = PERF_COUNT_SW_DUMMY,
                                          .disabled = 1,
                                          .exclude_kernel = !with_kernel,
                                          .exclude_hv = 1 };
    long fd = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? errno : close((int)fd);
}

static bool has_opener(void)
{
    const char *path = getenv(SEA_OPENER_VARIABLE);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path ? path : SEA_OPENER_SOCKET);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_there = *address.sun_path && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
    close(fd);
    return is_there;
}

void sea_check_sampling(struct sea_doctor *doctor)
{
    int cause = try_perf_event(false);
    if (!cause)
        sea_doctor_pass(doctor, "sampling", "you may open perf events, %s the kernel's functions",
                        try_perf_event(true) ? "without" : "with");
    else if (has_opener())
        sea_doctor_pass(doctor, "sampling", "seatrace-opener opens perf events for you");
    else
        sea_doctor_warn(
            doctor, "sampling", "install the package, or: sudo systemctl enable --now seatrace-opener.socket",
            "perf events are denied (%s), so 'record' samples by a timer and 'start --sample' fails", strerror(cause));
}

static bool has_section(Elf *elf, const char *name)
{
    size_t names;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return true;
    }
    return false;
}

static bool has_debug_file(Elf *elf)
{
    const void *id;
    char path[256] = "/usr/lib/debug/.build-id/";
    ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t i = 0; i < bytes; i++)
        snprintf(path + strlen(path), sizeof(path) - strlen(path), "%02x%s", ((const uint8_t *)id)[i],
                 i == 0           ? "/"
                 : i == bytes - 1 ? ".debug"
                                  : "");
    return bytes > 1 && access(path, R_OK) == 0;
}

void sea_check_symbols(struct sea_doctor *doctor, const char *path, const char *name)
{
    FILE *file = sea_open_regular(path);
    if (!file)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fileno(file), ELF_C_READ, NULL);
    if (has_section(elf, ".debug_info") || has_debug_file(elf))
        sea_doctor_pass(doctor, "symbols", "%s has functions and lines", name);
    else
        sea_doctor_warn(doctor, "symbols", "compile with -g, install its debug package, or set DEBUGINFOD_URLS",
                        has_section(elf, ".symtab") ? "%s has no debug information, so samples have no lines"
                                                    : "%s is stripped, so samples name only its exported functions",
                        name);
    elf_end(elf);
    fclose(file);
}

static bool has_finding(const struct sea_doctor *doctor, const char *check)
{
    SEA_EACH(finding, doctor->findings)
        if (strcmp(finding->check, check) == 0)
            return true;
    return false;
}

/* CPython's program and library have the version in their names, and a 't' after it if they are free-threaded. */
static void check_python(struct sea_doctor *doctor, const char *name)
{
    name += strncmp(name, "lib", strlen("lib")) == 0 ? strlen("lib") : 0;
    if (strncmp(name, "python3.", strlen("python3.")) != 0 || has_finding(doctor, "python"))
        return;
    char *flags;
    long minor = strtol(name + strlen("python3."), &flags, 10);
    if (minor >= OLDEST_PYTHON && minor <= NEWEST_PYTHON && *flags != 't')
        sea_doctor_pass(doctor, "python", "samples show the functions of Python 3.%ld, and --with python traces them",
                        minor);
    else if (minor)
        sea_doctor_warn(doctor, "python", "use CPython 3.11 to 3.14, with the GIL",
                        "the functions of Python 3.%ld%s cannot be sampled or traced", minor, *flags == 't' ? "t" : "");
}

static void check_mpi(struct sea_doctor *doctor, const char *name)
{
    static const struct {
        const char *library, *flavour;
    } known[] = { { "libmpi.so.40", "Open MPI" },
                  { "libmpich.so.12", "MPICH" },
                  { "libmpi.so.12", "MPICH or a library with its ABI, such as Intel MPI" } };
    for (size_t i = 0; i < SEA_COUNT(known); i++)
        if (strncmp(name, known[i].library, strlen(known[i].library)) == 0 && !has_finding(doctor, "mpi"))
            sea_doctor_pass(doctor, "mpi", "the program uses %s (%s)", known[i].flavour, name);
}

void sea_check_runtime(struct sea_doctor *doctor, const char *path)
{
    const char *slash = strrchr(path, '/');
    check_python(doctor, slash ? slash + 1 : path);
    check_mpi(doctor, slash ? slash + 1 : path);
}
