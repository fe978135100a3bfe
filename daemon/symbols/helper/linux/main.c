/* seatrace-symbolize: names code addresses for the daemon, as daemon/symbols/linux/protocol.h says. */
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/helpers/linux/confine.h"
#include "daemon/helpers/linux/message.h"
#include "daemon/symbols/helper/linux/debuginfod.h"
#include "daemon/symbols/linux/protocol.h"
#include "formats/elf/linux/kallsyms.h"

#include <malloc.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Past either limit, the files that were used longest ago are closed. */
enum { MAX_OPEN_FILES = 128, MAX_HEAP_BYTES = 128 << 20, FLUSH_BYTES = 64 << 10, OWN_MAPPING_BYTES = 128 << 10 };

/* libdw keeps all that it has parsed, and a program's addresses are soon all known. So each file is closed after a
 * while, which is so long that reading it again takes at most a thousandth of a core. */
enum { LEAST_OPEN_S = 60, OPEN_PER_CPU_TIME = 1000, CHECK_EVERY_MS = 5000 };

/* The daemon gives a file a new number when it comes back to it, and another for each source of addresses. */
struct identity {
    uint64_t type, device, inode, changed_s, changed_ns; /* all 0 if it is not known */
};

struct file {
    uint64_t number;
    struct identity identity;
    struct sea_symbolizer *elf;
    struct sea_kallsyms *kernel;
    bool lacks_debug_file;
    int64_t opened_at, cpu_ns;
};

/* The one used last is at the end. */
static struct file *files;

static bool is_crowded(void)
{
    struct mallinfo2 heap = mallinfo2();
    return arrlen(files) >= MAX_OPEN_FILES || (arrlen(files) && heap.uordblks + heap.hblkhd > MAX_HEAP_BYTES);
}

static void close_file(size_t index)
{
    sea_symbolizer_close(files[index].elf);
    sea_kallsyms_free(files[index].kernel);
    arrdel(files, index);
}

static void close_old_files(void)
{
    size_t count = arrlenu(files);
    int64_t now = sea_now_ns();
    for (size_t i = count; i--;)
        if (now - files[i].opened_at > SEA_MAX(LEAST_OPEN_S * SEA_NS_PER_SECOND, OPEN_PER_CPU_TIME * files[i].cpu_ns))
            close_file(i);
    if (arrlenu(files) < count)
        malloc_trim(0);
}

static int64_t cpu_time_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SEA_NS_PER_SECOND + time.tv_nsec;
}

static struct identity identify(uint32_t type, int fd)
{
    struct stat status;
    if (type == SEA_NAME_IN_KERNEL || fstat(fd, &status) < 0)
        return (struct identity){ 0 };
    return (struct identity){ type, status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec };
}

/* Takes `fd`. */
static struct file *open_file(uint64_t number, uint32_t type, int fd)
{
    struct identity identity = identify(type, fd);
    for (size_t i = 0; i < arrlenu(files); i++) {
        struct file file = files[i];
        if (file.number == number || (identity.inode && memcmp(&file.identity, &identity, sizeof(identity)) == 0)) {
            close(fd);
            arrdel(files, i);
            arrput(files, file);
            return &arrlast(files);
        }
    }
    /* A new link or mode changes the time too, as backups and package managers do to libraries that are in use. */
    for (size_t i = arrlenu(files); identity.inode && i--;)
        if (memcmp(&files[i].identity, &identity, offsetof(struct identity, changed_s)) == 0)
            close_file(i);
    while (is_crowded())
        close_file(0);
    struct file file = { number, identity, .opened_at = sea_now_ns() };
    if (type != SEA_NAME_IN_KERNEL)
        file.elf = sea_symbolizer_open(fd, type == SEA_NAME_WITH_DWARF, sea_debuginfod_fetch);
    else if (lseek(fd, 0, SEEK_SET) == 0)
        file.kernel = sea_kallsyms_read(fd);
    file.lacks_debug_file = sea_debuginfod_has_given_up();
    arrput(files, file);
    return &arrlast(files);
}

static void append_name(char **out, const char *text)
{
    sea_append(out, text, text ? strnlen(text, SEA_MAX_NAME_BYTES) : 0);
    arrput(*out, '\0');
}

static void answer(const struct file *file, uint64_t address, char **out)
{
    static char *places;
    struct sea_code_description code = { 0 };
    if (file->elf)
        sea_symbolizer_describe(file->elf, address, &code);
    else if (file->kernel)
        sea_kallsyms_describe(file->kernel, address, &code);
    sea_array_clear(places);
    for (size_t i = 0; i < code.count; i++) {
        sea_append(&places, &code.places[i].line, sizeof(code.places[i].line));
        append_name(&places, code.places[i].function);
        append_name(&places, code.places[i].file);
    }
    uint32_t type = !code.count              ? SEA_ANSWER_UNREADABLE
                    : file->lacks_debug_file ? SEA_ANSWER_NO_DEBUG_SERVER
                                             : SEA_ANSWER_DESCRIBED;
    sea_message_append(out, type, &code.function_offset, sizeof(code.function_offset), places, arrlenu(places));
}

static void serve_request(void)
{
    static char *answers;
    struct sea_helper_message message;
    struct sea_symbol_request request;
    int fd;
    sea_helper_receive(&message, &request, sizeof(request), &fd);
    int64_t cpu_before_ns = cpu_time_ns();
    struct file *file = open_file(request.file, message.type, fd);
    for (size_t i = 0; i + 1 < message.bytes / sizeof(*request.addresses); i++) {
        answer(file, request.addresses[i], &answers);
        if (arrlen(answers) > FLUSH_BYTES)
            sea_helper_flush(answers);
    }
    file->cpu_ns += cpu_time_ns() - cpu_before_ns;
    sea_helper_flush(answers);
}

int main(void)
{
    /* Else glibc raises it once a file is closed, and the next one's tables leave holes in the heap as they grow. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    sea_debuginfod_start();
    if (!sea_confine_self())
        return EXIT_FAILURE;
    for (;; close_old_files())
        if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, arrlen(files) ? CHECK_EVERY_MS : -1) > 0)
            serve_request();
}
