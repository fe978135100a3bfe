"""Python's frames in samples."""

import pytest
from adapting import SOURCES, python  # noqa: F401
from sampling import METHODS, ms_in, record, stacks

pytestmark = pytest.mark.unsanitized  # an interpreter cannot preload a sanitized timer


@pytest.mark.parametrize("method", METHODS)
def test_functions_stand_in_place_of_the_loop_with_their_true_shares(sea, python, method):  # noqa: F811
    seconds = 4 if method == "cpu_timer" else 1  # for as many samples, as the timer fires only at the kernel's 250 ticks a second
    session = record(sea, method, python, SOURCES / "burn.py", str(seconds), user=None)
    found = stacks(session)
    heavy, light = (ms_in(found, f"spin < {caller} < compute < <module>") for caller in ("heavy", "light"))
    assert heavy > 1.5 * light > 0 and ms_in(found, "compute < <module>") > 700 * seconds
    assert ms_in(found, "spin < key < sorts < compute") > 0 and ms_in(found, "EvalFrame") < 30
    # The calls are shorter than the time until Python's frames are read, and still the native ones fit them.
    assert ms_in(found, "deflate.* < größe < ") > 0.9 * ms_in(found, "deflate") > 50
    assert not ms_in(found, "deflate.* < <module>(?<!compute < <module>)(?<!\\[python\\] < <module>)")
    assert ms_in(found, "before_sleep < ") > ms_in(found, r"\bsleep < serve") and not ms_in(found, r"before_sleep.* sleep")
    assert session.rows("SELECT DISTINCT module, file, line FROM symbol WHERE name = 'spin'") == [("[python]", str(SOURCES / "burn.py"), 12)]
    assert "spin" in sea.seactl("report", session.name, "--cpu").stdout


def test_a_forked_child_and_a_stack_deeper_than_the_copy(sea, python):  # noqa: F811
    script = """if 1:
        import os, time
        def spin():
            while time.thread_time() < 0.4: sum(range(999))
        def dive(depth): return list(map(dive, [depth - 1])) if depth else spin()
        def child(): dive(150)
        os.wait() if os.fork() else child()"""
    found = stacks(record(sea, "perf_events", python, "-c", script, user=None))
    assert ms_in(found, "spin( < dive){151} < child < <module>") > 250


@pytest.mark.unsanitized
def test_record_opens_the_memory_of_its_commands_processes_where_only_ancestors_may(sea):
    script = "import time\ndef spin():\n    while time.thread_time() < 0.3: sum(range(999))\nspin()"
    command = "sh", "-c", '/usr/bin/python3 -c "$0"; ls /proc/self/fd', script
    session = record(sea, "perf_events", *command, env={"LD_PRELOAD": str(sea.program("like_yama.so"))})
    assert ms_in(stacks(session), "spin < <module>") > 150 and session.output.split() == ["0", "1", "2", "3"]


def test_functions_keep_their_names_however_many_a_program_makes_up(sea):
    script = """if 1:
        import time, types
        def link(chain, index): return chain[index](chain, index + 1)
        def spin(chain, index, seconds=0.002):
            until = time.thread_time() + seconds
            while time.thread_time() < until: sum(range(99))
        def last(): spin(None, 0, 0.3)
        def named(name): return types.FunctionType(link.__code__.replace(co_name=name, co_qualname=name), {})
        chains = [[named(f"f{group}_{i}") for i in range(800)] + [spin] for group in range(400)]
        for chain in chains: link(chain, 0)
        last()"""
    session = record(sea, "perf_events", "/usr/bin/python3", "-c", script, user=None)
    last = "stack_id IN (SELECT k.id FROM stack k JOIN symbol s ON s.id = symbol_id WHERE name = 'last')"
    assert ms_in(stacks(session, last), "spin < last < <module>") > 100
