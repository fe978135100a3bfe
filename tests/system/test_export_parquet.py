"""`seactl export -f parquet`, as DuckDB and pyarrow read it, and the queries of examples/fleet."""

import datetime
import json
import math
import random
import resource
import shlex
import shutil
import sqlite3
from collections import Counter, defaultdict

import data_sets
import pytest
import readers
from data_sets import DAY_NS, DERIVED, assert_same_rows, copy_as, import_events, read, run_examples
from harness import Session
from test_report_samples import on_cpu, random_work, write
from test_stored_sessions import SESSIONS, STORED, TABLES


def export(sea, session, **options):
    return sea.seactl("export", session, "-f", "parquet", "-o", "set", **options)


def of_session(tables, name):
    return {table: [row for row in rows if row["session"] == name] for table, rows in tables.items()}


def date_of(wall_ns):
    return str(datetime.date(1970, 1, 1) + datetime.timedelta(days=wall_ns // DAY_NS))


@pytest.mark.unsanitized
def test_every_table_of_every_stored_session_has_the_rows_of_sql(sea):
    paths = [copy_as(path, sea.folder / path.name, name=path.stem) for path in SESSIONS]
    for path in paths:
        export(sea, path)
    tables = read(sea.folder / "set")
    assert set(TABLES) - set(tables) == {"slice_state"}
    for path in paths:
        own = of_session(tables, path.stem)
        evictions = [row["events"] for row in own["loss"] if row["reason"] == "evicted"]
        assert evictions == ([2000] if path.stem == "format1-ring" else [])
        own["loss"] = [row for row in own["loss"] if row["reason"] != "evicted"]
        assert_same_rows(sea, path, own, set(tables) - DERIVED - (set() if "aggregate" in path.stem else {"label"}))


def test_rows_stand_alone_and_go_to_their_own_date_and_host(sea):
    source = sea.record("rich", "everything").name
    session = Session(sea, sea.folder / "odd.seadb")
    start_ts = Session(sea, source).value("SELECT value FROM meta WHERE key = 'start_ts'")
    offset = 20_000 * DAY_NS - Session(sea, source).value("SELECT ts FROM slice WHERE name = 'load'")
    copy_as(source, session.name, host="../a b=c/%41,é", name="odd 'name'", start_wall_ns=start_ts + offset)
    with sqlite3.connect(session.name) as database:
        database.execute("UPDATE process SET unit = 'u' || upid, rank = upid - 1, host = iif(upid = 1, host, '007')")
    database.close()
    export(sea, session.name)
    tables = read(sea.folder / "set")
    assert_same_rows(sea, session.name, tables, set(tables) - DERIVED)
    processes = {row["upid"]: row for row in sea.json("query", session.name, "SELECT * FROM process")}
    for row in tables["slice"] + tables["instant"] + tables["counter"] + tables["heap"]:
        process = processes[row["upid"]]
        assert (row["time"], row["wall_offset_ns"], row["date"]) == ((row["ts"] + offset) // 1000, offset, date_of(row["ts"] + offset))
        assert [row[key] for key in ("process", "unit", "rank", "host")] == [process[key] for key in ("name", "unit", "rank", "host")]
    assert {row["date"] for row in tables["slice"]} == {"2024-10-03", "2024-10-04"}
    assert {(row["session"], row["part"]) for rows in tables.values() for row in rows} == {("odd 'name'", 1)}
    assert sorted(path.name for path in sea.folder.iterdir()) == ["odd.seadb", "recording1.seadb", "set"]


def test_extreme_values_and_bytes_that_are_not_text(sea):
    for number, scenario in enumerate([("rich", "edges"), ("fleet", "extremes")]):
        session = copy_as(sea.record(*scenario).name, sea.folder / f"{number}.seadb", name=str(number))
        export(sea, session)
    tables = read(sea.folder / "set")
    for number in "01":
        assert_same_rows(sea, f"{number}.seadb", of_session(tables, number), set(tables) - DERIVED)
    assert r"bad \xff\xfe " + "\x01 \uffff" in {row["name"] for row in tables["slice"]}
    assert {-(2**63), 2**63 - 1} <= {row["value_int"] for row in tables["arg"]}
    assert str(2**64 - 1) in {row["value_text"] for row in tables["counter"]}
    assert math.inf in {row["value_real"] for row in tables["counter"]}


@pytest.mark.unsanitized
def test_random_slices_fill_several_pages_and_their_histograms_add_up(sea):
    chance, events = random.Random(1), []
    for tid, slices in enumerate([1, 2, 129, 2100, 31_000], 1):
        ts = 0
        for _ in range(slices):
            dur, kind = int(2 ** chance.uniform(0, 14)), chance.randrange(300)
            value = chance.choice([chance.getrandbits(chance.randint(1, 63)) * chance.choice([1, -1]), chance.random(), f"t{ts}"])
            events.append({"ph": "X", "ts": ts, "dur": dur, "name": f"n{kind}", "cat": f"c{kind % 2 * tid}", "pid": tid % 2 + 1,
                           "tid": tid, "args": {"v": value} if chance.random() < 0.2 else {}})
            ts += dur + chance.randrange(3)
    session = copy_as(import_events(sea, "random", events), sea.folder / "dated.seadb", start_wall_ns=10**18, host="h")
    export(sea, session)
    tables = read(sea.folder / "set")
    assert_same_rows(sea, session, tables, ["slice", "arg"])

    expected, found = defaultdict(Counter), defaultdict(Counter)
    for row in tables["slice"]:
        unit = 2 ** max(row["dur"].bit_length() - 5, 2)
        key = row["time"] // 60_000_000 * 60_000_000, row["upid"], row["name"], row["domain"], row["dur"] // unit * unit
        expected[key].update(count=1, total_ns=row["dur"])
    for row in tables["slice_minute"]:
        found[row["time"], row["upid"], row["name"], row["domain"], row["bucket_ns"]].update(count=row["count"], total_ns=row["total_ns"])
    assert found == expected and len({key[0] for key in found}) > 1


@pytest.mark.unsanitized
def test_a_table_of_several_row_groups_is_whole(sea):
    session = sea.record("basic", "trees", 2_500_000)
    export(sea, session.name)
    sums = "SELECT name, count(*), sum(id % 1009), sum(ts % 1009), sum(dur), sum(parent_id % 1009) FROM {} GROUP BY 1 ORDER BY 1"
    files = f"'{sea.folder}/set/slice/*/*/*'"
    queries = [sums.format(f"read_parquet({files})"), f"SELECT max(row_group_id) FROM parquet_metadata({files})"]
    rows, groups = json.loads(data_sets.python("-c", f"import duckdb, json; print(json.dumps([duckdb.sql(q).fetchall() for q in {queries}]))"))
    assert list(map(tuple, rows)) == session.rows(sums.format("slice")) and groups[0][0] > 0


def test_an_empty_session_gives_every_table_and_a_second_export_adds_nothing(sea, daemon):
    export(sea, sea.start().stop().name)
    tables = read(sea.folder / "set")
    assert {name for name, rows in tables.items() if rows} == {"meta"} and {"slice", "loss", "heap"} | DERIVED <= set(tables)
    sea.seactl("record", "-f", "parquet", "-o", "set", "--", sea.program("basic"), "count", 2)
    assert len(read(sea.folder / "set", ["duckdb"])["slice"]) == 2
    session = sea.record("basic", "count", 3).name
    assert "already" not in export(sea, session).stderr
    files = set((sea.folder / "set").rglob("*"))
    assert "already" in export(sea, shutil.copy(session, sea.folder / "copy.seadb")).stderr
    assert set((sea.folder / "set").rglob("*")) == files


@pytest.mark.unsanitized
def test_equal_stacks_have_equal_hashes_on_all_hosts(sea):
    options = ["--heap", "--stacks"]
    sessions = [copy_as(sea.record("code", "stacks", options=options).name, sea.folder / f"{host}.seadb", host=host) for host in "ab"]
    with sqlite3.connect(sessions[1]) as database:
        database.executescript("UPDATE stack SET symbol_id = symbol_id + 1000; UPDATE symbol SET id = id + 1000, offset = offset + 1")
    database.close()
    expected = Counter()
    for session in sessions:
        export(sea, session)
        paths = defaultdict(list)
        for id, name in Session(sea, session).rows("SELECT k.id, name FROM stack k JOIN symbol s ON s.id = symbol_id ORDER BY 1, depth DESC"):
            paths[id].append(name)
        for id, size in Session(sea, session).rows("SELECT stack_id, bytes FROM heap WHERE bytes > 0 AND stack_id"):
            expected[";".join(paths[id])] += size
    tables = read(sea.folder / "set", ["duckdb"])
    first, second = ({row["stack_hash"] for row in tables["arg"] if row["host"] == host} - {None} for host in "ab")
    assert first == second and "innermost" in {row["function"] for row in tables["stack_path"] if row["stack_hash"] in first}
    (rows,) = run_examples(sea.folder / "set", "allocation_flame_graph")
    assert {row["path"]: int(row["bytes"]) for row in rows} == expected


@pytest.mark.unsanitized
def test_the_examples_find_a_planted_regression(sea):
    folder = data_sets.simulate_fleet(sea, 6, {2, 5})
    for name in ("kernel", "loss"):
        sea.seactl("export", shutil.copy(STORED / f"format1-{name}.seadb", sea.folder), "-f", "parquet", "-o", "other")
    days, builds, p99, slowest = run_examples(folder, "regression_between_days", "regression_between_builds", "p99", "slowest")
    data_sets.assert_regression_is_found(days, {2, 5})
    assert {row["name"] for row in builds if int(row["added_ns"]) > 100e6} == {"decode", "entropy"}

    durations = defaultdict(list)
    for row in read(folder, ["duckdb"])["slice"]:
        durations[row["name"], row["host"]].append(row["dur"])
    assert len(p99) == len(durations) == 24
    for row in p99:
        assert int(row["p99_ns"]) == pytest.approx(sorted(durations[row["name"], row["host"]])[395], rel=1 / 16)
    assert [int(row["dur_ns"]) for row in slowest] == sorted(sum((durations["decode", f"node000{host}"] for host in range(6)), []))[:-11:-1]
    assert shlex.split(slowest[0]["command"]) == ["seactl", "view", "--", "build-42"]
    id = slowest[0]["place"].removeprefix("#selected=")
    assert Session(sea, sea.folder / f"{slowest[0]['host']}-1.seadb").column(f"SELECT dur FROM slice WHERE id = {id}") == [int(slowest[0]["dur_ns"])]

    states, lost = run_examples(sea.folder / "other", "thread_states", "missing")
    assert [(row["name"], row["state"], int(row["ns"])) for row in states] == Session(sea, sea.folder / "format1-kernel.seadb").rows(
        "SELECT name, state, sum(t.dur) FROM slice JOIN slice_state t ON slice_id = id GROUP BY 1, 2")
    assert [(row["host"], row["reason"], int(row["events"])) for row in lost] == [
        ("example", "ring_full", Session(sea, sea.folder / "format1-loss.seadb").info()["lost"])]


def test_a_failed_export_leaves_no_rows_and_says_why(sea):
    session = sea.record("basic", "trees", 100_000).name
    said = sea.refusal("export", session, "-f", "parquet", "-o", "set",
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)))
    assert "File too large; nothing was added" in said
    assert [path.name for path in (sea.folder / "set").rglob("*") if path.is_file()] == ["lock"]
    assert "not a directory" in sea.refusal("export", session, "-f", "parquet", "-o", session + "/set")
    assert "cannot be streamed" in sea.refusal("export", session, "-f", "parquet", "-o", "-")
    assert "whole session" in sea.refusal("export", session, "-f", "parquet", "--from", "1ms", status=2)
    with sqlite3.connect(session) as database:
        database.execute("UPDATE chunk SET data = substr(data, 1, 20) WHERE id = 2")
    database.close()
    assert "damaged" in sea.refusal("export", session, "-f", "parquet", "-o", "set")
    assert not list((sea.folder / "set").rglob("*.parquet"))


@pytest.mark.parametrize("damage", [
    "UPDATE label SET name = NULL, domain = NULL; DELETE FROM track; DELETE FROM process; DELETE FROM meta",
    "UPDATE meta SET value = 9223372036854775807 WHERE key = 'start_wall_ns'; UPDATE meta SET value = -9223372036854775808"
    " WHERE key = 'start_ts'; INSERT INTO loss(ts, dur, reason) VALUES (9223372036854775807, 1, 'far'), (NULL, NULL, NULL)",
])
def test_odd_tables_are_exported_as_they_are(sea, damage):
    session = sea.record("rich", "everything").name
    database = sqlite3.connect(session)
    database.executescript(damage)
    database.close()
    export(sea, session)
    assert_same_rows(sea, session, read(sea.folder / "set"), ["slice", "arg", "loss", "meta"])


@pytest.mark.unsanitized
def test_samples_have_their_stacks_and_make_one_flame_graph(sea):
    expected = Counter()
    for host in "abc":
        lines, samples = random_work(host)
        session = write(sea, f"{host}0.seadb", lines, *["aggregate"] * (host == "c")).name
        export(sea, copy_as(session, sea.folder / f"{host}.seadb", host=host, name=host))
        for sample in on_cpu(samples) * (host != "c"):
            expected[";".join(name.replace(";", r"\x3b") for name, _, _ in sample.frames)] += sample.ns
    tables = read(sea.folder / "set")
    for host in "abc":
        assert_same_rows(sea, f"{host}.seadb", of_session(tables, host), ["sample", "blocked_sample", "stack", "symbol", "stack_weight"])
    assert {row["stack_hash"] for row in tables["stack_weight"]} == {row["stack_hash"] for row in of_session(tables, "c")["stack_path"]}
    folded = data_sets.python(data_sets.EXAMPLES / "query.py", sea.folder / "set", data_sets.EXAMPLES / "flame_graph.sql", "--folded")
    (sea.folder / "fleet.folded").write_bytes(folded)
    assert {";".join(path): ns for path, ns in readers.folded(sea.folder / "fleet.folded").items()} == expected
