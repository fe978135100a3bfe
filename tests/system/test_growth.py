"""Programs that make names, ids, stacks, metadata or open tasks without end."""

import json
from pathlib import Path

import pytest
from harness import wait_until
from viewing import Viewer

MIB = 1 << 20
RING = ("--ring", "1M")
NAME = "aten::addmm, seq = {0}, op_id = {0}"
LOST = "SELECT count(*) FROM loss"


def assert_is_small_and_recent(ring):
    assert ring.info()["size_bytes"] < 1.5 * MIB
    assert ring.value("SELECT count(*) FROM slice WHERE name = 'last'") == 1
    assert ring.value("SELECT count(*) FROM slice WHERE name IS NULL") == 0
    assert ring.value(LOST) == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("scenario", ["queue", "promises"])
def test_every_task_of_a_long_queue_gets_its_flow(sea, scenario):
    count = 150_000
    session = sea.record("growth", scenario, count)
    # The nth task that takes has the same distance from the nth that puts.
    assert session.rows("SELECT count(*), max(abs(to_id - from_id)), min(abs(to_id - from_id)) FROM flow") == [
        (count, count, count)
    ]
    assert session.diagnostics() == {} and session.value(LOST) == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("scenario", ["queue", "promises"])
def test_past_the_limit_on_ids_only_the_excess_is_lost(sea, scenario):
    count = 150_000
    session = sea.record("growth", scenario, count, options=["--aggregate"])  # which has the lowest limit
    lost = session.value("SELECT sum(events) FROM loss WHERE reason = 'limit'")
    assert 0 < lost <= count - 131_072
    assert session.diagnostics() == {"too_many_open": lost}


@pytest.mark.unsanitized
def test_names_of_more_bytes_than_the_shared_memory_holds_are_kept(sea, daemon):
    count = 9000  # 72 MB
    program = sea.launch("growth", "long_names", count, 0).reach("named")
    session = sea.start("late", "--overflow", "wait")
    sea.seactl("snapshot", "early")  # which has the daemon read the names that fit
    program.resume().finish()
    session.stop()
    numbers = "SELECT count(DISTINCT 0 + name), max(0 + name), min(length(name)) FROM slice"
    assert session.rows(numbers) == [(count, count - 1, 8000)] and session.value(LOST) == 0


def test_children_have_their_parents_names_and_their_own(sea, daemon):
    session = sea.start("test", "--overflow", "wait")
    program = sea.launch("growth", "heirs", 5000).reach("forked").resume().reach("forked").resume().reach("orphaned")
    assert program.wait() == 0
    wait_until(lambda: "memfd:seatrace" not in Path(f"/proc/{daemon.pid}/maps").read_text(), "the parent is let go")
    program.resume().finish()
    session.stop()
    first = session.value("SELECT min(upid) FROM slice")
    assert session.column(f"SELECT name FROM slice WHERE upid > {first} ORDER BY upid, id") == [
        NAME.format(number) for number in (1, -1, 2, -2, 3, -3)
    ]


def test_group_numbers_makes_one_row_of_numbered_names(sea):
    session = sea.record("growth", "names", 3000)
    grouped = NAME.format("#")
    expected = {grouped: 3000, "steady": 30, "main": 1, "last": 1}
    assert "--group-numbers" in sea.seactl("report", session.name).stderr
    assert sea.seactl("report", session.name, "--group-numbers").stderr == ""
    rows = sea.json("report", session.name, "--group-numbers")["rows"]
    assert {row["name"]: row["count"] for row in rows} == expected
    rows = sea.json("diff", session.name, session.name, "--group-numbers")["rows"]
    assert {row["name"]: row["count_b"] for row in rows} == expected
    assert dict(session.rows("SELECT group_numbers(name), count(*) FROM slice GROUP BY 1")) == expected
    with Viewer(session, "--no-open", "--group-numbers") as viewer:
        assert len(viewer.ask("profile")["rows"]) == 4
        assert viewer.ask("find", name=grouped)["name"] == grouped


@pytest.mark.parametrize("name, grouped", [
    ("frame12", "frame#"), ("conv2d 3", "conv2d #"), ("at 0x7f3aB0.", "at #."), ("step_1.5", "step_#.#"), ("face", "face"),
    ("GET /u/3f2b8c1e-9a4d-4e6f-bcde-0123456789ab/x", "GET /u/#/x"), ("job deadbeef01", "job #"), ("é1é", "é#é"),
])  # fmt: skip
def test_what_counts_as_a_number(sea, name, grouped):
    stored = Path(__file__).parent / "stored/format1.seadb"
    assert sea.seactl("query", stored, f"SELECT group_numbers('{name}')").stdout == grouped + "\n"


def test_top_groups_numbered_names(sea, daemon):
    top = sea.spawn("seactl", "top", "--group-numbers", "--json", "--interval", "1ms")
    wait_until(lambda: sea.json("list"), "top records")
    sea.launch("growth", "names", 500).finish()
    calls = 0
    while calls < 500:
        tasks = [task for task in json.loads(top.read_line())["tasks"] if task["name"].startswith("aten")]
        assert [task["name"] for task in tasks] in ([], [NAME.format("#")])
        calls += sum(task["calls"] for task in tasks)
    assert calls == 500


@pytest.mark.parametrize("folding", [(), ("--max-depth", "5")])
def test_names_leave_a_ring_with_their_last_event(sea, folding):
    count = 80_000
    ring = sea.record("growth", "names", count, options=RING + folding)
    assert_is_small_and_recent(ring)
    kept = ring.column("SELECT name FROM slice WHERE name GLOB 'aten*' ORDER BY id")
    assert len(kept) > 4000 and kept == [NAME.format(i) for i in range(count - len(kept), count)]
    assert ring.value("SELECT count(*) FROM label") < 2 * len(kept)
    assert ring.column("SELECT name FROM slice WHERE depth = 0") == ["main"]
    assert ring.value("SELECT count(*) FROM label WHERE name = 'steady'") == 1


def test_symbols_leave_a_ring_with_their_last_event(sea):
    count = 40_000
    ring = sea.record("growth", "addresses", count, options=RING)
    assert_is_small_and_recent(ring)
    kept = ring.column("SELECT name FROM slice WHERE name != 'last' ORDER BY id")
    assert 2000 < len(kept) < count and kept == [hex(0x1000 + i) for i in [*range(count + 1 - len(kept), count), 0]]
    assert ring.value("SELECT count(*) FROM symbol") < 2 * len(kept)


def test_stacks_leave_a_ring_with_their_last_event(sea):
    ring = sea.record("growth", "stacks", 6000, options=[*RING, "--stacks"])
    assert_is_small_and_recent(ring)
    whole = """SELECT count(*), sum(value IN (SELECT id FROM stack WHERE depth = 0)), sum(name = 'main')
        FROM slice JOIN arg ON event_id = id"""
    ((slices, with_stack, outermost),) = ring.rows(whole)
    assert 500 < slices == with_stack < 6000 and outermost == 1


@pytest.mark.unsanitized
def test_record_keeps_every_distinct_stack(sea):
    count = 30_000
    session = sea.record("growth", "stacks", count, options=["--stacks"])
    assert session.value(LOST) == 0
    assert session.value("SELECT count(DISTINCT value) FROM arg WHERE key = 'stack'") == count + 2
    assert session.value("SELECT count(*) FROM stack WHERE depth = 0") == count + 2


@pytest.mark.unsanitized
def test_metadata_on_an_open_task_does_not_fill_a_ring(sea):
    count = 150_000
    ring = sea.record("growth", "metadata", count, options=RING)
    assert_is_small_and_recent(ring)
    assert ring.value("SELECT count(*) FROM slice WHERE name = 'step'") > 4000
    assert ring.value(f"SELECT count(*) FROM arg WHERE value >= {count - 4000}") == 4000
    assert ring.value("SELECT min(value) FROM arg") == 0


@pytest.mark.unsanitized
def test_open_tasks_do_not_fill_a_ring(sea):
    count = 50_000
    ring = sea.record("growth", "open_tasks", count, options=RING)
    assert_is_small_and_recent(ring)
    kept = ring.value("SELECT count(*) FROM slice WHERE name = 'open'")
    assert kept + ring.diagnostics()["evicted_while_open"] == count
    assert ring.value("SELECT min(depth) FROM slice") == 0
    sea.seactl("report", ring.name)
    assert ring.perfetto("SELECT count(*) FROM slice WHERE name = 'last'") == [[(1,)]]
