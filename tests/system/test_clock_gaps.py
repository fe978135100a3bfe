"""Times across a suspend and a change of the kernel's clock source. tests/unit/test_clock.c has the counter's jumps."""

import json
import re
import signal
import struct
import time
from contextlib import suppress
from pathlib import Path

import pytest
from harness import Session, wait_until

pytestmark = pytest.mark.unsanitized

SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
GAPS = "SELECT reason, events FROM loss"


def is_frozen(pid):
    with suppress(OSError):  # a thread has just ended
        return all((each / "stat").read_text().split(") ")[1][0] in "TZ" for each in Path(f"/proc/{pid}/task").iterdir())


def suspend(sea, *processes, seconds=0.5):
    """Freezes the processes, which have sleeping_clock.so, and hides that time from them."""
    for process in processes:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: is_frozen(process.pid), "it stops")
    start = time.monotonic_ns()
    time.sleep(seconds)
    with open(sea.folder / "slept", "r+b", buffering=0) as slept:
        (earlier,) = struct.unpack("q", slept.read())
        slept.seek(0)
        slept.write(struct.pack("q", earlier + time.monotonic_ns() - start))
    for process in processes:
        process.send_signal(signal.SIGCONT)


def sleeping_clock(sea):
    (sea.folder / "slept").write_bytes(bytes(8))
    return {"LD_PRELOAD": str(sea.program("sleeping_clock.so"))}


def with_source(sea, name):
    """A wrapper for a daemon that finds the kernel's clock source in the sandbox's file `source`."""
    (sea.folder / "source").write_text(name + "\n")
    return ["unshare", "-m", "sh", "-ec", f'mount --bind source {SOURCE}; exec "$@"', "sh"]


def assert_times_are_the_programs_own(session, output):
    readings = [tuple(map(int, line.split())) for line in output.splitlines()]
    stamps = session.column("SELECT ts FROM slice WHERE name = 'stamp'")
    assert len(stamps) == len(readings) > 0
    assert [ts for ts, (before, after) in zip(stamps, readings) if not before - 5000 <= ts <= after + 5000] == []


@pytest.mark.parametrize("source", [None, pytest.param("hpet", marks=pytest.mark.root)])
def test_times_are_right_on_both_sides_of_a_suspend(sea, source):
    env = sleeping_clock(sea)
    daemon = sea.start_daemon(env=env, wrapper=with_source(sea, source) if source else ())
    session = sea.start()
    program = sea.launch("basic", "clock_readings", 1500, env=env)
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    suspend(sea, program, daemon, seconds=1)
    output = program.finish()
    assert_times_are_the_programs_own(session.stop(), output)
    assert session.rows(GAPS) == [("clock_gap", 0)]
    said = sea.seactl("report", session.name).stderr
    assert "was suspended" in said and re.search(r"durations leave out [\d.]+ s", said) and "lost" not in said
    (slept,) = struct.unpack("q", (sea.folder / "slept").read_bytes())
    skipped = session.value("SELECT value FROM loss JOIN meta ON key = 'skipped_ns_at_' || ts")
    assert skipped == pytest.approx(slept, abs=5e6)
    (drawn,) = (event for event in json.loads(session.export().read_text())["traceEvents"] if event.get("cat") == "seatrace")
    assert (drawn["name"], drawn["args"]["skipped_ns"]) == ("clock gap", skipped)
    for extension in (".json", ".pftrace"):
        sea.seactl("import", session.export(extension), "-o", "again.seadb")
        assert Session(sea, "again.seadb").rows(GAPS) == [("clock_gap", 0)]


@pytest.mark.root
def test_programs_follow_the_kernel_to_another_clock_source(sea):
    counter = Path(SOURCE).read_text().strip()
    sea.start_daemon(wrapper=with_source(sea, counter))
    if sea.json("status")["clock"] == "monotonic":
        pytest.skip("this kernel does not count time by the processor's counter")
    session = sea.start()
    program = sea.launch("basic", "clock_readings", 1500)
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    with open(sea.folder / "source", "r+") as source:
        source.write("hpet\n")
    wait_until(lambda: sea.json("status")["clock"] == "monotonic", "the daemon follows")
    output = program.finish()
    assert_times_are_the_programs_own(session.stop(), output)
    assert session.rows(GAPS) == [("clock_change", 0)]
    assert "changed its clock source" in sea.seactl("report", session.name).stderr
