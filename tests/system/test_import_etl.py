"""Imports of ETW logs that are built from the documented layouts."""

import datetime
import gzip
import itertools
import random
import struct
import uuid

import pytest
from etl_builder import (
    CYCLES,
    DEFERRED_READY,
    DISK,
    IMAGE,
    PERFINFO,
    PROCESS,
    PROVIDER,
    QPC,
    READY,
    START_WALL_NS,
    SYSTEM_TIME,
    TERMINATED,
    THREAD,
    Log,
    counted,
    field,
    filetime,
    narrow,
    seeds,
    wide,
)
from harness import TESTS, Session
from importing import SLICES, import_files, import_text, stacks

both_sizes = pytest.mark.parametrize("bits", [32, 64])
STATES = "SELECT ts, dur, state, cause FROM thread_state WHERE tid = {} AND incomplete ISNULL ORDER BY ts"
SCHED = "SELECT ts, dur, cpu, tid, end_state FROM sched WHERE incomplete ISNULL ORDER BY ts, cpu"
LOSS = "SELECT reason, ts, dur, events FROM loss ORDER BY reason"


def imported(sea, log, warnings=0):
    session = import_text(sea, bytes(log))
    assert len(session.warnings) == warnings, session.warnings
    return session


def args_of(session, table, name):
    return dict(
        session.rows(
            f"""SELECT key, iif(typeof(value) = 'blob', 'x' || lower(hex(value)), value)
                                 FROM {table} JOIN arg ON event_id = id WHERE name = '{name}'"""
        )
    )


@both_sizes
def test_switches_and_wakeups_become_states(sea, bits):
    log = Log(bits)
    log.add(
        1, log.switch(2000, 0, 12), log.ready(3000, 11), log.ready(6000, 11, from_dpc=True), log.switch(9000, 12, 0)
    )
    log.add(
        0,
        log.process(10, 1, 10, "shop.exe", "shop.exe --open é"),
        log.thread(20, 3, 10, 12, "worker"),
        log.thread(100, 1, 10, 11),
        log.ready(500, 11),
        log.switch(1000, 0, 11, priorities=(0, 10)),
        log.system(1500, THREAD, 72, 2, log.pack("II", 10, 11) + wide("main 😀"), 10, 11),
        log.switch(2500, 11, 0, priorities=(10, 0), counters=2),
        log.switch(3500, 0, 11),
        log.switch(4000, 11, 13, READY),
        log.switch(4500, 13, 11),
        log.switch(5000, 11, 0, reason=9),
        log.switch(6500, 0, 11),
        log.switch(7000, 11, 0, reason=5),
        log.ready(7500, 11),
        log.switch(8000, 0, 11),
        log.thread(8200, 2, 10, 11),
        log.switch(8500, 11, 0, TERMINATED, 22),
    )
    session = imported(sea, log)
    assert session.rows(STATES.format(11)) == [
        (500, 500, "runnable", "fork"),
        (1000, 1500, "running", None),
        (2500, 500, "sleeping", None),
        (3000, 500, "runnable", "wakeup"),
        (3500, 500, "running", None),
        (4000, 500, "runnable", "preemption"),
        (4500, 500, "running", None),
        (5000, 1000, "uninterruptible", None),
        (6000, 500, "runnable", "interrupt"),
        (6500, 500, "running", None),
        (7000, 500, "stopped", None),
        (7500, 500, "runnable", "wakeup"),
        (8000, 500, "running", None),
    ]
    assert session.rows("SELECT ts, priority, end_state FROM sched WHERE ts IN (1000, 8000) ORDER BY ts") == [
        (1000, 118, "sleeping"),
        (8000, 120, "dead"),
    ]
    assert (
        session.rows(
            """SELECT s.ts, t.tid FROM thread_state s JOIN thread t
        ON t.utid = coalesce(waker_utid, preempter_utid) ORDER BY s.ts"""
        )
        == [(3000, 12), (4000, 13)]
    )
    assert (
        session.rows(
            """SELECT tid, t.name, p.name, cmdline FROM thread t JOIN process p USING (upid)
        WHERE p.pid = 10 ORDER BY tid"""
        )
        == [(tid, name, "shop.exe", "shop.exe --open é") for tid, name in ((11, "main 😀"), (12, "worker"))]
    )
    assert session.perfetto("select ts, dur, cpu from sched join thread using (utid) where tid = 11 order by ts") == [
        session.rows("SELECT ts, dur, cpu FROM sched WHERE tid = 11 ORDER BY ts")
    ]


def random_switches(seed, cpu, count):
    """As compact_switches() takes them. Each CPU has its own threads."""
    choose, time, tid, switches = random.Random(seed), 0, 0, []
    for _ in range(count):
        time += 1 + choose.getrandbits(choose.randrange(1, 21))
        tid = choose.choice([each for each in (0, *range(100 * cpu + 100, 100 * cpu + 110)) if each != tid])
        switches.append((time, tid, choose.randrange(1, 32), choose.choice([6, 9, 12, 41])))
    return switches


@pytest.mark.parametrize("form", ["plain", "packed", "compact"])
def test_any_schedule_comes_back_from_buffers_in_any_order_of_cpus(sea, form):
    log, expected, buffers = Log(), [], {}
    for cpu in (0, 1, 300):
        switches = random_switches(cpu, cpu, 300)
        pairs = list(zip(switches, switches[1:]))
        names = {6: "sleeping", 9: "uninterruptible", 12: "stopped", 41: "runnable"}
        expected += [(a[0], b[0] - a[0], cpu, b[1], names[b[3]], 128 - b[2]) for a, b in pairs if b[1]]
        plain = [
            log.switch(a[0], a[1], b[1], READY if a[3] == 41 else 5, a[3], (a[2], b[2]))
            for a, b in [*pairs, (switches[-1], (0, 0, 0))]
        ]
        buffers[cpu] = [
            [log.compact_switches(switches[i + 29][0] + 1, switches[i : i + 30])]
            if form == "compact"
            else plain[i : i + 30]
            for i in range(0, 300, 30)
        ]
    for cpu in random.Random(1).sample(10 * list(buffers), 30):
        log.add(cpu, *buffers[cpu].pop(0), is_packed=form == "packed")
    assert imported(sea, log).rows(SCHED.replace("end_state", "end_state, priority")) == sorted(
        expected, key=lambda row: (row[0], row[2])
    )


@pytest.mark.parametrize(
    "build, reasons", [(7601, 37), (15063, 39), (16299, 40), (19045, 40), (22000, 41), (22631, 42), (26100, 43)]
)
def test_a_compact_switchs_state_follows_the_wait_reasons_of_its_windows(sea, build, reasons):
    log = Log()
    log.build = build
    states = [6, reasons - 1, reasons + READY, reasons + DEFERRED_READY, reasons + TERMINATED]
    log.add(0, log.compact_switches(99, [(10 * i + 10, 11 + i, 8, state) for i, state in enumerate(states)]))
    last_reason = "uninterruptible" if reasons == 40 else "sleeping"  # WrPhysicalFault
    assert [row[-1] for row in imported(sea, log).rows(SCHED)] == [last_reason, "runnable", "runnable", "dead"]


def test_ids_that_are_used_again_are_other_threads_and_processes(sea):
    log = Log()
    for ts, name in ((1000, "first"), (2000, "second")):
        log.add(
            0,
            log.process(ts, 1, 10, name),
            log.thread(ts + 1, 1, 10, 11, name),
            log.switch(ts + 2, 0, 11),
            log.logged(ts + 3, "Work", opcode=1),
            log.thread(ts + 4, 2, 10, 11),
            log.switch(ts + 5, 11, 0, TERMINATED),
            log.process(ts + 6, 2, 10, name),
        )
    session = imported(sea, log)
    owned = "SELECT ts, dur, t.name, p.name FROM {} s JOIN thread t USING (utid) JOIN process p ON p.upid = s.upid ORDER BY ts"
    assert session.rows(owned.format("sched")) == [(1002, 3, "first", "first"), (2002, 3, "second", "second")]
    assert session.rows(owned.format("slice")) == [(1003, 1, "first", "first"), (2003, 1, "second", "second")]


def test_a_thread_is_named_by_a_rundown_at_the_end(sea):
    log = Log()
    log.add(
        0, log.switch(1, 0, 11), log.switch(5, 11, 0), log.thread(8, 4, 10, 11, "late"), log.process(9, 4, 10, "a.exe")
    )
    assert (
        imported(sea, log).rows(
            """SELECT s.pid, t.name, p.name FROM sched s JOIN thread t USING (utid)
        JOIN process p ON p.upid = s.upid"""
        )
        == [(10, "late", "a.exe")]
    )


@pytest.mark.parametrize("pid, tid", [(20, 2**32 - 1), (0, 11)], ids=["a process's", "a driver's"])
def test_the_description_of_an_image_does_not_move_a_thread_to_the_images_process(sea, pid, tid):
    log = Log()
    log.add(0, log.switch(1, 0, 11), log.classic(2, PROVIDER, 0, 2, b"", pid, tid), log.switch(5, 11, 0))
    session = imported(sea, log.add(0, log.thread(8, 4, 10, 11)))
    assert session.rows("SELECT pid, tid FROM sched") == [(10, 11)]
    assert session.column("SELECT pid FROM thread WHERE tid = 11") == [10]
    assert session.column("SELECT pid FROM instant") == [pid or None]


@both_sizes
def test_images_disks_and_interrupts_have_their_fields(sea, bits):
    log = Log(bits, hz=10**7)
    image = log.pack("PPIIIBBHP16x", 0x400000, 0x1000, 10, 7, 8, 12, 1, 0, 0x500000) + wide("C:/a.dll")
    log.add(
        2,
        log.switch(1, 0, 12),
        log.system(2, PROCESS, 10, 3, image, 10, 11),
        log.system(3, IMAGE, 2, 3, image + b"new", 10, 11, is_compact=True),
        log.perfinfo(4, DISK, 11, 3, log.pack("IIIIQPPQI", 1, 2, 4096, 0, 2**40, 5, 6, 700, 11)),
        log.perfinfo(9, PERFINFO, 68, 2, log.pack("qP", 6, 0xF00)),
        log.perfinfo(12, PERFINFO, 67, 2, log.pack("qPBHB", 10, 0xBA0, 1, 0x181, 0)),
    )
    session = imported(sea, log)
    assert session.rows("SELECT ts, system, name, cpu, tid FROM kernel_event WHERE ts > 0 ORDER BY ts") == [
        (200, "Image", "Load", 2, 11),
        (300, "Image", "Unload", 2, 11),
        (400, "DiskIo", "Write", 2, 11),
        (900, "PerfInfo", "DPC", 2, 12),
        (1200, "PerfInfo", "ISR", 2, 12),
    ]
    loaded = dict(
        ImageBase=0x400000,
        ImageSize=0x1000,
        ProcessId=10,
        ImageCheckSum=7,
        TimeDateStamp=8,
        SignatureLevel=12,
        SignatureType=1,
        DefaultBase=0x500000,
        FileName="C:/a.dll",
    )
    assert args_of(session, "kernel_event", "Load") == loaded
    assert args_of(session, "kernel_event", "Unload") == {**loaded, "etw.rest": "x" + b"new".hex()}
    assert args_of(session, "kernel_event", "Write") == dict(
        DiskNumber=1,
        IrpFlags=2,
        TransferSize=4096,
        ByteOffset=2**40,
        FileObject=5,
        Irp=6,
        HighResResponseTime=700,
        IssuingThreadId=11,
    )
    assert args_of(session, "kernel_event", "DPC") == dict(InitialTime=6, Routine=0xF00, Duration=300)
    assert args_of(session, "kernel_event", "ISR") == dict(
        InitialTime=10, Routine=0xBA0, ReturnValue=1, Vector=0x181, Duration=200
    )


def test_every_tracelogging_type(sea):
    pack = lambda layout, *values: struct.pack("<" + layout, *values)
    cases = [
        (field("wide", 1), wide("ü€😀\ud800."), {"wide": "ü€😀\ufffd."}),
        (field("ansi", 2, 35), narrow("naïve"), {"ansi": "naïve"}),
        *(
            (field(f"n{kind}", kind), pack(code, value), {f"n{kind}": value})
            for kind, code, value in [
                (3, "b", -128),
                (4, "B", 255),
                (5, "h", -2),
                (6, "H", 65535),
                (7, "i", -3),
                (8, "I", 2**32 - 1),
                (9, "q", -(2**63)),
                (10, "Q", 2**64 - 1),
                (11, "f", 1.5),
                (12, "d", -0.1),
                (13, "i", 1),
                (16, "Q", 2**40),
                (20, "I", 2**31),
                (21, "Q", 2**62),
            ]
        ),
        (
            field("binary", 14) + field("bytes", 25),
            counted(b"\0\xff") + counted(b""),
            {"binary": "x00ff", "bytes": "x"},
        ),
        (field("guid", 15), PROVIDER.bytes_le, {"guid": str(PROVIDER)}),
        (field("local", 18), pack("8H", 2024, 2, 4, 29, 1, 2, 3, 4), {"local": "2024-02-29T01:02:03.004"}),
        (field("sid", 19), bytes([1, 2, 0, 0, 0, 0, 0, 5]) + pack("II", 32, 544), {"sid": "S-1-5-32-544"}),
        (field("cw", 22) + field("ca", 23), counted(wide("ab")[:-2]) + counted(b"cd"), {"cw": "ab", "ca": "cd"}),
        (field("chars", 6, 2, 2), wide("ef")[:-2], {"chars": "ef"}),
        (field("port", 6, 7) + field("v4", 8, 8), b"\x1f\x90\x0a\0\0\1", {"port": 8080, "v4": "10.0.0.1"}),
        (field("v6", 14, 9), counted(b"\xfe\x80" + bytes(13) + b"\1"), {"v6": "fe80:0:0:0:0:0:0:1"}),
        (field("fixed", 5, count=2), pack("hh", 1, -1), {"fixed[0]": 1, "fixed[1]": -1}),
        (
            field("none", 7, count="data") + field("some", 2, count="data"),
            pack("HH", 0, 1) + narrow("g"),
            {"some[0]": "g"},
        ),
        (
            field("list", 24, 2, "data") + field("at", 24, 1) + field("x", 4) + field("y", 4, count=1),
            pack("H4B", 2, 1, 2, 3, 4),
            {"list[0].at.x": 1, "list[0].y[0]": 2, "list[1].at.x": 3, "list[1].y[0]": 4},
        ),
        (narrow("tagged") + b"\x84\x80\x81\x01", b"\7", {"tagged": 7}),
        (narrow("custom") + b"\xee\x01" + counted(b"schema"), counted(b"\1\2"), {"custom": "x0102"}),
    ]
    log = Log()
    stack = (6, pack("3Q", 0, 0x10, 0x20))
    log.add(
        0,
        log.logged(
            5,
            "All",
            *(b"".join(case[i] for case in cases) for i in (0, 1)),
            level=4,
            keyword=2,
            opcode=9,
            extended=[stack],
        ),
    )
    expected = {"etw.level": 4, "etw.keyword": 2, "etw.opcode": 9, "etw.stack[0]": 0x10, "etw.stack[1]": 0x20}
    assert args_of(imported(sea, log), "instant", "All") == {
        **expected,
        **{k: v for case in cases for k, v in case[2].items()},
    }


def test_any_filetime_and_any_text_come_back(sea):
    choose = random.Random(2)
    times = [0, filetime(951782400 * 10**9), *(choose.randrange(2 * 10**18) for _ in range(300))]
    texts = [
        "".join(chr(choose.choice([0xA1, 0x7F0, 0xFF21, 0x1F600]) + choose.randrange(32)) for _ in range(9))
        for _ in range(50)
    ]
    log = Log()
    payload = log.pack(f"{len(times)}Q", *times) + b"".join(map(wide, texts))
    log.add(0, log.logged(1, "Many", field("t", 17, count=len(times)) + field("s", 1, count=len(texts)), payload))
    dates = [datetime.datetime(1601, 1, 1) + datetime.timedelta(seconds=time // 10**7) for time in times]
    assert args_of(imported(sea, log), "instant", "Many") == {
        **{f"t[{i}]": f"{dates[i].isoformat()}.{time % 10**7:07}Z" for i, time in enumerate(times)},
        **{f"s[{i}]": text for i, text in enumerate(texts)},
    }


def test_starts_and_stops_nest_on_their_thread(sea):
    log = Log()
    steps = [
        ("Early", 2),
        ("LoadStart", 1),
        ("Parse", 1),
        ("Parse", 2),
        ("Stray", 2),
        ("Leak_Start", 1),
        ("LoadStop", 2),
        ("Open", 1),
        ("End", 0),
    ]
    records = [
        log.logged(10 * i + 10, name, field(name, 4), bytes([i]), opcode=opcode)
        for i, (name, opcode) in enumerate(steps)
    ]
    session = imported(sea, log.add(1, *records[1::2]).add(0, *records[::2]), warnings=1)
    assert session.rows(SLICES) == [
        ("Early", 10, 0, 0, "begin"),
        ("Load", 20, 50, 0, None),
        ("Parse", 30, 10, 1, None),
        ("Leak", 60, 10, 1, "end"),
        ("Open", 80, 10, 0, "end"),
    ]
    assert args_of(session, "slice", "Load") == {"LoadStart": 1, "LoadStop": 6}
    assert args_of(session, "instant", "Stray") == {"Stray": 4, "etw.opcode": 2}


def test_activities_pair_across_threads_and_overlap(sea):
    log, first, second = Log(), uuid.UUID(int=1), uuid.UUID(int=2)
    log.add(
        0,
        log.logged(1000, "Request", opcode=1, activity=first),
        log.logged(2000, "Request", opcode=1, activity=second, extended=[(1, first.bytes_le)]),
        log.logged(3000, "Answered", opcode=2, activity=first, tid=12),
        log.logged(5000, "Request", opcode=2, activity=second),
    )
    session = imported(sea, log)
    assert session.rows("SELECT ts, dur, name, domain, kind FROM slice ORDER BY ts") == [
        (1000, 2000, "Request", "Shop", "overlapped"),
        (2000, 3000, "Request", "Shop", "overlapped"),
    ]
    assert session.rows("SELECT key, value FROM slice JOIN arg ON event_id = id WHERE ts = 2000") == [
        ("etw.activity", str(second)),
        ("etw.related_activity", str(first)),
    ]
    assert session.perfetto("select ts, dur from slice where name = 'Request' order by ts") == [
        [(1000, 2000), (2000, 3000)]
    ]


@pytest.mark.parametrize("itt_ahead", [0, 10**15])
def test_seapis_provider_gives_tasks_markers_and_counters(sea, itt_ahead):
    log = Log()
    log.add(
        0,
        log.seapi(900, 5, "mark", log.pack("Q", 0) + narrow("track_group"), itt_ahead + 900),
        log.seapi_task(1501, "inner", 500, itt_ahead + 1500, "file=a=b.txt;n=2"),
        log.seapi_task(2300, "outer", 1000, itt_ahead + 2000),
        log.seapi_task(2400, "kernel", 100, itt_ahead + 2400, pid=2**64 - 2, tid=1),
        log.seapi(2500, 6, "load", log.pack("d", 0.5), itt_ahead + 2500),
    )
    session = imported(sea, log)
    assert session.rows("SELECT name, domain, ts, dur, depth, pid, tid FROM slice ORDER BY ts, depth") == [
        ("outer", "app", 1000, 1000, 0, 10, 11),
        ("inner", "app", 1000, 500, 1, 10, 11),
        ("kernel", "app", 2300, 100, 0, -2, 1),
    ]
    assert args_of(session, "slice", "inner") == {"file": "a=b.txt", "n": 2}
    assert session.rows("SELECT ts, name, scope FROM instant") == [(900, "mark", "process")]
    assert session.rows("SELECT ts, name, domain, value FROM counter") == [(2500, "load", "app", 0.5)]


def test_the_mirrors_events_come_back_as_they_were(sea):
    log = Log()

    def mirrored(ts, event, name, schema, payload, **header):
        return log.logged(
            ts,
            event,
            field("Name", 2, 35) + field("Domain", 2, 35) + schema,
            narrow(name) + narrow("app") + payload,
            "Seatrace",
            **header,
        )

    task, span = (field("Depth", 8), bytes(4)), (field("Kind", 2, 35) + field("Key", 10), narrow("frame") + bytes(8))
    log.add(
        0,
        mirrored(1, "Task", "outer", *task, opcode=1),
        mirrored(2, "Task", "deep", *task, opcode=1),
        mirrored(3, "Task", "", *task, opcode=2),
        mirrored(4, "Task", "outer", *task, opcode=2),
        *(
            mirrored(ts, "Span", "app", *span, opcode=opcode, activity=PROVIDER, pid=pid, tid=pid + 1)
            for ts, opcode, pid in ((5, 1, 10), (6, 1, 20), (7, 2, 10), (9, 2, 20))
        ),
        mirrored(10, "Marker", "here", field("Scope", 2, 35), narrow("global")),
        mirrored(11, "Counter", "left", field("Value", 9), log.pack("q", -4)),
    )
    session = imported(sea, log)
    assert session.rows("SELECT ts, dur, name, domain, kind, depth FROM slice ORDER BY ts") == [
        (1, 3, "outer", "app", "task", 0),
        (2, 1, "deep", "app", "task", 1),
        (5, 2, "app", "app", "frame", 0),
        (6, 3, "app", "app", "frame", 0),
    ]
    assert session.rows("SELECT key FROM slice JOIN arg ON event_id = id") == []
    assert session.rows("SELECT name, scope FROM instant UNION ALL SELECT name, value FROM counter") == [
        ("here", "global"),
        ("left", -4),
    ]


@both_sizes
def test_other_events_of_every_header_kind_keep_their_bytes(sea, bits):
    log = Log(bits)
    log.add(
        0,
        log.event(1, b"\1", number=7, opcode=3, task=5, level=4, keyword=2**63),
        log.classic(2, PROVIDER, 12, 3, b"\2"),
        log.classic(3, PROVIDER, 13, 0, b"\3", is_instance=True),
        log.message(4, PROVIDER, 14, b"\4"),
        log.event(5, wide("words"), number=15, flags=4),
        log.system(6, 9, 16, 2, b"\6"),
    )
    session = imported(sea, log)
    assert session.rows("SELECT ts, domain, name, pid, tid FROM instant ORDER BY ts") == [
        (ts + 1, str(PROVIDER), name, 10, 11)
        for ts, name in enumerate(["event 7", "opcode 12", "opcode 13", "event 14", "event 15"])
    ]
    assert args_of(session, "instant", "event 7") == dict(
        provider=str(PROVIDER), id=7, version=0, opcode=3, task=5, level=4, keyword=2**63, payload="x01"
    )
    assert session.column(
        """SELECT 'x' || hex(value) FROM instant JOIN arg ON event_id = id WHERE key = 'payload' ORDER BY ts"""
    ) == ["x01", "x02", "x03", "x04"]
    assert args_of(session, "instant", "event 15") == {"text": "words"}
    assert session.rows("SELECT system, name FROM kernel_event WHERE ts = 6") == [("Registry", "opcode 16")]


def test_a_wpp_message_with_only_room_for_a_time_follows_the_record_before_it(sea):
    log = Log()
    log.add(0, log.logged(50, "Before"), log.message(2**40, PROVIDER, 14, b"\4", flags=0x33))
    assert imported(sea, log).rows("SELECT ts, tid FROM instant WHERE name = 'event 14'") == [(50, 11)]


def test_a_payload_that_does_not_fit_its_layout_is_kept_as_bytes(sea):
    log = Log()
    endless = b"".join(field("a", 24, 1, 65535) for _ in range(4)) + field("b", 24, 0)
    log.add(
        0,
        log.logged(1, "Short", field("n", 9), b"\1\2"),
        log.logged(2, "Future", field("n", 31), b"\3"),
        log.logged(3, "Endless", endless),
        log.perfinfo(4, THREAD, 36, 2, b"\4"),
    )
    session = imported(sea, log, warnings=1)
    assert session.diagnostics() == {"undecoded_event": 4}
    assert "kept as bytes" in session.info()["diagnostics"][0]["meaning"]
    assert [args_of(session, "instant", name)["payload"] for name in ("Short", "Future", "Endless")] == [
        "x0102",
        "x03",
        "x",
    ]
    assert args_of(session, "kernel_event", "CSwitch")["payload"] == "x04"


@pytest.mark.parametrize(
    "clock, hz, start, name, start_ns",
    [
        (QPC, 2_337_949, 2_337_949 * 10**7, "QPC", 10**16),
        (SYSTEM_TIME, 10**7, filetime(START_WALL_NS), "system time", 0),
        (CYCLES, 3_192_000_000, 3_192_000_000 * 10**7, "CPU cycles", 10**16),
    ],
)
def test_clocks(sea, clock, hz, start, name, start_ns):
    log = Log(clock=clock, hz=hz, start=start)
    session = imported(sea, log.add(0, log.logged(start + 3 * hz + 1000, "Later")))
    assert session.value("SELECT ts FROM instant") == start_ns + 3 * 10**9 + 1000 * 10**9 // hz
    assert session.column("SELECT value FROM meta WHERE key IN ('clock', 'start_wall_ns') ORDER BY key") == [
        name,
        START_WALL_NS,
    ]


def test_a_linux_session_and_a_log_meet_by_the_wall_clock(sea):
    recorded = sea.record("basic", "trees", 1)
    start, wall_ns = recorded.column("SELECT value FROM meta WHERE key IN ('start_ts', 'start_wall_ns') ORDER BY key")
    ((pid, tid),) = recorded.rows("SELECT DISTINCT pid, tid FROM slice")
    log = Log(start=5 * 10**9, start_wall_ns=wall_ns)
    (sea.folder / "a.etl").write_bytes(bytes(log.add(0, log.logged(5 * 10**9 + 700, "Windows", pid=pid, tid=tid))))
    merged = import_files(sea, "a.etl", recorded.name)
    assert merged.warnings == [] and merged.rows(SLICES) == recorded.rows(SLICES)
    assert merged.value("SELECT ts FROM instant WHERE name = 'Windows'") == start + 700 - wall_ns % 100
    assert merged.value(f"SELECT count(*) FROM process WHERE pid = {pid}") == 2


@pytest.mark.parametrize(
    "wall_ahead, shift", [(5_000_000, 0), (3600 * 10**9, 3600 * 10**9)], ids=["one boot", "two boots"]
)
def test_a_windows_session_and_a_log_share_qpc_and_threads_within_one_boot(sea, wall_ahead, shift):
    program, kernel = Log(), Log(hz=10**7, start_wall_ns=START_WALL_NS + wall_ahead)
    program.add(0, program.logged(1000, "Work", opcode=1), program.logged(9000, "Work", opcode=2))
    sea.seactl("export", imported(sea, program).name, "-o", "app.seadb")
    (sea.folder / "kernel.etl").write_bytes(bytes(kernel.add(1, kernel.switch(20, 0, 11), kernel.switch(50, 11, 0))))
    merged = import_files(sea, "app.seadb", "kernel.etl")
    assert merged.rows(SCHED) == [(2000 + shift, 3000, 1, 11, "sleeping")]
    assert merged.rows("SELECT ts, dur FROM slice_state WHERE state = 'running'") == ([] if shift else [(2000, 3000)])


@pytest.mark.parametrize("order", [1, -1])
def test_a_kernel_log_names_the_threads_of_a_programs_log(sea, order):
    program, kernel = Log(), Log()
    (sea.folder / "user.etl").write_bytes(bytes(program.add(0, program.logged(5, "Tick"))))
    kernel.add(0, kernel.process(1, 3, 10, "a.exe"), kernel.thread(2, 3, 10, 11, "main"))
    (sea.folder / "kernel.etl").write_bytes(bytes(kernel))
    merged = import_files(sea, *["user.etl", "kernel.etl"][::order])
    names = "SELECT p.name, t.name FROM instant i JOIN thread t USING (utid) JOIN process p ON p.upid = i.upid"
    assert merged.rows(names) == [("a.exe", "main")]


@both_sizes
def test_samples_stacks_faults_and_system_calls(sea, bits):
    log = Log(bits)
    log.add(
        0,
        log.perfinfo(1, PERFINFO, 46, 2, log.pack("PIHH", 0xA0, 11, 1, 0)),
        log.perfinfo(2, 24, 32, 2, log.pack("qIIPP", 1, 10, 11, 0xA0, 0xB0)),
        log.perfinfo(7, 2, 32, 2, log.pack("qQPPII", 3, 512, 0xC0, 0xD0, 12, 4096)),
        log.system(8, PERFINFO, 52, 2, log.pack("I", 5), 10, 11),
    )
    session = imported(sea, log, warnings=1)
    assert "taken to be 1 ms" in session.warnings[0]
    assert session.rows("SELECT weight, tid FROM sample") == [(1_000_000, 11)]
    assert session.rows("SELECT system, name, tid FROM kernel_event WHERE ts > 0 ORDER BY ts") == [
        ("PerfInfo", "SampleProfile", 11),
        ("StackWalk", "Stack", 11),
        ("PageFault", "HardFault", 12),
        ("PerfInfo", "SysClExit", 11),
    ]
    assert args_of(session, "kernel_event", "Stack") == {
        "EventTimeStamp": 1,
        "StackProcess": 10,
        "StackThread": 11,
        "Stack[0]": 0xA0,
        "Stack[1]": 0xB0,
    }
    assert args_of(session, "kernel_event", "HardFault")["Duration"] == 4


@both_sizes
def test_cached_stacks_and_files_have_the_keys_that_other_events_name_them_by(sea, bits):
    log = Log(bits)
    log.add(
        0,
        log.perfinfo(1, 24, 38, 2, log.pack("qIIP", 1, 10, 12, 0xE0)),
        log.perfinfo(2, 24, 36, 2, log.pack("PPP", 0xE0, 0xA0, 0xB0)),
        log.perfinfo(3, 4, 36, 2, log.pack("P", 0xD0) + wide("a.txt")),
    )
    session = imported(sea, log)
    assert session.value("SELECT tid FROM kernel_event WHERE name = 'StackKeyUser'") == 12
    assert args_of(session, "kernel_event", "StackKeyUser")["StackKey"] == 0xE0
    assert args_of(session, "kernel_event", "KeyRundown") == {"StackKey": 0xE0, "Stack[0]": 0xA0, "Stack[1]": 0xB0}
    assert args_of(session, "kernel_event", "FileRundown") == {"FileObject": 0xD0, "FileName": "a.txt"}


def busy_buffers(log, cpu, first_ts, count, **options):
    for ts in range(first_ts, first_ts + 100 * count, 100):
        log.add(
            cpu,
            log.switch(ts, 0, 11 + cpu),
            log.logged(ts + 5, "Tick", tid=11 + cpu),
            log.switch(ts + 10, 11 + cpu, 0),
            **options,
        )
    return log


def test_lost_events_and_buffers_are_losses_and_hide_the_states_that_they_may_have_changed(sea):
    log = busy_buffers(busy_buffers(Log(), 0, 100, 2), 0, 900, 1, follows_loss=True)
    log.lost_events, log.lost_buffers = 42, 1
    session = imported(sea, log)
    assert session.rows(LOSS) == [("kernel_overrun", 210, 690, 42), ("lost_buffers", 210, 690, None)]
    assert session.value("SELECT sum(dropped) FROM ledger") == 42
    assert [ts for ts, *_ in session.rows(STATES.format(11))] == [100, 110, 200, 900]


def test_a_circular_file_is_read_from_its_oldest_buffer(sea):
    log = busy_buffers(busy_buffers(Log(), 0, 1300, 2), 0, 1000, 3)
    log.mode = 2
    session = imported(sea, log)
    assert session.rows(SCHED) == [(ts, 10, 0, 11, "sleeping") for ts in range(1000, 1500, 100)]
    assert session.rows(LOSS) == [("overwritten", 0, 1000, None)]


def test_gzip_a_pipe_and_unused_room_change_nothing(sea):
    data = bytes(busy_buffers(Log(), 0, 100, 5))
    expected = imported(sea, data).rows(SCHED)
    assert len(expected) == 5 and imported(sea, gzip.compress(data + bytes(3 * 8192))).rows(SCHED) == expected
    sea.seactl("import", "-", "-o", "piped.seadb", input=data.decode("latin-1"), encoding="latin-1")
    assert Session(sea, "piped.seadb").rows(SCHED) == expected


def replaced(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


@pytest.mark.parametrize(
    "damage, offset, cause, ticks",
    [
        (lambda data: data[: 3 * 8192 + 80], 3 * 8192 + 80, "cut short", [105, 205]),
        (lambda data: data[: 3 * 8192 + 9], 3 * 8192, "cut short", [105, 205]),
        (lambda data: data[: 3 * 8192], 3 * 8192, "cut short", [105, 205]),
        (
            lambda data: replaced(data, 2 * 8192 + 112, b"\0\0\0\0"),
            2 * 8192 + 112,
            "a record is damaged",
            [105, 305, 405],
        ),
        (lambda data: replaced(data, 2 * 8192, b"junk"), 2 * 8192, "a buffer's header is damaged", [105, 305, 405]),
        (lambda data: replaced(data, 2 * 8192 + 1, b"\x60"), 2 * 8192, "a buffer's header is damaged", [105, 305, 405]),
        (lambda data: replaced(data, 2 * 8192, bytes(8192)), 2 * 8192, "a buffer's header is damaged", [105, 305, 405]),
        (lambda data: replaced(data, 2 * 8192, bytes(9000)), 2 * 8192, "a buffer's header is damaged", [105, 405]),
    ],
)
def test_damage_is_told_with_its_offset_and_the_rest_is_read(sea, damage, offset, cause, ticks):
    session = imported(sea, damage(bytes(busy_buffers(Log(), 0, 100, 4))), warnings=1)
    assert f"input: at byte {offset}: " in session.warnings[0] and cause in session.warnings[0]
    assert session.column("SELECT ts FROM instant ORDER BY ts") == ticks
    assert session.column("SELECT reason FROM loss") == ["damaged_input"]


@pytest.mark.parametrize("within, cause", [(0, "header is damaged"), (72, "compressed buffer is damaged")])
def test_reading_goes_on_after_a_damaged_compressed_buffer(sea, within, cause):
    log = busy_buffers(Log(), 0, 100, 3, is_packed=True)
    offset = 8192 + len(log.buffers[0])
    session = imported(sea, replaced(bytes(log), offset + within, b"\xff" * 4), warnings=1)
    assert f"at byte {offset}: " in session.warnings[0] and cause in session.warnings[0]
    assert session.column("SELECT ts FROM instant ORDER BY ts") == [105, 305]


@pytest.mark.parametrize(
    "data, words",
    [
        (b"\0" * 9000, "trace.etl: at byte 0: no ETW log"),
        (b"ElfFile\0" + bytes(99), "trace.etl is a Windows event log"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(99), "trace.etl is a 7-Zip archive; unpack it"),
        (bytes(Log())[:200], "trace.etl: at byte 72: the file's header"),
        (bytes(Log(hz=0)), "no usable clock"),
    ],
    ids=range(5),
)
def test_what_is_no_log_is_refused_by_name(sea, data, words):
    (sea.folder / "trace.etl").write_bytes(data)
    assert words in sea.refusal("import", "trace.etl", "-o", "out.seadb")
    assert not list(sea.folder.glob("*out.seadb*"))


@pytest.mark.unsanitized
def test_more_records_than_are_sorted_in_memory(sea):
    log, count = Log(buffer_bytes=65536), 1600
    for cpu, first in itertools.product(range(2), range(0, 100 * count, count)):
        log.add(
            cpu,
            *(log.switch(i + 1, (11 + cpu) * (i % 2), (11 + cpu) * (1 - i % 2)) for i in range(first, first + count)),
        )
    assert imported(sea, log).rows("SELECT tid, count(*), sum(dur) FROM sched GROUP BY 1") == [
        (tid, 50 * count, 50 * count) for tid in (11, 12)
    ]


def test_the_fuzzers_seeds_are_current_and_whole(sea):
    for name, seed in seeds().items():
        assert (TESTS / f"fuzz/seeds/import_etl/{name}.etl").read_bytes() == bytes(seed)
        assert imported(sea, seed).diagnostics() == {}


@both_sizes
def test_samples_get_their_stacks_as_modules_and_offsets(sea, bits):
    log = Log(bits)

    def image(ts, opcode, pid, start, path):
        return log.perfinfo(ts, 20, opcode, 2, log.pack("PPIIIIP", start, 0x100, pid, 0, 0, 0, 0) + bytes(16) + wide(path))

    def sample(ts, address):
        return log.perfinfo(ts, 15, 46, 2, log.pack("PIHH", address, 11, 1, 0))

    def walk(ts, opcode, of_ts, *numbers):
        return log.perfinfo(ts, 24, opcode, 2, log.pack("qII" + "P" * len(numbers), of_ts, 10, 11, *numbers))

    log.add(
        0,
        sample(1000, 0x9001),
        walk(1001, 32, 1000, 0x9001, 0x9002),
        walk(1500, 32, 1400, 0x1099),  # of another event
        sample(2000, 0x1005),
        walk(2001, 38, 2000, 0xE0),
        walk(2002, 32, 1000, 0x1003),
        image(2500, 2, 10, 0x1000, "C:\\app.exe"),
        image(2600, 10, 10, 0x1000, "C:\\new.dll"),
        sample(3000, 0x1007),
        log.perfinfo(3500, 24, 36, 2, log.pack("PPP", 0xE0, 0x1005, 0x7777)),
        image(4000, 4, 0, 0x9000, "\\SystemRoot\\nt.exe"),
        log.thread(4001, 4, 10, 11),
    )
    session = imported(sea, log, warnings=1)
    assert stacks(session) == {"app.exe+0x3;nt.exe+0x2;nt.exe+0x1": 1000, "[unknown];app.exe+0x5": 1000, "new.dll+0x7": 1000}
    assert session.rows("SELECT DISTINCT pid, tid FROM sample") == [(10, 11)]
    assert session.rows("SELECT module, offset FROM symbol WHERE name = 'new.dll+0x7'") == [("C:\\\\new.dll", 7)]
