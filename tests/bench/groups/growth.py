"""What real programs make without end, at one and at ten times a size: CPU time must follow, and memory stay small."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target
from joins import JOINS
from machine import CpuMeter, cpu_seconds, sampling_anonymous_memory
from processes import Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon

LINEAR = Target("at most", 12)
RING = ["--ring", "1M"]
SLICES, JOINED_THREADS = 100_000, 2
QUIET_THREADS, QUIET_TASKS, QUIET_MS = 2000, 4, 400


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    memory_mib: float
    file_bytes: int = 0


@dataclass(frozen=True)
class Case:
    subject: str
    scenario: str
    size: int
    options: Sequence[str] = ()
    most_mib: float | None = 128
    arguments: Sequence[int] = ()


CASES = [
    Case("a queue of ids", "queue", 1_000_000, most_mib=None),
    Case("distinct stacks", "stacks", 10_000, ["--stacks"]),
    Case("metadata on an open task in a ring", "metadata", 100_000, RING),
    Case("open tasks in a ring", "open_tasks", 20_000, RING),
]
QUIET = Case(f"tasks of each of {QUIET_THREADS:,} quiet threads", "quiet", QUIET_TASKS, arguments=[QUIET_THREADS, QUIET_MS])


def _daemon_usage(programs: Programs, case: Case, size: int, copy: Path | None = None) -> Usage:
    """Fails if an event is lost."""
    with seatrace_daemon(programs) as seatrace:
        seatrace.seactl("start", "bench", "--overflow", "wait", *case.options)
        with sampling_anonymous_memory(seatrace.pid) as samples_mib:
            arguments = map(str, [size, *case.arguments])
            seatrace.seactl("run", "--", str(programs.workloads / "bench_growth"), case.scenario, *arguments)
            seatrace.end("bench")
        usage = Usage(cpu_seconds(seatrace.pid), max(samples_mib), seatrace.read("bench").size_bytes)
        if copy:
            seatrace.seactl("export", "bench", "-o", str(copy))
        return usage


def _figures(subject: str, size: int, small: Usage, large: Usage, most_mib: float | None = None) -> list[Figure]:
    return [
        Figure(f"{subject}, CPU, {10 * size:,}", "s", [large.cpu_s]),
        Figure(f"{subject}, CPU, growth from {size:,}", "x", [large.cpu_s / small.cpu_s], LINEAR),
        Figure(f"{subject}, memory", "MiB", [large.memory_mib], Target("at most", most_mib) if most_mib else None),
    ]


def _recording(programs: Programs, case: Case) -> list[Figure]:
    small, large = (_daemon_usage(programs, case, size) for size in (case.size, 10 * case.size))
    figures = _figures(f"{case.subject}, daemon", case.size, small, large, case.most_mib)
    if case.options == RING:
        figures.append(Figure(f"{case.subject}, file", "MiB", [large.file_bytes / (1 << 20)], Target("at most", 1.5)))
    return figures


def _command_usage(programs: Programs, *arguments: str | Path) -> Usage:
    meter = CpuMeter(None)
    peak_kib = int(Launcher().output([programs.peak_rss, programs.seactl, *arguments]))
    return Usage(meter.command_seconds(), peak_kib / 1024)


def _quiet_figures(programs: Programs, paths: Sequence[Path], small: Usage, large: Usage) -> list[Figure]:
    added_tasks = 9 * QUIET_TASKS * QUIET_THREADS
    task_bytes = (large.file_bytes - small.file_bytes) / added_tasks
    short, long = (_command_usage(programs, "report", path) for path in paths)
    return [
        *_figures(f"{QUIET.subject}, daemon", QUIET.size, small, large, QUIET.most_mib),
        Figure(f"{QUIET.subject}, file, for each further task", "bytes", [task_bytes], Target("at most", 16)),
        *_figures(f"{QUIET.subject}, report", QUIET.size, short, long),
    ]


def _joins(programs: Programs, folder: Path) -> list[Figure]:
    paths = {slices: folder / f"{slices}.seadb" for slices in (SLICES, 10 * SLICES)}
    for slices, path in paths.items():
        requests = slices // 4 // JOINED_THREADS
        Launcher().output([programs.workloads / "bench_write_requests", path, str(requests), str(JOINED_THREADS)])
    figures = []
    for subject, query in JOINS.items():
        small, large = (_command_usage(programs, "query", path, query) for path in paths.values())
        figures += _figures(f"slices joined to {subject}", SLICES, small, large)
    return figures


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder, ThreadPoolExecutor(max_workers=1) as pool:
        # The quiet threads mostly sleep, so they run beside the other recordings.
        paths = [Path(folder, f"quiet{times}.seadb") for times in (1, 10)]
        quiet = pool.map(lambda times, path: _daemon_usage(programs, QUIET, times * QUIET.size, path), (1, 10), paths)
        figures = [figure for case in CASES for figure in _recording(programs, case)]
        return figures + _quiet_figures(programs, paths, *quiet) + _joins(programs, Path(folder))
