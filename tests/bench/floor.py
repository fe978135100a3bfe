"""The floor collector, workloads/collectors/floor.c: each ITT call only reads the clock and stores a word.

No collector can cost less, on any machine and in any state of it, so it is the unit of the targets. A floor event is
what an event of the tight loop costs with it.
"""

from processes import Launcher
from programs import Programs
from workload import Burst, Workload, median_ns

FLOOR = "floor"


def floor_launcher(programs: Programs) -> Launcher:
    return Launcher().with_collector(programs.workloads / "bench_floor.so")


def run_on_floor(programs: Programs, workload: Workload) -> list[Burst]:
    return workload.run(floor_launcher(programs), [programs.workloads / workload.program])


def floor_event_ns(programs: Programs) -> float:
    return median_ns(run_on_floor(programs, Workload(bursts=5, events_per_burst=200_000)))
