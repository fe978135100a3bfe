"""Imports beside the formats' own readers: Perfetto's trace processor, in its WebAssembly build, and `perf script`."""

import os
import resource
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from figures import Figure, Target, ratios
from processes import BenchError, Command, Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import BURSTS

TRIALS = 3
MEMORY = Target("at most", 256)
EVENTS = 600_000
PERFETTO = Path(__file__).parents[2] / "tools/perfetto_query.js"
PERF_SECONDS = 0.6
# Python, with stacks of some depth in a real program.
BUSY = """import json, sys, time
end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    json.loads(json.dumps([{str(i): sorted(range(i), key=str)} for i in range(100)]))"""


def _cpu_seconds(launcher: Launcher, command: Command) -> float:
    """Of all its threads, so that ours gain nothing from a second core."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    launcher.seconds(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _import(programs: Programs, trace: Path) -> Command:
    return [programs.seactl, "import", trace, "-o", trace.with_name("imported.seadb")]


def _check(programs: Programs, trace: Path, table: str, expected: int) -> None:
    session = trace.with_name("imported.seadb")
    rows = int(Launcher().output([programs.seactl, "query", session, f"SELECT count(*) FROM {table}"]))
    if rows != expected:
        raise BenchError(f"the import of {trace.name} holds {rows} of {expected} rows")


def _memory(programs: Programs, name: str, trace: Path) -> Figure:
    peak = int(Launcher().output([programs.peak_rss, *_import(programs, trace)])) / 1024
    return Figure(f"{name} import memory, {trace.stat().st_size / 1e6:.0f} MB", "MiB", [peak], MEMORY)


def _beside_perfetto(programs: Programs, folder: Path) -> list[Figure]:
    if not os.environ.get("SEATRACE_PERFETTO_PREFIX"):
        raise BenchError("Perfetto's trace processor is missing; run this through ./dev bench")
    figures, launcher, empty = [], Launcher(), folder / "empty.json"
    empty.write_text('{"traceEvents": []}')
    startup = min(_cpu_seconds(launcher, ["node", PERFETTO, empty, "select 1"]) for _ in range(TRIALS))
    with seatrace_daemon(programs) as seatrace:
        for events in (EVENTS, 10 * EVENTS):
            workload = replace(BURSTS, bursts=events // BURSTS.events_per_burst)
            session = seatrace.record(workload, "wait").path
            for name, trace in [("Perfetto", folder / "trace.pftrace"), ("JSON", folder / "trace.json")]:
                seatrace.seactl("export", str(session), "-o", str(trace))
                if events == EVENTS:
                    load: Command = ["node", PERFETTO, trace, "select 1"]
                    ours = [_cpu_seconds(launcher, _import(programs, trace)) for _ in range(TRIALS)]
                    theirs = [_cpu_seconds(launcher, load) - startup for _ in range(TRIALS)]
                    title = f"{name} import, faster than the trace processor"
                    figures.append(Figure(title, "times", ratios(theirs, ours), Target("at least", 1.5)))
                else:
                    figures.append(_memory(programs, name, trace))
                _check(programs, trace, "slice", workload.events // 2)
    return figures


def _beside_perf(programs: Programs, folder: Path, stacks: str, hertz: int) -> list[Figure]:
    launcher, data, name = Launcher({"XDG_CACHE_HOME": str(folder / "cache")}), folder / "perf.data", f"perf.data ({stacks})"
    script: Command = ["sh", "-c", 'perf script -i "$0" >/dev/null', data]
    options: Command = ["-q", "-N", "-e", "cpu-clock", "-F", str(hertz), "--call-graph", stacks, "-o", data]
    figures = []
    for seconds in (PERF_SECONDS, 10 * PERF_SECONDS):
        launcher.seconds(["perf", "record", *options, sys.executable, "-c", BUSY, str(seconds)])
        shutil.rmtree(folder / "cache", ignore_errors=True)  # it has the kernel's names after the first import
        first, *trials = [(_cpu_seconds(launcher, script), _cpu_seconds(launcher, _import(programs, data))) for _ in range(1 + TRIALS)]
        samples = launcher.count_in_output(["perf", "script", "-F", "tid", "-i", data], b"\n")
        _check(programs, data, "sample", samples)
        title = f"{name} import, {samples / 1000:.0f} k samples, faster than perf script"
        figures.append(Figure(title, "times", [theirs / ours for theirs, ours in trials], Target("at least", 3)))
        figures.append(Figure(f"{title}, the first since booting", "times", [first[0] / first[1]]))
    return [*figures, _memory(programs, name, data)]


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [
            *_beside_perfetto(programs, folder),
            *_beside_perf(programs, folder, "fp", 20000),
            *_beside_perf(programs, folder, "dwarf", 4000),
        ]
