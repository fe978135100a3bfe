"""Programs that make up names without end: each event keeps its name, and nothing grows that need not."""

import csv
import io

import pytest
from harness import Session, wait_until
from test_native import linked  # noqa: F401
from viewing import Viewer

pytestmark = pytest.mark.usefixtures("linked")

PROGRAM = "native_unique_names"
NAME = "aten::addmm, seq = {0}, op_id = {0}"
LOST = "SELECT count(*) FROM loss"


@pytest.mark.unsanitized
@pytest.mark.parametrize("scenario, most_bytes", [("itt", 85 + len(NAME.format(100_000))), ("regions", 1), ("handles", 1)])
def test_each_slice_keeps_its_name_and_the_program_only_what_it_must(sea, scenario, most_bytes):
    count = 270_000
    session = sea.record(PROGRAM, scenario, count)
    assert int(session.output) <= most_bytes
    first = session.value("SELECT min(id) FROM slice") + 1
    right = f"""SELECT count(*), count(DISTINCT kind) FROM slice
        WHERE name = printf('aten::addmm, seq = %d, op_id = %d', id - {first}, id - {first})"""
    assert session.rows(right) == [(count, 1)]
    assert session.value(LOST) == 0 and session.diagnostics() == {}


def test_every_call_gives_the_same_with_a_spelled_name(sea):
    queries = [
        "SELECT name, domain, kind, depth, incomplete FROM slice",
        "SELECT name, domain, scope FROM instant",
        "SELECT name, value FROM counter",
        "SELECT key, iif(key = 'object', 0, value) FROM arg",
        "SELECT name FROM thread",
        "SELECT what, count FROM diagnostic",
        LOST,
    ]
    defined, spelled = (
        [sorted(session.rows(sql), key=repr) for sql in queries]
        for session in (sea.record(PROGRAM, "every_call", uses_up) for uses_up in (0, 1))
    )
    assert spelled == defined and len(spelled[0]) == 13 and ("open", "loop") in spelled[3]


def test_a_session_that_starts_within_tasks_has_their_spelled_names(sea, daemon):
    program = sea.launch(PROGRAM, "open_tasks").reach("open")
    silent = sea.start("silent").stop()
    assert silent.column("SELECT name FROM slice ORDER BY depth") == ["outer", "inner"]
    stepping = sea.start("stepping")
    program.resume().reach("stepped")
    assert stepping.stop().column("SELECT name FROM slice ORDER BY depth") == ["outer", "inner", "step"]
    assert silent.value(LOST) == stepping.value(LOST) == 0


def test_children_have_their_parents_defined_and_spelled_names(sea):
    count = 140_000
    session = sea.record(PROGRAM, "forks", count, 0)
    children = "SELECT name, count(*) FROM slice WHERE upid > (SELECT min(upid) FROM process) GROUP BY name"
    assert dict(session.rows(children)) == {NAME.format(1): 21, NAME.format(count - 1): 21}


@pytest.mark.unsanitized
def test_a_name_that_there_is_no_memory_for_is_a_loss(sea):
    session = sea.record(PROGRAM, "no_memory", 10)
    assert session.column("SELECT DISTINCT reason FROM loss") == ["too_many_names"]
    assert session.diagnostics()["too_many_names"] == 10
    assert "passed the limit on names" in sea.seactl("report", session.name).stderr


@pytest.mark.unsanitized
def test_a_report_of_more_rows_than_memory_holds_agrees_with_sql(sea):
    names = 40_000
    session = sea.record(PROGRAM, "recurring", 5 * names // 2, names)
    truth = session.rows("""SELECT name, count(*), sum(dur), min(dur), max(dur) FROM slice WHERE depth = 1
        GROUP BY name ORDER BY 3 DESC, 1""")
    main, *rows = csv.DictReader(io.StringIO(sea.seactl("report", session.name, "--csv").stdout))
    assert [(row["name"], *(int(row[key]) for key in ("count", "total_ns", "min_ns", "max_ns"))) for row in rows] == truth
    assert main["name"] == "main" and int(main["self_ns"]) == int(main["total_ns"]) - sum(row[2] for row in truth)
    first = sea.json("report", session.name, "--limit", "2500", "--by", "name,thread")["rows"]
    assert [row["name"] for row in first[1:]] == [row[0] for row in truth[:2499]]
    lines = sea.seactl("report", session.name, "--sort", "name", "--limit", "4500").stdout.splitlines()
    assert [line.split("  ")[0] for line in lines[1:]] == sorted(row[0] for row in truth)[:4500]

    other = sea.record(PROGRAM, "recurring", names + 1, names + 1)
    changes = csv.DictReader(io.StringIO(sea.seactl("diff", session.name, other.name, "--csv").stdout))
    counts = {row["name"]: (int(row["count_a"]), int(row["count_b"])) for row in changes}
    assert counts == {"main": (1, 1), NAME.format(100_000 + names): (0, 1)} | {row[0]: (row[1], 1) for row in truth}

    with Viewer(session, "--no-open") as viewer:
        rows = {row["name"]: row["total"] for row in viewer.ask("profile")["rows"]}
    assert rows["[other names]"] == sum(row[2] for row in truth[19_999:]) and rows[truth[0][0]] == truth[0][2]


@pytest.mark.unsanitized
def test_reports_say_what_too_many_names_cost(sea):
    session = sea.record(PROGRAM, "recurring", 200_009, 200_009)
    assert "too many names for a summary" in sea.seactl("report", session.name).stderr
    frames = sea.seactl("report", session.name, "--frames", "--kind", "task", "--limit", "1")
    assert "the 10 names with the least time are shown as one" in frames.stderr


def assert_is_small(ring, table, most_rows):
    assert ring.info()["size_bytes"] < 1.5 * (1 << 20) and ring.value(LOST) == 0
    assert ring.value(f"SELECT count(*) FROM {table}") < most_rows


@pytest.mark.parametrize("folding", [(), ("--max-depth", "5")])
def test_keys_leave_a_ring_with_their_last_event(sea, daemon, folding):
    count = 40_000
    ring = sea.start("ring", "--ring", "1M", "--overflow", "wait", *folding)
    program = sea.launch(PROGRAM, "keys", count).reach("begun")
    wait_until(lambda: ring.value("SELECT count(*) FROM slice WHERE name = 'main'"), "the task's begin is stored")
    program.resume().finish()
    ring.stop()
    args = "SELECT key, value FROM slice JOIN arg ON event_id = id WHERE name = '{}' ORDER BY id, value"
    assert ring.rows(args.format("main")) == [("early", 1), ("late", 2)]
    kept = ring.rows(args.format("step"))
    assert 4000 < len(kept) < count / 2
    assert kept == [(f"a key with the number {i}", i) for i in range(count - len(kept), count)]
    assert_is_small(ring, "label", 2 * len(kept))


def test_counters_leave_a_ring_with_their_last_event(sea):
    count = 30_000
    ring = sea.record(PROGRAM, "counters", count, options=["--ring", "1M"])
    samples = "SELECT c.name, t.name, value FROM counter c LEFT JOIN track t ON t.id = track_id WHERE c.name {} ORDER BY ts"
    kept = ring.rows(samples.format("GLOB 'a counter*'"))
    assert 2000 < len(kept) < count / 2
    assert kept == [(f"a counter with the number {i}",) * 2 + (i,) for i in range(count - len(kept), count)]
    assert ring.rows(samples.format("= 'rare'")) == [("rare", "rare", 2)]
    assert ring.value("SELECT count(*) FROM track WHERE name = 'steady'") == 1
    assert_is_small(ring, "track", 2 * len(kept))


@pytest.mark.unsanitized
def test_counters_without_a_definition_keep_their_names_types_and_tracks(sea):
    count = 140_000  # more than the writer remembers
    session = sea.record(PROGRAM, "late_counters", count)
    right = """SELECT count(*), count(DISTINCT track_id) FROM counter c JOIN track t ON t.id = track_id
        WHERE c.name = 'a counter with the number ' || -value AND t.name = c.name"""
    assert session.rows(right) == [(count, count)]
    others = """SELECT name, count(*), max(value) FROM counter WHERE name NOT GLOB 'a counter*'
        GROUP BY track_id ORDER BY track_id"""
    assert session.rows(others) == [("steady", 135, 67.5), ("steady", 1, 2**63 - 1), ("typed", 2, 2.5), ("by handle", 2, 2)]
    assert session.rows("SELECT name, key, value FROM instant i JOIN arg ON event_id = i.id") == [("typed", "units", "ms")]
    assert session.value(LOST) == 0 and session.diagnostics() == {}


@pytest.mark.unsanitized
@pytest.mark.parametrize("extension", ["json", "pftrace", "seadb"])
def test_names_in_blocks_take_little_room_and_survive_an_export_and_an_import(sea, extension):
    names = 20_000
    session = sea.record(PROGRAM, "recurring", names + 10, names)
    assert session.value("SELECT sum(length(names)) FROM label_block") < 4 * (names - 8192)
    exported, imported = sea.folder / f"exported.{extension}", sea.folder / "imported.seadb"
    sea.seactl("export", session.name, "-o", exported)
    sea.seactl("import", exported, "-o", imported)
    slices = "SELECT name, domain FROM slice WHERE depth = 1 ORDER BY ts"
    domain = session.value("SELECT DISTINCT domain FROM slice")
    assert Session(sea, imported).rows(slices) == [(NAME.format(100_000 + i % names), domain) for i in range(names + 10)]
