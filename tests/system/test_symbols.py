"""The names that sampled addresses get."""

import itertools
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import TESTS, Session, missing, wait_until
from sampling import descendant, is_about, ms_in, need_perf_events, record, stacks

pytestmark = pytest.mark.unsanitized

MANGLED = """#include "spin.h"
namespace space {
template <class T> struct Box {
    static inline __attribute__((always_inline)) void inner(T) { SPIN(60); }
    FUNCTION static void outer(T value) { inner(value); }
};
}
FUNCTION void legacy() __asm__("_ZN5crate6module6legacy17h0123456789abcdefE");
FUNCTION void current() __asm__("_RNvNtCs1234_5crate6module7current");
void legacy() { SPIN(60); }
void current() { SPIN(60); }
int main() { space::Box<int>::outer(1); legacy(); current(); }
"""


def stripped_copy(sea):
    """Returns the build id."""
    sea.run("objcopy", "--only-keep-debug", "--compress-debug-sections", sea.program("busy"), "busy.debug")
    sea.run("strip", "-o", "stripped", sea.program("busy"))
    return re.search(r"Build ID: (\w+)", sea.run("readelf", "-n", "stripped").stdout)[1]


def assert_has_debug_information(session):
    assert is_about(ms_in(stacks(session), "^innermost < between < outermost"), 100)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_and_rust_names_are_demangled(sea, compiler):
    if not shutil.which(compiler):
        missing(compiler)
    (sea.folder / "names.cpp").write_text(MANGLED)
    sea.run(compiler, "-O2", "-g", "-w", f"-I{TESTS}/system/sampled", "names.cpp", "-o", "names")
    found = stacks(record(sea, "cpu_timer", "./names"))
    for start in ["space::Box<int>::inner(int) < space::Box<int>::outer(int)", "crate::module::legacy", "crate::module::current"]:
        assert is_about(ms_in(found, f"^{re.escape(start)} < main"), 60)


@pytest.mark.parametrize("form", ["zlib", "zlib-gnu"])
def test_debug_sections_are_read_however_they_are_compressed(sea, form):
    sea.run("objcopy", f"--compress-debug-sections={form}", sea.program("busy"), "compressed")
    assert_has_debug_information(record(sea, "cpu_timer", "./compressed", "frames"))


def test_a_stripped_function_is_called_by_where_it_starts(sea):
    stripped_copy(sea)
    start = int(re.search(r"(\w+) T half", sea.run("nm", sea.program("busy")).stdout)[1], 16)
    assert is_about(ms_in(stacks(record(sea, "cpu_timer", "./stripped", "split", 200)), rf"^stripped\+{start:#x} <"), 100)


def test_a_debug_file_comes_from_debuginfod(sea):
    folder = sea.folder / "server/buildid" / stripped_copy(sea)
    folder.mkdir(parents=True)
    shutil.copy(sea.folder / "busy.debug", folder / "debuginfo")
    assert_has_debug_information(record(sea, "cpu_timer", "./stripped", "frames", env={"DEBUGINFOD_URLS": f"file://{sea.folder}/server"}))


@pytest.mark.root
def test_a_debug_file_is_found_by_build_id(sea):
    build_id = stripped_copy(sea)
    folder = sea.folder / "lib/debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    shutil.copy(sea.folder / "busy.debug", folder / f"{build_id[2:]}.debug")
    wrapper = ["unshare", "-m", "sh", "-c", 'mount --bind lib/debug /usr/lib/debug; exec "$@"', "sh"]
    assert_has_debug_information(record(sea, "cpu_timer", "./stripped", "frames", wrapper=wrapper, user=None))


def test_addresses_in_a_file_that_has_gone_are_counted(sea):
    need_perf_events()
    shutil.copy(sea.program("busy"), sea.folder / "gone")
    recorder = sea.spawn("seactl", "record", "-o", "gone.seadb", "--", "sh", "-c", "echo ready; read go; ./gone split 20; echo ended; read go")
    daemon = descendant(recorder.reach("ready").pid, "seatraced")
    os.kill(daemon, signal.SIGSTOP)
    recorder.resume().reach("ended")
    (sea.folder / "gone").unlink()
    os.kill(daemon, signal.SIGCONT)
    recorder.resume().finish()
    session = Session(sea, "gone.seadb")
    assert ms_in(stacks(session), r"^gone\+0x") > 10 and session.diagnostics()["symbol_file_unreadable"] > 0


def test_a_file_that_gets_a_new_link_is_not_kept_twice(sea, daemon):
    program = Path(shutil.copy(sea.program("confined"), sea.folder / "linked"))
    session = sea.start()
    for runs in 1, 2:
        changed_ns = program.stat().st_ctime_ns
        links = (sea.folder / f"link{runs}.{number}" for number in itertools.count())
        wait_until(lambda: os.link(program, next(links)) or program.stat().st_ctime_ns != changed_ns, "its time changes")
        sea.seactl("run", "--", program, "symbols_after_close")
        wait_until(lambda: session.value("SELECT count(*) FROM symbol WHERE name = 'fork_workers'") == runs, "it is named")
    helper = descendant(daemon.pid, "seatrace-symbol")
    assert Path(f"/proc/{helper}/maps").read_text().count(str(program)) == 1
