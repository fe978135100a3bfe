#include "client/seactl/os/platform.h"

#include "base/memory.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_WORDS = 64 };

static bool section_has(Elf *elf, const char *wanted, const char *text)
{
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        const Elf_Data *data = name && strcmp(name, wanted) == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            return memmem(data->d_buf, data->d_size, text, strlen(text));
    }
    return false;
}

/* Whether the file's own code reads only the old variable. Kokkos is C++, which spares most programs the search. */
static bool holds_old_kokkos(const char *path, bool *names_kokkos)
{
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    *names_kokkos = section_has(elf, ".dynstr", "okkos");
    bool is_old = section_has(elf, ".dynstr", "c++") && section_has(elf, ".rodata", "KOKKOS_PROFILE_LIBRARY") &&
                  !section_has(elf, ".rodata", "KOKKOS_TOOLS_LIBS");
    elf_end(elf);
    close(fd);
    return is_old;
}

static bool uses_old_kokkos(const char *path)
{
    bool names_kokkos = false, is_old = holds_old_kokkos(path, &names_kokkos);
    char **libraries = !is_old && names_kokkos ? sea_linked_libraries(path) : NULL;
    SEA_EACH(library, libraries)
        is_old = is_old || holds_old_kokkos(*library, &names_kokkos);
    sea_free_texts(libraries);
    return is_old;
}

bool sea_starts_old_kokkos(char *const *command)
{
    bool is_old = false;
    for (size_t i = 0; !is_old && command[i] && i < MOST_WORDS; i++) {
        char *path = sea_find_on_path(command[i]);
        is_old = access(path, X_OK) == 0 && uses_old_kokkos(path);
        free(path);
    }
    return is_old;
}
