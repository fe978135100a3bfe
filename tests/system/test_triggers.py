"""--trigger."""

import platform
import re
import signal

import pytest
from harness import USUAL_TIMEOUT, Session, wait_until
from test_ring import LEDGER, ask, meta, names

HIT = "(SELECT value FROM meta WHERE key = 'trigger_event_id')"


def snapshots(sea, of="flight"):
    return [Session(sea, name) for name in sorted(names(sea)) if name.startswith(f"{of}-")]


@pytest.mark.parametrize("tasks", [100_000, pytest.param(10_000_000, marks=pytest.mark.unsanitized)])
def test_one_slow_task_among_millions_is_saved_with_its_surroundings(sea, daemon, tasks):
    # The limit is high so that no task meets it by being preempted.
    ring = sea.start("flight", "--ring", "1M", "--trigger", "decode>1s", "--overflow", "wait")
    sea.launch("flight", "one_slow", tasks).finish()
    ring.stop()
    (saved,) = snapshots(sea)
    assert saved.info()["stop_reason"] == "trigger decode>1s"
    planted = f"SELECT ts, dur FROM slice JOIN arg ON event_id = id WHERE key = 'planted' AND id = {HIT}"
    ((ts, dur),) = saved.rows(planted)
    assert (meta(saved, "trigger_ts"), meta(saved, "trigger_dur")) == (ts, dur)
    assert saved.column(f"SELECT name FROM slice WHERE parent_id = {HIT}") == ["inside"]
    assert saved.column("SELECT name FROM instant ORDER BY ts") == ["before", "after"]
    assert min(saved.rows(f"SELECT sum(ts < {ts}), sum(ts > {ts + dur}) FROM slice")[0]) > 10_000
    (emitted, stored, *_, evicted) = saved.rows(LEDGER)[0]
    assert emitted == stored + evicted
    if tasks > 1_000_000:
        assert evicted > 0 and ring.value("SELECT count(*) FROM instant") == 0, "the ring itself has moved on"
    assert meta(ring, "trigger_hits") == 1


def test_each_kind_of_trigger_finds_its_event(sea, daemon):
    value = "SELECT name, value FROM counter WHERE ts = (SELECT value FROM meta WHERE key = 'trigger_ts')"
    event = f"SELECT name FROM slice WHERE id = {HIT} UNION ALL SELECT name FROM instant WHERE id = {HIT}"
    cases = [
        ("timeout", event, ("timeout",), 1),
        ("task:push\\<*", event, ("push<int>::retry",), 1),
        (" push<int>::retry >= 0ns ", event, ("push<int>::retry",), 1),
        ("stut*", event, ("stutter",), 1),
        ("queue>90", value, ("queue", 91), 10),
        ("Counter:load>=0.98", value, ("load", 0.98), 3),
        ("balance<-45", value, ("balance", -46), 5),
    ]
    silent = ["marker:push", "task:timeout", "queue>100", "push>1h", "queue>1ms", "crash"]
    sessions = [sea.start(f"s{i}", "--trigger", case[0]) for i, case in enumerate(cases)]
    quiet = sea.start("quiet", *(f"--trigger={text}" for text in silent))
    sea.launch("flight", "signals").finish()
    for session, (_, sql, row, hits) in zip(sessions, cases):
        assert meta(session.stop(), "trigger_hits") == hits
        (saved,) = snapshots(sea, session.name)
        assert row in saved.rows(sql)
    quiet.stop()
    assert snapshots(sea, "quiet") == []


def test_snapshots_are_rate_limited_and_only_the_newest_stay(sea, daemon):
    limited = sea.start("limited", "--trigger", "alarm*", "--after", "1ms", "--trigger-interval", "1h")
    eager = sea.start(
        "eager", "--trigger", "alarm*", "--after=1ms", "--before=1ms", "--trigger-interval=1ms", "--trigger-keep=2"
    )
    program = sea.launch("flight", "on_request").reach("ready")
    seen = set()
    for number in range(3):
        ask(program, f"alarm{number}")
        seen |= wait_until(lambda: {each.name for each in snapshots(sea, "eager")} - seen, "it is saved")
    limited.stop(), eager.stop()
    assert [each.column("SELECT name FROM slice") for each in snapshots(sea, "eager")] == [["alarm1"], ["alarm2"]]
    (saved,) = snapshots(sea, "limited")
    assert saved.value(f"SELECT name FROM slice WHERE id = {HIT}") == "alarm0"
    assert meta(limited, "trigger_hits") == 3


def test_a_snapshot_waits_for_the_time_after(sea, daemon):
    sea.start("flight", "--trigger", "alarm", "--after", "900ms")
    ask(sea.launch("flight", "on_request").reach("ready"), "alarm")
    (saved,) = wait_until(lambda: snapshots(sea), "it is saved")
    assert meta(saved, "end_ts") >= meta(saved, "trigger_ts") + 900_000_000


def test_a_task_that_hangs_is_saved_while_it_does(sea, daemon):
    ring = sea.start("flight", "--ring", "500ms", "--trigger", "doomed>10ms", "--after", "1ms")
    sea.launch("flight", "dies", 0).reach("alive")
    (saved,) = wait_until(lambda: snapshots(sea), "it is saved")
    assert saved.rows(f"SELECT name, incomplete, dur > 3e9 FROM slice WHERE id = {HIT}") == [("doomed", "end", 1)]
    assert wait_until(lambda: meta(ring, "end_ts") > meta(saved, "end_ts"), "it goes on")
    assert meta(ring, "trigger_hits") == 1


@pytest.mark.parametrize(
    "number, cause", [(signal.SIGABRT, "Aborted"), (signal.SIGKILL, "Killed"), (signal.SIGTERM, None), (0, None)]
)
def test_a_crash_saves_the_last_events(sea, daemon, number, cause):
    ring = sea.start("flight", "--trigger", "crash", "--after", "1ms")
    program = sea.launch("flight", "dies", int(number)).reach("alive")
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    program.resume()  # and not collected, so that every kernel can tell how it ended
    wait_until(lambda: not sea.json("status")["processes"], "it has ended")
    ring.stop()
    reasons = [saved.info()["stop_reason"] for saved in snapshots(sea)]
    assert reasons == ([f"trigger crash of process {program.pid}: {cause}"] if cause else [])
    for saved in snapshots(sea):
        assert saved.column("SELECT name FROM instant") == ["last words"]
        assert saved.rows("SELECT name, incomplete FROM slice WHERE depth = 0") == [("doomed", "end")]


UNKNOWN = "process {} ended, and the system does not say how"


def test_a_crash_is_seen_after_the_parent_has_collected_the_process(sea, daemon):
    ring = sea.start("flight", "--trigger", "crash", "--after", "1ms")
    program = sea.launch("flight", "dies", int(signal.SIGKILL)).reach("alive")
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().wait()
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: snapshots(sea), "it is saved")
    ring.stop()
    (saved,) = snapshots(sea)
    crash = f"trigger crash of process {program.pid}: Killed"
    # Before Linux 6.15, only a daemon with privileges can tell how a collected process ended.
    is_old = [int(number) for number in re.findall(r"\d+", platform.release())[:2]] < [6, 15]
    assert saved.info()["stop_reason"] in ([crash, UNKNOWN.format(program.pid)] if is_old else [crash])
    assert saved.column("SELECT name FROM instant") == ["last words"]
    assert saved.rows("SELECT name, incomplete, count(*) FROM slice GROUP BY 1, 2") == [("doomed", "end", 1), ("step", None, 1000)]


@pytest.mark.unsanitized
@pytest.mark.parametrize("is_old_kernel", [False, True])
def test_forked_children_that_end_cleanly_are_no_crash(sea, is_old_kernel):
    daemon = sea.start_daemon(env={"LD_PRELOAD": str(sea.program("old_kernel.so"))} if is_old_kernel else None)
    ring = sea.start("flight", "--trigger", "crash", "--after", "1ms", "--trigger-keep", 1)
    worker = sea.launch("chaos", "obey", env=USUAL_TIMEOUT).reach("ready")
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    daemon.send_signal(signal.SIGSTOP)  # so that their parent collects them first
    worker.stdin.write(b"fffs")
    worker.reach("ready")
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: ring.value("SELECT count(*) FROM process") == 4 and len(sea.json("status")["processes"]) == 1, "they have left")
    assert ring.rows("SELECT value FROM meta WHERE key = 'trigger_hits'") == []
    daemon.send_signal(signal.SIGSTOP)
    worker.stop(signal.SIGKILL)
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: not sea.json("status")["processes"], "it has left")
    ring.stop()
    reasons = [saved.info()["stop_reason"] for saved in snapshots(sea)]
    unknown = ring.column("SELECT count FROM diagnostic WHERE what = 'unknown_end'")
    hits = ring.column("SELECT value FROM meta WHERE key = 'trigger_hits'")
    if is_old_kernel:  # the children's ends have neither held this snapshot off, nor taken its one place
        assert (reasons, unknown, hits) == ([UNKNOWN.format(worker.pid)], [4], [])
    else:
        assert (reasons, unknown, hits) == ([f"trigger crash of process {worker.pid}: Killed"], [], [1])


@pytest.mark.unsanitized
def test_an_unknown_end_does_not_displace_a_crash(sea):
    daemon = sea.start_daemon(env={"LD_PRELOAD": str(sea.program("old_kernel.so"))})
    ring = sea.start("flight", "--trigger", "crash", "--after", "1ms", "--trigger-keep", 1, "--trigger-interval", "1ms")
    crashed, collected = (sea.launch("flight", "dies", int(signal.SIGKILL)).reach("alive") for _ in range(2))
    wait_until(lambda: len(sea.json("status")["processes"]) == 2, "they are connected")
    crashed.resume()
    wait_until(lambda: snapshots(sea), "the crash is saved")
    daemon.send_signal(signal.SIGSTOP)
    collected.resume().wait()
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: not sea.json("status")["processes"], "it has left")
    assert ring.stop().rows("SELECT what, count FROM diagnostic") == [("unknown_end", 1)]
    assert [saved.info()["stop_reason"] for saved in snapshots(sea)] == [f"trigger crash of process {crashed.pid}: Killed"]


@pytest.mark.parametrize("trigger, fires", [("own_line", True), ("own_l*<1s", True), ("own_line>1s", False), ("other", False)])
def test_a_task_that_is_named_by_its_function_fires_at_its_first_call(sea, daemon, trigger, fires):
    ring = sea.start("flight", "--trigger", trigger, "--after", "1ms")
    sea.launch("code", "function").finish()
    ring.stop()
    fired = "SELECT name FROM slice WHERE id = (SELECT value FROM meta WHERE key = 'trigger_event_id')"
    assert [saved.value(fired) for saved in snapshots(sea)] == ["own_line"] * fires


@pytest.mark.parametrize("is_snapshot", [True, False])
def test_a_thread_that_hung_before_the_start_is_seen_in_its_task(sea, daemon, is_snapshot):
    program = sea.launch("flight", "dies", 0).reach("alive")
    wait_until(lambda: sea.json("status")["processes"], "it is connected")
    session = sea.start("flight")
    tasks = "SELECT name, incomplete FROM slice"
    if is_snapshot:
        sea.seactl("snapshot", "copy")
        assert Session(sea, "copy").rows(tasks) == [("doomed", "both")]
    else:
        wait_until(lambda: session.rows(tasks) == [("doomed", "both")], "the live session has it")
    program.resume().wait()
    assert session.stop().rows(tasks) == [("doomed", "both")] and session.column("SELECT name FROM instant") == ["last words"]
    assert session.value("SELECT count(*) FROM thread") == 1 and session.diagnostics() == {}


def test_start_says_how_it_reads_a_trigger(sea, daemon):
    said = sea.seactl("start", "--trigger=decode>20", "--trigger=decode>20ms", "--trigger=live bytes>=1M").stderr
    assert "the counter decode is more than 20\n" in said and "a task decode takes more than 20" in said
    assert "live bytes is at least 1048576" in said
    assert "seactl start" in sea.refusal("record", "--trigger", "crash", "--", "true")


@pytest.mark.parametrize(
    "text, words",
    [
        ("decode>", "limit is missing"),
        (">20ms", "name is missing"),
        ("", "name is missing"),
        ("decode>20xs", "'20xs' is neither"),
        ("decode>nan", "'nan' is neither"),
        ("decode>>20ms", "'>>' is not a comparison"),
        ("queue!=3", "'!=' is not a comparison"),
        ("decode>20m", "minutes or mebibytes"),
        ("task:decode>20", "with its unit"),
        ("counter:queue>1s", "is a duration"),
        ("counter:queue", "needs a limit"),
        ("marker:tick>1ms", "no duration"),
        ("x" * 600, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_malformed_trigger_is_explained(sea, text, words):
    assert words in sea.refusal("start", "--trigger", text, status=2)
