# shellcheck shell=bash
# The installed service, as an administrator, a member of the group and an outsider use it. Later tests build on
# earlier ones.

main_pid() {
    systemctl show -P MainPID "$1"
}

is_connected() {
    seactl status --json | grep -E "\"pid\": ?$(main_pid "$1")\\b"
}

# Usage: has_rows SESSION SQL
has_rows() {
    [[ $(seactl query "$1" "$2 LIMIT 1") ]]
}

is_recorded() {
    has_rows "$1" "SELECT 1 FROM slice WHERE pid = $(main_pid "$2")"
}

test_the_daemon_is_confined() {
    systemd-analyze security --threshold=30 seatraced.service
    says $'^Uid:\t'"$(id -u seatrace)"$'\t' grep ^Uid "/proc/$(main_pid seatraced)/status"
    expect $'CapEff:\t0000000000000002' grep ^CapEff "/proc/$(main_pid seatraced)/status"
    refused 'Read-only' touch "/proc/$(main_pid seatraced)/root/etc/seatrace/seatraced.conf"
    expect ro eval "grep ' /sys/kernel/tracing ' /proc/$(main_pid seatraced)/mounts | cut -d' ' -f4 | cut -d, -f1"
    says 'listening on' journalctl -u seatraced
    says '[1-9]' systemctl show -P WatchdogTimestampMonotonic seatraced
    says 'clock monotonic' as member seactl status
}

test_enable_puts_services_under_the_collector() {
    refused 'systemd has no absent.service' seactl enable plain absent
    refused 'as root' as member seactl enable plain
    systemctl start plain
    refused 'fix: sudo seactl enable --now plain.service' seactl doctor "$(main_pid plain)"
    seactl enable --now plain dynamic.service restarted other
    systemctl start dynamic restarted other
    for unit in plain dynamic restarted other; do
        eventually is_connected $unit
    done
    says 'ok +tracefs.*with events: test' as member seactl doctor "$(main_pid dynamic)" --duration 2s
}

test_a_member_traces_three_services_and_the_kernel() {
    as member seactl start three --kernel --unit plain.service --unit dynamic --unit restarted.service
    for unit in plain dynamic restarted; do
        eventually is_recorded three $unit
    done
    systemctl restart restarted
    eventually is_recorded three restarted
    eventually has_rows three "SELECT 1 FROM sched WHERE pid = $(main_pid restarted)"
    says ', 0 lost' as member seactl stop three
    local wanted=$'dynamic.service\t1\nplain.service\t1\nrestarted.service\t2'
    expect "$wanted" as member seactl query three \
        'SELECT unit, count(*) FROM process WHERE upid IN (SELECT upid FROM slice) GROUP BY 1 ORDER BY 1'
    expect "$wanted" as member seactl query three \
        'SELECT unit, count(*) FROM process WHERE upid IN (SELECT upid FROM sched INTERSECT SELECT upid FROM slice)
         GROUP BY 1 ORDER BY 1'
    expect 1 as member seactl query three "SELECT DISTINCT uid BETWEEN 61184 AND 65519 FROM process
        WHERE pid = $(main_pid dynamic)"
    as member seactl export three -o three.json
    grep -q '"work"' /home/member/three.json
    grep -q sched_switch /home/member/three.json
    expect '' ls /sys/kernel/tracing/instances
}

test_a_member_records_the_kernel_without_root() {
    as member seactl record --kernel -o own.seadb -- basic ping_pong 50
    expect 2 as member seactl query own.seadb \
        "SELECT count(*) FROM process WHERE uid = $(id -u member) AND upid IN (SELECT upid FROM sched INTERSECT
         SELECT upid FROM slice)"
}

test_an_outsider_records_only_their_own() {
    refused 'group seatrace' as outsider seactl start --kernel
    refused 'belongs to another user' as outsider seactl export three -o three.json
    refused 'Permission denied' as outsider cat /var/lib/seatrace/three.seadb
    as outsider seactl start own
    as outsider seactl run -- basic count 7
    as outsider seactl stop own
    expect "$(id -u outsider)"$'\t7' as outsider seactl query own \
        'SELECT uid, count(*) FROM slice JOIN process USING (upid) GROUP BY 1'
    expect own eval "as outsider seactl list | tail -n +2 | cut -d' ' -f1"
    says 'fix: sudo usermod -aG seatrace' as outsider seactl doctor
}

test_a_restart_finishes_and_keeps_the_sessions() {
    local folder slices
    folder=$(stat -c %i /run/seatrace)
    slices=$(seactl query three 'SELECT count(*) FROM slice')
    as member seactl start open --unit plain
    eventually is_recorded open plain
    systemctl restart seatraced.socket seatraced.service
    says 'the daemon was stopped' as member seactl info open
    expect /var/lib/seatrace/open.seadb eval 'echo /var/lib/seatrace/open.*'
    expect "$slices" as member seactl query three 'SELECT count(*) FROM slice'
    expect "$folder" stat -c %i /run/seatrace
    eventually is_connected dynamic
}

test_a_reload_starts_a_boot_session_and_refuses_a_wrong_line() {
    printf '[session boot]\nunit = other\nkernel = yes\n' >/etc/seatrace/seatraced.conf
    systemctl reload seatraced
    eventually is_recorded boot other
    eventually has_rows boot 'SELECT 1 FROM sched'
    echo 'colour = red' >>/etc/seatrace/seatraced.conf
    refused failed systemctl reload seatraced
    eventually says 'seatraced.conf:4: ' journalctl -u seatraced
    : >/etc/seatrace/seatraced.conf
    systemctl reload seatraced
    eventually says 'settings changed' seactl info boot
}

test_disable_takes_the_collector_away() {
    systemctl stop dynamic restarted other
    seactl disable --now plain dynamic restarted other
    refused '' grep -q ITTNOTIFY "/proc/$(main_pid plain)/environ"
    systemctl stop plain
}

test_the_daemon_can_store_elsewhere_and_do_without_its_capability() {
    install -d -o seatrace -m 711 /data/traces /run/systemd/system/seatraced.service.d
    printf '%s\n' '[Service]' CapabilityBoundingSet= AmbientCapabilities= BindPaths=/data/traces ExecStart= \
        'ExecStart=/usr/bin/seatraced --state-dir /data/traces' >/run/systemd/system/seatraced.service.d/override.conf
    systemctl daemon-reload
    systemctl restart seatraced
    says 'warn +tracefs' as member seactl doctor
    as member seactl start elsewhere
    as member seactl run -- basic count 5
    expect '10 events, 0 lost: /data/traces/elsewhere.seadb' as member seactl stop elsewhere
    rm -r /run/systemd/system/seatraced.service.d
    systemctl daemon-reload
}

test_the_socket_starts_the_daemon() {
    systemctl stop seatraced.service
    expect 0 main_pid seatraced
    says 'listens on /run/seatrace/socket' as outsider seactl status
}

test_all_covers_services_and_logins() {
    seactl enable --all
    systemctl start other
    eventually is_connected other
    systemctl stop other
    expect /usr/lib/libseatrace-loader.so su -l outsider -c 'printenv INTEL_LIBITTNOTIFY64'
}

test_a_user_has_a_daemon_of_their_own() {
    local runtime
    runtime=/run/user/$(id -u outsider)
    loginctl enable-linger outsider
    systemctl start "user@$(id -u outsider)"
    local own=(as outsider env "XDG_RUNTIME_DIR=$runtime")
    "${own[@]}" systemctl --user start seatraced.socket
    says "listens on $runtime/seatrace/socket" "${own[@]}" seactl status
    "${own[@]}" seactl start personal
    "${own[@]}" INTEL_LIBITTNOTIFY64=/usr/lib/libseatrace.so basic count 5
    expect '10 events, 0 lost: /home/outsider/.local/state/seatrace/personal.seadb' "${own[@]}" seactl stop
    loginctl disable-linger outsider
    systemctl stop "user@$(id -u outsider)"
}
