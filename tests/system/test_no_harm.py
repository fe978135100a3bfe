"""Whatever the traced program or the daemon does, the program runs as it would have."""

import os
import signal
import time

import pytest
from harness import USUAL_TIMEOUT, Session, wait_until
from sampling import descendant

BY_PROCESS = "SELECT group_concat(name) FROM (SELECT * FROM slice ORDER BY ts) GROUP BY upid ORDER BY min(ts)"


def connected(sea):
    return [process["pid"] for process in sea.json("status")["processes"]]


@pytest.mark.unsanitized
def test_each_child_forked_among_busy_threads_is_a_process_of_its_own(sea):
    session = sea.record("lives", "forks", 100)
    children = """SELECT count(DISTINCT s.upid), count(*) FROM slice s JOIN slice p ON p.id = s.parent_id
                  WHERE s.name = 'in child' AND p.name = 'around' AND p.incomplete = 'begin' AND s.tid = s.pid"""
    assert session.rows(children) == [(100, 100)]
    assert session.rows("SELECT count(DISTINCT upid), count(*) FROM slice WHERE name LIKE 'busy%'") == [(1, int(session.output))]
    assert session.info()["lost"] == 0


def test_vfork(sea):
    assert sea.record("lives", "vforks").column(BY_PROCESS) == ["before,after", "after exec"]


def test_exec_starts_a_new_process_with_the_same_pid(sea):
    session = sea.record("lives", "execs")
    before, after = session.rows("SELECT pid, upid, ts, ts + dur, incomplete FROM slice ORDER BY ts")
    assert before[0] == after[0] and before[1] != after[1] and before[3] <= after[2] and before[4] == "end"
    assert session.perfetto("select count(distinct upid) from slice s join thread_track k on k.id = track_id join thread using (utid)") == [[(2,)]]


def test_a_pid_filter_follows_a_program_that_becomes_a_daemon(sea, daemon):
    program = sea.launch("lives", "daemonizes").reach("ready")
    session = sea.start("test", "--pid", program.pid)
    program.finish()
    assert session.stop().column(BY_PROCESS) == ["as daemon"]


@pytest.mark.root
def test_dropping_privileges(sea):
    session = sea.record("lives", "drops_privileges")
    assert session.column(BY_PROCESS) == ["as root,as user", "in child"]
    assert session.column("SELECT uid FROM process") == [0, 12345]


def test_descriptors_that_the_program_reuses_are_left_alone_and_tracing_goes_on(sea, daemon):
    first = sea.start("first")
    program = sea.launch("hardships", "reuses_descriptors").reach("restart")
    assert first.stop().rows("SELECT name, count(*) FROM slice GROUP BY name") == [("before", 1), ("same daemon", 100_000)]
    assert first.value("SELECT count(DISTINCT upid) FROM slice") == 1
    daemon.stop()
    sea.start_daemon()
    program.resume().reach("found")
    second = sea.start("second")
    program.finish()
    assert second.stop().rows("SELECT name, count(*) FROM slice GROUP BY name") == [("new daemon", 100)]


@pytest.mark.unsanitized
def test_an_event_from_a_signal_handler_is_stored(sea):
    session = sea.record("hardships", "interrupted")
    tasks, markers = map(int, session.output.split())
    assert session.rows("SELECT count(*), max(depth), max(incomplete) FROM slice") == [(tasks, 0, None)]
    assert session.rows("SELECT count(*), count(DISTINCT track_id) FROM instant") == [(markers, 2)]
    assert session.info()["lost"] == 0 and session.value("SELECT count(*) FROM thread") == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize("stack", ["same_stack", "own_stack"])
def test_events_of_handlers_that_interrupt_one_another_are_all_stored(sea, stack):
    session = sea.record("signals", "nests", stack)
    own, in_handlers = map(int, session.output.split())
    assert session.rows("SELECT name, count(*), max(incomplete) FROM slice GROUP BY name") == [("in handler", in_handlers, None), ("work", own, None)]
    assert session.value("SELECT count(DISTINCT track_id) FROM slice") == 3 and session.value("SELECT count(*) FROM thread") == 1
    assert session.info()["lost"] == 0 and session.diagnostics() == {}


@pytest.mark.unsanitized
@pytest.mark.parametrize("stack", ["same_stack", "own_stack"])
def test_a_jump_out_of_a_handler_costs_at_most_the_interrupted_event(sea, stack):
    session = sea.record("signals", "jumps", stack)
    slices = "SELECT s.name, p.name, count(*), max(s.incomplete) FROM slice s LEFT JOIN slice p ON p.id = s.parent_id GROUP BY 1, 2"
    assert session.rows(slices) == [("around", None, 1, None), ("between", "around", 3000, None), ("event", "around", 1, None)]
    assert session.info()["lost"] == 0 and list(session.diagnostics()) == ["abandoned_call"]


@pytest.mark.unsanitized
def test_a_jump_from_far_down_the_stack_keeps_the_nesting(sea):
    session = sea.record("signals", "jumps_far")
    assert session.rows("SELECT name, depth, count(*), max(incomplete) FROM slice GROUP BY 1, 2") == [("after", 1, 2, None), ("around", 0, 2, None)]
    assert session.diagnostics() == {"abandoned_call": 2}


@pytest.mark.unsanitized
@pytest.mark.parametrize("stacks", ["heap", "local", "local,thread", "disarmed,local", "disarmed,thread"])
def test_a_call_that_a_handler_suspends_for_another_stack_is_not_taken_for_left(sea, stacks):
    session = sea.record("signals", "suspends", stacks)
    slices = "SELECT name, count(*), max(incomplete), max(depth) FROM slice GROUP BY name"
    assert session.rows(slices) == [("meanwhile", 1000, None, 0), ("suspended", 2, None, 0)]
    assert session.info()["lost"] == 0 and session.diagnostics() == {}


@pytest.mark.unsanitized
def test_every_event_of_green_threads_that_a_timer_preempts_is_stored(sea):
    session = sea.record("signals", "preempts")
    ledger = session.info()["ledger"]
    assert ledger["stored"] == ledger["emitted"] == int(session.output) + 4 and session.diagnostics() == {}


@pytest.mark.unsanitized
def test_a_child_forked_during_another_threads_first_call_runs_and_is_recorded(sea, daemon):
    session = sea.start()
    collector = sea.seactl("env").stdout
    daemon.send_signal(signal.SIGSTOP)
    sea.run("sh", "-c", f'{collector} exec "$0" forks', sea.program("first_call"), env=USUAL_TIMEOUT)
    daemon.send_signal(signal.SIGCONT)
    assert session.stop().column("SELECT name FROM slice ORDER BY name") == ["in child", "work"]


@pytest.mark.unsanitized
def test_events_from_inside_the_programs_own_malloc(sea):
    assert sea.record("own_malloc", "allocates").value("SELECT count(*) FROM slice WHERE name LIKE 'malloc 1_____'") == 10_000


def test_events_from_destructors_and_atexit(sea):
    session = sea.record("lives", "edges")
    assert session.rows("SELECT name, count(*), count(DISTINCT utid) FROM slice GROUP BY name") == [("in TLS destructor", 2, 1), ("in atexit", 1, 1)]


@pytest.mark.unsanitized
def test_a_library_that_emits_from_its_constructor_is_loaded_and_unloaded_1000_times(sea):
    session = sea.record("lives", "plugins", 1000, sea.program("instrumented.so"))
    assert session.rows("SELECT domain, name, count(*) FROM slice GROUP BY 1, 2") == [("plugin", "in plugin", 1000), ("test", "between", 1000)]


def resident_kib(pid):
    return int(next(line for line in open(f"/proc/{pid}/status") if line.startswith("VmRSS")).split()[1])


@pytest.mark.unsanitized
def test_100000_short_threads_reuse_their_rings(sea, daemon):
    session = sea.start("test", "--overflow", "wait", "--buffer-size", "64K")
    program = sea.launch("lives", "short_threads", 100_000).reach("warm")
    early = resident_kib(program.pid), resident_kib(daemon.pid)
    program.resume().reach("done")
    assert resident_kib(program.pid) - early[0] < 4 << 10 and resident_kib(daemon.pid) - early[1] < 40 << 10
    assert session.stop().rows("SELECT count(*), count(DISTINCT utid), max(incomplete) FROM slice") == [(100_000, 100_000, None)]


@pytest.mark.unsanitized
@pytest.mark.parametrize(("threads", "passing", "with_a_ring"), [(1000, 0, 1000), (1800, 2000, 3800), (2100, 0, 2048)])
def test_many_threads_at_once(sea, threads, passing, with_a_ring):
    session = sea.record("lives", "many_threads", threads, passing)
    assert session.value("SELECT count(*) FROM slice WHERE incomplete IS NULL") == with_a_ring
    assert session.value("SELECT coalesce(sum(events), 0) FROM loss WHERE reason = 'no_ring'") == 2 * (threads + passing - with_a_ring)


@pytest.mark.unsanitized
@pytest.mark.parametrize(("scenario", "reasons", "names"), [
    ("no_descriptors", ["no_connection", "no_connection"], ["fed"]),  # the parent tells of it, and later the child
    ("no_address_space", ["no_memory"], []),
    ("no_memfd", ["no_memory"], []),
])  # fmt: skip
def test_a_starved_collector_says_that_events_are_missing(sea, scenario, reasons, names):
    session = sea.record("hardships", scenario)
    assert session.rows("SELECT reason, events FROM loss") == [(reason, None) for reason in reasons]
    assert session.info()["has_uncounted_loss"] and session.column("SELECT DISTINCT name FROM slice") == names


@pytest.mark.unsanitized
@pytest.mark.parametrize("arguments", [(), ("limited",)])
def test_a_program_that_locks_its_future_memory_is_recorded_and_the_region_is_not_filled(sea, arguments):
    session = sea.record("hardships", "locks_memory", *arguments)
    assert session.value("SELECT count(*) FROM slice") == 10_000
    assert int(session.output) < 4 << 10  # KiB


def test_waiting_gives_up_on_a_stopped_daemon_and_counts_the_rest(sea, daemon):
    session = sea.start("test", "--overflow", "wait", "--buffer-size", "4K")
    program = sea.launch("basic", "rounds", 1, 100_000).reach("ready")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    ledger = session.stop().info()["ledger"]
    assert ledger["emitted"] == 200_000 and ledger["dropped"] > 190_000
    assert session.value("SELECT max(dur) FROM loss") > 10**9


def test_waiting_gives_up_on_a_killed_daemon(sea, daemon):
    sea.start("test", "--overflow", "wait", "--buffer-size", "4K")
    program = sea.launch("basic", "rounds", 1, 100_000).reach("ready")
    daemon.send_signal(signal.SIGSTOP)
    program.resume()
    daemon.kill()
    daemon.wait()
    program.reach("done").finish()


def test_a_program_that_starts_and_ends_under_a_stopped_daemon_is_recorded(sea, daemon):
    session = sea.start()
    collector = sea.seactl("env").stdout
    daemon.send_signal(signal.SIGSTOP)
    sea.run("sh", "-c", f'{collector} exec "$0" count 1000', sea.program("basic"), env=USUAL_TIMEOUT)
    daemon.send_signal(signal.SIGCONT)
    assert session.stop().rows("SELECT p.name, count(*) FROM slice JOIN process p USING (upid)") == [("basic", 1000)]


def test_under_record_a_program_waits_for_a_slow_daemon_and_so_has_its_stacks(sea):
    command = "sh", "-c", 'echo ready; read go; echo $$; exec "$0" count 1', sea.program("basic")
    recorder = sea.spawn("seactl", "record", "--sample=off", "--stacks", "-o", "x.seadb", "--", *command, env=USUAL_TIMEOUT)
    daemon = descendant(recorder.reach("ready").pid, "seatraced")
    os.kill(daemon, signal.SIGSTOP)
    try:
        pid = recorder.resume().read_line()
        wait_until(lambda: os.path.exists(f"/proc/{pid}/fd/60"), "it has connected", timeout=20)
        time.sleep(0.15)
    finally:
        os.kill(daemon, signal.SIGCONT)
    recorder.finish()
    assert Session(sea, "x.seadb").column("SELECT key FROM arg") == ["stack"]


def test_closing_descriptors_before_the_daemon_has_answered_loses_nothing(sea, daemon):
    session = sea.start()
    collector = sea.seactl("env").stdout
    daemon.send_signal(signal.SIGSTOP)
    sea.run("sh", "-c", f'{collector} exec "$0" closes_early', sea.program("hardships"), env=USUAL_TIMEOUT)
    daemon.send_signal(signal.SIGCONT)
    assert session.stop().value("SELECT count(*) FROM slice") == 1001


@pytest.mark.parametrize("first_daemon", ["absent", "stopped", "killed"])
def test_a_late_or_new_daemon_is_found_by_an_event_a_second_later(sea, first_daemon):
    old = None if first_daemon == "absent" else sea.start_daemon()
    program = sea.launch("basic", "rounds", 3, 1).reach("ready")
    program.resume().reach("ready")
    if old:
        old.stop(signal.SIGKILL if first_daemon == "killed" else signal.SIGTERM)
    program.resume().reach("ready")
    sea.start_daemon()
    session = sea.start()
    time.sleep(0.5)
    program.resume().reach("done")
    wait_until(lambda: connected(sea) == [program.pid], "the process is connected")
    assert session.stop().rows("SELECT name, incomplete FROM slice") == [("work", None)]
