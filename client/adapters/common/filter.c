#include "client/adapters/common/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Each glob ends with a zero byte. */
struct globs {
    char *first, *end;
};
static struct globs includes, excludes;

static struct globs read_globs(const char *variable)
{
    const char *value = getenv(variable);
    char *copy = value && *value ? strdup(value) : NULL;
    struct globs globs = { copy, copy ? copy + strlen(copy) : NULL };
    while (copy)
        strsep(&copy, ";");
    return globs;
}

bool sea_call_filter_set_up(void)
{
    includes = read_globs(SEA_INCLUDE_VARIABLE);
    excludes = read_globs(SEA_EXCLUDE_VARIABLE);
    return includes.first || excludes.first;
}

static bool matches(struct globs globs, const char *text)
{
    for (const char *glob = globs.first; text && glob && glob < globs.end; glob += strlen(glob) + 1)
        if (fnmatch(glob, text, 0) == 0)
            return true;
    return false;
}

static bool matches_path(struct globs globs, const char *path)
{
    return matches(globs, path) || (path && strchr(path, '/') && matches(globs, strrchr(path, '/') + 1));
}

static bool matches_name(struct globs globs, const char *name)
{
    const char *parameters = name ? strrchr(name, ')') : NULL;
    for (int depth = 0; parameters && parameters > name; parameters--)
        if (!(depth += (*parameters == ')') - (*parameters == '(')))
            break;
    char *bare = parameters ? strndup(name, (size_t)(parameters - name)) : NULL;
    bool does_match = matches(globs, name) || matches(globs, bare);
    free(bare);
    return does_match;
}

static bool matches_any(struct globs globs, const char *name, const char *file, const char *module)
{
    return globs.first && (matches_name(globs, name) || matches_path(globs, file) || matches_path(globs, module));
}

bool sea_call_filter_passes(const char *name, const char *file, const char *module)
{
    return (!includes.first || matches_any(includes, name, file, module)) && !matches_any(excludes, name, file, module);
}
