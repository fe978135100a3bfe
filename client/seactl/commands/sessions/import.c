#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/os/os.h"
#include "client/seactl/output/file.h"
#include "client/seactl/sessions/importing.h"
#include "client/seactl/sessions/session.h"
#include "formats/import/importer.h"

#include <inttypes.h>
#include <sys/stat.h>

/* "INPUT=TIME", or a time alone for the last input. */
static void set_offset(const struct sea_command *command, struct sea_import_source *sources, const char *option)
{
    const char *equals = strrchr(option, '='), *time = equals ? equals + 1 : option;
    struct sea_import_source *moved = equals ? NULL : &arrlast(sources);
    SEA_EACH(source, sources)
        if (equals && strlen(source->path) == (size_t)(equals - option) &&
            strncmp(source->path, option, strlen(source->path)) == 0)
            moved = source;
    if (!moved)
        sea_usage_error(command, "--offset %s names none of the inputs; write the name as you did there", option);
    if (moved->has_offset)
        sea_usage_error(command, "%s has two offsets; give each as --offset INPUT=TIME", moved->path);
    struct sea_error error;
    if (sea_parse_duration(time + (*time == '-' || *time == '+'), &moved->offset_ns, &error) < 0)
        sea_usage_error(command, "--offset: %s", error.text);
    moved->offset_ns *= *time == '-' ? -1 : 1;
    moved->has_offset = true;
}

/* What is no file may be a session that the daemon knows. */
static char *find_input(const char *name)
{
    if (strcmp(name, "-") == 0 || strpbrk(name, SEA_SEPARATORS) || stat(name, &(struct stat){ 0 }) == 0)
        return sea_strdup(name);
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_FIND, name, &(struct sea_error){ 0 });
    char *path = sea_strdup(reply ? reply->sessions[0]->path : name);
    sea_reply_free(reply);
    return path;
}

static int print_outcome(const char *path, struct sea_error *error)
{
    struct sea_reader *reader;
    if (sea_reader_open(path, &reader, error) < 0)
        return -1;
    const struct sea_summary *summary = sea_reader_summary(reader);
    fprintf(stderr, "%" PRIu64 " events of %" PRIu64 " %s, %" PRIu64 " lost%s", summary->ledger.stored,
            summary->processes, summary->processes == 1 ? "process" : "processes", summary->ledger.dropped,
            summary->has_uncounted_loss ? " and an unknown number more" : "");
    sea_end_with_path(stderr, path);
    /* The importers have told of damage already, but not of an input that says that it was cut short. */
    if (sea_select_int(sea_reader_db(reader), "SELECT 1 FROM loss WHERE events ISNULL AND reason IN"
                                              " ('interrupted', 'disk_full', 'quota', 'limit', 'still_running')"))
        sea_print_warnings(reader);
    sea_reader_close(reader);
    return 0;
}

static int import_to(const struct sea_import_source *sources, const char *path, struct sea_error *error)
{
    SEA_EACH(source, sources)
        if (sea_is_same_file(source->path, path))
            return sea_fail(error, "%s is one of the inputs; choose another name with -o", path);
    struct sea_output output;
    if (sea_output_open(&output, path, error) < 0)
        return -1;
    struct stat status;
    if (!output.partial || stat(output.partial, &status) < 0) {
        sea_output_abandon(&output);
        return sea_fail(error, "a session cannot be streamed; give a file with -o");
    }
    sea_output_vacate(&output); /* the writer makes its own, for its owner alone */
    if (sea_run_import(sources, output.partial, path, error) < 0) {
        sea_output_abandon(&output);
        return -1;
    }
    chmod(output.partial, status.st_mode & 0777);
    return sea_output_commit(&output, error) < 0 ? -1 : print_outcome(path, error);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    static struct sea_import_source *sources;
    static char **offsets;
    const char *path = NULL;
    static struct sea_option *options;
    static struct sea_command described;
    arrput(options, ((struct sea_option){ "output", "FILE", "the session to write", 'o', .text = &path }));
    arrput(options, ((struct sea_option){ "offset", "[INPUT=]TIME",
                                          "move an input (the last) later, or with -TIME earlier", .list = &offsets }));
    char *details =
        sea_strdup("An INPUT is one of these. Any file but a session may be compressed, or - for standard input.\n");
    for (const struct sea_importer *const *each = sea_importers; *each; each++) {
        char *before = details;
        details = sea_asprintf("%s  %-16s %s\n", before, (*each)->name, (*each)->help);
        free(before);
        for (const struct sea_importer_option *own = (*each)->options; own && own->name; own++)
            arrput(options, ((struct sea_option){ own->name, own->value_name, own->help, .text = own->value }));
    }
    arrput(options, (struct sea_option){ 0 });
    described = *command;
    described.details = sea_asprintf("%s%s", details, command->details);
    free(details);
    char **inputs = sea_parse_options(&described, argc, argv, options, 1, argc);
    if (!path)
        sea_usage_error(command, "name the session to write, as in -o trace" SEA_FILE_EXTENSION);
    if (strchr(sea_file_name(path), '.') && !sea_has_suffix(path, SEA_FILE_EXTENSION))
        sea_usage_error(command,
                        "'import' writes a session: give -o NAME" SEA_FILE_EXTENSION ", then 'seactl export' that");
    do
        arrput(sources, ((struct sea_import_source){ *inputs }));
    while (*++inputs);
    SEA_EACH(offset, offsets)
        set_offset(command, sources, *offset);
    SEA_EACH(source, sources)
        source->path = find_input(source->path);
    struct sea_error error;
    return import_to(sources, path, &error) < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_import = {
    "import",
    SEA_SECTION_SESSIONS,
    "INPUT... -o OUT.seadb [--offset [INPUT=]TIME]",
    "make one session of other traces and sessions",
    "Inputs that name a common clock are aligned; --offset moves one further.\n"
    "\n"
    "Examples:\n"
    "  seactl import trace.json.gz -o trace.seadb\n"
    "  seactl import perf.data -o profile.seadb\n"
    "  seactl import app.seadb kernel.etl -o merged.seadb\n"
    "  seactl import rank-*.seadb -o job.seadb\n"
    "  seactl import app.seadb gpu.json --offset gpu.json=-1.5ms -o both.seadb",
    run,
};
