"""What the benchmark asks of every tracer."""

import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from machine import CpuMeter
from processes import BenchError
from workload import Burst, Workload, median_ns


@dataclass(frozen=True)
class Trace:
    path: Path
    events: int
    size_bytes: int


@dataclass(frozen=True)
class Recording:
    """Its file lasts as long as the tracer."""

    workload: Workload
    bursts: list[Burst]
    path: Path
    size_bytes: int
    # All that tracing cost: in the program, in the tracer's own processes and in the kernel.
    cpu_ns: float

    @property
    def event_ns(self) -> float:
        return median_ns(self.bursts)

    @property
    def cpu_ns_per_event(self) -> float:
        return self.cpu_ns / self.workload.events

    @property
    def bytes_per_event(self) -> float:
        return self.size_bytes / self.workload.events


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def discard(trace: Path) -> None:
    """LTTng leaves its folder to the kernel, which would write it to the disk in another tracer's turn."""
    if trace.is_dir():
        shutil.rmtree(trace)


class Tracer(ABC):
    name: str
    # Of the server that outlives its sessions, if there is one.
    pid: int | None
    # Whether a trace counts an argument as an event of its own.
    counts_arguments: ClassVar[bool] = False

    @abstractmethod
    def start(self) -> str:
        """Returns the session's name."""

    @abstractmethod
    def run(self, workload: Workload) -> list[Burst]: ...

    @abstractmethod
    def end(self, session: str) -> None:
        """Returns once the trace is complete."""

    @abstractmethod
    def read(self, session: str) -> Trace: ...

    def read_whole(self, session: str, emitted: int) -> Trace:
        """Fails unless the trace holds every event."""
        trace = self.read(session)
        if trace.events != emitted:
            raise BenchError(f"{self.name} stored {trace.events} of {emitted} events")
        return trace

    def record(self, workload: Workload) -> Recording:
        return self._record(self.start(), workload)

    def _record(self, session: str, workload: Workload) -> Recording:
        meter = CpuMeter(self.pid)
        bursts = self.run(workload)
        self.end(session)
        cpu_ns = 1e9 * (meter.command_seconds() + meter.background_seconds())
        emitted = workload.events + self.counts_arguments * round(sum(burst.arguments for burst in bursts))
        trace = self.read_whole(session, emitted)
        return Recording(workload, bursts, trace.path, trace.size_bytes, cpu_ns - sum(b.untraced_ns for b in bursts))
