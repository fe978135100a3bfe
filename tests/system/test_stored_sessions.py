"""Sessions that released versions stored must read the same for ever. Never record these files again: add new ones,
with tests/tools/store_sessions.py. Each query names its columns, as later releases may add more."""

import json
import shutil

import pytest
from harness import TESTS, Session

STORED = TESTS / "system/stored"
SESSIONS = sorted(STORED.glob("*.seadb"))
# The tables of every released format.
TABLES = """slice instant counter arg flow heap sched thread_state slice_state kernel_event process thread track loss stall
            ledger diagnostic stack symbol jit_method call_path meta""".split()


def expected_rows(path):
    return json.loads(path.with_suffix(".json").read_text())


@pytest.mark.parametrize("path", SESSIONS, ids=lambda path: path.stem)
def test_a_stored_session_gives_the_rows_that_it_gave_then(sea, path):
    session = Session(sea, shutil.copy(path, sea.folder))
    for sql, rows in expected_rows(path).items():
        assert sorted(sea.seactl("query", session.name, sql).stdout.splitlines()) == rows, sql
    assert session.info()["state"] == ("interrupted" if "interrupted" in path.stem else "complete")
    if "aggregate" in path.stem:
        reported = {row["name"]: row["count"] for row in sea.json("report", session.name)["rows"]}
        assert reported == {"request": 10, "long": 10, "small": 210, "tiny": 10, "idle": 10}
        return
    on_threads = session.value("SELECT count(*) FROM slice WHERE kind = 'task' AND domain = 'test'")
    events = json.loads(session.export().read_text())["traceEvents"]
    assert sum(event["ph"] == "X" and event["cat"] == "test" for event in events) == on_threads


def test_no_table_is_empty_in_every_stored_session():
    filled = {sql.split()[-1] for path in SESSIONS for sql, rows in expected_rows(path).items() if rows}
    assert set(TABLES) - filled == set()
