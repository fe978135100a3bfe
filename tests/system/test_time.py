"""All processes share one clock, and it is CLOCK_MONOTONIC."""

import pytest

TOLERANCE_NS = 2000


@pytest.mark.unsanitized
def test_no_reply_is_stamped_before_its_request(sea):
    rounds = 100_000
    session = sea.record("basic", "ping_pong", rounds)
    requests, replies = (session.rows(f"SELECT ts, ts + dur FROM slice WHERE name = '{name}'") for name in ("request", "reply"))
    assert len(requests) == len(replies) == rounds
    times = [ts for request, reply in zip(requests, replies) for ts in (*request, *reply)]
    assert times == sorted(times)


def assert_agrees_with_the_clock(session, offset_ns=0):
    readings = [[int(ns) - offset_ns for ns in line.split()] for line in session.output.splitlines()]
    stamps = session.rows("SELECT ts, ts + dur FROM slice WHERE name = 'stamp'")
    assert len(stamps) == len(readings) > 0
    assert max(max(before - begin, end - after) for (before, after), (begin, end) in zip(readings, stamps)) <= TOLERANCE_NS


@pytest.mark.unsanitized
def test_stored_times_agree_with_clock_gettime_for_a_minute(sea):
    assert_agrees_with_the_clock(sea.record("basic", "clock_readings", 60_000))


@pytest.mark.root
@pytest.mark.parametrize("clock_source", ["as it is", "kvm-clock"])
def test_a_time_namespace_is_mapped_back(sea, clock_source):
    """A mount hides the clock source from this one daemon, which then has its collectors use the monotonic clock."""
    (sea.folder / "source").write_text("kvm-clock\n")
    hide = 'mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource && exec "$@"'
    sea.start_daemon(wrapper=() if clock_source == "as it is" else ("unshare", "-m", "sh", "-c", hide, "sh"))
    assert clock_source == "as it is" or sea.json("status")["clock"] == "monotonic"
    session = sea.start()
    shifted = ["unshare", "--time", "--monotonic", 86400, "--fork", sea.program("basic"), "clock_readings", 500]
    session.output = sea.seactl("run", "--", *shifted).stdout
    assert_agrees_with_the_clock(session.stop(), 86400 * 10**9)
