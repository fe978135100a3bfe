#include "analysis/warnings.h"

#include "analysis/distribution.h"
#include "base/memory.h"
#include "base/units.h"
#include "storage/format/reasons.h"

#include <inttypes.h>

enum { MAX_NAMED_PROCESSES = 8 };

#define WARN(warnings, ...) arrput(*(warnings), sea_asprintf(__VA_ARGS__))

static const struct early_end {
    const char *stop_reason, *advice;
} early_ends[] = {
    { SEA_STOPPED_BY_FULL_DISK, "make room, or record on another disk" },
    { SEA_STOPPED_BY_QUOTA, "remove sessions with 'seactl rm'" },
    { SEA_STOPPED_BY_IDS, "record less, or in several sessions" },
    { SEA_STOPPED_BY_LOGGER, "record again" },
};

static const struct cause {
    const char *reason, *advice;
    const char *advice_if_waiting; /* under --overflow wait, where that makes a difference */
} causes[] = {
    { "ring_full", "buffers were full, which --overflow wait or a larger --buffer-size prevents",
      "buffers were full, and the daemon was stopped for seconds or another session does not let threads wait" },
    { "queue_full", "the disk was too slow, so record less or on a faster one" },
    { "kernel_overrun", "the kernel's buffer was full, so record fewer kernel events or give a larger --buffer-size" },
    { SEA_SAMPLES_LOST, "samples came faster than they could be read, so lower --sample=HZ" },
    { SEA_BLOCKED_STACKS_LOST,
      "threads blocked faster than their stacks could be read; --sample=off leaves those out" },
    { "sampling_refused", "a process has privileges or is not dumpable, so only root can sample it" },
    { "too_many_threads", "the daemon had no descriptors left for sampling, so raise its limit on open files" },
    { "unwinder_failed", "the helper that unwinds samples died" },
    { "disk_full", "the disk was full" },
    { "quota", "a quota of the daemon's settings was used up" },
    { "too_many_names", "a process passed the limit on names, and its later ones are \"(too many names)\"" },
    { "no_ring", "a process had more threads than buffers" },
    { "no_memory", "a process could not share memory, so check its limits, such as ulimit -f and -v" },
    { "no_connection", "a process could not reach the daemon" },
    { "version", "a collector and the daemon are of different versions, so restart the older one" },
    { "interrupted", "an imported recording was interrupted" },
    { "damaged_input", "part of an imported file could not be read" },
};

static const struct early_end *early_end_of(const struct sea_summary *summary)
{
    for (size_t i = 0; i < SEA_COUNT(early_ends); i++)
        if (strcmp(summary->stop_reason, early_ends[i].stop_reason) == 0)
            return &early_ends[i];
    return NULL;
}

static bool is_interrupted(const struct sea_summary *summary)
{
    return strcmp(summary->state, SEA_STATE_INTERRUPTED) == 0;
}

bool sea_is_cut_short(const struct sea_summary *summary)
{
    return is_interrupted(summary) || early_end_of(summary);
}

static void warn_of_end(char ***warnings, const struct sea_summary *summary)
{
    const struct early_end *end = early_end_of(summary);
    const char *reason = summary->stop_reason;
    struct sea_short_text length = sea_duration_text(summary->end_ts - summary->start_ts);
    if (is_interrupted(summary))
        WARN(warnings, "the session was interrupted after %s, and all that came later is missing%s%.200s", length.text,
             *reason ? ": " : "", reason);
    else if (end)
        WARN(warnings, "the recording was cut short after %s, as %s; %s", length.text, reason, end->advice);
    else if (strcmp(reason, SEA_STOPPED_AT_MAX_SIZE) == 0)
        WARN(warnings, "the recording ends after %s, as %s", length.text, reason);
}

/* The rows of `loss` or `stall` that concern the selection. */
struct gaps {
    int64_t events, ns, skipped_ns;
    bool has_any, has_uncounted;
    bool has_cause[SEA_COUNT(causes)];
    uint64_t clock_gaps, clock_changes, still_running;
    char *processes; /* the first of those still running, as a list in words */
};

#define SELECT_GAPS(table) \
    "SELECT events, dur, upid, utid, coalesce(reason, ''), pid, " SEA_SKIPPED_NS " FROM " table \
    " WHERE coalesce(ts <= ?2 AND ts + dur >= ?1, ts <= ?2, 1)"

static void name_process(struct gaps *gaps, struct sea_reader *reader, uint32_t upid, int pid)
{
    if (gaps->still_running++ >= MAX_NAMED_PROCESSES)
        return;
    char *name = sea_process_name(reader, upid), *others = gaps->processes;
    gaps->processes =
        sea_asprintf("%s%s%.40s (pid %d)", others ? others : "", others ? ", " : "", name ? name : "?", pid);
    free(others);
    free(name);
}

static void add_gap(struct gaps *gaps, sqlite3_stmt *row, const char *reason)
{
    gaps->has_any = true;
    gaps->has_uncounted |= sqlite3_column_type(row, 0) == SQLITE_NULL;
    sea_accumulate(&gaps->events, sqlite3_column_int64(row, 0));
    sea_accumulate(&gaps->ns, sqlite3_column_int64(row, 1));
    for (size_t i = 0; i < SEA_COUNT(causes); i++)
        gaps->has_cause[i] |= strcmp(reason, causes[i].reason) == 0;
}

static struct gaps find_gaps(struct sea_reader *reader, const char *sql, const struct sea_selection *selection)
{
    const struct sea_selection all = { SEA_ALL_TIME };
    selection = selection ? selection : &all;
    bool is_cut_short = sea_is_cut_short(sea_reader_summary(reader));
    struct gaps gaps = { 0 };
    sqlite3_stmt *row = sea_reader_select(reader, sql, selection->window.from, selection->window.to);
    while (sqlite3_step(row) == SQLITE_ROW) {
        uint32_t upid = (uint32_t)sqlite3_column_int64(row, 2), utid = (uint32_t)sqlite3_column_int64(row, 3);
        /* A gap that names no thread, or no process, may concern any. */
        struct sea_selection owners = { .processes = upid ? selection->processes : NULL,
                                        .threads = utid ? selection->threads : NULL };
        /* The row that marks an early end has no length, and has had its warning. */
        bool marks_end =
            is_cut_short && !upid && !sqlite3_column_int64(row, 1) && sqlite3_column_type(row, 0) == SQLITE_NULL;
        if (marks_end || !sea_selects_owner(&owners, reader, upid, utid))
            continue;
        const char *reason = (const char *)sqlite3_column_text(row, 4);
        sea_accumulate(&gaps.skipped_ns, sqlite3_column_int64(row, 6));
        if (strcmp(reason, SEA_LOSS_STILL_RUNNING) == 0)
            name_process(&gaps, reader, upid, sqlite3_column_int(row, 5));
        else if (strcmp(reason, SEA_LOSS_CLOCK_GAP) == 0)
            gaps.clock_gaps++;
        else if (strcmp(reason, SEA_LOSS_CLOCK_CHANGE) == 0)
            gaps.clock_changes++;
        else
            add_gap(&gaps, row, reason);
    }
    sqlite3_reset(row);
    return gaps;
}

static void warn_of_lost(char ***warnings, struct sea_reader *reader, const struct gaps *lost)
{
    bool waits = sea_select_int(sea_reader_db(reader), "SELECT value = 'wait' FROM meta WHERE key = 'overflow'");
    sqlite3_str *text = sqlite3_str_new(NULL);
    if (lost->events)
        sqlite3_str_appendf(text, "%lld%s", (long long)lost->events, lost->has_uncounted ? " or more" : "");
    else
        sqlite3_str_appendall(text, "an unknown number of");
    sqlite3_str_appendall(text, " events were lost, so counts and totals may be too low");
    for (size_t i = 0; i < SEA_COUNT(causes); i++)
        if (lost->has_cause[i])
            sqlite3_str_appendf(text, "; %s",
                                waits && causes[i].advice_if_waiting ? causes[i].advice_if_waiting : causes[i].advice);
    WARN(warnings, "%s; 'seactl info' lists the losses", sqlite3_str_value(text));
    sqlite3_free(sqlite3_str_finish(text));
}

static char **warn_of_losses(struct sea_reader *reader, const struct sea_selection *selection, enum sea_subject subject)
{
    char **warnings = NULL;
    warn_of_end(&warnings, sea_reader_summary(reader));
    struct gaps lost =
        find_gaps(reader,
                  subject == SEA_OF_SLICES ? SELECT_GAPS("loss") " AND reason IS NOT '" SEA_SAMPLES_LOST "'"
                                           : SELECT_GAPS("loss"),
                  selection);
    if (lost.still_running)
        WARN(&warnings,
             "%" PRIu64
             " %s still running when the recording ended: %s%s; 'seactl record --wait' records them to their end",
             lost.still_running, lost.still_running == 1 ? "process was" : "processes were", lost.processes,
             lost.still_running > MAX_NAMED_PROCESSES ? " and others" : "");
    free(lost.processes);
    if (lost.has_any)
        warn_of_lost(&warnings, reader, &lost);
    if (lost.clock_gaps)
        WARN(&warnings,
             "the machine was suspended, or its clock jumped, %" PRIu64
             " %s; durations leave out %s, and the table loss says when",
             lost.clock_gaps, lost.clock_gaps == 1 ? "time" : "times",
             lost.skipped_ns > 0 ? sea_duration_text(lost.skipped_ns).text : "that time");
    if (lost.clock_changes)
        WARN(&warnings,
             "the kernel changed its clock source, so times just before that may be off; the table loss says when");
    return warnings;
}

char **sea_loss_warnings(struct sea_reader *reader, const struct sea_selection *selection)
{
    return warn_of_losses(reader, selection, SEA_OF_ALL);
}

char **sea_session_warnings(struct sea_reader *reader, const struct sea_selection *selection, enum sea_subject subject)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    char **warnings = warn_of_losses(reader, selection, subject);
    struct gaps stalled = find_gaps(reader, SELECT_GAPS("stall"), selection);
    free(stalled.processes);
    if (stalled.has_any)
        WARN(&warnings,
             "threads waited %s for the recorder, which is in their durations; a larger --buffer-size shortens that",
             sea_duration_text(stalled.ns).text);
    if (strcmp(summary->state, SEA_STATE_RECORDING) == 0)
        WARN(&warnings, "the session is still recording; this is what it has stored so far");
    if (summary->ledger.evicted && subject == SEA_OF_SAMPLES)
        WARN(&warnings, "%" PRIu64 " older events left the ring; this covers its last %s", summary->ledger.evicted,
             sea_duration_text(summary->end_ts - summary->start_ts).text);
    else if (summary->ledger.evicted)
        WARN(&warnings,
             "%" PRIu64 " older events left the ring; their time counts as self time of the slices that were open then",
             summary->ledger.evicted);
    if (summary->ledger.folded && subject != SEA_OF_SAMPLES &&
        !sea_select_int(sea_reader_db(reader), "SELECT value FROM meta WHERE key = 'aggregate'"))
        WARN(&warnings,
             "%" PRIu64 " events of small or deep tasks were folded; their time counts as their parents' self time",
             summary->ledger.folded);
    return warnings;
}
