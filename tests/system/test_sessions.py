"""What a session takes in: processes, domains, and tasks that were open before it."""

import sqlite3

import pytest
from harness import Session, wait_until

NESTING = """SELECT s.name, s.depth, p.name, s.incomplete FROM slice s LEFT JOIN slice p ON p.id = s.parent_id
             ORDER BY s.id"""


def states(sea):
    return {process["pid"]: process["sessions"] for process in sea.json("status")["processes"]}


def test_a_session_started_three_tasks_deep_gets_depths_and_parents(sea, daemon):
    program = sea.launch("basic", "three_deep").reach("deep")
    assert "1 process connected" in sea.seactl("start", "test").stdout
    program.finish()
    session = Session(sea, "test").stop()
    assert session.rows(NESTING) == [
        ("outer", 0, None, "begin"),
        ("middle", 1, "outer", "begin"),
        ("inner", 2, "middle", "begin"),
        ("leaf", 3, "inner", None),
        ("sibling", 2, "middle", None),
    ]
    assert session.value("SELECT min(ts) FROM slice") == session.info()["start_ts"]
    depths = [("outer", 0), ("middle", 1), ("inner", 2), ("leaf", 3), ("sibling", 2)]
    assert session.perfetto("select name, depth from slice order by ts, depth") == [depths]


def test_a_thread_that_is_silent_throughout_still_shows_its_tasks(sea, daemon):
    sea.launch("basic", "three_deep").reach("deep")
    session = sea.start().stop()
    assert session.rows("SELECT name, depth, incomplete FROM slice") == [
        ("outer", 0, "both"),
        ("middle", 1, "both"),
        ("inner", 2, "both"),
    ]


def test_overlapping_sessions_are_independent(sea, daemon):
    program = sea.launch("basic", "rounds", 4, 1000).reach("ready")
    first = sea.start("first")
    program.resume().reach("ready")
    second = sea.start("second")
    program.resume().reach("ready")
    first.stop()
    program.resume().reach("ready")
    program.resume().reach("done")
    second.stop()
    assert [each.value("SELECT count(*) FROM slice WHERE incomplete IS NULL") for each in (first, second)] == [2000, 3000]
    times = [set(each.column("SELECT ts FROM slice")) for each in (first, second)]
    assert len(times[0] & times[1]) == 1000


def test_a_process_that_no_session_matches_stays_idle(sea, daemon):
    wanted, other = (sea.launch("basic", "rounds", 1, 500_000).reach("ready") for _ in range(2))
    session = sea.start("test", "--pid", wanted.pid, "--overflow", "wait")
    for program in (wanted, other):
        program.resume().reach("done")
    assert states(sea) == {wanted.pid: 1, other.pid: 0}
    shared_kib = next(line for line in open(f"/proc/{other.pid}/status") if line.startswith("RssShmem")).split()[1]
    assert int(shared_kib) <= 128
    assert session.stop().rows("SELECT pid, count(*) FROM slice GROUP BY pid") == [(wanted.pid, 500_000)]


@pytest.mark.parametrize(("option", "value", "processes"), [
    ("--process", "bas*", 2),
    ("--process", "sh", 2),
    ("--process", "other", 0),
    ("--cgroup", "/", 2),
    ("--cgroup", "/no/such", 0),
    ("--unit", "no-such.service", 0),
])  # fmt: skip
def test_filters_follow_children(sea, daemon, option, value, processes):
    session = sea.start("test", option, value)
    sea.seactl("run", "--", "sh", "-c", '"$0" ping_pong 10; true', sea.program("basic"))
    assert session.stop().value("SELECT count(DISTINCT pid) FROM slice") == processes


def test_each_session_has_its_own_domains(sea, daemon):
    program = sea.launch("basic", "two_domains").reach("ready")
    narrow, wide = sea.start("narrow", "--domain", "t*"), sea.start("wide")
    program.finish()
    shape = "SELECT name, depth, count(*) FROM slice GROUP BY 1, 2"
    assert narrow.stop().rows(shape) == [("within", 0, 1000)]
    assert wide.stop().rows(shape) == [("around", 0, 1000), ("within", 1, 1000)]
    assert narrow.info()["ledger"]["filtered"] == 2000


def test_a_domain_that_no_session_wants_is_not_even_written(sea, daemon):
    program = sea.launch("basic", "two_domains").reach("ready")
    session = sea.start("test", "--domain", "test")
    wait_until(lambda: session.info()["end_ts"] - session.info()["start_ts"] > 10**8, "the session commits")
    program.finish()
    assert session.stop().info()["ledger"]["emitted"] == 2000


@pytest.mark.parametrize(("option", "value"), [("--duration", "200ms"), ("--max-size", "300K")])
def test_a_limit_stops_the_session(sea, daemon, option, value):
    sea.launch("basic", "forever", 5000).reach("running")
    session = sea.start("test", option, value)
    wait_until(lambda: not sea.json("status")["sessions"], "the session stops")
    assert option in sea.seactl("stop", "test").stderr
    info = session.info()
    assert info["state"] == "complete" and option in info["stop_reason"]
    assert info["duration_ns"] >= 2 * 10**8 if option == "--duration" else 150_000 < info["size_bytes"] < 1_000_000


def test_a_running_session_can_be_read_and_stopped_under_a_reader(sea, daemon):
    session = sea.start()
    sea.launch("basic", "count", 100).finish()
    wait_until(lambda: session.value("SELECT count(*) FROM slice") == 100, "the session commits")
    assert session.info()["state"] == "recording"
    reader = sqlite3.connect(sea.state_dir / "test.seadb")
    reader.execute("BEGIN").execute("SELECT * FROM meta").fetchall()
    assert session.stop().info()["state"] == "complete"
    reader.close()
    wait_until(lambda: [path.name for path in sea.state_dir.iterdir()] == ["test.seadb"], "it is one plain file")


def test_stopping_the_daemon_completes_its_sessions_and_a_new_one_lists_them(sea, daemon):
    sea.start()
    sea.launch("basic", "rounds", 1, 100).reach("ready").resume().reach("done")
    assert daemon.stop() == 0
    sea.start_daemon()
    assert [(each["name"], each["state"], each["events"]) for each in sea.json("list")] == [("test", "complete", 200)]
    assert sea.json("rm", "test")["name"] == "test"
    assert sea.json("list") == [] and not list(sea.state_dir.iterdir())


def test_processes_and_threads_are_described(sea):
    session = sea.record("basic", "count", 1, env={"SLURM_PROCID": "7"})
    assert session.rows("SELECT name, cmdline, rank FROM process") == [("basic", f"{sea.program('basic')} count 1", 7)]
    assert session.rows("SELECT name, tid = pid FROM thread") == [("basic", 1)]
