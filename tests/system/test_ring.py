"""--ring, snapshots and retention."""

import os
import time

import pytest
from harness import Session, perfetto, wait_until

MIB = 1 << 20
LEDGER = "SELECT sum(emitted), sum(stored), sum(dropped), sum(filtered), sum(folded), sum(evicted) FROM ledger"
# A begin, an end and an argument are one event each.
EVENTS_IN_FILE = """SELECT (SELECT coalesce(sum(2 - (incomplete IS NOT NULL) - (incomplete IS 'both')), 0) FROM slice)
    + (SELECT count(*) FROM arg)"""
EVENTS_PER_ROUND = 2004


def meta(session, key):
    return session.value(f"SELECT value FROM meta WHERE key = '{key}'")


def names(sea):
    return [session["name"] for session in sea.json("list")]


def ask(program, name):
    program.stdin.write(f"{name}\n".encode())
    program.reach("ready")


def test_a_ring_keeps_the_newest_events_and_accounts_for_the_rest(sea, daemon):
    rounds = 600
    ring = sea.start("flight", "--ring", "1M", "--overflow", "wait")
    program = sea.launch("flight", "rounds", rounds).reach("done")
    sea.seactl("snapshot", "saved")
    assert (sea.state_dir / "flight.seadb").stat().st_size < 1.5 * MIB
    program.finish()
    ring.stop()

    saved = Session(sea, "saved")
    for session, emitted in ((saved, rounds * EVENTS_PER_ROUND + 3), (ring, rounds * EVENTS_PER_ROUND + 7)):
        stored = session.value(EVENTS_IN_FILE)
        assert session.rows(LEDGER) == [(emitted, stored, 0, 0, 0, emitted - stored)]
        assert MIB / 4 < session.info()["size_bytes"] <= MIB
        numbers = session.column("SELECT value FROM arg WHERE key = 'number' ORDER BY 1")
        assert 0 < numbers[0] and numbers == list(range(numbers[0], rounds))
        assert session.value("SELECT count(*) FROM slice WHERE parent_id NOT IN (SELECT id FROM slice)") == 0
        assert session.column("SELECT name FROM sqlite_schema WHERE name LIKE 'ring%'") == []

    # What began long before the oldest chunk is still there, whole.
    outer = "SELECT name, incomplete, value FROM slice LEFT JOIN arg ON event_id = id WHERE depth = 0 ORDER BY ts"
    assert saved.rows(outer) == [("main", "end", 42), ("run", "end", None)]
    assert ring.rows(outer) == [("main", None, 42), ("run", None, None)]
    assert ring.value("SELECT min(ts) FROM slice") < meta(ring, "start_ts")
    assert [session.value("SELECT count(*) FROM slice WHERE name = 'later'") for session in (saved, ring)] == [0, 1]
    assert sorted(path.name for path in sea.state_dir.iterdir()) == ["flight.seadb", "saved.seadb"]

    last = "SELECT name, depth FROM slice WHERE name IN ('main', 'later') ORDER BY 1"
    trace = ring.export(".json", "--from", f"@{ring.value('SELECT max(ts) FROM slice')}")
    assert perfetto(trace, last) == [[("later", 1), ("main", 0)]]


def test_a_ring_of_time_forgets_old_events_and_ended_processes(sea, daemon):
    ring = sea.start("flight", "--ring", "2s")
    sea.launch("flight", "rounds", 1).finish()
    program = sea.launch("flight", "on_request").reach("ready")
    ask(program, "old")
    wait_until(lambda: ring.rows(LEDGER) == [(2013, 0, 0, 0, 0, 2013)], "all is evicted")
    asked_at = time.monotonic_ns()
    ask(program, "new")
    ring.stop()
    assert meta(ring, "end_ts") - meta(ring, "start_ts") >= 2e9
    if meta(ring, "end_ts") - asked_at < 2e9:  # unless the machine stalled
        assert ring.rows("SELECT name, pid FROM slice") == [("new", program.pid)]
    assert ring.column("SELECT pid FROM process UNION ALL SELECT pid FROM thread") == [program.pid] * 2
    assert ring.rows("SELECT emitted, evicted FROM ledger WHERE upid = -1") == [(2011, 2011)]
    assert ring.value("SELECT count(*) FROM crossing") == 0


def test_losses_older_than_the_ring_become_a_diagnostic(sea, daemon):
    ring = sea.start("flight", "--ring", "500ms", "--buffer-size", "64K")
    sea.launch("flight", "rounds", 500).finish()
    emitted = 500 * EVENTS_PER_ROUND + 7
    wait_until(lambda: ring.rows("SELECT upid, stored FROM ledger") == [(-1, 0)], "all is evicted")
    ring.stop()
    assert ring.rows(LEDGER) == [(emitted, 0, 0, 0, 0, emitted)]
    assert ring.value("SELECT count(*) FROM loss") == 0 and ring.diagnostics()["lost_before_ring"] > 0


def test_last_cuts_a_snapshot_and_leaves_the_ring_alone(sea, daemon):
    ring = sea.start("flight", "--ring", "16M", "--ring", "1h")
    program = sea.launch("flight", "on_request").reach("ready")
    ask(program, "old")
    wait_until(lambda: ring.column("SELECT name FROM slice"), "it is stored")
    stored_at = meta(ring, "end_ts")
    time.sleep(1)
    ask(program, "new")
    sea.seactl("snapshot", "recent", "--last", f"{(time.monotonic_ns() - stored_at) - 10**6}ns")
    recent = Session(sea, "recent")
    assert recent.column("SELECT name FROM slice") == ["new"]
    assert recent.rows(LEDGER) == [(4, 2, 0, 0, 0, 2)]
    assert ring.stop().column("SELECT name FROM slice ORDER BY ts") == ["old", "new"]


def test_record_takes_a_ring(sea):
    session = sea.record("flight", "rounds", 1000, options=["--ring", "1M"], input="")
    (emitted, stored, *_, evicted) = session.rows(LEDGER)[0]
    assert emitted == stored + evicted == 1000 * EVENTS_PER_ROUND + 7 and 0 < stored < evicted


def test_a_killed_daemon_leaves_a_readable_ring(sea, daemon):
    ring = sea.start("flight", "--ring", "1M", "--overflow", "wait")
    sea.launch("flight", "rounds", 1000).reach("done")
    wait_until(lambda: ring.value("SELECT coalesce(sum(evicted), 0) FROM ledger"), "it evicts")
    daemon.stop(9)
    (sea.state_dir / "half.seadb.partial").write_text("half a snapshot")
    sea.start_daemon()
    assert ring.info()["state"] == "interrupted"
    assert ring.rows(LEDGER)[0][1] == ring.value(EVENTS_IN_FILE) > 0
    assert [path.name for path in sea.state_dir.iterdir()] == ["flight.seadb"]


def test_snapshot_finds_its_session(sea, daemon):
    assert "none of your sessions" in sea.refusal("snapshot", "x")
    sea.start("plain")
    assert "--ring" in sea.refusal("snapshot", "x", "--last", "1s")
    sea.seactl("snapshot", "first")
    sea.start("flight", "--ring", "1M")
    sea.seactl("snapshot", "second")
    sea.start("other", "--ring", "1s")
    assert "--of: plain flight other" in sea.refusal("snapshot", "third")
    sea.seactl("snapshot", "third", "--of", "other")
    assert [meta(Session(sea, name), "snapshot_of") for name in ("first", "second", "third")] == [
        "plain",
        "flight",
        "other",
    ]
    assert "/flight-2" in sea.seactl("snapshot", "flight").stdout
    assert "exists already" in sea.refusal("snapshot", "first", "--of", "flight")
    assert "cannot name" in sea.refusal("snapshot", "../x", "--of", "flight")
    assert "has stopped" in sea.refusal("snapshot", "x", "--of", "first")


@pytest.mark.root
def test_snapshots_belong_to_the_sessions_owner(sea, daemon):
    sea.start("flight", "--ring", "1M", user=1001)
    assert "another user" in sea.refusal("snapshot", "x", "--of", "flight", user=1002)
    sea.seactl("snapshot", "saved", user=1001)
    sea.seactl("info", "saved", user=1001)
    sea.refusal("info", sea.state_dir / "saved.seadb", user=1002)
    assert "quota" in sea.refusal("start", "--ring", "1T", user=1001)


@pytest.mark.parametrize(
    "options, words",
    [
        (["--ring", "30"], "neither a size"),
        (["--ring", "30m"], "minutes or mebibytes"),
        (["--ring", "0s"], "more than 0"),
        (["--ring", "64K"], "at least 1M"),
        (["--ring", "2M", "--max-size", "1M"], "--max-size"),
        (["--ring", "1M", "--aggregate"], "--aggregate keeps no events"),
        (["--after", "1s"], "need a --trigger"),
        (["--max-depth", "two"], "'two'"),
        (["--min-duration", "5"], "with its unit"),
    ],
)
def test_wrong_options_are_named(sea, options, words):
    assert words in sea.refusal("start", *options, status=2)


def test_retention_by_age(sea):
    sea.start_daemon("[retention]\nmax-age = 7d\n")
    for name, days in (("old", 8), ("young", 6)):
        sea.start(name).stop()
        os.utime(sea.state_dir / f"{name}.seadb", (time.time() - days * 86400,) * 2)
    sea.start("running")
    assert names(sea) == ["young", "running"] and not (sea.state_dir / "old.seadb").exists()


def test_retention_by_size_removes_the_oldest(sea, daemon):
    size = sea.start("first").stop().info()["size_bytes"]
    daemon.stop()
    (sea.state_dir / "foreign.seadb").write_bytes(bytes(10 * size))
    daemon = sea.start_daemon(f"[retention]\nmax-size = {size * 5 // 2}\n")
    for name in ("second", "third", "fourth"):
        sea.start(name).stop()
    assert names(sea) == ["foreign", "third", "fourth"]
    daemon.stop()
    sea.start_daemon("[retention]\nmax-size = 1K\n")
    assert names(sea) == ["foreign", "fourth"]
