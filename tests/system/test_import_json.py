"""Chrome JSON as real writers leave it: the scope of ids, values that are not JSON, and samples."""

import json
import random

import pytest
from importing import FLOWS, PERFETTO_TOTALS, TOTALS, ask_perfetto, import_files, import_text, stacks
from test_import import event, import_events


def test_ids_and_flows_are_as_in_perfetto(sea):
    def flow(phase, ts, name, number, **members):
        return event(phase, ts, name, cat="c", id=number, bp="e", **members)

    session = import_events(
        sea,
        event("b", 100, "across", cat="rpc", id="0x1"),
        event("e", 200, "across", cat="rpc", id="0x1", pid=5, tid=6),
        *(event(phase, ts, "own", cat="c", id2={"local": "1"}, pid=pid, tid=pid) for phase, ts, pid in
          [("b", 10, 7), ("b", 11, 8), ("e", 12, 7), ("e", 20, 8)]),
        *(event("X", ts, name, dur=5) for ts, name in [(300, "p1"), (310, "p2"), (320, "c1"), (330, "c2"), (340, "c3")]),
        flow("s", 301, "one", 7),
        flow("s", 311, "two", 7),
        flow("f", 321, "one", 7),
        flow("f", 331, "two", 7),
        flow("f", 341, "two", 7),
        event("I", 400, "post", s="t"),
        flow("s", 400, "hop", 1),
        event("X", 410, "run", dur=5, tid=3),
        flow("f", 410, "hop", 1, tid=3),
        event("E", 700, "unsorted", tid=4),
        event("B", 600, "unsorted", tid=4),
    )  # fmt: skip
    assert session.warnings == []
    assert session.rows("SELECT name, pid, dur FROM slice WHERE dur != 5000 ORDER BY ts") == [
        ("own", 7, 2000),
        ("own", 8, 9000),
        ("across", 1, 100000),
        ("unsorted", 1, 100000),
    ]
    assert session.rows(FLOWS) == [("p1", "c1"), ("p2", "c2"), ("p2", "c3"), ("post", "run")]
    assert ask_perfetto(sea.folder / "input", PERFETTO_TOTALS) == [session.rows(TOTALS)]


def test_processes_that_use_one_global_id_at_once_keep_their_own_slices(sea):
    steps = [("b", 1, 1), ("b", 2, 2), ("e", 3, 1), ("e", 9, 2)]
    session = import_events(sea, *(event(phase, ts, id=1, pid=pid) for phase, ts, pid in steps))
    assert session.rows("SELECT pid, dur, depth FROM slice ORDER BY ts") == [(1, 2000, 0), (2, 7000, 0)]


def test_a_flow_in_no_slice_is_counted(sea):
    session = import_events(sea, event("s", 1, "hop", id=1), event("f", 2, "hop", id=1.0, bp="e"))
    assert session.rows(FLOWS) == [("hop", "hop")] and session.diagnostics() == {"lone_flow": 2}


def test_whole_reals_are_ids_and_labels_tell_processes_apart(sea):
    session = import_events(
        sea,
        event("M", 0, "process_labels", pid=42, args={"labels": "GPU 0"}),
        event("M", 0, "process_name", pid=42.0, args={"name": "python3"}),
        event("i", 1, pid=42.0, tid=7.0),
        event("i", 2, pid=42, tid=7),
    )
    assert session.rows("SELECT pid, tid, p.name FROM thread JOIN process p USING (pid)") == [(42, 7, "python3 (GPU 0)")]


@pytest.mark.parametrize(
    "written, value",
    [
        ("NaN", "NaN"),
        ("-Infinity", "-Infinity"),
        ("[1, nan]", "nan"),
        (r'"pkg\core\new.py"', r"pkg\core\new.py"),
        (r'"C:\Users\"', "C:\\Users\\"),
        ('"a\x01\tb\\n"', "a\x01\tb\n"),
    ],
)
def test_a_value_that_is_not_json_is_kept_as_text(sea, written, value):
    events = [event("X", 1, "first", dur=1), event("X", 2, "bad", args={"v": "?", "w": 1}, dur=1), event("i", 3)]
    trace = json.dumps({"traceName": "?", "traceEvents": events, "baseTimeNanoseconds": 2 * 10**18})
    session = import_text(sea, trace.replace('"?"', written))
    assert session.rows("SELECT name, dur FROM slice") == [("first", 1000), ("bad", 1000)]
    assert session.column("SELECT 'x' || hex(value) FROM arg")[-2:] == ["x" + value.encode().hex().upper(), "x31"]
    assert session.diagnostics() == {"invalid_value": 2} and session.value("SELECT count(*) FROM instant") == 1
    assert session.value("SELECT value FROM meta WHERE key = 'start_wall_ns'") == 2 * 10**18 + 1000


def test_a_fault_in_an_event_costs_that_event_at_most(sea):
    generator, lines, whole = random.Random(1), [], set()
    for number in range(20000):  # several blocks of input
        line = json.dumps(event("i", number, args={"n": number, "o": {"name": "x", "l": [{"id": 1}]}}))
        at = generator.randrange(1, len(line) - 1)
        if number % 10 != 5:
            whole.add(number)
        elif generator.random() < 0.2:
            line = line[:at]
        else:
            line = line[:at] + generator.choice(['"', "\\", "\0", "?", ":", ",", "}", "]", "{", "[" * 300]) + line[at:]
        lines.append(line)
    session = import_text(sea, '{"traceEvents": [\n' + ",\n".join(lines) + "]}")
    assert whole - set(session.column("SELECT value FROM arg JOIN instant ON id = event_id WHERE key = 'n'")) == set()
    assert session.diagnostics()["malformed_event"] > 0


def test_samples_find_their_frames_and_threads_wherever_those_are_told(sea):
    trace = {
        "samples": [{"tid": 2, "ts": 10, "sf": 2.0, "weight": 1}, {"tid": 2, "ts": 40, "sf": "1", "weight": 3}],
        "traceEvents": [event("P", 10, sf="2", tid=3), event("P", 20, stack=["0x1", "0x2"], tid=3), event("i", 1)],
        "stackFrames": {"1": {"name": "main"}, "2": {"name": "work", "parent": 1}},
    }
    session = import_text(sea, json.dumps(trace))
    assert stacks(session) == {"main;work": 20000, "main": 30000, "0x1;0x2": 10000}
    assert session.rows("SELECT pid, tid, count(*) FROM sample GROUP BY 1, 2") == [(1, 2, 2), (1, 3, 2)]
    assert "estimated" in session.warnings[0]


def test_the_chunks_of_a_profile_are_samples_of_the_thread_that_began_it(sea):
    def node(number, name, parent=None):
        return {"id": number, "parent": parent, "callFrame": {"functionName": name, "url": "a.js", "lineNumber": 4}}

    def chunk(nodes, samples, deltas):
        data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas}
        return event("P", 900, "ProfileChunk", id="0x1", tid=9, args={"data": data})

    session = import_events(
        sea,
        event("P", 101, "Profile", id="0x1", args={"data": {"startTime": 100}}),
        chunk([node(1, "(root)"), node(2, "f", 1), node(3, "(idle)", 1)], [2, 3], [10, 20]),
        chunk([node(4, "", 2)], [4, 2, 4], [5, -1, 3]),
    )
    assert stacks(session) == {"f": 10000, "f;(anonymous)": 7000}
    assert session.rows("SELECT ts, dur, tid FROM blocked_sample") == [(110000, 20000, 2)]
    assert session.rows("SELECT DISTINCT file, line FROM symbol") == [("a.js", 5)] and session.warnings == []


@pytest.mark.unsanitized
def test_nodes_trace_and_profile(sea):
    script = "function spin() { for (const end = Date.now() + 100; Date.now() < end; ); } setTimeout(spin, 1)"
    options = ["--cpu-prof", "--cpu-prof-name=node.cpuprofile", "--trace-event-categories=v8,node,node.async_hooks"]
    sea.run("node", *options, "-e", script)
    trace = sea.folder / "node_trace.1.log"
    assert ask_perfetto(trace, PERFETTO_TOTALS) == [import_files(sea, trace).rows(TOTALS)]

    profile, session = json.loads((sea.folder / "node.cpuprofile").read_text()), import_files(sea, "node.cpuprofile")
    names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
    in_spin = sum(count for stack, count in stacks(session, weight=1).items() if stack.endswith(";spin"))
    assert in_spin == sum(names[number] == "spin" for number in profile["samples"]) > 0
    assert session.info()["events"] == len(profile["samples"])
