# shellcheck shell=bash
# What a shared machine cannot show: Debian's ban on perf events, the opener, and sampling the whole system.

# Usage: sampled SESSION FUNCTION [CONDITION]. Whether a sample has that function on its stack.
sampled() {
    seactl query "$1" "SELECT count(*) > 0 FROM sample JOIN stack ON stack.id = stack_id
        JOIN symbol ON symbol.id = symbol_id WHERE name = '$2' AND ${3:-1}"
}

method_of() {
    seactl query "$1" "SELECT value FROM meta WHERE key = 'sample_method'"
}

# The pid of that user's `busy`. It fails while there is none.
busy_of() {
    local comm
    for comm in /proc/[0-9]*/comm; do
        [[ $(<"$comm") == busy && $(stat -c %U "$comm") == "$1" ]] && basename "${comm%/comm}" && return
    done
    return 1
}

test_a_user_records_through_the_opener_where_perf_events_are_banned() {
    expect 3 cat /proc/sys/kernel/perf_event_paranoid
    as outsider seactl record --sample=100 -o own.seadb -- busy split 500
    expect perf_events_by_service method_of /home/outsider/own.seadb
    expect 1 sampled /home/outsider/own.seadb half
    expect 0 seactl query /home/outsider/own.seadb "SELECT count(*) FROM symbol WHERE module = '[kernel]' AND name != module"
}

test_without_the_opener_the_timer_is_used() {
    systemctl stop seatrace-opener.socket seatrace-opener.service
    trap 'systemctl start seatrace-opener.socket' EXIT
    as outsider seactl record --sample=100 -o timed.seadb -- busy split 500
    refused 'seatrace-opener.socket' as outsider seactl start denied --sample
    expect cpu_timer method_of /home/outsider/timed.seadb
    expect 1 sampled /home/outsider/timed.seadb half
}

test_no_user_samples_the_process_of_another() {
    install -o outsider /opt/test/bin/busy /home/outsider/busy
    as outsider nice ./busy split 600000 &
    as member nice busy split 600000 &
    eventually busy_of outsider
    eventually busy_of member
    local own other
    own=$(busy_of outsider)
    other=$(busy_of member)
    # shellcheck disable=SC2064 # the variables are gone by then
    trap "kill $own $other || true" EXIT
    refused 'may not sample' as outsider seactl start theirs --sample --pid "$other"
    refused 'may not sample' as outsider seactl start theirs --sample --pid 1

    # A daemon of the user's own gets no more from the opener than the system's daemon gives.
    local alone=(as outsider env SEATRACE_SOCKET=/home/outsider/socket)
    "${alone[@]}" seatraced --state-dir /home/outsider/state &
    eventually "${alone[@]}" seactl list
    refused 'may not sample' "${alone[@]}" seactl start theirs --sample --pid "$other"
    kill "$("${alone[@]}" seactl status --json | sed -nE 's/.*"(daemon_)?pid": ?([0-9]+).*/\2/p' | head -n 1)"

    as outsider seactl start mine --sample=100
    eventually expect 1 sampled mine half "pid = $own AND module = '/home/outsider/busy'"
    as outsider seactl stop mine
    expect outsider id -un "$(seactl query mine 'SELECT DISTINCT uid FROM sample JOIN process USING (upid)')"
    as outsider seactl rm mine
}

test_a_member_samples_the_whole_system_with_its_kernel() {
    as member seactl start everything --sample=100
    as outsider busy reads_zeros
    as member seactl stop everything
    expect 1 sampled everything reads_zeros
    expect 1 sampled everything vfs_read "module = '[kernel]'"
}

test_a_member_gets_the_stacks_at_which_threads_block() {
    as member seactl record --kernel --sample=100 -o blocked.seadb -- busy naps
    expect 20 seactl query /home/member/blocked.seadb "SELECT count(*) FROM blocked_sample
        JOIN stack ON stack.id = stack_id JOIN symbol ON symbol.id = symbol_id WHERE name = 'dozes'"
}
