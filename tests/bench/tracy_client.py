"""Tracy's client, a peer that Seatrace is compared with.

The workloads inline its macros (workloads/tracers/tracy.h), with its sampling and system tracing off. Neither Debian
nor conda-forge has its server, so workloads/tracy/reader.cpp drains it over loopback and only counts the events. Its
traced thread thus does what it always does, but its figure for all CPU is a lower bound, and there is no file.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from processes import Launcher
from programs import Programs
from tracer import Trace, Tracer
from workload import Burst, Workload

READER = "bench_tracy_reader"


@dataclass(frozen=True)
class TracyClient(Tracer):
    workloads: Path
    count_file: Path

    name = "Tracy"
    pid = None
    counts_arguments = True

    def start(self) -> str:
        return self.name

    def run(self, workload: Workload) -> list[Burst]:
        program = self.workloads / f"bench_{workload.shape}_tracy"
        return workload.run(Launcher(), [self.workloads / READER, self.count_file, program])

    def end(self, session: str) -> None:
        """The reader has ended with the program."""

    def read(self, session: str) -> Trace:
        return Trace(self.count_file, int(self.count_file.read_text()), 0)


@contextmanager
def tracy_if_built(programs: Programs) -> Iterator[list[Tracer]]:
    if not (programs.workloads / READER).exists():
        print("\nNOT MEASURED: Tracy; ./dev bench gets it if micromamba is on the PATH", file=sys.stderr)
        yield []
        return
    with tempfile.NamedTemporaryFile(prefix="tracy-bench-") as count_file:
        yield [TracyClient(programs.workloads, Path(count_file.name))]
