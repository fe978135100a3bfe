"""What a recorded event costs the traced thread."""

from statistics import median

from figures import Figure, Target
from lttng_daemon import lttng_daemon
from programs import Programs
from seatrace_daemon import seatrace_daemon
from workload import BURSTS, Burst

TRIALS = 5


def measure(programs: Programs) -> list[Figure]:
    ours: list[Burst] = []
    theirs: list[Burst] = []
    advantages = []
    with seatrace_daemon(programs) as seatrace, lttng_daemon(programs) as lttng:
        for _ in range(TRIALS):
            our_trial = seatrace.record(BURSTS, "drop").bursts
            their_trial = lttng.record(BURSTS).bursts
            advantages.append(median(b.event_ns for b in their_trial) / median(b.event_ns for b in our_trial))
            ours += our_trial
            theirs += their_trial
    return [
        Figure("one TSC read", "ns", [b.tsc_read_ns for b in ours]),
        Figure("event, Seatrace", "ns", [b.event_ns for b in ours]),
        Figure("event, LTTng-UST", "ns", [b.event_ns for b in theirs]),
        Figure("event, daemon recording", "TSC reads", [b.tsc_reads_per_event for b in ours], Target("at most", 1.25)),
        Figure("event, cheaper than LTTng-UST", "times", advantages, Target("at least", 7)),
    ]
