"""The joins that users write first give what plain tables give, in time that follows the tables."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from harness import Session

sys.path.append(str(Path(__file__).parents[1] / "bench"))
from joins import JOINS

ODD_ONES = [
    "SELECT count(*) FROM slice p WHERE NOT EXISTS (SELECT 1 FROM slice c WHERE c.parent_id = p.id)",
    "SELECT count(*), sum(b.dur) FROM slice a LEFT JOIN slice b ON b.parent_id = a.parent_id AND b.name = a.name",
    "SELECT count(*), count(to_id) FROM slice LEFT JOIN flow ON from_id = id",
    "SELECT count(*), sum(b.dur) FROM slice a LEFT JOIN slice b ON b.ts = a.ts AND b.track_id = a.track_id",
    "SELECT count(*), sum(b.dur) FROM slice a CROSS JOIN slice b ON b.ts <= a.ts AND b.dur + b.ts >= a.ts + a.dur",
    "SELECT count(*), sum(b.dur) FROM thread_state a JOIN thread_state b ON b.utid = a.utid AND b.ts + b.dur = a.ts",
    "SELECT count(*), sum(s.dur) FROM sample m LEFT JOIN slice s ON m.ts BETWEEN s.ts AND s.ts + s.dur",
    "SELECT sum((SELECT sum(dur) FROM sched WHERE utid = s.utid AND ts < s.ts + s.dur AND ts + dur > s.ts)) FROM slice s",
    "SELECT count(*), sum(ts + dur) FROM slice WHERE ts + dur > 50000 AND ts < 50000.5",
    # Other types than the column's.
    "SELECT sum((SELECT max(ts) FROM slice n WHERE n.utid = s.utid + 0.0 AND n.ts < s.ts)) FROM slice s",
    "SELECT count(*) FROM thread t LEFT JOIN slice s ON s.utid = t.utid || ''",
    "SELECT count(*) FROM arg a CROSS JOIN arg b ON b.value = a.value * 1.0",
    "SELECT count(*) FROM slice s CROSS JOIN arg a ON a.value = s.depth",
    # None of these is the end of one event.
    "SELECT count(*) FROM slice a JOIN slice b ON b.id = a.parent_id WHERE a.ts + b.dur > b.ts + a.dur + 30",
    "SELECT count(*), sum(2 * ts + dur), sum(ts + dur * 2), sum(0 - ts + dur), sum(-ts + dur), max(ts + dur || '') FROM slice",
    "SELECT max('ts + dur'), count(*) FROM slice WHERE ts /* ts + dur */ + dur -- ts + dur\n > 9999",
    "SELECT sum((SELECT count(*) FROM (SELECT 1 AS ts, 2 AS dur) s WHERE s.ts + s.dur = 3)) FROM slice s",
    "SELECT sum((SELECT sum(ts + dur) FROM sample WHERE ts < 5000)) FROM slice",
    """WITH e AS (SELECT ts, dur FROM slice) SELECT sum((SELECT count(*) FROM e WHERE s.ts BETWEEN ts AND ts + dur)) AS n
        FROM (SELECT ts + dur, ts FROM slice WHERE ts < 20000) s""",
    'SELECT max("ts + dur") FROM (SELECT ts + dur FROM slice)',
]


def write(sea, requests, threads=3):
    path = sea.folder / f"joins{requests}.seadb"
    sea.run(sea.program("write_requests"), path, requests, threads)
    return Session(sea, path)


def test_joins_give_what_plain_tables_give(sea):
    session = write(sea, 150)
    with closing(sqlite3.connect(session.export(".sqlite"))) as plain:
        for query in [*JOINS.values(), *ODD_ONES]:
            expected = plain.execute(query).fetchall()
            assert expected[0][0], query
            assert [tuple(row.values()) for row in sea.json("query", session.name, query)] == expected, query
    assert list(sea.json("query", session.name, "SELECT ts + dur, s.ts+s.dur > 5 FROM slice s")[0]) == ["ts + dur", "s.ts+s.dur > 5"]
    assert len(session.rows("SELECT * FROM slice LIMIT 1")[0]) == 16
    own_sum = "SELECT min((SELECT ts + dur AS own FROM (SELECT 1 AS ts, 2 AS dur))) AS least FROM slice_state"
    assert session.value(own_sum) == 3


@pytest.mark.unsanitized
def test_no_join_reads_a_table_for_each_row(sea):
    """At this size, one that did would pass the time limit."""
    session = write(sea, 6000, threads=2)
    assert len(session.rows(";".join(JOINS.values()))) == len(JOINS)
