# shellcheck shell=bash
# A machine whose /proc hides each user's processes from the others.

has_described_outsider() {
    expect "$(id -u outsider)"$'\tpatient one_domain_off\t1' \
        seactl query hidden 'SELECT uid, cmdline, cgroup IS NOT NULL FROM process'
}

test_the_daemon_describes_processes_despite_hidepid() {
    mount -o remount,hidepid=invisible,gid=12345 /proc
    trap 'mount -o remount,hidepid=off,gid=0 /proc' EXIT
    refused '' as outsider test -e /proc/1/stat
    systemctl restart seatraced
    seactl start hidden --process patient
    as outsider seactl run -- patient one_domain_off >/dev/null &
    eventually has_described_outsider
    kill "$(seactl query hidden 'SELECT pid FROM process')"
    seactl stop hidden
    seactl rm hidden
}
