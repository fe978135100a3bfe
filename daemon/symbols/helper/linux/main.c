/* seatrace-symbolize: names code addresses for the daemon, as daemon/symbols/linux/protocol.h says. */
#include "base/memory.h"
#include "daemon/helpers/linux/confine.h"
#include "daemon/helpers/linux/message.h"
#include "daemon/symbols/helper/linux/debuginfod.h"
#include "daemon/symbols/linux/protocol.h"
#include "formats/elf/linux/kallsyms.h"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

/* Past either limit, the files that were used longest ago are closed. */
enum { MAX_OPEN_FILES = 128, MAX_HEAP_BYTES = 128 << 20, FLUSH_BYTES = 64 << 10 };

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
};

/* The one used last is at the end. */
static struct file *files;

static bool is_crowded(void)
{
    struct mallinfo2 heap = mallinfo2();
    return arrlen(files) >= MAX_OPEN_FILES || (arrlen(files) && heap.uordblks + heap.hblkhd > MAX_HEAP_BYTES);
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
static const struct file *open_file(uint64_t number, uint32_t type, int fd)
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
    while (is_crowded()) {
        sea_symbolizer_close(files->elf);
        sea_kallsyms_free(files->kernel);
        arrdel(files, 0);
    }
    struct file file = { number, identity };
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

int main(void)
{
    sea_debuginfod_start();
    if (!sea_confine_self())
        return EXIT_FAILURE;
    for (char *answers = NULL;; sea_helper_flush(answers)) {
        struct sea_helper_message message;
        struct sea_symbol_request request;
        int fd;
        sea_helper_receive(&message, &request, sizeof(request), &fd);
        const struct file *file = open_file(request.file, message.type, fd);
        for (size_t i = 0; i + 1 < message.bytes / sizeof(*request.addresses); i++) {
            answer(file, request.addresses[i], &answers);
            if (arrlen(answers) > FLUSH_BYTES)
                sea_helper_flush(answers);
        }
    }
}
