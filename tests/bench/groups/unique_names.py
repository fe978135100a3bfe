"""Names that are used once, at one and at ten times a size: recording, forking after them, and reading them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target
from machine import CpuMeter, cpu_seconds, sampling_anonymous_memory
from processes import Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon

LINEAR = Target("at most", 12)
NAMES = 100_000
SIZES = (NAMES, 10 * NAMES)
TEXT_BYTES = len("aten::addmm, seq = 500000, op_id = 500000")
RING = ("--ring", "1M")
EXPORTS = {"JSON": "json", "Perfetto": "perfetto"}


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    memory_mib: float


@dataclass(frozen=True)
class Recording:
    daemon: Usage
    printed: int  # the program's last line
    file_mib: float


def _record(programs: Programs, scenario: list[str], options: tuple[str, ...], copy: Path | None = None) -> Recording:
    """Fails if an event or a name is lost."""
    with seatrace_daemon(programs) as seatrace:
        seatrace.seactl("start", "bench", "--overflow", "wait", *options)
        with sampling_anonymous_memory(seatrace.pid) as samples_mib:
            output = seatrace.seactl("run", "--", str(programs.workloads / "bench_unique_names"), *scenario)
            seatrace.end("bench")
        daemon = Usage(cpu_seconds(seatrace.pid), max(samples_mib))
        file_mib = seatrace.read("bench").size_bytes / (1 << 20)
        if copy:
            seatrace.seactl("export", "bench", "-o", str(copy))
        return Recording(daemon, int(output.split()[-1]) if output else 0, file_mib)


def _figures(subject: str, small: Usage, large: Usage, most_mib: float, most_s: float | None = None) -> list[Figure]:
    return [
        Figure(f"{subject}, CPU, {SIZES[1]:,}", "s", [large.cpu_s], Target("at most", most_s) if most_s else None),
        Figure(f"{subject}, CPU, growth from {NAMES:,}", "x", [large.cpu_s / small.cpu_s], LINEAR),
        Figure(f"{subject}, memory", "MiB", [large.memory_mib], Target("at most", most_mib)),
    ]


def _recording(programs: Programs, paths: list[Path]) -> list[Figure]:
    small, large = (_record(programs, ["itt", str(size)], (), path) for size, path in zip(SIZES, paths))
    small_ring, ring = (_record(programs, ["regions", str(size)], RING) for size in SIZES)
    return [
        *_figures("daemon", small.daemon, large.daemon, 128),
        *_figures("daemon with a ring of 1M", small_ring.daemon, ring.daemon, 128),
        Figure("that ring's file", "MiB", [ring.file_mib], Target("at most", 1.5)),
        Figure("program, each ITT name beside its text", "B", [large.printed - TEXT_BYTES], Target("at most", 72)),
        Figure("program, each name of seatrace.h", "B", [ring.printed], Target("at most", 1)),
    ]


def _forking(programs: Programs) -> list[Figure]:
    subject = "a fork, two tasks and the child's end after {:,} names"
    return [
        Figure(subject.format(size), "ms", [_record(programs, ["forks", str(size), "2"], ()).printed / 1e6], Target("at most", 2))
        for size in (10, *SIZES)
    ]


def _usage(programs: Programs, *arguments: str | Path) -> Usage:
    meter = CpuMeter(None)
    peak_kib = int(Launcher().output([programs.peak_rss, programs.seactl, *arguments]))
    return Usage(meter.command_seconds(), peak_kib / 1024)


def _reading(programs: Programs, paths: list[Path], few_names: Path) -> list[Figure]:
    figures = []
    for rows, limit in [("50 rows", "--limit=50"), ("every row", "--limit=0")]:
        small, large = (_usage(programs, "report", path, limit) for path in paths)
        figures += _figures(f"report, {rows}", small, large, 256, 2)
        small, large = (_usage(programs, "diff", path, path, limit) for path in paths)
        figures += _figures(f"diff, {rows}", small, large, 512, 4)
    for title, name in EXPORTS.items():
        output = few_names.with_name("export")
        few, many = (_usage(programs, "export", path, "-f", name, "-o", output).cpu_s for path in (few_names, paths[1]))
        figures.append(Figure(f"export, {title}, CPU beside that with 10 names", "x", [many / few], Target("at most", 3)))
    return figures


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder:
        paths = [Path(folder, f"{size}.seadb") for size in SIZES]
        few_names = Path(folder, "few.seadb")
        _record(programs, ["recurring", str(SIZES[1]), "10"], (), few_names)
        return [*_recording(programs, paths), *_forking(programs), *_reading(programs, paths, few_names)]
