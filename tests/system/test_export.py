"""One rich session through every format and that format's reader, compared with the session's own SQL."""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest
import readers
from harness import Sandbox, Session, perfetto
from readers import on_one_line

EXTENSIONS = {"json": ".json", "perfetto": ".pftrace", "systrace": ".systrace", "ctf": ".ctf", "btf": ".btf",
              "qt": ".qtd", "gv": ".gv", "dgml": ".dgml", "stat": ".stat.csv", "pprof": ".pprof", "folded": ".folded",
              "sqlite": ".sqlite", "csv": ".csv"}
ON_THREAD = "track_id = id >> 40"
POINTS = "SELECT id, ts, dur, name, domain, pid FROM slice UNION ALL SELECT id, ts, 0, name, domain, pid FROM instant"
TASKS = """SELECT domain, iif(name GLOB 'part:[0-9]', 'part', name), min(dur), max(dur), avg(dur), sum(dur), count(*)
           FROM slice {} GROUP BY 1, 2"""
END_STATES = {"runnable": "R", "sleeping": "S", "uninterruptible": "D", "stopped": "T", "dead": "X", None: "R"}

# Two CPUs, as ftrace tells of them. A line starts with its tid and CPU, and they are 10 us apart.
KERNEL_LINES = """\
0 0 sched_waking: comm=guest pid=51 prio=120 target_cpu=000
0 0 sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=guest next_pid=51 next_prio=110
0 1 sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=guest next_pid=52 next_prio=120
51 0 block_rq_issue: sector=4096 rwbs=WS
51 0 sched_switch: prev_comm=guest prev_pid=51 prev_prio=110 prev_state=D ==> next_comm=kworker next_pid=77 next_prio=100
52 1 sched_waking: comm=guest pid=51 prio=110 target_cpu=001
52 1 sched_switch: prev_comm=guest prev_pid=52 prev_prio=120 prev_state=R ==> next_comm=guest next_pid=51 next_prio=110
77 0 sched_switch: prev_comm=kworker prev_pid=77 prev_prio=100 prev_state=S ==> next_comm=guest next_pid=52 next_prio=120
51 1 sched_switch: prev_comm=guest prev_pid=51 prev_prio=110 prev_state=S ==> next_comm=swapper/1 next_pid=0 next_prio=120
52 0 sched_switch: prev_comm=guest prev_pid=52 prev_prio=120 prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120"""


def same(found, expected):
    assert expected and Counter(found) == Counter(expected)


class Exported(Session):
    """A session whose queries keep any text and number as they are."""

    def rows(self, sql):
        return [tuple(row.values()) for row in self.sandbox.json("query", self.name, sql)]

    def export(self, name, *options):
        path = self.sandbox.folder / f"export{EXTENSIONS[name]}"
        self.said = self.sandbox.seactl("export", self.name, "-o", path, *options).stderr
        return path

    def origin(self):
        return int(json.loads(self.export("json").read_text())["metadata"]["start_ns"])


def record(sea, *arguments, **options):
    return Exported(sea, sea.record("rich", *arguments, **options).name)


@pytest.fixture(scope="module")
def rich(prefix):
    with tempfile.TemporaryDirectory(prefix="sea-") as folder:
        sea = Sandbox(prefix, Path(folder))
        programs = record(sea, "everything")
        start = programs.value("SELECT ts FROM slice WHERE name = 'main'")
        with open(sea.folder / "kernel.ftrace", "w") as text:
            text.write("# tracer: nop\n")
            for number, line in enumerate(KERNEL_LINES.split("\n")):
                tid, cpu, event = line.split(" ", 2)
                ts = start + 10_000 * number
                name = {"0": "<idle>", "77": "kworker"}.get(tid, "guest")
                text.write(f"{name}-{tid} ({tid}) [00{cpu}] .... {ts // 10**9}.{ts % 10**9:09}: {event}\n")
        sea.seactl("import", programs.name, "kernel.ftrace", "-o", "rich.seadb")
        yield Exported(sea, sea.folder / "rich.seadb")
        sea.close()


def test_the_session_is_rich(rich):
    tables = {"slice": 24, "instant": 4, "counter": 11, "flow": 2, "heap": 3, "sched": 5, "kernel_event": 1}
    assert {table: rich.value(f"SELECT count(*) FROM {table}") for table in tables} == tables


def runs_in(session, where="1"):
    return [(*run, END_STATES[state]) for *run, state in
            session.rows(f"SELECT ts, dur, cpu, tid, priority, end_state FROM sched WHERE {where}")]


PERFETTO_RUNS = "select ts, dur, cpu, tid, priority, end_state from sched join thread using (utid) where tid != 0"
PERFETTO_WAKES = """select s.ts, t.tid, w.tid from thread_state s join thread t using (utid)
                    join thread w on w.utid = s.waker_utid where w.tid != 0"""
PERFETTO_SAMPLES = "select ts, name, value from counter c join process_counter_track k on k.id = c.track_id"
PERFETTO_NESTING = """select s.ts, s.dur, s.name, depth, tid from slice s join thread_track k on k.id = s.track_id
                      join thread using (utid) where s.dur > 0"""
WAKES = "SELECT s.ts, s.tid, w.tid AS waker FROM thread_state s JOIN thread w ON w.utid = s.waker_utid"
NESTING = f"SELECT ts, dur, name, depth, tid FROM slice WHERE {ON_THREAD} AND dur > 0"
SAMPLES = "SELECT ts, name, value FROM counter"


def test_perfetto(rich):
    points, nesting, samples, flows, args, sources, owners, runs, wakes, fields = perfetto(
        rich.export("perfetto"),
        "select ts, dur, name, category from slice",
        PERFETTO_NESTING,
        PERFETTO_SAMPLES,
        "select o.ts, i.ts, extract_arg(i.arg_set_id, 'debug.flow_kind') from flow"
        " join slice o on o.id = slice_out join slice i on i.id = slice_in",
        "select ts, substr(key, 7), coalesce(int_value, real_value, string_value) from slice join args using (arg_set_id)"
        " where key glob 'debug.*' and key not in ('debug.flow_kind', 'debug.incomplete')",
        "select name, extract_arg(arg_set_id, 'source.file_name') f, extract_arg(arg_set_id, 'source.line_number')"
        " from slice where f not null",
        "select pid, p.name, tid, t.name from thread t join process p using (upid) where p.name = 'rich'",
        PERFETTO_RUNS,
        PERFETTO_WAKES,
        "select ts, cpu, name, key, coalesce(int_value, string_value) from raw join args using (arg_set_id)"
        " where name not glob 'sched_*'")
    same(points, rich.rows(f"SELECT ts, dur, name, coalesce(domain, 'wait') FROM slice UNION ALL"
                           f" SELECT ts, 0, name, coalesce(domain, scope) FROM instant"))
    same(nesting, rich.rows(NESTING))
    same(samples, rich.rows(SAMPLES))
    same(flows, rich.rows(f"WITH p AS ({POINTS}) SELECT a.ts AS a, b.ts AS b, kind FROM flow"
                          " JOIN p a ON a.id = from_id JOIN p b ON b.id = to_id"))
    same(args, rich.rows(f"SELECT ts, key, value FROM ({POINTS}) JOIN arg ON event_id = id"))
    same(sources, rich.rows("SELECT name, file, line FROM slice WHERE file NOT NULL"))
    same(owners, rich.rows("SELECT p.pid, p.name AS process, tid, t.name FROM thread t JOIN process p USING (upid)"
                           " WHERE p.name = 'rich'"))
    same(runs, runs_in(rich))
    same(wakes, rich.rows(WAKES))
    same(fields, rich.rows("SELECT ts, cpu, name, key, value FROM kernel_event JOIN arg ON event_id = id"))


def test_json_and_its_gzip(rich):
    plain, packed = rich.export("json"), rich.sandbox.folder / "export.JSON.gz"
    rich.sandbox.seactl("export", rich.name, "-o", packed)
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()
    origin = rich.origin()
    points, samples, flows, runs = perfetto(
        packed, f"select ts + {origin}, dur, name from slice where category not in ('flow', 'ftrace')",
        f"select ts + {origin}, value from ({PERFETTO_SAMPLES})", "select count(*) from flow",
        PERFETTO_RUNS.replace("ts,", f"ts + {origin},"))
    same(points, rich.rows(f"SELECT ts, dur, name FROM ({POINTS})"))
    same(samples, rich.rows("SELECT ts, value FROM counter"))
    same(flows, rich.rows("SELECT count(*) FROM flow"))
    same(runs, runs_in(rich))
    same(readers.speedscope(packed), rich.rows(f"SELECT name, dur FROM slice WHERE {ON_THREAD}"))


def test_systrace(rich):
    points, nesting, samples, runs, wakes = perfetto(rich.export("systrace"), "select ts, dur, name from slice",
                                                     PERFETTO_NESTING, PERFETTO_SAMPLES, PERFETTO_RUNS, PERFETTO_WAKES)
    same(points, [(ts, dur, on_one_line(name, "" if is_nested else "|")) for ts, dur, name, is_nested in rich.rows(
        f"SELECT ts, dur, name, {ON_THREAD} FROM slice UNION ALL SELECT ts, 0, name, 0 FROM instant")])
    same(nesting, [(ts, dur, on_one_line(name), *rest) for ts, dur, name, *rest in rich.rows(NESTING)])
    same(samples, [(ts, on_one_line(name, "|"), value) for ts, name, value in rich.rows(SAMPLES.replace("value", "round(value)"))])
    assert "rounds 3 of the counter samples" in rich.said
    same(runs, runs_in(rich))
    same(wakes, rich.rows(WAKES))
    assert " block_rq_issue: sector=4096 rwbs=WS\n" in rich.export("systrace").read_text()


def ctf_slices(events):
    ends = {event["id"]: event["ts"] for event in events if event["event"] in ("slice_end", "async_end")}
    return [(each["id"], each["ts"], ends.pop(each["id"]) - each["ts"], each["name"], each["kind"], each["pid"])
            for each in events if each["event"] in ("slice_begin", "async_begin")]


CTF_SLICES = "SELECT id, ts, dur, name, kind, pid FROM slice"


def test_ctf(rich):
    events = readers.babeltrace(rich.export("ctf"))

    def rows(kind, *fields):
        return [tuple(event[field] for field in fields) for event in events if event["event"].startswith(kind)]

    same(ctf_slices(events), rich.rows(CTF_SLICES))
    same(rows("instant", "id", "ts", "name", "scope", "tid"), rich.rows("SELECT id, ts, name, scope, tid FROM instant"))
    same(rows("counter", "ts", "name", "value"), rich.rows(SAMPLES))
    same(rows("heap", "ts", "address", "bytes", "slice_id"), rich.rows("SELECT ts, address, bytes, slice_id FROM heap"))
    same(rows("flow", "from_id", "to_id", "kind"), rich.rows("SELECT * FROM flow"))
    same([arg for event in events for arg in event["args"]], rich.rows("SELECT key, value FROM arg"))
    same(rows("tracepoint", "ts", "cpu_id", "name"), rich.rows("SELECT ts, cpu, name FROM kernel_event"))
    switches = rows("sched_switch", "ts", "cpu_id", "prev_tid", "prev_state", "next_tid", "next_prio")
    same([(ts, cpu, tid, 100 + priority) for ts, cpu, _, _, tid, priority in switches if tid],
         rich.rows("SELECT ts, cpu, tid, priority FROM sched"))
    same([(ts, cpu, tid, "RSD"[state]) for ts, cpu, tid, state, _, _ in switches if tid],
         [(ts + dur, cpu, tid, state) for ts, dur, cpu, tid, _, state in runs_in(rich)])
    assert ("consumer",) in rows("thread_name", "name") and "leaves out" not in rich.said


def btf_slices(rows, origin):
    ends = {instance: ts for ts, _, kind, _, instance, event, *_ in rows if (kind, event) == ("R", "terminate")}
    return [(origin + ts, ends[instance] - ts, name)
            for ts, _, kind, name, instance, event, *_ in rows if (kind, event) == ("R", "start")]


def test_btf(rich):
    rows, origin = readers.btf(rich.export("btf")), rich.origin()
    same(btf_slices(rows, origin),
         [(ts, dur, on_one_line(name, ",")) for ts, dur, name in rich.rows("SELECT ts, dur, name FROM slice")])
    same([(origin + row[0], row[3], float(row[6])) for row in rows if row[2] == "SIG"],
         [(ts, on_one_line(name, ","), value) for ts, name, value in rich.rows(SAMPLES)])
    same([(origin + row[0],) for row in rows if row[2] == "STI" and row[1].startswith("TASK")],
         rich.rows("SELECT ts FROM instant"))


def test_qt(rich):
    (ranges, notes), origin = readers.qt(rich.export("qt")), rich.origin()
    same([(origin + each["ts"], each["dur"], each["displayname"]) for each in ranges],
         rich.rows(f"SELECT ts, dur, name FROM ({POINTS}) UNION ALL SELECT ts, 0, name FROM counter"))
    same([(each["details"], each["filename"], int(each["line"])) for each in ranges if "filename" in each],
         rich.rows("SELECT name || ' | ' || domain, file, line FROM slice WHERE file NOT NULL"))
    texts = {note["displayname"]: note["text"] for note in notes}
    assert texts["main"].split("\n") == [f"{key} = {value}" for key, value in rich.rows(
        "SELECT key, value FROM slice JOIN arg ON event_id = id WHERE name = 'main'")]
    assert (texts["depth"], texts["never ends"]) == ("value = 2", "incomplete = end")
    rich.export("qt")
    assert "trust the timeline" in rich.said


CALLS = """SELECT DISTINCT p.name AS caller, iif(s.name GLOB 'part:*', 'part', s.name) FROM slice s
           JOIN slice p ON p.id = s.parent_id WHERE s.track_id = p.track_id"""


def test_gv(rich):
    nodes, edges, clusters = readers.dot(rich.export("gv"))
    same([(texts[0], texts[5]) for texts in nodes if texts[0].startswith("TASK")],
         [(f"TASK: {on_one_line(name)}", f"count={count}") for _, name, *_, count in rich.rows(TASKS.format(""))])
    same([(tail, head) for tail, head, *look in edges if look == ["calls", "black"]],
         [(f"TASK: {tail}", f"TASK: {on_one_line(head)}") for tail, head in rich.rows(CALLS)])
    assert ("TASK: produce", "TASK: consume", "continued_by", "red") in edges
    tid = rich.value("SELECT tid FROM thread WHERE name = 'consumer'")
    assert (f"THREAD: {tid:#x}", "TASK: consume", "executes", "gray") in edges
    assert ["COUNTER: load|1, <x>", "min=-0.25", "max=0.5", "avg=0.125"] in nodes
    assert {"test", "other", "pool"} <= set(clusters)


def test_dgml(rich):
    nodes, links = readers.dgml(rich.export("dgml"))
    domains = {member: domain for domain, member, link in links if link["Category"] == "Contains"}
    same([(domains[node["Label"]] or None, node["Label"], *(int(node[key]) for key in ("Min", "Max", "Total", "Count")))
          for node in nodes if node["Category"] == "Task"],
         [(*start, total, count) for *start, _, total, count in rich.rows(TASKS.format(""))])
    same([(source, target) for source, target, link in links if link["Category"] == "Calls"], rich.rows(CALLS))
    assert [(*ends, link["Label"]) for *ends, link in links if link["Category"] == "Relation"] == [
        ("produce", "consume", "continued_by")]


def defused(text):
    return f"'{text}" if isinstance(text, str) and text.startswith("=") else text


def test_stat(rich):
    header, *rows = readers.table(rich.export("stat"))
    assert header == ["domain", "name", "min", "max", "avg", "total", "count"]
    same([(domain, name, int(low), int(high), round(float(mean), 3), int(total), int(count))
          for domain, name, low, high, mean, total, count in rows],
         [(domain, defused(name), low, high, round(mean, 3), total, count) for domain, name, low, high, mean, total, count
          in rich.rows(TASKS.format("WHERE kind IN ('task', 'overlapped')"))])


def own_times(session):
    """For each path of names, its slices and the time in them but in none of their children."""
    paths, counts, times = {}, Counter(), Counter()
    for id, parent, name, dur in session.rows(f"SELECT id, parent_id, name, dur FROM slice WHERE {ON_THREAD} ORDER BY id"):
        paths[id] = (*paths.get(parent, ()), name)
        counts[paths[id]] += 1
        times[paths[id]] += dur
        times[paths[id][:-1]] -= dur
    return {path: (count, times[path]) for path, count in counts.items()}


ALLOCATOR = ("main", "load", "decode", "take")


def test_pprof(rich):
    types, samples = readers.pprof(rich.export("pprof"))
    assert types == ["slices/count", "time/nanoseconds[dflt]", "alloc_objects/count", "alloc_space/bytes"]
    assert samples == {ALLOCATOR: (0, 0, 2, 300), **{path: (*own, 0, 0) for path, own in own_times(rich).items()}}
    assert "alloc_space/bytes[dflt]" in readers.pprof(rich.export("pprof", "--allocations"))[0]


def test_folded(rich):
    assert readers.folded(rich.export("folded")) == {
        tuple(on_one_line(name, ";") for name in path): ns for path, (_, ns) in own_times(rich).items() if ns}
    assert readers.folded(rich.export("folded", "--allocations")) == {ALLOCATOR: 300}


def test_sqlite(rich):
    path = rich.export("sqlite")
    assert "leaves out" not in rich.said
    for table in ("slice", "instant", "counter", "arg", "flow", "heap", "sched", "thread_state", "kernel_event",
                  "process", "thread", "track"):
        rows = json.loads(readers.output_of("sqlite3", "-json", path, f"SELECT * FROM {table}").stdout)
        assert rows and rows == rich.sandbox.json("query", rich.name, f"SELECT * FROM {table}")


@pytest.mark.parametrize("table", [None, "counter", "ARG", "sched"])
def test_csv(rich, table):
    path = rich.export("csv", *(["--table", table] if table else []))
    rows = json.loads(readers.output_of("sqlite3", "-json", "", f".import --csv {path} t", "SELECT * FROM t").stdout)
    expected = rich.sandbox.json("query", rich.name, f"SELECT * FROM {table or 'slice'}")
    assert rows and [{column: text.removesuffix(".0") for column, text in row.items()} for row in rows] == [
        {column: "" if value is None else str(defused(value)) for column, value in row.items()} for row in expected]


def test_each_format_says_what_it_left_out(rich):
    kernel = rich.value("SELECT (SELECT count(*) FROM thread_state) + (SELECT count(*) FROM kernel_event)")
    points = f"4 instants, 11 counter samples, 3 heap operations, {kernel} kernel events, 10 arguments, 2 flows"
    graph = f"4 instants, 3 heap operations, {kernel} kernel events, 10 arguments, 1 flow"
    expected = {"json": "3 heap operations", "perfetto": "3 heap operations",
                "systrace": "3 heap operations, 10 arguments, 2 flows",
                "btf": f"3 heap operations, {kernel} kernel events, 10 arguments, 2 flows",
                "qt": f"3 heap operations, {kernel} kernel events, 2 flows", "gv": graph, "dgml": graph,
                "stat": f"2 slices, {points}", "folded": f"3 slices, {points}", "csv": points,
                "pprof": f"3 slices, {points}".replace(" 3 heap operations,", "")}
    for name, omitted in expected.items():
        rich.export(name)
        assert f"seactl: {name} leaves out {omitted};" in rich.said


def slice_names(session, name, *options):
    """Those of the slices on threads that the file has, of a few that no format escapes or folds."""
    path = session.export(name, *options)
    if name == "sqlite":
        with sqlite3.connect(path) as database:
            text = repr(database.execute("SELECT name FROM slice").fetchall()).encode()
    else:
        text = b"".join(file.read_bytes() for file in (path.glob("seatrace-*") if path.is_dir() else [path]))
    return {each for each in ("decode", "produce", "serve", "step", "never ends") if each.encode() in text}


@pytest.mark.parametrize("name", EXTENSIONS)
def test_filters_apply_to_every_format(rich, name):
    child, (produced,) = rich.value("SELECT pid FROM slice WHERE name = 'serve'"), rich.column(
        "SELECT ts + 1 FROM slice WHERE name = 'produce'")
    assert slice_names(rich, name, "--pid", child) == {"serve", "step", "never ends"}
    assert slice_names(rich, name, "--process", "r*", "--domain", "oth*", "--domain", "none") == {"serve"}
    assert slice_names(rich, name, "--pid", child, "--complete-only") == {"serve", "step"}
    assert slice_names(rich, name, "--process", "poor") == set()
    assert slice_names(rich, name, "--min-duration", "1h") == set()
    in_window = slice_names(rich, name, "--from", f"@{produced}", "--to", f"@{produced + 1}")
    assert in_window - {"serve", "step", "never ends"} == {"produce"}


def test_filtered_exports_stay_whole(rich):
    main = rich.value("SELECT pid FROM slice WHERE name = 'main'")
    for name in ("perfetto", "systrace"):
        runs, names = perfetto(rich.export(name, "--pid", main, "--pid", 51, "--domain", "other"), PERFETTO_RUNS,
                               "select name from slice")
        same(runs, runs_in(rich, "pid = 51"))
        assert names == [("load",)]
    (consumed,) = rich.column("SELECT ts FROM slice WHERE name = 'consume'")
    with sqlite3.connect(rich.export("sqlite", "--from", f"@{consumed}", "--no-args")) as database:
        assert database.execute("SELECT kind FROM flow").fetchall() == [("release",)]
        assert database.execute("SELECT count(*) FROM arg").fetchall() == [(0,)]
    assert b"say \\\"hi\\\", twice\"}" in rich.export("json").read_bytes()
    assert b"say \\\"hi\\\", twice\"}" not in rich.export("json", "--no-args").read_bytes()


def check_timelines(session, *options, where="1"):
    """The formats that write begins and ends, whose readers need them in order."""
    slices = session.rows(f"SELECT ts, dur FROM slice WHERE {where}")
    for name in ("perfetto", "systrace"):
        found, nesting = perfetto(session.export(name, *options), "select ts, dur from slice where name not in"
                                  " ('waited for the daemon')", f"select ts, depth from ({PERFETTO_NESTING})")
        same(found, slices)
        if session.value("SELECT count(*) FROM track WHERE kind = 'custom'") == 0:
            same(nesting, session.rows(f"SELECT ts, depth FROM slice WHERE {ON_THREAD} AND dur > 0 AND {where}"))
    same([row[1:3] for row in ctf_slices(readers.babeltrace(session.export("ctf", *options)))], slices)
    same([row[:2] for row in btf_slices(readers.btf(session.export("btf", *options)), session.origin())], slices)


def test_threads_and_chunks_are_merged_by_time(sea):
    session = record(sea, "threads", 300)  # a commit leaves smaller chunks open
    assert session.value("SELECT count(*) FROM chunk") > 3
    check_timelines(session)
    last = session.value("SELECT max(ts) FROM slice WHERE name = 'outer'")
    check_timelines(session, "--from", f"@{last}", where=f"ts + dur >= {last}")


def test_slices_that_touch_or_come_out_of_order(sea):
    session = record(sea, "edges")
    assert session.column("SELECT dur FROM slice WHERE tid IS NULL ORDER BY id") == [100, 100, 0, 100, 1]
    check_timelines(session)
    session.export("systrace")
    assert "2 counter samples out of range" in session.said
    for name, read in ("qt", readers.qt), ("gv", readers.dot), ("dgml", readers.dgml), ("stat", readers.table):
        assert "bad " in repr(read(session.export(name)))
    assert "bad " in repr(readers.pprof(session.export("pprof")))


def test_an_empty_session_is_valid_in_every_format(sea):
    sea.seactl("record", "--sample=off", "-o", "empty.seadb", "--", "true")
    session = Exported(sea, "empty.seadb")
    for name in ("perfetto", "systrace"):
        assert perfetto(session.export(name), "select count(*) from slice") == [[(0,)]]
    assert readers.babeltrace(session.export("ctf")) == readers.btf(session.export("btf")) == []
    assert readers.qt(session.export("qt")) == readers.dgml(session.export("dgml")) == ([], [])
    assert readers.dot(session.export("gv")) == ([], [], [])
    assert len(readers.table(session.export("stat"))) == len(readers.table(session.export("csv"))) == 1


def test_an_aggregate_gives_its_statistics(sea):
    session = record(sea, "threads", 10, options=["--aggregate"])
    assert {row[1]: row[6] for row in readers.table(session.export("stat"))[1:]} == {
        "thread": "3", "job": "30", "outer": "30", "inner": "90"}
    assert set(readers.folded(session.export("folded"))) == {("thread",), ("thread", "outer"), ("thread", "outer", "inner")}
    assert "--aggregate" in sea.refusal("export", session.name, "-f", "perfetto")


def test_a_ctf_folder_replaces_only_an_earlier_one(rich):
    sea = rich.sandbox
    sea.seactl("export", rich.name, "-o", "trace.ctf/")
    sea.seactl("export", rich.name, "-o", "trace.ctf", "--process", "none")
    assert [path.name for path in (sea.folder / "trace.ctf").iterdir()] == ["metadata"]
    (sea.folder / "trace.ctf/notes.txt").write_text("mine")
    assert "not empty" in sea.refusal("export", rich.name, "-o", "trace.ctf")
    assert (sea.folder / "trace.ctf/notes.txt").exists() and not list(sea.folder.glob("*partial*"))
    for name in ("metadata", "seatrace-0.1"):
        (sea.folder / f"{name}.d").mkdir()
        (sea.folder / f"{name}.d" / name).write_text("mine")
        assert "not empty" in sea.refusal("export", rich.name, "-f", "ctf", "-o", f"{name}.d")
    assert "folder" in sea.refusal("export", rich.name, "-f", "ctf", "-o", "-")


def test_options_that_do_not_fit_are_refused(rich):
    sea = rich.sandbox
    for words, cause in ((["--table", "slice"], "csv"), (["--allocations"], "pprof"), (["--pid", "rich"], "--process"),
                         (["-f", "seadb", "--domain", "test"], "whole session")):
        assert cause in sea.refusal("export", rich.name, *words, status=2)
    assert "slice, instant" in sea.refusal("export", rich.name, "-o", "x.csv", "--table", "chunk")
    assert "compressed" in sea.refusal("export", rich.name, "-o", "x.sqlite.gz")
    assert not list(sea.folder.glob("x.*"))


@pytest.mark.unsanitized
def test_an_export_too_large_for_its_viewer_says_so(sea):
    session = sea.record("basic", "count", 3_200_000)
    said = {name: sea.seactl("export", session.name, "-f", name, "-o", "-", stdout=subprocess.DEVNULL).stderr
            for name in ("json", "perfetto")}
    assert "--from and --to, or -f perfetto" in said["json"] and "--from" not in said["perfetto"]
