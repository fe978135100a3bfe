/* The kernel's functions. It takes the kernel longer to print them than us to import a small file. So those of its own
 * text, which cannot change while it runs, are kept in the user's cache. Modules and generated code need its list. */
#include "formats/import/perf/linux/data.h"

#include "base/os.h"
#include "formats/elf/linux/kallsyms.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CACHE_NAME "kernel-functions-1"

/* The file is the key, and then what sea_kallsyms_pack() gives. 0 if this boot cannot be told from another. */
static uint64_t key_of(const struct sea_perf_kernel *kernel)
{
    char *boot = sea_boot_id();
    uint64_t key = boot ? XXH3_64bits_withSeed(boot, strlen(boot), kernel->start) : 0;
    free(boot);
    return key;
}

static void open_cache(struct sea_perf_kernel *kernel)
{
    char *path = sea_cache_path(CACHE_NAME);
    uint64_t key = key_of(kernel), found;
    int fd = path && key ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    free(path);
    if (fd < 0)
        return;
    struct stat status;
    void *bytes = read(fd, &found, sizeof(found)) == sizeof(found) && found == key && fstat(fd, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    if (bytes != MAP_FAILED)
        kernel->cache = (struct sea_bytes){ bytes, (size_t)status.st_size };
    close(fd);
}

/* A failure only costs the next import its time. */
static void write_cache(const struct sea_perf_kernel *kernel)
{
    char *folder = sea_cache_path(""), *bytes = NULL;
    uint64_t key = key_of(kernel);
    sea_append(&bytes, &key, sizeof(key));
    if (folder && key && sea_kallsyms_pack(kernel->kallsyms, &bytes) &&
        sea_make_folders(folder, S_IRWXU, &(struct sea_error){ 0 }) == 0) {
        char *path = sea_cache_path(CACHE_NAME), *draft = sea_cache_path(CACHE_NAME ".XXXXXX");
        int fd = mkostemp(draft, O_CLOEXEC);
        bool is_written = fd >= 0 && write(fd, bytes, arrlenu(bytes)) == arrlen(bytes);
        if (fd >= 0 && (close(fd) < 0 || !is_written || rename(draft, path) < 0))
            unlink(draft);
        free(draft);
        free(path);
    }
    arrfree(bytes);
    free(folder);
}

/* The kernel is loaded elsewhere at each boot. */
static struct sea_kallsyms *read_list(uint64_t start)
{
    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    struct sea_kallsyms *kallsyms = fd >= 0 ? sea_kallsyms_read(fd) : NULL;
    struct sea_code_description first = { 0 }, before = { 0 };
    if (kallsyms) {
        sea_kallsyms_describe(kallsyms, start, &first);
        sea_kallsyms_describe(kallsyms, start - 1, &before);
    }
    if (first.places->function && !first.function_offset && !before.places->function)
        return kallsyms;
    sea_kallsyms_free(kallsyms);
    return NULL;
}

bool sea_perf_describe_in_kernel(struct sea_perf_kernel *kernel, uint64_t address, struct sea_code_description *out)
{
    if (!kernel->has_tried_cache)
        open_cache(kernel);
    kernel->has_tried_cache = true;
    if (kernel->cache.size && sea_kallsyms_describe_packed((struct sea_bytes){ kernel->cache.at + sizeof(uint64_t),
                                                                               kernel->cache.size - sizeof(uint64_t) },
                                                           address - kernel->start, out))
        return true;
    if (!kernel->has_tried_list && (kernel->kallsyms = read_list(kernel->start)) && !kernel->cache.size)
        write_cache(kernel);
    kernel->has_tried_list = true;
    if (kernel->kallsyms)
        sea_kallsyms_describe(kernel->kallsyms, address, out);
    return kernel->kallsyms;
}

void sea_perf_kernel_release(struct sea_perf_kernel *kernel)
{
    if (kernel->cache.size)
        munmap((void *)kernel->cache.at, kernel->cache.size);
    sea_kallsyms_free(kernel->kallsyms);
}
