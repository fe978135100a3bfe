"""The state that a thread hangs in is in a live session, a snapshot and an interrupted session. Only the test's own process is traced."""

import signal

import pytest
from harness import Session, perfetto, wait_until
from test_kernel import STORED, WITH_TRACEFS, daemon, tracefs  # noqa: F401

pytestmark = pytest.mark.root

LAST = """SELECT state, incomplete, ts + dur = (SELECT value FROM meta WHERE key = 'end_ts') FROM thread_state
          WHERE tid = {} ORDER BY ts DESC LIMIT 1"""


def hang(sea, *options):
    program = sea.launch("basic", "rounds", 2, 10).reach("ready")
    session = sea.start("test", "--kernel", "--pid", program.pid, *options)
    program.resume().reach("ready")
    slept = f"SELECT count(*) FROM sched WHERE tid = {program.pid} AND end_state = 'sleeping' AND ts + dur > (SELECT max(ts) FROM slice)"
    wait_until(lambda: session.value(slept), "it sleeps again")
    return program, session


def assert_ends_asleep(session, program):
    assert session.rows(LAST.format(program.pid)) == [("sleeping", "end", 1)]
    assert session.value("SELECT stored FROM ledger WHERE upid = 0") == session.value(STORED)
    assert session.value("SELECT count(*) - count(DISTINCT first_id) FROM chunk") == 0


def test_every_reader_of_a_live_session_has_it(sea, daemon):
    program, session = hang(sea)
    assert session.rows(LAST.format(program.pid))[0][:2] == ("sleeping", "end")
    began = session.value(f"SELECT max(ts) FROM thread_state WHERE tid = {program.pid}")
    assert session.column(f"SELECT state FROM thread_state WHERE tid = {program.pid} AND ts >= {began}") == ["sleeping"]
    shown = f"select state from thread_state join thread using (utid) where tid = {program.pid} order by ts desc limit 1"
    for extension in (".pftrace", ".json"):
        assert perfetto(session.export(extension), shown) == [[("S",)]]
    program.finish()
    assert session.stop().rows(f"SELECT state, incomplete FROM thread_state WHERE tid = {program.pid} AND ts = {began}") == [("sleeping", None)]


def test_a_task_that_hangs_in_a_live_session_is_seen_to_sleep(sea, daemon):
    program = sea.spawn("sh", "-c", 'read go; exec seactl run -- "$0" dies 0', sea.program("flight"))
    session = sea.start("test", "--kernel", "--pid", program.pid)
    program.resume().reach("alive")
    last = "SELECT state, t.dur > 1e8 FROM slice s JOIN slice_state t ON slice_id = s.id WHERE name = 'doomed' ORDER BY t.ts DESC LIMIT 1"
    wait_until(lambda: session.rows(last) == [("sleeping", 1)], "it is seen to sleep")
    assert str(program.pid) in sea.seactl("report", session.name, "--threads").stdout


@pytest.mark.parametrize("options", [(), ("--ring", "16M")])
def test_a_snapshot_has_it_and_the_session_keeps_it_whole(sea, daemon, options):
    program, session = hang(sea, *options)
    sea.seactl("snapshot", "copy")
    copy = Session(sea, "copy")
    assert_ends_asleep(copy, program)
    began = copy.value(f"SELECT max(ts) FROM thread_state WHERE tid = {program.pid}")
    shown = f"select state from thread_state join thread using (utid) where tid = {program.pid} order by ts desc limit 1"
    assert perfetto(copy.export(".pftrace"), shown) == [[("S",)]]
    program.finish()
    assert session.stop().rows(f"SELECT state, incomplete FROM thread_state WHERE tid = {program.pid} AND ts = {began}") == [("sleeping", None)]


def test_an_interrupted_session_has_it(sea, daemon):
    program, session = hang(sea)
    daemon.stop(signal.SIGKILL)
    assert Session(sea, sea.state_dir / "test.seadb").rows(LAST.format(program.pid)) == [("sleeping", "end", 1)]
    sea.start_daemon(wrapper=WITH_TRACEFS)
    assert session.info()["state"] == "interrupted"
    assert_ends_asleep(session, program)
