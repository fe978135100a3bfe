"""The instructions that an event takes on the traced thread beyond the floor collector's, as callgrind counts them.

The count is the same on a busy machine. It is the difference between a long run and a short one, inside the
workload's loop, which leaves out all that happens once.
"""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from figures import Figure, Target
from floor import floor_launcher
from processes import BenchError, Command, Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import Workload

EVENTS = 200_000
# With the function that has its loop, and its target.
WORKLOADS = [
    (Workload(1, EVENTS), "emit*", Target("at most", 25)),
    (Workload(1, EVENTS, "irregular"), "time_share*", None),
]


def _count(launcher: Launcher, wrapper: Command, program: Path, workload: Workload, loop: str) -> tuple[int, int]:
    """Returns the instructions, and the events and arguments that were emitted."""
    with tempfile.NamedTemporaryFile("r", prefix="callgrind-bench-") as profile:
        callgrind = ["valgrind", "--tool=callgrind", f"--toggle-collect={loop}", f"--callgrind-out-file={profile.name}"]
        [burst] = workload.run(launcher, [*wrapper, *callgrind, program])
        total = re.search(r"^summary: ([1-9]\d*)", profile.read(), re.MULTILINE)
    if not total:
        raise BenchError(f"callgrind counted nothing in {loop} of {program}")
    return int(total[1]), workload.events + round(burst.arguments)


def measure(programs: Programs) -> list[Figure]:
    figures = []
    with seatrace_daemon(programs) as seatrace:
        for short, loop, target in WORKLOADS:
            program, beyond_floor = programs.workloads / short.program, []
            for workload in (short, replace(short, events_per_burst=2 * EVENTS)):
                session = seatrace.start()
                ours, emitted = _count(seatrace.launcher, [programs.seactl, "run", "--"], program, workload, loop)
                seatrace.end(session)
                seatrace.read_whole(session, emitted)
                beyond_floor.append(ours - _count(floor_launcher(programs), [], program, workload, loop)[0])
            each = (beyond_floor[1] - beyond_floor[0]) / EVENTS
            figures.append(Figure(f"{short.title}: beyond the floor", "instructions", [each], target))
    return figures
