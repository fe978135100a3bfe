"""The CPU time that a sample of a Python program takes outside that program, beside py-spy.

Each is the difference between a long run and a short one, which leaves out the start.
"""

import os
from collections.abc import Callable
from pathlib import Path

from figures import Figure, Target, ratios
from processes import Command, Launcher
from programs import Programs
from recording import CACHE, NEWER_PYTHON, PYTHON_CALLS, SESSION, python_result, recorded, scratch_folder

TRIALS, SHORT, LONG = 3, "20", "100"


def _cost_us(launcher: Launcher, wrap: Callable[[Command], Command], count_samples: Callable[[], int]) -> float:
    def run(rounds: str) -> tuple[float, int]:
        before = os.times()
        count, each_ns = python_result(launcher.output(wrap([NEWER_PYTHON, PYTHON_CALLS, "unparse", rounds])))
        after = os.times()
        seconds = after.children_user + after.children_system - before.children_user - before.children_system
        return 1e6 * seconds - count * each_ns / 1e3, count_samples()

    (short_us, few), (long_us, many) = run(SHORT), run(LONG)
    return (long_us - short_us) / (many - few)


def measure(programs: Programs) -> list[Figure]:
    with scratch_folder() as launcher:
        # The shell waits for the program, so that its time is counted whichever of the two ends first.
        def spied(command: Command) -> Command:
            script = '"$@" & "$0" record -r 999 -f raw -o run.txt -p $! >/dev/null; wait'
            return ["sh", "-c", script, CACHE / "py-spy/bin/py-spy", *command]

        def our_count() -> int:
            return int(launcher.output([programs.seactl, "query", SESSION, "SELECT count(*) FROM sample"]))

        def their_count() -> int:
            return sum(int(line.split()[-1]) for line in Path(launcher.directory, "run.txt").read_text().splitlines())

        ours = [_cost_us(launcher, lambda command: recorded(programs, "--sample=999", command), our_count) for _ in range(TRIALS)]
        theirs = [_cost_us(launcher, spied, their_count) for _ in range(TRIALS)]
    return [
        Figure("a Python sample", "us", ours),
        Figure("a Python sample, of py-spy's CPU time", "times", ratios(ours, theirs), Target("at most", 0.1)),
    ]
