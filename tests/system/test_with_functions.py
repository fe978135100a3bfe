"""--with functions."""

import platform
import re
import shutil

import pytest
from adapting import compile_program, counts, record
from harness import missing

pytestmark = pytest.mark.unsanitized  # the programs have no sanitizer's runtime

INSTRUMENT = ["-O2", "-finstrument-functions"]
XRAY = ["-O2", "-fxray-instrument", "-fxray-instruction-threshold=1"]
BUILDS = [("g++", INSTRUMENT), ("clang++", INSTRUMENT), *[("clang++", XRAY)] * (platform.machine() == "x86_64")]
PARENTS = ("SELECT p.name, s.name, count(*) FROM slice s JOIN slice p ON p.id = s.parent_id"
           " WHERE coalesce(s.incomplete, '') != 'both' GROUP BY 1, 2")


def plugin(sea, name):
    source = f"static void {name}(void) {{}} void entry(void) {{ {name}(); }}"
    sea.run("cc", "-g", "-shared", "-fPIC", "-finstrument-functions", "-xc", "-", "-o", f"{name}.so", input=source)
    return sea.folder / f"{name}.so"


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_calls_nest_under_exceptions_jumps_threads_dlopen_and_fork(sea, compiler, flags):
    program = compile_program(sea, compiler, "calls.cpp", *flags)
    session = record(sea, "--with functions", program, plugin(sea, "first"), plugin(sea, "other"))
    assert {(parent, name): count for parent, name, count in session.rows(PARENTS)} == {
        ("main", "math::fib(int)"): 1, ("math::fib(int)", "math::fib(int)"): 176,
        ("main", "catcher"): 1, ("catcher", "thrower"): 1, ("thrower", "thrower"): 2, ("catcher", "after"): 1,
        ("main", "lander"): 1, ("lander", "jumper"): 1, ("jumper", "jumper"): 2, ("lander", "after"): 1,
        ("in_thread", "after"): 1, ("main", "entry"): 2, ("entry", "first"): 1, ("entry", "other"): 1,
        ("main", "in_child"): 1, ("main", "on_signal"): 1}
    for outer, inner in (("catcher", "thrower"), ("lander", "jumper")):
        assert session.value(f"SELECT p.dur - s.dur FROM slice s JOIN slice p ON p.id = s.parent_id"
                             f" WHERE s.name = '{inner}' AND p.name = '{outer}'") >= 1e8
    assert session.value("SELECT file FROM slice WHERE name = 'lander'").endswith("calls.cpp")
    assert (counts(session, "incomplete IS NOT NULL"), session.diagnostics(), session.said) == ({"main": 1}, {}, "")


def test_counts_equal_uftraces(sea):
    if not shutil.which("uftrace"):
        missing("uftrace")
    sea.run("g++", *INSTRUMENT, "-xc++", "-", "-o", "sort", input="#include <algorithm>\n#include <vector>\nint main() {"
            "std::vector<int> v; for (int i = 0; i < 500; i++) v.push_back(i * 7919 % 503); std::sort(v.begin(), v.end()); }")
    sea.run("uftrace", "record", "--no-libcall", "--no-event", "--no-sched", "./sort")
    theirs = sorted(map(int, re.findall(r"(?m)^ *(\d+)  ", sea.run("uftrace", "report", "--demangle=no", "-f", "call").stdout)))
    ours = record(sea, "--with functions --no-mute", "./sort").column("SELECT count(*) FROM slice GROUP BY name ORDER BY 1")
    assert ours == theirs and len(ours) > 50


def test_a_hot_function_is_muted_unless_all_are_kept_and_signals_disturb_neither(sea):
    program = compile_program(sea, "g++", "calls.cpp", *INSTRUMENT)
    session = record(sea, "--with functions", program, "hot")
    assert "math::fib(int)" in sea.seactl("report", session.name).stderr and counts(session)["math::fib(int)"] < 100000
    assert session.rows("SELECT depth FROM slice WHERE name = 'after'") == [(1,)]
    session = record(sea, "--with functions --no-mute", program, "hot")
    found = counts(session, "incomplete IS NULL")
    assert found["math::fib(int)"] == 635621 and session.diagnostics() == {}
    assert 2 * found.get("on_signal", 0) + session.info()["lost"] == 2 * int(session.output)


@pytest.mark.parametrize("options, names", [
    ("--include math::fib --include *er --exclude jump*", {"math::fib(int)", "thrower", "catcher", "lander", "after"}),
    ("--exclude calls.cpp", {"entry", "first"}),
    ("--include first.so", {"entry", "first"}),
])
def test_globs_choose_by_name_file_and_module(sea, options, names):
    program = compile_program(sea, "g++", "calls.cpp", *INSTRUMENT)
    session = record(sea, f"--with functions {options}", program, plugin(sea, "first"))
    assert (set(counts(session)), session.said) == (names, "")


def test_xray_leaves_wide_arguments_alone(sea):
    if not shutil.which("clang") or "avx2" not in open("/proc/cpuinfo").read():
        pytest.skip("needs Clang and AVX2")
    sea.run("clang", *XRAY, "-mavx2", "-xc", "-", "-o", "wide", input="typedef int v __attribute__((vector_size(32)));"
            "__attribute__((noinline)) v twice(v x) { return x + x; } "
            "int main(int n, char **words) { return twice((v){ n, n, n, n, n, n, n, n })[7] != 2; }")
    assert counts(record(sea, "--with functions", "./wide"))["twice"] == 1


def test_a_program_with_no_hooks_is_told_the_flags(sea):
    assert "compile with -finstrument-functions, or with Clang's -fxray" in record(sea, "--with functions", "true").said
