"""Records with each way of sampling, as an ordinary user, and reads the samples back."""

import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from harness import Session

MS = 1_000_000
# Each worker has its own, and the one below, as a user's profilers share a limit on locked memory.
USER = 65533 - 2 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) if os.geteuid() == 0 else None
METHODS = ["perf_events", "cpu_timer"]


def need_perf_events():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2 or "Seccomp:\t2" in Path("/proc/self/status").read_text():
        pytest.skip("this machine denies perf events to users")


def record(sea, method, *command, options=(), wrapper=(), user=USER, **run_options):
    """The session's `output` is what the command printed, and `errors` its standard error and seactl's."""
    if method == "perf_events":
        need_perf_events()
    else:
        wrapper = [*wrapper, sea.program("without_perf")]
    path = sea.folder / f"sampled{len(list(sea.folder.glob('sampled*.seadb')))}.seadb"
    result = sea.run(*wrapper, "seactl", "record", "-o", path, *options, "--", *command, user=user, **run_options)
    session = Session(sea, path)
    session.output, session.errors = result.stdout, result.stderr
    assert session.value("SELECT value FROM meta WHERE key = 'sample_method'") == method
    return session


def stacks(session, where="1", table="sample", weight="weight"):
    """The nanoseconds of each stack, which is its functions from the innermost on, joined by ' < '."""
    names = """SELECT group_concat(name, ' < ') FROM (SELECT name FROM stack JOIN symbol ON symbol.id = symbol_id
               WHERE stack.id = stack_id ORDER BY depth)"""
    found = Counter()
    for stack, ns in session.rows(f"SELECT ({names}), sum({weight}) FROM {table} WHERE {where} GROUP BY stack_id"):
        found[stack] += ns
    return found


def ms_in(found, pattern):
    """Of the stacks in which a regular expression is found."""
    return sum(ns for stack, ns in found.items() if re.search(pattern, stack)) / MS


def is_about(ms, wanted):
    """A loaded machine's hypervisor takes some of a thread's time, and the timer counts whole ticks."""
    return 0.7 * wanted <= ms <= 1.3 * wanted


def stolen_ms():
    """How long the hypervisor has kept the CPUs waiting. A thread is running meanwhile, but gets no CPU time."""
    return 1000 * int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def descendant(pid, name):
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            for child in (task / "children").read_text().split():
                if found := int(child) if Path(f"/proc/{child}/comm").read_text().strip() == name else descendant(child, name):
                    return found
    return None
