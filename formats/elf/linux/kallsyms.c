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

/* The names follow the functions, of which the last only ends the text. */
struct packed {
    uint32_t count, name_bytes;
    struct packed_function {
        uint32_t offset, name;
    } functions[];
};

bool sea_kallsyms_pack(const struct sea_kallsyms *kallsyms, char **bytes)
{
    const struct sea_address_range *first = kallsyms->functions, *end = first + arrlen(first), *last = first;
    while (last < end && strcmp(kallsyms->names + last->value, "_etext") != 0)
        last++;
    if (last == end || last->start - first->start > UINT32_MAX)
        return false;
    sea_append(bytes, &(struct packed){ (uint32_t)(last - first) + 1, (uint32_t)arrlenu(kallsyms->names) },
               sizeof(struct packed));
    for (const struct sea_address_range *each = first; each <= last; each++)
        sea_append(bytes, &(struct packed_function){ (uint32_t)(each->start - first->start), (uint32_t)each->value },
                   sizeof(struct packed_function));
    sea_append(bytes, kallsyms->names, arrlenu(kallsyms->names));
    return true;
}

bool sea_kallsyms_describe_packed(struct sea_bytes packed_untrusted, uint64_t offset, struct sea_code_description *out)
{
    const struct packed *packed = (const struct packed *)packed_untrusted.at;
    size_t size = packed_untrusted.size;
    if (size < sizeof(*packed) || packed_untrusted.at[size - 1] ||
        size != sizeof(*packed) + (uint64_t)packed->count * sizeof(*packed->functions) + packed->name_bytes)
        return false;
    size_t low = 0;
    for (size_t high = packed->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (packed->functions[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const struct packed_function *function = low && low < packed->count ? &packed->functions[low - 1] : NULL;
    if (!function || offset - function->offset >= MAX_FUNCTION_BYTES || function->name >= packed->name_bytes)
        return false;
    out->function_offset = function->offset;
    out->count = 1;
    out->places[0] = (struct sea_source_place){ (const char *)&packed->functions[packed->count] + function->name };
    return true;
}
