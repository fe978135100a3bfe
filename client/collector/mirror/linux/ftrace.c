/* Repeats tasks and counters in ftrace's marker, in Android's notation, where SEATRACE_TRACE_MARKER is set. */
#include "client/collector/mirror/ftrace.h"

#include "client/collector/core/mirror.h"
#include "client/collector/mirror/names.h"
#include "proto/ftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINE_BYTES = 320, CLOCK_LINES = 3 };

static struct sea_channel marker = { .fd = -1 };

static void open_marker(struct sea_channel *channel, const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        sea_os_debug(path, errno);
    else
        sea_os_channel_adopt(channel, fd);
}

static void write_marker(const struct sea_channel *channel, const char *text, size_t bytes)
{
    int saved = errno;
    if (sea_os_channel_is_ours(channel))
        syscall(SYS_write, channel->fd, text, bytes); /* unlike write(), no place for a thread to be cancelled */
    errno = saved;
}

/* The name keeps to its line and its field. */
static void put(char type, const char *name, const char *last)
{
    char line[LINE_BYTES];
    int start = snprintf(line, sizeof(line), "%c|%d%s", type, sea_os_pid(), name ? "|" : "");
    int end = start + snprintf(line + start, sizeof(line) - (size_t)start, "%.256s", name ? name : "");
    for (char *at = line + start; *at; at++)
        if (*at == '\n' || *at == '\r' || *at == '|')
            *at = ' ';
    end += snprintf(line + end, sizeof(line) - (size_t)end, "%s%.32s\n", *last ? "|" : "", last);
    write_marker(&marker, line, (size_t)end);
}

static void put_clock(const struct sea_channel *channel)
{
    for (int i = 0; i < CLOCK_LINES; i++) { /* the first write is slow, and a reader takes the best */
        char line[LINE_BYTES];
        uint64_t now = sea_os_monotonic_ns();
        int length = snprintf(line, sizeof(line), "trace_event_clock_sync: parent_ts=%" PRIu64 ".%09" PRIu64 "\n",
                              now / 1000000000, now % 1000000000);
        write_marker(channel, line, (size_t)length);
    }
}

void sea_ftrace_write_clock(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    struct sea_channel channel = marker;
    if (marker.fd < 0)
        open_marker(&channel, SEA_TRACEFS "/trace_marker");
    put_clock(&channel);
    if (marker.fd < 0)
        sea_os_channel_close(&channel);
    sea_os_leave_critical(&section);
}

/* Readers pair overlapped tasks by name, so both ends are named after their domain. */
static void put_overlapped(char type, const struct sea_record *record)
{
    char cookie[24];
    uint64_t mixed = record->id.d1 ^ record->id.d2 * 0x9e3779b1U;
    snprintf(cookie, sizeof(cookie), "%" PRIu64, (mixed ^ mixed >> 31) & INT32_MAX);
    put(type, sea_domain_name(record->label), cookie);
}

/* Readers take only integers. */
static void put_counter(const char *name, enum sea_wire_type type, uint64_t total)
{
    char value[24];
    double real;
    memcpy(&real, &total, sizeof(real));
    if (type != SEA_WIRE_REAL)
        snprintf(value, sizeof(value), type == SEA_WIRE_INT ? "%" PRId64 : "%" PRIu64, total);
    else if (real > -0x1p63 && real < 0x1p63)
        snprintf(value, sizeof(value), "%" PRId64, (int64_t)(real < 0 ? real - 0.5 : real + 0.5));
    else
        return;
    put('C', name, value);
}

static void write_record(const struct sea_record *record, uint32_t depth)
{
    (void)depth;
    char address[SEA_ADDRESS_BYTES];
    if (record->kind == SEA_RECORD_TASK_BEGIN)
        put('B', sea_label_name(record->label) ? sea_name_text(record->label, address) : "(unnamed)", "");
    else if (record->kind == SEA_RECORD_TASK_END)
        put('E', NULL, "");
    else if (record->kind == SEA_RECORD_SPAN_BEGIN && record->variant == SEA_SPAN_OVERLAPPED)
        put_overlapped('S', record);
    else if (record->kind == SEA_RECORD_SPAN_END && record->variant == SEA_SPAN_OVERLAPPED)
        put_overlapped('F', record);
    else if (record->kind == SEA_RECORD_COUNTER)
        put_counter(sea_name_text(record->label, address), sea_counter_type(record->label), record->value);
}

SEA_REGISTERS_HOOKS static void register_mirror(void)
{
    static struct sea_mirror mirror = { .write = write_record,
                                        .groups = SEA_GROUP_BIT(SEA_GROUP_TASK) | SEA_GROUP_BIT(SEA_GROUP_COUNTER) };
    const char *path = secure_getenv(SEA_TRACE_MARKER_VARIABLE);
    if (!path || !*path)
        return;
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    open_marker(&marker, path);
    put_clock(&marker);
    if (marker.fd >= 0)
        sea_mirror_register(&mirror);
    sea_os_leave_critical(&section);
}
