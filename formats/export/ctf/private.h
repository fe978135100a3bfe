/* private.h: the kinds of event in a CTF export, for both its metadata and its streams. */
#pragma once

#include "formats/export/job.h"

enum sea_ctf_stream_class { SEA_CTF_PROGRAMS, SEA_CTF_CPU };

enum { SEA_CTF_PRIORITY_BASE = 100 }; /* LTTng counts from the end of the real-time priorities */

#define CTF_ARGS "u32 arg_count; struct arg args[arg_count];"
#define CTF_SLICE "string _name; string _domain; string _kind; i64 _id; enum incomplete _incomplete;" CTF_ARGS
#define CTF_COUNTER(type) "string _name; string _domain; " type " _value;"

/* The scheduler's events have the names and fields that LTTng gives them, which Trace Compass's kernel views read. */
#define SEA_CTF_EVENTS(X) \
    X(SLICE_BEGIN, PROGRAMS, "slice_begin", CTF_SLICE) \
    X(SLICE_END, PROGRAMS, "slice_end", "string _name; i64 _id;") \
    X(ASYNC_BEGIN, PROGRAMS, "async_begin", CTF_SLICE) \
    X(ASYNC_END, PROGRAMS, "async_end", "string _name; i64 _id;") \
    X(INSTANT, PROGRAMS, "instant", "string _name; string _domain; string _scope; i64 _id;" CTF_ARGS) \
    X(COUNTER_INT, PROGRAMS, "counter_int", CTF_COUNTER("i64")) \
    X(COUNTER_UINT, PROGRAMS, "counter_uint", CTF_COUNTER("u64")) \
    X(COUNTER_REAL, PROGRAMS, "counter_real", CTF_COUNTER("f64")) \
    X(HEAP, PROGRAMS, "heap", "string _name; string _domain; address _address; i64 _bytes; i64 _slice_id;") \
    X(FLOW, PROGRAMS, "flow", "string _kind; i64 _from_id; i64 _to_id;") \
    X(PROCESS_NAME, PROGRAMS, "process_name", "string _name;") \
    X(THREAD_NAME, PROGRAMS, "thread_name", "string _name;") \
    X(GAP, PROGRAMS, "gap", "string _name; string _reason; i64 _dur; i64 _events;") \
    X(SWITCH, CPU, "sched_switch", \
      "string _prev_comm; i32 _prev_tid; i32 _prev_prio; i64 _prev_state; string _next_comm; i32 _next_tid; i32 " \
      "_next_prio;") \
    X(WAKING, CPU, "sched_waking", "string _comm; i32 _tid; i32 _prio; i32 _target_cpu;") \
    X(TRACEPOINT, CPU, "tracepoint", "string _name; string _system;" CTF_ARGS)

#define SEA_AS_CTF_EVENT(id, stream, name, fields) SEA_CTF_##id,
enum sea_ctf_event { SEA_CTF_EVENTS(SEA_AS_CTF_EVENT) };

/* Fields are packed, in this machine's byte order. */
struct __attribute__((packed)) sea_ctf_packet {
    uint32_t magic, stream_class;
    uint64_t stream, first_ts, last_ts, content_bits, packet_bits;
    uint32_t cpu; /* for SEA_CTF_CPU alone */
};

/* `wall_ns` is the wall clock's time at the trace's time 0. */
void sea_ctf_metadata(char **out, const struct sea_export *job, int64_t wall_ns, bool has_kernel);
