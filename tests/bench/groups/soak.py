"""A ring that records short processes and threads with new names, stacks and samples must stop growing."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from figures import MEMORY_GROWTH_LIMIT_MIB, Figure, Target
from machine import sampling_anonymous_memory
from programs import Programs
from seatrace_daemon import seatrace_daemon

IS_OPTIONAL = True
SECONDS = int(os.environ.get("SEATRACE_SOAK_SECONDS", 1200))


def measure(programs: Programs) -> list[Figure]:
    """Compares the peaks of the first two minutes, or half of a shorter run, with those of all of it."""
    with seatrace_daemon(programs) as seatrace, ThreadPoolExecutor(max_workers=1) as pool:
        seatrace.seactl("start", "soak", "--ring", "4M", "--stacks", "--sample", "--process", "bench_growth")
        path = Path(seatrace.info("soak")["path"])
        command = [str(programs.seactl), "run", "--", str(programs.workloads / "bench_growth"), "churn", str(SECONDS)]
        file_mib = []
        with sampling_anonymous_memory(seatrace.pid) as memory_mib:
            running = pool.submit(seatrace.launcher.seconds, command)
            while wait([running], 1).not_done:
                file_mib.append(path.stat().st_size / (1 << 20))
            running.result()
        seatrace.end("soak")
    early = min(120 / SECONDS, 0.5)
    early_memory, early_file = (max(samples[: int(len(samples) * early) + 1]) for samples in (memory_mib, file_mib))
    subject = f"ring of 4 MiB for {SECONDS} s"
    memory_limit = Target("at most", MEMORY_GROWTH_LIMIT_MIB)
    return [
        Figure(f"{subject}, daemon memory", "MiB", [max(memory_mib)]),
        Figure(f"{subject}, daemon memory, growth", "MiB", [max(memory_mib) - early_memory], memory_limit),
        Figure(f"{subject}, file", "MiB", [max(file_mib)]),
        Figure(f"{subject}, file, growth", "x", [max(file_mib) / early_file], Target("at most", 1.1)),
    ]
