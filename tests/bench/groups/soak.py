"""A ring that records short processes and threads with new names, symbols, stacks and samples must stop growing."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from figures import Figure, Target
from machine import anonymous_memory_mib, cpu_seconds
from processes import BenchError, Command
from programs import Programs
from seatrace_daemon import seatrace_daemon

IS_OPTIONAL = True
SECONDS = int(os.environ.get("SEATRACE_SOAK_SECONDS", 1200))
NOISE = 0.1  # of a size; the daemon's caches fill and empty, and the ring evicts in steps


def _helpers(daemon: int) -> list[int]:
    return list(map(int, Path(f"/proc/{daemon}/task/{daemon}/children").read_text().split()))


def _growth(subject: str, mib: list[float]) -> list[Figure]:
    """Compares the last minute with the second, or the last quarter of a short run with its second."""
    span = min(60, len(mib) // 4)
    early, late = statistics.median(mib[span : 2 * span]), statistics.median(mib[-span:])
    return [
        Figure(f"{subject}, peak", "MiB", [max(mib)]),
        Figure(f"{subject}, at the end", "MiB", [late]),
        Figure(f"{subject}, growth", "MiB", [late - early], Target("at most", NOISE * early)),
    ]


def measure(programs: Programs) -> list[Figure]:
    daemon_mib, helpers_mib, file_mib = [], [], []
    with seatrace_daemon(programs) as seatrace:
        command: Command = [programs.seactl, "run", "--", programs.workloads / "bench_growth", "churn", str(SECONDS)]
        environment = {**os.environ, **seatrace.launcher.variables}
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as program:
            assert program.stdin and program.stdout
            pid = program.stdout.readline().decode().strip()
            seatrace.seactl("start", "soak", "--ring", "4M", "--stacks", "--sample", "--pid", pid)
            path = Path(seatrace.info("soak")["path"])
            program.stdin.close()
            while program.poll() is None:
                daemon_mib.append(anonymous_memory_mib(seatrace.pid))
                helpers_mib.append(sum(map(anonymous_memory_mib, _helpers(seatrace.pid))))
                file_mib.append(path.stat().st_size / (1 << 20))
                time.sleep(1)
        cores = sum(map(cpu_seconds, [seatrace.pid, *_helpers(seatrace.pid)])) / SECONDS
        seatrace.end("soak")
        seatrace.read("soak")
        kept = "SELECT (SELECT count(*) FROM sample) AND (SELECT max(ts) FROM slice) > value - 5e9 FROM meta WHERE key = 'end_ts'"
        if program.returncode or seatrace.seactl("query", "soak", kept).strip() != "1":
            raise BenchError("the ring does not have samples and the last slices")
    subject = f"ring of 4 MiB for {SECONDS} s"
    return [
        *_growth(f"{subject}, daemon", daemon_mib),
        *_growth(f"{subject}, helpers", helpers_mib),
        *_growth(f"{subject}, file", file_mib),
        Figure(f"{subject}, CPU of the daemon and its helpers", "% of a core", [100 * cores]),
    ]
