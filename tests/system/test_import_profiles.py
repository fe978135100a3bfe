"""perf.data, the text of `perf script`, pprof and folded stacks, beside perf's and Go's own readers."""

import gzip
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import Session, missing
from importing import import_files, import_text, packed, proto, stacks
from test_kernel import WITH_TRACEFS

ROOM = "-m 2M"  # for all samples with their stacks, so that perf loses none however late it reads them
PROGRAM = """
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
/* Not through the vDSO, out of which perf cannot unwind without its cache. */
static long used(void) { struct timespec t; syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec * 1000 + t.tv_nsec / 1000000; }
static void spin(long ms) { for (long end = used() + ms; used() < end;) for (volatile int i = 0; i < 100000; i++); }
static void heavy(void) { spin(90); }
static void *light(void *unused) { spin(30); return unused; }
static void rest(void) { usleep(30000); }
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, light, 0);
    pthread_join(thread, 0);
    if (!fork()) { heavy(); _exit(0); }
    rest();
    wait(0);
}
"""


@pytest.fixture
def record(sea):
    """Runs `perf record` on the program."""
    if not shutil.which("perf"):
        missing("perf")
    if os.geteuid() and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this user may not use perf events")
    sea.run("gcc", "-w", "-g", "-pthread", "-x", "c", "-o", "program", "-", input=PROGRAM)
    return lambda options: sea.run("sh", "-c", f"perf record {ROOM} --no-bpf-event -F 1000 -o perf.data {options} ./program")


def own_frames(totals):
    """By the part of each stack that is in the program."""
    result = Counter()
    for stack, total in totals.items():
        result[";".join(re.findall(r"\b(?:main|heavy|light|spin)\b", stack))] += total
    return result


@pytest.mark.parametrize("options", ["-N -g", "-N --call-graph dwarf", "-g -z", "-o - >perf.data"])
def test_perf_data_has_the_samples_that_perf_script_prints(sea, record, options):
    record("-e cpu-clock " + options)
    text = sea.run("perf", "script", "-i", "perf.data", "-F", "+pid", "--ns").stdout
    session, rows = import_files(sea, "perf.data"), "SELECT ts, weight, pid, tid FROM sample ORDER BY 1, 4"
    ours, samples = own_frames(stacks(session)), session.rows(rows)
    assert [warning for warning in session.warnings if "the kernel's list" not in warning] == []
    assert len(samples) == text.count("cpu-clock") and session.column("SELECT DISTINCT name FROM process") == ["program"]
    heavy, light = ("main;heavy;spin", "light;spin") if "-g" in options else ("spin", None)
    assert 60e6 < ours[heavy] and (not light or 20e6 < ours[light] < ours[heavy])
    printed = import_text(sea, text)
    assert printed.warnings == [] and printed.rows(rows) == samples and own_frames(stacks(printed)) == ours


def test_a_program_that_has_been_rebuilt_gives_no_wrong_names(sea, record):
    record("-e cpu-clock --no-buildid-cache")
    (sea.folder / "packed").write_bytes(gzip.compress((sea.folder / "perf.data").read_bytes()))
    assert "spin" in stacks(import_files(sea, "packed"))
    sea.run("gcc", "-w", "-pthread", "-x", "c", "-o", "program", "-", input=PROGRAM.replace("spin", "wrong_name"))
    session = import_files(sea, "perf.data")
    assert any("program is missing or is not the one that ran" in warning for warning in session.warnings)
    assert "wrong_name" not in stacks(session) and any(name.startswith("program+0x") for name in stacks(session))


@pytest.mark.root
def test_switches_tracepoints_and_other_counters(sea, record):
    events = "-e page-faults/period=10/ -e cpu-clock -e sched:sched_switch -e sched:sched_process_exec"
    sea.run(*WITH_TRACEFS, "sh", "-c", f"perf record {ROOM} --no-bpf-event -o perf.data {events} --switch-events --sample-cpu -k mono --call-graph dwarf ./program")
    session, text = import_files(sea, "perf.data"), sea.run("perf", "script", "-i", "perf.data", "-G", "--show-switch-events").stdout
    counts = dict(session.rows("SELECT name, count(*) FROM kernel_event GROUP BY 1"))
    assert counts == {name: text.count(name) for name in ("page-faults/period=10/", "sched_switch", "sched_process_exec")}
    assert session.value("SELECT value FROM arg WHERE key = 'filename'") == "./program"
    assert session.value("SELECT count(*) FROM sched WHERE end_state != 'dead'") == text.count("SWITCH OUT")
    assert sum(total for stack, total in stacks(session, "blocked_sample", "dur").items() if ";rest;" in stack) >= 29e6
    assert session.value("SELECT value FROM meta WHERE key = 'clock'") == "CLOCK_MONOTONIC"


def test_perf_data_that_is_cut_short(sea, record):
    record("-e cpu-clock -g -o - >whole")
    data = (sea.folder / "whole").read_bytes()
    session = import_text(sea, data[: len(data) - 1001])
    assert "cut short" in session.warnings[-1] and session.value("SELECT count(*) FROM sample") > 50


def test_the_time_of_a_cycle_is_estimated_and_names_may_hold_anything(sea):
    sample = "my app 1/2 [003] 5.00{}000: {} cycles:ppp:\n\t  4005 f(int (*)(), a+b)+0x1a (/opt/a (1)/x)\n\t  10 [unknown] (/lib/c.so)\n\n"
    session = import_text(sea, "".join(sample.format(ms, period) for ms, period in [(1, 3), (2, 3000000), (3, 3000000)]))
    assert stacks(session) == {"c.so+0x10;f(int (*)(), a+b)": 2000001} and "estimated" in session.warnings[0]
    assert session.rows("SELECT DISTINCT s.pid, s.tid, name FROM sample s JOIN thread USING (utid)") == [(1, 2, "my app")]


def test_folded_stacks(sea):
    text = "[unknown];a b;c 3\r\n\r\nmain 1.5 \r\nno count\r\n[unknown];a b;c\t2\r\n"
    session = import_text(sea, text)
    assert stacks(session) == {"[unknown];a b;c": 5000000, "main": 1500000}
    assert "1 such lines" in session.warnings[0] and "--period" in session.warnings[1]
    assert stacks(import_files(sea, "input", "--period", "2us"))["main"] == 3000
    assert "--period" in sea.refusal("import", "input", "--period", "soon", "-o", "out.seadb")


def test_our_own_profiles_come_back(sea):
    recorded = sea.record("basic", "trees", "50")
    folded = recorded.export(".folded")
    totals = {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in folded.read_text().splitlines())}
    assert stacks(import_files(sea, folded, "--period", "1ns")) == totals
    assert {stack: ns for stack, ns in stacks(import_files(sea, recorded.export(".pprof"))).items() if ns} == totals


def test_pprof_with_inlined_and_unnamed_frames_and_one_of_memory(sea):
    strings = ["", "samples", "count", "cpu", "microseconds", "inner", "outer", "/bin/app", "bytes"]
    profile = {1: {1: 1, 2: 2}, 2: {1: packed(1, 2), 2: packed(3)}, 3: {1: 1, 2: 4096, 4: 16, 5: 7}}
    profile |= {4: [{1: 1, 4: [{1: 1}, {1: 2}]}, {1: 2, 2: 1, 3: 4097}], 5: [{1: 1, 2: 5}, {1: 2, 2: 6}], 6: strings}
    session = import_text(sea, gzip.compress(proto(profile | {11: {1: 3, 2: 4}, 12: 10})))
    assert stacks(session) == {"app+0x11;outer;inner": 30000}
    (sea.folder / "heap").write_bytes(proto(profile | {11: {1: 3, 2: 8}, 12: 10}))
    assert "only one of time" in sea.refusal("import", "heap", "-o", "out.seadb")


@pytest.mark.root
def test_the_kernels_names_are_kept_for_the_next_import(sea, record):
    sea.run(*f"perf record {ROOM} --no-bpf-event -o perf.data -e cpu-clock -g -N dd if=/dev/zero of=/dev/null bs=1M count=1000".split())
    names = "SELECT DISTINCT name FROM symbol WHERE module = '[kernel]' AND name NOTNULL ORDER BY 1"
    cache = sea.folder / "cache/seatrace/kernel-functions-1"

    def imported():
        sea.seactl("import", "perf.data", "-o", "kernel.seadb", env={"XDG_CACHE_HOME": str(sea.folder / "cache")})
        return Session(sea, "kernel.seadb").column(names)

    first = imported()
    if not first:
        pytest.skip("the kernel hides its functions")
    assert imported() == first and cache.stat().st_mode & 0o077 == 0
    whole = cache.read_bytes()
    renamed = whole
    for name in first:
        renamed = renamed.replace(f"\0{name}\0".encode(), f"\0{name[:-1]}?\0".encode())
    cache.write_bytes(renamed)
    assert any(name.endswith("?") for name in imported())
    of_another_boot = bytes([renamed[0] ^ 1]) + renamed[1:]
    for unfit in renamed[:-5000], of_another_boot:
        cache.write_bytes(unfit)
        assert imported() == first
    assert cache.read_bytes() == whole
