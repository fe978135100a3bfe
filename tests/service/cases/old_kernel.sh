# shellcheck shell=bash
# What Linux before 6.15 and 6.19 gives only through global means: the proc connector, and a kprobe.

has_no_process() {
    [[ $(seactl status --json | tr -d ' \n') == *'"processes":[]'* ]]
}

# Usage: end_unseen DAEMON_PID SIGNAL, where 0 is _exit(). The shell collects the process before the daemon can look.
end_unseen() {
    rm -f input said
    mkfifo input
    seactl run -- flight dies "$2" <input >said &
    ended=$!
    exec 4>input
    eventually grep alive said
    eventually eval '! has_no_process'
    kill -STOP "$1"
    exec 4>&-
    wait $ended || true
    kill -CONT "$1"
    eventually has_no_process
}

# Usage: only_crashes_fire DAEMON_PID
only_crashes_fire() {
    seactl start ends --trigger crash --after 1ms
    end_unseen "$1" 0
    end_unseen "$1" 15
    end_unseen "$1" 11
    eventually expect 1 seactl query ends "SELECT value FROM meta WHERE key = 'trigger_hits'"
    seactl stop ends
    expect $'1\t0' seactl query ends "SELECT value, (SELECT count(*) FROM diagnostic) FROM meta WHERE key = 'trigger_hits'"
    local saved
    saved=$(seactl list | grep -o '^ends-[0-9-]*')
    expect "trigger crash of process $ended: Segmentation fault" \
        seactl query "$saved" "SELECT value FROM meta WHERE key = 'stop_reason'"
    seactl rm "$saved"
    seactl rm ends
}

test_the_system_daemon_tells_a_crash_from_other_ends() {
    only_crashes_fire "$(systemctl show -P MainPID seatraced)"
}

test_a_daemon_of_root_does_so_without_the_opener() {
    export SEATRACE_SOCKET=/tmp/own.socket SEATRACE_OPENER=
    seatraced --state-dir /tmp/own &
    own=$!
    trap 'kill $own' EXIT
    eventually seactl list
    only_crashes_fire $own
}

has_no_probe() {
    expect '' cat /sys/kernel/tracing/kprobe_events
}

# Usage: has_paths COMMAND..., which is put before seactl.
has_paths() {
    local paths="SELECT group_concat(value, ' ') FROM kernel_event e JOIN arg ON event_id = e.id WHERE key GLOB '*_val'"
    rm -f /tmp/paths.seadb
    "$@" seactl record --sample=off --kernel=syscalls -o /tmp/paths.seadb -- \
        sh -c ': >/tmp/first; test -e /no/such; mv /tmp/first /tmp/second; rm /tmp/second'
    says '/etc/ld.so.cache .*/tmp/first' seactl query /tmp/paths.seadb "$paths AND name = 'sys_enter_openat'"
    says '/no/such' seactl query /tmp/paths.seadb "$paths AND name GLOB '*stat*'"
    expect /tmp/first seactl query /tmp/paths.seadb "$paths AND key = 'oldname_val'"
    expect /tmp/second seactl query /tmp/paths.seadb "$paths AND key = 'newname_val'"
    expect '/tmp/second' seactl query /tmp/paths.seadb "$paths AND name = 'sys_enter_unlinkat'"
    expect 0 seactl query /tmp/paths.seadb "SELECT count(*) FROM kernel_event WHERE name = 'sys_enter_openat'
        AND id NOT IN (SELECT event_id FROM arg WHERE key = 'filename_val')"
}

test_system_calls_have_their_paths() {
    has_paths env SEATRACE_OPENER=
    has_no_probe
    SEATRACE_KPROBE=0 seactl record --sample=off --kernel=syscalls:sys_enter_openat -o off.seadb -- \
        cat /sys/kernel/tracing/kprobe_events >probes
    expect '' cat probes
}

test_sessions_share_the_probe_and_a_crash_leaves_none() {
    echo 'p:others/own do_filp_open' >>/sys/kernel/tracing/kprobe_events
    trap 'echo -:others/own >>/sys/kernel/tracing/kprobe_events' EXIT
    seactl start shared --kernel=syscalls:sys_enter_openat --pid $BASHPID
    has_paths as member
    : >/tmp/afterwards
    eventually expect 1 seactl query shared "SELECT count(*) FROM arg WHERE value = '/tmp/afterwards'"
    systemctl kill -s KILL seatraced
    eventually expect 'p:others/own do_filp_open' cat /sys/kernel/tracing/kprobe_events
    eventually seactl rm shared
}

test_a_thread_that_sleeps_throughout_has_its_state() {
    sleep 600 &
    sleeper=$!
    trap 'kill $sleeper' EXIT
    eventually grep 'sleep) S' /proc/$sleeper/stat
    as member seactl start idle --kernel=timer:hrtimer_expire_entry
    local states="SELECT state, incomplete FROM thread_state WHERE tid = $sleeper"
    expect $'sleeping\tboth' seactl query idle "$states"
    seactl stop idle
    expect $'sleeping\tboth' seactl query idle "$states"
    says 'tick_' seactl query idle "SELECT DISTINCT value FROM arg WHERE key = 'function_val'"
    seactl rm idle
}
