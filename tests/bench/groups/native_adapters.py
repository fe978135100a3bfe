"""--with functions beside uftrace, and what --with locks adds to a free mutex."""

from pathlib import Path

from figures import Figure, Target, ratios
from processes import BenchError, Command, Launcher
from programs import Programs
from recording import SESSION, recorded, scratch_folder
from tracer import folder_bytes

TRIALS, SIZE = 5, "30"


def _function_figures(programs: Programs, launcher: Launcher) -> list[Figure]:
    program: Command = [programs.workloads / "bench_fib_instrumented", SIZE]
    commands: list[Command] = [
        [programs.workloads / "bench_fib", SIZE],
        recorded(programs, "--sample=off --with functions --no-mute", program),
        ["uftrace", "record", "--no-libcall", "--no-event", *program],
    ]
    trials = [[launcher.output(command).split() for command in commands] for _ in range(TRIALS)]
    ours, theirs = ([float(trial[column][1]) - float(trial[0][1]) for trial in trials] for column in (1, 2))
    stored = launcher.output([programs.seactl, "query", SESSION, "SELECT count(*) FROM slice WHERE name = 'fib'"])
    if stored.strip() != trials[0][0][0]:
        raise BenchError(f"{stored.strip()} of {trials[0][0][0]} calls were stored")
    size = Path(launcher.directory, SESSION).stat().st_size / folder_bytes(Path(launcher.directory, "uftrace.data"))
    return [
        Figure("added to a C call", "ns", ours),
        Figure("added to a C call, of uftrace's", "times", ratios(ours, theirs), Target("at most", 1 / 3)),
        Figure("size of a C call, of uftrace's", "times", [size], Target("at most", 0.2)),
    ]


def _mutex_figures(programs: Programs, launcher: Launcher) -> list[Figure]:
    plain: Command = [programs.workloads / "bench_mutex"]
    commands = [plain, recorded(programs, "--sample=off --with locks", plain)]
    trials = [[launcher.output(command).split() for command in commands] for _ in range(TRIALS)]
    return [
        Figure(f"added to a free mutex, {case}", "ns", [float(ours[i]) - float(base[i]) for base, ours in trials], Target("at most", 5))
        for i, case in enumerate(("one thread", "several threads"))
    ]


def measure(programs: Programs) -> list[Figure]:
    with scratch_folder() as launcher:
        return [*_function_figures(programs, launcher), *_mutex_figures(programs, launcher)]
