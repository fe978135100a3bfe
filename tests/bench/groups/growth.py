"""What real programs make without end, at one and at ten times a size: CPU time must follow, and memory stay small.

A machine's speed drifts by more than the target leaves room for, so the two sizes run in turns, and the median counts.
"""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target, ratios
from joins import JOINS
from machine import CpuMeter, cpu_seconds, sampling_anonymous_memory
from processes import Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon

LINEAR = Target("at most", 12)
TRIALS = 3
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
    trials: int = TRIALS


CASES = [
    Case("a queue of ids", "queue", 1_000_000, most_mib=None, trials=1),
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


def _in_turns(usage: Callable[[int], Usage], size: int, trials: int = TRIALS) -> list[tuple[Usage, Usage]]:
    return [(usage(size), usage(10 * size)) for _ in range(trials)]


def _figures(subject: str, size: int, trials: Sequence[tuple[Usage, Usage]], most_mib: float | None = None) -> list[Figure]:
    small_s, large_s = [small.cpu_s for small, _ in trials], [large.cpu_s for _, large in trials]
    peak_mib = max(large.memory_mib for _, large in trials)
    return [
        Figure(f"{subject}, CPU, {10 * size:,}", "s", large_s),
        Figure(f"{subject}, CPU, growth from {size:,}", "x", ratios(large_s, small_s), LINEAR),
        Figure(f"{subject}, memory", "MiB", [peak_mib], Target("at most", most_mib) if most_mib else None),
    ]


def _recording(programs: Programs, case: Case) -> list[Figure]:
    trials = _in_turns(lambda size: _daemon_usage(programs, case, size), case.size, case.trials)
    figures = _figures(f"{case.subject}, daemon", case.size, trials, case.most_mib)
    if case.options == RING:
        file_mib = max(large.file_bytes for _, large in trials) / (1 << 20)
        figures.append(Figure(f"{case.subject}, file", "MiB", [file_mib], Target("at most", 1.5)))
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
        *_figures(f"{QUIET.subject}, daemon", QUIET.size, [(small, large)], QUIET.most_mib),
        Figure(f"{QUIET.subject}, file, for each further task", "bytes", [task_bytes], Target("at most", 16)),
        *_figures(f"{QUIET.subject}, report", QUIET.size, [(short, long)]),
    ]


def _joins(programs: Programs, folder: Path) -> list[Figure]:
    paths = {slices: folder / f"{slices}.seadb" for slices in (SLICES, 10 * SLICES)}
    for slices, path in paths.items():
        requests = slices // 4 // JOINED_THREADS
        Launcher().output([programs.workloads / "bench_write_requests", path, str(requests), str(JOINED_THREADS)])
    figures = []
    for subject, query in JOINS.items():
        trials = _in_turns(lambda slices: _command_usage(programs, "query", paths[slices], query), SLICES)
        figures += _figures(f"slices joined to {subject}", SLICES, trials)
    return figures


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder, ThreadPoolExecutor(max_workers=1) as pool:
        # The quiet threads mostly sleep, so they run beside the other recordings.
        paths = [Path(folder, f"quiet{times}.seadb") for times in (1, 10)]
        quiet = pool.map(lambda times, path: _daemon_usage(programs, QUIET, times * QUIET.size, path), (1, 10), paths)
        figures = [figure for case in CASES for figure in _recording(programs, case)]
        return figures + _quiet_figures(programs, paths, *quiet) + _joins(programs, Path(folder))
