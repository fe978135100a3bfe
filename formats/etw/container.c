#include "formats/etw/container.h"

#include "base/memory.h"
#include "formats/etw/classes.h"
#include "formats/etw/event.h"
#include "storage/format/model.h"

/* Of WMI_BUFFER_HEADER. */
enum { SAVED_AT = 4, CPU_AT = 40, FILLED_AT = 48, FLAGS_AT = 52, TYPE_AT = 54, BUFFER_TYPES = 16 };
enum { EVENTS_LOST = 0x2, BUFFER_LOST = 0x4, WIDE_CPU = 0x20, PACKED = 0x40 };

/* A record's third and fourth bytes. */
enum header_type {
    SYSTEM_32 = 1,
    SYSTEM_64,
    COMPACT_32,
    COMPACT_64,
    FULL_32 = 10,
    INSTANCE_32,
    FAILED_EVENT = 13,
    WNODE,
    PERFINFO_32 = 16,
    PERFINFO_64,
    EVENT_32,
    EVENT_64,
    FULL_64,
    INSTANCE_64,
};
enum { IS_HEADER = 0xc0, IS_MESSAGE = 0x90, MARKER_MASK = 0xd0, SMALLEST_RECORD = 8 };
#define WIDE_TYPES \
    (1 << SYSTEM_64 | 1 << COMPACT_64 | 1 << PERFINFO_64 | 1 << EVENT_64 | 1 << FULL_64 | 1 << INSTANCE_64)

enum { CPU_TIME_BYTES = 8, INSTANCE_BYTES = 24, TIME_ZONE_BYTES = 176, IMAGE_LOAD = 10 };

bool sea_etw_read_buffer(const uint8_t *header, struct sea_etw_buffer *buffer)
{
    uint64_t flags = sea_number_at(header + FLAGS_AT, 2), filled = sea_number_at(header + FILLED_AT, 4);
    *buffer = (struct sea_etw_buffer){
        (uint32_t)sea_number_at(header, 4),
        (uint32_t)(filled ? filled : sea_number_at(header + SAVED_AT, 4)),
        flags & WIDE_CPU ? (uint16_t)sea_number_at(header + CPU_AT, 2) : header[CPU_AT],
        flags & PACKED,
        flags & (EVENTS_LOST | BUFFER_LOST),
        filled == sea_number_at(header + SAVED_AT, 4),
    };
    return SEA_MIN(buffer->file_bytes, buffer->filled_bytes) >= SEA_ETW_BUFFER_HEADER_BYTES &&
           SEA_MAX(buffer->file_bytes, buffer->filled_bytes) <= SEA_ETW_MAX_BUFFER_BYTES &&
           (buffer->is_packed || buffer->filled_bytes <= buffer->file_bytes) && buffer->cpu < SEA_MAX_CPUS &&
           sea_number_at(header + TYPE_AT, 2) < BUFFER_TYPES;
}

bool sea_etw_is_padding(struct sea_bytes rest)
{
    return !rest.size || (rest.size >= 4 && sea_number_at(rest.at, 4) == UINT32_MAX);
}

static void read_thread(struct sea_cursor *in, struct sea_etw_event *event)
{
    event->tid = sea_get_u32(in);
    event->pid = sea_get_u32(in);
}

/* SYSTEM_TRACE_HEADER, its compact form, and PERFINFO_TRACE_HEADER. */
static void read_kernel_header(struct sea_cursor *in, unsigned type, unsigned version, struct sea_etw_event *event)
{
    enum { COUNTERS_SHIFT = 8, COUNTERS_MASK = 7, PEBS_SHIFT = 15 };
    sea_get_bytes(in, 2);
    event->is_classic = true;
    event->version = (uint8_t)version;
    event->opcode = sea_get_u8(in);
    unsigned group = sea_get_u8(in);
    group = group == SEA_ETW_PROCESS && event->opcode == IMAGE_LOAD ? SEA_ETW_IMAGE : group;
    event->provider = group < SEA_ETW_GROUP_COUNT ? sea_etw_classes[group].guid : (struct sea_etw_guid){ group };
    if (type < PERFINFO_32)
        read_thread(in, event);
    event->ticks = sea_get_i64(in);
    size_t extra_words = (version >> COUNTERS_SHIFT & COUNTERS_MASK) + (version >> PEBS_SHIFT);
    sea_get_bytes(in, (type <= SYSTEM_64 ? CPU_TIME_BYTES : 0) + 8 * extra_words);
}

/* EVENT_TRACE_HEADER, and the form with an instance. */
static void read_classic_header(struct sea_cursor *in, unsigned type, struct sea_etw_event *event)
{
    event->is_classic = true;
    event->opcode = sea_get_u8(in);
    event->level = sea_get_u8(in);
    event->version = (uint8_t)sea_get_u16(in);
    read_thread(in, event);
    event->ticks = sea_get_i64(in);
    event->provider = sea_etw_guid(in);
    sea_get_bytes(in, CPU_TIME_BYTES + (type == INSTANCE_32 || type == INSTANCE_64 ? INSTANCE_BYTES : 0));
}

static void read_event_header(struct sea_cursor *in, struct sea_etw_event *event)
{
    enum { EXTENDED = 0x1, STRING_ONLY = 0x4, POINTER_32 = 0x20, POINTER_64 = 0x40, CLASSIC = 0x100 };
    uint32_t flags = sea_get_u32(in);
    read_thread(in, event);
    event->ticks = sea_get_i64(in);
    event->provider = sea_etw_guid(in);
    event->id = sea_get_u16(in);
    event->version = sea_get_u8(in);
    sea_get_bytes(in, 1); /* the channel */
    event->level = sea_get_u8(in);
    event->opcode = sea_get_u8(in);
    event->task = sea_get_u16(in);
    event->keyword = sea_get_number(in, 8);
    sea_get_bytes(in, CPU_TIME_BYTES);
    event->activity = sea_etw_guid(in);
    event->is_text = flags & STRING_ONLY;
    event->is_classic = flags & CLASSIC;
    if (flags & (POINTER_32 | POINTER_64))
        event->pointer_bytes = flags & POINTER_64 ? 8 : 4;
    for (bool has_more = flags & EXTENDED; has_more;) {
        sea_get_bytes(in, 2);
        unsigned type = sea_get_u16(in);
        has_more = sea_get_u16(in) & 1;
        size_t size = sea_get_u16(in);
        sea_etw_extend(event, type, sea_get_bytes(in, size));
        sea_get_bytes(in, SEA_MIN(-size % 8, sea_cursor_left(in)));
    }
}

/* MESSAGE_TRACE_HEADER, of WPP. Its flags say which parts follow. */
static void read_message_header(struct sea_cursor *in, struct sea_etw_event *event)
{
    enum {
        SEQUENCE = 0x1,
        GUID = 0x2,
        COMPONENT = 0x4,
        TIME = 0x8,
        TIME_ROOM = 0x10,
        THREAD = 0x20,
        POINTER_64 = 0x80
    };
    event->id = sea_get_u16(in);
    unsigned flags = sea_get_u16(in);
    event->pointer_bytes = flags & POINTER_64 ? 8 : 4;
    if (flags & SEQUENCE)
        sea_get_bytes(in, 4);
    if (flags & COMPONENT)
        event->provider.first = sea_get_u32(in);
    else if (flags & GUID)
        event->provider = sea_etw_guid(in);
    if (flags & TIME)
        event->ticks = sea_get_i64(in);
    else if (flags & TIME_ROOM) /* which Windows leaves unfilled */
        sea_get_bytes(in, 8);
    if (flags & THREAD)
        read_thread(in, event);
}

size_t sea_etw_read_record(struct sea_bytes bytes, int64_t ticks, struct sea_etw_event *event)
{
    if (bytes.size < SMALLEST_RECORD)
        return 0;
    unsigned first = (unsigned)sea_number_at(bytes.at, 2), marker = bytes.at[3] & MARKER_MASK;
    unsigned type = marker == IS_HEADER && bytes.at[2] <= INSTANCE_64 ? bytes.at[2] : 0;
    bool is_kernels = (type >= SYSTEM_32 && type <= COMPACT_64) || type == PERFINFO_32 || type == PERFINFO_64;
    size_t size = is_kernels ? (size_t)sea_number_at(bytes.at + 4, 2) : first;
    if (size < SMALLEST_RECORD || size > bytes.size)
        return 0;

    /* In halves, as GCC clears anything larger with an instruction that takes longer than the rest of this. */
    memset(event, 0, sizeof(*event) / 2);
    memset((char *)event + sizeof(*event) / 2, 0, sizeof(*event) / 2);
    event->pid = event->tid = SEA_ETW_NO_ID;
    event->ticks = ticks;
    event->pointer_bytes = WIDE_TYPES >> type & 1 ? 8 : 4;
    struct sea_cursor in = { bytes.at + 4, bytes.at + size };
    if (is_kernels)
        read_kernel_header(&in, type, first, event);
    else if (type == EVENT_32 || type == EVENT_64 || type == FAILED_EVENT)
        read_event_header(&in, event);
    else if (type == FULL_32 || type == INSTANCE_32 || type == WNODE || type >= FULL_64)
        read_classic_header(&in, type, event);
    else if (marker == IS_MESSAGE)
        read_message_header(&in, event);
    else
        return 0;
    event->payload = (struct sea_bytes){ in.at, sea_cursor_left(&in) };
    return in.is_broken ? 0 : size;
}

bool sea_etw_is_file(struct sea_bytes head)
{
    if (head.size < SEA_ETW_BUFFER_HEADER_BYTES + SMALLEST_RECORD)
        return false;
    const uint8_t *record = head.at + SEA_ETW_BUFFER_HEADER_BYTES;
    return (record[2] == SYSTEM_32 || record[2] == SYSTEM_64) && record[3] == IS_HEADER && !record[6] && !record[7];
}

static int64_t wall_ns_of(int64_t filetime)
{
    const int64_t epoch = SEA_ETW_EPOCH_SECONDS * SEA_ETW_FILETIME_PER_SECOND;
    int64_t ns;
    return filetime < epoch || __builtin_mul_overflow(filetime - epoch, 100, &ns) ? -1 : ns;
}

/* TRACE_LOGFILE_HEADER. */
const char *sea_etw_read_file(struct sea_bytes head, struct sea_etw_file *file)
{
    enum { CIRCULAR = 0x2, SIZE_IN_KIB = 0x2000, HZ_PER_MHZ = 1000000 };
    struct sea_cursor in = sea_cursor_of(head);
    sea_get_bytes(&in, SEA_ETW_BUFFER_HEADER_BYTES);
    struct sea_etw_event event;
    if (!sea_etw_read_record(sea_get_bytes(&in, sea_cursor_left(&in)), 0, &event))
        return "the file's header is cut short or damaged";
    in = sea_cursor_of(event.payload);
    *file = (struct sea_etw_file){ .start_ticks = event.ticks, .buffer_bytes = sea_get_u32(&in) };
    sea_get_bytes(&in, 4); /* the version */
    file->windows_build = sea_get_u32(&in);
    sea_get_bytes(&in, 4 + 8 + 4); /* CPUs, the end, the timer's resolution */
    uint64_t most = sea_get_u32(&in), mode = sea_get_u32(&in);
    file->most_bytes = most << (mode & SIZE_IN_KIB ? 10 : 20);
    file->is_circular = mode & CIRCULAR;
    file->buffers = sea_get_u32(&in);
    file->kept_buffers = sea_get_u32(&in);
    sea_get_bytes(&in, 4); /* a pointer's size */
    file->lost_events = sea_get_u32(&in);
    int64_t cpu_hz = (int64_t)sea_get_u32(&in) * HZ_PER_MHZ;
    sea_get_bytes(&in, 2U * event.pointer_bytes + TIME_ZONE_BYTES + 8); /* and the time of the boot */
    int64_t qpc_hz = sea_get_i64(&in);
    file->start_wall_ns = wall_ns_of(sea_get_i64(&in));
    uint32_t kind = sea_get_u32(&in);
    file->lost_buffers = sea_get_u32(&in);
    if (in.is_broken)
        return "the file's header is too short";

    file->clock_kind = kind == SEA_ETW_SYSTEM_TIME || kind == SEA_ETW_CYCLES ? kind : SEA_ETW_QPC;
    if (kind == SEA_ETW_SYSTEM_TIME) /* nanoseconds since 1601 would not fit */
        file->clock = (struct sea_etw_clock){ SEA_ETW_FILETIME_PER_SECOND, event.ticks };
    else
        file->clock.ticks_per_second = kind == SEA_ETW_CYCLES ? cpu_hz : qpc_hz;
    bool is_usable = file->clock.ticks_per_second > 0 && file->clock.ticks_per_second <= SEA_ETW_MAX_FREQUENCY;
    return is_usable && kind <= SEA_ETW_CYCLES ? NULL : "the file's header names no usable clock";
}
