"""Imports of what the real kernel says, and `record --trace-marker`. Each test has an ftrace instance of its own."""

import os

import pytest
from harness import Session, perfetto
from importing import import_files
from test_kernel import TRACEFS, WITH_TRACEFS, record_scenario, tracefs  # noqa: F401 (a fixture)
from test_round_trip import TABLES, assert_same

pytestmark = pytest.mark.root

KERNEL = {
    "sched": "SELECT ts, dur, cpu, end_state, pid, tid, priority FROM sched WHERE tid IN (SELECT tid FROM slice)",
    "kernel_event": "SELECT ts, system, name, cpu, tid FROM kernel_event",
    # As in Perfetto, a thread that was woken on its way off the CPU comes back from JSON with an empty sleep.
    "sleeps": """SELECT s.ts, t.ts, t.dur FROM thread_state t JOIN slice s USING (utid)
                 WHERE state = 'sleeping' AND t.dur IS NOT 0 AND t.ts BETWEEN s.ts AND s.ts + s.dur""",
}


def test_the_kernels_events_come_back_from_json_and_from_a_copy(sea):
    session = record_scenario(sea, "sleeps", 3, 5, kernel="--kernel=sched,syscalls")
    assert all(session.rows(sql) for sql in KERNEL.values())
    everything = {table: f"SELECT * FROM {table}" for table in ("sched", "thread_state", "kernel_event", "arg")}
    assert_same(session, import_files(sea, session.name), everything)
    assert_same(session, import_files(sea, session.export()), {**KERNEL, "slice": TABLES["slice"]})


def test_a_running_ftrace_sees_tasks_and_counters_and_merges_with_the_session(sea):
    name = f"seatrace-test-{os.getpid()}"
    script = f"""
        instance={TRACEFS}/instances/{name}; mkdir $instance; trap 'rmdir $instance' EXIT
        echo $$ > $instance/set_event_pid; echo 1 > $instance/options/event-fork
        echo 1 > $instance/events/sched/sched_switch/enable
        seactl record --trace-marker={name} -o app.seadb -- "$0" for_systrace
        echo 0 > $instance/tracing_on; cat $instance/trace > kernel.txt
        grep -v sched_switch kernel.txt > markers.txt"""  # Perfetto minds the switches that the pid filter hides
    sea.run(*WITH_TRACEFS, "sh", "-ec", script, sea.program("seapi"))
    assert perfetto(
        sea.folder / "markers.txt",
        "select name, depth, dur > 0 from slice order by ts",
        "select name, value from counter join counter_track t on t.id = track_id order by ts",
    ) == [[("a b c", 0, 1), ("test", 0, 1), ("inner", 1, 1)], [("depth", 5), ("depth", 4), ("load", -3)]]

    merged = import_files(sea, "kernel.txt", "app.seadb")
    assert merged.warnings == []
    outer = Session(sea, "app.seadb").value("SELECT ts FROM slice WHERE kind = 'task' AND depth = 0")
    asleep_within = f"""SELECT count(*) FROM slice s JOIN sched r USING (utid)
        WHERE s.ts = {outer} AND domain = 'test' AND end_state = 'sleeping' AND r.ts + r.dur BETWEEN s.ts AND s.ts + s.dur"""
    assert merged.value(asleep_within) >= 1


def test_a_marker_that_cannot_be_written_is_refused_before_the_command_runs(sea):
    assert "create the instance" in sea.refusal("record", f"--trace-marker={sea.folder}", "--", "echo", "ran")
