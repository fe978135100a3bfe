"""The sentences with which a plain report leads."""

import re

import pytest
import sampling
from adapting import DEBIAN, compile_annotated, record
from browsing import imported, task

MS = 1000


def call(name, ms, length, **more):
    return task(name, ms * MS, length * MS, cat="python", **more)


def training(start, steps):
    """Each step takes 100 ms."""
    parts = ("next", 0, 70), ("poll", 1, 68), ("forward", 70, 10), ("backward", 80, 20)
    return [call(name, start + 100 * step + offset, length) for step in range(steps) for name, offset, length in parts]


def test_the_main_loop_comes_before_imports_and_idle_threads(sea):
    imports = [call("_find_and_load", 0, 5000), *(call("exec", 100 * i, 90) for i in range(50))]
    idle = [call("wait", 0, 8000, tid=tid) for tid in (2, 3)]
    session = imported(sea, [call("<module>", 0, 6000), *imports, call("train", 5000, 1000), *training(5000, 10), *idle])
    said = "The main thread's loop in train took 1.00 s: 70% in next, 20% in backward, 10% in forward. Imports took another 5.00 s."
    assert sea.seactl("report", session.name).stdout.splitlines()[:2] == [said, ""]
    assert sea.json("report", session.name)["summary"] == [said]
    for question in ["--csv"], ["--by", "name"], ["--sort", "self"], ["--name", "next"], ["--tree"]:
        assert "loop" not in sea.seactl("report", session.name, *question).stdout


def test_a_loop_over_epochs_gives_way_to_the_one_over_steps(sea):
    epochs = [event for start in range(0, 3000, 500) for event in (call("epoch", start, 500), *training(start, 5))]
    (said,) = sea.json("report", imported(sea, [call("<module>", 0, 3000), *epochs]).name)["summary"]
    assert said.startswith("The main thread's loop in epoch took 3.00 s: 70% in next")


def test_a_task_that_is_slow_for_no_visible_reason_gets_no_sentence(sea):
    events = [task("step", 100 * MS * i, 90 * MS if i == 7 else MS) for i in range(30)]
    bystanders = [task("ends too early", 690 * MS, 60 * MS, tid=2), task("begins too late", 750 * MS, 40 * MS, tid=3)]
    assert "summary" not in sea.json("report", imported(sea, events + bystanders).name)


@pytest.mark.unsanitized
def test_a_stall_is_laid_to_the_thread_that_held_the_lock(sea):
    program = compile_annotated(sea, "stall.cpp")
    known = sea.json("report", record(sea, "--with locks", program).name)["summary"]
    assert re.fullmatch(r"request took over 20 times its median of .* of 60 cases\. The slowest .* in sweep on janitor .*", known[0])
    session = sampling.record(sea, "perf_events", program, user=None)
    tail, cause = sea.json("report", session.name)["summary"]
    assert "in lookup, blocked, on " in tail and cause.startswith("The likely cause of the time in lookup is sweep on janitor")
    assert sea.json("report", session.name, "--slowest", "request")["summary"] == [cause]
    waits = sea.json("report", session.name, "--parallel=waits")["rows"]
    assert (waits[0]["name"], waits[0]["reason"]) == ("lookup", "blocked") and waits[0]["waiting_ns"] > 1e8


@pytest.mark.unsanitized
def test_a_stripped_python_is_shown_by_its_own_functions(sea):
    script = "import time\ndef fill():\n    while time.thread_time() < 0.3: {str(i): i for i in range(50000)}\nfill()"
    session = sampling.record(sea, "perf_events", DEBIAN, "-c", script, user=None)
    assert session.value("SELECT count(*) FROM symbol WHERE name GLOB 'python3*+0x*'") > 0
    rows = sea.json("report", session.name)["rows"]
    assert [row["name"] for row in rows if "python3" in row["name"] and row["self_share"] > 0.03] == []
    assert any(row["name"].startswith("fill") for row in rows[:3])
    assert sum(row["self_share"] for row in rows) == pytest.approx(1, abs=1e-3)
