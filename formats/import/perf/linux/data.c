/* The container of perf.data: a header with the places of its parts, or from a pipe only records. Each CPU's records
 * are in order, and perf copies all CPUs' in each round, so a record waits for the end of the round after its own. */
#include "formats/import/perf/linux/data.h"

#include "base/buffer.h"
#include "base/queue.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { PIPE_HEADER_BYTES = 16, MAX_PART_BYTES = 64 << 20, MAX_WAITING_BYTES = 96 << 20, FEATURE_COUNT = 256 };
enum { MAX_RUN_BYTES = 64 << 10 };
enum { FIRST_OWN_TYPE = 64, ATTRIBUTES = 64, TRACING_DATA = 66, BUILD_ID, ROUND_END, AUXILIARY = 71, FEATURE = 80 };
enum { COMPRESSED = 81, COMPRESSED_WITH_SIZE = 83 };

struct part {
    uint64_t offset, size;
};

struct header {
    uint64_t magic, size, attribute_bytes;
    struct part attributes, records, unused;
    uint64_t features[FEATURE_COUNT / 64];
};

/* Records that came in the order of time. Each follows its time, and is padded to whole words. */
struct run {
    uint64_t *words;
    size_t taken;
};

struct reading {
    struct sea_perf_data data;
    struct sea_input *input;
    struct sea_error *error;
    struct sea_queued *waiting; /* runs, by their next record */
    uint64_t *growing;          /* the words of the last run, which is not among those yet */
    size_t waiting_bytes, unstepped_bytes;
    uint64_t run_count;
    int64_t previous_ts, latest_ts, last_round_ts;
    ZSTD_DStream *zstd;
    char *unpacked;
    const char *fault;
    bool has_failed;
};

static struct sea_perf_event *parse(struct sea_perf_data *data, const struct perf_event_header *header,
                                    struct sea_perf_record *record)
{
    struct sea_perf_event *event = data->events;
    if (!event || header->size < 2 * sizeof(uint64_t))
        return NULL;
    const uint64_t *words = (const uint64_t *)header;
    if (event->layout.sample_type & PERF_SAMPLE_IDENTIFIER)
        event = sea_perf_event_of(data, words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / 8 - 1]);
    else if (arrlen(data->events) > 1 && (sea_perf_parse(&event->layout, header, record), true))
        event = sea_perf_event_of(data, record->id); /* their records are then alike as far as the id */
    event->layout.machine = data->machine;
    return sea_perf_parse(&event->layout, header, record) ? event : NULL;
}

static size_t bytes_of(const struct run *run)
{
    return arrcap(run->words) * sizeof(*run->words) + sizeof(*run) + sizeof(struct sea_queued);
}

static void end_run(struct reading *reading)
{
    if (!arrlen(reading->growing))
        return;
    struct run *run = SEA_NEW(struct run);
    size_t count = arrlenu(reading->growing);
    memcpy(arraddnptr(run->words, count), reading->growing, count * sizeof(*run->words));
    sea_array_clear(reading->growing);
    reading->waiting_bytes += bytes_of(run);
    sea_queue_add(&reading->waiting, (struct sea_queued){ (int64_t)*run->words, reading->run_count++, run });
}

static void take_waiting(struct reading *reading, int64_t until)
{
    end_run(reading);
    while (arrlen(reading->waiting) && (reading->waiting->ts <= until || reading->waiting_bytes > MAX_WAITING_BYTES)) {
        struct run *run = reading->waiting->item;
        const struct perf_event_header *header = (const struct perf_event_header *)&run->words[run->taken + 1];
        struct sea_perf_record record;
        const struct sea_perf_event *event = reading->has_failed ? NULL : parse(&reading->data, header, &record);
        if (event)
            sea_perf_take_record(&reading->data, event, &record);
        if ((run->taken += 1 + (header->size + 7U) / 8) < arrlenu(run->words)) {
            sea_queue_replace_first(
                reading->waiting, (struct sea_queued){ (int64_t)run->words[run->taken], reading->waiting->order, run });
            continue;
        }
        sea_queue_remove_first(reading->waiting);
        reading->waiting_bytes -= bytes_of(run);
        arrfree(run->words);
        free(run);
    }
}

static void hold(struct reading *reading, struct sea_bytes bytes)
{
    uint64_t words[1 + (UINT16_MAX + 7) / 8];
    size_t count = 1 + (bytes.size + 7) / 8;
    struct sea_perf_record record;
    if (!parse(&reading->data, memcpy(words + 1, bytes.at, bytes.size), &record)) {
        reading->data.buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    if (record.ts < reading->previous_ts || arrlenu(reading->growing) * sizeof(*words) > MAX_RUN_BYTES)
        take_waiting(reading, INT64_MIN);
    *words = (uint64_t)(reading->previous_ts = record.ts);
    reading->latest_ts = SEA_MAX(reading->latest_ts, record.ts);
    memcpy(arraddnptr(reading->growing, count), words, count * sizeof(*words));
}

/* `bytes` are a whole record. */
static void take(struct reading *reading, struct sea_bytes bytes)
{
    struct sea_cursor in = sea_cursor_of(bytes);
    uint32_t type = (uint32_t)sea_get_u64(&in);
    if (type < FIRST_OWN_TYPE) {
        hold(reading, bytes);
    } else if (type == ROUND_END) {
        take_waiting(reading, reading->last_round_ts);
        reading->last_round_ts = reading->latest_ts;
    } else if (type == ATTRIBUTES && bytes.size >= 16) {
        struct sea_bytes attributes = sea_get_bytes(&in, sea_number_at(in.at + 4, 4));
        sea_perf_add_event(&reading->data, attributes, sea_get_bytes(&in, sea_cursor_left(&in)));
    } else if (type == FEATURE) {
        uint64_t feature = sea_get_u64(&in);
        sea_perf_take_feature(&reading->data, feature, sea_get_bytes(&in, sea_cursor_left(&in)));
    } else if (type == BUILD_ID) {
        sea_perf_take_build_id(&reading->data, bytes);
    }
    if ((reading->unstepped_bytes += bytes.size) >= SEA_BLOCK_BYTES && !reading->has_failed) {
        reading->unstepped_bytes = 0;
        reading->has_failed =
            sea_buffer_step(reading->data.buffer, sea_input_share_read(reading->input), reading->error) < 0;
    }
}

/* The size of the record that the bytes begin with, or 0 unless all of it is there. */
static size_t whole_record(struct reading *reading, struct sea_bytes bytes)
{
    size_t size = bytes.size < sizeof(struct perf_event_header) ? SIZE_MAX : sea_number_at(bytes.at + 6, 2);
    if (size < sizeof(struct perf_event_header))
        reading->fault = "a record is damaged";
    return reading->fault || size > bytes.size ? 0 : size;
}

/* All compressed records are one stream, in which a record may lie across two. */
static void take_compressed(struct reading *reading, struct sea_bytes packed)
{
    if (!reading->zstd)
        reading->zstd = ZSTD_createDStream();
    ZSTD_inBuffer from = { packed.at, packed.size };
    for (bool is_full = true; (is_full || from.pos < from.size) && !reading->fault && !reading->has_failed;) {
        ZSTD_outBuffer to = { sea_append_begin(&reading->unpacked, SEA_BLOCK_BYTES), SEA_BLOCK_BYTES };
        if (ZSTD_isError(ZSTD_decompressStream(reading->zstd, &to, &from)))
            reading->fault = "the compressed data is damaged";
        sea_append_end(&reading->unpacked, (uint8_t *)to.dst + to.pos);
        is_full = to.pos == to.size;
        struct sea_bytes left = { (uint8_t *)reading->unpacked, arrlenu(reading->unpacked) };
        for (size_t size; (size = whole_record(reading, left));
             left = (struct sea_bytes){ left.at + size, left.size - size })
            take(reading, (struct sea_bytes){ left.at, size });
        size_t used = arrlenu(reading->unpacked) - left.size;
        arrdeln(reading->unpacked, 0, used);
    }
}

static void read_records(struct reading *reading, uint64_t end)
{
    struct sea_input *input = reading->input;
    while (input->offset < end && !reading->fault && !reading->has_failed) {
        struct sea_bytes held = sea_input_peek(input, UINT16_MAX);
        size_t size = whole_record(reading, held);
        if (!size) {
            if (!reading->fault && (held.size || end != UINT64_MAX || input->damage))
                reading->fault = input->damage ? input->damage : "the file is cut short";
            return;
        }
        struct sea_cursor in = sea_cursor_of((struct sea_bytes){ held.at, size });
        uint32_t type = (uint32_t)sea_get_u64(&in);
        if (type == COMPRESSED || type == COMPRESSED_WITH_SIZE)
            take_compressed(reading, sea_get_bytes(&in, type == COMPRESSED ? sea_cursor_left(&in) : sea_get_u64(&in)));
        else
            take(reading, (struct sea_bytes){ held.at, size });
        uint64_t trailing = type == TRACING_DATA ? sea_get_u32(&in) : type == AUXILIARY ? sea_get_u64(&in) : 0;
        sea_input_skip(input, size);
        if (type == TRACING_DATA)
            sea_perf_take_feature(&reading->data, SEA_FEATURE_TRACING_DATA,
                                  sea_input_peek(input, SEA_MIN(trailing, MAX_PART_BYTES)));
        reading->data.buffer->stats[SEA_STAT_UNSUPPORTED] += type == AUXILIARY;
        sea_input_skip(input, trailing);
    }
}

/* Empty if it is not all there. The bytes are kept in an stb_ds array. */
static struct sea_bytes read_part(int fd, struct part part, char **room)
{
    size_t size = part.size <= MAX_PART_BYTES ? part.size : 0;
    arrsetlen(*room, size + 1);
    return (struct sea_bytes){ (uint8_t *)*room,
                               pread(fd, *room, size, (off_t)part.offset) == (ssize_t)size ? size : 0 };
}

static void read_header(struct sea_perf_data *data, int fd, const struct header *header)
{
    char *table = NULL, *room = NULL;
    struct part part;
    struct sea_cursor in = sea_cursor_of(read_part(fd, header->attributes, &table));
    while (header->attribute_bytes > sizeof(part) && sea_cursor_left(&in) >= header->attribute_bytes) {
        struct sea_bytes attributes = sea_get_bytes(&in, header->attribute_bytes - sizeof(part));
        memcpy(&part, sea_get_bytes(&in, sizeof(part)).at, sizeof(part));
        sea_perf_add_event(data, attributes, read_part(fd, part, &room));
    }
    uint64_t offset = header->records.offset + header->records.size;
    for (unsigned feature = 0; header->records.size && feature < FEATURE_COUNT; feature++) {
        if (!(header->features[feature / 64] >> feature % 64 & 1))
            continue;
        if (pread(fd, &part, sizeof(part), (off_t)offset) == sizeof(part))
            sea_perf_take_feature(data, feature, read_part(fd, part, &room));
        offset += sizeof(part);
    }
    arrfree(table);
    arrfree(room);
}

static int read_file(struct reading *reading)
{
    struct sea_perf_data *data = &reading->data;
    struct sea_input *input = reading->input;
    struct header header = { 0 };
    memcpy(&header, input->head, SEA_MIN(input->head_bytes, sizeof(header)));
    if (header.size == PIPE_HEADER_BYTES) {
        header.records = (struct part){ PIPE_HEADER_BYTES, 0 };
    } else {
        int fd = sea_input_descriptor(input, data->buffer->target, reading->error);
        if (fd < 0)
            return -1;
        struct stat status;
        data->names.written_at = fstat(fd, &status) == 0 ? status.st_mtime : 0;
        read_header(data, fd, &header);
        if (data->is_in_folder)
            return sea_fail(reading->error,
                            "%s is only a part of what 'perf record --threads' wrote; give the text of 'perf script'",
                            input->path);
        if (!header.records.size)
            sea_target_warn(data->buffer->target, "perf did not finish %s, so its last records may be missing",
                            input->path);
    }
    sea_input_skip(input, header.records.offset);
    read_records(reading, header.records.size ? header.records.offset + header.records.size : UINT64_MAX);
    take_waiting(reading, INT64_MAX);
    if (reading->fault)
        sea_buffer_damage(data->buffer, input->path, input->offset, reading->fault);
    return reading->has_failed ? -1 : 0;
}

int sea_read_perf_data(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct reading reading = { { .buffer = buffer, input->path, .layouts = tep_alloc() }, input, error };
    struct sea_perf_data *data = &reading.data;
    tep_set_loglevel(TEP_LOG_NONE);
    sea_ftrace_open(&data->import.kernel, buffer);
    sea_perf_names_open(data);
    int rc = read_file(&reading);
    sea_perf_names_close(data);
    sea_perf_close(&data->import);
    SEA_EACH(event, data->events)
        free(event->name);
    arrfree(data->events);
    arrfree(data->running);
    sea_map_clear(&data->event_of_id);
    sea_map_clear(&data->threads);
    tep_free(data->layouts);
    arrfree(reading.waiting);
    arrfree(reading.growing);
    arrfree(reading.unpacked);
    ZSTD_freeDStream(reading.zstd);
    return rc;
}
