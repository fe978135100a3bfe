"""Threads with a few events in each commit. Their chunks stay open, in the session's tail."""

import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import Session, wait_until
from viewing import Viewer

THREADS, STEPS = 200, 4
SLICES = "SELECT name, count(*), count(incomplete), count(DISTINCT id), count(parent_id) FROM slice GROUP BY 1"


def after(steps):
    return [("main", THREADS, THREADS, THREADS, 0), ("step", THREADS * steps, 0, THREADS * steps, THREADS * steps)]


def take_steps(sea, session):
    """Yields after each step's commit, and leaves the threads running."""
    program = sea.launch("growth", "steps", THREADS, STEPS)
    for step in range(1, STEPS + 1):
        (program.resume() if step > 1 else program).reach("stepped")
        wait_until(lambda: session.rows(SLICES) == after(step), f"step {step} is committed")
        yield step


def stored(path, sql):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchone()[0]


def assert_is_plain(path):
    assert stored(path, "SELECT count(*) FROM chunk") == THREADS
    assert stored(path, "SELECT count(*) FROM sqlite_schema WHERE name = 'tail'") == 0
    assert stored(path, "SELECT value FROM meta WHERE key = 'required_features'") == 0


@pytest.mark.parametrize("options", [(), ("--ring", "16M", "--trigger", "never")])
def test_a_quiet_thread_gets_one_chunk_and_every_reader_sees_it_grow(sea, daemon, options):
    session = sea.start("test", *options)
    with Viewer(session) as viewer:
        for step in take_steps(sea, session):
            drawn = lambda: sum(mark["count"] for mark in viewer.picture() if mark["name"] == "step")
            wait_until(lambda: drawn() == THREADS * step, "the viewer follows")
    path = session.info()["path"]
    is_ring = bool(options)  # whose epoch may have ended, on a slow machine
    assert is_ring or stored(path, "SELECT count(*) FROM chunk") == 0
    assert {row["name"]: row["count"] for row in sea.json("report", "test")["rows"]}["step"] == THREADS * STEPS
    assert session.perfetto("SELECT count(*) FROM slice WHERE name = 'step'") == [[(THREADS * STEPS,)]]
    copy = session.export(".seadb")
    sea.seactl("snapshot", "saved")
    for finished in (Session(sea, str(copy)), Session(sea, "saved")):
        assert finished.rows(SLICES) == after(STEPS)
        if not is_ring:
            assert_is_plain(finished.info()["path"])


def test_a_crash_keeps_the_open_chunks(sea, daemon):
    session = sea.start()
    path = session.info()["path"]
    list(take_steps(sea, session))
    daemon.stop(signal.SIGKILL)
    for name in ("crashed", "damaged"):
        for suffix in ("", "-wal"):
            shutil.copy(path + suffix, sea.folder / f"{name}.seadb{suffix}")
    assert Session(sea, str(sea.folder / "crashed.seadb")).rows(SLICES) == after(STEPS)

    with closing(sqlite3.connect(sea.folder / "damaged.seadb")) as db, db:
        db.execute("UPDATE tail SET data = substr(data, 1, length(data) - 1)")
    assert "is damaged" in sea.refusal("query", sea.folder / "damaged.seadb", SLICES)

    sea.start_daemon()
    assert session.rows(SLICES) == after(STEPS)
    assert_is_plain(path)
