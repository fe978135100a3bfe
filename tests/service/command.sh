# shellcheck shell=bash
# The one case of `run.sh BUILD -c COMMAND`.

test_the_command() {
    cd /opt/test/files || return
    bash /opt/test/command >&3 2>&3
}
