"""The driver's side of workloads/workload.h."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from processes import BenchError, Command, Launcher


@dataclass(frozen=True)
class Burst:
    event_ns: float
    tsc_read_ns: float
    untraced_ns: float
    arguments: float
    # The time of a fixed sum just before the burst, which says how fast the processor was.
    arithmetic_ns: float

    @property
    def tsc_reads_per_event(self) -> float:
        return self.event_ns / self.tsc_read_ns


def parse_burst(line: str | bytes) -> Burst:
    return Burst(*map(float, line.split()))


def median_ns(bursts: Iterable[Burst]) -> float:
    return median(burst.event_ns for burst in bursts)


@dataclass(frozen=True)
class Workload:
    """An event is a task's begin, with its argument if it has one, a task's end, or a value of a counter."""

    bursts: int
    events_per_burst: int
    shape: Literal["tight", "irregular"] = "tight"

    @property
    def title(self) -> str:
        return "tight loop" if self.shape == "tight" else self.shape

    @property
    def events(self) -> int:
        return self.bursts * self.events_per_burst

    @property
    def program(self) -> str:
        return f"bench_{self.shape}_itt"

    @property
    def arguments(self) -> list[str]:
        return [str(self.bursts), str(self.events_per_burst)]

    def cut_to(self, events: int) -> "Workload":
        return replace(self, bursts=events // self.events_per_burst)

    def run(self, launcher: Launcher, program: Command) -> list[Burst]:
        lines = launcher.output([*program, *self.arguments]).splitlines()
        if len(lines) != self.bursts:
            raise BenchError(f"{program[-1]} reported {len(lines)} of {self.bursts} bursts")
        return [parse_burst(line) for line in lines]


# A burst fits either tracer's buffers, and is long enough that its reader drains while it runs.
BURSTS = Workload(bursts=20, events_per_burst=200_000)
