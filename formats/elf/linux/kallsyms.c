#include "formats/elf/linux/kallsyms.h"

#include "base/memory.h"
#include "formats/elf/linux/ranges.h"

#include <ctype.h>
#include <unistd.h>

/* Half of a newer kernel's names are for the padding before each function. */
#define PADDING "__pfx_"

enum { MAX_FUNCTION_BYTES = 1 << 20, READ_BYTES = 16 << 10 };

struct sea_kallsyms {
    struct sea_address_range *functions; /* values are offsets in `names` */
    char *names;
};

/* ADDRESS TYPE NAME, and perhaps a tab and a module. */
static void add_line(struct sea_kallsyms *kallsyms, const char *line)
{
    uint64_t address = 0;
    const char *rest = line;
    for (; isxdigit((unsigned char)*rest); rest++) /* strtoull() would be a third of the work */
        address = address << 4 | (uint64_t)((*rest & 15) + (*rest > '9' ? 9 : 0));
    if (!address || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return;
    const char *name = rest + 3;
    if (strncmp(name, PADDING, strlen(PADDING)) == 0)
        return;
    arrput(kallsyms->functions, ((struct sea_address_range){ address, address + MAX_FUNCTION_BYTES,
                                                             arrlenu(kallsyms->names), -(int)strspn(name, "_") }));
    sea_append(&kallsyms->names, name, strcspn(name, "\t\n"));
    arrput(kallsyms->names, '\0');
}

struct sea_kallsyms *sea_kallsyms_read(int fd)
{
    FILE *file = fdopen(fd, "r");
    if (!file) {
        close(fd);
        return NULL;
    }
    struct sea_kallsyms *kallsyms = SEA_NEW(struct sea_kallsyms);
    char room[READ_BYTES]; /* for a file in /proc, libc would take 1 KiB at a time */
    setvbuf(file, room, _IOFBF, sizeof(room));
    for (char line[1024]; fgets_unlocked(line, sizeof(line), file);)
        add_line(kallsyms, line);
    fclose(file);
    sea_ranges_sort(kallsyms->functions);
    if (kallsyms->functions)
        return kallsyms;
    sea_kallsyms_free(kallsyms);
    return NULL;
}

void sea_kallsyms_free(struct sea_kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    arrfree(kallsyms->functions);
    arrfree(kallsyms->names);
    free(kallsyms);
}

void sea_kallsyms_describe(const struct sea_kallsyms *kallsyms, uint64_t address, struct sea_code_description *out)
{
    const struct sea_address_range *function = sea_ranges_find(kallsyms->functions, address);
    out->function_offset = function ? function->start - kallsyms->functions->start : 0;
    out->count = 1;
    out->places[0] = (struct sea_source_place){ function ? kallsyms->names + function->value : NULL };
}
