# shellcheck shell=bash
# The timer and the confined service that ship sessions.

test_the_timer_ships_a_running_session() {
    local folder='/srv/fleet traces' unit
    unit=seatrace-ship@$(systemd-escape --path "$folder")
    as outsider seactl start shipped --ring 1M
    as outsider seactl run -- basic count 3
    eventually eval "[[ \$(seactl query shipped 'SELECT count(*) FROM slice') == 3 ]]"
    refused '' systemctl start "$unit.service"
    install -d -g seatrace -m 2770 "$folder"
    systemctl start "$unit.timer" "$unit.service"
    says '[0-9]' systemctl show -P NextElapseUSecRealtime "$unit.timer"
    eventually eval "journalctl -u '$unit.service' | grep 'shipped: [0-9]* rows'"
    says '^seatrace 660' find "$folder/slice" -name '*-1.parquet' -printf '%u %m\n'
    expect '' as member seactl ship "$folder" --session shipped
    systemctl stop "$unit.timer"
    as outsider seactl stop shipped
    as outsider seactl rm shipped
}
