"""What the other frequent ITT calls cost the traced thread, and an event that is dropped.

A task event is a begin or an end in the same process. Events are dropped as they are behind a stalled daemon: it is
stopped after a process's first bursts, which are the stored ones.
"""

import os
import signal

from figures import Figure, Target, ratios
from floor import floor_event_ns
from processes import BenchError
from programs import Programs
from seatrace_daemon import SeatraceDaemon, seatrace_daemon
from workload import Workload, median_ns, parse_burst

TRIALS = 9
# In bursts. Those in the middle fill the thread's buffer.
STORED, FILLING, DROPPED = 4, 6, 4
OVERFLOWING = Workload(STORED + FILLING + DROPPED, 1_000_000)


def _call_figures(seatrace: SeatraceDaemon) -> list[Figure]:
    session, rounds = seatrace.start("drop"), []
    for _ in range(TRIALS):
        floor_ns = floor_event_ns(seatrace.programs)
        rounds += [[floor_ns, *map(float, line.split())] for line in seatrace.output("bench_calls").splitlines()]
    if seatrace.stop(session)["lost"]:
        raise BenchError("events were lost")
    floor, task, *others, few, many, scattered = zip(*rounds)
    kinds = ["counter set", "counter increment", "marker", "integer metadata"]
    lookups = [("10 names", few, 3), ("100,000 names", many, 3), ("100,000 names in a scattered order", scattered, 8)]
    return [
        Figure(kind, "task events", ratios(samples, task), Target("at most", 1.5))
        for kind, samples in zip(kinds, others, strict=True)
    ] + [
        Figure(f"name lookup, {names}", "floor events", ratios(samples, floor), Target("at most", bound))
        for names, samples, bound in lookups
    ]


def _dropped_per_stored(seatrace: SeatraceDaemon) -> float:
    session = seatrace.start("drop")
    with seatrace.launcher.job([*seatrace.traced(OVERFLOWING.program), *OVERFLOWING.arguments]) as lines:
        stored = [parse_burst(next(lines)) for _ in range(STORED)]
        os.kill(seatrace.pid, signal.SIGSTOP)
        try:
            dropped = [parse_burst(line) for line in lines][FILLING:]
        finally:
            os.kill(seatrace.pid, signal.SIGCONT)
    info, burst = seatrace.stop(session), OVERFLOWING.events_per_burst
    if info["events"] < STORED * burst or info["lost"] < DROPPED * burst or info["events"] + info["lost"] != OVERFLOWING.events:
        raise BenchError(f"behind a stopped daemon, {info['events']} events were stored and {info['lost']} lost")
    return median_ns(dropped) / median_ns(stored)


def measure(programs: Programs) -> list[Figure]:
    with seatrace_daemon(programs) as seatrace:
        dropped = [_dropped_per_stored(seatrace) for _ in range(TRIALS)]
        return [*_call_figures(seatrace), Figure("dropped event", "stored events", dropped, Target("at most", 1))]
