"""seactl query's formats and messages, what its constraints skip, and the loadable extension."""

import csv
import io
import json
import shutil
import sqlite3
import statistics
from contextlib import closing

import pytest
from harness import missing, wait_until

BY_NAME = "SELECT name, count(*), sum(dur), percentile(dur, 90) FROM slice GROUP BY name"


@pytest.fixture
def requests(sea):
    return sea.record("known_times", "requests", 20, 30)


def extension(sea):
    (path,) = sea.prefix.glob("lib*/**/libseatrace_sqlite.so")
    return str(path)


def test_formats_keep_values_and_types(sea, requests):
    sql = """SELECT '=1+1' AS "=a", -5 AS b, 0.1 AS c, NULL AS d, x'00ff' AS e, 'x,"y"' || char(10) AS f,
             9007199254740993 AS g"""

    def output(style, text=sql):
        return sea.seactl("query", requests.name, text, "--format", style).stdout

    assert json.loads(output("json")) == [
        {"=a": "=1+1", "b": -5, "c": 0.1, "d": None, "e": "00ff", "f": 'x,"y"\n', "g": 9007199254740993}
    ]
    assert list(csv.reader(io.StringIO(output("csv")))) == [
        ["'=a", *"bcdefg"],
        ["'=1+1", "-5", "0.1", "", "00ff", 'x,"y"\n', "9007199254740993"],
    ]
    assert output("table", "SELECT 'a' AS name, 100 AS n").splitlines() == ["name    n", "a     100"]
    assert (output("json", "SELECT 1 AS n WHERE 0"), output("csv", "SELECT 1 AS n WHERE 0")) == ("[]\n", "n\n")
    saved = "\ufeffSELECT count(*)\r\nFROM slice;\r\n\r\n"
    assert sea.seactl("query", requests.name, "-", input=saved).stdout == "300\n"


def test_percentile(sea, requests):
    durations = requests.column("SELECT dur FROM slice WHERE name = 'request'")
    (found,) = requests.rows("SELECT percentile(dur, 90), median(dur) FROM slice WHERE name = 'request'")
    expected = statistics.quantiles(durations, n=10, method="inclusive")[8], statistics.median(durations)
    assert found == pytest.approx(expected)
    assert requests.value("SELECT percentile(NULL, 50)") is None
    many = "WITH RECURSIVE n(i) AS (SELECT -300000 UNION ALL SELECT i + 1 FROM n WHERE i < 800000)"
    (found,) = requests.rows(f"{many} SELECT percentile(i, 10), percentile(i, 99) FROM n")
    assert found == pytest.approx((-190000, 789000), rel=0.01)
    assert "from 0 to 100" in sea.refusal("query", requests.name, "SELECT percentile(dur, 101) FROM slice")
    assert "take numbers" in sea.refusal("query", requests.name, "SELECT median(name) FROM slice")


def test_a_message_points_at_the_mistake(sea, requests):
    message = sea.refusal("query", requests.name, "SELECT name,\n  duration FROM slice")
    assert "no such column: duration, at line 2, column 3" in message and "slice has id, ts, dur" in message
    assert "column 21: FORM slice" in sea.refusal("query", requests.name, "SELECT name AS naïf FORM slice")
    assert "no such table: slices" in sea.refusal("query", requests.name, "SELECT * FROM slices")


def test_a_query_changes_nothing(sea, requests):
    before = {path: path.read_bytes() for path in sea.folder.iterdir()}
    for sql in ["DELETE FROM slice", "UPDATE process SET name = 'x'", "DROP TABLE chunk", "PRAGMA user_version = 9"]:
        assert "cannot change a session" in sea.refusal("query", requests.name, sql)
    for sql in ["ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'", "PRAGMA journal_mode = WAL"]:
        sea.refusal("query", requests.name, sql)
    assert {path: path.read_bytes() for path in sea.folder.iterdir()} == before


def test_constraints_skip_chunks_and_lose_no_rows(sea):
    """The first thread's chunks are damaged, so a query that decodes one of them fails."""
    session = sea.record("known_times", "two_crowds")
    ((utid, tid, start),) = session.rows("SELECT utid, tid, min(ts) FROM slice WHERE name = 'second'")
    for loose in ["name = 'SECOND' COLLATE NOCASE", f"tid = '{tid}'", f"utid IN ({utid}.0, 'x')", "name > 'g'"]:
        assert session.value(f"SELECT count(*) FROM slice WHERE {loose}") == 40000
    assert session.value("SELECT count(*) FROM slice WHERE name IN ('first', 'second', NULL)") == 80000
    track = session.value("SELECT track_id FROM slice WHERE name = 'first' LIMIT 1")
    with closing(sqlite3.connect(session.name)) as db, db:
        db.execute("UPDATE chunk SET data = x'ff' WHERE first_id >> 40 = ?", [track])

    assert "damaged" in sea.refusal("query", session.name, "SELECT count(*) FROM slice")
    names = ["name = 'second'", "name IN ('second', 'third')", "name GLOB 's*'", "name LIKE 'SEC%'"]
    for condition in [*names, f"tid = {tid}", f"utid IN (SELECT {utid})", f"ts >= {start}"]:
        assert session.value(f"SELECT count(*) FROM slice WHERE {condition}") == 40000
    for condition in ["pid = 1", "upid = 99", "domain = 'other'"]:
        assert session.value(f"SELECT count(*) FROM slice WHERE {condition}") == 0
    assert sea.json("report", session.name, "--thread", tid)["rows"][0]["count"] == 40000


def test_a_running_session_answers(sea, daemon):
    session = sea.start()
    program = sea.launch("known_times", "unfinished").reach("open")
    wait_until(lambda: session.value("SELECT count(*) FROM slice WHERE name = 'part'") == 5, "the parts are stored")
    assert session.column("SELECT incomplete FROM slice WHERE name = 'job' ORDER BY id") == [None, "end"]
    program.finish()
    assert session.stop().column("SELECT count(*) FROM slice") == [7]


@pytest.mark.unsanitized
def test_the_extension_gives_python_the_same_tables(sea, requests):
    with closing(sqlite3.connect(f"file:{requests.name}?mode=ro", uri=True)) as db:
        db.enable_load_extension(True)
        db.load_extension(extension(sea))
        for sql in [BY_NAME, "SELECT s.id, value FROM slice s JOIN arg ON event_id = s.id WHERE key = 'user'"]:
            assert db.execute(sql).fetchall() == requests.rows(sql) != []
    with closing(sqlite3.connect(":memory:")) as db:
        db.enable_load_extension(True)
        with pytest.raises(sqlite3.OperationalError, match="open a .seadb file first"):
            db.load_extension(extension(sea))


@pytest.mark.unsanitized
def test_the_extension_loads_into_the_shell(sea, requests):
    if not shutil.which("sqlite3"):
        missing("sqlite3")
    shown = sea.run("sqlite3", "-readonly", "-tabs", requests.name, f".load {extension(sea)}", BY_NAME).stdout
    assert shown == sea.seactl("query", requests.name, BY_NAME).stdout != ""


@pytest.mark.parametrize("value", ["'WORK' COLLATE NOCASE", "'work  ' COLLATE RTRIM", "'WORK'", "'wor' COLLATE NOCASE"])
def test_a_collation_in_a_subquery_finds_what_it_finds_in_a_plain_table(sea, value):
    session = sea.record("basic", "count", 10)
    plain = "WITH plain AS MATERIALIZED (SELECT name FROM slice)"
    counts = [session.value(f"{plain} SELECT count(*) FROM {table} WHERE name IN (SELECT {value})") for table in ("slice", "plain")]
    assert counts == [10 if value.startswith(("'WORK' C", "'work ")) else 0] * 2


def test_the_end_of_a_slice_is_less_than_any_text_as_in_sqlite(sea, requests):
    def count(where):
        return sea.json("query", requests.name, f"SELECT count(*) AS n FROM slice WHERE {where}")[0]["n"]

    assert count("ts + dur > '5'") == 0 and count("ts + dur < '5'") == count("ts > '5'") == count("1") > 0
