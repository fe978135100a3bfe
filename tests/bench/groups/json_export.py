"""The speed of the JSON export beside babeltrace2's text output, and its memory."""

from dataclasses import replace

from figures import Figure, Target, memory_figures
from lttng_daemon import lttng_daemon
from processes import BenchError, Command, Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import BURSTS

TRIALS = 3
TENFOLD = replace(BURSTS, bursts=10 * BURSTS.bursts)
TASK_NAME_PREFIX = b'"bench_task_'


def _require_every_task(launcher: Launcher, export: Command, events: int) -> None:
    names = launcher.count_in_output(export, TASK_NAME_PREFIX)
    # The format allows a task's name once, or on both its begin and its end.
    if names not in (events // 2, events):
        raise BenchError(f"the export of {events // 2} tasks holds {names} task names")


def _peak_mib(programs: Programs, launcher: Launcher, command: Command) -> float:
    return int(launcher.output([programs.peak_rss, *command])) / 1024


def measure(programs: Programs) -> list[Figure]:
    our_rates, their_rates, peak_mib, tenfold_peak_mib = [], [], [], []
    with seatrace_daemon(programs) as seatrace, lttng_daemon(programs) as lttng:
        export = seatrace.export_command(seatrace.record(BURSTS, "wait"))
        tenfold_export = seatrace.export_command(seatrace.record(TENFOLD, "wait"))
        their_export = lttng.export_command(lttng.record(BURSTS))
        # The measured runs discard their output, so it is checked here.
        _require_every_task(seatrace.launcher, export, BURSTS.events)
        _require_every_task(seatrace.launcher, tenfold_export, TENFOLD.events)

        for _ in range(TRIALS):
            our_rates.append(BURSTS.events / 1e6 / seatrace.launcher.seconds(export))
            their_rates.append(BURSTS.events / 1e6 / lttng.launcher.seconds(their_export))
            peak_mib.append(_peak_mib(programs, seatrace.launcher, export))
            tenfold_peak_mib.append(_peak_mib(programs, seatrace.launcher, tenfold_export))
    advantages = [ours / theirs for ours, theirs in zip(our_rates, their_rates)]
    return [
        Figure("JSON export", "M events/s", our_rates),
        Figure("babeltrace2 text", "M events/s", their_rates),
        Figure("JSON export, faster than babeltrace2", "times", advantages, Target("at least", 8)),
        *memory_figures("export memory", BURSTS.events, peak_mib, tenfold_peak_mib),
    ]
