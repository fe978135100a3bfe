#include "formats/perf/linux/mapping.h"

#include <stdlib.h>
#include <string.h>

bool sea_parse_mapping(const char *line, struct sea_perf_mapping *mapping, bool *is_executable)
{
    char *rest;
    mapping->start = strtoull(line, &rest, 16);
    if (*rest != '-')
        return false;
    mapping->end = strtoull(rest + 1, &rest, 16);
    if (strlen(rest) < strlen(" r-xp "))
        return false;
    *is_executable = rest[3] == 'x';
    mapping->offset = strtoull(rest + strlen(" r-xp "), &rest, 16);
    mapping->device = strtoull(rest, &rest, 16) << 32;
    if (*rest != ':')
        return false;
    mapping->device |= strtoull(rest + 1, &rest, 16);
    mapping->inode = strtoull(rest, &rest, 10);
    mapping->path = rest + strspn(rest, " ");
    return true;
}
