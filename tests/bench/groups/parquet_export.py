"""The Parquet export beside DuckDB converting the session's CSV exports: speed, size and memory."""

import os
import resource
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from figures import Figure, Target, ratios
from processes import Command, Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import Workload

TRIALS = 3
IRREGULAR = Workload(bursts=5, events_per_burst=1_000_000, shape="irregular")
TABLES = ("slice", "counter", "arg")  # all in which this workload has events
MEMORY_LIMIT = Target("at most", 128)
PYTHON = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seatrace/python-duckdb/bin/python")
# It prints its own times, so that starting Python does not count.
CONVERT = """
import duckdb, sys, time
duckdb.execute("SET enable_progress_bar = false")
wall, cpu = time.perf_counter(), time.process_time()
for path in sys.argv[1:]:
    duckdb.read_csv(path).to_parquet(path + ".parquet", compression="zstd")
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _wall_and_cpu_s(launcher: Launcher, command: Command) -> tuple[float, float]:
    before = _children_cpu_s()
    return launcher.seconds(command), _children_cpu_s() - before


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*.parquet"))


def measure(programs: Programs) -> list[Figure]:
    ours, theirs, peaks_mib = [], [], []
    with seatrace_daemon(programs) as seatrace, tempfile.TemporaryDirectory(prefix="seatrace-bench-") as directory:
        session, tenfold = (seatrace.record(each, "wait").path for each in (IRREGULAR, replace(IRREGULAR, bursts=10 * IRREGULAR.bursts)))
        slices = int(seatrace.seactl("query", str(session), "SELECT count(*) FROM slice"))
        data_set, texts = Path(directory, "set"), [Path(directory, f"{table}.csv") for table in TABLES]
        for text in texts:
            seatrace.seactl("export", str(session), "--table", text.stem, "-o", str(text))

        def export_afresh(path: Path) -> Command:
            shutil.rmtree(data_set, ignore_errors=True)
            return [programs.seactl, "export", path, "-f", "parquet", "-o", data_set]

        for path in (session, tenfold):
            peaks_mib.append(int(seatrace.launcher.output([programs.peak_rss, *export_afresh(path)])) / 1024)
        for _ in range(TRIALS):
            ours.append(_wall_and_cpu_s(seatrace.launcher, export_afresh(session)))
            theirs.append([float(word) for word in seatrace.launcher.output([PYTHON, "-c", CONVERT, *texts]).split()])
        slice_bytes, all_bytes = _bytes_in(data_set / "slice"), _bytes_in(data_set)
        their_slice_bytes = Path(f"{texts[0]}.parquet").stat().st_size

    (our_wall, our_cpu), (their_wall, their_cpu) = zip(*ours), zip(*theirs)
    millions = IRREGULAR.events / 1e6
    return [
        Figure("Parquet export, irregular", "M events/s", [millions / seconds for seconds in our_wall]),
        Figure("DuckDB, from CSV to Parquet", "M events/s", [millions / seconds for seconds in their_wall]),
        Figure("Parquet export, faster than DuckDB", "times", ratios(their_wall, our_wall), Target("at least", 3)),
        Figure("Parquet export, CPU time of an event", "ns", [1000 * seconds / millions for seconds in our_cpu]),
        Figure("Parquet export, less CPU time than DuckDB", "times", ratios(their_cpu, our_cpu)),
        Figure("Parquet export, a slice", "bytes", [slice_bytes / slices], Target("at most", 6)),
        Figure("DuckDB's Parquet, a slice", "bytes", [their_slice_bytes / slices]),
        Figure("Parquet export, all tables, an event", "bytes", [all_bytes / IRREGULAR.events]),
        Figure(f"Parquet export memory, {millions:g} M events", "MiB", peaks_mib[:1], MEMORY_LIMIT),
        Figure(f"Parquet export memory, {10 * millions:g} M events", "MiB", peaks_mib[1:], MEMORY_LIMIT),
    ]
