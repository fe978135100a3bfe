/* An .etl file's buffers come in no order of time, least of all in a circular file, and it may be a pipe. So its
 * records are sorted as they are, which is mostly merging, and only then decoded.
 *
 * The sort takes 16 MiB, and beyond that a temporary file up to a quarter larger than the unpacked log, plus 64 bytes
 * for each compact switch. Past tens of GB, a part of that is written twice. Other memory grows with open slices,
 * cached stacks, names and threads, by about half a KiB a thread. Time goes by the number of events, and rises with
 * thousands of busy threads, whose state does not fit the cache. A user stack that Windows logs once for several
 * samples goes only to the one whose time it bears. Processor counters in headers are left out. A tid or pid that an
 * earlier input used twice goes to the later thread or process. */
#include "formats/import/etl/etl.h"

#include "formats/etw/classes.h"
#include "formats/etw/compact.h"
#include "formats/etw/container.h"
#include "formats/etw/xpress.h"
#include "formats/import/etl/order.h"

#include <inttypes.h>

enum { SORT_BYTES = 16 << 20, MAX_WARNINGS = 5, STEP_BYTES_PER_THREAD = 512, LONGEST_STEP_BYTES = 4 << 20 };
enum { HEADER_BYTES = SEA_ETW_BUFFER_HEADER_BYTES, LARGEST_HEAD = HEADER_BYTES + UINT16_MAX };

/* Is sorted among the records, at the time of the gap's start. No record begins with zeros. */
struct gap_record {
    int64_t zeros, end_ticks;
};

enum gap_cause { LOST, DAMAGED, OVERWRITTEN, GAP_CAUSES };

struct span {
    int64_t from, to; /* in ticks; empty if `from` is the greater */
};

struct cpu {
    struct span seen; /* since the buffers that a circular file keeps */
    int64_t last_ticks;
    unsigned gaps; /* a bit for each cause of a gap since then */
    struct sea_etw_compact compact;
};

struct etl {
    struct sea_import_buffer *buffer;
    struct sea_input *input;
    struct sea_etw_file file;
    struct sea_etl_order *order;
    struct sea_etw_expansion expansion;

    uint8_t *unpacked;

    uint64_t buffers, records, damages;
    size_t unstepped_bytes, step_bytes;
    bool has_wrapped;
    struct span all, gaps[GAP_CAUSES];
    uint16_t cpu, cpu_count;
    struct cpu cpus[SEA_MAX_CPUS];
};

#define READING_SHARE 0.25 /* of the time; decoding has the rest */
#define NO_SPAN ((struct span){ INT64_MAX, INT64_MIN })

static void widen(struct span *span, int64_t ticks)
{
    span->from = SEA_MIN(span->from, ticks);
    span->to = SEA_MAX(span->to, ticks);
}

/* The next bytes of the file: fewer only at its end. */
static struct sea_bytes peek(struct etl *etl, size_t size)
{
    struct sea_bytes held = sea_input_peek(etl->input, size);
    return (struct sea_bytes){ held.at, SEA_MIN(size, held.size) };
}

static int step(struct etl *etl, size_t bytes, double share, struct sea_error *error)
{
    etl->unstepped_bytes += bytes;
    if (etl->unstepped_bytes < SEA_MAX(etl->step_bytes, SEA_BYTES_PER_STEP))
        return 0;
    etl->unstepped_bytes = 0;
    /* A step visits each busy thread's track, and every so many steps close all their chunks. */
    etl->step_bytes = SEA_MIN(STEP_BYTES_PER_THREAD * sea_map_count(&etl->buffer->threads.threads), LONGEST_STEP_BYTES);
    return sea_etl_order_check(etl->order, error) < 0 ? -1 : sea_buffer_step(etl->buffer, share, error);
}

static void put_record(void *context, int64_t ticks, struct sea_bytes record)
{
    struct etl *etl = context;
    sea_etl_order_add(etl->order, &(struct sea_etl_record){ ticks, etl->cpu, record });
    widen(&etl->all, ticks);
    etl->records++;
    etl->unstepped_bytes += record.size;
}

/* Events of the CPU at hand are missing. */
static void put_gap(struct etl *etl, unsigned causes, struct span gap)
{
    gap.to = SEA_MAX(gap.from, gap.to);
    const struct gap_record record = { .end_ticks = gap.to };
    put_record(etl, gap.from, (struct sea_bytes){ (const uint8_t *)&record, sizeof(record) });
    for (size_t cause = 0; cause < GAP_CAUSES; cause++) {
        if (causes >> cause & 1) {
            widen(&etl->gaps[cause], gap.from);
            widen(&etl->gaps[cause], gap.to);
        }
    }
}

static void end_gap(struct etl *etl, int64_t ticks)
{
    struct cpu *cpu = &etl->cpus[etl->cpu];
    struct span gap = { cpu->compact.is_waiting ? cpu->compact.ticks : cpu->last_ticks, ticks };
    sea_etw_end_expansion(&cpu->compact, &etl->expansion);
    if (cpu->gaps)
        put_gap(etl, cpu->gaps, gap);
    cpu->gaps = 0;
}

static void report_damage(struct etl *etl, uint64_t offset, const char *cause)
{
    if (++etl->damages <= MAX_WARNINGS)
        sea_target_warn(etl->buffer->target, "%s: at byte %" PRIu64 ": %s; what is readable is imported",
                        etl->input->path, offset, cause);
}

static void damage_cpu(struct etl *etl, uint64_t offset, const char *cause)
{
    report_damage(etl, offset, cause);
    etl->cpus[etl->cpu].gaps |= 1 << DAMAGED;
}

/* Whole buffers are missing, and no one knows whose. */
static void damage_all(struct etl *etl, uint64_t offset, const char *cause)
{
    report_damage(etl, offset, cause);
    for (struct cpu *cpu = etl->cpus; cpu < etl->cpus + etl->cpu_count; cpu++)
        cpu->gaps |= cpu->seen.from <= cpu->seen.to ? 1 << DAMAGED : 0;
}

/* Returns the offset of a damaged record, or SIZE_MAX. */
static size_t take_records(struct etl *etl, struct sea_bytes all, bool is_kept)
{
    struct cpu *cpu = &etl->cpus[etl->cpu];
    for (size_t at = 0; at < all.size;) {
        struct sea_bytes rest = { all.at + at, all.size - at };
        if (sea_etw_is_padding(rest))
            break;
        struct sea_etw_event event;
        if (!(rest.size = sea_etw_read_record(rest, cpu->last_ticks, &event)))
            return at;
        bool wraps = !at && etl->file.is_circular && event.ticks < cpu->seen.from && cpu->seen.from <= cpu->seen.to;
        etl->has_wrapped |= wraps;
        if (wraps || cpu->gaps)
            end_gap(etl, event.ticks);
        if (!is_kept)
            widen(&cpu->seen, event.ticks);
        cpu->last_ticks = event.ticks;
        if (event.opcode != SEA_ETW_COMPACT_CSWITCH || !sea_etw_is_of(&event, SEA_ETW_THREAD))
            put_record(etl, event.ticks, rest);
        else if (!sea_etw_expand(&cpu->compact, event.payload, &etl->expansion))
            return at;
        at += rest.size + -rest.size % 8;
    }
    return SIZE_MAX;
}

static void take_buffer(struct etl *etl, const struct sea_etw_buffer *buffer)
{
    etl->cpu = buffer->cpu;
    for (; etl->cpu_count <= etl->cpu; etl->cpu_count++)
        etl->cpus[etl->cpu_count] = (struct cpu){ NO_SPAN, etl->file.start_ticks };
    etl->cpus[etl->cpu].gaps |= buffer->follows_loss ? 1 << LOST : 0;

    struct sea_bytes whole = peek(etl, buffer->file_bytes);
    struct sea_bytes records = { whole.at + HEADER_BYTES, whole.size - HEADER_BYTES };
    size_t filled = buffer->filled_bytes - HEADER_BYTES;
    if (buffer->is_packed) {
        arrsetlen(etl->unpacked, filled);
        records = (struct sea_bytes){ etl->unpacked, sea_xpress_unpack(records, etl->unpacked, filled) };
    }
    records.size = SEA_MIN(records.size, filled);
    size_t bad = take_records(etl, records, etl->buffers++ < SEA_MAX(etl->file.kept_buffers, 1));
    if (whole.size < buffer->file_bytes)
        damage_all(etl, etl->input->offset + whole.size,
                   etl->input->damage ? etl->input->damage : "the file is cut short");
    else if (buffer->is_packed && (records.size < filled || bad != SIZE_MAX))
        damage_cpu(etl, etl->input->offset, "a compressed buffer is damaged");
    else if (bad != SIZE_MAX)
        damage_cpu(etl, etl->input->offset + HEADER_BYTES + bad,
                   "a record is damaged, and hides the rest of its buffer");
    sea_input_skip(etl->input, whole.size);
}

/* Passes what is no buffer. Stricter than reading is, as any bytes may come. Zeros alone are room that was not used. */
static bool find_buffer(struct etl *etl)
{
    bool has_data = false;
    for (struct sea_bytes rest; (rest = peek(etl, HEADER_BYTES + 8)).size; sea_input_skip(etl->input, 1)) {
        struct sea_etw_buffer buffer;
        if (rest.size == HEADER_BYTES + 8 && sea_etw_read_buffer(rest.at, &buffer) &&
            (buffer.is_packed
                 ? buffer.is_consistent && SEA_MAX(buffer.file_bytes, buffer.filled_bytes) <= etl->file.buffer_bytes
                 : buffer.file_bytes == etl->file.buffer_bytes))
            return true;
        has_data |= *rest.at != 0;
    }
    return has_data;
}

/* A size that damage has made larger would hide the buffers that follow. */
static bool has_likely_size(const struct etl *etl, const struct sea_etw_buffer *buffer)
{
    if (buffer->is_packed) /* packing adds at most a bit to each byte */
        return buffer->file_bytes <=
               SEA_MAX(etl->file.buffer_bytes, buffer->filled_bytes + buffer->filled_bytes / 8 + 8);
    return !etl->buffers || buffer->file_bytes <= etl->file.buffer_bytes ||
           buffer->filled_bytes > etl->file.buffer_bytes;
}

static int take_buffers(struct etl *etl, struct sea_error *error)
{
    bool has_told_of_end = false, has_skipped = false;
    for (struct sea_bytes header; (header = peek(etl, HEADER_BYTES)).size;) {
        uint64_t offset = etl->input->offset, damages = etl->damages;
        struct sea_etw_buffer buffer;
        if (header.size == HEADER_BYTES && sea_etw_read_buffer(header.at, &buffer) && has_likely_size(etl, &buffer)) {
            take_buffer(etl, &buffer);
        } else if (find_buffer(etl)) {
            damage_all(etl, offset,
                       header.size < HEADER_BYTES ? "the file is cut short" : "a buffer's header is damaged");
            has_skipped = true; /* any number of buffers */
        }
        has_told_of_end = etl->damages > damages;
        if (step(etl, (size_t)(etl->input->offset - offset), READING_SHARE * sea_input_share_read(etl->input), error) <
            0)
            return -1;
    }
    bool lacks_buffers = etl->buffers + etl->damages < etl->file.buffers;
    etl->has_wrapped |= lacks_buffers && etl->file.is_circular && etl->input->offset >= etl->file.most_bytes / 2;
    if (!has_told_of_end && (etl->input->damage || (lacks_buffers && !etl->has_wrapped && !has_skipped)))
        damage_all(etl, etl->input->offset, etl->input->damage ? etl->input->damage : "the file is cut short");
    if (etl->damages > MAX_WARNINGS)
        sea_target_warn(etl->buffer->target, "%s is damaged in %" PRIu64 " more places", etl->input->path,
                        etl->damages - MAX_WARNINGS);
    for (etl->cpu = 0; etl->cpu < etl->cpu_count; etl->cpu++) {
        struct span seen = etl->cpus[etl->cpu].seen;
        end_gap(etl, etl->all.to);
        if (etl->has_wrapped && seen.from <= seen.to)
            put_gap(etl, 1 << OVERWRITTEN, (struct span){ etl->file.start_ticks, seen.from });
    }
    return 0;
}

static int64_t session_time(const struct etl *etl, int64_t ticks)
{
    return sea_target_time(etl->buffer->target, sea_etw_ns(&etl->file.clock, ticks));
}

static void align(struct etl *etl)
{
    static const char *const names[] = { NULL, SEA_QPC_CLOCK_NAME, "system time", "CPU cycles" };
    struct sea_import_buffer *buffer = etl->buffer;
    const struct sea_etw_clock *clock = &etl->file.clock;
    sea_clock_set_name(&buffer->clock, names[etl->file.clock_kind]);
    sea_clock_relate(&buffer->clock, SEA_WALL, etl->file.start_wall_ns, sea_etw_ns(clock, etl->file.start_ticks));
    sea_buffer_align(buffer, sea_etw_ns(clock, etl->all.from), sea_etw_ns(clock, etl->all.to));
}

static void add_loss(const struct etl *etl, struct span span, uint64_t events, const char *reason)
{
    span = span.from <= span.to ? span : etl->all;
    sea_writer_add_loss(etl->buffer->writer, &(struct sea_owner){ 0 }, session_time(etl, span.from),
                        session_time(etl, span.to), events, reason);
}

/* The file counts its losses only in all. */
static void add_losses(const struct etl *etl)
{
    const struct sea_etw_file *file = &etl->file;
    if (file->lost_events) {
        add_loss(etl, etl->gaps[LOST], file->lost_events, "kernel_overrun");
        sea_target_count(etl->buffer->target, 0, &(struct sea_ledger){ .dropped = file->lost_events });
    }
    if (file->lost_buffers || (!file->lost_events && etl->gaps[LOST].from <= etl->gaps[LOST].to))
        add_loss(etl, etl->gaps[LOST], SEA_UNKNOWN_COUNT, file->lost_buffers ? "lost_buffers" : "kernel_overrun");
    if (etl->has_wrapped)
        add_loss(etl, etl->gaps[OVERWRITTEN], SEA_UNKNOWN_COUNT, "overwritten");
    if (etl->damages)
        add_loss(etl, etl->gaps[DAMAGED], SEA_UNKNOWN_COUNT, "damaged_input");
}

static int decode_all(struct etl *etl, struct sea_error *error)
{
    struct sea_import_buffer *buffer = etl->buffer;
    struct sea_etl_output output;
    sea_etl_output_open(&output, buffer, etl->file.clock);
    struct sea_etw_decoder *decoder = sea_etw_decoder_new(etl->file.clock, &sea_etl_sink, &output);
    int rc = 0;
    double share = READING_SHARE, share_of_record = (1 - READING_SHARE) / (double)SEA_MAX(etl->records, 1);
    for (struct sea_etl_record record; rc == 0 && sea_etl_order_next(etl->order, &record);) {
        struct sea_etw_event event;
        if (sea_etw_read_record(record.bytes, record.ticks, &event)) {
            event.cpu = record.cpu;
            buffer->stats[SEA_STAT_UNDECODED] += !sea_etw_decode(decoder, &event);
        } else {
            struct gap_record gap;
            memcpy(&gap, record.bytes.at, sizeof(gap));
            sea_etl_output_flush(&output);
            sea_kernel_forget(sea_registry_kernel(&buffer->threads), session_time(etl, record.ticks),
                              session_time(etl, gap.end_ticks), record.cpu);
        }
        share += share_of_record;
        rc = step(etl, record.bytes.size, share, error);
    }
    sea_etw_decoder_free(decoder);
    sea_etl_output_flush(&output);
    if (sea_etl_finish_samples(&output, error) < 0)
        rc = -1;
    sea_etl_output_close(&output);
    return rc < 0 ? -1 : sea_etl_order_check(etl->order, error);
}

static int read_file(struct etl *etl, struct sea_error *error)
{
    const char *fault = sea_etw_read_file(peek(etl, LARGEST_HEAD), &etl->file);
    if (fault)
        return sea_fail(error, "%s: at byte %d: %s; use another copy of it", etl->input->path, HEADER_BYTES, fault);
    etl->expansion = (struct sea_etw_expansion){ etl->file.windows_build, put_record, etl };
    etl->all = (struct span){ etl->file.start_ticks, etl->file.start_ticks };
    for (size_t cause = 0; cause < GAP_CAUSES; cause++)
        etl->gaps[cause] = NO_SPAN;
    if (take_buffers(etl, error) < 0)
        return -1;
    arrfree(etl->unpacked);
    align(etl);
    add_losses(etl);
    return decode_all(etl, error);
}

static int import_file(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct etl *etl = SEA_NEW(struct etl);
    etl->buffer = buffer;
    etl->input = input;
    etl->order = sea_etl_order_new(buffer->target->job->path, SORT_BYTES);
    int rc = read_file(etl, error);
    sea_etl_order_free(etl->order);
    arrfree(etl->unpacked);
    free(etl);
    return rc;
}

static bool is_etl(const struct sea_input *input)
{
    return sea_etw_is_file((struct sea_bytes){ (const uint8_t *)input->head, input->head_bytes });
}

const struct sea_importer sea_etl_importer = {
    .name = "an ETW log",
    .help = "an .etl file of a Windows logger",
    .recognises = is_etl,
    .buffer = import_file,
    .is_read_last = true,
};
