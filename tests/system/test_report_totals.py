"""What must hold for any report's numbers, and a request's time in its queue."""

import itertools
import json
import random

import pytest
from adapting import compile_annotated, compile_program, record
from harness import Session
from importing import import_text

LIFE_US = 10000


def nest(draw, events, owner, start, end, depth=0):
    while end - start > 10 and depth < 4:
        begin = draw.randrange(start, end - 5)
        start = draw.randrange(begin + 1, end)
        events.append({**owner, "ph": "X", "name": draw.choice("abc"), "cat": draw.choice("xy"), "ts": begin, "dur": start - begin})
        nest(draw, events, owner, begin, start, depth + 1)


def check_totals(sea, session, life_ns, keys):
    for by in [*keys, *map(",".join, itertools.combinations(keys, 2))]:
        rows = sea.json("report", session.name, "--by", by)["rows"]
        scales = {True: [], False: []}
        for row in rows:
            assert 0 <= row["self_ns"] <= row["total_ns"] and row["share"] <= 1, (by, row)
            assert not row.get("tid") or row["total_ns"] <= life_ns, (by, row)
            if row.get("running_ns") is not None:
                states = row["running_ns"] + row["runnable_ns"] + row["blocked_ns"]
                assert row["total_ns"] * 0.9 <= states <= row["total_ns"], (by, row)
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


@pytest.mark.unsanitized
def test_frames_are_not_added_to_a_threads_waits(sea):
    sea.seactl("record", "-o", "team.seadb", "--", compile_program(sea, "clang", "team.c", "-O2", "-fopenmp"))
    session = Session(sea, sea.folder / "team.seadb")
    life = session.value("SELECT max(ts + dur) - min(ts) FROM slice")
    check_totals(sea, session, life, ["kind", "process", "thread"])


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
