/* Repeats tasks and counters in ftrace's marker, in Android's notation. These functions stand between the program and
 * the usual ones only where SEATRACE_TRACE_MARKER is set, so that otherwise they cost nothing. */
#include "client/collector/core/process.h"
#include "client/collector/itt/bind.h"
#include "client/collector/itt/emit.h"
#include "client/collector/seapi/linux/seapi.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE_BYTES = 320, CLOCK_LINES = 3 };

static struct sea_channel marker = { .fd = -1 };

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
    sea_os_write_marker(&marker, line, (size_t)end);
}

static void put_clock(const struct sea_channel *channel)
{
    for (int i = 0; i < CLOCK_LINES; i++) { /* the first write is slow, and a reader takes the best */
        char line[LINE_BYTES];
        uint64_t now = sea_os_monotonic_ns();
        int length = snprintf(line, sizeof(line), "trace_event_clock_sync: parent_ts=%" PRIu64 ".%09" PRIu64 "\n",
                              now / 1000000000, now % 1000000000);
        sea_os_write_marker(channel, line, (size_t)length);
    }
}

void sea_mirror_clock(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    struct sea_channel channel = marker;
    if (marker.fd < 0)
        sea_os_open_marker(&channel, SEA_TRACEFS "/trace_marker");
    put_clock(&channel);
    if (marker.fd < 0)
        sea_os_channel_close(&channel);
    sea_os_leave_critical(&section);
}

__attribute__((constructor)) static void open_marker(void)
{
    const char *path = secure_getenv(SEA_TRACE_MARKER_VARIABLE);
    if (!path || !*path)
        return;
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    sea_os_open_marker(&marker, path);
    put_clock(&marker);
    sea_os_leave_critical(&section);
}

static void put_begin(const struct itt_domain *domain, const struct itt_string *name, const void *function)
{
    char address[24];
    snprintf(address, sizeof(address), "%p", function);
    if (domain && domain->flags)
        put('B', function ? address : name && name->text ? name->text : "(unnamed)", "");
}

static void put_end(const struct itt_domain *domain)
{
    if (domain && domain->flags)
        put('E', NULL, "");
}

/* Readers pair these by name, and an end has only a domain and an id. */
static void put_overlapped(char type, const struct itt_domain *domain, const struct sea_id *id)
{
    char cookie[24];
    uint64_t mixed = id->d1 ^ id->d2 * 0x9e3779b1U;
    snprintf(cookie, sizeof(cookie), "%" PRIu64, (mixed ^ mixed >> 31) & INT32_MAX);
    if (domain && domain->flags)
        put(type, domain->name ? domain->name : "", cookie);
}

/* Readers take only integers. */
static void put_counter(struct sea_counter_reading counter)
{
    char value[24];
    double real;
    memcpy(&real, &counter.total, sizeof(real));
    if (counter.type != SEA_WIRE_REAL)
        snprintf(value, sizeof(value), counter.type == SEA_WIRE_INT ? "%" PRId64 : "%" PRIu64, counter.total);
    else if (real > -0x1p63 && real < 0x1p63)
        snprintf(value, sizeof(value), "%" PRId64, (int64_t)(real < 0 ? real - 0.5 : real + 0.5));
    else
        return;
    if (counter.name)
        put('C', counter.name, value);
}

#define DOMAIN struct itt_domain *domain
#define CLOCK struct itt_clock_domain *clock, unsigned long long ts
#define IDS struct sea_id id, struct sea_id parent
#define NAME struct itt_string *name
#define COUNTER struct itt_counter *counter
#define AMOUNT unsigned long long amount

/* Each row is a call, its parameters, its arguments and what to write. */
#define TASK_CALLS(X) \
    X(task_begin, (DOMAIN, IDS, NAME), (domain, id, parent, name), put_begin(domain, name, NULL)) \
    X(task_begin_ex, (DOMAIN, CLOCK, IDS, NAME), (domain, clock, ts, id, parent, name), put_begin(domain, name, NULL)) \
    X(task_begin_fn, (DOMAIN, IDS, void *code), (domain, id, parent, code), put_begin(domain, NULL, code)) \
    X(task_begin_fn_ex, (DOMAIN, CLOCK, IDS, void *code), (domain, clock, ts, id, parent, code), \
      put_begin(domain, NULL, code)) \
    X(task_end, (DOMAIN), (domain), put_end(domain)) \
    X(task_end_ex, (DOMAIN, CLOCK), (domain, clock, ts), put_end(domain)) \
    X(task_begin_overlapped, (DOMAIN, IDS, NAME), (domain, id, parent, name), put_overlapped('S', domain, &id)) \
    X(task_begin_overlapped_ex, (DOMAIN, CLOCK, IDS, NAME), (domain, clock, ts, id, parent, name), \
      put_overlapped('S', domain, &id)) \
    X(task_end_overlapped, (DOMAIN, struct sea_id id), (domain, id), put_overlapped('F', domain, &id)) \
    X(task_end_overlapped_ex, (DOMAIN, CLOCK, struct sea_id id), (domain, clock, ts, id), \
      put_overlapped('F', domain, &id))

#define BY_HANDLE put_counter(sea_counter_read(counter))
#define BY_NAME put_counter(sea_counter_read_named(domain, name))
#define COUNTER_CALLS(X) \
    X(counter_inc, (COUNTER), (counter), BY_HANDLE) \
    X(counter_dec, (COUNTER), (counter), BY_HANDLE) \
    X(counter_inc_delta, (COUNTER, AMOUNT), (counter, amount), BY_HANDLE) \
    X(counter_dec_delta, (COUNTER, AMOUNT), (counter, amount), BY_HANDLE) \
    X(counter_set_value, (COUNTER, const void *value), (counter, value), BY_HANDLE) \
    X(counter_set_value_v3, (COUNTER, const void *value), (counter, value), BY_HANDLE) \
    X(counter_set_value_ex, (COUNTER, CLOCK, const void *value), (counter, clock, ts, value), BY_HANDLE) \
    X(counter_inc_v3, (DOMAIN, NAME), (domain, name), BY_NAME) \
    X(counter_dec_v3, (DOMAIN, NAME), (domain, name), BY_NAME) \
    X(counter_inc_delta_v3, (DOMAIN, NAME, AMOUNT), (domain, name, amount), BY_NAME) \
    X(counter_dec_delta_v3, (DOMAIN, NAME, AMOUNT), (domain, name, amount), BY_NAME)

#define AS_FUNCTION(call, parameters, first, second) \
    static void(*next_##call) parameters; \
    static void call parameters \
    { \
        first; \
        second; \
    }
/* The usual function comes last for a task, so that it sees the program as its caller. */
#define AS_TASK_FUNCTION(call, parameters, arguments, write) AS_FUNCTION(call, parameters, write, next_##call arguments)
#define AS_COUNTER_FUNCTION(call, parameters, arguments, write) \
    AS_FUNCTION(call, parameters, next_##call arguments, write)
#define AS_ROW(call, parameters, arguments, write) SEA_INTERPOSER(call),

TASK_CALLS(AS_TASK_FUNCTION)
COUNTER_CALLS(AS_COUNTER_FUNCTION)

void *sea_mirror_interpose(const char *name, void *function)
{
    static const struct sea_interposer table[] = { TASK_CALLS(AS_ROW) COUNTER_CALLS(AS_ROW){ 0 } };
    return marker.fd < 0 ? function : sea_interpose(table, name, function);
}
