"""The USDT probes, as gdb finds them in the collector's notes."""

import re
import shutil

import pytest
from harness import TESTS, Session, missing

pytestmark = pytest.mark.unsanitized
NAMES = '%s %s\\n", $_probe_arg0, $_probe_arg1'
FORMATS = {"task_begin": NAMES, "task_end": NAMES, "marker": NAMES,
           "counter": '%s %s %ld %c\\n", $_probe_arg0, $_probe_arg1, $_probe_arg2, $_probe_arg3'}  # fmt: skip
NATIVE = ["task_begin seatrace outer", "task_begin seatrace inner", "marker seatrace moment", "task_end seatrace inner",
          "counter seatrace level -7 d", "task_end seatrace outer"]  # fmt: skip


def under_gdb(sea, *command, first=(), then=(), wrapper=(), **options):
    """What the probes gave. `first` are the commands that come before the breakpoints, and `then` those after."""
    if not shutil.which("gdb"):
        missing("gdb")
    lines = ["set debuginfod enabled off", "set breakpoint pending on", *first]
    for probe, rest in FORMATS.items():
        lines += [f"break -probe-stap seatrace:{probe}", "commands", "silent", f'printf "probe {probe} {rest}', "continue", "end"]
    (sea.folder / "script").write_text("\n".join([*lines, *then, "continue" if first else "run"]))
    output = sea.run(*wrapper, "gdb", "-nx", "-batch", "-readnever", "-x", "script", "--args", *command, **options).stdout
    assert "exited normally" in output
    return re.findall(r"^probe (.*)", output, re.M)


def probed(sea, *options):
    lib = sea.prefix / "lib"
    sea.run("gcc", TESTS / "system/producers/native_probed.c", f"-I{TESTS.parent}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lseatrace",
            *options, "-o", "probed")  # fmt: skip
    return "./probed"


@pytest.mark.parametrize("options", [[], ["-static"]], ids=["shared", "static"])
def test_a_tracer_that_is_there_from_the_start_needs_no_setting_and_no_daemon(sea, options):
    assert under_gdb(sea, probed(sea, *options)) == NATIVE


def test_the_variable_gives_a_later_tracer_the_very_next_event(sea):
    first = ["tbreak sea_mark", "run"]
    assert under_gdb(sea, probed(sea), first=first, env={"SEATRACE_PROBES": "1"}) == NATIVE[2:]


@pytest.mark.parametrize("situation", ["no daemon", "recorded", "idle"])
def test_a_running_process_notices_a_tracer_and_its_session_stays_whole(sea, situation):
    if situation != "no daemon":
        sea.start_daemon()
    session = sea.start() if situation == "recorded" else None
    # One that is idle beside a daemon passes no slow path until the sessions change.
    nudge = ["shell seactl start nudge && seactl stop nudge"] if situation == "idle" else []
    first = ["tbreak sea_mark", "run"]
    found = under_gdb(sea, probed(sea), 2, first=first, then=[*nudge, "shell sleep 1.2"])
    assert found[-len(NATIVE) :] == NATIVE
    if session:
        assert session.stop().rows("SELECT name, incomplete FROM slice ORDER BY ts") == [("outer", None), ("inner", None)] * 2
        assert session.diagnostics() == {}


def test_itt_tasks_reach_the_probes_and_the_session(sea):
    found = under_gdb(sea, sea.program("basic"), "count", 3, wrapper=["seactl", "record", "-o", "both.seadb", "--sample=off", "--"])
    assert [(line.split()[0], line.split()[-1]) for line in found] == [("task_begin", "work"), ("task_end", "work")] * 3
    assert Session(sea, sea.folder / "both.seadb").column("SELECT name FROM slice") == ["work"] * 3
