"""Sequences of calls that ITT's and the JIT API's headers define, stored as they define them."""

import signal

import pytest
from harness import wait_until

FAMILY = "SELECT s.name, p.name, s.depth, s.kind FROM slice s LEFT JOIN slice p ON p.id = s.parent_id ORDER BY s.ts, s.depth"
TASKS_IN = """SELECT s.incomplete, count(t.id) FROM slice s LEFT JOIN slice t ON t.kind = 'task' AND t.ts >= s.ts
              AND t.ts + t.dur <= s.ts + s.dur WHERE s.kind = '{}' GROUP BY s.id"""


def test_a_frame_ends_with_a_null_id_or_by_being_submitted(sea):
    session = sea.record("patterns", "frames")
    assert session.rows(TASKS_IN.format("frame")) == [(None, 1)] * 6 and session.diagnostics() == {}


def test_a_second_begin_of_a_region_is_ignored(sea):
    session = sea.record("patterns", "region_twice")
    assert session.rows(TASKS_IN.format("region")) == [(None, 2)] and session.diagnostics() == {"duplicate_begin": 1}


@pytest.mark.parametrize(("steps", "slices", "instants"), [
    ("AAaa", [("a", None, 0), ("a", "a", 1)], 0),
    ("ABbCDdca", [("a", None, 0), ("b", "a", 1), ("c", "a", 1), ("d", "c", 2)], 0),
    ("ABb.Cc", [("b", None, 0), ("task", None, 0), ("c", None, 0)], 1),
    ("ABab", [("a", None, 0), ("b", None, 0)], 0),
    ("A" * 100 + "Bb" + "a", [("a", None, 0), ("b", "a", 1)], 99),
])  # fmt: skip
def test_events_nest_and_those_that_never_end_are_instants(sea, steps, slices, instants):
    session = sea.record("patterns", "events", steps)
    assert [row[:3] for row in session.rows(FAMILY)] == slices
    assert session.value("SELECT count(*) FROM instant") == instants and session.diagnostics() == {}


def test_a_time_far_ahead_with_no_clock_domain_is_replaced_and_counted(sea):
    session = sea.record("patterns", "null_clock")
    assert session.column("SELECT name FROM slice ORDER BY ts") == ["far", "after"] and session.diagnostics() == {"bad_clock": 2}


def test_a_formatted_value_that_the_static_part_has_dropped_is_not_read(sea):
    session = sea.record("first_call", "formatted")
    assert session.column("SELECT value FROM arg ORDER BY event_id") == ["n=%d s=%s", "n=7 s=text"]
    assert session.diagnostics() == {"bad_format": 1}


def test_a_region_that_all_its_tasks_name_is_the_parent_of_the_outermost(sea):
    session = sea.record("patterns", "region_as_parent")
    assert [row[:2] for row in session.rows(FAMILY)] == [("inference", None), ("graph", "inference"), ("node", "graph"), ("node", "graph")] * 3
    assert session.value("SELECT count(*) FROM flow") == 3
    rows = sea.json("report", session.name, "--tree")["rows"]
    assert [(row["name"], row["depth"], row["count"]) for row in rows] == [("inference", 0, 3), ("graph", 1, 3), ("node", 2, 6)]
    assert rows[0]["self_ns"] == rows[0]["total_ns"] - rows[1]["total_ns"]


def test_start_paused_records_from_the_first_resume_and_leaves_other_sessions_whole(sea, daemon):
    tasks = "SELECT name, incomplete FROM slice WHERE kind = 'task' ORDER BY ts"
    for is_alone in True, False:
        paused, whole = sea.start(f"paused{is_alone}", "--start-paused"), None if is_alone else sea.start("whole")
        sea.launch("patterns", "resumes").finish()
        assert sorted(paused.stop().rows(tasks)) == [("around", "begin"), ("work", None)] and paused.diagnostics() == {}
    assert whole.stop().rows(tasks) == [("setup", None), ("around", None), ("work", None)]


def test_start_paused_says_so_if_the_program_never_resumes(sea):
    session = sea.record("patterns", "frames", options=["--start-paused"])
    assert session.value("SELECT count(*) FROM slice") == 0 and session.diagnostics() == {"never_resumed": 1}


@pytest.mark.parametrize("producer, reused", [("patterns", ["region", "request", "test"]), ("native_ranges", ["range"])])
def test_a_span_whose_id_and_name_are_reused_during_a_loss_is_two_spans(sea, daemon, producer, reused):
    session = sea.start("test", "--buffer-size", "4K")
    program = sea.launch(producer, "reuses_ids").reach("begun")
    wait_until(lambda: session.value("SELECT count(*) FROM slice"), "the program has been given its small buffer")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("reused")
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: session.value("SELECT count(*) FROM slice WHERE name = 'flood'"), "the ring has been read")
    program.finish()
    spans = session.stop().rows("SELECT name, incomplete FROM slice WHERE kind != 'task' ORDER BY name, incomplete")
    assert spans == [("lasting", None)] + [(name, part) for name in reused for part in ("begin", "end")]


@pytest.mark.parametrize("end", ["exits", "is killed"])
def test_a_thread_that_is_renamed_after_its_last_event_has_that_name(sea, daemon, end):
    session = sea.start()
    program = sea.launch("patterns", "late_name", end).reach("working")
    wait_until(lambda: session.value("SELECT count(*) FROM slice"), "its name has been looked at")
    if end == "exits":
        daemon.send_signal(signal.SIGSTOP)
        program.finish()
        daemon.send_signal(signal.SIGCONT)
    else:
        program.resume()
        wait_until(lambda: session.column("SELECT name FROM thread") == ["decoder"], "it is looked at again")
        program.kill()
    assert session.stop().column("SELECT name FROM thread") == ["decoder"]


@pytest.mark.parametrize(("steps", "called", "live"), [
    ("load 1 0 256,call 128,load 2 0 64,call 128,call 8", ["m1", "0x10080", "m2"], ["m2"]),
    ("load 1 0 256,inline 2 128 16 1,load 3 200 8,call 130", ["0x10082"], ["m3"]),
    ("load 1 0 64,load 1 1024 64,load 2 0 8,call 1030", ["m1"], ["m1", "m2"]),
    ("load 1 0 256,update 1 16 8,call 128,call 18", ["m1", "m1"], ["m1", "m1"]),
    ("load 1 0 256,inline 2 16 8 1,update 1 0 64,call 18,unload 1,call 18", ["m1", "0x10012"], []),
    ("load 1 0 256,inline 3 32 16 2,inline 2 16 64 1,call 40,call 20,call 200,unload 1", ["m3", "m2", "m1"], []),
    ("load 1 0 256,inline 3 16 64 2,inline 2 16 64 1,call 40", ["m3"], ["m1", "m3", "m2"]),
])  # fmt: skip
def test_compiled_code_is_overwritten_updated_and_inlined_in_any_order(sea, steps, called, live):
    session = sea.record("patterns", "jit", *steps.split(","))
    assert session.column("SELECT name FROM slice ORDER BY ts") == called
    assert session.column("SELECT name FROM jit_method WHERE end_ts IS NULL ORDER BY ts") == live
