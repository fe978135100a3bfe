"""`seactl import` of Chrome JSON, ftrace text and sessions, and how inputs are aligned."""

import gzip
import io
import json
import os
import pty
import random
import zipfile
import zlib

import pytest
from harness import Session, wait_until
from importing import SLICES, import_files, import_text

FTRACE = """\
# tracer: nop
#
#           TASK-PID       TGID    CPU#  |||||  TIMESTAMP  FUNCTION
          <idle>-0       (-------) [000] d..2.   100.000100: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=my app-1 next_pid=11 next_prio=120
        my app-1-11      (     10) [000] .....   100.000200: tracing_mark_write: B|10|draw | paint
        my app-1-11      (     10) [000] .....   100.000250: tracing_mark_write: C|10|queue|7
        my app-1-11      (     10) [000] .....   100.000260: tracing_mark_write: S|10|load|42
        my app-1-11      (     10) [000] d..2.   100.000300: sched_switch: prev_comm=my app-1 prev_pid=11 prev_prio=120 prev_state=S ==> next_comm=other next_pid=20 next_prio=110
           other-20      (     20) [000] d..2.   100.000400: sched_waking: comm=my app-1 pid=11 prio=120 target_cpu=000
           other-20      (     20) [000] d..2.   100.000450: block_rq_issue: dev=8 comm=a b c sector=77
           other-20      (     20) [000] d..2.   100.000500: sched_switch: prev_comm=other prev_pid=20 prev_prio=110 prev_state=R+ ==> next_comm=my app-1 next_pid=11 next_prio=120
        my app-1-11      (     10) [000] .....   100.000600: tracing_mark_write: E|10
        my app-1-11      (     10) [000] .....   100.000650: tracing_mark_write: F|10|load|42
        my app-1-11      (     10) [000] d..2.   100.000700: sched_switch: prev_comm=my app-1 prev_pid=11 prev_prio=120 prev_state=D ==> next_comm=swapper/0 next_pid=0 next_prio=120
"""
SECOND = 10**9


def event(ph, ts, name="e", **members):
    return {"ph": ph, "ts": ts, "name": name, "pid": 1, "tid": 2, **members}


def zipped(method=zipfile.ZIP_DEFLATED, can_seek=True, **files):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    out = io.BytesIO() if can_seek else Pipe()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def import_events(sea, *events):
    return import_text(sea, json.dumps({"traceEvents": events}))


TWO = [event("X", 1, "a", dur=5), event("X", 10, "b", dur=1)]
AS_ARRAY, AS_OBJECT = json.dumps(TWO), json.dumps({"other": {"x": [1]}, "traceEvents": TWO}, indent=1)


@pytest.mark.parametrize(
    "text",
    [
        AS_ARRAY,
        AS_OBJECT,
        AS_ARRAY[:-1],
        AS_ARRAY[:-1] + ",\n",
        AS_ARRAY[:-1] + ",\n]",
        AS_ARRAY[:-1] + ",{}]",
        "\ufeff\r\n" + AS_OBJECT.replace("\n", "\r\n"),
        gzip.compress(AS_OBJECT.encode()),
        gzip.compress(AS_OBJECT[:50].encode()) + gzip.compress(AS_OBJECT[50:].encode()),
        zipped(a=AS_OBJECT),
        zipped(zipfile.ZIP_STORED, a=AS_OBJECT),
        zipped(can_seek=False, **{"folder/": "", "folder/a": AS_OBJECT, "__MACOSX/._a": "x"}),
        b"\x28\xb5\x2f\xfd\0\x58" + (len(AS_OBJECT) << 3 | 1).to_bytes(3, "little") + AS_OBJECT.encode(),
        AS_OBJECT.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(b"\xfe\xff" + AS_OBJECT.encode("utf-16-be")),
    ],
    ids="array object open comma comma_bracket empty_event bom_crlf gzip gzips zip stored piped_zip zstd utf16 utf16_be".split(),
)
def test_every_form_of_json_gives_the_same_rows_and_no_warning(sea, text):
    session = import_text(sea, text)
    assert session.rows(SLICES) == [("a", 1000, 5000, 0, None), ("b", 10000, 1000, 0, None)]
    assert session.warnings == []


def test_utf16_keeps_the_characters_that_lie_across_its_blocks(sea):
    for padding in ("", " "):
        text = padding + json.dumps([event("i", 1, args={"text": "😀" * 200000})], ensure_ascii=False)
        assert import_text(sea, text.encode("utf-16")).value("SELECT value FROM arg") == "😀" * 200000


def test_a_second_file_in_a_zip_archive_is_not_passed_over_in_silence(sea):
    (warning,) = import_text(sea, zipped(a=AS_ARRAY, b=AS_ARRAY)).warnings
    assert "more than one file" in warning


def test_a_pipe_is_an_input(sea):
    sea.seactl("import", "-", "-o", "out.seadb", input=AS_ARRAY)
    assert Session(sea, "out.seadb").column("SELECT name FROM slice") == ["a", "b"]


def test_slices_in_any_order_nest_by_their_times(sea):
    generator, events = random.Random(1), []

    def fill(tid, start, end, depth):
        while depth < 5 and (length := generator.randint(2, 3000)) < end - start:
            events.append(event("X", start, f"d{depth}", dur=length, tid=tid))
            fill(tid, start + generator.randint(0, 1), start + length, depth + 1)
            start += length + generator.randint(0, 1)

    for tid in (1, 2, 3):
        fill(tid, 0, 300000, 0)
    generator.shuffle(events)
    session = import_events(sea, *events)
    ours = session.rows("SELECT tid, ts, dur, depth, name FROM slice ORDER BY 1, 2, 4")
    assert len(ours) == len(events) and all(name == f"d{depth}" for *_, depth, name in ours)


def test_begins_and_ends_pair_and_what_is_missing_is_marked(sea):
    session = import_events(
        sea,
        event("X", 1, "early", dur=1),
        event("E", 3, "headless"),
        event("B", 5, "outer", args={"a": 1}),
        event("B", 9, "empty"),
        event("E", 9),
        event("E", 9, args={"b": 2}),
        event("B", 9, "endless"),
        event("X", 10, "first", dur=5),
        event("X", 12, "astride", dur=8),
    )
    assert session.rows(SLICES) == [
        ("headless", 1000, 2000, 0, "begin"),
        ("early", 1000, 1000, 1, None),
        ("outer", 5000, 4000, 0, None),
        ("endless", 9000, 11000, 0, "end"),
        ("empty", 9000, 0, 1, None),
        ("first", 10000, 5000, 1, None),
        ("astride", 12000, 8000, 0, None),
    ]
    assert session.rows("SELECT key, value FROM arg") == [("a", 1), ("b", 2)]
    assert session.diagnostics() == {"unmatched_end": 1, "not_nested": 1}
    assert len(session.warnings) == 2


def test_times_and_values_stay_exact(sea):
    args = '{"big":18446744073709551615,"min":-9223372036854775808,"r":0.1,"t":true,"n":null,"o":{"l":[1,{"x":"y"}]}}'
    session = import_text(sea, f'[{{"ph":"X","ts":987654321098765.432,"dur":1.5e-2,"pid":1,"tid":1,"args":{args}}}]')
    assert session.rows("SELECT ts, dur FROM slice") == [(987654321098765432, 15)]
    assert dict(session.rows("SELECT key, value FROM arg")) == {
        "big": 2**64 - 1,
        "min": -(2**63),
        "r": 0.1,
        "t": 1,
        "n": None,
        "o.l[0]": 1,
        "o.l[1].x": "y",
    }


def test_async_slices_counters_flows_and_names(sea):
    session = import_events(
        sea,
        event("e", 9, "load", cat="net", id="0x1", tid=3),
        event("b", 2, "load", cat="net", id="0x1"),
        event("b", 3, "dns", cat="net", id="0x1"),
        event("e", 4, "dns", cat="net", id="0x1"),
        event("C", 1, "heap", args={"used": 1, "free": 2.5}),
        event("i", 1, 'a "b",\n<c>', s="g"),
        event("X", 10, "send", dur=2),
        event("s", 11, "message", id=7),
        event("f", 13, "message", id=7, tid=3),
        event("X", 14, "receive", dur=2, tid=3, bind_id="9", flow_out=True),
        event("X", 20, "kernel", dur=2, pid="GPU", tid="stream 7", bind_id="9", flow_in=True),
        event("M", 0, "thread_name", args={"name": "main"}),
        event("M", 0, "process_name", args={"name": "browser"}),
        event("v", 5),
    )
    overlapped = "SELECT name, ts, dur, depth, domain FROM slice WHERE kind = 'overlapped' ORDER BY ts"
    assert session.rows(overlapped) == [("load", 2000, 7000, 0, "net"), ("dns", 3000, 1000, 1, "net")]
    assert session.rows("SELECT name, value FROM counter") == [("heap used", 1), ("heap free", 2.5)]
    assert session.rows("SELECT name, scope FROM instant") == [('a "b",\\n<c>', "global")]
    flows = "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = from_id JOIN slice b ON b.id = to_id ORDER BY a.ts"
    assert session.rows(flows) == [("send", "receive"), ("receive", "kernel")]
    names = "SELECT p.name, t.name FROM thread t JOIN process p USING (upid) WHERE t.name NOTNULL"
    assert session.rows(names) == [("browser", "main"), ("GPU", "stream 7")]
    assert session.column("SELECT DISTINCT uid FROM process") == [None]
    assert session.diagnostics() == {"unsupported_event": 1}


@pytest.mark.unsanitized
def test_more_events_than_are_sorted_in_memory(sea):
    count = 500000
    lines = (f'{{"ph":"X","ts":{i * 7919 % count},"dur":1,"pid":1,"tid":1,"args":{{"i":{i}}}}},' for i in range(count))
    session = import_text(sea, "[" + "".join(lines))
    matching = f"SELECT count(*) FROM arg JOIN slice ON id = event_id WHERE value * 7919 % {count} * 1000 = ts"
    assert session.value(matching + " AND depth = 0 AND ts = (id & 0xffffffff) * 1000") == count
    assert not list(sea.folder.glob(".seactl*"))


@pytest.mark.parametrize(
    "text, offset, cause",
    [
        (AS_ARRAY[:-9], len(AS_ARRAY) - 9, "cut short"),
        (AS_OBJECT[: AS_OBJECT.index("},\n  {") + 1], AS_OBJECT.index("},\n  {") + 1, "cut short"),
        (AS_ARRAY.replace('"b"', "? ?"), AS_ARRAY.index('"b"'), "invalid char"),
        (AS_ARRAY.replace('"b"', "[" * 300), AS_ARRAY.index('"b"') + 254, "nested more than 256"),
        (gzip.compress(AS_ARRAY.encode(), 0)[:-17], len(AS_ARRAY) - 9, "compressed data is cut short"),
    ],
    ids="array object letter deep gzip".split(),
)
def test_damage_is_named_and_what_came_before_is_kept(sea, text, offset, cause):
    session = import_text(sea, text)
    (warning,) = session.warnings
    assert f"input: at byte {offset}: " in warning and cause in warning
    assert session.column("SELECT name FROM slice") == ["a"]
    assert session.rows("SELECT reason, events FROM loss") == [("damaged_input", None)]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (b"\x7fELF\0\0", "at byte 0: no format"),
        (b'{"name": "package"}', "no trace events"),
        (b"[1, 2]", "no trace events"),
        (b'[{"ph"', "at byte 6: the file is cut short"),
        (AS_ARRAY.encode("utf-16-le"), "UTF-16 without a byte order mark"),
        (b"\x17\x08\x44tracing6", "trace-cmd report"),
        (b'{"traceEvents": []}', "has no events"),
        (b"# tracer: nop\n", "has no events"),
        (b"<!DOCTYPE html>\n<p>hello</p>\n", "no ftrace text"),
        (json.dumps([event("v", 1), event("v", 2), event("i", 3)]).encode(), "2 events of a type"),
        (AS_ARRAY[:-1].encode() + b"\0" * 500, "most of it is unreadable"),
        ((FTRACE + "what is this\n" * 20).encode(), "nor are most of the others"),
        (zipped(a=AS_ARRAY)[:40], "cut short"),
        (b"SQLite format 3\0" + bytes(100), "not a Seatrace session"),
    ],
)
def test_an_input_with_nothing_readable_is_refused_and_the_output_is_untouched(sea, content, cause):
    (sea.folder / "input").write_bytes(content)
    (sea.folder / "out.seadb").write_text("earlier")
    message = sea.refusal("import", "input", "-o", "out.seadb")
    assert "input" in message and cause in message
    assert (sea.folder / "out.seadb").read_text() == "earlier" and not list(sea.folder.glob(".seactl*"))


def test_wrong_usage(sea):
    assert "-o trace.seadb" in sea.refusal("import", "a", status=2)
    assert "seactl export" in sea.refusal("import", "a", "-o", "a.json", status=2)
    assert "NAME.seadb" in sea.refusal("import", "a", "-o", "a.sedb", status=2)
    assert "none of the inputs" in sea.refusal("import", "a", "-o", "a.seadb", "--offset", "b=1s", status=2)
    assert "cannot open a" in sea.refusal("import", "a", "-o", "a.seadb")


VIEWER = "<!DOCTYPE html>\n<script>\n" + "var code = 1;\n" * 30000 + "x" * 100000 + "\n</script>\n"
SECTION = '<script class="trace-data" type="application/text">\n{}  </script>\n'
FTRACE_FORMS = {
    "plain": FTRACE,
    "crlf": FTRACE.replace("\n", "\r\n"),
    "cr": FTRACE.replace("\n", "\r"),
    "cr_crlf": FTRACE.replace("\n", "\r\r\n"),
    "spaces": FTRACE.replace("\n", " \t\n"),
    "utf16": FTRACE.encode("utf-16"),
    "atrace_z": b"capturing trace... done\nTRACE:\n" + zlib.compress(FTRACE.encode()),
    "page": VIEWER + "".join(map(SECTION.format, ["PROCESS DUMP\nUSER PID\n", FTRACE, '{"traceEvents": []}\n'])),
    "old_page": VIEWER + '<script>\nvar linuxPerfData = "\\\n' + FTRACE.replace("\n", "\\n\\\n")[:-2] + '";\n</script>',
    "raw": FTRACE.replace(" ==>", "").replace("=R+", "=256").replace("=R", "=0").replace("=S", "=1").replace("=D", "=2"),
}


@pytest.mark.parametrize("form", FTRACE_FORMS)
def test_ftrace_text(sea, form):
    session = import_text(sea, FTRACE_FORMS[form])
    start = 100 * SECOND
    assert session.warnings == []
    assert session.rows(
        f"SELECT tid, pid, ts - {start}, dur, end_state FROM sched WHERE incomplete ISNULL ORDER BY ts"
    ) == [
        (11, 10, 100000, 200000, "sleeping"),
        (20, 20, 300000, 200000, "runnable"),
        (11, 10, 500000, 200000, "uninterruptible"),
    ]
    assert session.value("SELECT t.name FROM thread_state JOIN thread t ON t.utid = waker_utid") == "other"
    assert session.rows(f"SELECT name, kind, ts - {start}, dur, tid FROM slice ORDER BY ts") == [
        ("draw | paint", "task", 200000, 400000, 11),
        ("load", "overlapped", 260000, 390000, 11),
    ]
    assert session.rows("SELECT name, value FROM counter") == [("queue", 7)]
    fields = "SELECT key, value FROM kernel_event JOIN arg ON id = event_id WHERE name = 'block_rq_issue'"
    assert session.rows(fields) == [("dev", 8), ("comm", "a b c"), ("sector", 77)]


def test_the_report_of_trace_cmd_with_a_loss_and_a_stray_line(sea):
    text = """\
cpus=2
          <idle>-0     [001]     5.000000001: sched_switch:         swapper/1:0 [120] R ==> a:b:7 [120]
             a:b-7     [001]     5.000000005: print:                tracing_mark_write: hello
             a:b-7     [001]     5.000000009: sched_switch:         a:b:7 [120] S ==> swapper/1:0 [120]
CPU:1 [12 EVENTS DROPPED]
what is this
          <idle>-0     [001]     5.000000020: sched_wakeup:         a:b:7 [120] CPU:001
"""
    session = import_text(sea, text)
    assert session.rows("SELECT tid, ts, dur, cpu FROM sched") == [(7, 5 * SECOND + 1, 8, 1)]
    assert session.rows("SELECT i.name, t.name FROM instant i JOIN thread t USING (utid)") == [("hello", "a:b")]
    assert session.rows("SELECT reason, events FROM loss") == [("kernel_overrun", 12), ("damaged_input", 1)]
    assert f"at byte {text.index('what')}" in session.warnings[0]


def test_sessions_of_one_boot_merge_with_their_own_times(sea):
    first, second = sea.record("basic", "trees", "40000"), sea.record("basic", "ping_pong", "50")
    merged = import_files(sea, second.name, first.name)
    rows = "SELECT pid, tid, name, ts, dur, depth FROM slice ORDER BY ts, depth"
    assert merged.rows(rows) == first.rows(rows) + second.rows(rows)
    assert merged.warnings == [] and merged.info()["events"] == first.info()["events"] + second.info()["events"]


def test_a_session_is_found_by_its_name(sea, daemon):
    session = sea.start("named")
    sea.launch("basic", "count", "3").finish()
    assert import_files(sea, session.stop().name).value("SELECT count(*) FROM slice") == 3


def test_other_machines_align_by_the_wall_clock_and_the_rest_by_offset(sea):
    recorded = sea.record("basic", "count", "1")
    start, wall = (
        recorded.value(f"SELECT value FROM meta WHERE key = '{key}'") for key in ("start_ts", "start_wall_ns")
    )
    remote = {"boot_id": "other", "clock": "CLOCK_MONOTONIC", "start_ns": "5", "start_wall_ns": str(wall + 700)}
    inputs = {
        "remote": {"metadata": remote, "traceEvents": [event("i", 1, "remote")]},
        "epoch": [event("i", wall // 1000 + 9, "epoch")],
        "lone": [event("i", 4000, "lone")],
    }
    for name, content in inputs.items():
        (sea.folder / name).write_text(json.dumps(content))
    merged = import_files(sea, recorded.name, *inputs)
    times = {"remote": start + 1700, "epoch": start + 9000 - wall % 1000, "lone": 4000000}
    assert dict(merged.rows("SELECT name, ts FROM instant")) == times
    (warning,) = merged.warnings
    assert "lone names no clock" in warning and "--offset" in warning

    merged = import_files(sea, recorded.name, *inputs, "--offset", "-1.5ms", "--offset", "remote=1us")
    assert dict(merged.rows("SELECT name, ts FROM instant")) == {**times, "lone": 2500000, "remote": start + 2700}
    assert merged.warnings == []


def test_a_process_that_two_sessions_of_one_boot_have_is_one_process(sea, daemon):
    first, second = sea.start("first"), sea.start("second")
    sea.launch("basic", "count", "3").finish()
    merged = import_files(sea, first.stop().name, second.stop().name)
    assert merged.rows("SELECT count(*), count(DISTINCT utid), count(DISTINCT upid) FROM slice") == [(6, 1, 1)]
    assert merged.value("SELECT count(*) FROM process") == 1 and merged.info()["events"] == 12


def test_a_programs_own_trace_joins_the_threads_of_a_session_and_not_those_of_another_trace(sea):
    recorded = sea.record("basic", "count", "1")
    ((pid, tid, ts),) = recorded.rows("SELECT pid, tid, ts FROM slice")
    start, wall, host = (
        recorded.value(f"SELECT value FROM meta WHERE key = '{key}'") for key in ("start_ts", "start_wall_ns", "host")
    )
    operator = event("X", (ts - start) / 1000, "aten::mm", dur=1, pid=pid, tid=tid)
    label = event("M", 0, "process_labels", pid=pid, args={"labels": "GPU 0"})

    def joined(*more, others=(recorded.name,), **facts):
        trace = {"traceEvents": [operator, *more], "baseTimeNanoseconds": wall, **facts}
        (sea.folder / "torch.json").write_text(json.dumps(trace))
        merged = import_files(sea, "torch.json", *others)
        assert merged.value("SELECT max(ts) - min(ts) FROM slice") == 0
        return merged.rows("SELECT count(DISTINCT utid), count(DISTINCT upid) FROM slice") == [(1, 1)]

    assert joined() and joined(host_name=host)
    assert not joined(host_name="elsewhere") and not joined(label) and not joined(others=["torch.json"])


def test_samples_lie_in_the_operators_of_a_trace_that_has_joined_them(sea):
    facts = {"boot_id": "b", "clock": "CLOCK_MONOTONIC", "start_wall_ns": str(2 * 10**18)}
    (sea.folder / "samples.json").write_text(json.dumps({"metadata": facts, "traceEvents": [event("P", 5), event("P", 15)]}))
    sea.seactl("import", "samples.json", "-o", "samples.seadb")
    operators = {"traceEvents": [event("X", 4, "aten::mm", dur=2)], "baseTimeNanoseconds": 2 * 10**18}
    (sea.folder / "torch.json").write_text(json.dumps(operators))
    merged = import_files(sea, "samples.seadb", "torch.json")
    assert merged.rows("SELECT p.ts, name FROM sample p JOIN slice ON id = slice_id") == [(5000, "aten::mm")]


def test_the_commands_that_read_a_session_take_a_trace_and_leave_nothing_behind(sea):
    (sea.folder / "before.json").write_text(AS_ARRAY)
    (sea.folder / "after.json.gz").write_bytes(gzip.compress(AS_ARRAY.replace('"dur": 5', '"dur": 7').encode()))
    files = set(sea.folder.iterdir())
    assert "5.00 us" in sea.seactl("report", "before.json").stdout
    assert "+40.0%" in sea.seactl("diff", "before.json", "./after.json.gz").stdout
    assert Session(sea, "after.json.gz").column("SELECT dur FROM slice") == [7000, 1000]
    viewer = sea.spawn("seactl", "view", "--no-open", "before.json")
    assert "http://127.0.0.1:" in viewer.read_line()
    viewer.stop()
    assert "before.json" in sea.refusal("export", "before.json", "-o", "before.json")
    assert set(sea.folder.iterdir()) == files and (sea.folder / "before.json").read_text() == AS_ARRAY


def test_a_long_import_shows_its_progress_on_a_terminal(sea):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    process = sea.spawn("seactl", "import", "-", "-o", "out.seadb", stderr=theirs)
    process.stdin.write(b"[")

    def shows_progress():
        process.stdin.write((AS_ARRAY[1:-1] + ",").encode() * 500)
        try:
            return b"importing: " in os.read(ours, 1000)
        except BlockingIOError:
            return False

    wait_until(shows_progress, "progress is shown")
    process.finish()
