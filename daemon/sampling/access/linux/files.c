#include "daemon/sampling/access/linux/files.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/perf/linux/mapping.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_IMAGE_BYTES = 256 << 20, COPY_BYTES = 64 << 10 };

/* Opening a device or a FIFO has effects, so the file is looked at first. */
static int open_regular(int folder, const char *path, int flags, struct stat *status)
{
    int place = openat(folder, path, O_PATH | O_CLOEXEC | flags);
    if (place < 0)
        return -errno;
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
    int fd = -ENOENT;
    if (fstat(place, status) == 0 && S_ISREG(status->st_mode) &&
        (fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        fd = -errno;
    close(place);
    return fd;
}

/* The path may lead elsewhere by now. Only the low half of the inode is compared, as overlayfs and btrfs show another
 * device and other high bits than the mapping has. */
static int open_if_same(int folder, const char *path, const struct sea_open_request *request)
{
    struct stat status = { 0 };
    int fd = open_regular(folder, path, 0, &status);
    bool may_read = request->uid == SEA_ANY_USER || request->uid == geteuid() || status.st_uid == request->uid ||
                    status.st_mode & S_IROTH;
    char magic[SELFMAG];
    if (fd < 0 || ((uint32_t)status.st_ino == (uint32_t)request->file.inode && may_read &&
                   pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0))
        return fd;
    close(fd);
    return -ENOENT;
}

/* The dynamic linker has added the load address to the pointers to the symbol table, which lies in the first mapping.
 * They are taken back without parsing the file, as are any others to that mapping, which does no harm. */
static void copy_mapping(int memory, const struct sea_perf_mapping *mapping, const struct sea_perf_mapping *first,
                         int image)
{
    uint64_t words[COPY_BYTES / 8];
    for (uint64_t done = 0; done < mapping->end - mapping->start && mapping->offset + done < MAX_IMAGE_BYTES;) {
        ssize_t bytes = pread(memory, words, SEA_MIN(sizeof(words), mapping->end - mapping->start - done),
                              (off_t)(mapping->start + done));
        for (ssize_t i = 0; mapping->start != first->start && i < bytes / 8; i++)
            words[i] -= words[i] - first->start < first->end - first->start ? first->start : 0;
        if (bytes <= 0 || pwrite(image, words, (size_t)bytes, (off_t)(mapping->offset + done)) != bytes)
            return;
        done += (uint64_t)bytes;
    }
}

/* What is loaded of a deleted library still has its call frame information, exported symbols and build id. */
static int rebuild_from_memory(int process, const struct sea_open_request *request)
{
    int memory = openat(process, "mem", O_RDONLY | O_CLOEXEC), image = -errno;
    if (memory < 0)
        return image;
    FILE *maps = fdopen(openat(process, "maps", O_RDONLY | O_CLOEXEC), "r");
    image = maps ? memfd_create("seatrace-image", MFD_CLOEXEC) : -1;
    struct sea_perf_mapping mapping, first = { 0 };
    for (char line[2 * SEA_MAX_PATH_BYTES]; image >= 0 && fgets(line, sizeof(line), maps);) {
        if (!sea_parse_mapping(sea_trim(line), &mapping, &(bool){ 0 }) || mapping.inode != request->file.inode ||
            strncmp(mapping.path, request->file.path, strlen(request->file.path)) != 0)
            continue;
        first = first.end ? first : mapping;
        copy_mapping(memory, &mapping, &first, image);
    }
    Elf64_Ehdr header;
    if (pread(image, &header, sizeof(header), 0) == sizeof(header) && header.e_ident[EI_CLASS] == ELFCLASS64) {
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0; /* section headers are not loaded */
        if (pwrite(image, &header, sizeof(header), 0) < 0)
            sea_log("cannot copy %s from memory: %s", request->file.path, strerror(errno));
    }
    if (maps)
        fclose(maps);
    close(memory);
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", image);
    struct stat status;
    struct sea_open_request copy = { .uid = SEA_ANY_USER };
    copy.file.inode = fstat(image, &status) == 0 ? status.st_ino : 0;
    int fd = open_if_same(AT_FDCWD, path, &copy);
    if (image >= 0)
        close(image);
    return fd;
}

int sea_open_mapped_file(int process, const struct sea_open_request *request)
{
    char *range = sea_asprintf("map_files/%" PRIx64 "-%" PRIx64, request->file.start, request->file.end);
    char *rooted = sea_asprintf("root%s", request->file.path);
    const char *const paths[] = { rooted, "exe", range };
    int fd = -ENOENT;
    bool is_denied = false;
    for (size_t i = 0; fd < 0 && i <= SEA_COUNT(paths); i++) {
        fd = open_if_same(i < SEA_COUNT(paths) ? process : AT_FDCWD,
                          i < SEA_COUNT(paths) ? paths[i] : request->file.path, request);
        is_denied |= fd == -EACCES;
    }
    free(range);
    free(rooted);
    if (fd < 0 && strncmp(request->file.path, "/memfd:", strlen("/memfd:")) != 0)
        fd = rebuild_from_memory(process, request);
    return fd < 0 && is_denied ? -EACCES : fd;
}

/* Anyone may write in /tmp, so the file counts only if it is the process's user's. */
int sea_open_perf_map(int process, const struct sea_open_request *request)
{
    char path[48];
    snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", process < 0 ? "" : "root", request->perf_map.own_pid);
    struct stat status = { 0 };
    int fd = open_regular(process, path, O_NOFOLLOW, &status);
    if (fd < 0 || status.st_uid == request->perf_map.owner)
        return fd;
    close(fd);
    return -ENOENT;
}

int sea_open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("seatrace-vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0 && write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) > 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return -ENOENT;
}
