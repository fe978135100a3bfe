#include "client/seactl/output/file.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail_to_write(const char *path, int cause, struct sea_error *error)
{
    const char *remedy = cause == ENOENT   ? "create its folder first"
                         : cause == EISDIR ? "give a file's name"
                         : cause == ENOSPC || cause == EDQUOT || cause == EFBIG
                             ? "make room, or write less with --from and --to"
                             : "choose another place with -o";
    return sea_fail(error, "cannot write %s: %s; %s", path, strerror(cause), remedy);
}

static FILE *open_partial(struct sea_output *output, const struct stat *replaced)
{
    char *partial = sea_asprintf("%.*s.seactl-XXXXXX", (int)(sea_file_name(output->path) - output->path), output->path);
    int fd = sea_os_create_unique(partial, replaced);
    if (fd < 0) {
        free(partial);
        return NULL;
    }
    output->partial = partial;
    return fdopen(fd, "w");
}

int sea_output_open(struct sea_output *output, const char *path, struct sea_error *error)
{
    *output = (struct sea_output){ 0 };
    struct stat status;
    bool exists = stat(path, &status) == 0, is_creatable = !exists && errno == ENOENT && *path;
    if (strcmp(path, "-") == 0) {
        output->stream = stdout;
        output->path = sea_strdup("standard output");
    } else if (exists && !S_ISREG(status.st_mode)) {
        output->path = sea_strdup(path);
        output->stream = fopen(path, "we");
    } else if (is_creatable) {
        output->path = sea_strdup(path);
        output->stream = open_partial(output, NULL);
    } else if (access(path, W_OK) == 0 && (output->path = realpath(path, NULL))) {
        output->stream = open_partial(output, &status);
    }
    if (output->stream) {
        sea_os_outlive_size_limit();
        return 0;
    }
    int cause = errno;
    sea_output_abandon(output);
    return fail_to_write(path, cause, error);
}

void sea_output_vacate(struct sea_output *output)
{
    fclose(output->stream);
    output->stream = NULL;
    unlink(output->partial);
}

int sea_output_commit(struct sea_output *output, struct sea_error *error)
{
    bool is_written = !output->stream || (fflush(output->stream) == 0 && !ferror(output->stream));
    int cause = errno;
    if (output->stream && output->stream != stdout && fclose(output->stream) != 0 && is_written) {
        is_written = false;
        cause = errno;
    }
    output->stream = NULL;
    if (is_written && output->partial && rename(output->partial, output->path) < 0) {
        is_written = false;
        cause = errno;
    }
    int rc = is_written ? 0 : fail_to_write(output->path, cause, error);
    sea_output_abandon(output);
    return rc;
}

void sea_output_abandon(struct sea_output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->partial)
        unlink(output->partial);
    free(output->partial);
    free(output->path);
    *output = (struct sea_output){ 0 };
}
