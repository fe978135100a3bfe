"""A ring's disk and memory over a billion events, and what each way of keeping less costs the daemon."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target, memory_figures
from machine import cpu_seconds, sampling_anonymous_memory
from processes import BenchError
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import Workload

RING_MIB = 16
RING = ["--ring", f"{RING_MIB}M"]
EVENTS = 100_000_000
COST_EVENTS = 50_000_000
TRIALS = 3
DISK_SAMPLE_INTERVAL_S = 0.01
MODES = {
    "--ring": RING,
    "--ring and --trigger": [*RING, "--trigger", "*>1h"],
    "--aggregate": ["--aggregate"],
    "--min-duration": ["--min-duration", "1ms"],
}


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    memory_mib: float
    disk_mib: float


def _folder_mib(folder: Path) -> float:
    size = 0
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size / (1 << 20)


def _record(programs: Programs, options: Sequence[str], events: int) -> Usage:
    """Fails unless the ledger has every event, and none as lost. Memory and disk are peaks, the log included."""
    with seatrace_daemon(programs) as seatrace, ThreadPoolExecutor(max_workers=1) as pool:

        def seactl(*arguments: str) -> str:
            return seatrace.launcher.output([programs.seactl, *arguments])

        seactl("start", "bench", "--overflow", "wait", *options)
        folder = Path(json.loads(seactl("info", "bench", "--json"))["path"]).parent
        disk_mib = 0.0
        with sampling_anonymous_memory(seatrace.pid) as samples_mib:
            running = pool.submit(seatrace.run, Workload(bursts=1, events_per_burst=events))
            while wait([running], DISK_SAMPLE_INTERVAL_S).not_done:
                disk_mib = max(disk_mib, _folder_mib(folder))
            running.result()
            seactl("stop", "bench")
        counted = int(seactl("query", "bench", "SELECT sum(stored + folded + evicted) FROM ledger"))
        if counted != events:
            raise BenchError(f"with {' '.join(options)}, the ledger has {counted} of {events} events")
        return Usage(cpu_seconds(seatrace.pid), max(samples_mib), disk_mib)


def _flatness(programs: Programs) -> list[Figure]:
    short, long = _record(programs, RING, EVENTS), _record(programs, RING, 10 * EVENTS)
    subject = f"ring of {RING_MIB} MiB"
    return [
        *memory_figures(f"{subject}, daemon memory", EVENTS, [short.memory_mib], [long.memory_mib]),
        Figure(f"{subject}, disk, {EVENTS / 1e6:g} M events", "MiB", [short.disk_mib]),
        Figure(f"{subject}, disk, {10 * EVENTS / 1e6:g} M events", "MiB", [long.disk_mib]),
        Figure(f"{subject}, disk, growth", "x", [long.disk_mib / short.disk_mib], Target("at most", 1.1)),
    ]


def _costs(programs: Programs) -> list[Figure]:
    ratios: dict[str, list[float]] = {mode: [] for mode in MODES}
    for _ in range(TRIALS):
        plain = _record(programs, [], COST_EVENTS)
        for mode, options in MODES.items():
            ratios[mode].append(_record(programs, options, COST_EVENTS).cpu_s / plain.cpu_s)
    return [Figure(f"daemon CPU with {mode}", "x plain recording", samples) for mode, samples in ratios.items()]


def measure(programs: Programs) -> list[Figure]:
    return [*_flatness(programs), *_costs(programs)]
