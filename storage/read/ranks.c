#include "storage/read/ranks.h"

#include "base/memory.h"
#include "storage/read/reader_private.h"

static bool describes_run(void *context, const struct sea_label_info *label)
{
    (void)context;
    return label->kind && strcmp(label->kind, "run") == 0;
}

static void note_rank(struct sea_reader *reader, const struct sea_batch *batch, const struct sea_event *global)
{
    uint32_t upid = sea_reader_track(reader, sea_track_of(batch->first_id))->upid;
    for (const struct sea_annotation *arg = sea_batch_annotation(batch, global->first_annotation); arg;
         arg = sea_batch_annotation(batch, arg->next)) {
        bool is_number = arg->type == SEA_ANNOTATION_ARG && (arg->value.type == SEA_INT || arg->value.type == SEA_UINT);
        const char *key = is_number ? sea_reader_label(reader, arg->label)->name : NULL;
        if (key && strcmp(key, "rank") == 0 && arg->value.integer >= 0)
            *(int64_t *)sea_map_find_or_add(&reader->ranks, &upid, sizeof(upid), sizeof(int64_t)) = arg->value.integer;
    }
}

static void read_globals(struct sea_reader *reader)
{
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_TYPE_BIT(SEA_INSTANT));
    sea_scan_only_labels(scan, describes_run, NULL);
    struct sea_error damage; /* which the caller's own scan meets */
    for (const struct sea_batch *batch; sea_scan_next(scan, &batch, &damage) > 0;)
        SEA_EACH(event, batch->events)
            if (event->type == SEA_INSTANT && describes_run(NULL, sea_reader_label(reader, event->label)))
                note_rank(reader, batch, event);
    sea_scan_end(scan);
}

int64_t sea_process_rank(struct sea_reader *reader, uint32_t upid)
{
    if (!reader->knows_ranks && sea_select_int(reader->db, "SELECT 1 FROM label WHERE name = 'rank'"))
        read_globals(reader);
    reader->knows_ranks = true;
    const int64_t *given = sea_map_find(&reader->ranks, &upid, sizeof(upid));
    char *launched = given ? NULL : sea_select_text(reader, "SELECT rank FROM process WHERE upid = ?", upid);
    int64_t rank = given ? *given : launched ? strtoll(launched, NULL, 10) : -1;
    free(launched);
    return rank;
}
