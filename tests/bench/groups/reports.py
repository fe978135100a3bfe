"""The speed and memory of a report beside babeltrace2's bare decoding, and the cost of a short window."""

import json
import random
from dataclasses import replace

from figures import MEMORY_GROWTH_LIMIT_MIB, Figure, Target, ratios
from lttng_daemon import LttngDaemon, lttng_daemon
from processes import BenchError, Command, Launcher
from programs import Programs
from seatrace_daemon import SeatraceDaemon, seatrace_daemon
from tracer import Recording
from workload import Workload

TRIALS, WINDOW_TRIALS = 5, 31
LARGE = Workload(bursts=500, events_per_burst=200_000)
IRREGULAR = Workload(bursts=40, events_per_burst=1_000_000, shape="irregular")
# The start of the same workload, which babeltrace2 decodes in about a second.
PEER_EVENTS = 2_000_000
TENTH = replace(LARGE, bursts=LARGE.bursts // 10)
WINDOW_NS = 10_000_000


def _require_every_task(launcher: Launcher, report: Command, tasks: int) -> None:
    counted = sum(row["count"] for row in json.loads(launcher.output([*report, "--json"]))["rows"])
    if counted != tasks:
        raise BenchError(f"the report counts {counted} of {tasks} tasks")


def _window_commands(programs: Programs, launcher: Launcher, recording: Recording) -> dict[str, Command]:
    """The window starts with a burst in the middle of the session, so it holds as much in a session of any length."""
    query: Command = [programs.seactl, "query", recording.path]
    after_pause = """SELECT ts FROM (SELECT id, ts, ts - lag(ts) OVER (ORDER BY id) AS pause FROM (
                       SELECT id, ts FROM slice WHERE ts > (SELECT (min(ts) + max(ts)) / 2 FROM chunk) LIMIT 150000))
                     ORDER BY pause DESC LIMIT 1"""
    start = int(launcher.output([*query, after_pause]))
    end = start + WINDOW_NS
    window = ["--from", f"@{start}", "--to", f"@{end}"]
    return {
        "queried": [*query, f"SELECT count(*), max(dur) FROM slice WHERE ts BETWEEN {start} AND {end}"],
        "exported": [programs.seactl, "export", recording.path, "-f", "json", "-o", "-", *window],
        "reported": [programs.seactl, "report", recording.path, *window],
    }


def _window_figures(programs: Programs, launcher: Launcher, recordings: list[Recording]) -> list[Figure]:
    small, large = (_window_commands(programs, launcher, recording) for recording in recordings)
    tasks = [int(launcher.output(commands["queried"]).split()[0]) for commands in (small, large)]
    if not all(tasks):
        raise BenchError("a window is empty")
    figures = [Figure("10 ms window, what it holds", "k events", [2 * tasks[1] / 1000])]
    shuffler = random.Random(1)

    def time_both(use: str) -> list[float]:
        """In strict turns each would keep to one CPU, and a virtual machine's are not equally fast."""
        step = shuffler.choice([1, -1])
        return [launcher.seconds(commands[use]) for commands in (small, large)[::step]][::step]

    for use in large:
        times = [time_both(use) for _ in range(WINDOW_TRIALS)]
        growth = [of_large / of_small for of_small, of_large in times]
        figures += [
            Figure(f"10 ms window {use}", "ms", [1000 * of_large for _, of_large in times], Target("at most", 50)),
            Figure(f"10 ms window {use}, at ten times the session", "times", growth, Target("at most", 1.25)),
        ]
    return figures


def _speed_figures(seatrace: SeatraceDaemon, lttng: LttngDaemon, recording: Recording) -> list[Figure]:
    workload = recording.workload
    report: Command = [seatrace.programs.seactl, "report", recording.path]
    decode: Command = ["babeltrace2", lttng.record(workload.cut_to(PEER_EVENTS)).path, "--output-format=dummy"]
    _require_every_task(seatrace.launcher, report, seatrace.count_tasks(recording))
    ours, theirs = [], []
    for _ in range(TRIALS):
        ours.append(workload.events / 1e6 / seatrace.launcher.seconds(report))
        theirs.append(PEER_EVENTS / 1e6 / lttng.launcher.seconds(decode))
    subject = workload.title
    return [
        Figure(f"{subject}: report, {workload.events / 1e6:g} M events", "M events/s", ours, Target("at least", 150)),
        Figure(f"{subject}: babeltrace2, decoding only", "M events/s", theirs),
        Figure(f"{subject}: report, faster than that", "times", ratios(ours, theirs), Target("at least", 8)),
    ]


def measure(programs: Programs) -> list[Figure]:
    with seatrace_daemon(programs) as seatrace, lttng_daemon(programs) as lttng:
        launcher = seatrace.launcher
        tenth, large, irregular = (seatrace.record(workload, "wait") for workload in (TENTH, LARGE, IRREGULAR))
        tree: Command = [programs.seactl, "report", large.path, "--tree"]

        def peaks_mib(recording: Recording) -> list[float]:
            command: Command = [programs.peak_rss, programs.seactl, "report", recording.path]
            return [int(launcher.output(command)) / 1024 for _ in range(TRIALS)]

        tree_rates = [LARGE.events / 1e6 / launcher.seconds(tree) for _ in range(TRIALS)]
        peaks = peaks_mib(large)
        growth = [of_large - of_tenth for of_large, of_tenth in zip(peaks, peaks_mib(tenth))]
        size = f"{LARGE.events / 1e6:g} M events"
        return [
            *_speed_figures(seatrace, lttng, large),
            *_speed_figures(seatrace, lttng, irregular),
            Figure(f"report --tree, {size}", "M events/s", tree_rates, Target("at least", 50)),
            Figure(f"report memory, {size}", "MiB", peaks, Target("at most", 128)),
            Figure("report memory, growth from a tenth", "MiB", growth, Target("at most", MEMORY_GROWTH_LIMIT_MIB)),
            *_window_figures(programs, launcher, [tenth, large]),
        ]
