/* diagnostics.h: what a session's `diagnostic` table counts. Most rows are the collector's tallies, by their names. */
#pragma once

#define SEA_MISMATCH_NAME "mismatched end"

#define SEA_DIAGNOSTICS(X) \
    X("null_handle", "a null handle, name, id or value") \
    X("bad_type", "a value of an unknown type") \
    X("bad_format", "a printf format that is unsafe or unknown, kept as text from there on") \
    X("bad_clock", "a time that cannot be converted or cannot be true") \
    X("cut_value", "a value that was cut at its limit") \
    X("cut_name", "a name that was cut at 8 KiB") \
    X("evicted_while_open", "open slices that the ring had no room to keep") \
    X("too_many_names", "past the limit on names, where new ones become one") \
    X("muted_function", "a function whose later calls were left out; an instant of scope muted names it") \
    X("too_deep", "a task nested past the limit") \
    X("too_many_open", "past the limit on what may be open at once") \
    X("unmatched_end", "an end without a begin") \
    X("mismatched_end", "an end that named another region than the open one; an instant has both names") \
    X("duplicate_begin", "a begin for a frame, a region or an object that was open") \
    X("unknown_id", "an id that nothing in the session had") \
    X("unknown_block", "a free of memory allocated before the session") \
    X("lost_before_ring", "an event that was lost before the start of what --ring has kept") \
    X("too_many_paths", "a call path that --aggregate had no room for") \
    X("kernel_record_unknown", "a kernel record that could not be decoded") \
    X("sampling_throttled", "a pause in sampling, which the kernel found too costly; lower --sample") \
    X("python_unreadable", "a process sampled without Python frames, as the daemon may not read its memory") \
    X("python_unsupported", "a process sampled without Python frames, which need CPython 3.11 to 3.14 with the GIL") \
    X("thread_not_sampled", "a thread that the CPU timer had to leave alone from some time on") \
    X("symbol_file_unreadable", "an address in a file that could not be read, and so without a name") \
    X("symbol_helper_failed", "an address without a name, as its file took too long or crashed the reader") \
    X("symbol_lines_failed", \
      "an address without a line, as its debug information took too long or crashed the reader") \
    X("symbol_debuginfod_failed", "an address named without its debug file, as debuginfod was slow or missing") \
    X("symbol_jit_unnamed", "an address in generated code that no perf map or JIT call named") \
    X("etw_event_late", "a kernel event that ETW delivered after later ones had been stored") \
    X("clock_shifted_ns", "added to all its times, so that no MPI message arrives before it was sent") \
    X("clock_stepped_ns", "added for that to calls that received messages, and to all that followed each") \
    X("lone_flow", "the end of an imported flow that lies in no slice, stored as an instant") \
    X("invalid_value", "an imported value that is not valid JSON, stored as text") \
    X("overwritten_event", "an imported event whose names or times a ring had overwritten") \
    X("undecoded_event", "an ETW event that does not fit its layout, kept as bytes") \
    X("unsupported_event", "an imported event of a type that a session has no place for") \
    X("malformed_event", "an imported event without a usable time, length or value") \
    X("end_before_begin", "an imported slice that ends before it begins, stored with no length") \
    X("not_nested", "an imported slice that overlaps others of its thread, put on a track of its own") \
    X("unrecorded_child", "a child process that had no way to reach the daemon") \
    X("abandoned_call", "a call that a signal handler jumped out of, whose event may be missing") \
    X("never_resumed", "a process of which --start-paused kept nothing, as no event followed a __itt_resume") \
    X("unknown_end", "a process that may or may not have crashed, as the system does not say how it ended") \
    X("unknown_record", "an event from a newer collector") \
    X("ignored_model", "a model annotation for Advisor") \
    X("ignored_suppress", "a suppression for Inspector") \
    X("ignored_memory", "a memory check for Inspector") \
    X("ignored_stitch", "stack stitching for a sampling profiler") \
    X("ignored_other", "another call that means nothing in a trace")
