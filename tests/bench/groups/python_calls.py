"""--with python beside viztracer: the time added to a call, the way to a saved trace, and a real program.

conda-forge has viztracer only for Python 3.11. On 3.14 its ratios are measured if SEATRACE_BENCH_VIZTRACER names a folder
from which that can import version 1.1 or later; cProfile, which stores no timeline, is the peer that is always there.
"""

import os
from dataclasses import replace
from pathlib import Path

from figures import MEMORY_GROWTH_LIMIT_MIB, Figure, Target, ratios
from processes import BenchError, Command, Launcher
from programs import Programs
from recording import CACHE, NEWER_PYTHON, PYTHON_CALLS, SESSION, python_result, recorded, scratch_folder

OLDER_PYTHON = CACHE / "viztracer-3.11/bin/python"
NEWER_VIZTRACER = os.environ.get("SEATRACE_BENCH_VIZTRACER")
ALL_CALLS = "--sample=off --with python --no-mute"
TRIALS, SMALL, MILLION, TEN_MILLION, UNPARSE_ROUNDS = 5, "27", "28", "33", "100"


def _viztracer(entries: int) -> Command:
    return ["-m", "viztracer", "--quiet", f"--tracer_entries={entries}", "-o", "run.json"]


# It is at its fastest with a ring that stays in the cache.
FAST_VIZTRACER, CPROFILE = _viztracer(1000), ["-m", "cProfile", "-o", "run.prof"]


def _call_figures(programs: Programs, launcher: Launcher, python: Path, version: str, bound: float | None) -> list[Figure]:
    """Without a bound, the interpreter has no viztracer."""
    figures = []
    for workload, subject in (("fib", "call"), ("methods", "method call")):
        script: Command = [PYTHON_CALLS, workload, SMALL]
        commands = [[python, *script], recorded(programs, ALL_CALLS, [python, *script])]
        commands.append([python, *(FAST_VIZTRACER if bound else CPROFILE), *script])
        trials = [[python_result(launcher.output(command))[1] for command in commands] for _ in range(TRIALS)]
        ours, theirs = ([trial[column] - trial[0] for trial in trials] for column in (1, 2))
        name, peer = f"Python {version}: added to a {subject}", "viztracer" if bound else "cProfile"
        target = Target("at most", bound) if bound else None
        figures += [Figure(name, "ns", ours), Figure(f"{name}, of {peer}'s", "times", ratios(ours, theirs), target)]
    return figures


def _saving_figures(programs: Programs, launcher: Launcher) -> list[Figure]:
    """viztracer takes minutes and 9 GB for ten million calls. It gets a million, where our start weighs more."""

    def ours(size: str) -> Command:
        return recorded(programs, ALL_CALLS, [OLDER_PYTHON, PYTHON_CALLS, "fib", size])

    large_kib = int(launcher.output([programs.peak_rss, *ours(TEN_MILLION)]))
    small_kib = int(launcher.output([programs.peak_rss, *ours(MILLION)]))
    calls = python_result(launcher.output(ours(MILLION)))[0]
    stored = launcher.output([programs.seactl, "query", SESSION, "SELECT count(*) FROM slice WHERE name = 'fib'"])
    if int(stored) != calls:
        raise BenchError(f"{stored.strip()} of {calls} calls were stored")
    peer: Command = [OLDER_PYTHON, *_viztracer(calls + 1000), PYTHON_CALLS, "fib", MILLION]
    time = launcher.seconds(ours(MILLION)) / launcher.seconds(peer)
    size = Path(launcher.directory, SESSION).stat().st_size / Path(launcher.directory, "run.json").stat().st_size
    growth = Target("at most", MEMORY_GROWTH_LIMIT_MIB)
    return [
        Figure("Python, 1 M calls: time to a saved trace, of viztracer's", "times", [time], Target("at most", 0.1)),
        Figure("Python, 1 M calls: size, of viztracer's", "times", [size], Target("at most", 0.05)),
        Figure("Python, 11 M calls: memory, more than for 1 M", "MiB", [(large_kib - small_kib) / 1024], growth),
    ]


def _real_program_figure(programs: Programs, launcher: Launcher) -> Figure:
    plain: Command = [NEWER_PYTHON, PYTHON_CALLS, "unparse", UNPARSE_ROUNDS]
    commands = [plain, recorded(programs, "--sample=off --with python", plain)]
    trials = [[python_result(launcher.output(command))[1] for command in commands] for _ in range(TRIALS)]
    slowdowns = [100 * (traced / untraced - 1) for untraced, traced in trials]
    return Figure("Python 3.14: ast.unparse with muting, slowdown", "%", slowdowns, Target("at most", 10))


def measure(programs: Programs) -> list[Figure]:
    with scratch_folder() as launcher:
        with_peer = replace(launcher, variables={"PYTHONPATH": NEWER_VIZTRACER or ""})
        return [
            *_call_figures(programs, launcher, OLDER_PYTHON, "3.11", 0.85),
            *_call_figures(programs, with_peer, NEWER_PYTHON, "3.14", 0.45 if NEWER_VIZTRACER else None),
            *_saving_figures(programs, launcher),
            _real_program_figure(programs, launcher),
        ]
