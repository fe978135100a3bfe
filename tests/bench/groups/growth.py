"""What real programs make without end, at one and at ten times a size: CPU time must follow, and memory stay small."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target
from machine import CpuMeter, cpu_seconds, sampling_anonymous_memory
from processes import BenchError, Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon

LINEAR = Target("at most", 12)
RING = ["--ring", "1M"]
NAMES = 100_000
CHILDREN = "SELECT count(*), count(c.id) FROM slice p LEFT JOIN slice c ON c.parent_id = p.id"
WITHIN = "SELECT count(*) FROM slice p JOIN slice c ON c.utid = p.utid AND c.ts BETWEEN p.ts AND p.ts + p.dur"


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    memory_mib: float
    file_mib: float = 0


@dataclass(frozen=True)
class Case:
    subject: str
    scenario: str
    size: int
    options: Sequence[str] = ()
    most_mib: float | None = 128


CASES = [
    Case("unique names", "names", NAMES),
    Case("unique names in a ring", "names", NAMES, RING),
    Case("a queue of ids", "queue", 1_000_000, most_mib=None),
    Case("distinct stacks", "stacks", 10_000, ["--stacks"]),
    Case("metadata on an open task in a ring", "metadata", 100_000, RING),
    Case("open tasks in a ring", "open_tasks", 20_000, RING),
]


def _daemon_usage(programs: Programs, case: Case, size: int) -> Usage:
    """Fails if an event is lost."""
    with seatrace_daemon(programs) as seatrace:
        seatrace.seactl("start", "bench", "--overflow", "wait", *case.options)
        with sampling_anonymous_memory(seatrace.pid) as samples_mib:
            seatrace.seactl("run", "--", str(programs.workloads / "bench_growth"), case.scenario, str(size))
            seatrace.end("bench")
        seatrace.read("bench")
        return Usage(cpu_seconds(seatrace.pid), max(samples_mib), seatrace.info("bench")["size_bytes"] / (1 << 20))


def _figures(subject: str, size: int, small: Usage, large: Usage, most_mib: float | None) -> list[Figure]:
    return [
        Figure(f"{subject}, CPU, {10 * size:,}", "s", [large.cpu_s]),
        Figure(f"{subject}, CPU, growth from {size:,}", "x", [large.cpu_s / small.cpu_s], LINEAR),
        Figure(f"{subject}, memory", "MiB", [large.memory_mib], Target("at most", most_mib) if most_mib else None),
    ]


def _recording(programs: Programs, case: Case) -> list[Figure]:
    small, large = (_daemon_usage(programs, case, size) for size in (case.size, 10 * case.size))
    figures = _figures(f"{case.subject}, daemon", case.size, small, large, case.most_mib)
    if case.options == RING:
        figures.append(Figure(f"{case.subject}, file", "MiB", [large.file_mib], Target("at most", 1.5)))
    return figures


def _record(programs: Programs, path: Path, scenario: str, size: int) -> Path:
    program = programs.workloads / "bench_growth"
    Launcher().output([programs.seactl, "record", "--sample=off", "-o", path, "--", program, scenario, str(size)])
    if Launcher().output([programs.seactl, "query", path, "SELECT * FROM loss"]):
        raise BenchError(f"recording {scenario} lost events")
    return path


def _command_usage(programs: Programs, *arguments: str | Path) -> Usage:
    meter = CpuMeter(None)
    peak_kib = int(Launcher().output([programs.peak_rss, programs.seactl, *arguments]))
    return Usage(meter.command_seconds(), peak_kib / 1024)


def _reading(programs: Programs, folder: Path) -> list[Figure]:
    figures = []
    named = [_record(programs, folder / f"names{size}.seadb", "names", size) for size in (NAMES, 10 * NAMES)]
    for subject, options in [("report", list[str]()), ("report --group-numbers", ["--group-numbers"])]:
        small, large = (_command_usage(programs, "report", path, "--limit=50", *options) for path in named)
        figures += _figures(f"unique names, {subject}", NAMES, small, large, 256)
    small, large = (_command_usage(programs, "diff", path, path, "--limit=50") for path in named)
    figures += _figures("unique names, diff", NAMES, small, large, 512)

    # Two threads, with one child for each parent on average.
    slices = 100_000
    nested = [_record(programs, folder / f"{size}.seadb", "families", size // 4) for size in (slices, 10 * slices)]
    for subject, query in {"slices joined to their children": CHILDREN, "joined by thread and time": WITHIN}.items():
        small, large = (_command_usage(programs, "query", path, query) for path in nested)
        figures += _figures(subject, slices, small, large, None)
    return figures


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder:
        return [*(figure for case in CASES for figure in _recording(programs, case)), *_reading(programs, Path(folder))]
