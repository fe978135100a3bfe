"""Two processes that switch as fast as they can, under `seactl record --kernel` and under `trace-cmd record`.

Both trace only that workload, in an ftrace instance of their own. trace-cmd also writes the kernel's global settings,
so it runs only where SEATRACE_BENCH_TRACE_CMD is set.
"""

import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target
from processes import BenchError, Command, Launcher
from programs import Programs

TRIALS = 9
ROUNDS = 500_000
TRACEFS = "/sys/kernel/tracing"
MOUNT = f'mountpoint -q {TRACEFS} || mount -t tracefs nodev {TRACEFS}; exec "$@"'
WITH_TRACEFS = ["unshare", "-m", "sh", "-ec", MOUNT, "sh"]
# Those that a bare --kernel enables.
EVENTS = [
    *(f"sched:sched_{name}" for name in ("switch", "waking", "wakeup_new")),
    *(f"sched:sched_process_{name}" for name in ("fork", "exec", "exit")),
    *(f"task:task_{name}" for name in ("newtask", "rename")),
]


@dataclass(frozen=True)
class Run:
    workload_ns: int
    file_bytes: int


def _run(recorder: Command, storm: Command, output: Path) -> Run:
    printed = Launcher().output([*WITH_TRACEFS, *recorder, *storm])
    return Run(next(int(line) for line in printed.splitlines() if line.isdigit()), output.stat().st_size)


def _trace_cmd(storm: Command, output: Path, *options: str) -> Run:
    events = [word for event in EVENTS for word in ("-e", event)]
    instance = f"bench-{os.getpid()}"
    return _run(["trace-cmd", "record", "-o", output, *options, "-B", instance, *events, "-c", "-F"], storm, output)


def _against_trace_cmd(ours: list[Run], theirs: list[Run], uncompressed: Run) -> list[Figure]:
    pairs = list(zip(ours, theirs, strict=True))
    times = [one.workload_ns / other.workload_ns for one, other in pairs]
    sizes = [one.file_bytes / other.file_bytes for one, other in pairs]
    plain_sizes = [one.file_bytes / uncompressed.file_bytes for one in ours]
    return [
        Figure("switch storm, time", "of trace-cmd's", times, Target("at most", 1)),
        Figure("switch storm, size", "of trace.dat", sizes, Target("at most", 0.2)),
        Figure("switch storm, size", "of uncompressed trace.dat", plain_sizes),
    ]


def measure(programs: Programs) -> list[Figure]:
    if os.geteuid() != 0:
        raise BenchError("tracing the kernel needs root")
    has_peer = bool(os.environ.get("SEATRACE_BENCH_TRACE_CMD"))
    storm: Command = [programs.workloads / "bench_switch_storm", str(ROUNDS)]
    slowdowns, lost, bytes_per_switch, ours, theirs = [], [], [], [], []
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder:
        session, trace_dat = Path(folder, "storm.seadb"), Path(folder, "trace.dat")
        for _ in range(TRIALS):
            untraced_ns = int(Launcher().output(storm))
            ours.append(_run([programs.seactl, "record", "--sample=off", "--kernel", "-o", session, "--"], storm, session))
            switches = int(Launcher().output([programs.seactl, "query", session, "SELECT count(*) FROM sched"]))
            if switches < ROUNDS:
                raise BenchError(f"the session has {switches} switches for {ROUNDS} rounds")
            lost.append(json.loads(Launcher().output([programs.seactl, "info", session, "--json"]))["lost"])
            slowdowns.append(ours[-1].workload_ns / untraced_ns)
            bytes_per_switch.append(ours[-1].file_bytes / switches)
            if has_peer:
                theirs.append(_trace_cmd(storm, trace_dat))
        figures = [
            Figure("switch storm, lost in all trials", "events", [sum(lost)], Target("at most", 0)),
            Figure("switch storm, time", "of untraced", slowdowns),
            Figure("switch storm, size per switch", "bytes", bytes_per_switch),
        ]
        if has_peer:
            return figures + _against_trace_cmd(ours, theirs, _trace_cmd(storm, trace_dat, "--compression", "none"))
    print("NOT MEASURED: the switch storm against trace-cmd; set SEATRACE_BENCH_TRACE_CMD=1", file=sys.stderr)
    return figures
