"""`record` samples programs that have no instrumentation, with perf events and with those denied."""

import os
import re
import resource
import shutil
import signal
from pathlib import Path

import pytest
from harness import TESTS, Session, missing, state_of, wait_until
from other_targets import COMPILERS
from sampling import METHODS, MS, USER, descendant, is_about, ms_in, need_perf_events, record, stacks

both_methods = pytest.mark.parametrize("method", METHODS)
TO_START = "< main < .*_start$"


def busy(sea, method, *arguments, **options):
    return record(sea, method, sea.program("busy"), *arguments, **options)


@both_methods
def test_a_known_split_is_found_within_three_points(sea, method):
    session = busy(sea, method, "split", 1000)
    found = stacks(session)
    total = ms_in(found, "^(half|three_tenths|fifth) ")  # without the kernel's time, which grows with the machine's load
    assert is_about(total, 1000) and is_about(ms_in(found, ""), 1000)
    for function, share in [("half", 50), ("three_tenths", 30), ("fifth", 20)]:
        assert 100 * ms_in(found, f"^{function} .*{TO_START}") / total == pytest.approx(share, abs=3)
    assert session.rows("SELECT DISTINCT name FROM sample JOIN process USING (upid)") == [("busy",)]
    stored = session.value("SELECT (SELECT count(*) FROM sample) + (SELECT count(*) FROM thread_state)")
    assert session.value("SELECT sum(stored) FROM ledger") == stored


@both_methods
def test_the_callers_of_a_deep_stack_are_inferred_only_from_one_that_it_meets(sea, method):
    found = stacks(busy(sea, method, "goes_deep"))
    assert is_about(ms_in(found, rf"^hot( < descends)+ < \[inferred\]( < descends)+ < goes_deep {TO_START}"), 100)
    assert is_about(ms_in(found, r"^hot( < recurses)+ < \[cut\]$"), 100)
    assert not ms_in(found, r"descends.*\[cut\]|recurses.*\[inferred\]")
    # Until there are too many to keep, no caller is missing: the program stops at every fourth.
    depths = {stack.count("descends") for stack in found if re.match(r"half .*\[inferred\]", stack)}
    assert {depth % 4 for depth in depths if depth < 128} == {1}


@both_methods
def test_stacks_pass_inlined_functions_signals_and_the_vdso_and_say_when_they_are_cut(sea, method):
    session = busy(sea, method, "frames")
    found = stacks(session)
    assert is_about(ms_in(found, f"^innermost < between < outermost .*{TO_START}"), 100)
    assert is_about(ms_in(found, f"^hot < handler < .* < interrupted .*{TO_START}"), 100)
    assert is_about(ms_in(found, f"^hot < realigns .*{TO_START}"), 100)
    assert is_about(ms_in(found, r"^hot( < recurses)+ < \[cut\]$"), 100)
    assert ms_in(found, r"\[cut\]") == ms_in(found, "recurses")
    in_vdso = stacks(session, "stack_id IN (SELECT stack.id FROM stack JOIN symbol ON symbol.id = symbol_id WHERE module = '[vdso]')")
    assert ms_in(in_vdso, f"clock_gettime < reads_clock .*{TO_START}") > 20
    source = (TESTS / "system/sampled/busy.c").read_text().splitlines()
    for name in ["innermost", "between", "outermost"]:
        line = 1 + next(number for number, text in enumerate(source) if f"{name}'s line" in text)
        assert session.value(f"SELECT count(*) FROM symbol WHERE name = '{name}' AND line = {line} AND file LIKE '%busy.c'") == 1


@both_methods
def test_libraries_that_take_turns_at_one_address_keep_their_samples(sea, method):
    arguments = [word for name in ("first", "second") for word in (sea.program(f"{name}_plugin.so"), f"in_{name}_plugin")]
    session = busy(sea, method, "plugins", *arguments)
    assert len(set(session.output.split())) == 1
    for name in ("first", "second"):
        assert is_about(ms_in(stacks(session), f"^in_{name}_plugin .*{TO_START}"), 100)


@both_methods
def test_threads_and_children_are_sampled_under_their_own_names(sea, method):
    session = busy(sea, method, "family")
    worker = stacks(session, "utid IN (SELECT utid FROM thread WHERE name = 'worker' AND tid != pid)")
    assert is_about(ms_in(worker, "^hot < in_thread <"), 100) and not ms_in(worker, r"\[cut\]")
    child = stacks(session, "pid != (SELECT pid FROM thread WHERE name = 'worker')")
    assert is_about(ms_in(child, f"^hot < in_child .*{TO_START}"), 100)
    assert is_about(ms_in(child, f"^(half|three_tenths|fifth) .*{TO_START}"), 100)


@both_methods
def test_a_process_filter_leaves_out_the_others(sea, method):
    script = f"cp {sea.program('busy')} other; ./other split 100; {sea.program('busy')} split 100"
    session = record(sea, method, "sh", "-c", script, options=["--process", "other"])
    assert session.column("SELECT DISTINCT name FROM sample JOIN process USING (upid)") == ["other"]


@both_methods
@pytest.mark.root
def test_a_program_in_a_container_is_read_from_its_own_files(sea, method):
    (sea.folder / "hidden").mkdir()
    script = f"mount -t tmpfs none hidden; cp {sea.program('busy')} hidden; exec hidden/busy family"
    session = record(sea, method, "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", script, user=None)
    worker = stacks(session, "utid IN (SELECT utid FROM thread WHERE name = 'worker' AND tid != pid)")
    assert is_about(ms_in(worker, "^hot < in_thread"), 100)


def test_time_in_the_kernel_is_shown_without_the_right_to_sample_it(sea):
    found = stacks(busy(sea, "perf_events", "reads_zeros"))
    assert ms_in(found, r"^\[kernel\]$") > 140 and is_about(ms_in(found, "^hot"), 200)


@pytest.mark.root
def test_root_sees_the_kernels_functions_but_not_their_addresses(sea):
    session = busy(sea, "perf_events", "reads_zeros", user=None)
    assert is_about(ms_in(stacks(session), f"vfs_read < .* < reads_zeros .*{TO_START}"), 200)
    assert session.value("SELECT count(*) FROM symbol WHERE offset < 0") == 0


def test_programs_shorter_than_a_period_still_count(sea):
    session = record(sea, "perf_events", "sh", "-c", "for i in 1 2 3 4 5; do /bin/true; done", options=["--sample=10"])
    assert session.value("SELECT count(DISTINCT upid) FROM sample JOIN process USING (upid) WHERE name = 'true'") == 5


def test_thread_states_need_no_root(sea):
    session = busy(sea, "perf_events", "naps")
    began_us, ended_us, fewest_waits, most_waits, fewest_preemptions, most_preemptions = map(int, session.output.split())
    durations = f"SELECT dur FROM thread_state WHERE ts / 1000 BETWEEN {began_us} AND {ended_us} AND state = "
    sleeps, preemptions = session.column(durations + "'sleeping'"), session.column(durations + "'runnable'")
    assert 20 <= fewest_waits <= len(sleeps) <= most_waits and sum(sleeps) >= 20 * 9 * MS
    assert fewest_preemptions <= len(preemptions) <= most_preemptions
    assert session.value("SELECT end_state FROM sched ORDER BY ts DESC LIMIT 1") == "dead"
    assert session.value("SELECT sum(weight) FROM sample") == pytest.approx(session.value("SELECT sum(dur) FROM sched"), rel=0.1)


@both_methods
@pytest.mark.parametrize("when", ["at_once", "late", "never"])
def test_generated_code_is_unwound_by_frame_pointers_and_named_by_a_perf_map(sea, method, when):
    session = busy(sea, method, "generates", when)
    Path(session.output.strip()).unlink(missing_ok=True)
    name = r"\[jit\]" if when == "never" else "generated code"
    assert is_about(ms_in(stacks(session), f"^hot < {name} < generates .*{TO_START}"), 100)
    assert ("symbol_jit_unnamed" in session.diagnostics()) == (when == "never")


@both_methods
def test_jit_records_name_the_code_that_was_there_at_the_time(sea, method):
    found = stacks(record(sea, method, sea.program("sampled"), "recompiles", env={"ASAN_OPTIONS": "detect_leaks=0"}))
    assert is_about(ms_in(found, "^in_first < old <"), 100) and is_about(ms_in(found, "^in_second < new <"), 100)


@both_methods
def test_samples_share_their_threads_with_tasks_also_across_an_exec(sea, method):
    session = record(sea, method, sea.program("sampled"), "first", env={"ASAN_OPTIONS": "detect_leaks=0"})
    for task in ("first", "second"):
        inside = stacks(session, f"slice_id = (SELECT id FROM slice WHERE name = '{task}')")
        assert is_about(ms_in(inside, f"^in_{task} "), 100)


@both_methods
def test_samples_that_are_lost_are_counted(sea, method):
    if method == "perf_events":
        need_perf_events()
    wrapper = [sea.program("without_perf")] if method == "cpu_timer" else []
    unread_ms = 1500 if method == "cpu_timer" else 300  # on a loaded machine, the timer's ticks are few
    command = [*wrapper, "seactl", "record", "-o", "lost.seadb", "--", "taskset", "1", sea.program("busy"), "takes_turns", unread_ms, 300]
    recorder = sea.spawn(*command, user=USER).reach("ready")
    unwinder = wait_until(lambda: descendant(recorder.pid, "seatrace-unwind"), "the unwinder runs")
    os.kill(unwinder, signal.SIGSTOP)
    recorder.resume().reach("between")
    os.kill(unwinder, signal.SIGCONT)
    wait_until(lambda: state_of(unwinder) == "S", "it has caught up")
    recorder.resume().reach("done").finish()
    session = Session(sea, "lost.seadb")
    lost = session.value("SELECT sum(events) FROM loss WHERE reason = 'samples_lost'")
    assert lost > 0 and session.value("SELECT sum(dropped) FROM ledger") == lost
    found = stacks(session)
    assert ms_in(found, "^half") < 0.9 * unread_ms and is_about(ms_in(found, "^fifth"), 300) and ms_in(found, r"^\[kernel") < 100


def test_helpers_that_die_are_replaced_and_the_session_says_so(sea):
    need_perf_events()
    command = ["seactl", "record", "-o", "killed.seadb", "--", sea.program("busy"), "takes_turns", 200]
    recorder = sea.spawn(*command, user=USER).reach("ready").resume().reach("between")
    for name in ("seatrace-symbol", "seatrace-unwind"):
        helper = wait_until(lambda: descendant(recorder.pid, name), "the helper runs")
        status = Path(f"/proc/{helper}/status")
        wait_until(lambda: re.search(r"CapPrm:\s0+\n.*NoNewPrivs:\s1", status.read_text(), re.S), "it has no privileges")
        os.kill(helper, signal.SIGKILL)
        wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the helper has gone")
    unwinder = wait_until(lambda: descendant(recorder.pid, "seatrace-unwind"), "it is replaced")
    wait_until(lambda: "perf_event" in Path(f"/proc/{unwinder}/maps").read_text() and state_of(unwinder) == "S", "it reads the rings")
    recorder.resume().reach("done").finish()
    session = Session(sea, "killed.seadb")
    assert is_about(ms_in(stacks(session), f"^fifth .*{TO_START}"), 200)
    assert session.column("SELECT reason FROM loss WHERE events IS NULL") == ["unwinder_failed"]


def test_sampling_leaves_the_user_the_locked_memory_that_io_uring_needs(sea):
    """The kernel counts it for as long as the user has a process, which the shell is."""
    need_perf_events()
    script = 'for run in 1 2; do seactl record -o x.seadb -- "$0" holds_ring; done'
    sea.run("sh", "-ec", script, sea.program("touchy"), user=USER, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20,) * 2))


def test_the_rate_is_chosen_or_sampling_is_off(sea):
    session = busy(sea, "perf_events", "split", 200, options=["--sample=200"])
    assert is_about(session.value(f"SELECT count(*) FROM sample WHERE weight = {5 * MS}"), 40)
    sea.seactl("record", "--sample=OFF", "-o", "off.seadb", "--", sea.program("busy"), "split", 20)
    assert Session(sea, "off.seadb").rows("SELECT count(*), (SELECT count(*) FROM process) FROM sample") == [(0, 0)]
    for rate in ("fast", "-1", "10001"):
        assert "sample" in sea.refusal("record", f"--sample={rate}", "--", "true", status=2)


@pytest.mark.unsanitized
def test_aarch64_stacks_pass_a_signal_frame_and_code_without_call_frame_information(sea):
    if not shutil.which("aarch64-linux-gnu-gcc") or not shutil.which("qemu-aarch64"):
        missing("a cross compiler or qemu-user")
    flags = ["-O2", "-static", "-mbranch-protection=standard", "-D_GNU_SOURCE", f"-I{TESTS.parent}"]
    sea.run("aarch64-linux-gnu-gcc", *flags, TESTS / "system/sampled/foreign/dump.c", "-o", "dump")
    names = sea.run("sh", "-c", f"qemu-aarch64 dump | {sea.program('unwind_dump')}").stdout.split()
    assert names[:2] + names[3:7] + names[-2:] == ["leaf", "handler", "faults", "varies", "chains", "main", "_start", "whole"]


@pytest.mark.unsanitized
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
def test_a_32_bit_program_is_unwound(sea):
    sea.run(*COMPILERS["i386"], "-O2", "-D_GNU_SOURCE", TESTS / "system/sampled/busy.c", "-o", "narrow")
    assert is_about(ms_in(stacks(record(sea, "perf_events", "./narrow", "split", 200)), f"^half .*{TO_START}"), 100)
