"""What seatrace.h's frequent calls cost the traced thread, beside an ITT task in the same process."""

from figures import Figure, Target
from processes import BenchError
from programs import Programs
from seatrace_daemon import seatrace_daemon


def _in_task_events(output: str, column: int) -> list[float]:
    rounds = [[float(word) for word in line.split()] for line in output.splitlines()]
    return [times[column] / times[0] for times in rounds]


def measure(programs: Programs) -> list[Figure]:
    with seatrace_daemon(programs) as seatrace:
        idle = seatrace.launcher.output(seatrace.traced("bench_native_calls"))
        name = seatrace.start("drop")
        recording = seatrace.launcher.output(seatrace.traced("bench_native_calls"))
        if seatrace.stop(name)["lost"]:
            raise BenchError("events were lost")
    return [
        Figure("SEA_SCOPE, recording", "task events", _in_task_events(recording, 1), Target("at most", 1)),
        Figure("SEA_SCOPE, idle", "task events", _in_task_events(idle, 1), Target("at most", 1)),
        Figure("integer attribute set", "task events", _in_task_events(recording, 2), Target("at most", 1.5)),
    ]
