"""A session that is exported and imported again, or merged, has the same rows."""

import contextlib
import re
import sqlite3

import pytest
from importing import import_files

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
    ],
)
def test_json_and_a_copy_give_the_same_rows(sea, scenario):
    session = sea.record(*scenario.split(), options=["--stacks"] if "trees" in scenario else [])
    assert session.info()["events"] > 0
    assert_same(session, import_files(sea, session.name), TABLES | HEAP)
    imported = import_files(sea, session.export(".json.gz"))
    assert imported.warnings == []
    assert_same(session, imported, TABLES, spell_as_json)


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
