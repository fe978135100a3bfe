"""Sessions that no tidy program makes: ties, negative times, losses, evictions and damage."""

import json
import random
import re
import sqlite3

import pytest
import readers
from harness import perfetto
from test_export import EXTENSIONS, ON_THREAD, Exported, check_timelines, ctf_slices, record, same


def imported(sea, events):
    (sea.folder / "made.json").write_text(json.dumps(events))
    sea.seactl("import", "made.json", "-o", "made.seadb")
    return Exported(sea, sea.folder / "made.seadb")


def change(session, script):
    database = sqlite3.connect(session.name)
    database.executescript(script)
    database.close()


def test_random_slices_with_many_equal_times(sea):
    chance, events = random.Random(1), []

    def nest(tid, start, end, depth):
        cuts = sorted(chance.randint(start, end) for _ in range(chance.randint(0, 5) if depth else 40))
        for first, last in zip([start, *cuts], [*cuts, end]):
            if chance.random() < 0.7:
                events.append({"ph": "X", "ts": first, "dur": last - first, "name": "nested", "pid": 1, "tid": tid})
                if depth < 3:
                    nest(tid, first, last, depth + 1)

    for tid in range(1, 4):
        nest(tid, 0, 100, 0)
    for number in range(100):
        start = chance.randint(0, 100)
        for phase, ts in ("b", start), ("e", start + chance.randint(0, 20)):
            events.append({"ph": phase, "ts": ts, "name": "async", "cat": "c", "id": number, "pid": 1, "tid": 1})
    session = imported(sea, events)
    assert session.value("SELECT count(*) FROM slice") == len(events) - 100 > 500
    check_timelines(session)


@pytest.mark.unsanitized
def test_negative_times_are_shifted_and_that_is_said(sea):
    session = imported(sea, [{"ph": "X", "ts": ts, "dur": 1, "name": "n", "pid": 1, "tid": 1} for ts in (-5, 3)])
    shifted = [(0, 1000), (8000, 1000)]
    for name in ("perfetto", "systrace"):
        assert perfetto(session.export(name), "select ts, dur from slice") == [shifted]
        assert "5000 ns later" in session.said
    same([row[1:3] for row in ctf_slices(readers.babeltrace(session.export("ctf")))], shifted)


def test_losses_are_shown_or_said_and_a_reused_pid_stays_apart(sea):
    session = record(sea, "everything")
    ts = session.value("SELECT min(ts) FROM slice")
    change(session, f"INSERT INTO loss(ts, dur, events, reason, upid) VALUES ({ts}, 50, 7, 'full', 1), ({ts + 1}, 60, NULL, 'x', 1);"
                    "UPDATE thread SET tid = 9 WHERE tid = pid; UPDATE thread SET pid = 9; UPDATE process SET pid = 9")
    gaps, processes = perfetto(
        session.export("perfetto"),
        "select ts, dur, extract_arg(arg_set_id, 'debug.events') from slice where name = 'lost events'",
        "select count(distinct upid) from slice s join thread_track k on k.id = s.track_id join thread using (utid)")
    assert (gaps, processes) == ([(ts, 50, 7), (ts + 1, 60, None)], [(2,)])
    assert [(each["ts"], each["dur"], each["events"]) for each in readers.babeltrace(session.export("ctf"))
            if each["event"] == "gap"] == [(ts, 50, 7), (ts + 1, 60, -1)]
    for name in ("systrace", "btf", "qt", "gv", "dgml", "stat", "pprof", "folded", "csv"):
        session.export(name)
        assert "2 marks of lost events" in session.said


@pytest.mark.parametrize("damage", [
    "UPDATE label SET name = NULL, domain = NULL, kind = NULL; UPDATE track SET name = NULL; UPDATE process SET name = NULL",
    "DELETE FROM label; DELETE FROM track; DELETE FROM thread; DELETE FROM process",
    "DELETE FROM chunk WHERE id = 1; UPDATE track SET utid = 4000000000, upid = -1",
    "UPDATE chunk SET ts = 9223372036854775807 * (1 - id % 2 * 2); UPDATE meta SET value = -9223372036854775808"
    " WHERE key IN ('start_ts', 'start_wall_ns')",
])
def test_odd_tables_break_no_format(sea, damage):
    session = record(sea, "everything")
    change(session, damage)
    files = {name: session.export(name) for name in EXTENSIONS}
    slices, instants, samples = (session.value(f"SELECT count(*) FROM {table}") for table in ("slice", "instant", "counter"))
    on_threads = session.value(f"SELECT count(*) FROM slice WHERE {ON_THREAD} AND kind NOT NULL")
    assert slices > 0
    assert sum(event["ph"] in "Xb" for event in json.loads(files["json"].read_text())["traceEvents"]) == slices
    assert perfetto(files["perfetto"], "select count(*) from slice") == [[(slices + instants,)]]
    assert perfetto(files["systrace"], "select count(*) > 0 from slice") == [[(1,)]]
    in_order_of_time = [
        (len(re.findall(r"tracing_mark_write: [BSI]\|", files["systrace"].read_text())), slices + instants),
        (len(ctf_slices(readers.babeltrace(files["ctf"]))), slices),
        (sum(row[2] == "R" and row[5] == "start" for row in readers.btf(files["btf"])), slices),
        (len(readers.qt(files["qt"])[0]), slices + instants + samples)]
    for found, expected in in_order_of_time:
        assert found == expected
    nodes = [node for node in readers.dgml(files["dgml"])[0] if node["Category"] != "Domain"]
    assert len(readers.dot(files["gv"])[0]) == len(nodes) > 0
    assert len(readers.table(files["csv"])) == 1 + slices
    tasks = session.value("SELECT count(*) FROM slice WHERE kind IN ('task', 'overlapped')")
    assert sum(int(row[-1]) for row in readers.table(files["stat"])[1:]) == tasks
    counts, times = zip(*(values[:2] for values in readers.pprof(files["pprof"])[1].values()))
    assert sum(counts) == on_threads and sum(readers.folded(files["folded"]).values()) == sum(times)
    assert sqlite3.connect(files["sqlite"]).execute("SELECT count(*) FROM slice").fetchall() == [(slices,)]


def test_a_damaged_chunk_fails_every_format_with_one_line(sea):
    session = record(sea, "everything")
    change(session, "UPDATE chunk SET data = substr(data, 1, 20) WHERE id = 1")
    before = set(sea.folder.iterdir())
    for name in EXTENSIONS:
        assert "damaged" in sea.refusal("export", session.name, "-f", name, "-o", "out")
    assert set(sea.folder.iterdir()) == before
