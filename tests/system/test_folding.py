"""--min-duration, --max-depth and --aggregate. Most compare with a plain session of the very same events."""

import csv
import io
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import pytest
from harness import wait_until
from test_ring import EVENTS_IN_FILE, EVENTS_PER_ROUND, LEDGER

SLICES = "SELECT id, parent_id, name, ts, dur, depth, incomplete FROM slice ORDER BY id"
SUMS = """SELECT name, (SELECT value FROM arg WHERE event_id = id AND key = 'folded_tasks'),
    (SELECT value FROM arg WHERE event_id = id AND key = 'folded_ns') FROM """


def record_side_by_side(sea, scenario, *option_sets):
    sessions = [sea.start(f"s{i}", "--overflow", "wait", *options) for i, options in enumerate(option_sets)]
    sea.launch("flight", *scenario).finish()
    return [session.stop() for session in sessions]


def test_small_tasks_fold_into_their_parent(sea):
    session = sea.record("flight", "known", options=["--min-duration", "10us"])
    assert session.rows(SUMS + "slice ORDER BY ts") == [("request", 20, 20_000), ("long", 2, 1000)] * 10
    assert session.rows(SUMS + "instant") == [("folded tasks", 1, 500)] * 10
    assert session.rows("SELECT key, value FROM arg WHERE key NOT LIKE 'folded%'") == [("size", 2)] * 10
    assert session.rows(LEDGER) == [(720, 50, 0, 0, 670, 0)]


def test_tasks_that_others_refer_to_stay(sea):
    session = sea.record("flight", "entangled", options=["--min-duration", "1h"])
    assert session.rows(SUMS + "slice ORDER BY ts") == [
        ("outer", None, None),
        ("send", 10, session.value("SELECT value FROM arg, slice WHERE event_id = id AND key = 'folded_ns'")),
        ("receive", None, None),
        ("laden", None, None),
    ]
    flows = "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = from_id JOIN slice b ON b.id = to_id"
    assert session.rows(flows) == [("send", "receive")]
    assert session.column("SELECT name FROM instant ORDER BY ts") == ["tick", "folded tasks"]
    assert session.value("SELECT count(*) FROM arg WHERE key LIKE 'values%'") == 300
    assert session.rows(LEDGER) == [(34, 12, 0, 0, 22, 0)]


@pytest.mark.parametrize("least_ns, levels", [(5000, None), (None, 3), (3000, 2)])
def test_folding_leaves_exactly_the_large_and_shallow_slices(sea, daemon, least_ns, levels):
    options = [f"--min-duration={least_ns}ns"] * bool(least_ns) + [f"--max-depth={levels}"] * bool(levels)
    plain, folded = record_side_by_side(sea, ["forest", 300], [], options)
    stays = f"(kind != 'task' OR incomplete IS NOT NULL OR (dur >= {least_ns or 0} AND depth < {levels or 99}))"
    shape = "SELECT name, ts, depth, CASE WHEN incomplete IS NULL THEN dur END FROM slice WHERE {} ORDER BY 2, 3"
    assert folded.rows(shape.format("true")) == plain.rows(shape.format(stays))
    gone = plain.value(f"SELECT count(*) FROM slice WHERE NOT {stays}")
    gone_ns = plain.value(
        f"SELECT sum(dur) FROM slice WHERE NOT {stays}"
        f" AND (parent_id IS NULL OR parent_id IN (SELECT id FROM slice WHERE {stays}))"
    )
    assert folded.rows("SELECT key, sum(value) FROM arg GROUP BY 1") == [("folded_ns", gone_ns), ("folded_tasks", gone)]
    emitted = plain.rows(LEDGER)[0][0]
    assert folded.rows(LEDGER) == [(emitted, emitted - 2 * gone, 0, 0, 2 * gone, 0)]


def test_a_task_that_is_still_open_shows_while_it_records(sea, daemon):
    session = sea.start("test", "--min-duration", "200ms")
    sea.launch("flight", "dies", 0).reach("alive")
    wait_until(lambda: "doomed" in session.column("SELECT name FROM slice"), "it is stored")


def test_a_ring_that_folds_balances(sea):
    session = sea.record("flight", "rounds", 600, options=["--max-depth=2", "--ring=1M"], input="")
    (emitted, stored, dropped, filtered, folded, evicted) = session.rows(LEDGER)[0]
    assert (emitted, dropped, filtered, folded) == (600 * EVENTS_PER_ROUND + 7, 0, 0, 600 * 2000)
    assert stored + evicted == emitted - folded and evicted > 0
    assert stored == session.value(EVENTS_IN_FILE + " - (SELECT count(*) FROM arg WHERE key LIKE 'folded%')")


def durations_in(blob):
    numbers, value, shift = [], 0, 0
    for byte in blob:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(value)
            value = shift = 0
    ns = 0
    for step, count in zip(numbers[::2], numbers[1::2]):
        ns += step
        yield from [ns] * count


def test_aggregate_has_the_statistics_of_every_path(sea, daemon):
    plain, aggregate = record_side_by_side(sea, ["forest", 1000], [], ["--aggregate"])
    paths, durations, inner = {None: ()}, defaultdict(list), Counter()
    for id, parent, name, _, dur, _, incomplete in plain.rows(SLICES):
        paths[id] = (*paths[parent], name)
        if not incomplete:
            durations[paths[id]].append(dur)
            inner[paths[parent]] += dur

    with closing(sqlite3.connect(sea.state_dir / "s1.seadb")) as db:
        rows = db.execute(
            "SELECT c.id, parent_id, name, depth, incomplete, durations, count, total_ns, self_ns, min_ns, max_ns"
            " FROM call_path c JOIN label ON label.id = label ORDER BY c.id"
        ).fetchall()
    found = {None: ()}
    for id, parent, name, depth, incomplete, blob, *numbers in rows:
        path = found[id] = (*found[parent], name)
        if name == "unfinished":
            assert (incomplete, blob, numbers[0], numbers[3:]) == (1, b"", 1, [None, None])
            continue
        exact = sorted(durations.pop(path))
        assert numbers == [len(exact), sum(exact), sum(exact) - inner[path], exact[0], exact[-1]]
        assert list(durations_in(blob)) == pytest.approx(exact, rel=0.008) and depth == len(path) - 1
    assert not durations and len(rows) > 1000
    emitted = plain.rows(LEDGER)[0][0]
    assert aggregate.rows(LEDGER) == [(emitted, 0, 0, 0, emitted, 0)]


def test_aggregate_stores_no_events(sea):
    session = sea.record("flight", "rounds", 1000, options=["--aggregate"], input="")
    counts = "SELECT name, count FROM call_path JOIN label ON label.id = label ORDER BY 1"
    assert session.rows(counts) == [("later", 1), ("main", 1), ("round", 1000), ("run", 1), ("step", 1_000_000)]
    tables = ("chunk", "crossing", "late_note")
    assert [session.value(f"SELECT count(*) FROM {table}") for table in tables] == [0, 0, 0]


def test_report_reads_what_is_kept_and_says_what_is_not(sea, daemon):
    modes = [], ["--aggregate"], ["--max-depth=1"], ["--ring=1M"]
    plain, aggregate, folded, ring = record_side_by_side(sea, ["rounds", 400], *modes)

    def report(session):
        result = sea.seactl("report", session.name, "--csv")
        rows = csv.DictReader(io.StringIO(result.stdout))
        return {row["name"]: (row["count"], row["total_ns"], row["self_ns"]) for row in rows}, result.stderr

    assert report(aggregate)[0] == report(plain)[0] and report(plain)[0]["step"][0] == "400000"
    assert "folded" in report(folded)[1] and "ring" in report(ring)[1] and "fold" not in report(aggregate)[1]


def test_every_family_of_events_balances_in_every_mode(sea, daemon):
    ring = ["--ring=1ms", "--trigger=*>=0", "--after=1ms"]
    modes = [], ["--min-duration=1h"], ["--max-depth=1"], ["--aggregate"], ring
    plain, *others = [sea.start(f"s{i}", "--overflow=wait", "--stacks", *mode) for i, mode in enumerate(modes)]
    for program, scenarios in {
        "families": ["typed_counters", "histograms", "metadata", "scopes", "objects", "locks", "heap", "control"],
        "tasks": ["parents", "relations", "frames", "events", "gpu"],
        "rich": ["everything", "edges"],
        "misuse": ["unbalanced", "huge_values"],
    }.items():
        for scenario in scenarios:
            sea.launch(program, scenario).finish()
    emitted, stored, dropped, filtered, *_ = plain.stop().rows(LEDGER)[0]
    for session in others:
        sums = "SELECT sum(emitted), sum(stored + folded + evicted), sum(dropped), sum(filtered) FROM ledger"
        assert session.stop().rows(sums) == [(emitted, stored, dropped, filtered)]
        assert session.value("SELECT count(*) FROM ledger WHERE min(stored, folded, evicted) < 0") == 0

    ids = "(SELECT id FROM slice UNION ALL SELECT id FROM instant)"
    for session in others[:2]:
        for sql in ("SELECT kind, count(*) FROM flow GROUP BY 1", "SELECT count(*) FROM counter"):
            assert session.rows(sql) == plain.rows(sql)
        assert session.value(f"SELECT count(*) FROM flow WHERE from_id NOT IN {ids} OR to_id NOT IN {ids}") == 0
        assert session.value(f"SELECT count(*) FROM slice WHERE parent_id NOT IN {ids}") == 0
