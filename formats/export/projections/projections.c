/* Charm++ Projections' files: one .sts of names, and a .log for each processor, which for us is a thread.
 *
 * The format's version is 11.0. Threads are numbered in the order of their ranks, and a destination is the first thread
 * of its rank. Instants are user events, counters are user statistics, and text is cut to ASCII. */
#include "formats/export/projections/private.h"

#include <errno.h>
#include <sys/stat.h>

#define SIGNATURE "PROJECTIONS" /* begins both kinds of file */
#define BASE_NAME "seatrace-run"

static void add_processor(void *context, const struct sea_track_info *track, const char *name)
{
    (void)name;
    struct projections *out = context;
    struct processor processor = { 0, track->upid, track->id };
    if (!track->utid)
        return;
    processor.rank = sea_process_rank(out->job->reader, processor.upid);
    arrput(out->processors, processor);
}

static int by_rank(const void *left, const void *right)
{
    const struct processor *a = left, *b = right;
    if (a->rank != b->rank)
        return (uint64_t)a->rank < (uint64_t)b->rank ? -1 : 1;
    return a->upid != b->upid ? (a->upid < b->upid ? -1 : 1) : (a->track > b->track) - (a->track < b->track);
}

/* What no log will have: all that is not on a thread, and the flows that are no message. */
static int count_omissions(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct projections *out = context;
    const int64_t track = sea_track_of(batch->first_id);
    bool has_log = sea_map_find(&out->by_track, &track, sizeof(track));
    SEA_EACH(event, batch->events)
        if ((SEA_TYPE_BIT(event->type) & SEA_DRAWN_TYPES) && sea_export_wants(out->job, event))
            out->job->state->omitted[event->type] += !has_log || (event->type == SEA_SLICE && event->track != track);
    SEA_EACH(annotation, batch->annotations)
        if (annotation->type == SEA_ANNOTATION_FLOW && sea_export_wants_flow(out->job, annotation))
            out->job->state->omitted[SEA_CONTENT_FLOWS] += !is_named(out, annotation->label, "message");
    return 0;
}

static FILE *create(const struct projections *out, char *name, struct sea_error *error)
{
    char *path = sea_asprintf("%s/" BASE_NAME "%s", out->job->path, name);
    FILE *file = fopen(path, "w");
    if (!file)
        sea_error_set(error, "cannot write %s: %s; choose another place with -o", path, strerror(errno));
    free(path);
    free(name);
    return file;
}

static int finish(FILE *file, struct sea_error *error)
{
    bool has_failed = ferror(file);
    return fclose(file) == 0 && !has_failed
               ? 0
               : sea_fail(error, "cannot write the logs: %s; choose another place with -o", strerror(errno));
}

static int write_log(struct projections *out, struct sea_error *error)
{
    if (!(out->log = create(out, sea_asprintf(".%u.log", out->processor), error)))
        return -1;
    int rc = sea_projections_log(out, error);
    return finish(out->log, rc < 0 ? &(struct sea_error){ 0 } : error) < 0 ? -1 : rc;
}

static int write_names(const struct projections *out, struct sea_error *error)
{
    static const char *const totals[] = { "EPS", "EVENTS", "STATS" }, *const words[] = { "ENTRY CHARE", "EVENT",
                                                                                         "STAT" };
    FILE *file = create(out, sea_strdup(".sts"), error);
    if (!file)
        return -1;
    fprintf(file,
            "PROJECTIONS_ID\nVERSION 11.0\nMACHINE \"seatrace\"\nPROCESSORS %zu\nTOTAL_CHARES 1\nTOTAL_MSGS 1\n"
            "TOTAL_PSEUDOS 0\nCHARE 0 \"messages\" 0\nMESSAGE 0 0\n",
            arrlenu(out->processors));
    for (enum list list = ENTRIES; list < LIST_COUNT; list++) {
        fprintf(file, "TOTAL_%s %zu\n", totals[list], sea_map_count(&out->lists[list]));
        for (const uint32_t *number = sea_map_first(&out->lists[list]); number; number = sea_map_next(number)) {
            char *name = plain(sea_strdup(sea_map_key(number)));
            /* The reader goes on past the end of an entry whose name has only an opening parenthesis. */
            if (list == ENTRIES)
                fprintf(file, "%s %u \"%s%s\" 0 0\n", words[list], *number - 1, name[strspn(name, " ")] ? name : "?",
                        strchr(name, '(') && !strchr(name, ')') ? ")" : "");
            else
                fprintf(file, "%s %u %s\n", words[list], *number - 1, name);
            free(name);
        }
    }
    fputs("END\n", file);
    return finish(file, error);
}

static int write_all(struct projections *out, struct sea_error *error)
{
    if (sea_find_sends(out->job->reader, NULL, &out->sends, error) < 0 ||
        sea_export_each_thread(out->job, add_processor, out, error) < 0)
        return -1;
    if (out->processors)
        qsort(out->processors, arrlenu(out->processors), sizeof(*out->processors), by_rank);
    for (uint32_t i = (uint32_t)arrlenu(out->processors); i--;) {
        const int64_t track = out->processors[i].track, rank = out->processors[i].rank;
        *(uint32_t *)sea_map_find_or_add(&out->by_track, &track, sizeof(track), sizeof(i)) = i;
        *(uint32_t *)sea_map_find_or_add(&out->by_rank, &rank, sizeof(rank), sizeof(i)) = i;
    }
    int rc = sea_export_scan(out->job, count_omissions, out, error);
    for (; rc == 0 && out->processor < arrlenu(out->processors); out->processor++)
        rc = write_log(out, error);
    return rc < 0 ? -1 : write_names(out, error);
}

static bool wrote_file(const char *folder, const char *name)
{
    char *path = sea_asprintf("%s/%s", folder, name), start[sizeof(SIGNATURE)] = "";
    struct stat status;
    FILE *file =
        strncmp(name, BASE_NAME ".", strlen(BASE_NAME ".")) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)
            ? fopen(path, "r")
            : NULL;
    bool is_ours = file && fgets(start, sizeof(start), file) && strcmp(start, SIGNATURE) == 0;
    if (file)
        fclose(file);
    free(path);
    return is_ours;
}

static int write_projections(const struct sea_export *job, struct sea_error *error)
{
    struct projections out = { job, .origin = SEA_MAX(sea_reader_origin(job->reader), job->window.from),
                               .end_ts = SEA_MIN(sea_reader_summary(job->reader)->end_ts, job->window.to) };
    int rc = write_all(&out, error);
    sea_sends_release(&out.sends);
    for (enum list list = ENTRIES; list < LIST_COUNT; list++)
        sea_map_clear(&out.lists[list]);
    sea_map_clear(&out.by_track);
    sea_map_clear(&out.by_rank);
    arrfree(out.processors);
    arrfree(out.open);
    return rc;
}

const struct sea_format sea_format_projections = { .name = "projections",
                                                   .extension = ".projections",
                                                   .help = "a folder for Charm++ Projections",
                                                   .write = write_projections,
                                                   .holds = SEA_DRAWN_TYPES | SEA_CONTENT(FLOWS),
                                                   .destination = SEA_TO_FOLDER,
                                                   .wrote_file = wrote_file };
