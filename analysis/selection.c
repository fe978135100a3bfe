#include "analysis/selection.h"

#include "base/memory.h"

bool sea_pattern_matches(const char *pattern, const char *text)
{
    return text && (strcmp(pattern, text) == 0 || sqlite3_strglob(pattern, text) == 0);
}

bool sea_patterns_match(char *const *patterns, const char *text)
{
    SEA_EACH(pattern, patterns)
        if (sea_pattern_matches(*pattern, text))
            return true;
    return !arrlen(patterns);
}

static bool is_lifetime(const char *kind)
{
    return kind && (strcmp(kind, "object") == 0 || strcmp(kind, "module") == 0 || strcmp(kind, "pause") == 0);
}

bool sea_selects_label(const struct sea_selection *selection, const struct sea_label_info *label)
{
    return sea_patterns_match(selection->names, label->name) && sea_patterns_match(selection->domains, label->domain) &&
           (arrlen(selection->kinds) ? sea_patterns_match(selection->kinds, label->kind) : !is_lifetime(label->kind));
}

bool sea_is_waiting(const struct sea_label_info *label)
{
    return label->kind && (strcmp(label->kind, "wait") == 0 || strcmp(label->kind, "idle") == 0);
}

bool sea_selects_track(const struct sea_selection *selection, uint32_t track)
{
    SEA_EACH(selected, selection->tracks)
        if (*selected == track)
            return true;
    return !arrlen(selection->tracks);
}

#define SELECT_PROCESS "SELECT name, pid FROM process WHERE upid = ?"
#define SELECT_THREAD "SELECT name, tid FROM thread WHERE utid = ?"

static bool row_matches(struct sea_reader *reader, const char *sql, uint32_t id, char *const *patterns)
{
    if (!arrlen(patterns))
        return true;
    sqlite3_stmt *row = sea_reader_select(reader, sql, id, 0);
    bool matches =
        sqlite3_step(row) == SQLITE_ROW && (sea_patterns_match(patterns, (const char *)sqlite3_column_text(row, 0)) ||
                                            sea_patterns_match(patterns, (const char *)sqlite3_column_text(row, 1)));
    sqlite3_reset(row);
    return matches;
}

/* As the tables name it. */
static bool names_rank(struct sea_reader *reader, uint32_t upid, char *const *patterns)
{
    SEA_EACH(pattern, patterns) {
        char *end = NULL;
        int64_t rank = strncmp(*pattern, "rank ", strlen("rank ")) ? -1 : strtoll(*pattern + strlen("rank "), &end, 10);
        if (rank >= 0 && !*end && rank == sea_process_rank(reader, upid))
            return true;
    }
    return false;
}

bool sea_selects_owner(const struct sea_selection *selection, struct sea_reader *reader, uint32_t upid, uint32_t utid)
{
    return (!selection->utid || selection->utid == utid) &&
           (row_matches(reader, SELECT_PROCESS, upid, selection->processes) ||
            names_rank(reader, upid, selection->processes)) &&
           row_matches(reader, SELECT_THREAD, utid, selection->threads);
}

char *sea_process_name(struct sea_reader *reader, uint32_t upid)
{
    return sea_select_text(reader, SELECT_PROCESS, upid);
}

char *sea_thread_name(struct sea_reader *reader, uint32_t utid)
{
    return sea_select_text(reader, SELECT_THREAD, utid);
}

char *sea_place_of(struct sea_reader *reader, uint32_t label)
{
    return sea_select_text(
        reader,
        "SELECT s.name || coalesce(' (' || replace(s.file, rtrim(s.file, replace(s.file, '/', '')), '')"
        " || ':' || s.line || ')', '') FROM label l JOIN symbol s ON s.id = l.symbol_id WHERE l.id = ?",
        label);
}

struct owners {
    struct sea_reader *reader;
    const struct sea_selection *selection;
};

static bool wants_track(void *context, uint32_t id)
{
    const struct owners *owners = context;
    const struct sea_track_info *track = sea_reader_track(owners->reader, id);
    return sea_selects_owner(owners->selection, owners->reader, track->upid, track->utid);
}

static bool wants_label(void *context, const struct sea_label_info *label)
{
    return sea_selects_label(((const struct owners *)context)->selection, label);
}

int sea_selection_scan(struct sea_reader *reader, const struct sea_selection *selection, unsigned types,
                       int (*visit)(void *context, const struct sea_batch *batch, struct sea_error *error),
                       void *context, struct sea_error *error)
{
    struct owners owners = { reader, selection };
    struct sea_scan *scan = sea_scan_start(reader, selection->window, types);
    if (selection->utid || arrlen(selection->processes) || arrlen(selection->threads))
        sea_scan_only_tracks(scan, wants_track, &owners);
    if (selection->skips_other_labels)
        sea_scan_only_labels(scan, wants_label, &owners);
    if (selection->allows_bare)
        sea_scan_allow_bare(scan);
    sea_scan_read_ahead(scan);
    const struct sea_batch *batch;
    int rc;
    while ((rc = sea_scan_next(scan, &batch, error)) > 0 && (rc = visit(context, batch, error)) == 0) {
        if (selection->progress && !selection->progress(sea_scan_progress(scan))) {
            rc = sea_fail(error, "interrupted");
            break;
        }
    }
    sea_scan_end(scan);
    return rc;
}
