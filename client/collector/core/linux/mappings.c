/* Where code lies. Read from /proc, because the loader's own lists are behind a lock that a fork can leave taken. */
#include "client/collector/core/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static void visit_line(char *line, void (*visit)(const struct sea_mapping *mapping))
{
    struct sea_mapping mapping;
    mapping.start = strtoul(line, &line, 16);
    mapping.end = strtoul(line + 1, &line, 16);
    /* Under an emulator, the program's code is mapped as read-only data. */
    if (strlen(line) < sizeof(" rwxp ") || (line[3] != 'x' && (strncmp(line, " r--p", 5) != 0 || !strchr(line, '/'))))
        return;
    mapping.file_offset = strtoull(line + strlen(" rwxp "), &line, 16);
    const char *path = strchr(line, '/');
    mapping.path = path ? path : "";
    visit(&mapping);
}

void sea_os_each_code_mapping(void (*visit)(const struct sea_mapping *mapping))
{
    static char text[2 * PATH_MAX]; /* the process lock guards it, and a signal stack may be small */
    int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    size_t held = 0;
    for (ssize_t got; (got = read(fd, text + held, sizeof(text) - held)) > 0;) {
        char *line = text, *end = text + held + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            visit_line(line, visit);
        }
        held = (size_t)(end - line);
        memmove(text, line, held);
    }
    close(fd);
}

int sea_os_open_module(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? -errno : fd;
}

char *sea_os_load_named_file(const char *variable, size_t capacity)
{
    const char *path = secure_getenv(variable);
    int fd = path ? sea_os_open_module(path) : -1;
    if (fd < 0)
        return NULL;
    char *text = sea_os_allocate(capacity + 1);
    if (text && read(fd, text, capacity) < 0)
        sea_os_debug(path, errno);
    close(fd);
    return text;
}
