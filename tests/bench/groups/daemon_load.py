"""The daemon's CPU time, memory and file size while one thread emits as fast as it can."""

from dataclasses import dataclass
from statistics import median

from figures import Figure, Target, memory_figures
from machine import cpu_seconds, sampling_anonymous_memory
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import Workload

TRIALS = 3
EVENTS = 20_000_000
TSC_CALIBRATION = Workload(bursts=9, events_per_burst=8)


@dataclass(frozen=True)
class Load:
    cpu_ns_per_event: float
    tsc_read_ns: float
    bytes_per_event: float
    peak_mib: float


def _record(programs: Programs, events: int) -> Load:
    # A new daemon each time, so that no peak is inherited.
    with seatrace_daemon(programs) as seatrace:
        tsc_read_ns = median(burst.tsc_read_ns for burst in seatrace.run(TSC_CALIBRATION))
        cpu_before_s = cpu_seconds(seatrace.pid)
        with sampling_anonymous_memory(seatrace.pid) as samples_mib:
            recording = seatrace.record(Workload(bursts=1, events_per_burst=events), "wait")
        cpu_ns = (cpu_seconds(seatrace.pid) - cpu_before_s) * 1e9
    return Load(cpu_ns / events, tsc_read_ns, recording.size_bytes / events, max(samples_mib))


def measure(programs: Programs) -> list[Figure]:
    short, long = [], []
    for _ in range(TRIALS):
        short.append(_record(programs, EVENTS))
        long.append(_record(programs, 10 * EVENTS))
    cpu_in_tsc_reads = [load.cpu_ns_per_event / load.tsc_read_ns for load in long]
    return [
        Figure("daemon CPU per event", "ns", [load.cpu_ns_per_event for load in long]),
        Figure("daemon CPU per event", "TSC reads", cpu_in_tsc_reads, Target("at most", 2.5)),
        Figure("session size per event", "bytes", [load.bytes_per_event for load in long], Target("at most", 2)),
        *memory_figures("daemon memory", EVENTS, [load.peak_mib for load in short], [load.peak_mib for load in long]),
    ]
