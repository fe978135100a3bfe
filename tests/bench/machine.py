"""What Linux says about the hardware and about a running process."""

import os
import platform
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from processes import BenchError

MEMORY_SAMPLE_INTERVAL_S = 0.01


def _field(path: str, name: str) -> str | None:
    match = re.search(rf"^{name}\s*:\s*(.*)$", Path(path).read_text(), re.MULTILINE)
    return match[1] if match else None


def _size_mib(path: str, name: str) -> float:
    size = _field(path, name)
    if size is None:
        raise BenchError(f"{path} has no {name}; has the process ended?")
    return int(size.removesuffix("kB")) / 1024


def describe_hardware() -> str:
    cpu = _field("/proc/cpuinfo", "model name") or "unknown CPU"
    memory_gib = _size_mib("/proc/meminfo", "MemTotal") / 1024
    clock_source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource").read_text().strip()
    return (
        f"{cpu} ({platform.machine()}), {len(os.sched_getaffinity(0))} CPUs, {memory_gib:.0f} GiB, "
        f"Linux {platform.release()}, clock source {clock_source}, load average {os.getloadavg()[0]:.2f}"
    )


def cpu_seconds(pid: int) -> float:
    """User and system time of all the process's threads and of the children it has waited for."""
    fields_from_state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    utime_to_cstime = fields_from_state[11:15]
    return sum(map(int, utime_to_cstime)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def sampling_anonymous_memory(pid: int) -> Iterator[list[float]]:
    """Collects RssAnon in MiB, which leaves out shared memory. The kernel keeps no peak of it."""
    samples_mib: list[float] = []
    finished = Event()

    def sample() -> None:
        while not finished.wait(MEMORY_SAMPLE_INTERVAL_S):
            samples_mib.append(_size_mib(f"/proc/{pid}/status", "RssAnon"))

    with ThreadPoolExecutor(max_workers=1) as pool:
        sampler = pool.submit(sample)
        try:
            yield samples_mib
        finally:
            finished.set()
        sampler.result()
