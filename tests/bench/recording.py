"""What the groups that measure adapters share."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from processes import Command, Launcher
from programs import Programs

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seatrace"
NEWER_PYTHON = CACHE / "python-3.14/bin/python"
PYTHON_CALLS = Path(__file__).resolve().parent / "workloads/calls.py"
SESSION = "run.seadb"


@contextmanager
def scratch_folder() -> Iterator[Launcher]:
    with tempfile.TemporaryDirectory(prefix="adapter-bench-") as folder:
        yield Launcher(directory=folder)


def recorded(programs: Programs, options: str, command: Command) -> Command:
    return [programs.seactl, "record", "-q", "-o", SESSION, *options.split(), "--", *command]


def python_result(output: str) -> tuple[int, float]:
    """Of workloads/calls.py, among what a peer has printed."""
    count, each_ns = output.split("took ")[1].split()[:2]
    return int(count), float(each_ns)
