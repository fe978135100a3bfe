"""What must hold for any report's numbers, and a request's time in its queue."""

import itertools
import json
import random

import pytest
import sampling
from adapting import DEBIAN, compile_annotated, compile_program, record
from harness import Session
from importing import import_text

LIFE_US = 10000


def nest(draw, events, owner, start, end, depth=0):
    while end - start > 10 and depth < 4:
        begin = draw.randrange(start, end - 5)
        start = draw.randrange(begin + 1, end)
        events.append({**owner, "ph": "X", "name": draw.choice("abc"), "cat": draw.choice("xy"), "ts": begin, "dur": start - begin})
        nest(draw, events, owner, begin, start, depth + 1)


def check_totals(sea, session, life_ns, keys, knows_all_states=True):
    for by in [*keys, *map(",".join, itertools.combinations(keys, 2))]:
        rows = sea.json("report", session.name, "--by", by)["rows"]
        scales = {True: [], False: []}
        for row in rows:
            assert 0 <= row["self_ns"] <= row["total_ns"] and row["share"] <= 1, (by, row)
            assert not row.get("tid") or row["total_ns"] <= life_ns, (by, row)
            if row.get("running_ns") is not None:
                states = row["running_ns"] + row["runnable_ns"] + row["blocked_ns"]
                assert states + row["unknown_ns"] == row["total_ns"], (by, row)
                assert row["unknown_ns"] == 0 or not knows_all_states, (by, row)
            if "where" in row and row["total_ns"]:
                scales[row["where"] == "on threads"].append(row["total_ns"] / row["share"])
        for wholes in scales.values():  # so no share was cut down to 100%
            assert wholes == pytest.approx(wholes[:1] * len(wholes), rel=1e-3), by
        assert sum(row["self_share"] for row in rows) <= 2.001


@pytest.mark.parametrize("seed", range(3))
def test_no_total_exceeds_its_threads_life_and_no_share_the_whole(sea, seed):
    draw, events = random.Random(seed), []
    for pid, tid in (1, 1), (1, 2), (3, 3):
        owner = {"pid": pid, "tid": tid}
        nest(draw, events, owner, 0, LIFE_US)
        for number in range(8):
            span = {**owner, "name": draw.choice("abc"), "cat": draw.choice("xy"), "id": f"{tid}.{number}"}
            events += [{**span, "ph": phase, "ts": ts} for phase, ts in zip("be", sorted(draw.sample(range(LIFE_US), 2)))]
    session = import_text(sea, json.dumps(events))
    check_totals(sea, session, LIFE_US * 1000, ["name", "domain", "kind", "rank", "process", "thread"])
    by_thread = {row["tid"]: row["total_ns"] for row in sea.json("report", session.name, "--by", "thread")["rows"] if row["tid"]}
    assert by_thread == dict(session.rows("SELECT tid, sum(dur) FROM slice WHERE depth = 0 AND kind = 'task' GROUP BY tid"))


def switches(draw, tid, start):
    """A thread on a CPU of its own, from `start` on. Returns ftrace's lines and the microseconds of each state."""
    lines, times = [], {"running": 0, "runnable": 0, "blocked": 0}
    cuts = [start, *sorted(draw.sample(range(start + 1, LIFE_US), 20)), LIFE_US]
    for number, (begin, end) in enumerate(zip(cuts, cuts[1:] + [LIFE_US])):
        state = draw.choice("RSD") if number % 2 else "R"
        old, new = (tid, 0) if number % 2 else (0, tid)
        event = f"prev_comm=app prev_pid={old} prev_prio=120 prev_state={state} ==> next_comm=app next_pid={new} next_prio=120"
        lines.append((begin, f"app-{old} (1) [00{tid}] d..2. {begin / 1e6:.6f}: sched_switch: {event}"))
        times["running" if new else "runnable" if state == "R" else "blocked"] += end - begin
    return lines, times


@pytest.mark.parametrize("seed", range(2))
def test_states_add_up_to_the_total_exactly(sea, seed):
    """Thread 1 has states for all of its life, thread 2 for half, and thread 3 has none."""
    draw, events, lines, truth = random.Random(seed), [], [], {}
    for tid, start in (1, 0), (2, LIFE_US // 2), (3, None):
        events.append({"pid": 1, "tid": tid, "ph": "X", "name": "a", "cat": "x", "ts": 0, "dur": LIFE_US})
        nest(draw, events, {"pid": 1, "tid": tid}, 1, LIFE_US - 1)
        events += [{"pid": 1, "tid": tid, "name": "b", "cat": "y", "id": tid, "ph": phase, "ts": ts} for phase, ts in zip("be", (5, 900))]
        if start is not None:
            own, truth[tid] = switches(draw, tid, start)
            lines += own
    kernel = "# tracer: nop\n" + "".join(f"{line}\n" for _, line in sorted(lines))
    session = import_text(sea, json.dumps({"traceEvents": events, "systemTraceEvents": kernel}))
    check_totals(sea, session, LIFE_US * 1000, ["name", "domain", "kind", "rank", "process", "thread"], knows_all_states=False)
    rows = {row["tid"]: row for row in sea.json("report", session.name, "--by", "thread")["rows"]}
    assert {state: rows[1][f"{state}_ns"] / 1000 for state in truth[1]} == truth[1] and rows[1]["unknown_ns"] == 0
    assert rows[2]["unknown_ns"] == LIFE_US * 500 and rows[3]["running_ns"] is None
    assert "UNKNOWN" in sea.seactl("report", session.name).stdout
    assert "UNKNOWN" not in sea.seactl("report", session.name, "--thread", 1).stdout


@pytest.mark.unsanitized
def test_a_task_that_never_ends_does_not_outlast_its_thread(sea):
    script = "import os, seatrace, time\nwith seatrace.region('last'):\n    big = b'x' * 2**27; time.sleep(0.1); os._exit(0)"
    session = sampling.record(sea, "perf_events", DEBIAN, "-c", script, options=["--with", "python"], user=None)
    (row,) = sea.json("report", session.name, "--name", "last")["rows"]
    assert row["unfinished"] == 1 and row["running_ns"] + row["runnable_ns"] + row["blocked_ns"] == row["total_ns"]


@pytest.mark.unsanitized
def test_frames_are_not_added_to_a_threads_waits(sea):
    sea.seactl("record", "-o", "team.seadb", "--", compile_program(sea, "clang", "team.c", "-O2", "-fopenmp"))
    session = Session(sea, sea.folder / "team.seadb")
    life = session.value("SELECT max(ts + dur) - min(ts) FROM slice")
    check_totals(sea, session, life, ["kind", "process", "thread"])
    assert not session.rows("SELECT name FROM slice WHERE name GLOB '*[$;]*'")
    report = sea.json("report", session.name, "--parallel")
    assert report["rows"][0]["work_ns"] > 0 and "last in" in [row["reason"] for row in report["waits"]]


@pytest.fixture
def queue(sea):
    return compile_annotated(sea, "queue.cpp")


@pytest.mark.unsanitized
def test_a_request_counts_from_its_send_and_its_path_says_what_was_ahead_of_it(sea, queue):
    session = record(sea, "", queue)
    report = sea.json("report", session.name, "--slowest", "request")
    slowest, path = report["rows"][0], report["critical_path"]
    assert slowest["dur_ns"] >= 1e8 and sum(step["time_ns"] for step in path) == slowest["dur_ns"]
    assert max(path, key=lambda step: step["time_ns"])["name"] == "compress"
    assert sea.json("report", session.name, "--path", slowest["id"])["rows"] == path
    (load,) = sea.json("report", session.name, "--messages=processes")["rows"]
    assert load["idle_ns"] > 2e8 > load["overhead_ns"]


@pytest.mark.unsanitized
def test_a_trigger_counts_a_requests_time_in_its_queue(sea, daemon, queue):
    ring = sea.start("flight", "--ring", "1M", "--trigger", "request>90ms")
    sea.run(queue)
    ring.stop()
    assert ring.value("SELECT value FROM meta WHERE key = 'trigger_hits'") >= 1
