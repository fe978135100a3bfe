"""Every event is stored or counted, and what is stored is right."""

import signal

import pytest
from harness import wait_until

WRONGLY_NESTED = """SELECT count(*) FROM slice s LEFT JOIN slice p ON p.id = s.parent_id
                    WHERE s.name != 'd' || s.depth OR (s.depth > 0) != (p.id IS NOT NULL) OR p.depth != s.depth - 1
                       OR s.ts < p.ts OR s.ts + s.dur > p.ts + p.dur"""


def test_a_tiny_ring_drops_counts_and_nests_rightly_after_each_gap(sea):
    session = sea.record("basic", "trees", 3_000_000, options=["--buffer-size", "1K", "--overflow", "drop"])
    ledger = session.info()["ledger"]
    assert ledger["emitted"] == int(session.output) == ledger["stored"] + ledger["dropped"]
    assert ledger["stored"] > 0 and ledger["dropped"] > 0
    assert session.value("SELECT sum(events) FROM loss WHERE reason = 'ring_full' AND tid = pid") == ledger["dropped"]
    seen_ends = "CASE incomplete WHEN 'both' THEN 0 WHEN 'begin' THEN 1 WHEN 'end' THEN 1 ELSE 2 END"
    assert session.value(f"SELECT sum({seen_ends}) FROM slice") == ledger["stored"]
    assert session.value(WRONGLY_NESTED) == 0
    shown = session.perfetto("select sum(extract_arg(arg_set_id, 'args.events')) from slice where name = 'lost events'")
    assert shown == [[(ledger["dropped"],)]]


def test_a_tiny_ring_that_waits_loses_nothing_and_shows_the_waits(sea):
    session = sea.record("basic", "trees", 100_000, options=["--buffer-size", "1K"])
    assert session.info()["events"] == int(session.output) and session.info()["lost"] == 0
    assert session.value(WRONGLY_NESTED) == 0
    waits = session.value("SELECT count(*) FROM stall")
    assert waits > 0 and session.perfetto("select count(*) from slice where name = 'waited for the daemon'") == [[(waits,)]]


def test_drops_that_no_later_event_tells_of_are_counted(sea, daemon):
    program = sea.launch("basic", "rounds", 1, 10_000).reach("ready")
    session = sea.start("test", "--buffer-size", "4K")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    result = sea.seactl("stop")
    info = session.info()
    assert info["lost"] > 19_000 and info["events"] + info["lost"] == 20_000
    assert f"{info['lost']} lost" in result.stdout and "--overflow wait" in result.stderr


def test_an_earlier_sessions_drops_are_not_a_later_ones(sea, daemon):
    program = sea.launch("basic", "rounds", 2, 100_000).reach("ready")
    first = sea.start("first", "--buffer-size", "1K")
    program.resume().reach("ready")
    assert first.stop().info()["lost"] > 0
    second = sea.start("second")
    program.resume().reach("done")
    assert (second.stop().info()["events"], second.info()["lost"]) == (200_000, 0)


def test_a_drop_session_keeps_a_wait_session_from_slowing_the_process(sea, daemon):
    program = sea.launch("basic", "rounds", 1, 10_000).reach("ready")
    waiting = sea.start("waiting", "--buffer-size", "1K", "--overflow", "wait")
    sea.start("dropping", "--buffer-size", "1K")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: waiting.info()["events"], "the session commits")
    assert waiting.stop().value("SELECT count(*) FROM stall") == 0
    assert waiting.info()["ledger"]["emitted"] == 20_000


@pytest.mark.unsanitized
def test_a_session_that_falls_behind_costs_no_other_session_an_event(sea, daemon):
    slow, light = sea.start("slow"), sea.start("light", "--without", "metadata")
    flood = sea.launch("misuse", "endless_arguments", 1_000_000).reach("begun")
    wait_until(lambda: slow.value("SELECT count(*) FROM slice"), "the task's chunk has closed")
    flood.resume().reach("done")
    ledger = slow.stop().info()["ledger"]
    assert ledger["emitted"] == 1_000_002 and slow.column("SELECT DISTINCT reason FROM loss") == ["queue_full"]
    assert (light.stop().info()["lost"], light.column("SELECT incomplete FROM slice")) == (0, [None])


@pytest.mark.unsanitized
def test_hundreds_of_threads_that_wait_for_one_pool_lose_nothing(sea, daemon):
    session = sea.start("test", "--overflow", "wait")
    sea.launch("lives", "flooding_threads", 400, 100).finish()
    assert (session.stop().info()["events"], session.info()["lost"]) == (3 * 400 * 100, 0)
