"""--kernel, --etw-provider and --etw-mirror, against stand-ins that check each call to ETW. What becomes of reused ids,
late events and filters is in tests/unit/test_etw_recorder.c."""

import re
import shutil
import struct
import time
import xml.etree.ElementTree as xml

import pytest
from etl_builder import PERFINFO, PROVIDER, READY, Log, field
from etw_stand_in import HZ, Etw, now
from harness import TESTS, Session, missing, perfetto, wait_until
from wine import RUNS_32_BITS

STARTS, EXISTS = 1, 3
TASKS, MARKERS, COUNTERS = 1, 2, 4
NS_PER_TICK = 10**9 // HZ
CLOCK_ERROR_NS = 50_000
SEATRACE = "3020bd67-e74e-58a2-9983-4393da3d25d7"
PROFILES = TESTS.parent / "daemon/kernel/etw/windows/wpa"


@pytest.fixture
def etw(sea):
    stand_in = Etw(sea)
    yield stand_in
    assert stand_in.violations() == ""


@pytest.fixture
def daemon(sea, etw):
    return sea.start_daemon()


def launch(sea, scenario):
    return sea.spawn(sea.program("mirrored"), scenario, env=sea.collector_variables())


def read_on_linux(sea, linux, name="test"):
    return Session(linux, sea.state_dir / f"{name}.seadb")


def test_a_tasks_thread_has_the_states_that_etw_tells_of(sea, linux, etw, daemon):
    before = now()
    session = sea.start("test", "--kernel=IRQ", "--buffer-size=1M", "--process", "mirrored")
    assert list(etw.loggers().values()) == [["0x10000877 1024K"]]
    program = launch(sea, "waits")
    pid, tid, born = map(int, program.read_line().split())
    t = now()
    etw.deliver({
        1: [etw.switch(t + 15, 0, 9004), etw.ready(t + 20, tid), etw.switch(t + 30, 9004, tid, READY),
            etw.perfinfo(t + 35, PERFINFO, 68, 2, etw.pack("qP", t + 33, 9)), etw.switch(t + 40, tid, 0)],
        300: [etw.process(born - 2, STARTS, pid, "mirrored.exe"), etw.thread(born - 1, STARTS, pid, tid),
              etw.ready(born, tid), etw.switch(t, 0, tid), etw.switch(t + 10, tid, 0)],
        0: [etw.process(before, EXISTS, 9000, "other.exe", "other --secret"), etw.thread(before, EXISTS, 9000, 9004)],
    })
    program.resume().finish()
    session.stop()
    assert etw.loggers() == {}

    stored = read_on_linux(sea, linux)
    states = f"""SELECT (t.ts / {NS_PER_TICK}) - {t}, t.dur / {NS_PER_TICK}, state, w.tid FROM slice s
                 JOIN thread_state t USING (upid, utid) LEFT JOIN thread w ON w.utid = t.waker_utid
                 WHERE s.name = 'wait' AND t.ts > s.ts AND t.ts + t.dur < s.ts + s.dur ORDER BY 1"""
    expected = [(0, 10, "running", None), (10, 10, "sleeping", None), (20, 10, "runnable", 9004), (30, 10, "running", None)]
    assert stored.rows(states) == expected
    assert stored.column("SELECT cpu FROM sched ORDER BY ts") == [300, 1]
    assert stored.rows("SELECT system, name, tid FROM kernel_event") == [("PerfInfo", "DPC", tid)]
    assert stored.rows("SELECT name, cmdline FROM process WHERE pid = 9000") == [("other.exe", None)]
    assert stored.value("SELECT count(*) FROM loss") == 0
    query = f"select count(*) from sched join thread using (utid) where tid = {tid} and dur = {10 * NS_PER_TICK}"
    assert stored.perfetto(query) == [[(2,)]]


def test_providers_are_found_by_guid_and_by_either_kind_of_name(sea, linux, etw):
    providers = f"{{{PROVIDER}}}:0x10:warning, microsoft-windows-kernel-process", "*seatrace::4,*MyCompany.MyComponent"
    program = sea.spawn("seactl", "record", "-o", "out.seadb", *(f"--etw-provider={each}" for each in providers),
                        "--", sea.program("mirrored"), "waits")
    pid, tid, _ = map(int, program.read_line().split())
    everything = "0xffffffffffffffff"
    assert list(etw.loggers().values()) == [[
        "0x10000003 16384K", f"{PROVIDER} 0x10 3", f"22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716 {everything} 5",
        f"{SEATRACE} {everything} 4", f"ce5fa4ea-ab00-5402-8b76-9f76ac858fb5 {everything} 5",  # as Microsoft's own example
    ]]
    t, own = now(), {"pid": pid, "tid": tid}
    etw.deliver({0: [etw.logged(t, "QueryStart", field("rows", 7), struct.pack("<i", -3), opcode=1, **own),
                     etw.logged(t + 2, "Stranger"), etw.event(t + 3, b"\1\2", number=77, **own),
                     etw.logged(t + 5, "QueryStop", opcode=2, **own)]})
    program.resume().finish()
    assert etw.loggers() == {}

    stored = Session(linux, sea.folder / "out.seadb")
    slices = """SELECT domain, name, dur, value, utid = (SELECT utid FROM slice WHERE name = 'wait')
                FROM slice JOIN arg ON event_id = id"""
    assert stored.rows(slices) == [("Shop", "Query", 5 * NS_PER_TICK, -3, 1)]
    assert stored.rows("SELECT domain, name FROM instant") == [(str(PROVIDER), "event 77")]
    assert stored.rows("SELECT stored, filtered FROM ledger WHERE upid = 0") == [(3, 1)]
    for extension in ".json", ".pftrace":
        query = "select s.name, tid from slice s join thread_track k on k.id = track_id join thread using (utid) order by ts"
        assert perfetto(stored.export(extension), query) == [[("wait", tid), ("Query", tid), ("event 77", tid)]]


def test_losses_are_counted_and_a_slow_stop_holds_up_nothing(sea, linux, etw, daemon):
    session = sea.start("test", "--kernel")
    etw.set("EventsLost", 12)
    etw.set("slow")
    stop = sea.spawn("seactl", "stop", session.name)
    wait_until((etw.folder / "stopping").exists, "the daemon waits for the logger")
    sea.start("other").stop()
    etw.set("RealTimeBuffersLost", 1)
    assert stop.poll() is None
    (etw.folder / "slow").unlink()
    stop.finish()
    stored = read_on_linux(sea, linux)
    assert stored.rows("SELECT events, reason FROM loss ORDER BY 1") == [(None, "kernel_overrun"), (12, "kernel_overrun")]
    assert stored.value("SELECT dropped FROM ledger WHERE upid = 0") == 12


def test_a_logger_that_someone_stops_ends_its_session(sea, linux, etw, daemon):
    sea.start("test", "--kernel")
    (etw.folder / f"{next(iter(etw.loggers()))}.logger").unlink()
    stored = read_on_linux(sea, linux)
    reason = wait_until(lambda: stored.column("SELECT value FROM meta WHERE key = 'stop_reason'"), "it has stopped")
    assert reason == ["another program stopped its ETW logger"]
    assert stored.rows("SELECT events, reason FROM loss") == [(None, "kernel_overrun")]


def test_the_next_daemon_stops_the_logger_of_one_that_crashed(sea, etw, daemon):
    sea.start("test", "--kernel")
    (own,) = etw.loggers()
    sea.seactl("record", "--kernel", "-o", "out.seadb", "--", sea.program("mirrored"), "everything")
    assert list(etw.loggers()) == [own]
    daemon.kill()
    daemon.wait()
    others = {f"other-{number}" for number in range(70)} | {"seatrace-of-mine", "seatrace-1-x"}
    for name in others:
        etw.set(f"{name}.logger")
    sea.start_daemon()
    assert set(etw.loggers()) == others


def test_a_refusal_says_what_to_do_and_leaves_nothing(sea, etw, daemon):
    def refusal(*options):
        line = sea.refusal("start", *options)
        assert not any(name.startswith("seatrace") for name in etw.loggers())
        return line

    assert "takes sched, irq, syscalls, block and mm, not 'ext4:*'" in refusal("--kernel=ext4:*")
    assert "write '*Nobody', or give its GUID" in refusal("--etw-provider=Nobody")
    assert "'P:ff': the keywords are a mask" in refusal("--etw-provider=P:ff")
    assert "cannot be folded" in refusal("--etw-provider=*P", "--aggregate")
    etw.set("EnableTraceEx2", 1450)
    assert "the provider P writes to all the loggers that it can" in refusal("--etw-provider=*P")
    for number in range(8):
        etw.set(f"system-{number}.logger")
    assert "logman stop NAME -ets" in refusal("--kernel")
    (etw.folder / "system-0.logger").unlink()
    etw.set("StartTrace", 5)
    assert "Run as administrator" in refusal("--kernel")
    assert list(sea.state_dir.glob("*.seadb")) == []


def test_wines_own_etw_is_refused_and_its_mirror_does_no_harm(sea):
    command = "--", sea.program("mirrored"), "everything"
    assert "Wine has no ETW" in sea.refusal("record", "--kernel", *command)
    session = sea.record("mirrored", "everything", options=["--etw-mirror"])
    assert session.value("SELECT count(*) FROM slice") == 10


def import_mirror(sea, linux, etw):
    linux.seactl("import", etw.written(sea.folder / "mirror.etl"), "-o", "mirror.seadb")
    return Session(linux, sea.folder / "mirror.seadb")


@pytest.mark.parametrize("program", ["mirrored", "mirrored32"])
def test_the_mirror_reads_back_as_the_session_does(sea, linux, etw, program):
    if program == "mirrored32" and not RUNS_32_BITS:
        missing("a 32-bit wine (see unpack_wine32.sh)")
    etw.listen(TASKS, MARKERS, COUNTERS)
    recorded = Session(linux, sea.record(program, "everything", options=["--etw-mirror"]).name)
    mirrored = import_mirror(sea, linux, etw)
    times = []
    for table, columns, count in (
        ("slice", "name, domain, kind, depth, incomplete, pid, tid", 10),
        ("instant", "name, domain, scope, pid, tid", 3),
        ("counter", "name, domain, value, pid", 4),
    ):
        rows = f"SELECT {columns} FROM {table} ORDER BY ts"
        assert mirrored.rows(rows) == recorded.rows(rows) and len(recorded.rows(rows)) == count
        if table != "counter":
            moments = f"SELECT ts FROM {table}" + " UNION ALL SELECT ts + dur FROM slice" * (table == "slice") + " ORDER BY 1"
            times += zip(mirrored.column(moments), recorded.column(moments))
    # Each event is stamped within its own call, so the two stamps of one come before both of the next.
    times.sort()
    assert all(max(earlier) <= min(later) + CLOCK_ERROR_NS for earlier, later in zip(times, times[1:])), times


@pytest.mark.parametrize("system", ["windows", "linux"])
def test_a_recorded_session_and_a_log_of_its_time_meet_by_qpc(sea, linux, etw, daemon, system):
    session = sea.start("test")
    program = launch(sea, "waits")
    pid, tid, _ = map(int, program.read_line().split())
    t = now()
    program.resume().finish()
    session.stop()
    # The wall clock that a log's header has is coarse, and must not move the events.
    log = Log(hz=HZ, start=now(), start_wall_ns=time.time_ns() - 15_000_000)
    log.add(1, log.thread(t - 1, EXISTS, pid, tid), log.switch(t, 0, tid), log.switch(t + 10, tid, 0))
    (sea.folder / "kernel.etl").write_bytes(bytes(log))
    shutil.copy(sea.state_dir / "test.seadb", sea.folder / "app.seadb")
    result = {"windows": sea, "linux": linux}[system].seactl("import", "app.seadb", "kernel.etl", "-o", "merged.seadb")
    assert len(result.stderr.splitlines()) == 1  # the outcome, and no warning

    merged = Session(linux, sea.folder / "merged.seadb")
    slices = "SELECT ts, dur, name, pid, tid FROM slice ORDER BY ts"
    assert merged.rows(slices) == read_on_linux(sea, linux).rows(slices)
    running = "SELECT s.name, t.ts, t.dur FROM slice_state t JOIN slice s ON s.id = t.slice_id WHERE state = 'running'"
    assert merged.rows(running) == [("wait", t * NS_PER_TICK, 10 * NS_PER_TICK)]
    assert merged.value(f"SELECT count(*) FROM process WHERE pid = {pid}") == 1


def test_only_a_session_that_asks_is_mirrored_and_only_what_a_logger_takes(sea, linux, etw, daemon):
    etw.listen(TASKS)
    plain = sea.start("plain")
    program = launch(sea, "rounds").reach("before")
    assert not (etw.folder / "registered").exists()
    session = sea.start("test", "--etw-mirror")
    program.resume().reach("during")
    launch(sea, "everything").finish()
    session.stop()
    program.resume().reach("after").resume().finish()
    plain.stop()
    mirrored = import_mirror(sea, linux, etw)
    counts = "SELECT name, count(*) FROM slice WHERE name IN ('before', 'during', 'after') GROUP BY 1 ORDER BY 1"
    assert mirrored.rows(counts) == [("during", 100)]
    assert mirrored.value("SELECT count(*) FROM counter") == 0
    assert read_on_linux(sea, linux, "plain").rows(counts) == [("after", 100), ("before", 100), ("during", 100)]


def written_events(etw):
    """The name, opcode and fields' names of each."""
    data, at = (etw.folder / "written").read_bytes(), 0
    while at < len(data):
        (size,), (traits,) = struct.unpack_from("<H", data, at), struct.unpack_from("<H", data, at + 80)
        (schema,) = struct.unpack_from("<H", data, at + 80 + traits + 6)
        name, *fields = re.findall(r"[A-Z][a-z]+", data[at + 91 + traits :][: schema - 3].decode("latin-1"))
        yield name, data[at + 45], fields
        at += size + -size % 8


def test_the_profiles_name_what_the_mirror_writes(sea, etw):
    etw.listen(TASKS, MARKERS, COUNTERS)
    sea.record("mirrored", "everything", options=["--etw-mirror"])
    assert bytes.fromhex("67bd20304ee7a258") in (etw.folder / "written").read_bytes()
    events = {(name, opcode): fields for name, opcode, fields in written_events(etw)}

    assert [each.get("Name") for each in xml.parse(PROFILES / "seatrace.wprp").iter("EventProvider")] == [SEATRACE]
    view = xml.parse(PROFILES / "seatrace.wpaProfile")
    shown = set()
    for region in xml.parse(PROFILES / view.find(".//{*}FileReference").get("FileName")).iter("Region"):
        for end in region.find("Start/Event"), region.find("Stop/Event"):
            key = end.get("Name"), int(end.get("Opcode"))
            used = {region.find(".//Payload").get("FieldName"), region.find(".//PayloadBased").get("NameField")}
            assert end.get("Provider") == f"{{{SEATRACE}}}" and used <= set(events[key])
            shown.add(key)
    for preset in view.iterfind(".//{*}Preset[@InitialFilterQuery]"):
        shown.add((re.fullmatch(r'.*="Seatrace" AND \[Task Name]:="(\w+)"', preset.get("InitialFilterQuery"))[1], 0))
    assert shown == set(events)
    assert events["Counter", 0] == ["Name", "Domain", "Value"] and events["Marker", 0] == ["Name", "Domain", "Scope"]
