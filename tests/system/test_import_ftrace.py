"""What ftrace's text says beyond switches and markers, and the same from trace.dat."""

import struct

import pytest
from harness import missing
from importing import SLICES, import_files, import_text


def lines(*bodies):
    return "".join(f" cat-100 [000] ..... 10.{index:06}: {body}\n" for index, body in enumerate(bodies, 1))


def switch(previous, state, following):
    return (
        f"sched_switch: prev_comm=a prev_pid={previous} prev_prio=120 prev_state={state} "
        f"==> next_comm=a next_pid={following} next_prio=120"
    )


@pytest.mark.parametrize(
    "states",
    [
        {"R+": "runnable", "D|K": "uninterruptible", "D|N": "sleeping", "x": "dead", "I": "sleeping", "t": "stopped"},
        {1024: "runnable", 130: "uninterruptible", 1026: "sleeping", 64: "dead", 4: "stopped"},
        {256: "runnable", 64: "sleeping", 128: "sleeping", 16: "dead", 32: "dead"},
    ],
    ids=["letters", "old numbers", "new numbers"],
)
def test_the_states_of_every_kernel(sea, states):
    bodies = [body for tid, state in enumerate(states, 1) for body in (switch(0, "R", tid), switch(tid, state, 0))]
    assert import_text(sea, lines(*bodies)).column("SELECT end_state FROM sched ORDER BY ts") == list(states.values())


def test_system_calls_functions_and_the_states_of_cpus(sea):
    session = import_text(
        sea,
        lines(
            "sys_openat(dfd: ffffff9c, flags: 10)",
            "sys_openat -> 0xfffffffffffffffe",
            "sys_enter_read:   fd: 0x00000003",
            "sys_exit_read:    0x20",
            "vfs_read <-ksys_read",
            "cpu_frequency: state=600000 cpu_id=1",
            "cpu_idle: state=4294967295 cpu_id=0",
            "clock_set_rate: gpu state=5000000000 cpu_id=0",
        ),
    )
    assert session.rows("SELECT name, key, value FROM kernel_event JOIN arg ON id = event_id ORDER BY ts LIMIT 7") == [
        ("sys_enter_openat", "dfd", 0xFFFFFF9C),
        ("sys_enter_openat", "flags", 16),
        ("sys_exit_openat", "ret", -2),
        ("sys_enter_read", "fd", 3),
        ("sys_exit_read", "ret", 32),
        ("function", "ip", "vfs_read"),
        ("function", "parent_ip", "ksys_read"),
    ]
    counters = [("CPU 1 frequency", 600000), ("CPU 0 idle", -1), ("gpu frequency", 5000000000)]
    assert session.rows("SELECT name, value FROM counter ORDER BY ts") == counters and session.warnings == []


def test_the_markers_of_old_kernels_and_of_named_tracks(sea):
    bodies = ["0: B|100|old", "print: ip=0xffff buf=E", *(f"tracing_mark_write: {m}" for m in ("G|100|net|get|4", "H|100|net|4"))]
    session = import_text(sea, lines(*bodies))
    rows = session.rows("SELECT s.name, dur, t.name FROM slice s JOIN track t ON t.id = track_id ORDER BY ts")
    assert rows == [("old", 1000, "cat"), ("get", 1000, "net")]


CALLS = [("", "  open() {"), ("0.500 us", "    getname();"), ("+ 12.250 us", "    walk [ext4]();"), ("! 120.000 us", "  }")]
TIMES = ["5.000000", "5.000001", "5.000003", "5.000120"]


@pytest.mark.parametrize(
    "line, starts",
    [
        (" 1) {duration:14}| {call}", [0, 0, 500]),
        ("  {time} |   1)   my app-7    | {duration:14}| {call}", [0, 1000, 3000]),
        ("  {time} |   1)   my app-7    |  d..1. | {duration:14}| {call}", [0, 1000, 3000]),
        ("  my app-7  [001]  {time}: funcgraph_{edge}: {duration:14}| {call}", [0, 1000, 3000]),
    ],
    ids=["plain", "times", "flags", "trace-cmd"],
)
def test_function_graph(sea, line, starts):
    text = "".join(
        line.format(time=time, duration=duration, call=call, edge="exit" if "}" in call else "entry") + "\n"
        for time, (duration, call) in zip(TIMES, CALLS)
    )
    session = import_text(sea, text)
    rows = session.rows("SELECT name, ts % 1000000000, dur, depth FROM slice ORDER BY id")
    assert rows == list(zip(["open", "getname", "walk [ext4]"], starts, [120000, 500, 12250], [0, 1, 1]))
    if "time" in line:
        assert session.warnings == [] and session.column("SELECT DISTINCT tid FROM slice") == [7]
    else:
        assert "funcgraph-abstime" in session.warnings[0]


def layout(name, number, fields, printed):
    text, offset = f"name: {name}\nID: {number}\nformat:\n", 0
    common = [("unsigned short common_type", 2), ("unsigned char common_flags", 1)]
    common += [("unsigned char common_preempt_count", 1), ("int common_pid", 4)]
    for group in (common, fields):
        for declaration, size in group:
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(declaration[:3] == 'int')};\n"
            offset += size
        text += "\n"
    return sized(f"{text}print fmt: {printed}\n")


def sized(text, size="Q"):
    return struct.pack("<" + size, len(text)) + text.encode()


def trace_dat(records):
    """Version 6, with one page of one CPU. A record is the time since the last, its type, its tid and its fields."""
    task = [("char {}comm[16]", 16), ("int {}pid", 4), ("int {}prio", 4)]
    fields = [(text.format("prev_"), size) for text, size in task] + [("long prev_state", 8)]
    fields += [(text.format("next_"), size) for text, size in task]
    names = [declaration.split()[1].split("[")[0] for declaration, _ in fields]
    printed = '"' + " ".join(f"{n}=%{'s' if 'comm' in n else 'd'}" for n in names) + '", ' + ", ".join(f"REC->{n}" for n in names)
    page = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    page += "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
    head = b"\x17\x08Dtracing6\0\0\x08" + struct.pack("<I", 4096) + b"header_page\0" + sized(page) + b"header_event\0" + sized("")
    head += struct.pack("<I", 1) + layout("print", 5, [("unsigned long ip", 8), ("char buf[]", 0)], '"ip=%d buf=%s", REC->ip, REC->buf')
    head += struct.pack("<I", 1) + b"sched\0" + struct.pack("<I", 2) + layout("sched_switch", 6, fields, printed)
    head += layout("sched_note", 7, [("int delta", 4), ("__data_loc char[] path", 4)], '"delta=%d path=%s", REC->delta, __get_str(path)')
    head += sized("", "I") + sized("", "I") + sized("7 app\n") + struct.pack("<I", 1) + b"flyrecord\0" + struct.pack("<QQ", 4096, 4096)
    data = b""
    for elapsed, number, tid, body in records:
        record = struct.pack("<HBBi", number, 0, 0, tid) + body + bytes(-len(body) % 4)
        data += struct.pack("<I", elapsed << 5 | len(record) // 4) + record
    return head.ljust(4096, b"\0") + (struct.pack("<QQ", 10**9, len(data)) + data).ljust(4096, b"\0")


def test_trace_dat_gives_the_rows_of_what_trace_cmd_prints_of_it(sea):
    def change(previous, state, following):
        return struct.pack("<16siiq16sii", b"app", previous, 120, state, b"app", following, 110)

    data = trace_dat(
        [
            (0, 6, 0, change(0, 0, 7)),
            (10, 5, 7, bytes(8) + b"B|7|load\n\0"),
            (20, 7, 7, struct.pack("<iI", -3, 3 << 16 | 16) + b"/a\0"),
            (30, 5, 7, bytes(8) + b"E|7\n\0"),
            (40, 6, 7, change(7, 2, 0)),
        ]
    )
    (sea.folder / "trace.dat").write_bytes(data)
    queries = [SLICES, "SELECT tid, ts, dur, end_state, priority FROM sched", "SELECT key, value FROM arg"]
    found = [import_files(sea, "trace.dat").rows(sql) for sql in queries]
    assert found == [
        [("load", 10**9 + 10, 50, 0, None)],
        [(7, 10**9, 100, "uninterruptible", 120)],
        [("delta", -3), ("path", "/a")],
    ]
    if sea.run("which", "trace-cmd", status=None).returncode:
        missing("trace-cmd")
    printed = import_text(sea, sea.run("trace-cmd", "report", "-t", "-N").stdout)
    assert [printed.rows(sql) for sql in queries] == found
    sea.seactl("import", "-", "-o", "piped.seadb", input=data.decode("latin-1"), encoding="latin-1")
    for size in (100, 1000, 4096, 4150):
        (sea.folder / "cut.dat").write_bytes(data[:size])
        assert "cut.dat" in sea.refusal("import", "cut.dat", "-o", "cut.seadb")
