"""Deaths, full disks and confusing identities."""

import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from harness import Session, wait_until

SUMMARY = "SELECT name, incomplete, count(*) FROM slice GROUP BY 1, 2"


def assert_sound(path):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("number", [0, signal.SIGKILL, signal.SIGSEGV])
def test_a_program_that_dies_loses_nothing(sea, number):
    no_core = lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    session = sea.record("lives", "dies", int(number), status=128 + number if number else 0, preexec_fn=no_core)
    assert session.rows(SUMMARY) == [("open", "end", 1), ("work", None, 100_000)]


def test_an_idle_programs_events_are_stored_without_its_help(sea, daemon):
    session = sea.start()
    sea.launch("basic", "three_deep").reach("deep")
    wait_until(lambda: session.value("SELECT count(*) FROM slice") == 3, "the events are stored")
    assert session.stop().column("SELECT incomplete FROM slice") == ["end"] * 3


@pytest.mark.parametrize("delay", [0, 0.37, 1.21])
def test_a_killed_daemon_leaves_a_sound_session_that_is_marked_interrupted(sea, daemon, delay):
    session = sea.start()
    sea.launch("basic", "forever", 200).reach("running")
    newest = [0]

    def keeps_up():
        """A slow disk may hold up any commit."""
        ts = session.value("SELECT max(ts) FROM slice") or 0
        before, newest[0] = newest[0], ts
        return 0 < ts - before < 0.6e9 and time.monotonic_ns() - ts < 0.4e9

    wait_until(keeps_up, "two commits follow each other so closely that a death loses less than a second", timeout=30)
    time.sleep(delay)
    committed = session.info()["events"]
    daemon.stop(signal.SIGKILL)
    file = Session(sea, sea.state_dir / "test.seadb")
    assert_sound(file.name)
    info = file.info()
    assert info["state"] == "interrupted" and info["has_uncounted_loss"]
    assert info["events"] >= committed
    assert file.value("SELECT sum(2 - (incomplete IS NOT NULL)) FROM slice") == info["events"]

    sea.start_daemon()
    assert [(each["state"], each["events"]) for each in sea.json("list")] == [("interrupted", info["events"])]
    assert [path.name for path in sea.state_dir.iterdir()] == ["test.seadb"]
    assert session.column("SELECT reason FROM loss WHERE events IS NULL") == ["interrupted"]


def fill(sea, session, **options):
    wait_until(lambda: sea.launch("basic", "trees", 500_000, **options).finish() and not sea.json("status")["sessions"], "the session ends")
    return next(each for each in sea.json("list") if each["name"] == session.name)


@pytest.mark.root
def test_a_full_disk_ends_the_session_cleanly(sea):
    sea.state_dir.mkdir()
    daemon = sea.start_daemon(wrapper=("unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=4m none state && exec "$@"', "sh"))
    ended = fill(sea, sea.start())
    assert (ended["state"], ended["stop_reason"]) == ("complete", "the disk is full")
    sea.run("cp", f"/proc/{daemon.pid}/root{ended['path']}", "copy.seadb")
    assert_sound(sea.folder / "copy.seadb")
    assert Session(sea, "copy.seadb").value("SELECT count(*) FROM slice") >= ended["events"] // 2 > 0


def test_a_write_that_fails_ends_the_session_and_keeps_what_was_stored(sea):
    sea.start_daemon(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    session = sea.start()
    sea.launch("basic", "count", 10).finish()
    wait_until(lambda: session.info()["events"], "the session commits")
    ended = fill(sea, session)
    assert ended["state"] == "interrupted" and "cannot write" in ended["stop_reason"]
    assert_sound(ended["path"])
    assert session.value("SELECT count(*) FROM slice WHERE name = 'work'") == 10


@pytest.mark.root
def test_a_quota_ends_the_session_and_refuses_the_next(sea):
    sea.start_daemon("[quotas]\ndisk = 1M\n")
    ended = fill(sea, sea.start(user=12345), user=12345)
    assert ended["state"] == "complete" and "quota" in ended["stop_reason"]
    assert Session(sea, "test").value("SELECT count(*) FROM slice") > 0
    assert "seactl rm" in sea.refusal("start", user=12345)
    sea.seactl("rm", "test", user=12345)
    sea.seactl("start", user=12345)


@pytest.mark.root
@pytest.mark.unsanitized
def test_a_reused_pid_is_another_process(sea):
    twice = 'for count in 1 2; do echo 99 > /proc/sys/kernel/ns_last_pid; "$0" count $count; done; true'
    sea.run("unshare", "-pf", "--mount-proc", "seactl", "record", "-o", "twice.seadb", "--", "sh", "-c", twice, sea.program("basic"))
    session = Session(sea, "twice.seadb")
    assert session.rows("SELECT pid, count(*) FROM slice GROUP BY upid ORDER BY min(ts)") == [(100, 1), (100, 2)]
    apart = "select count(*) from slice s join thread_track k on k.id = track_id join thread using (utid) group by upid order by 1"
    assert session.perfetto(apart) == [[(1,), (2,)]]


@pytest.mark.root
@pytest.mark.unsanitized
def test_two_containers_that_are_both_pid_1_get_the_hosts_numbers(sea, daemon):
    session = sea.start()
    command = ["seactl", "run", "--", "unshare", "-pf", sea.program("lives"), "one_thread"]
    containers = [sea.spawn(*command).reach("ready") for _ in range(2)]
    wait_until(lambda: session.value("SELECT count(*) FROM slice") == 2, "both are stored")
    pids = [int(open(f"/proc/{each.pid}/task/{each.pid}/children").read()) for each in containers]
    tids = [max(map(int, sea.run("ls", f"/proc/{pid}/task").stdout.split()), key=lambda tid: tid != pid) for pid in pids]
    rows = "SELECT p.pid, ns_pid, tid, ns_tid FROM thread JOIN process p USING (upid)"
    assert session.stop().rows(rows) == [(pid, 1, tid, 2) for pid, tid in zip(pids, tids)]


@pytest.mark.unsanitized
def test_a_stepped_wall_clock_moves_no_event(sea):
    session = sea.record("basic", "clock_readings", 1000, env={"LD_PRELOAD": str(sea.program("stepping_clock.so"))})
    readings = [tuple(map(int, line.split())) for line in session.output.splitlines()]
    stamps = session.column("SELECT ts FROM slice WHERE name = 'stamp'")
    assert len(stamps) == len(readings) and all(before - 2000 <= ts <= after + 2000 for ts, (before, after) in zip(stamps, readings))
    assert 10**9 <= session.info()["duration_ns"] < 600 * 10**9
