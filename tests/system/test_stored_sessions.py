"""Sessions that released versions stored must read the same for ever. Never record these files again: add new ones."""

import json
import shutil

import pytest
from harness import TESTS, Session


@pytest.mark.parametrize("path", sorted((TESTS / "system/stored").glob("*.seadb")), ids=lambda path: path.stem)
def test_a_stored_session_gives_the_rows_that_it_gave_then(sea, path):
    session = Session(sea, shutil.copy(path, sea.folder))
    expected = json.loads(path.with_suffix(".json").read_text())
    for sql, rows in expected.items():
        assert rows and sorted(sea.seactl("query", session.name, sql).stdout.splitlines()) == rows
    assert session.info()["state"] == "complete"
    on_threads = session.value("SELECT count(*) FROM slice WHERE kind = 'task'")
    assert sum(event["ph"] == "X" and event["cat"] == "test" for event in json.loads(session.export().read_text())["traceEvents"]) == on_threads
