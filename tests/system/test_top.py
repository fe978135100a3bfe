"""seactl top."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import select
import signal
import struct
import termios

import pytest
from harness import TIMEOUT, wait_until
from test_ring import EVENTS_PER_ROUND, LEDGER, names

HEAVY = "heavy\033[2J"


def frames_of(top):
    while True:
        yield json.loads(top.read_line())


def test_top_ranks_the_tasks_of_running_processes(sea, daemon):
    programs = [sea.launch("flight", "busy").reach("working") for _ in range(2)]
    top = sea.spawn("seactl", "top", "--json", "--interval", "500ms")
    frame = next(frame for frame in frames_of(top) if len(frame["tasks"]) == 4)
    assert frame["connected"] == 2 and frame["events"] == sum(each["events"] for each in frame["processes"])
    assert [task["name"] for task in frame["tasks"]] == [HEAVY, HEAVY, "light", "light"]
    assert {task["pid"] for task in frame["tasks"]} == {program.pid for program in programs}
    for heavy in frame["tasks"][:2]:
        assert heavy["total_ns"] == pytest.approx(heavy["self_ns"], rel=0.5), "recursion counts once"
        assert heavy["p99_ns"] >= 2_970_000 and heavy["mean_ns"] >= 2_000_000
    assert "none of your sessions" in sea.refusal("stop")
    assert top.stop(signal.SIGINT) == 0
    assert names(sea) == [] and list(sea.state_dir.iterdir()) == []

    text = sea.seactl("top", "-n", 2, "--interval=1ms", "--sort=calls", "--limit=1", "--pid", programs[0].pid).stdout
    assert text.count("1 process, ") == 2 and re.search(rf"{programs[0].pid} +flight .* light\n", text)
    assert "heavy" not in text
    text = sea.seactl("top", "-n", 2, "--interval=1ms", "--csv", "--pid", programs[1].pid).stdout
    rows = [(row["interval"], row["name"], int(row["pid"])) for row in csv.DictReader(io.StringIO(text))]
    assert ("2", "light", programs[1].pid) in rows and len(rows) <= 4


def test_top_counts_each_call_and_each_loss_once(sea, daemon):
    top = sea.spawn("seactl", "top", "--json", "--interval", "1ms")
    frames = frames_of(top)
    next(frames)
    witness = sea.start("witness", "--aggregate")
    program = sea.launch("flight", "on_request").reach("ready")
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    program.stdin.write(b"ping\n" * 1000)
    program.finish()
    sea.launch("flight", "rounds", 100).finish()
    emitted, _, dropped, *_ = witness.stop().rows(LEDGER)[0]
    assert emitted == 2000 + 100 * EVENTS_PER_ROUND + 7
    events = lost = pings = 0
    while events < emitted:
        frame = next(frames)
        events, lost = events + frame["events"], lost + frame["lost"]
        pings += sum(task["calls"] for task in frame["tasks"] if task["name"] == "ping")
    assert (events, lost, pings) == (emitted, dropped, 1000)


def test_top_does_not_make_a_waiting_session_drop(sea, daemon):
    next(frames_of(sea.spawn("seactl", "top", "--json", "--interval", "1ms")))
    session = sea.start("test", "--overflow", "wait", "--buffer-size", "64K")
    program = sea.launch("flight", "rounds", 1000).reach("done")
    program.finish()
    assert session.stop().info()["lost"] == 0


def test_top_on_a_terminal(sea, daemon):
    sea.launch("flight", "busy").reach("working")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 8, 90, 0, 0))
    modes = termios.tcgetattr(theirs)
    top = sea.spawn("seactl", "top", "--interval", "1ms", stdin=theirs, stdout=theirs)

    def screen_with(*words):
        shown = ""
        while not (found := [each for each in shown.split("\033[H\033[J")[:-1] if all(w in each for w in words)]):
            assert select.select([ours], [], [], TIMEOUT)[0]
            shown += os.read(ours, 4096).decode()
        return found[0]

    screen = screen_with("by self", "heavy")
    assert "heavy\\x1b[2J" in screen and " light" not in screen
    assert len(screen.splitlines()) < 8 and max(map(len, screen.splitlines())) <= 90
    os.write(ours, b"ss")
    screen_with("by calls", " light")
    os.write(ours, b"q")
    assert top.wait(TIMEOUT) == 0 and termios.tcgetattr(theirs) == modes
    os.close(ours), os.close(theirs)


@pytest.mark.unsanitized
def test_the_session_of_a_top_that_is_not_watching_goes(sea, daemon):
    top = sea.spawn("seactl", "top", "--json", "--interval", "1ms")
    next(frames_of(top))
    top.send_signal(signal.SIGSTOP)
    wait_until(lambda: not list(sea.state_dir.iterdir()), "it is gone")
    top.send_signal(signal.SIGCONT)
    wait_until(lambda: names(sea), "it has a new one")
    next(frames_of(top))
    daemon.stop(signal.SIGKILL)
    assert top.wait(TIMEOUT) == 1
    sea.start_daemon()
    assert names(sea) == []


def test_top_says_what_is_missing(sea):
    assert "no daemon answers" in sea.refusal("top")
    assert "--sort" in sea.refusal("top", "--sort", "size", status=2)
    sea.start_daemon()
    assert "seactl run" in sea.seactl("top", "-n", 1, "--interval", "1ms").stdout
