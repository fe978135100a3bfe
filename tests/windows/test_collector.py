"""The collector DLLs with ITT's real static part. Sessions are read by the seactl for Linux, which starts faster."""

import re
import signal
import subprocess
import time

import pytest
from harness import TESTS, Session, missing, wait_until
from test_itt import (  # noqa: F401 - these run here too, through this file's fixtures
    ARGS,
    test_a_program_controls_its_own_tracing,
    test_a_wait_has_a_flow_from_the_releaser,
    test_allocations_become_live_bytes_and_belong_to_their_task,
    test_counters_changed_by_many_threads_have_the_right_total,
    test_counters_of_every_type_and_their_context,
    test_events_and_marks,
    test_every_relation_is_a_flow_across_threads,
    test_frames,
    test_histograms,
    test_metadata_of_every_type,
    test_modules,
    test_objects_have_a_lifetime_and_snapshots,
    test_parents_groups_regions_and_tasks_that_end_elsewhere,
    test_scopes_of_markers_and_metadata,
)
from wine import RUNS_32_BITS

WIDE = " é€🌊"
COUNTS = "SELECT name, count(*) FROM slice GROUP BY name"
in_64_bits_only = pytest.mark.parametrize("bits", [""], ids=["64"])


@pytest.fixture(params=["", "32"], ids=["64", "32"])
def bits(request):
    if request.param and not RUNS_32_BITS:
        missing("a 32-bit wine (see unpack_wine32.sh)")
    return request.param


@pytest.fixture
def record(sea, linux, bits):
    def run(producer, scenario, *options, env=None):
        result = sea.seactl("record", "-o", "itt.seadb", *options, "--", sea.program(producer + bits), scenario, input="", env=env)
        session = Session(linux, "itt.seadb")
        session.output = result.stdout
        assert session.info()["lost"] == 0
        return session

    return run


@pytest.fixture
def in_perfetto():
    """The export does not depend on the system."""
    return lambda session, expected: None


@pytest.fixture
def guest(sea, bits):
    """Starts a scenario of guest.c, for whatever daemon there is."""
    return lambda scenario: sea.spawn(sea.program("guest" + bits), scenario, env=sea.collector_variables(), stderr=subprocess.STDOUT)


def stop(sea, linux, name="test"):
    sea.seactl("stop", name)
    return Session(linux, next(sea.state_dir.rglob(f"{name}.seadb")))


def emit(process, name, count=1):
    process.stdin.write(f"{name} {count}\n".encode())
    process.reach("done")


@pytest.mark.parametrize("library", ["seatrace", "seatrace32"])
def test_it_needs_only_windows_and_exports_what_linux_does(sea, library):
    text = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", sea.prefix / f"bin/{library}.dll"], text=True)
    assert set(re.findall(r"DLL Name: (\S+)", text.upper().replace("DLL NAME", "DLL Name"))) == {
        "KERNEL32.DLL", "ADVAPI32.DLL", "NTDLL.DLL", "MSVCRT.DLL", "API-MS-WIN-CORE-SYNCH-L1-2-0.DLL",
    }  # fmt: skip
    exported = re.findall(r"^\t\[ *\d+\] (\w+)$", text, re.M)
    assert set(exported) == set(re.findall(r"(\w+);", (TESTS.parent / "client/collector/collector.map").read_text()))


@pytest.mark.parametrize("scenario", ["use_handles", "early_handles"])
def test_wide_handles_whoever_made_them(record, bits, scenario):
    session = record("wide", scenario)
    assert session.rows("SELECT s.name, domain, k.name, group_name FROM slice s JOIN track k ON k.id = track_id WHERE k.kind = 'custom'") == [
        ("on the track", "domain" + WIDE, "track" + WIDE, "group" + WIDE)
    ]
    assert session.rows("SELECT name, domain, value FROM counter ORDER BY ts") == [
        (name + WIDE, "domain" + WIDE, value) for name, value in (("plain", 1), ("typed", -2), ("newest", 3))
    ]
    assert set(session.rows(ARGS)) == {
        ("task" + WIDE, "%ls %zu %ld", f"text{WIDE} {2 ** int(bits or 64) - 1} -1"),
        ("newest" + WIDE, "units", "units" + WIDE),
        ("histogram" + WIDE, "y", 4),
    }


def test_the_other_wide_calls(record):
    session = record("wide", "calls")
    slices = {"texts", "évent", *(name + WIDE for name in ("mark", "global", "frame", "module"))}
    assert set(session.column("SELECT name FROM slice")) == slices
    assert session.column("SELECT name FROM instant") == ["created" + WIDE, "renamed" + WIDE, "type" + WIDE, "légacy"]
    assert {row for row in session.rows(ARGS) if isinstance(row[2], str) and row[1] != "object"} == {
        ("texts", "part", "€€"),
        ("texts", "half a pair", "a\ufffdb"),
        ("texts", "scoped", "text" + WIDE),
        ("mark" + WIDE, "parameter", "first" + WIDE),
        ("global" + WIDE, "parameter", "second" + WIDE),
    }
    assert session.rows("SELECT domain, value FROM counter") == [("heap" + WIDE, 8)]
    assert session.column("SELECT name FROM thread") == ["thread" + WIDE]
    assert session.diagnostics() == {"ignored_model": 2}


def test_wide_text_past_the_limit_is_cut_and_counted(record):
    session = record("wide", "too_long")
    assert session.rows(ARGS) == [("é" * 4096, "long", "é" * 4096)]
    assert session.diagnostics() == {"cut_name": 1, "cut_value": 1}


def test_threads_have_the_names_that_windows_has_at_their_end(record):
    session = record("wide", "thread_names")
    assert session.column("SELECT t.name FROM slice JOIN thread t USING (utid) ORDER BY ts") == ["mäin", "wörker", "fourteen bytes"]


def test_addresses_are_named_by_module_and_offset(sea, record, bits):
    session = record("code", "stacks", "--stacks")
    listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-pt", sea.program("code" + bits)], text=True)
    code = int(re.search(r"BaseOfCode\s+(\w+)", listing)[1], 16)
    start, after = (code + int(re.search(rf"0x(\w+) _?{name}$", listing, re.M)[1], 16) for name in ("innermost", "its_caller"))
    frames = session.column("SELECT y.name FROM arg JOIN stack k ON k.id = value JOIN symbol y ON y.id = symbol_id WHERE key = 'stack' ORDER BY depth")
    module, offset = frames[0].split("+")
    assert module == f"code{bits}.exe" and start < int(offset, 16) < after


def test_clock_domains_lie_on_the_performance_counter(record):
    session = record("tasks", "gpu")
    before, after, *_ = map(int, session.output.split())
    zero = session.value("SELECT ts FROM slice WHERE name = 'kernel'")
    assert before <= zero <= after
    assert session.rows(f"SELECT ts - {zero}, dur FROM slice ORDER BY ts") == [(0, 100_000), (10_000, 10_000), (200_000, 50_000), (300_000, 7_000)]


def test_compiled_methods(record):
    session = record("code", "jit")
    tasks = [("first", "a.js", 10), ("first", "a.js", 11), ("inlined", "b.js", None), ("second", "c.js", None), ("second", "c.js", None)]
    assert session.rows("SELECT name, file, line FROM slice") == tasks


@in_64_bits_only
def test_a_filter_file_switches_a_wide_domain_off(sea, record):
    (sea.folder / "fïlter").write_text(f"#domain{WIDE}\r\n")
    session = record("wide", "early_handles", env={"INTEL_SEA_FILTER": "fïlter"})
    assert session.value("SELECT count(*) FROM slice") == 0 and session.value("SELECT count(*) FROM counter") == 3


def test_the_native_api(record):
    session = record("native", "regions")
    assert session.rows("SELECT s.name, p.name FROM slice s LEFT JOIN slice p ON p.id = s.parent_id ORDER BY s.ts") == [
        ("regions", None), ("itt", "regions"), ("scope", "itt"), ("worker", "regions"),
    ]  # fmt: skip
    assert {("scope", "text", "é"), ("scope", "real", 0.5)} <= set(session.rows(ARGS))
    assert session.column("SELECT name FROM instant") == ["mark"]
    assert session.value("SELECT value FROM counter") > 1 << 20


def test_the_header_needs_none_of_gccs_extensions(sea, linux):
    options = ["-static", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", f"-I{TESTS.parent}/client/include", TESTS / "windows/itt/dialect.cpp"]
    compile = lambda *more: subprocess.run(["x86_64-w64-mingw32-g++-win32", *options, *more], cwd=sea.folder, check=True)  # noqa: E731
    compile("-DSEATRACE_DISABLE", "-Wno-unused-parameter", "-fsyntax-only")
    compile(f"-L{sea.prefix}/lib", "-l:libseatrace.dll.a", "-o", "dialect.exe")
    sea.seactl("record", "-o", "dialect.seadb", "--", sea.folder / "dialect.exe")
    assert Session(linux, "dialect.seadb").rows("SELECT name, depth, incomplete FROM slice ORDER BY ts") == [
        ("outer", 0, None), ("thrower", 1, None), ("inner", 2, None), ("caught", 1, None),
    ]  # fmt: skip


@in_64_bits_only
def test_many_short_threads_are_told_apart(record):
    session = record("guest", "many_threads")
    assert session.rows("SELECT count(*), count(DISTINCT utid), count(incomplete) FROM slice") == [(6000, 600, 0)]


def test_it_does_without_a_slot_in_the_teb(record):
    assert dict(record("guest", "no_quick_slot").rows(COUNTS)) == {"main": 10, "other": 10}


def test_a_library_may_load_it_and_emit_under_the_loader_lock_and_nobody_unloads_it(record):
    session = record("guest", "under_loader_lock")
    once = dict.fromkeys(["loaded", "thread began", "thread ended", "unloaded"], 1)
    assert dict(session.rows(COUNTS)) == {**once, "in a thread": 10, "after unloading": 10}


@pytest.mark.parametrize("scenario, last", [("exit_while_locked", "exiting"), ("terminated_while_locked", "after")])
def test_a_killed_thread_does_not_keep_the_lock(record, scenario, last):
    assert record("guest", scenario).column("SELECT name FROM slice ORDER BY ts")[-1] == last


def test_errors_are_kept_and_nothing_is_printed(record, guest):
    alone = guest("errors")
    assert dict(record("guest", "errors", "--stacks").rows(COUNTS))["fills blocks"] == 40_000
    assert alone.finish() == ""


def test_an_idle_process_commits_little_and_gets_no_thread_and_no_handle_to_inherit(sea, daemon, guest):
    committed, inheritable, threads = map(int, guest("idle_footprint").finish().split())
    assert 256 << 10 < committed < 512 << 10 and (inheritable, threads) == (0, 0)


@pytest.mark.parametrize("scenario", ["on_demand", "connected_by_a_thread"])
def test_a_daemon_that_is_killed_is_replaced_and_a_killed_client_loses_nothing(sea, linux, guest, scenario):
    first = sea.start_daemon()
    sea.start("first")
    process = guest(scenario).reach("ready")
    emit(process, "early", 3)
    first.stop(signal.SIGKILL)
    sea.start_daemon()
    sea.start()
    time.sleep(0.25)  # since its last try
    emit(process, "later", 5)  # far too few to fill a block: only the broken pipe can tell it to look
    wait_until(lambda: sea.json("status")["processes"], "the new daemon has it")
    process.stop(signal.SIGKILL)
    assert stop(sea, linux).rows("SELECT name, depth, count(*) FROM slice GROUP BY name") == [("all along", 0, 1), ("later", 1, 5)]


@in_64_bits_only
def test_a_daemon_that_starts_late_is_found(sea, linux, guest):
    process = guest("on_demand").reach("ready")
    emit(process, "unseen")
    sea.start_daemon()
    sea.start()
    time.sleep(0.25)
    emit(process, "seen", 100_000)
    assert process.finish() == ""
    assert dict(stop(sea, linux).rows(COUNTS)) == {"all along": 1, "seen": 100_000}


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL], ids=["stopped", "killed"])
@in_64_bits_only
def test_a_daemon_that_reads_nothing_holds_nobody_up_for_long(sea, guest, number):
    daemon = sea.start_daemon()
    sea.start("test", "--overflow", "wait", "--buffer-size", "16K")
    process = guest("on_demand").reach("ready")
    daemon.send_signal(number)
    newcomer = guest("on_demand")
    emit(process, "flood", 100_000)
    assert process.finish() == "" and newcomer.finish() == "ready\n"
    daemon.stop(signal.SIGKILL)
