"""Sampling beside `perf record --call-graph dwarf -z` and `perf report --no-inline`, as an ordinary user.

The programs are cc1plus, compiling a large file, and a small program built with -O2. A tracer's CPU time is all that
its two commands take, less what the program itself takes. The slowdown is of the program's CPU time, in trials that run
it untraced and under each tracer in a random order. The floor is perf without stacks: what the timer's interrupts cost.

The targets are for runs of 30 s. SEATRACE_BENCH_SECONDS=8 gives shorter runs and fewer trials, in which the costs of
starting weigh more.
"""

import os
import pwd
import random
import resource
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target, ratios
from processes import BenchError, Command, Launcher
from programs import Programs

LONG_RUN_S = int(os.environ.get("SEATRACE_BENCH_SECONDS", "30"))
SLOWDOWN_TRIALS, STARTUP_TRIALS = max(3, LONG_RUN_S // 6), 11
MEMORY_LIMIT_MIB, MEMORY_GROWTH_LIMIT_MIB = 256, 4
FLOOR_RECORD = ["perf", "record", "-q", "-N", "-F", "999", "-e", "cpu-clock:u", "-o", "run.perf"]
PERF_RECORD = [*FLOOR_RECORD, "--call-graph", "dwarf", "-z"]
HEADERS = ["regex", "map", "unordered_map", "sstream", "algorithm", "random", "future"]
FUNCTION = """struct K%d { int v; bool operator<(const K%d &o) const { return v < o.v; } };
int f%d(std::vector<K%d> v) { std::map<K%d, std::string> m; std::sort(v.begin(), v.end());
    for (auto &k : v) m[k] = std::to_string(k.v); return (int)m.size(); }
"""


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Bench:
    programs: Programs
    launcher: Launcher
    folder: Path

    def record(self, tracer: str) -> Command:
        if tracer == "seatrace":
            return [self.programs.seactl, "record", "-q", "-o", "run.seadb", "--"]
        return [] if tracer == "untraced" else [*(PERF_RECORD if tracer == "perf" else FLOOR_RECORD), "--"]

    def report(self, tracer: str) -> Command:
        if tracer == "seatrace":
            return [self.programs.seactl, "report", "run.seadb"]
        return ["perf", "report", "--stdio", "--no-inline", "-i", "run.perf"]

    def program_cpu_s(self, tracer: str, program: Command) -> float:
        """The shell's `times` has the CPU time of its children, in milliseconds."""
        timed: Command = ["bash", "-c", '"$@"; times', "bash", *program]
        times = self.launcher.output([*self.record(tracer), *timed]).split()[-2:]
        return sum(60 * int(minutes) + float(seconds[:-1]) for minutes, seconds in (time.split("m") for time in times))

    def tracer_cpu_s(self, tracer: str, program: Command) -> float:
        before = _children_cpu_s()
        program_s = self.program_cpu_s(tracer, program)
        self.launcher.output(self.report(tracer))
        return _children_cpu_s() - before - program_s

    def query(self, sql: str) -> float:
        return float(self.launcher.output([self.programs.seactl, "query", "run.seadb", sql]))


def _descendants(pid: int) -> Iterator[int]:
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            yield child
            yield from _descendants(child)


@contextmanager
def _peak_memory() -> Iterator[Callable[[], float]]:
    """Of the daemon and its helpers among our descendants: the sum of each one's peak, in MiB."""
    peaks_kib: dict[int, int] = {}
    is_done = threading.Event()

    def watch() -> None:
        while not is_done.wait(0.1):
            try:
                for pid in _descendants(os.getpid()):
                    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
                    if status["Name"].strip().startswith("seatrace") and "VmHWM" in status:
                        peaks_kib[pid] = int(status["VmHWM"].split()[0])
            except OSError:
                continue

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: sum(peaks_kib.values()) / 1024
    finally:
        is_done.set()
        watcher.join()


def _slowdowns(bench: Bench, name: str, program: Command) -> list[Figure]:
    times: dict[str, list[float]] = {"untraced": [], "seatrace": [], "perf": [], "floor": []}
    shuffler = random.Random(1)
    for _ in range(SLOWDOWN_TRIALS):
        for tracer in shuffler.sample(list(times), len(times)):
            times[tracer].append(bench.program_cpu_s(tracer, program))

    def percent(tracer: str, base: str) -> list[float]:
        return [100 * (ratio - 1) for ratio in ratios(times[tracer], times[base])]

    return [
        Figure(f"{name}: slowdown at 1 kHz", "%", percent("seatrace", "untraced"), Target("at most", 1.5)),
        Figure(f"{name}: perf's slowdown", "%", percent("perf", "untraced")),
        Figure(f"{name}: the floor's slowdown", "%", percent("floor", "untraced")),
        Figure(f"{name}: slowdown, more than under perf", "%", percent("seatrace", "perf"), Target("at most", 0)),
    ]


def _long_run(bench: Bench, name: str, program: Callable[[float], Command]) -> list[Figure]:
    with _peak_memory() as peak:
        bench.program_cpu_s("seatrace", program(LONG_RUN_S / 10))
        short_mib = peak()
    with _peak_memory() as peak:
        own_s = bench.tracer_cpu_s("seatrace", program(LONG_RUN_S))
        long_mib = peak()
    perf_s = bench.tracer_cpu_s("perf", program(LONG_RUN_S))
    stacked = "SELECT count(*) FROM sample WHERE stack_id %s (SELECT stack.id FROM stack JOIN symbol ON symbol.id = symbol_id WHERE name IN (%s))"
    cut, inferred = (bench.query(stacked % ("IN", f"'[{frame}]'")) for frame in ("cut", "inferred"))
    total = bench.query(stacked % ("NOT IN", "'[kernel]', '[unsampled]'"))
    if bench.query("SELECT coalesce(sum(dropped), 0) FROM ledger") > total / 100:
        raise BenchError("more than 1% of the samples were lost")
    own_bytes, perf_bytes = ((bench.folder / file).stat().st_size for file in ("run.seadb", "run.perf"))
    run = f"{name}, {LONG_RUN_S:g} s"
    return [
        Figure(f"{run}: stacks that reach the first function", "%", [100 * (1 - cut / total)], Target("at least", 99)),
        Figure(f"{run}: stacks that do so by inferred callers", "%", [100 * inferred / total]),
        Figure(f"{run}: file size", "KiB", [own_bytes / 1024]),
        Figure(f"{run}: file size, of perf's", "x", [own_bytes / perf_bytes], Target("at most", 0.1)),
        Figure(f"{run}: tracer's CPU time to the report", "s", [own_s]),
        Figure(f"{run}: tracer's CPU time, of perf's", "x", [own_s / perf_s], Target("at most", 0.2)),
        Figure(f"{run}: memory of daemon and helpers", "MiB", [long_mib], Target("at most", MEMORY_LIMIT_MIB)),
        Figure(f"{run}: its growth from a tenth of that time", "MiB", [long_mib - short_mib], Target("at most", MEMORY_GROWTH_LIMIT_MIB)),
    ]


def _startup(bench: Bench) -> list[Figure]:
    def cpu_s(tracer: str) -> float:
        before = _children_cpu_s()
        bench.launcher.output([*bench.record(tracer), "true"])
        return _children_cpu_s() - before

    pairs = [(cpu_s("seatrace"), cpu_s("perf")) for _ in range(STARTUP_TRIALS)]
    return [Figure("CPU time of recording `true`, of perf's", "x", [own / perf for own, perf in pairs], Target("at most", 0.25))]


def _scaled(bench: Bench, program: Callable[[int], Command], trial: int) -> Callable[[float], Command]:
    """From a program that takes a size, makes one that takes about that many seconds."""
    small_s, large_s = (bench.program_cpu_s("untraced", program(size)) for size in (trial, 4 * trial))
    each_s = (large_s - small_s) / (3 * trial)
    return lambda seconds: program(max(1, trial + round((seconds - small_s) / each_s)))


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as directory:
        folder = Path(directory)
        folder.chmod(0o777)
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        bench = Bench(programs, Launcher({"HOME": directory, "DEBUGINFOD_URLS": ""}, user, directory), folder)
        cc1plus = bench.launcher.output(["g++", "-print-prog-name=cc1plus"]).strip()

        def compiling(functions: int) -> Command:
            source = folder / f"large{functions}.cpp"
            if not source.exists():
                includes = "".join(f"#include <{header}>\n" for header in HEADERS)
                source.write_text(includes + "".join(FUNCTION.replace("%d", str(i)) for i in range(functions)))
                bench.launcher.output(["g++", "-E", source, "-o", f"{source}.ii"])
            return [cc1plus, "-quiet", "-fpreprocessed", "-O2", f"{source}.ii", "-o", "/dev/null"]

        figures = _startup(bench)
        for name, program in [
            ("cc1plus", _scaled(bench, compiling, 5)),
            ("small program", _scaled(bench, lambda rounds: [programs.workloads / "bench_sorting", str(rounds)], 20)),
        ]:
            figures += _slowdowns(bench, name, program(1)) + _long_run(bench, name, program)
        return figures
