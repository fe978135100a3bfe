"""What an ITT call costs with the collector loaded and nothing recording."""

import tempfile

from figures import Figure, Target, ratios
from floor import floor_event_ns
from processes import Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import Burst, Workload, median_ns

TRIALS = 7
# Long bursts, so that they include the collector's occasional attempts to connect.
WORKLOAD = Workload(bursts=4, events_per_burst=8_000_000)


def _run_without_daemon(programs: Programs) -> list[Burst]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as empty_dir:
        launcher = Launcher({"SEATRACE_SOCKET": f"{empty_dir}/socket"}).with_collector(programs.collector)
        return WORKLOAD.run(launcher, [programs.itt_workload])


def measure(programs: Programs) -> list[Figure]:
    no_session, floor, no_daemon = [], [], []
    with seatrace_daemon(programs) as seatrace:
        for _ in range(TRIALS):
            no_session.append(median_ns(seatrace.run(WORKLOAD)))
            floor.append(floor_event_ns(programs))
            no_daemon.append(median_ns(_run_without_daemon(programs)))
    return [
        Figure("call, daemon up and no session", "floor events", ratios(no_session, floor), Target("at most", 0.4)),
        Figure("call, no daemon", "floor events", ratios(no_daemon, floor), Target("at most", 1.0)),
    ]
