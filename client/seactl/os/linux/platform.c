#include "client/seactl/os/platform.h"

#include "base/memory.h"
#include "client/seactl/os/tool.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opening or reading a device may have effects. */
static int open_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static bool has_musl_loader(Elf *elf, int fd)
{
    GElf_Phdr segment;
    char path[256] = "";
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP && pread(fd, path, sizeof(path) - 1, (off_t)segment.p_offset) > 0)
            break;
    return strstr(path, "/ld-musl-") != NULL;
}

/* A library names no loader. musl calls itself libc.so, and Alpine renames it. */
static bool links_musl(Elf *elf)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
            const char *name = entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            if (name && (strcmp(name, "libc.so") == 0 || strstr(name, "libc.musl-")))
                return true;
        }
    }
    return false;
}

struct sea_platform sea_platform_of(const char *path)
{
    struct sea_platform platform = { 0 };
    int fd = open_regular(path);
    if (fd < 0)
        return platform;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header))
        platform = (struct sea_platform){ header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS32,
                                          has_musl_loader(elf, fd) || links_musl(elf) };
    elf_end(elf);
    close(fd);
    return platform;
}

char *sea_find_on_path(const char *name)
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

bool sea_needs_musl_collector(const char *command)
{
    char *path = sea_find_on_path(command), start[256] = "", interpreter[256];
    int fd = open_regular(path);
    bool is_script = fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 && sscanf(start, "#!%255s", interpreter) == 1;
    bool is_musl = sea_platform_of(is_script ? interpreter : path).is_musl;
    if (fd >= 0)
        close(fd);
    free(path);
    return is_musl && !sea_platform_of("/proc/self/exe").is_musl; /* or the usual collector is for musl too */
}

char *sea_platform_name(struct sea_platform platform)
{
    static const char *const names[] = {
        [EM_386] = "32-bit x86", [EM_X86_64] = "x86-64", [EM_ARM] = "32-bit Arm", [EM_AARCH64] = "AArch64"
    };
    const char *name = platform.machine < SEA_COUNT(names) ? names[platform.machine] : NULL;
    return sea_asprintf("%s with %s", name ? name : "another processor", platform.is_musl ? "musl" : "glibc");
}

char **sea_linked_libraries(const char *path)
{
    static const char arrow[] = " => ";
    char *listing, **paths = NULL;
    sea_run_tool((const char *const[]){ "ldd", "--", path, NULL }, &listing);
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
        char *library = strstr(line, arrow), *address = strstr(line, " (0x");
        if (!library || !address)
            continue;
        *address = '\0';
        arrput(paths, sea_strdup(library + strlen(arrow)));
    }
    free(listing);
    return paths;
}
