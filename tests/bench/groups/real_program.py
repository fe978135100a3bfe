"""How much recording slows a oneDNN program down that keeps every core busy, with sampling off.

The program is unmodified, and runs four 256 x 256 matrix products on a batch of 16 rows. A larger batch has fewer
events a second, and so costs less.

The effect is smaller than the noise of a run, so it is taken from many short runs. A trial is four of them in a random
order: with no collector, with the floor's, under Seatrace and under LTTng-UST. Each is a new process,
as a process keeps its luck with the layout of memory for life. Its start and its first rounds are not timed.

On a shared machine most of the noise is rounds that stall for milliseconds while something else has a core. The target
is judged without them, and a second figure keeps them, in case a tracer is the cause. A median also leaves out work
that a tracer does in few of the runs, so long runs give all the CPU time that it takes outside the program. They
last for several of LTTng-UST's sub-buffers, and end when the trace is saved.
"""

import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from unittest.mock import patch

from figures import Figure, Target
from floor import FLOOR, floor_launcher
from lttng_daemon import LttngDaemon, lttng_daemon
from machine import CpuMeter
from processes import BenchError, Launcher
from programs import Programs
from seatrace_daemon import SeatraceDaemon, seatrace_daemon
from tracer import discard

PROGRAM, LAYERS, BATCH = "bench_onednn", 4, 16
UNTRACED = "untraced"
ALL_TRIALS_S, TIMED_S, WARM_UP_S = 45, 0.02, 0.005
LONG_RUNS, LONG_RUN_S = 3, 4
CALIBRATION_ROUNDS = 200

Daemon = SeatraceDaemon | LttngDaemon
# Like a daemon's output().
Runner = Callable[[str, int, int, int], str]


@dataclass(frozen=True)
class Run:
    """The mean time of a round, with and without the stalled ones."""

    all_ns: float
    steady_ns: float


def _run(runner: Runner, warm_up: int, rounds: int) -> Run:
    return Run(*map(float, runner(PROGRAM, BATCH, warm_up, rounds).split()))


def _time_trials(runners: dict[str, Runner], warm_up: int, rounds: int) -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = {name: [] for name in runners}
    shuffler, deadline = random.Random(1), time.monotonic() + ALL_TRIALS_S
    while time.monotonic() < deadline:
        for name in shuffler.sample(list(runners), len(runners)):
            runs[name].append(_run(runners[name], warm_up, rounds))
    return runs


def _events_per_round(daemons: list[Daemon], sessions: list[str], rounds: int) -> int:
    """oneDNN chooses how many threads take part in a layer, but the same in every round and under every tracer."""
    counts = {}
    for daemon, session in zip(daemons, sessions):
        trace = daemon.read(session)
        counts[daemon.name] = trace.events
        discard(trace.path)
    per_round, rest = divmod(max(counts.values()), rounds)
    if len(set(counts.values())) != 1 or rest or per_round < 2 * LAYERS:
        raise BenchError(f"{rounds} rounds of {LAYERS} layers left these events: {counts}")
    return per_round


def _slowdown_figures(name: str, traced: list[Run], untraced: list[Run]) -> list[Figure]:
    pairs = list(zip(traced, untraced, strict=True))
    steady = [100 * (run.steady_ns / base.steady_ns - 1) for run, base in pairs]
    with_stalls = [100 * (run.all_ns / base.all_ns - 1) for run, base in pairs]
    target = Target("at most", 0.5) if name == SeatraceDaemon.name else None
    return [
        Figure(f"slowdown, {name}", "%", steady, target, by_interval=True),
        Figure(f"slowdown with stalls, {name}", "%", with_stalls, by_interval=True),
    ]


def _long_run(daemon: Daemon, rounds: int, events_per_round: int) -> tuple[float, float]:
    """Returns the percentage of a core that the tracer took outside the program, and the bytes of an event."""
    session = daemon.start()
    # Lets the tracer set its buffers up.
    daemon.output(PROGRAM, BATCH, 1, 1)
    meter = CpuMeter(daemon.pid)
    seconds = _run(daemon.output, 1, rounds).all_ns * rounds / 1e9
    daemon.end(session)
    percent = 100 * meter.background_seconds() / seconds
    trace = daemon.read_whole(session, (rounds + 3) * events_per_round)
    discard(trace.path)
    return percent, trace.size_bytes / trace.events


def _long_run_figures(daemons: list[Daemon], rounds: int, events_per_round: int) -> list[Figure]:
    trials = [[_long_run(daemon, rounds, events_per_round) for daemon in daemons] for _ in range(LONG_RUNS)]
    figures = []
    for daemon, runs in zip(daemons, zip(*trials)):
        percents, sizes = zip(*runs)
        figures += [
            Figure(f"CPU outside the program, {daemon.name}", "% of a core", percents),
            Figure(f"size, {daemon.name}", "bytes", sizes),
        ]
    shares = [ours[0] / theirs[0] for ours, theirs in trials]
    return [*figures, Figure(f"CPU outside the program, share of {LttngDaemon.name}'s", "", shares, Target("at most", 1))]


# Unpinned, a new process's threads share a core for some milliseconds, which is most of a short run's noise.
@patch.dict(os.environ, OMP_PROC_BIND="true")
def measure(programs: Programs) -> list[Figure]:
    def runner_of(launcher: Launcher) -> Runner:
        return lambda program, *counts: launcher.output([programs.workloads / program, *map(str, counts)])

    runners = {UNTRACED: runner_of(Launcher()), FLOOR: runner_of(floor_launcher(programs))}
    round_s = min(_run(runners[UNTRACED], 1, CALIBRATION_ROUNDS).steady_ns for _ in range(5)) / 1e9
    warm_up, rounds, long_rounds = (max(1, round(seconds / round_s)) for seconds in (WARM_UP_S, TIMED_S, LONG_RUN_S))
    with seatrace_daemon(programs) as seatrace, lttng_daemon(programs) as lttng:
        daemons: list[Daemon] = [seatrace, lttng]
        sessions = [daemon.start() for daemon in daemons]
        runs = _time_trials(runners | {daemon.name: daemon.output for daemon in daemons}, warm_up, rounds)
        for daemon, session in zip(daemons, sessions):
            daemon.end(session)
        untraced = runs.pop(UNTRACED)
        events_per_round = _events_per_round(daemons, sessions, len(untraced) * (warm_up + rounds))
        figures = [
            Figure("rate", "k events/s", [1e6 * events_per_round / run.steady_ns for run in untraced]),
            Figure("trials", "", [len(untraced)]),
            *(figure for name, traced in runs.items() for figure in _slowdown_figures(name, traced, untraced)),
            *_long_run_figures(daemons, long_rounds, events_per_round),
        ]
    return [replace(figure, name=f"oneDNN: {figure.name}") for figure in figures]
