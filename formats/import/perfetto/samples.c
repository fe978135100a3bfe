/* The samples of Perfetto's traced_perf, and those of Chrome's own sampler. */
#include "formats/import/perfetto/perfetto.h"

static uint32_t symbol_of(struct sea_perfetto_import *import, uint64_t iid)
{
    enum { FUNCTION = 2, MAPPING, OFFSET, SOURCE_PATH, LINE, MAPPING_PATH = 7 };
    struct sea_interned_entry *entry = sea_perfetto_interned(import, SEA_INTERNED_FRAME, iid);
    if (entry && entry->id)
        return entry->id;
    struct sea_bytes frame = sea_entry_bytes(entry);
    sea_name_room name, file, module = "";
    sea_read_numbers(
        &import->more_numbers,
        sea_entry_bytes(sea_perfetto_interned(import, SEA_INTERNED_MAPPING, sea_field_value(frame, MAPPING))),
        MAPPING_PATH);
    SEA_EACH(part, import->more_numbers) {
        size_t length = strlen(module);
        sea_field_text(sea_interned_text(import, SEA_INTERNED_MAPPING_PATH, *part), name);
        snprintf(module + length, sizeof(module) - length, "%s%.1024s", strchr("/[", *name) ? "" : "/", name);
    }
    sea_field_text(sea_interned_text(import, SEA_INTERNED_FUNCTION, sea_field_value(frame, FUNCTION)), name);
    sea_field_text(sea_interned_text(import, SEA_INTERNED_SOURCE_PATH, sea_field_value(frame, SOURCE_PATH)), file);
    uint32_t symbol =
        sea_buffer_code(import->buffer, (struct sea_symbol){ name, file, module, (uint32_t)sea_field_value(frame, LINE),
                                                             sea_field_value(frame, OFFSET) });
    return entry ? entry->id = symbol : symbol;
}

static uint32_t stack_of(struct sea_perfetto_import *import, uint64_t iid)
{
    enum { FRAMES = 2 };
    struct sea_interned_entry *entry = sea_perfetto_interned(import, SEA_INTERNED_CALLSTACK, iid);
    if (!entry || entry->id)
        return entry ? entry->id : 0;
    sea_read_numbers(&import->numbers, sea_entry_bytes(entry), FRAMES);
    SEA_EACH(frame, import->numbers)
        sea_buffer_push_frame(import->buffer, symbol_of(import, *frame));
    return entry->id = sea_buffer_end_frames(import->buffer, true);
}

void sea_perfetto_take_sample(struct sea_perfetto_import *import, int64_t ts, struct sea_bytes sample)
{
    enum { PID = 2, TID, CALLSTACK, RECORDS_LOST = 17, SKIP_REASON, PRODUCER_EVENT };
    struct sea_import_buffer *buffer = import->buffer;
    uint64_t lost = sea_field_value(sample, RECORDS_LOST);
    int32_t tid = (int32_t)sea_field_value(sample, TID);
    int64_t period_ns = import->sequence->sample_ns;
    if (sea_find_field(sample, PRODUCER_EVENT).number)
        return;
    if (ts == INT64_MIN)
        buffer->stats[SEA_STAT_MALFORMED]++;
    else if (lost)
        sea_buffer_lose_samples(buffer, ts, lost);
    else
        sea_buffer_sample(buffer,
                          &(struct sea_buffered_sample){
                              sea_ftrace_owner(&import->kernel, tid, (int32_t)sea_field_value(sample, PID), NULL), ts,
                              period_ns > 0 ? period_ns : -1, stack_of(import, sea_field_value(sample, CALLSTACK)) });
}

void sea_perfetto_take_profile(struct sea_perfetto_import *import, struct sea_bytes profile)
{
    enum { CALLSTACKS = 1, DELTAS_US };
    struct sea_sequence *sequence = import->sequence;
    int64_t ts;
    uint64_t *callstacks = NULL, *deltas = NULL;
    sea_read_numbers(&callstacks, profile, CALLSTACKS);
    sea_read_numbers(&deltas, profile, DELTAS_US);
    for (size_t i = 0; i < SEA_MIN(arrlenu(callstacks), arrlenu(deltas)); i++) {
        sequence->legacy_ts = (int64_t)((uint64_t)sequence->legacy_ts + deltas[i] * 1000);
        if (sea_perfetto_time(import, SEA_PERFETTO_MONOTONIC, (uint64_t)sequence->legacy_ts, &ts))
            sea_buffer_sample(import->buffer, &(struct sea_buffered_sample){ sea_perfetto_track(import, 0)->stack, ts,
                                                                             -1, stack_of(import, callstacks[i]) });
        else
            import->buffer->stats[SEA_STAT_MALFORMED]++;
    }
    arrfree(callstacks);
    arrfree(deltas);
}
