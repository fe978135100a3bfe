# shellcheck shell=bash
# The USDT probes, read by bpftrace through the kernel's uprobes.

# bpftrace is slow to start here, so one run of it serves two programs: one from before it came, and one from after.
test_bpftrace_sees_each_probe_of_a_running_process_and_of_a_new_one() {
    local probe=usdt:/usr/lib/libseatrace.so:seatrace name script=
    for name in task_begin task_end marker; do
        script+="$probe:$name { printf(\"$name %s %s\\n\", str(arg0), str(arg1)); } "
    done
    script+="$probe:counter { printf(\"counter %s %s %lld %d\\n\", str(arg0), str(arg1), arg2, arg3); }"
    mkfifo go
    LD_LIBRARY_PATH=/usr/lib SEATRACE_SOCKET=/nowhere native_probed 300 waits <>go &
    local running=$!
    eventually grep -q libseatrace.so /proc/$running/maps
    BPFTRACE_PERF_RB_PAGES=1024 bpftrace -q -B line -e "$script" >fired &
    local tracer=$!
    for name in task_begin task_end marker counter; do
        eventually grep -q "$name seatrace waiting" fired
    done
    echo >go
    wait $running
    seactl record --sample=off -o probed.seadb -- basic count 700
    eventually expect '300 counter seatrace level -7 100
300 marker seatrace moment
300 task_begin seatrace inner
300 task_begin seatrace outer
700 task_begin test work
300 task_end seatrace inner
300 task_end seatrace outer
700 task_end test work' sh -c "grep -v waiting fired | LC_ALL=C sort | uniq -c | sed 's/^ *//'"
    kill $tracer
    expect 700 seactl query probed.seadb 'SELECT count(*) FROM slice'
}
