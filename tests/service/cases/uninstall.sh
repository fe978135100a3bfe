# shellcheck shell=bash
# Removing and upgrading the package. These leave it purged, so this file's name sorts last.

test_purging_leaves_only_the_sessions() {
    seactl enable --all --root / # without the reload, which is slow here
    seactl start kept
    dpkg --remove seatrace
    refused '' grep -rq ITTNOTIFY /etc/environment /etc/systemd/system
    dpkg --purge seatrace
    expect inactive systemctl show -P ActiveState seatraced.service
    expect '' find /etc -iname '*seatrace*'
    expect /var/lib/seatrace/kept.seadb eval 'echo /var/lib/seatrace/kept.*'
}

test_an_upgrade_keeps_the_sessions_and_the_settings() {
    local slices='SELECT name, ts, dur FROM slice' before
    rm -rf /var/lib/seatrace /run/seatrace
    dpkg -i /opt/test/released.deb
    echo '# mine' >>/etc/seatrace/seatraced.conf
    seactl start old
    seactl run -- basic count 100
    seactl stop old
    before=$(seactl query old "$slices")
    seactl start running
    seactl run -- basic count 7

    dpkg -i --force-confold /opt/test/seatrace_*.deb
    expect "$before" seactl query old "$slices"
    expect 100 seactl query old 'SELECT count(*) FROM slice'
    expect 7 seactl query running 'SELECT count(*) FROM slice'
    grep -qx '# mine' /etc/seatrace/seatraced.conf
    test -p /run/seatrace/socket.in-flight
    systemctl is-active seatrace-opener.socket
    says libseatrace-heap.so ldconfig -p
    seactl start new
    seactl run -- basic count 5
    says '10 events, 0 lost' seactl stop new

    dpkg --purge seatrace
    refused '' eval 'ldconfig -p | grep seatrace'
    test -s /var/lib/seatrace/old.seadb
}
