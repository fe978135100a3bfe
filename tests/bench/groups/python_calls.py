"""--with python beside viztracer: the time added to a call, the way to a saved trace, and a real program.

conda-forge's viztracer is too old for these interpreters. The ratios are measured if SEATRACE_BENCH_VIZTRACER names a
folder from which both can import version 1.1 or later.
"""

import os
from dataclasses import replace
from pathlib import Path

from figures import MEMORY_GROWTH_LIMIT_MIB, Figure, Target, ratios
from processes import BenchError, Command, Launcher
from programs import Programs
from recording import NEWER_PYTHON, PYTHON_CALLS, SESSION, python_result, recorded, scratch_folder

VIZTRACER = os.environ.get("SEATRACE_BENCH_VIZTRACER")
ALL_CALLS = "--sample=off --with python --no-mute"
TRIALS, SMALL, MILLION, TEN_MILLION, UNPARSE_ROUNDS = 3, "25", "28", "33", "150"


def _viztracer(python: Path, *arguments: str, entries: int = 1_000_000) -> Command:
    """That many entries are its default."""
    return [python, "-m", "viztracer", "--quiet", f"--tracer_entries={entries}", "-o", "run.json", PYTHON_CALLS, *arguments]


def _call_figures(programs: Programs, launcher: Launcher, python: Path, version: str, bound: float) -> list[Figure]:
    figures = []
    for workload, subject, target in (("fib", "call", Target("at most", bound)), ("methods", "method call", None)):
        plain: Command = [python, PYTHON_CALLS, workload, SMALL]
        commands = [plain, recorded(programs, ALL_CALLS, plain)]
        if VIZTRACER:
            commands.append(_viztracer(python, workload, SMALL))
        trials = [[python_result(launcher.output(command))[1] for command in commands] for _ in range(TRIALS)]
        ours, theirs = ([trial[column] - trial[0] for trial in trials] for column in (1, -1))
        name = f"Python {version}: added to a {subject}"
        figures.append(Figure(name, "ns", ours))
        if VIZTRACER:
            figures.append(Figure(f"{name}, of viztracer's", "times", ratios(ours, theirs), target))
    return figures


def _saving_figures(programs: Programs, launcher: Launcher) -> list[Figure]:
    def ours(size: str) -> Command:
        return recorded(programs, ALL_CALLS, [NEWER_PYTHON, PYTHON_CALLS, "fib", size])

    calls = python_result(launcher.output(ours(TEN_MILLION)))[0]
    stored = launcher.output([programs.seactl, "query", SESSION, "SELECT count(*) FROM slice WHERE name = 'fib'"])
    if int(stored) != calls:
        raise BenchError(f"{stored.strip()} of {calls} calls were stored")
    small_kib, large_kib = (int(launcher.output([programs.peak_rss, *ours(n)])) for n in (MILLION, TEN_MILLION))
    subject, growth = f"Python, {calls / 1e6:.0f} M calls", Target("at most", MEMORY_GROWTH_LIMIT_MIB)
    figures = [Figure(f"{subject}: memory, more than for 1 M", "MiB", [(large_kib - small_kib) / 1024], growth)]
    if not VIZTRACER:
        return figures
    peer = _viztracer(NEWER_PYTHON, "fib", TEN_MILLION, entries=calls + 1000)
    time = launcher.seconds(ours(TEN_MILLION)) / launcher.seconds(peer)
    size = Path(launcher.directory, SESSION).stat().st_size / Path(launcher.directory, "run.json").stat().st_size
    return [
        *figures,
        Figure(f"{subject}: time to a saved trace, of viztracer's", "times", [time], Target("at most", 0.1)),
        Figure(f"{subject}: size, of viztracer's", "times", [size], Target("at most", 0.05)),
    ]


def _real_program_figure(programs: Programs, launcher: Launcher) -> Figure:
    plain: Command = [NEWER_PYTHON, PYTHON_CALLS, "unparse", UNPARSE_ROUNDS]
    commands = [plain, recorded(programs, "--sample=off --with python", plain)]
    trials = [[python_result(launcher.output(command))[1] for command in commands] for _ in range(3)]
    slowdowns = [100 * (traced / untraced - 1) for untraced, traced in trials]
    return Figure("Python 3.14: ast.unparse with muting, slowdown", "%", slowdowns, Target("at most", 10))


def measure(programs: Programs) -> list[Figure]:
    with scratch_folder() as launcher:
        with_peer = replace(launcher, variables={"PYTHONPATH": VIZTRACER or ""})
        return [
            *_call_figures(programs, with_peer, Path("/usr/bin/python3"), "3.11", 0.85),
            *_call_figures(programs, with_peer, NEWER_PYTHON, "3.14", 0.45),
            *_saving_figures(programs, with_peer),
            _real_program_figure(programs, launcher),
        ]
