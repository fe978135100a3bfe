"""What a recorded event costs the traced thread, the whole machine and the disk, beside the floor and the peers.

An event is a task's begin with its argument, its end, or a counter's value. Seatrace and the floor get it through ITT's
upstream static part, and the peers through their own inlined macros. *Traced thread* is that thread's CPU time, less
that of the same burst untraced on the irregular workload. *All CPU* adds the tracer's other threads and processes, and
the kernel's threads, until the trace is saved.

In a round each tracer records a short run, in a random order and with its reader draining. A ratio is taken within a
round, and a run counts only if its trace holds every event.

A shared host's CPUs change between faster and slower states, which a bare read of the clock hardly feels. So a fixed
sum is timed before each burst, while the tracer rests. A burst is in a state if the sums before and after it both are.
The fast state is the fastest that this run saw, and a state that few rounds met gets no ratio.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import quantiles

from figures import Figure, Target, ratios
from floor import FLOOR, run_on_floor
from lttng_daemon import LttngDaemon, lttng_daemon
from programs import Programs
from seatrace_daemon import SeatraceDaemon, seatrace_daemon
from tracer import Recording, Tracer, discard
from tracy_client import TracyClient, tracy_if_built
from workload import Burst, Workload, median_ns

# A burst fits every tracer's buffers, and is long enough that its reader drains while it runs.
ROUNDS = {Workload(8, 1_000_000): 15, Workload(6, 1_000_000, "irregular"): 11}
OURS, LTTNG, TRACY = SeatraceDaemon.name, LttngDaemon.name, TracyClient.name
# LTTng-UST takes longer than the others together, and is far from them.
ROUNDS_WITH_LTTNG = 5
# As multiples of the sum's time at its fastest.
FAST_UP_TO, SLOW_FROM = 1.15, 1.25
FEWEST_ROUNDS_IN_A_STATE = 5

# The targets, by workload and tracer.
OF_FLOOR = {"tight": Target("at most", 1.15), "irregular": Target("at most", 1.5)}
THREAD_CHEAPER = {("tight", TRACY): Target("at least", 1.25), ("irregular", TRACY): Target("at least", 1.25)}
CPU_CHEAPER = {("irregular", LTTNG): Target("at least", 4)}
SIZE = {("tight", OURS): Target("at most", 1.5)}
SIZE_SHARE = {"irregular": Target("at most", 0.25)}

Trials = dict[str, list[Recording]]


def _take_turns(programs: Programs, tracers: Sequence[Tracer], workload: Workload) -> tuple[Trials, list[list[Burst]]]:
    trials: Trials = {tracer.name: [] for tracer in tracers}
    floor, shuffler = [], random.Random(1)
    for number in range(ROUNDS[workload]):
        turns = [None, *(tracer for tracer in tracers if tracer.name != LTTNG or number < ROUNDS_WITH_LTTNG)]
        for tracer in shuffler.sample(turns, len(turns)):
            if tracer is None:
                floor.append(run_on_floor(programs, workload))
            else:
                trials[tracer.name].append(recording := tracer.record(workload))
                discard(recording.path)
    return trials, floor


def _beside_peers(
    subject: str, ns: dict[str, list[float]], shape: str, targets: dict[tuple[str, str], Target]
) -> list[Figure]:
    return [Figure(f"{subject}, {name}", "ns", samples) for name, samples in ns.items()] + [
        Figure(f"{subject}, cheaper than {name}", "times", ratios(theirs, ns[OURS][: len(theirs)]), targets.get((shape, name)))
        for name, theirs in ns.items()
        if name != OURS
    ]


def _state_figures(ours: list[list[Burst]], floor: list[list[Burst]]) -> list[Figure]:
    fastest_ns = quantiles((burst.arithmetic_ns for run in ours + floor for burst in run), n=50)[0]
    states: dict[str, Callable[[Burst], bool]] = {
        "fast": lambda burst: burst.arithmetic_ns <= FAST_UP_TO * fastest_ns,
        "slow": lambda burst: burst.arithmetic_ns >= SLOW_FROM * fastest_ns,
    }
    figures = []
    for state, is_in in states.items():
        rounds = [
            [[burst for burst, following in pairwise(run) if is_in(burst) and is_in(following)] for run in pair]
            for pair in zip(ours, floor, strict=True)
        ]
        samples = [median_ns(own) / median_ns(least) for own, least in rounds if own and least]
        figures.append(Figure(f"rounds that met the {state} state", "", [len(samples)]))
        if len(samples) >= FEWEST_ROUNDS_IN_A_STATE:
            figures.append(Figure(f"traced thread in the {state} state", "times the floor", samples, OF_FLOOR["tight"]))
    return figures


def _compare(programs: Programs, tracers: Sequence[Tracer], workload: Workload) -> list[Figure]:
    trials, floor = _take_turns(programs, tracers, workload)
    shape, floor_ns = workload.shape, [median_ns(run) for run in floor]
    thread_ns = {name: [each.event_ns for each in recordings] for name, recordings in trials.items()}
    cpu_ns = {name: [each.cpu_ns_per_event for each in recordings] for name, recordings in trials.items()}
    sizes = {name: [each.bytes_per_event for each in trials[name][:ROUNDS_WITH_LTTNG]] for name in (OURS, LTTNG)}
    figures = [
        Figure(f"traced thread, {FLOOR}", "ns", floor_ns),
        *_beside_peers("traced thread", thread_ns, shape, THREAD_CHEAPER),
        Figure("traced thread", "times the floor", ratios(thread_ns[OURS], floor_ns), OF_FLOOR[shape]),
        *(_state_figures([each.bursts for each in trials[OURS]], floor) if shape == "tight" else []),
        *_beside_peers("all CPU", cpu_ns, shape, CPU_CHEAPER),
        *(Figure(f"size, {name}", "bytes", samples, SIZE.get((shape, name))) for name, samples in sizes.items()),
        Figure(f"size, share of {LTTNG}'s", "", ratios(sizes[OURS], sizes[LTTNG]), SIZE_SHARE.get(shape)),
    ]
    return [replace(figure, name=f"{workload.title}: {figure.name}") for figure in figures]


def measure(programs: Programs) -> list[Figure]:
    with seatrace_daemon(programs) as seatrace, lttng_daemon(programs) as lttng, tracy_if_built(programs) as tracy:
        return [figure for workload in ROUNDS for figure in _compare(programs, [seatrace, *tracy, lttng], workload)]
