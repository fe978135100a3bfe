"""What the adapters for MPI, OpenMP and NVTX add to a call, and how merging grows with the number of ranks."""

import os
import resource
import shutil
import sqlite3
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from figures import Figure, Target
from processes import BenchError, Command
from programs import Programs
from seatrace_daemon import SeatraceDaemon, seatrace_daemon

SOURCE = Path(__file__).parents[1] / "workloads/parallel/calls.c"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seatrace"
MPIRUN = (
    "mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
    " --mca mpi_yield_when_idle 0 --mca plm_rsh_agent false -n"
).split()
PAIRS = 11


def _traced_ns(seatrace: SeatraceDaemon, adapter: str, command: Command) -> list[float]:
    name = seatrace.start("drop")
    traced = seatrace.launcher.output([seatrace.programs.seactl, "run", "--with", adapter, "--", *command])
    if seatrace.stop(name)["lost"]:
        raise BenchError("events were lost")
    return list(map(float, traced.split()))


def _added_ns(seatrace: SeatraceDaemon, adapter: str, command: Command) -> float:
    """Of one pair of runs. OpenMP's own time is twenty times what is added, and drifts."""
    plain = map(float, seatrace.launcher.output(command).split())
    return statistics.median(_traced_ns(seatrace, adapter, command)) - statistics.median(plain)


def _merge(seatrace: SeatraceDaemon, folder: Path, ranks: int) -> tuple[float, float]:
    """CPU seconds and MiB, for copies of two ranks' files under other ranks and pids."""
    files = [folder / f"copy{rank}.seadb" for rank in range(ranks)]
    for rank, path in enumerate(files):
        shutil.copy(folder / f"rank{rank % 2}.seadb", path)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("UPDATE process SET rank = ?1, pid = ?1 + 1", (rank,))
            db.execute("UPDATE thread SET pid = ?1, tid = ?1", (rank + 1,))
    programs = seatrace.programs
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    kib = seatrace.launcher.output([programs.peak_rss, programs.seactl, "import", *files, "-o", folder / f"job{ranks}.seadb"])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, int(kib.split()[-1]) / 1024


def measure(programs: Programs) -> list[Figure]:
    headers = next(CACHE.glob("cuda-nvtx-dev/**/nvtx3"), None)
    if not headers:
        raise BenchError("NVTX's headers (conda-forge's cuda-nvtx-dev) are not installed")
    with seatrace_daemon(programs) as seatrace, tempfile.TemporaryDirectory() as directory:
        folder, run = Path(directory), seatrace.launcher.output
        for name, compiler in {
            "mpi": ["mpicc.openmpi", "-D_GNU_SOURCE", "-DWITH_MPI", "-DSTEPS=200", "-DROUNDS=200", "-DPAUSE_US=2000"],
            "short": ["mpicc.openmpi", "-D_GNU_SOURCE", "-DWITH_MPI", "-DSTEPS=50", "-DROUNDS=15", "-DPAUSE_US=0"],
            "openmp": ["clang", "-fopenmp"],
            "nvtx": ["cc", "-DWITH_NVTX", f"-I{headers.parent}"],
        }.items():
            run([*compiler, "-O2", "-o", folder / name, SOURCE])
        session = seatrace.start("drop")
        task_ns = statistics.median(float(line.split()[0]) for line in seatrace.output("bench_native_calls").splitlines())
        seatrace.stop(session)
        # The bursts are short, so that the daemon drains between most of them and takes no core from two polling ranks.
        # A call of the ping-pong lasts as long as one way, which has both a send's cost and a receive's.
        # The program subtracts the time of plain calls itself.
        figures = [
            Figure(f"added to an MPI call, {shape}", "ns", _traced_ns(seatrace, "mpi", [*MPIRUN, ranks, folder / "mpi"]), Target("at most", 100))
            for shape, ranks in (("ping-pong", "2"), ("to the rank itself", "1"))
        ]
        for title, adapter in ("an OMPT event", "openmp"), ("an NVTX event", "nvtx"):
            added = [_added_ns(seatrace, adapter, [folder / adapter]) for _ in range(PAIRS)]
            figures.append(Figure(title, "task events", [ns / task_ns for ns in added], Target("at most", 2)))
        run([*MPIRUN, "2", programs.seactl, "record", "-q", "--sample=off", "--with", "mpi", "-o", folder / "rank%r.seadb", "--", folder / "short"])
        # The small job runs before and after, as the machine's speed drifts.
        merges = [_merge(seatrace, folder, ranks) for ranks in (100, 100, 1000, 100, 100)]
        seconds, mib = merges.pop(2)
        few_seconds = statistics.median(merge[0] for merge in merges)
    return figures + [
        Figure("merging 1,000 ranks of 750 sends", "times 100 ranks", [seconds / few_seconds], Target("at most", 10)),
        Figure("memory to merge 1,000 ranks", "MiB", [mib], Target("at most", 512)),
    ]
