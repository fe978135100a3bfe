/* From the paths that the user gave to a finished session. */
#include "formats/import/import.h"

#include "base/os.h"
#include "base/text.h"
#include "formats/import/buffer.h"
#include "storage/format/schema.h"

#include <sys/stat.h>
#include <uv.h>

enum { MAX_FOLDER_DEPTH = 2, MAX_NOTES_BYTES = 4096, POLL_MS = 10, POLLS_BEFORE_WARNING = 200 };

struct planned {
    struct sea_import_source source; /* owns its path */
    const struct sea_importer *format;
    struct sea_input *input; /* only a pipe stays open until its turn */
};

static int wait_for_recorder(struct sea_target *target, const char *folder, const char *name, struct sea_error *error)
{
    char *path = sea_asprintf("%s/%s", folder, name);
    int rc = 0;
    for (unsigned polls = 1; rc == 0 && sea_path_is_locked(path); polls++) {
        if (polls == POLLS_BEFORE_WARNING)
            sea_target_warn(target, "waiting for the recording in %s, which ends with its process", folder);
        uv_sleep(POLL_MS);
        rc = target->job->progress(0) ? 0 : sea_fail(error, "interrupted");
    }
    free(path);
    return rc;
}

static void pass_on_notes(const struct sea_target *target, const char *path)
{
    char *notes = sea_read_file(path, MAX_NOTES_BYTES, NULL);
    for (char *rest = notes, *line; notes && (line = strtok_r(rest, "\r\n", &rest));)
        sea_target_warn(target, "%s: %s", path, line);
    free(notes);
}

static int list_when_complete(struct sea_target *target, const char *folder, char ***names, struct sea_error *error)
{
    int rc = sea_list_folder(folder, names, error);
    SEA_EACH(name, *names)
        if (rc == 0 && strncmp(*name, SEA_BUSY_PREFIX, strlen(SEA_BUSY_PREFIX)) == 0)
            rc = wait_for_recorder(target, folder, *name, error);
    sea_free_texts(*names);
    *names = NULL;
    return rc < 0 ? -1 : sea_list_folder(folder, names, error);
}

static bool ends_in_number(const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")];
}

static int plan(struct sea_target *target, struct sea_import_source source, unsigned depth, struct planned **all,
                struct sea_error *error);

/* A folder of processes, or of one process's sessions, as SEAPI's variables and sea_runtool leave them. */
static int plan_contents(struct sea_target *target, struct sea_import_source source, unsigned depth,
                         struct planned **all, struct sea_error *error)
{
    const char *folder = source.path;
    char **names;
    int rc = list_when_complete(target, folder, &names, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(names); i++) {
        char *path = sea_asprintf("%s/%s", folder, names[i]);
        source.path = path;
        if (strcmp(names[i], SEA_NOTES_FILE) == 0 && ends_in_number(folder))
            pass_on_notes(target, path);
        else if (sea_is_folder(path) ? depth < MAX_FOLDER_DEPTH && ends_in_number(path) && *names[i] != '.'
                                     : sea_has_suffix(path, SEA_FILE_EXTENSION) || sea_has_suffix(path, ".ftrace"))
            rc = plan(target, source, depth + 1, all, error);
        free(path);
    }
    sea_free_texts(names);
    return rc;
}

static int plan(struct sea_target *target, struct sea_import_source source, unsigned depth, struct planned **all,
                struct sea_error *error)
{
    struct planned planned = { source };
    if (sea_input_open(source.path, &planned.input, error) < 0)
        return -1;
    struct sea_error refusal;
    planned.format = sea_importer_of(planned.input, &refusal);
    bool is_folder = planned.input->is_folder;
    if (!planned.format || is_folder || planned.input->file_bytes) {
        sea_input_close(planned.input);
        planned.input = NULL;
    }
    if (planned.format) {
        planned.source.path = sea_strdup(source.path);
        arrput(*all, planned);
        return 0;
    }
    size_t before = arrlenu(*all);
    if (is_folder && plan_contents(target, source, depth, all, error) < 0)
        return -1;
    if (arrlenu(*all) == before && depth == 0)
        return sea_fail(error, "%s", refusal.text);
    if (!is_folder)
        sea_target_warn(target, "%s", refusal.text);
    return 0;
}

static int read_input(struct sea_target *target, struct planned *planned, struct sea_error *error)
{
    target->source = &planned->source;
    if (!planned->input && sea_input_open(planned->source.path, &planned->input, error) < 0)
        return -1;
    int rc = planned->format->copy ? planned->format->copy(target, planned->input, error)
                                   : sea_buffer_import(target, planned->format, planned->input, error);
    if (rc == 0)
        rc = sea_target_step(target, 1, error);
    sea_input_close(planned->input);
    planned->input = NULL;
    target->inputs_done++;
    return rc;
}

static void describe(const struct sea_target *target)
{
    struct sea_writer *writer = target->writer;
    const struct sea_input_clock *clock = &target->clock;
    bool knows_wall = clock->knows[SEA_WALL];
    sea_writer_start(writer, target->job->name, target->start_ts);
    sea_writer_end(writer, "imported");
    sea_writer_commit(writer, target->end_ts);
    /* The writer has assumed a recording on this machine. */
    sea_writer_set_meta(writer, "host", sea_text(clock->host));
    sea_writer_set_meta(writer, "boot_id", sea_text(clock->boot_id));
    sea_writer_set_meta(writer, "clock", sea_text(*clock->name ? clock->name : "unknown"));
    sea_writer_set_meta(writer, "start_wall_ns",
                        sea_int(knows_wall ? target->start_ts + clock->ahead_ns[SEA_WALL] : 0));
    sea_writer_set_meta(writer, "end_wall_ns", sea_int(knows_wall ? target->end_ts + clock->ahead_ns[SEA_WALL] : 0));
    sea_write_queue_put(sea_writer_queue(writer),
                        "UPDATE process SET uid = nullif(uid, 0xffffffff), ns_pid = nullif(ns_pid, 0)", NULL, 0);
    sea_write_queue_commit(sea_writer_queue(writer));
}

/* No one reads the file before it is whole, and a write-ahead log would have every page written and synced twice. */
static int write_in_place(sqlite3 *db, void *unused)
{
    (void)unused;
    return sqlite3_exec(db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
}

static int prepare(struct sea_target *target, const struct sea_importer *format, const struct planned *all,
                   struct sea_error *error)
{
    const char **paths = NULL;
    SEA_EACH(planned, all)
        if (planned->format == format && !planned->input)
            arrput(paths, planned->source.path);
    int rc = format->prepare(target, paths, error);
    arrfree(paths);
    return rc;
}

static int write_session(struct sea_target *target, struct planned *all, struct sea_error *error)
{
    if (sea_writer_create(target->job->path, SEA_SMALL_PAGES, &target->writer, error) < 0)
        return -1;
    sea_write_queue_call_between(sea_writer_queue(target->writer), write_in_place, NULL, 0);
    sea_write_queue_allow_lag(sea_writer_queue(target->writer), SEA_IMPORT_QUEUE_BYTES);
    target->threads.writer = target->writer;
    target->input_count = arrlenu(all);
    int rc = 0;
    for (const struct sea_importer *const *format = sea_importers; rc == 0 && *format; format++)
        rc = (*format)->prepare ? prepare(target, *format, all, error) : 0;
    for (int round = 0; round <= 2; round++) /* those that know more of their threads are joined by the others */
        SEA_EACH(planned, all)
            if (rc == 0 && round == (planned->format->copy ? 0 : planned->format->is_read_last ? 2 : 1))
                rc = read_input(target, planned, error);
    for (const struct sea_importer *const *format = sea_importers; rc == 0 && *format; format++)
        rc = (*format)->finish ? (*format)->finish(target, error) : 0;
    if (target->message_ends)
        sea_sorter_free(target->message_ends);
    sea_map_clear(&target->job_shifts);
    for (struct sea_clock_fix *fix = sea_map_first(&target->clock_fixes); fix; fix = sea_map_next(fix))
        arrfree(fix->steps);
    sea_map_clear(&target->clock_fixes);
    if (rc == 0 && !target->has_events)
        rc = sea_fail(error, "%s has no events; check how it was recorded",
                      arrlen(all) == 1 ? all->source.path : "each input");
    sea_registry_clear(&target->threads, target->end_ts);
    describe(target);
    struct sea_error failure;
    if (sea_writer_close(target->writer, &failure) < 0)
        rc = sea_fail(error, "cannot write the session: %s; make room, or choose another place with -o", failure.text);
    if (rc < 0)
        sea_session_remove(target->job->path, &failure);
    return rc;
}

bool sea_needs_import(const char *path)
{
    struct sea_error error;
    struct sea_input *input;
    struct stat status;
    /* A session is not opened here, as closing a file drops the process's locks on it. */
    if (sea_has_suffix(path, SEA_FILE_EXTENSION) || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        sea_input_open(path, &input, &error) < 0)
        return false;
    const struct sea_importer *format = sea_importer_of(input, &error);
    sea_input_close(input);
    return format && format != &sea_session_importer;
}

int sea_import(const struct sea_import_job *job, struct sea_error *error)
{
    struct sea_target target = { job };
    struct planned *all = NULL;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < job->source_count; i++)
        rc = plan(&target, job->sources[i], 0, &all, error);
    if (rc == 0)
        rc = write_session(&target, all, error);
    SEA_EACH(planned, all) {
        sea_input_close(planned->input);
        free((char *)planned->source.path);
    }
    arrfree(all);
    sea_map_clear(&target.rows);
    sea_map_clear(&target.boots);
    sea_map_clear(&target.ledgers);
    return rc;
}
