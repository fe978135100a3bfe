"""The CPU-time timer, which runs inside the program where perf events are denied, harms nothing."""

import os
import re
import shutil

import pytest
from harness import TESTS, missing
from sampling import is_about, ms_in, record, stacks

GO = """package main

// static void in_c(void) { for (long i = 0; i < 200000000; i++) __asm__ volatile(""); }
import "C"
import ("fmt"; "os/exec"; "sync"; "syscall")

//go:noinline
func inGo(group *sync.WaitGroup) {
    for i := 0; i < 200000000; i++ {}
    group.Done()
}

func main() {
    var group sync.WaitGroup
    group.Add(2)
    go inGo(&group)
    go inGo(&group)
    C.in_c()
    group.Wait()
    fmt.Println(syscall.Setuid(syscall.Getuid()), exec.Command("true").Run())
}
"""


@pytest.mark.parametrize(
    "scenario",
    ["resets", "blocks", "handles_every_signal", "profiles_itself", "waits", "uses_threads", "holds_no_descriptor", "has_small_stack", "forks",
     "handles_what_a_thread_blocks", "passes_on_its_signal_state"],
)
def test_a_touchy_program_is_unharmed_and_still_sampled(sea, scenario):
    session = record(sea, "cpu_timer", sea.program("touchy"), scenario)
    assert is_about(ms_in(stacks(session), "^hot "), 100)
    assert "thread_not_sampled" not in session.diagnostics()


@pytest.mark.parametrize("scenario", [
    "resets_without_libc", "resets_in_assembly", "handles_the_timers_signal", "waits_for_the_timers_signal", "enters_sandbox", "locks_memory",
])  # fmt: skip
def test_the_timer_stops_before_it_could_harm_and_the_session_says_so(sea, scenario):
    session = record(sea, "cpu_timer", sea.program("touchy"), scenario)
    assert is_about(ms_in(stacks(session), "^hot "), 100)
    assert session.diagnostics()["thread_not_sampled"] == 1


def test_a_wait_in_io_uring_is_not_interrupted(sea):
    session = record(sea, "cpu_timer", sea.program("touchy"), "waits_in_ring")
    if session.output:
        pytest.skip("this machine denies io_uring")
    assert is_about(ms_in(stacks(session), "^hot "), 100)


def test_the_weights_add_up_to_the_cpu_time(sea):
    session = record(sea, "cpu_timer", sea.program("touchy"), "mixes_work")
    found = stacks(session)
    assert 0.9 < ms_in(found, "") / int(session.output) < 1.05
    assert is_about(ms_in(found, "^hot "), 100) and ms_in(found, r"^\[kernel\]$") > 110
    assert "the samples stand for" not in session.errors


def test_record_says_how_much_cpu_time_the_samples_miss(sea):
    session = record(sea, "cpu_timer", "sh", "-c", '"$0" resets; LD_PRELOAD= "$0" waits', sea.program("touchy"))
    sampled, used = re.search(r"the samples stand for (\S+) ms of the command's (\S+) ms", session.errors).groups()
    assert is_about(float(sampled), 100) and is_about(float(used), 400)


def test_the_timer_stops_in_a_process_that_outlives_the_recording(sea):
    os.mkfifo(sea.folder / "result")
    (sea.folder / "result").chmod(0o666)
    record(sea, "cpu_timer", sea.program("touchy"), "outlives")
    assert 4500 < int(sea.run("cat", "result").stdout) <= 5000 + 1024


def test_the_session_says_what_the_timer_cannot_see(sea):
    session = record(sea, "cpu_timer", "true")
    assert "static" in session.value("SELECT value FROM meta WHERE key = 'sample_unseen'")


@pytest.mark.unsanitized
def test_the_programs_own_preload_stays(sea):
    library = str(sea.program("first_plugin.so"))
    session = record(sea, "cpu_timer", "cat", "/proc/self/maps", env={"LD_PRELOAD": library})
    assert library in session.output and "libseatrace-timer.so" in session.output


@pytest.mark.unsanitized
@pytest.mark.parametrize("linking", ["-shared-libgcc", "-static-libasan"])
def test_a_program_built_with_address_sanitizer_runs(sea, linking):
    sea.run("gcc", "-O1", "-D_GNU_SOURCE", "-fsanitize=address", linking, TESTS / "system/sampled/busy.c", "-o", "checked")
    session = record(sea, "cpu_timer", "./checked", "family")
    assert is_about(ms_in(stacks(session), "^hot < in_thread"), 100)


@pytest.mark.unsanitized
def test_a_go_program_runs_and_is_sampled(sea):
    if not shutil.which("go"):
        missing("Go")
    (sea.folder / "main.go").write_text(GO)
    sea.run("go", "build", "-o", "program", "main.go")
    session = record(sea, "cpu_timer", "./program")
    found = stacks(session)
    assert session.output == "<nil> <nil>\n"
    assert ms_in(found, "^main.inGo <.* runtime.goexit") > 20 and ms_in(found, "^in_c") > 10


@pytest.mark.unsanitized
def test_a_program_of_another_libc_runs(sea):
    if not shutil.which("musl-gcc"):
        missing("musl-tools")
    sea.run("musl-gcc", "-O1", "-D_GNU_SOURCE", TESTS / "system/sampled/busy.c", "-o", "foreign")
    assert record(sea, "cpu_timer", "sh", "-c", "./foreign family 2>&1").output == ""
