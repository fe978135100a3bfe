#include "client/seactl/exporting.h"

#include "base/memory.h"
#include "client/seactl/os.h"
#include "client/seactl/output.h"
#include "client/seactl/progress.h"
#include "client/seactl/session.h"

#include <sys/stat.h>

const struct sea_format *sea_choose_format(const struct sea_command *command, const char *name, const char *path)
{
    const struct sea_format *format = name ? sea_format_named(name) : path ? sea_format_of_path(path) : NULL;
    if (format || !name)
        return format ? format : sea_formats;
    char known[256] = "";
    for (format = sea_formats; format->name; format++)
        snprintf(known + strlen(known), sizeof(known) - strlen(known), "%s%s", *known ? ", " : "", format->name);
    sea_usage_error(command, "there is no format '%s'; use one of %s", name, known);
}

static int open_output(struct sea_output *output, const struct sea_format *format, const char *path,
                       struct sea_error *error)
{
    if (sea_output_open(output, path, error) < 0)
        return -1;
    if (output->partial || !format->needs_path)
        return 0;
    sea_output_abandon(output);
    return sea_fail(error, "the format %s cannot be streamed; give a file with -o", format->name);
}

int sea_check_export(const struct sea_format *format, const char *path, struct sea_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) /* its reader would take our closing for the end */
        return 0;
    struct sea_output output;
    if (open_output(&output, format, path, error) < 0)
        return -1;
    sea_output_abandon(&output);
    return 0;
}

int sea_write_export(struct sea_export job, const struct sea_format *format, const char *path, struct sea_error *error)
{
    if (sea_is_same_file(path, sea_reader_summary(job.reader)->path))
        return sea_fail(error, "%s is the session itself; choose another name with -o", path);
    struct sea_output output;
    if (open_output(&output, format, path, error) < 0)
        return -1;
    if (output.partial)
        sea_os_catch_interrupts();
    job.stream = output.stream;
    job.path = output.partial;
    job.progress = sea_progress;
    sea_progress_begin("exporting");
    int rc = format->write(&job, error);
    sea_progress_end();
    if (rc < 0) {
        sea_output_abandon(&output);
        return -1;
    }
    if (sea_output_commit(&output, error) < 0)
        return -1;
    sea_print_outcome(stderr, job.reader, strcmp(path, "-") == 0 ? "standard output" : path);
    return 0;
}
