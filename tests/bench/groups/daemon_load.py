"""A billion events from one thread as fast as it can, with default settings: losses, CPU time and memory.

The daemon's memory leaves out the rings, which it shares.
"""

from dataclasses import dataclass

from figures import Figure, Target, memory_figures
from floor import floor_event_ns
from machine import CpuMeter, sampling_anonymous_memory
from processes import BenchError
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import Workload

TRIALS = 2
EVENTS = 1_000_000_000


@dataclass(frozen=True)
class Load:
    lost: int
    event_ns: float
    daemon_floor_events: float
    all_floor_events: float
    peak_mib: float


def _record(programs: Programs, events: int) -> Load:
    # A new daemon each time, so that no peak is inherited.
    with seatrace_daemon(programs) as seatrace:
        floor_before_ns = floor_event_ns(programs)
        session = seatrace.start("drop")
        meter = CpuMeter(seatrace.pid)
        with sampling_anonymous_memory(seatrace.pid) as samples_mib:
            [burst] = seatrace.run(Workload(bursts=1, events_per_burst=events))
            info = seatrace.stop(session)
        daemon_ns, program_ns = 1e9 * meter.background_seconds(), 1e9 * meter.command_seconds() - burst.untraced_ns
    if info["events"] + info["lost"] != events:
        raise BenchError(f"the session accounts for {info['events']} + {info['lost']} of {events} events")
    # Per event stored, as a dropped one is cheap.
    floor_ns = info["events"] * (floor_before_ns + floor_event_ns(programs)) / 2
    all_ns = daemon_ns + program_ns
    return Load(info["lost"], burst.event_ns, daemon_ns / floor_ns, all_ns / floor_ns, max(samples_mib))


def measure(programs: Programs) -> list[Figure]:
    short, long = [], []
    for _ in range(TRIALS):
        short.append(_record(programs, EVENTS // 10))
        long.append(_record(programs, EVENTS))
    peaks_mib = [[load.peak_mib for load in loads] for loads in (short, long)]
    subject = f"{EVENTS / 1e6:g} M events at full speed"
    return [
        Figure(f"{subject}: lost in all trials", "events", [sum(load.lost for load in long)], Target("at most", 0)),
        Figure(f"{subject}: rate", "M events/s", [1000 / load.event_ns for load in long]),
        Figure(f"{subject}: daemon's CPU", "floor events", [load.daemon_floor_events for load in long]),
        Figure(f"{subject}: all CPU", "floor events", [load.all_floor_events for load in long], Target("at most", 2)),
        *memory_figures("daemon memory", EVENTS // 10, *peaks_mib),
    ]
