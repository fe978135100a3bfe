# shellcheck shell=bash
# What a shared machine cannot show: tracing the whole system, and trace-cmd, which writes the kernel's global settings.

test_the_whole_system_is_recorded_for_a_member() {
    sleep 600 &
    local sleeper=$!
    as member seactl start whole --kernel=irq,block,power
    seactl run -- scheduling naps
    # Without the limit, the emulated disk may finish a write before dd waits for it.
    systemd-run --wait -p 'IOWriteIOPSMax=/dev/nvme0n1 10' dd if=/dev/zero of=/var/tmp/written bs=4k count=5 oflag=direct
    kill $sleeper
    wait $sleeper || true
    # The CPU is idle between the tries, if not before.
    eventually expect 1 seactl query whole "SELECT count(*) > 0 FROM kernel_event WHERE utid IS NULL"
    says ' 0 lost' as member seactl stop whole
    expect 1 seactl query whole "SELECT count(*) > 0 FROM slice s JOIN thread_state t USING (utid)
        WHERE state = 'sleeping' AND t.ts > s.ts AND t.ts + t.dur < s.ts + s.dur"
    expect 1 seactl query whole "SELECT count(*) > 0 FROM thread_state JOIN process USING (upid)
        WHERE name = 'dd' AND state = 'uninterruptible' AND dur > 20000000"
    expect 1 seactl query whole "SELECT count(*) > 0 FROM thread_state t JOIN thread w ON w.utid = t.waker_utid
        WHERE t.pid = $sleeper AND w.pid = $BASHPID"
    expect 1 seactl query whole "SELECT count(*) > 0 FROM kernel_event WHERE name = 'block_rq_complete'"
    expect 0 seactl query whole "SELECT count(*) FROM
        (SELECT ts, lag(ts + dur) OVER (PARTITION BY cpu ORDER BY ts, dur) AS free_at FROM sched) WHERE ts < free_at"
    expect '' ls /sys/kernel/tracing/instances
}

test_counts_agree_with_trace_cmd_on_the_same_run() {
    trace-cmd record -o peer.dat -B peer -b 8192 -e sched_switch -e sched_waking \
        seactl record --sample=off --kernel=sched:sched_waking -o ours.seadb -- scheduling ping_pong 1000
    trace-cmd report -R -i peer.dat >peer.txt
    local name tid
    for name in ping pong; do
        tid=$(seactl query ours.seadb "SELECT tid FROM slice WHERE name = '$name'")
        expect "$(grep -c " sched_switch: .* prev_pid=$tid " peer.txt)" \
            seactl query ours.seadb "SELECT count(*) FROM sched WHERE tid = $tid"
        expect "$(grep -cE " sched_switch: .* prev_pid=$tid .* prev_state=(0x)?1 " peer.txt)" \
            seactl query ours.seadb "SELECT count(*) FROM thread_state WHERE tid = $tid AND state = 'sleeping'"
        expect "$(grep -c " sched_waking: .* pid=$tid " peer.txt)" \
            seactl query ours.seadb "SELECT count(*) FROM arg JOIN kernel_event e ON e.id = event_id
                WHERE e.name = 'sched_waking' AND key = 'pid' AND value = $tid"
    done
}

test_the_session_of_a_killed_record_ends() {
    # shellcheck disable=SC2016 # the inner shell expands these
    as member seactl record --kernel -o killed.seadb -- sh -c 'echo $PPID $$ >part; mv part pids; exec sleep 600' &
    eventually test -e /home/member/pids
    local recorder command
    read -r recorder command </home/member/pids
    kill -KILL "$recorder"
    eventually expect '' ls /sys/kernel/tracing/instances
    kill "$command" || true
}
