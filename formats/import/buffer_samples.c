/* Samples wait in the import buffer too, as their threads, and at times their stacks and weights, are known late. */
#include "formats/import/buffer.h"

#include "base/os.h"
#include "base/units.h"
#include "storage/write/samples.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_INTERVALS = 1 << 16 };

uint32_t sea_buffer_code(struct sea_import_buffer *buffer, struct sea_symbol symbol)
{
    char name[SEA_MAX_NAME_BYTES + 1];
    symbol.file = symbol.file && *symbol.file ? symbol.file : NULL;
    symbol.module = symbol.module && *symbol.module ? symbol.module : NULL;
    if (symbol.name && strnlen(symbol.name, sizeof(name)) == sizeof(name)) {
        buffer->stats[SEA_STAT_CUT_VALUE]++;
        symbol.name = memcpy(name, symbol.name, sizeof(name));
        name[SEA_MAX_NAME_BYTES] = '\0';
    } else if (!symbol.name || !*symbol.name) {
        if (symbol.module)
            snprintf(name, sizeof(name), "%s+0x%" PRIx64, sea_file_name(symbol.module), symbol.offset);
        symbol.name = symbol.module ? name : "[unknown]";
    }
    return sea_buffer_symbol(buffer, &symbol);
}

struct sea_buffered_frame *sea_buffer_frame(struct sea_import_buffer *buffer, uint64_t key)
{
    return sea_map_find_or_add(&buffer->frames, &key, sizeof(key), sizeof(struct sea_buffered_frame));
}

void sea_buffer_push_frame(struct sea_import_buffer *buffer, uint32_t symbol)
{
    buffer->stats[SEA_STAT_CUT_VALUE] += arrlenu(buffer->symbols_of_stack) == SEA_MAX_IMPORTED_FRAMES;
    if (arrlenu(buffer->symbols_of_stack) <= SEA_MAX_IMPORTED_FRAMES)
        arrput(buffer->symbols_of_stack, symbol);
}

uint32_t sea_buffer_end_frames(struct sea_import_buffer *buffer, bool is_outermost_first)
{
    uint32_t *symbols = buffer->symbols_of_stack;
    size_t count = SEA_MIN(arrlenu(symbols), SEA_MAX_IMPORTED_FRAMES);
    for (size_t i = 0; is_outermost_first && i < count / 2; i++) {
        uint32_t outer = symbols[i];
        symbols[i] = symbols[count - 1 - i];
        symbols[count - 1 - i] = outer;
    }
    sea_array_clear(buffer->symbols_of_stack);
    return sea_writer_sample_stack(buffer->writer, symbols, count);
}

static uint32_t stack_of(struct sea_import_buffer *buffer, uint64_t key)
{
    struct sea_buffered_frame *innermost = sea_map_find(&buffer->frames, &key, sizeof(key));
    buffer->stats[SEA_STAT_UNKNOWN_ID] += !innermost;
    if (!innermost || innermost->stack)
        return innermost ? innermost->stack : 0;
    const struct sea_buffered_frame *frame = innermost;
    for (size_t depth = 0; frame && depth <= SEA_MAX_IMPORTED_FRAMES; depth++) { /* callers may form a circle */
        if (frame->symbol)
            sea_buffer_push_frame(buffer, frame->symbol);
        frame = sea_map_find(&buffer->frames, &frame->caller, sizeof(frame->caller));
    }
    return innermost->stack = sea_buffer_end_frames(buffer, false);
}

static int compare_intervals(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* The median, as a thread that has slept between two samples took longer than their weight. */
static double estimate_unit(struct sea_import_buffer *buffer)
{
    size_t count = arrlenu(buffer->intervals);
    sea_target_warn(buffer->target, "%s does not say how much time its samples stand for, so that is %s",
                    buffer->target->source->path, count ? "estimated from the time between them" : "taken to be 1 ms");
    if (!count)
        return (double)SEA_NS_PER_MS;
    qsort(buffer->intervals, count, sizeof(*buffer->intervals), compare_intervals);
    return buffer->intervals[count / 2];
}

static void write_sample(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data)
{
    (void)data;
    struct sea_buffered_stack *thread = item->stack;
    struct sea_sample sample = { sea_target_time(buffer->target, item->at.ts), item->end_ts,
                                 item->key ? stack_of(buffer, item->key) : item->label, item->value_type };
    if (sample.weight < 0) {
        buffer->unit_ns = buffer->unit_ns > 0 ? buffer->unit_ns : estimate_unit(buffer);
        sample.weight = llround(fmin(buffer->unit_ns * (double)-sample.weight, (double)SEA_MAX_TIME));
    }
    if (!thread->sample_track && !(thread->sample_track = sea_sample_track_open(buffer->writer, &thread->owner))) {
        buffer->target->is_out_of_tracks = true;
        return;
    }
    sea_track_sample(thread->sample_track, &sample);
    buffer->samples++;
}

void sea_buffer_sample(struct sea_import_buffer *buffer, const struct sea_buffered_sample *sample)
{
    struct sea_buffered_stack *thread = sample->thread;
    int64_t ts = sea_clamp_time(sample->ts), weight = sea_clamp_time(sample->weight);
    if (weight < 0 && thread->has_samples && ts > thread->sampled_at && arrlenu(buffer->intervals) < MAX_INTERVALS)
        arrput(buffer->intervals, (double)(ts - thread->sampled_at) / (double)-weight);
    thread->sampled_at = ts;
    thread->has_samples = true;
    if (sample->is_blocked)
        buffer->end_ts = SEA_MAX(buffer->end_ts, sea_clamp_time(ts + SEA_MAX(weight, 0)));
    sea_buffer_put(buffer, &(struct sea_item){ { ts },
                                               .end_ts = weight,
                                               thread,
                                               .write = write_sample,
                                               .key = sample->frame,
                                               .label = sample->stack,
                                               .type = SEA_ITEM_CALL,
                                               .value_type = sample->is_blocked });
}

void sea_buffer_lose_samples(struct sea_import_buffer *buffer, int64_t ts, uint64_t count)
{
    sea_buffer_gap(buffer, ts, &(struct sea_buffered_gap){ NULL, ts, count, .reason = SEA_SAMPLES_LOST });
}
