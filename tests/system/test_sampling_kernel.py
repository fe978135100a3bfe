"""Sampling together with --kernel, in a private ftrace instance."""

import pytest
from harness import Session
from sampling import MS, is_about, ms_in, need_perf_events, stacks
from test_kernel import WITH_TRACEFS, tracefs  # noqa: F401 (the fixture applies here too)

pytestmark = pytest.mark.root


def record(sea, *options_and_command):
    need_perf_events()
    sea.run(*WITH_TRACEFS, "seactl", "record", "-o", "kernel.seadb", *options_and_command)
    return Session(sea, "kernel.seadb")


def test_each_wait_has_the_stack_at_which_the_thread_blocked(sea):
    session = record(sea, "--kernel", "--", sea.program("busy"), "naps")
    dozes = "stack_id IN (SELECT stack.id FROM stack JOIN symbol ON symbol.id = symbol_id WHERE name = 'dozes')"
    waits = session.column(f"SELECT dur FROM blocked_sample WHERE {dozes}")
    assert len(waits) == 20 and sum(waits) >= 20 * 9 * MS
    blocked = stacks(session, dozes, "blocked_sample", "dur")
    assert ms_in(blocked, "schedule < .*poll < dozes .*< main < .*_start$") == ms_in(blocked, "")
    assert not ms_in(stacks(session, "1", "blocked_sample", "dur"), r"schedule < [^<]*irq.* < hot")  # preempted is not blocked
    assert is_about(ms_in(stacks(session), r"\bhot\b"), 60)
    assert session.value("SELECT count(DISTINCT utid) FROM (SELECT utid FROM sample UNION SELECT utid FROM sched)") == 1


def test_a_storm_of_switches_costs_no_sample_of_cpu_time(sea):
    # Eight times what a ring holds, in so little CPU time that its samples fit however late they are read.
    session = record(sea, "--kernel", "--", sea.program("scheduling"), "ping_pong", 1000)
    assert set(session.column("SELECT reason FROM loss")) <= {"blocked_stacks_lost"}
    assert session.value("SELECT count(*) FROM blocked_sample") > 100


def test_system_calls_are_slices(sea):
    session = record(sea, "--kernel=syscalls", "--sample=off", "--", "sh", "-c", '"$0" naps; exit', sea.program("busy"))
    polls = f"name IN ('poll', 'ppoll') AND kind = 'syscall' AND dur >= {10 * MS} AND incomplete IS NULL"
    count = session.value(f"SELECT count(*) FROM slice WHERE {polls}")
    assert count >= 20  # one that did not block is repeated
    entries = "SELECT ts, utid FROM kernel_event WHERE name GLOB 'sys_enter_*poll'"
    assert session.rows(f"SELECT ts, utid FROM slice WHERE {polls}") == session.rows(entries)
    assert session.value("SELECT count(*) FROM slice WHERE incomplete IS NOT NULL OR depth > 0") == 0
    stored = "SELECT (SELECT count(*) FROM thread_state) + (SELECT count(*) FROM kernel_event) + 2 * (SELECT count(*) FROM slice)"
    assert session.info()["events"] == session.value(stored)
    assert session.perfetto("select count(*) from slice where name in ('poll', 'ppoll') and dur >= 10000000") == [[(count,)]]
