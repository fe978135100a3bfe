"""Two processes that switch as fast as they can, under `seactl record --kernel`: losses, slowdown and size.

The size is set beside that of the same storm in a compressed trace.dat. trace-cmd writes the kernel's global settings,
so it is not run here. A second private ftrace instance takes the storm instead, and its pages are compressed as
trace-cmd does it. That leaves out the headers of a trace.dat, in its favour. The group kernel_peer compares with
trace-cmd itself.
"""

import ctypes
import json
import mmap
import os
import tempfile
from pathlib import Path

from figures import Figure, Target, ratios
from processes import BenchError, Command, Launcher
from programs import Programs

TRIALS, SIZE_TRIALS = 7, 3
ROUNDS, SIZE_ROUNDS = 100_000, 500_000
TRACEFS = "/sys/kernel/tracing"
MOUNT = f'mountpoint -q {TRACEFS} || mount -t tracefs nodev {TRACEFS}; exec "$@"'
WITH_TRACEFS = ["unshare", "-m", "sh", "-ec", MOUNT, "sh"]
# Those that a bare --kernel enables.
EVENTS = [
    *(f"sched:sched_{name}" for name in ("switch", "waking", "wakeup_new")),
    *(f"sched:sched_process_{name}" for name in ("fork", "exec", "exit")),
    *(f"task:task_{name}" for name in ("newtask", "rename")),
]
FTRACE_PAGES = Path(__file__).resolve().parents[1] / "workloads/ftrace_pages.sh"
# trace-cmd compresses ten pages at a time, at zstd's default level.
PIECE_BYTES, ZSTD_LEVEL = 10 * mmap.PAGESIZE, 3
SMALLEST_SWITCH_BYTES = 64


def recorder(programs: Programs, session: Path) -> Command:
    return [programs.seactl, "record", "-q", "--sample=off", "--kernel", "-f", "seadb", "-o", session, "--"]


def compressed_pages_bytes(storm: Path, rounds: int, also_under: Command, folder: Path) -> int:
    pages = folder / "pages"
    Launcher().output([*WITH_TRACEFS, FTRACE_PAGES, pages, " ".join(EVENTS), storm, str(rounds), *also_under])
    if pages.stat().st_size < 2 * rounds * SMALLEST_SWITCH_BYTES:
        raise BenchError(f"ftrace's pages have only {pages.stat().st_size} bytes for {rounds} rounds")
    compress = ctypes.CDLL("libzstd.so.1").ZSTD_compress
    compress.restype = ctypes.c_size_t
    compress.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int]
    room = ctypes.create_string_buffer(2 * PIECE_BYTES)
    with pages.open("rb") as file:
        pieces = iter(lambda: file.read(PIECE_BYTES), b"")
        return sum(compress(room, len(room), piece, len(piece), ZSTD_LEVEL) for piece in pieces)


def measure(programs: Programs) -> list[Figure]:
    if os.geteuid() != 0:
        raise BenchError("tracing the kernel needs root")
    run, storm = Launcher().output, programs.workloads / "bench_switch_storm"
    slowdowns, lost, ours, theirs = [], [], [], []
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder:
        session = Path(folder, "storm.seadb")
        record = recorder(programs, session)

        def count_switches(rounds: int) -> int:
            lost.append(json.loads(run([programs.seactl, "info", session, "--json"]))["lost"])
            switches = int(run([programs.seactl, "query", session, "SELECT count(*) FROM sched"]))
            if switches < rounds:
                raise BenchError(f"the session has {switches} switches for {rounds} rounds")
            return switches

        for _ in range(TRIALS):
            untraced_ns = int(run([storm, str(ROUNDS)]))
            slowdowns.append(100 * (int(run([*WITH_TRACEFS, *record, storm, str(ROUNDS)])) / untraced_ns - 1))
            count_switches(ROUNDS)
        for _ in range(SIZE_TRIALS):
            their_bytes = compressed_pages_bytes(storm, SIZE_ROUNDS, record, Path(folder))
            switches = count_switches(SIZE_ROUNDS)
            ours.append(session.stat().st_size / switches)
            theirs.append(their_bytes / switches)
    return [
        Figure("switch storm, lost in all trials", "events", [sum(lost)], Target("at most", 0)),
        Figure("switch storm, slowdown", "%", slowdowns),
        Figure("switch storm, size of a switch", "bytes", ours),
        Figure("switch storm, size of a switch in a trace.dat", "bytes", theirs),
        Figure("switch storm, size, share of a trace.dat's", "", ratios(ours, theirs), Target("at most", 0.25)),
    ]
