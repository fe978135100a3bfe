"""A session that is exported and imported again, or merged, has the same rows."""

import contextlib
import json
import random
import re
import shutil
import sqlite3

import pytest
from harness import TESTS, Session
from importing import import_files, import_text, stacks

# Ids differ, so an event is known by what it is.
EVENTS = """WITH event(id, what) AS MATERIALIZED (SELECT id, json_array(name, ts, dur, depth, tid) FROM slice
                                    UNION ALL SELECT id, json_array(name, ts, tid) FROM instant) """
TABLES = {
    "slice": EVENTS
    + """SELECT s.name, domain, s.kind, ts, dur, depth, incomplete, pid, tid, file, line, k.kind, k.name, k.group_name,
                (SELECT what FROM event WHERE id = parent_id) FROM slice s JOIN track k ON k.id = track_id""",
    "instant": "SELECT name, domain, scope, ts, pid, tid FROM instant",
    "counter": "SELECT name, domain, ts, value, typeof(value), pid FROM counter",
    "arg": EVENTS
    + """SELECT what, key, typeof(value), iif(key != 'stack', value, (SELECT group_concat(name) FROM stack k
                JOIN symbol s ON s.id = symbol_id WHERE k.id = value)) FROM arg JOIN event ON id = event_id""",
    "flow": EVENTS
    + "SELECT a.what, b.what, kind FROM flow JOIN event a ON a.id = from_id JOIN event b ON b.id = to_id",
    "process": "SELECT pid, name, cmdline, host, uid, cgroup, unit, rank FROM process",
    "thread": "SELECT pid, tid, name FROM thread",
    "loss": "SELECT ts, dur, events, reason, pid, tid FROM loss",
    "meta": "SELECT key, value FROM meta WHERE key IN ('start_ts', 'start_wall_ns', 'clock', 'boot_id', 'host')",
}
HEAP = {"heap": EVENTS + "SELECT ts, name, address, bytes, tid, (SELECT what FROM event WHERE id = slice_id) FROM heap"}


# Perfetto has no kinds, no parents but by nesting, one text for a stack, and no direction of a flow but that of time.
PLAIN = "WITH event(id, what) AS (SELECT id, ts || name FROM slice UNION ALL SELECT id, ts || name FROM instant) "
IN_PERFETTO = {
    "slice": """SELECT s.name, coalesce(domain, s.kind), ts, dur, iif(k.kind = 'thread', depth || ' ' || tid, 0), incomplete,
                pid, file, line FROM slice s JOIN track k ON k.id = track_id""",
    "instant": "SELECT name, coalesce(domain, scope), ts FROM instant",
    "counter": "SELECT ts, value + 0.0, pid FROM counter",
    "arg": PLAIN
    + """SELECT what, value FROM arg JOIN event ON id = event_id
         WHERE key NOT IN ('stack', 'flow_kind') AND typeof(value) NOT IN ('blob', 'null') AND value != ''""",
    "flow": PLAIN
    + "SELECT min(a.what, b.what), max(a.what, b.what) FROM flow JOIN event a ON a.id = from_id JOIN event b ON b.id = to_id",
    "loss": "SELECT ts, dur, events, reason, pid FROM loss",
}


def spell_as_protobuf(row):
    return re.sub(r"\\+x[89a-f].", "\ufffd", row)


def assert_same(first, second, queries, spell=str):
    for table, sql in queries.items():
        expected, found = (sorted(spell(repr(row)) for row in session.rows(sql)) for session in (first, second))
        assert found == expected, table


def spell_as_json(row):
    """JSON has no way to hold a byte that is not UTF-8, and so has the text of its escape."""
    return re.sub(r"\\+x(?=[89a-f])", "x", row)


@pytest.mark.parametrize(
    "scenario",
    [
        "rich everything",
        "rich threads 3 10",
        "rich edges",
        "families metadata",
        "families scopes",
        "families objects",
        "families locks",
        "families typed_counters",
        "families heap",
        "code function",
        "basic trees 100",
        "lives execs",
        "tasks parents",
        "tasks relations",
    ],
)
def test_json_and_a_copy_give_the_same_rows(sea, scenario):
    session = sea.record(*scenario.split(), options=["--stacks"] if "trees" in scenario else [])
    assert session.info()["events"] > 0
    assert_same(session, import_files(sea, session.name), TABLES | HEAP)
    imported = import_files(sea, session.export(".json.gz"))
    assert imported.warnings == []
    assert_same(session, imported, TABLES, spell_as_json)
    if "execs" in scenario:  # in Perfetto, a pid that comes again has another number
        return
    imported = import_files(sea, session.export(".pftrace"))
    assert imported.warnings == []
    assert_same(session, imported, IN_PERFETTO, spell_as_protobuf)


def test_folded_tasks_survive_a_merge_and_bare_statistics_are_refused(sea):
    folded = sea.record("basic", "trees", "2000", options=["--max-depth", "2"])
    merged = import_files(sea, folded.name)
    assert folded.value("SELECT sum(folded) FROM ledger") > 0
    assert_same(folded, merged, {**TABLES, "ledger": "SELECT * FROM ledger"})
    aggregated = sea.record("basic", "count", "3", options=["--aggregate"])
    assert "seactl report" in sea.refusal("import", aggregated.name, "-o", "out.seadb")


def test_a_damaged_session_gives_what_is_left(sea):
    session = sea.record("basic", "count", "300000")
    with contextlib.closing(sqlite3.connect(session.name)) as db, db:
        db.execute("UPDATE chunk SET data = x'00' WHERE id = (SELECT max(id) FROM chunk)")
        (whole,) = db.execute("SELECT sum(events) FROM chunk WHERE length(data) > 1").fetchone()
    merged = import_files(sea, session.name)
    assert "is damaged" in merged.warnings[0] and merged.column("SELECT reason FROM loss") == ["damaged_input"]
    assert merged.value("SELECT count(*) FROM slice") == whole


def every_table():
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", FORMAT.split("###")[0], re.M)))
    queries = {name: f"SELECT * FROM {name}" for name in documented}
    # A copy numbers the stacks of samples anew.
    frames = "(SELECT group_concat(symbol_id) FROM stack WHERE id = stack_id)"
    queries |= {name: f"SELECT ts, {value}, slice_id, utid, {frames} FROM {name}" for name, value in SAMPLES.items()}
    return queries | {"meta": TABLES["meta"], "stack": "SELECT * FROM stack WHERE id < 1000000000"}


FORMAT = (TESTS.parent / "docs/reference/sql.md").read_text().split("## Tables")[1]
SAMPLES = {"sample": "weight", "blocked_sample": "dur"}


def generate(sea, seed):
    """A session with slices whose parents are anywhere, flows, samples and blocked samples."""
    chance, events = random.Random(seed), []
    for number in range(1, 300):
        ts, place = chance.randrange(10**4), {"pid": chance.randrange(2), "tid": chance.randrange(3)}
        more = chance.choice([{}, {"parent": str(chance.randrange(1, 300))}, {"bind_id": 1, "flow_in": 1, "flow_out": 1}])
        events.append({"ph": "X", "name": "a", "ts": ts, "dur": chance.randrange(99), "event": str(number), **place, **more})
    nodes = [{"id": n, "parent": n // 2, "callFrame": {"functionName": chance.choice(["f", "g", "(idle)"])}} for n in range(1, 20)]
    profile = {"nodes": nodes, "samples": chance.choices(range(1, 20), k=99), "timeDeltas": chance.choices(range(99), k=99)}
    generated = import_text(sea, json.dumps({"metadata": {"seatrace": "1"}, "traceEvents": events, **profile}))
    return Session(sea, shutil.move(generated.name, sea.folder / f"generated{seed}.seadb"))


@pytest.mark.parametrize("slices", [[], [{"ph": "X", "ts": 0, "dur": 50, "pid": 1, "tid": 3}]])
def test_samples_come_back_from_json_and_from_perfetto(sea, slices):
    events = [{"ph": "P", "ts": 10 * n, "pid": 1, "tid": 2, "stack": ["main", "fg"[n % 2]]} for n in range(5)]
    original = Session(sea, shutil.move(import_text(sea, json.dumps(events + slices)).name, sea.folder / "a.seadb"))
    for extension, warnings in [(".json", 0), (".pftrace", 1)]:  # Perfetto's have no weights, which are estimated
        imported = import_files(sea, original.export(extension))
        assert stacks(imported) == {"main;f": 30000, "main;g": 20000} and len(imported.warnings) == warnings
        assert_same(original, imported, {"sample": "SELECT ts, weight, pid, tid FROM sample"})


def test_a_copy_has_every_row_of_every_table(sea):
    """Between them the sessions must fill each table of the format's page, so that a new one cannot be forgotten."""
    stored = [Session(sea, shutil.copy(path, sea.folder)) for path in sorted((TESTS / "system/stored").glob("*.seadb"))]
    sessions = [generate(sea, seed) for seed in range(3)]
    sessions += [each for each in stored if not re.search("aggregate|ring|snapshot|interrupted", each.name.split("/")[-1])]
    queries, filled = every_table(), set()
    sql = ";".join(f"SELECT '{table}', * FROM ({query})" for table, query in queries.items())
    for session in sessions:
        rows = sorted(sea.seactl("query", session.name, sql).stdout.splitlines())
        assert sorted(sea.seactl("query", import_files(sea, session.name).name, sql).stdout.splitlines()) == rows
        filled |= {row.split("\t")[0] for row in rows}
    assert filled == set(queries)
