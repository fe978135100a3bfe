"""What Linux says about the hardware and about a running process."""

import os
import platform
import re
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from processes import BenchError

MEMORY_SAMPLE_INTERVAL_S = 0.01
PF_KTHREAD = 0x200000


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
        f"Linux {platform.release()}, clock source {clock_source}"
    )


def cpu_seconds(pid: int) -> float:
    """User and system time of all the process's threads, ended ones too."""
    # What clock_getcpuclockid() returns. Unlike /proc, it does not round to hundredths of a second.
    return time.clock_gettime(~pid << 3 | 2)


def _cpu_seconds_of_family(server: int | None) -> dict[int, float]:
    """Of the server, its descendants and the kernel's threads, by pid."""
    parents, family = {}, {server} if server else set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            fields_from_state = path.read_text().rpartition(")")[2].split()
            parents[int(path.parent.name)] = int(fields_from_state[1])
            if int(fields_from_state[6]) & PF_KTHREAD:
                family.add(int(path.parent.name))
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    seconds = {}
    for pid in family:
        with suppress(OSError):
            seconds[pid] = cpu_seconds(pid)
    return seconds


class CpuMeter:
    """CPU time from now on: of a server and its descendants, of the kernel's threads, which write files back, and of
    the commands that this process runs to their end."""

    def __init__(self, server: int | None) -> None:
        self._server = server
        self._family_before = _cpu_seconds_of_family(server)
        self._commands_before = self._commands()

    @staticmethod
    def _commands() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def background_seconds(self) -> float:
        family = _cpu_seconds_of_family(self._server)
        return sum(seconds - self._family_before.get(pid, 0) for pid, seconds in family.items())

    def command_seconds(self) -> float:
        return self._commands() - self._commands_before


def anonymous_memory_mib(pid: int) -> float:
    """RssAnon, which leaves out shared memory."""
    return _size_mib(f"/proc/{pid}/status", "RssAnon")


@contextmanager
def sampling_anonymous_memory(pid: int) -> Iterator[list[float]]:
    """Collects anonymous_memory_mib(), of which the kernel keeps no peak."""
    samples_mib: list[float] = []
    finished = Event()

    def sample() -> None:
        while not finished.wait(MEMORY_SAMPLE_INTERVAL_S):
            samples_mib.append(anonymous_memory_mib(pid))

    with ThreadPoolExecutor(max_workers=1) as pool:
        sampler = pool.submit(sample)
        try:
            yield samples_mib
        finally:
            finished.set()
        sampler.result()
