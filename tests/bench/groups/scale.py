"""Hundreds of processes: busy, idle, and short-lived. Attaching is the time of a process's first task."""

import json
import time

from figures import Figure, Target
from machine import cpu_seconds
from processes import BenchError
from programs import Programs
from seatrace_daemon import SeatraceDaemon, seatrace_daemon

PROCESSES, EVENTS_PER_SECOND, SECONDS = 500, 10_000_000, 10
IDLE_SECONDS = 5
SHORT_LIVES = 200


def _connected(seatrace: SeatraceDaemon) -> int:
    return len(json.loads(seatrace.seactl("status", "--json"))["processes"])


def _busy(seatrace: SeatraceDaemon) -> list[Figure]:
    crowd = seatrace.traced("bench_crowd", PROCESSES, EVENTS_PER_SECOND, SECONDS)
    name = seatrace.start("drop")
    answers_ms = []
    with seatrace.launcher.server(crowd, lambda: _connected(seatrace) == PROCESSES, may_end=True):
        while _connected(seatrace):
            answers_ms.append(1000 * seatrace.launcher.seconds([seatrace.programs.seactl, "status"]))
            time.sleep(0.2)
    info = seatrace.stop(name)
    if info["events"] + info["lost"] != EVENTS_PER_SECOND * SECONDS:
        raise BenchError(f"the session accounts for {info['events']} + {info['lost']} events")
    return [
        Figure("500 processes, rate", "M events/s", [info["events"] / (info["duration_ns"] - 10**9) * 1000]),
        Figure("500 processes, lost", "events", [info["lost"]], Target("at most", 0)),
        Figure("500 processes, slowest `seactl status`", "ms", [max(answers_ms)], Target("at most", 50)),
    ]


def _idle_percent(seatrace: SeatraceDaemon) -> float:
    time.sleep(1)
    before = cpu_seconds(seatrace.pid)
    time.sleep(IDLE_SECONDS)
    return 100 * (cpu_seconds(seatrace.pid) - before) / IDLE_SECONDS


def _idle(seatrace: SeatraceDaemon) -> list[Figure]:
    crowd = seatrace.traced("bench_crowd", PROCESSES, 0, 3600)
    with seatrace.launcher.server(crowd, lambda: _connected(seatrace) == PROCESSES):
        alone = _idle_percent(seatrace)
        name = seatrace.start("drop")
        recorded = _idle_percent(seatrace)
        seatrace.stop(name)
    return [
        Figure("500 idle processes, no session", "% of a core", [alone], Target("at most", 1)),
        Figure("500 idle processes, in a session", "% of a core", [recorded], Target("at most", 1)),
    ]


def _attach(seatrace: SeatraceDaemon) -> list[Figure]:
    name = seatrace.start("drop")
    lives_ms = [int(seatrace.launcher.output(seatrace.traced("bench_attach"))) / 1e6 for _ in range(SHORT_LIVES)]
    if seatrace.stop(name)["events"] != 2 * SHORT_LIVES:
        raise BenchError("a short-lived process was missed")
    return [Figure("attaching a process", "ms", lives_ms, Target("at most", 0.5))]


def measure(programs: Programs) -> list[Figure]:
    figures = []
    for part in (_busy, _idle, _attach):
        with seatrace_daemon(programs) as seatrace:
            figures += part(seatrace)
    return figures
