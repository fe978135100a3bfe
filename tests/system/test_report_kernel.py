"""Reports of a session with the real kernel's events, traced as in test_kernel.py."""

import pytest
from test_kernel import record, tracefs  # noqa: F401

pytestmark = pytest.mark.root

STATES = """SELECT sum(t.dur * (state = 'running')), sum(t.dur * (state = 'runnable')),
                   sum(t.dur * (state NOT LIKE 'runn%'))
            FROM slice s JOIN slice_state t ON t.slice_id = s.id WHERE s.name = '{}'"""


def test_rows_split_by_state_and_the_path_follows_wakeups(sea):
    session = record(sea, sea.program("known_times"), "questions")
    rows = sea.json("report", session.name)["rows"]
    assert {row["name"] for row in rows} == {"ask", "answer"}
    for row in rows:
        states = row["running_ns"], row["runnable_ns"], row["blocked_ns"]
        assert [states] == session.rows(STATES.replace("{}", row["name"])) and row["blocked_ns"] > 0

    # On a loaded machine the answer to one question may be there before the asker sleeps.
    followed = 0
    for ask in sea.json("report", session.name, "--slowest", "ask")["rows"]:
        path = sea.json("report", session.name, "--path", ask["id"])["rows"]
        assert sum(step["time_ns"] for step in path) == ask["dur_ns"]
        if any(step["name"] == "answer" and step["pid"] != ask["pid"] for step in path):
            assert (path[-1]["name"], path[-1]["via"]) == ("ask", "wakeup")
            followed += 1
    assert followed
