"""--with locks."""

import pytest
from adapting import compile_program, record

pytestmark = pytest.mark.unsanitized  # the program has no sanitizer's runtime


def test_each_wait_has_its_site_and_its_holder_and_uncontended_locks_store_nothing(sea):
    session = record(sea, "--with locks", compile_program(sea, "g++", "contend.cpp", "-O2"))
    rows = [row for row in sea.json("report", session.name, "--locks")["rows"] if row["site"].startswith("serve")]
    assert sorted(row["name"] for row in rows) == ["condition variable", "mutex", "read lock", "semaphore", "write lock"]
    for row in rows:
        assert (row["waits"], row["contended"], row["holder_thread"]) == (1, 1, "janitor") and row["total_ns"] >= 2e7
        assert row["holder"].startswith("sweep") or row["name"] == "condition variable"
    assert session.value("SELECT count(*) FROM arg WHERE key = 'cancelled'") in (2, 3)
    assert session.value("SELECT (SELECT count(*) FROM slice) + count(*) FROM instant") < 20 and session.diagnostics() == {}
    wait = session.value("SELECT id FROM slice WHERE name = 'mutex' ORDER BY ts LIMIT 1")
    assert "janitor" in sea.seactl("report", session.name, "--path", wait).stdout
