#include "formats/import/target.h"

#include "base/units.h"

#include <stdio.h>
#include <uv.h>

enum { STEPS_PER_COMMIT = 256 };

/* Past any real wall clock, and small enough that sums of a few cannot overflow. */
#define MAX_READING (INT64_C(1) << 62)

void sea_clock_relate(struct sea_input_clock *clock, enum sea_reference reference, int64_t reading, int64_t ts)
{
    if (reading < 0 || reading > MAX_READING)
        return;
    clock->knows[reference] = true;
    clock->ahead_ns[reference] = reading - sea_clamp_time(ts);
}

void sea_clock_set_name(struct sea_input_clock *clock, const char *name)
{
    snprintf(clock->name, sizeof(clock->name), "%s", name);
    if (strcmp(name, SEA_MONOTONIC_CLOCK_NAME) == 0)
        sea_clock_relate(clock, SEA_MONOTONIC, 0, 0);
    else if (strcmp(name, SEA_QPC_CLOCK_NAME) == 0)
        sea_clock_relate(clock, SEA_QPC, 0, 0);
    else if (strcmp(name, SEA_SEAPI_CLOCK_NAME) == 0)
        sea_clock_relate(clock, SEA_SEAPI_CLOCK, 0, 0);
}

void sea_target_warn(const struct sea_target *target, const char *format, ...)
{
    struct sea_error warning = SEA_FORMATTED(format);
    target->job->warn(warning.text);
}

/* An ETW log has no boot id, but QPC counts from the boot, so the wall clock tells when that was. */
static bool is_other_boot(const struct sea_input_clock *ours, const struct sea_input_clock *theirs)
{
    if (*ours->boot_id && *theirs->boot_id)
        return strcmp(ours->boot_id, theirs->boot_id) != 0;
    if (!ours->knows[SEA_QPC] || !theirs->knows[SEA_QPC] || !ours->knows[SEA_WALL] || !theirs->knows[SEA_WALL])
        return false;
    return llabs(ours->ahead_ns[SEA_WALL] - theirs->ahead_ns[SEA_WALL]) > SEA_NS_PER_SECOND;
}

/* SEA_REFERENCE_COUNT if there is none. Only the wall clock is the same on two machines. */
static enum sea_reference common_reference(const struct sea_input_clock *ours, const struct sea_input_clock *theirs)
{
    enum sea_reference reference = is_other_boot(ours, theirs) ? SEA_WALL : SEA_MONOTONIC;
    while (reference < SEA_REFERENCE_COUNT && !(ours->knows[reference] && theirs->knows[reference]))
        reference++;
    return reference;
}

/* The first of a job's inputs is placed like any other, and the rest by their measured offsets from it. */
static int64_t shift_within_job(struct sea_target *target, const struct sea_job_clock *clock, int64_t shift)
{
    int64_t *known = sea_map_find(&target->job_shifts, &clock->job, sizeof(clock->job));
    if (!known) {
        known = sea_map_add(&target->job_shifts, &clock->job, sizeof(clock->job), sizeof(*known));
        *known = sea_clamp_time(shift) - clock->ahead_ns;
    }
    return *known;
}

void sea_target_align(struct sea_target *target, const struct sea_input_clock *clock, int64_t start_ts, int64_t end_ts)
{
    const struct sea_import_source *source = target->source;
    enum sea_reference reference = common_reference(&target->clock, clock);
    int64_t shift =
        reference < SEA_REFERENCE_COUNT ? clock->ahead_ns[reference] - target->clock.ahead_ns[reference] : 0;
    target->job_clock = target->input_count > 1 ? clock->of_job : (struct sea_job_clock){ 0 };
    if (target->job_clock.job)
        shift = shift_within_job(target, &target->job_clock, shift);
    target->shift_ns = sea_clamp_time(shift) + sea_clamp_time(source->offset_ns);
    memcpy(target->boot_id, clock->boot_id, sizeof(target->boot_id));
    if (!target->has_clock)
        target->clock = *clock;
    if (start_ts > end_ts) /* it has no times */
        return;
    start_ts = sea_target_time(target, start_ts);
    end_ts = sea_target_time(target, end_ts);
    int64_t gap = SEA_MAX(start_ts - target->end_ts, target->start_ts - end_ts);
    bool is_other_host = *clock->host && *target->clock.host && strcmp(clock->host, target->clock.host) != 0;
    target->shares_machine = !is_other_host && (reference < SEA_WALL || gap <= 0);
    if (target->has_clock && reference == SEA_REFERENCE_COUNT && !source->has_offset)
        sea_target_warn(target,
                        "%s names no clock that the inputs before it know, so its times are kept as they are%s%s%s; "
                        "move it with --offset",
                        source->path, gap > 0 ? " (" : "", gap > 0 ? sea_duration_text(gap).text : "",
                        gap <= 0                    ? ""
                        : start_ts > target->end_ts ? " after theirs)"
                                                    : " before theirs)");
    target->start_ts = target->has_clock ? SEA_MIN(target->start_ts, start_ts) : start_ts;
    target->end_ts = target->has_clock ? SEA_MAX(target->end_ts, end_ts) : end_ts;
    target->has_clock = true;
}

void sea_target_cover(struct sea_target *target, int64_t start_ts, int64_t end_ts)
{
    target->start_ts = SEA_MIN(target->start_ts, sea_target_time(target, start_ts));
    target->end_ts = SEA_MAX(target->end_ts, sea_target_time(target, end_ts));
}

int sea_target_step(struct sea_target *target, double done, struct sea_error *error)
{
    if (++target->steps % STEPS_PER_COMMIT == 0) /* frees the buffers of tracks that were busy once */
        sea_writer_commit(target->writer, target->end_ts);
    sea_writer_trim(target->writer);
    struct sea_write_queue_status status;
    while ((status = sea_writer_status(target->writer)).queued_bytes > SEA_IMPORT_QUEUE_BYTES && !status.has_failed)
        uv_sleep(1);
    if (status.has_failed)
        return sea_fail(error, "cannot write the session");
    if (target->is_out_of_tracks)
        return sea_fail(error, "the inputs have more than %d tracks; import fewer at a time", SEA_MAX_TRACKS - 1);
    if (!target->job->progress(((double)target->inputs_done + SEA_MIN(done, 1)) / (double)target->input_count))
        return sea_fail(error, "interrupted");
    return 0;
}

uint32_t sea_target_add_track(struct sea_target *target, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name)
{
    uint32_t id = sea_writer_add_track(target->writer, owner, kind, name, group_name);
    target->is_out_of_tracks |= !id;
    return id;
}

/* Takes the key. A row is 0 if it is new. Those of one input stay apart, as it has seen an id used again. */
static uint32_t *row_for(struct sea_target *target, char *key)
{
    struct row {
        uint32_t id;
        size_t input;
    } *row = sea_map_find_or_add(&target->rows, key, strlen(key), sizeof(*row));
    free(key);
    if (!*target->boot_id || row->input == target->inputs_done)
        row->id = 0;
    row->input = target->inputs_done;
    return &row->id;
}

/* After an exec, a pid is another process. */
uint32_t sea_target_add_process(struct sea_target *target, const struct sea_process *facts)
{
    uint32_t *upid = row_for(target, sea_asprintf("%s %d %s", target->boot_id, facts->pid,
                                                  facts->cmdline ? facts->cmdline
                                                  : facts->name  ? facts->name
                                                                 : ""));
    return *upid ? *upid : (*upid = sea_writer_add_process(target->writer, facts));
}

void sea_target_add_thread(struct sea_target *target, struct sea_owner *owner, int32_t ns_tid, const char *name)
{
    uint32_t *utid = row_for(target, sea_asprintf("%s:%u:%d", target->boot_id, owner->upid, owner->tid));
    owner->utid = *utid ? *utid : (*utid = sea_writer_add_thread(target->writer, owner, ns_tid, name));
    struct sea_known_thread *thread = sea_registry_add_owner(&target->threads, owner);
    if (!*target->boot_id)
        return;
    char *boot = sea_map_find(&target->boots, &owner->tid, sizeof(owner->tid));
    if (!boot)
        boot = memcpy(sea_map_add(&target->boots, &owner->tid, sizeof(owner->tid), sizeof(target->boot_id)),
                      target->boot_id, sizeof(target->boot_id));
    if (!(thread->is_registered = strcmp(boot, target->boot_id) == 0))
        *boot = '\0';
}

void sea_target_count(struct sea_target *target, uint32_t upid, const struct sea_ledger *more)
{
    struct sea_ledger *ledger = sea_map_find_or_add(&target->ledgers, &upid, sizeof(upid), sizeof(*ledger));
    ledger->stored += more->stored;
    ledger->dropped += more->dropped;
    ledger->filtered += more->filtered;
    ledger->folded += more->folded;
    ledger->evicted += more->evicted;
    sea_writer_set_ledger(target->writer, upid, ledger);
}
