#!/bin/bash
# Runs as root in the guest: installs the package, then runs each test_* function of cases/ in the order written.
# A test fails at its first failing command. What it prints is shown only then, unless it goes through `note`.
# shellcheck disable=SC2317 # the cases call these
export PATH=/opt/test/bin:$PATH
exec 3>&1

note() {
    echo "     $*" >&3
}

# Usage: as USER COMMAND... Without a login, in the user's home.
as() {
    local user=$1
    shift
    env -C "/home/$user" HOME="/home/$user" setpriv --reuid "$user" --regid "$user" --init-groups "$@"
}

# Usage: expect WANTED COMMAND...
expect() {
    local wanted=$1 found
    shift
    found=$("$@")
    [[ $found == "$wanted" ]] || { printf '%s\ngave:   %s\nwanted: %s\n' "$*" "$found" "$wanted" && return 1; }
}

# Usage: says PATTERN COMMAND... The command succeeds, and its output matches.
says() {
    outcome_is 0 "$@"
}

# The same, for a command that fails.
refused() {
    outcome_is 1 "$@"
}

outcome_is() {
    local wanted=$1 pattern=$2 status=0 found
    shift 2
    found=$("$@" 2>&1) || status=$?
    [[ $status == "$wanted" && $found =~ $pattern ]] ||
        { printf '%s\ngave status %s: %s\nwanted: %s\n' "$*" $status "$found" "$pattern" && return 1; }
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { "$@" && return; } || return 1
        sleep 0.5
    done
}

set_up() {
    dpkg -i /opt/test/seatrace_*.deb
    useradd -m -s /bin/bash -G seatrace member
    useradd -m -s /bin/bash outsider
    systemctl start seatraced
}

failures=0
run() {
    local started=$SECONDS status
    (
        set -eE -o pipefail
        trap 'echo "failed at line $LINENO ${BASH_LINENO[*]} of ${FUNCNAME[*]}" >&2' ERR
        "$1"
    ) >/tmp/output 2>&1 </dev/null
    status=$?
    echo "$( ((status)) && echo FAIL || echo 'ok  ') $1 ($((SECONDS - started)) s)"
    if ((status)); then
        failures=$((failures + 1))
        cat /tmp/output
        journalctl -q -n 20 -u 'seatrace*' -o cat --no-pager
    fi
}

cd /tmp || exit
run set_up
((failures == 0)) || exit
for file in /opt/test/cases/*.sh; do
    # shellcheck source=/dev/null
    . "$file"
    mapfile -t tests < <(grep -o '^test_[a-z0-9_]*' "$file")
    for test in "${tests[@]}"; do
        run "$test"
    done
done
((failures)) || echo 'ALL PASSED'
stty -F /dev/ttyS1 sane # waits until all is sent
