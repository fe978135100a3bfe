"""The speed and memory of a report beside babeltrace2's bare decoding, and the cost of a short window."""

import json
from dataclasses import replace

from figures import MEMORY_GROWTH_LIMIT_MIB, Figure, Target
from lttng_daemon import lttng_daemon
from processes import BenchError, Command, Launcher
from programs import Programs
from seatrace_daemon import SeatraceRecording, seatrace_daemon
from workload import BURSTS, Workload

TRIALS, WINDOW_TRIALS = 3, 15
LARGE = Workload(bursts=1000, events_per_burst=200_000)
TENTH = replace(LARGE, bursts=LARGE.bursts // 10)
WINDOW_NS = 10_000_000


def _require_every_task(launcher: Launcher, report: Command, events: int) -> None:
    counted = sum(row["count"] for row in json.loads(launcher.output([*report, "--json"]))["rows"])
    if counted != events // 2:
        raise BenchError(f"the report counts {counted} of {events // 2} tasks")


def _window_commands(programs: Programs, launcher: Launcher, recording: SeatraceRecording) -> dict[str, Command]:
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


def _window_figures(programs: Programs, launcher: Launcher, recordings: list[SeatraceRecording]) -> list[Figure]:
    small, large = (_window_commands(programs, launcher, recording) for recording in recordings)
    tasks = [int(launcher.output(commands["queried"]).split()[0]) for commands in (small, large)]
    if not all(tasks):
        raise BenchError("a window is empty")
    figures = [Figure("10 ms window, what it holds", "k events", [2 * tasks[1] / 1000])]
    for use in large:
        times = [(launcher.seconds(small[use]), launcher.seconds(large[use])) for _ in range(WINDOW_TRIALS)]
        growth = [of_large / of_small for of_small, of_large in times]
        figures += [
            Figure(f"10 ms window {use}", "ms", [1000 * of_large for _, of_large in times], Target("at most", 50)),
            Figure(f"10 ms window {use}, at ten times the session", "times", growth, Target("at most", 1.25)),
        ]
    return figures


def measure(programs: Programs) -> list[Figure]:
    with seatrace_daemon(programs) as seatrace, lttng_daemon(programs) as lttng:
        launcher = seatrace.launcher
        recordings = [seatrace.record(TENTH, "wait"), seatrace.record(LARGE, "wait")]
        small_report: Command = [programs.seactl, "report", recordings[0].path]
        report: Command = [programs.seactl, "report", recordings[1].path]
        decode: Command = ["babeltrace2", lttng.record(BURSTS).path, "--output-format=dummy"]
        _require_every_task(launcher, report, LARGE.events)

        def rates(command: Command) -> list[float]:
            return [LARGE.events / 1e6 / launcher.seconds(command) for _ in range(TRIALS)]

        def peaks_mib(command: Command) -> list[float]:
            return [int(launcher.output([programs.peak_rss, *command])) / 1024 for _ in range(TRIALS)]

        ours, peaks = rates(report), peaks_mib(report)
        theirs = [BURSTS.events / 1e6 / lttng.launcher.seconds(decode) for _ in range(TRIALS)]
        growth = [large - small for large, small in zip(peaks, peaks_mib(small_report))]
        size = f"{LARGE.events / 1e6:g} M events"
        return [
            Figure(f"report, {size}", "M events/s", ours, Target("at least", 50)),
            Figure(f"report --tree, {size}", "M events/s", rates([*report, "--tree"]), Target("at least", 50)),
            Figure("babeltrace2, decoding only", "M events/s", theirs),
            Figure("report, faster than that", "times", [a / b for a, b in zip(ours, theirs)], Target("at least", 8)),
            Figure(f"report memory, {size}", "MiB", peaks, Target("at most", 128)),
            Figure("report memory, growth from a tenth", "MiB", growth, Target("at most", MEMORY_GROWTH_LIMIT_MIB)),
            *_window_figures(programs, launcher, recordings),
        ]
