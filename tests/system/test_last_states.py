"""The state that a thread hangs in is in a snapshot and in an interrupted session. Only the test's own process is traced."""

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
    sea.start_daemon(wrapper=WITH_TRACEFS)
    assert session.info()["state"] == "interrupted"
    assert_ends_asleep(session, program)
