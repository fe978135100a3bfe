"""Each family of ITT calls, from the call to SQL and to the rows that Perfetto reads, on each target."""

import platform

import pytest
from harness import Session
from other_targets import Target

FLOWS = """WITH event AS (SELECT id, name, tid FROM slice UNION ALL SELECT id, name, tid FROM instant)
           SELECT a.name, kind, b.name FROM flow JOIN event a ON a.id = from_id JOIN event b ON b.id = to_id"""
PERFETTO_FLOWS = "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
ARGS = """WITH event AS (SELECT id, name FROM slice UNION ALL SELECT id, name FROM instant)
          SELECT name, key, value FROM arg JOIN event ON id = event_id"""
PERFETTO_ARGS = """select name, substr(key, 6), coalesce(string_value, cast(int_value as text), real_value)
                   from slice join args using (arg_set_id) where key like 'args.%'"""
TYPED = {"u64": 2**64 - 1, "s64": 1 - 2**63, "u32": 2**32 - 1, "s32": -32, "u16": 65535, "s16": -16, "float": 0.5, "double": -0.25}

foreign = [pytest.mark.unsanitized, pytest.mark.skipif(platform.machine() != "x86_64", reason="built from x86-64 only")]


@pytest.fixture(scope="session", params=["native", *(pytest.param(name, marks=foreign) for name in ("i386", "aarch64"))])
def target(request, tmp_path_factory):
    if request.param != "native":
        return Target(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture
def record(sea, target):
    def run(producer, scenario, *options):
        command = target.command(producer) if target else [sea.program(producer)]
        session = Session(sea, "itt.seadb")
        session.output = sea.seactl("record", "--sample=off", "-o", session.name, *options, "--", *command, scenario, input="").stdout
        assert session.info()["lost"] == 0
        return session

    return run


@pytest.fixture
def in_perfetto(target):
    """The JSON does not depend on the target, so Perfetto reads it once."""

    def check(session, expected):
        if not target:
            assert [sorted(rows, key=repr) for rows in session.perfetto(*expected)] == [sorted(rows, key=repr) for rows in expected.values()]

    return check


def test_parents_groups_regions_and_tasks_that_end_elsewhere(record, in_perfetto):
    session = record("tasks", "parents")
    assert set(session.rows("SELECT s.name, s.kind, p.name, s.incomplete FROM slice s LEFT JOIN slice p ON p.id = s.parent_id")) == {
        ("parent", "task", None, None),
        ("child", "task", "parent", None),
        ("handed over", "overlapped", None, None),
        ("never ended", "overlapped", None, "end"),
        ("region", "region", None, None),
    }
    ends = dict(session.rows("SELECT name, ts + dur FROM slice"))
    assert ends["child"] <= ends["handed over"] <= ends["parent"] <= ends["region"] <= ends["never ended"]
    assert session.rows("SELECT name, scope FROM instant") == [("group", "group")]
    assert set(session.rows(FLOWS)) == {("group", "parent_of", "parent"), ("parent", "parent_of", "child")}
    in_perfetto(session, {
        PERFETTO_FLOWS: [("group", "parent"), ("parent", "child")],
        "select s.name, s.dur from slice s join process_track k on k.id = s.track_id": session.rows("SELECT name, dur FROM slice WHERE kind != 'task'"),
    })  # fmt: skip


def test_every_relation_is_a_flow_across_threads(record, in_perfetto):
    session = record("tasks", "relations")
    kinds = "related_to dependent_on sibling_of parent_of continuation_of child_of continued_by predecessor_to".split()
    assert set(session.rows(FLOWS)) == {("head", kind, f"tail {number}") for number, kind in enumerate(kinds)}
    in_perfetto(session, {PERFETTO_FLOWS: [("head", f"tail {number}") for number in range(len(kinds))]})


def test_frames(record, in_perfetto):
    session = record("tasks", "frames")
    assert set(session.rows("SELECT domain, kind, incomplete FROM slice")) == {(name, "frame", None) for name in ("test", "legacy", "submitted")}
    assert session.rows("SELECT ts, dur FROM slice WHERE domain = 'submitted'") == [(int(session.output), 1234)]
    assert session.diagnostics() == {"duplicate_begin": 1}
    in_perfetto(session, {"select name, dur from slice": session.rows("SELECT name, dur FROM slice")})


def test_events_and_marks(record, in_perfetto):
    session = record("tasks", "events")
    assert set(session.rows("SELECT name, kind FROM slice")) == {("lasting", "event"), ("mark", "event"), ("global mark", "mark")}
    assert session.column("SELECT name FROM instant") == ["alone", "alone"]
    parameters = [("mark", "parameter", "first"), ("global mark", "parameter", "second")]
    assert set(session.rows(ARGS)) == set(parameters)
    in_perfetto(session, {"select name from slice where dur = 0": [("alone",)] * 2, PERFETTO_ARGS: parameters})


def test_clock_domains_and_tracks(record, in_perfetto):
    session = record("tasks", "gpu")
    before, after, before_reset, after_reset = map(int, session.output.split())
    zero = session.value("SELECT ts FROM slice WHERE name = 'kernel'")
    assert before <= zero <= after
    assert session.rows(f"SELECT s.name, ts - {zero}, dur, depth, k.name, group_name FROM slice s JOIN track k ON k.id = track_id ORDER BY ts") == [
        ("kernel", 0, 100_000, 0, "queue 0", "GPU"),
        ("gpu", 10_000, 10_000, 1, "queue 0", "GPU"),
        ("copy", 200_000, 50_000, 0, "test", None),
        ("object", 300_000, 7_000, 0, "test", None),
    ]
    markers = dict(session.rows("SELECT name, ts FROM instant"))
    assert markers["halfway"] == zero + 15_000 and before_reset <= markers["after reset"] <= after_reset
    assert session.rows(f"SELECT ts - {zero}, value FROM counter") == [(400_000, 9)]
    on_queue = "select s.name, dur, depth from slice s join thread_track k on k.id = track_id join thread t using (utid) where t.name = 'GPU / queue 0'"
    in_perfetto(session, {on_queue: [("kernel", 100_000, 0), ("gpu", 10_000, 1), ("halfway", 0, 2)]})


def test_counters_changed_by_many_threads_have_the_right_total(record, in_perfetto):
    session = record("families", "shared_counters")
    assert set(session.rows("SELECT name, count(*) FROM counter GROUP BY name")) == {("shared", 16_000), ("by name", 16_000)}
    totals = {name: session.value(f"SELECT value FROM counter WHERE name = '{name}' ORDER BY ts DESC LIMIT 1") for name in ("shared", "by name")}
    assert totals == {"shared": 12_000, "by name": 8_000}
    last = "select name, value, max(ts) > 0 from counter c join counter_track k on k.id = c.track_id group by name"
    in_perfetto(session, {last: [("shared value", 12_000, 1), ("by name value", 8_000, 1)]})


def test_counters_of_every_type_and_their_context(record, in_perfetto):
    session = record("families", "typed_counters")
    assert dict(session.rows("SELECT name, value FROM counter")) == {**TYPED, "bandwidth": 450}
    assert set(session.rows(ARGS)) == {("bandwidth", "units", "MB/s"), ("bandwidth", "max_val", 900)}
    small = "select name, value from counter c join counter_track k on k.id = c.track_id where abs(value) < 1e15"
    in_perfetto(session, {small: [(f"{name} value", value) for name, value in {**TYPED, "bandwidth": 450}.items() if "64" not in name]})


def test_histograms(record, in_perfetto):
    session = record("families", "histograms")
    assert session.rows("SELECT name, scope FROM instant") == [("sizes", "histogram")]
    assert session.rows("SELECT key, value FROM arg") == [("x[0]", 8), ("x[1]", 16), ("y[0]", 0.5), ("y[1]", 1.5)]
    in_perfetto(session, {PERFETTO_ARGS: [("sizes", "x[0]", "8"), ("sizes", "x[1]", "16"), ("sizes", "y[0]", 0.5), ("sizes", "y[1]", 1.5)]})


def test_metadata_of_every_type(record, in_perfetto):
    session = record("families", "metadata")
    values = {**TYPED, "list[0]": 7, "list[1]": -7, "text": "hello", "%s is %d": "answer is 42",
              "shape": "2x3", "primitive": "cpu,reorder,"}
    assert set(session.rows(ARGS)) == {("typed", *pair) for pair in values.items()} | {("by id", "size", 3), ("by id", "%.1f", 2.5)}
    shown = [("typed", key, value if isinstance(value, float) else str(value)) for key, value in values.items() if key != "u64"]
    in_perfetto(session, {f"{PERFETTO_ARGS} and key != 'args.u64'": [*shown, ("by id", "size", "3"), ("by id", "%.1f", "2.5")]})


def test_scopes_of_markers_and_metadata(record, in_perfetto):
    session = record("families", "scopes")
    scopes = ["global", "process", "thread"]
    assert session.rows("SELECT name, scope FROM instant") == [("flag", scope) for scope in [*scopes, "task"]] + list(zip(scopes, scopes))
    args = [*zip(scopes, scopes, (1, 2, 3)), ("holder", "task", 4), ("flag", "marker", 5), ("holder", "note", "text")]
    assert set(session.rows(ARGS)) == set(args)
    in_perfetto(session, {PERFETTO_ARGS: [(name, key, str(value)) for name, key, value in args]})


def test_objects_have_a_lifetime_and_snapshots(record, in_perfetto):
    session = record("families", "objects")
    assert set(session.rows("SELECT name, kind, incomplete FROM slice")) == {("object", "object", None), ("no object", "task", None)}
    args = [("object", "id", "0x1000:7"), ("state", "state", "empty"), ("state", "state", "full")]
    assert set(session.rows(ARGS)) == set(args)
    assert session.rows(FLOWS) == [("object", "snapshot", "state")] * 2
    in_perfetto(session, {PERFETTO_ARGS: args})


def test_a_wait_has_a_flow_from_the_releaser(record, in_perfetto):
    session = record("families", "locks")
    waits = """SELECT s.name, t.name, p.name, EXISTS (SELECT 1 FROM arg WHERE event_id = s.id AND key = 'cancelled')
               FROM slice s JOIN thread t USING (utid) LEFT JOIN slice p ON p.id = s.parent_id WHERE s.kind = 'wait' ORDER BY s.ts"""
    assert session.rows(waits) == [("queue lock", "waiter", "needs it", 0), ("renamed", "waiter", None, 1), ("legacy", "holder", None, 0), ("spin lock", "holder", None, 1)]
    assert session.rows("SELECT name, scope FROM instant") == [("queue lock", "acquire"), ("queue lock", "release"), ("legacy", "release")]
    assert session.rows(FLOWS) == [("queue lock", "release", "queue lock")]
    in_perfetto(session, {"select a.dur, b.dur > 0, b.depth from flow join slice a on a.id = slice_out join slice b on b.id = slice_in": [(0, 1, 1)]})


def test_a_chatty_group_can_be_switched_off(record):
    session = record("families", "locks", "--without", "SYNC,heap")
    assert set(session.column("SELECT name FROM slice")) == {"needs it", "helps meanwhile"}
    assert session.info()["ledger"]["emitted"] == 4


def test_allocations_become_live_bytes_and_belong_to_their_task(record, in_perfetto):
    session = record("families", "heap")
    live = [100, 120, 150, 153, 103]
    assert session.column("SELECT value FROM counter WHERE name = 'live bytes' AND domain = 'test' ORDER BY ts") == live
    assert session.rows("SELECT address, bytes, s.name FROM heap h LEFT JOIN slice s ON s.id = slice_id ORDER BY h.ts, bytes") == [
        (0x100, 100, "outer"), (0x200, 20, "inner"), (0x200, -20, "inner"), (0x300, 50, "inner"), (0x400, 3, "outer"), (0x300, -50, None),
    ]  # fmt: skip
    assert session.diagnostics() == {"unknown_block": 1}
    in_perfetto(session, {
        "select value from counter": [(value,) for value in live],
        PERFETTO_ARGS: [("outer", "allocated_bytes", "103"), ("inner", "allocated_bytes", "70"), ("inner", "freed_bytes", "20")],
    })  # fmt: skip


def test_a_program_controls_its_own_tracing(record, in_perfetto):
    session = record("families", "control")
    slices = [("around", "task", None), ("paused", "pause", None), ("offload paused", "pause", None), ("offload only", "task", None), ("last", "task", None), ("detached", "pause", "end")]
    assert session.rows("SELECT name, kind, incomplete FROM slice ORDER BY ts") == slices
    assert session.output.startswith("Seatrace ")
    in_perfetto(session, {"select name from slice": [row[:1] for row in slices]})


def test_modules(record, in_perfetto):
    session = record("families", "modules")
    assert session.rows("SELECT name, kind, incomplete FROM slice") == [("/lib/plugin.so", "module", None), ("kernel.bin", "module", None)]
    args = [("/lib/plugin.so", "address", 0x10000), ("/lib/plugin.so", "size", 0x400), ("kernel.bin", "address", 0), ("kernel.bin", "size", 64)]
    assert set(session.rows(ARGS)) == set(args)
    in_perfetto(session, {PERFETTO_ARGS: [(name, key, str(value)) for name, key, value in args]})


def test_calls_without_meaning_are_counted_and_shown(sea, record):
    session = record("families", "meaningless")
    assert session.diagnostics() == {"ignored_suppress": 2, "ignored_model": 1, "ignored_stitch": 1}
    assert "a suppression for Inspector" in sea.seactl("info", session.name).stdout


def test_a_function_task_gets_its_name_file_and_line(record, in_perfetto):
    session = record("code", "function")
    ((name, file, line),) = session.rows("SELECT name, file, line FROM slice")
    assert (name, line) == ("own_line", int(session.output)) and file.endswith("producers/code.c")
    in_perfetto(session, {PERFETTO_ARGS: [("own_line", "source_file", file), ("own_line", "source_line", str(line))]})


def test_stacks_are_stored_with_their_symbols(record, in_perfetto):
    session = record("code", "stacks", "--stacks")
    frames = "SELECT y.name FROM arg JOIN stack k ON k.id = value JOIN symbol y ON y.id = symbol_id WHERE key = 'stack' ORDER BY depth"
    assert session.column(frames)[:3] == ["innermost", "its_caller", "stacks"]
    in_perfetto(session, {"select substr(string_value, 1, 10) from args where key = 'args.stack[1]'": [("its_caller",)]})


def test_compiled_methods_resolve_addresses_and_export_as_a_perf_map(record, in_perfetto):
    session = record("code", "jit")
    tasks = [("first", "a.js", 10), ("first", "a.js", 11), ("inlined", "b.js", None), ("second", "c.js", None), ("second", "c.js", None)]
    assert session.rows("SELECT name, file, line FROM slice") == tasks
    assert session.rows("SELECT name, parent_method_id, module, end_ts IS NOT NULL FROM jit_method") == [
        ("first", None, None, 1), ("inlined", 1000, None, 1), ("second", None, "engine", 1), ("second", None, "engine", 0),
    ]  # fmt: skip
    address = session.output.split()[-1]
    assert session.export(".map").read_text() == f"{address} 100 first\n" + f"{address} 80 second\n" * 2
    in_perfetto(session, {"select name from slice": [task[:1] for task in tasks]})
