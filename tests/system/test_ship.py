"""`seactl ship`: every event arrives once, or is in a row of the table loss."""

import itertools
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from collections import Counter

import pytest
from data_sets import assert_same_rows, copy_as, read, sql_rows
from harness import Session, missing, wait_until
from test_report_samples import random_work, write

EVENT_TABLES = ["slice", "instant", "counter", "arg", "flow", "loss"]


@pytest.fixture
def folder(sea):
    (sea.folder / "set").mkdir()
    return sea.folder / "set"


def of_session(tables, name):
    return {table: [row for row in rows if row["session"] == name] for table, rows in tables.items()}


def is_stored(session, name):
    wait_until(lambda: session.value(f"SELECT count(*) FROM slice WHERE name = '{name}'"), f"{name} is stored")


def ledger_events(tables):
    ends = {None: 2, "begin": 1, "end": 1, "both": 0}
    return sum(ends[row["incomplete"]] for row in tables["slice"]) + sum(len(tables[name]) for name in ("instant", "counter", "arg"))


def assert_counts_add_up(sea, session, tables):
    columns, rows = sql_rows(sea, session.name, "ledger")
    shipped = Counter()
    for row in tables["ledger"]:
        shipped.update({(row["upid"], column): row[column] for column in columns[1:]})
    assert shipped == Counter({(row[0], column): value for row in rows for column, value in zip(columns[1:], row[1:])})
    assert sum(row["count"] for row in tables["slice_minute"]) == sum(row["incomplete"] is None for row in tables["slice"])


def test_an_open_slice_waits_for_its_end_and_later_notes_follow_their_event(sea, daemon, folder):
    session = sea.start()
    program = sea.launch("fleet", "afterthoughts").reach("1")
    is_stored(session, "named_by_address")
    assert sea.seactl("ship", folder).stdout.startswith("test: ")
    assert sea.seactl("ship", folder).stdout == ""
    for step in "23":
        program.resume().reach(step)
        is_stored(session, step)
        sea.seactl("ship", folder)
    program.finish()
    session.stop()
    sea.seactl("ship", folder)
    assert sea.seactl("ship", folder).stdout == ""

    tables = read(folder)
    assert {row["name"]: row["part"] for row in tables["slice"]} == {"early": 1, "parent": 1, "named_by_address": 1, "2": 2, "open": 3, "3": 3}
    assert {row["key"]: row["part"] for row in tables["arg"]} == {"first": 1, "second": 2, "before": 3, "meanwhile": 3, "third": 3}
    assert [(row["kind"], row["part"]) for row in tables["flow"]] == [("continued_by", 3)]
    assert_same_rows(sea, session.name, tables, ["slice", "arg", "flow", "symbol", "process", "thread", "track"])
    assert_counts_add_up(sea, session, tables)
    assert [(row["value_text"], row["part"]) for row in sorted(tables["meta"], key=lambda row: row["part"]) if row["key"] == "state"] == [
        ("recording", 1), ("complete", 4)]


def test_a_parent_that_is_found_after_its_child_was_shipped_becomes_a_flow(sea, folder):
    session = Session(sea, copy_as(sea.record("basic", "count", 2).name, sea.folder / "copy.seadb", state="recording"))
    first, second = session.column("SELECT id FROM slice")
    sea.seactl("export", session.name, "-o", folder, "-f", "parquet")
    with sqlite3.connect(session.name) as database:
        database.execute("INSERT INTO late_note VALUES(?, x'0203')", [second])
    database.close()
    assert session.column("SELECT parent_id FROM slice") == [None, first]
    for _ in range(2):
        sea.seactl("export", session.name, "-o", folder, "-f", "parquet")
    tables = read(folder, ["duckdb"])
    assert [(row["from_id"], row["to_id"], row["kind"]) for row in tables["flow"]] == [(first, second, "parent")]
    assert len(tables["slice"]) == 2


def test_a_symbol_whose_id_a_ring_has_reused_is_shipped_and_the_others_are_not_repeated(sea, folder):
    ring = write(sea, "source.seadb", random_work(1)[0]).name
    session = Session(sea, copy_as(ring, sea.folder / "ring.seadb", state="recording", recording_start_ts=0))
    symbols = session.rows("SELECT id, name FROM symbol ORDER BY id")
    sea.seactl("export", session.name, "-o", folder, "-f", "parquet")
    with sqlite3.connect(session.name) as database:
        database.execute("UPDATE symbol SET name = 'heir' WHERE id = 2")
    database.close()
    sea.seactl("export", session.name, "-o", folder, "-f", "parquet")
    shipped = sorted((row["part"], row["id"], row["name"]) for row in read(folder, ["duckdb"])["symbol"])
    assert shipped == [(1, *symbol) for symbol in symbols] + [(2, 2, "heir")]


def test_later_parts_bring_the_stacks_of_their_samples(sea, folder):
    lines, _ = random_work(1)
    first_thread = lines[:[line[0] for line in lines].index("thread", 1)]
    for options in ([], ["aggregate"]):
        for state, work in ("recording", first_thread), ("complete", lines):
            name = f"{state}{len(options)}"
            source = write(sea, f"{name}.seadb", work, *options).name
            session = copy_as(source, sea.folder / "growing.seadb", state=state, name=f"s{len(options)}", start_ts=len(options),
                              end_ts=10**9 + len(work))
            sea.seactl("export", session, "-o", folder, "-f", "parquet")
        tables = of_session(read(folder, ["duckdb"]), f"s{len(options)}")
        assert_same_rows(sea, session, tables, ["sample", "stack", "symbol"])
        assert {row["part"] for row in tables["stack"]} == {1, 2}
    assert sum(row["weight"] for row in tables["stack_weight"]) == Session(sea, session).value("SELECT sum(weight) FROM stack_weight")


def test_a_ring_that_has_moved_on_leaves_exact_loss_rows(sea, daemon, folder):
    ring = sea.start("ring", "--ring", "1s", "--buffer-size", "64K")
    open_task = sea.launch("flight", "dies", 0).reach("alive")
    is_stored(ring, "doomed")
    sea.seactl("ship", folder)
    program = sea.launch("basic", "rounds", 1, 50_000).reach("ready")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    program.finish()
    wait_until(lambda: ring.value("SELECT sum(emitted) = 102001 AND sum(stored) = 1 FROM ledger"), "all else is evicted")
    sea.seactl("ship", folder)
    open_task.resume().wait()
    ring.stop()
    sea.seactl("ship", folder)
    tables = read(folder)
    assert [row["incomplete"] for row in tables["slice"] if row["name"] == "doomed"] == ["end"]
    assert {row["reason"] for row in tables["loss"]} in ({"evicted", "lost_before_ring"}, {"evicted", "ring_full"})
    assert ledger_events(tables) + sum(row["events"] for row in tables["loss"]) == ring.info()["ledger"]["emitted"] == 102_002
    assert_counts_add_up(sea, ring, tables)


def test_a_session_whose_daemon_died_ends_once(sea, daemon, folder):
    session = sea.start()
    program = sea.launch("flight", "dies", 0).reach("alive")
    is_stored(session, "doomed")
    sea.seactl("export", "test", "-o", "old.seadb")
    path = session.info()["path"]
    sea.launch("basic", "count", 3).finish()
    wait_until(lambda: session.value("SELECT count(*) FROM slice") == 1004, "all is stored")
    sea.seactl("ship", folder)
    assert "already" in sea.seactl("export", "old.seadb", "-f", "parquet", "-o", folder).stderr
    daemon.stop(signal.SIGKILL)
    program.stop()
    sea.seactl("export", path, "-f", "parquet", "-o", folder)
    sea.start_daemon()
    sea.seactl("ship", folder)
    tables = read(folder)
    assert_same_rows(sea, "test", tables, EVENT_TABLES)
    assert [row["reason"] for row in tables["loss"]] == ["interrupted"]


def test_choosing_sessions_and_tables(sea, daemon, folder):
    assert "no session to ship" in sea.seactl("ship", folder).stderr
    assert "mount or create" in sea.refusal("ship", "absent") and not (sea.folder / "absent").exists()
    assert "slice_minute" in sea.refusal("ship", folder, "--without", "slices", status=2)
    sea.start("ring", "--ring", "1M")
    sea.launch("rich", "everything").finish()
    sea.seactl("snapshot", "saved")
    assert [line.split(":")[0] for line in sea.seactl("ship", folder, "--without", "Slice, arg,meta").stdout.splitlines()] == ["ring"]
    assert sea.seactl("ship", folder, "--session", "sav*").stdout.startswith("saved: ")
    tables = read(folder, ["duckdb"])
    assert [{row["session"] for row in tables[name]} for name in ("slice", "arg", "meta", "slice_minute")] == [
        {"saved"}, {"saved"}, {"saved"}, {"ring", "saved"}]

    sea.launch("basic", "count", 1).finish()
    sea.seactl("stop", "ring")
    (state,) = folder.glob("_state/*/*/state")
    state.write_bytes(b"")
    assert "to add the session anew" in sea.refusal("ship", folder)


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault, kinds", [("signal=KILL", ["rename", "rmdir"]), ("error=ENOSPC", ["write", "pwrite64", "rename"])])
def test_a_fault_at_any_step_neither_loses_nor_doubles_a_row(sea, daemon, folder, fault, kinds):
    if not shutil.which("strace"):
        missing("strace")
    session = sea.start()
    program = sea.launch("flight", "on_request").reach("ready")
    program.stdin.write(b"first\n")
    is_stored(session, "first")
    for call in kinds:
        sea.seactl("ship", folder)
        program.stdin.write(f"{call}\n".encode())
        is_stored(session, call)
        calls, results = f"?{call},?{call}at,?{call}at2", []
        for step in itertools.count(1):
            copy = shutil.copytree(folder, sea.folder / f"{call}{step}", copy_function=os.link)
            inject = ["-e", f"trace={calls}", "-e", f"inject={calls}:{fault}:when={step}"]
            traced = sea.run("strace", *inject, "seactl", "ship", copy, status=None)
            assert all(path.read_bytes().endswith(b"PAR1") for path in copy.rglob("*.parquet"))
            sea.seactl("ship", copy)
            results.append({path.relative_to(copy): "slice" in path.parts and path.read_bytes()
                            for path in copy.rglob("*") if path.is_file()})
            if traced.returncode == 0 and "INJECTED" not in traced.stderr:
                break
        assert len(results) > 1 and all(result == results[-1] for result in results), call
    assert_same_rows(sea, "test", read(copy, ["duckdb"]), EVENT_TABLES)


@pytest.mark.unsanitized
def test_chaos(sea, daemon, folder):
    """Kills, a full and a missing destination, two shippers at once and other hosts that write to the folder."""
    chance = random.Random(1)
    other = sea.record("rich", "everything").name
    whole, ring = (sea.start(name, "--overflow", "wait", *options) for name, options in [("whole", []), ("ring", ["--ring", "1M"])])
    program = sea.launch("fleet", "steady").reach("working")
    hosts, longest = [], 0.05
    for round in range(40):
        fault = chance.choice(["kill", "kill", "kill", "full", "missing", "twice", "host", "none"])
        limit = chance.choice([100, 3000, 20_000]) if fault == "full" else resource.RLIM_INFINITY
        began = time.monotonic()
        shippers = [sea.spawn("seactl", "ship", folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)), stderr=subprocess.DEVNULL)
                    for _ in range(1 + (fault == "twice"))]
        if fault == "host":
            hosts.append(f"host{round}")
            sea.seactl("export", copy_as(other, sea.folder / "other.seadb", host=hosts[-1], name="other"), "-f", "parquet", "-o", folder)
        time.sleep(chance.uniform(0, longest))
        if fault == "kill":
            shippers[0].send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        if fault == "missing":
            folder.rename(sea.folder / "away")
        statuses = [shipper.wait() for shipper in shippers]
        if fault == "missing":
            (sea.folder / "away").rename(folder)
        if fault in ("none", "host"):
            assert statuses == [0]
            longest = min(time.monotonic() - began, 0.3)
        if round == 20:
            stored = ring.value("SELECT sum(emitted) FROM ledger")
            wait_until(lambda: ring.value("SELECT sum(evicted) FROM ledger") > stored, "the ring overtakes the shipper")
    program.finish()
    whole.stop(), ring.stop()
    sea.seactl("ship", folder)

    tables = read(folder, ["pyarrow"])
    assert Counter(row["host"] for row in of_session(tables, "other")["slice"]) == dict.fromkeys(hosts, 24)
    all_rows, ring_rows = of_session(tables, "whole"), of_session(tables, "ring")
    assert_same_rows(sea, "whole", all_rows, EVENT_TABLES)
    assert len({row["part"] for row in all_rows["slice"]}) > 3 and all_rows["loss"] == []
    assert len({row["id"] for row in ring_rows["slice"]}) == len(ring_rows["slice"])
    assert {row["incomplete"] for row in ring_rows["slice"]} == {None} and {row["reason"] for row in ring_rows["loss"]} == {"evicted"}
    assert ledger_events(ring_rows) + sum(row["events"] for row in ring_rows["loss"]) == ledger_events(all_rows)
    assert_counts_add_up(sea, whole, all_rows)
    assert_counts_add_up(sea, ring, ring_rows)
    assert {path.name for path in folder.glob("_state/*/*/*")} == {"done", "lock"}
