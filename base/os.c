#include "base/os.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

enum { MAX_PROGRAM_PATH_BYTES = 4096 };

char *sea_read_file(const char *path, size_t max_bytes, size_t *bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = sea_realloc(NULL, max_bytes + 1);
    size_t length = fread(text, 1, max_bytes, file);
    fclose(file);
    text[length] = '\0';
    if (bytes)
        *bytes = length;
    /* Were it shrunk in place, each text that is kept would split another large free block of the heap. */
    char *copy = memcpy(sea_realloc(NULL, length + 1), text, length + 1);
    free(text);
    return copy;
}

char *sea_host_name(void)
{
    char name[UV_MAXHOSTNAMESIZE] = "";
    uv_os_gethostname(name, &(size_t){ sizeof(name) });
    return sea_strdup(name);
}

const char *sea_file_name(const char *path)
{
    for (const char *separator; (separator = strpbrk(path, SEA_SEPARATORS));)
        path = separator + 1;
    return path;
}

char *sea_installed_path(const char *relative)
{
    char program[MAX_PROGRAM_PATH_BYTES] = "";
    uv_exepath(program, &(size_t){ sizeof(program) });
    char *joined = sea_asprintf("%.*s%s", (int)(sea_file_name(program) - program), program, relative);
    char *resolved = realpath(joined, NULL);
    if (!resolved)
        return joined;
    free(joined);
    return resolved;
}

char *sea_cache_path(const char *name)
{
    const char *base = getenv("XDG_CACHE_HOME");
    char home[MAX_PROGRAM_PATH_BYTES];
    if (base && *base)
        return sea_asprintf("%s/seatrace/%s", base, name);
    return uv_os_homedir(home, &(size_t){ sizeof(home) }) == 0 ? sea_asprintf("%s/.cache/seatrace/%s", home, name)
                                                               : NULL;
}
