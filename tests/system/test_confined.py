"""The collector takes little of a process's memory and descriptors, and no process is missing without a word."""

import os
import resource
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import USUAL_TIMEOUT, wait_until

LOSSES = "SELECT reason, events, count(*) FROM loss GROUP BY 1, 2"


def status_kib(pid, field):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


@pytest.mark.unsanitized
def test_light_use_takes_under_4_mib_of_address_space(sea, daemon):
    session, one_arena = sea.start(), {"MALLOC_ARENA_MAX": "1"}
    plain = sea.spawn(sea.program("confined"), "light_use", env=one_arena).reach("used")
    traced = sea.launch("confined", "light_use", env=one_arena).reach("used")
    assert status_kib(traced.pid, "VmSize") - status_kib(plain.pid, "VmSize") < 4 << 10
    assert session.stop().value("SELECT count(*) FROM slice") == 4001


@pytest.mark.unsanitized
def test_mlockall_and_malloc_succeed_under_limits_even_with_a_backlog(sea, daemon):
    session = sea.start()
    program = sea.launch("confined", "limits_itself").reach("limited")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("allocated")
    daemon.send_signal(signal.SIGCONT)
    ledger = session.stop().info()["ledger"]
    assert ledger["emitted"] == 4_000_002 and ledger["stored"] > 400_000


@pytest.mark.unsanitized
def test_a_backlogs_pages_go_back_and_its_blocks_can_be_used_again(sea, daemon):
    session = sea.start()
    program = sea.launch("confined", "bursts")
    for is_last in False, True:
        program.reach("ready")
        daemon.send_signal(signal.SIGSTOP)
        program.resume().reach("burst")
        assert 22 << 10 < status_kib(program.pid, "RssShmem") < 26 << 10
        daemon.send_signal(signal.SIGCONT)
        if is_last:
            session.stop()
        wait_until(lambda: status_kib(program.pid, "RssShmem") < 1 << 10, "the pages have gone back")
        if not is_last:
            program.resume()
    assert session.info()["ledger"]["stored"] == 6_000_000 and session.info()["lost"] == 0


def test_slots_names_and_blocks_grow_with_need(sea):
    session = sea.record("confined", "outgrows")
    assert session.rows("SELECT count(*), count(DISTINCT name), count(DISTINCT utid), min(length(name)) FROM slice") == [(20_000, 20_000, 200, 152)]


@pytest.mark.root
@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["chroot", "namespace", "chroot,setuid", "chroot,orphan"])
def test_children_that_cannot_see_the_socket_are_recorded(sea, daemon, way):
    session = sea.start()
    program = sea.launch("confined", "hides_socket", way)
    if "orphan" in way:
        program.reach("orphaned")
        wait_until(lambda: not sea.json("status")["processes"], "the parent has ended")
    program.finish()
    children = "SELECT count(*), count(DISTINCT p.pid), max(uid) FROM slice s JOIN process p USING (upid) WHERE s.name = 'in child'"
    assert session.stop().rows(children) == [(3000, 3, 54321 if "setuid" in way else 0)]
    assert session.rows(LOSSES) == []


@pytest.mark.root
@pytest.mark.unsanitized
def test_children_with_no_way_to_the_daemon_are_counted(sea):
    session = sea.record("confined", "hides_socket", "chroot,close")
    assert session.diagnostics() == {"unrecorded_child": 3} and session.info()["has_uncounted_loss"]


def test_exec_ends_a_process_whose_child_still_holds_its_socket(sea):
    before, after = sea.record("confined", "execs_beside_child").rows("SELECT ts, ts + dur FROM slice ORDER BY ts")
    assert before[1] <= after[0]


@pytest.mark.root
@pytest.mark.unsanitized
def test_under_a_stopped_daemon_every_process_is_recorded_and_others_can_pass_descriptors(sea, daemon):
    user = {"user": 54322, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))}
    session = sea.start()
    program = sea.launch("confined", "many_children", 1100, env=USUAL_TIMEOUT, **user).reach("ready")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    sea.run(sea.program("confined"), "passes_descriptor", **user)
    daemon.send_signal(signal.SIGCONT)
    assert session.stop().rows("SELECT count(DISTINCT upid), max(incomplete) FROM slice") == [(1100, None)]
    assert session.rows(LOSSES) == []


@pytest.mark.unsanitized
def test_with_no_room_for_a_descriptor_a_process_is_recorded_if_it_has_ended_and_else_counted(sea, daemon):
    session, variables = sea.start(), sea.seactl("env").stdout
    daemon.send_signal(signal.SIGSTOP)
    with no_places_in_flight(sea):
        killed, flooding, living = (sea.spawn("sh", "-c", f'{variables} exec "$0" rounds 2 {count}', sea.program("basic")).reach("ready")
                                    for count in (100, 100_000, 7))  # fmt: skip
    for program in killed, flooding, living:
        program.resume().reach("ready")
    killed.stop(signal.SIGKILL)
    flooding.resume().reach("done").finish()
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: session.value("SELECT count(*) FROM loss WHERE reason = 'no_connection'"), "it is refused")
    living.resume().reach("done").finish()
    ledger = {pid: rest for pid, *rest in session.stop().rows("SELECT pid, stored, dropped FROM ledger JOIN process USING (upid)")}
    assert ledger[killed.pid] == [200, 0] and sum(ledger[flooding.pid]) == 400_000 and ledger[flooding.pid][0] > 16_000
    assert session.rows("SELECT DISTINCT p.pid FROM loss JOIN process p USING (upid) WHERE events IS NULL") == [(living.pid,)]


@contextmanager
def no_places_in_flight(sea):
    """As if other processes had taken them, long ago."""
    with open(f"{sea.socket}.in-flight", "r+b", buffering=0) as fifo:
        fifo.write(bytes(768))
        os.utime(fifo.fileno(), (0, 0))
        yield
        fifo.read(768)


@pytest.mark.unsanitized
def test_a_session_says_that_the_queue_of_connections_was_full(sea, daemon):
    session = sea.start()
    daemon.send_signal(signal.SIGSTOP)
    for status in iter(lambda: knock(sea), "full"):
        assert status == "queued"
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: knock(sea) == "queued", "there is room")
    wait_until(lambda: sea.seactl("status", status=None).returncode == 0, "the daemon answers")
    assert session.stop().rows(LOSSES) == [("no_connection", None, 1)]


def knock(sea):
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe:
        return "full" if probe.connect_ex(str(sea.socket)) else "queued"


def test_symbols_are_found_after_the_program_has_closed_our_descriptor(sea):
    session = sea.record("confined", "symbols_after_close")
    assert session.column("SELECT name FROM slice ORDER BY ts") == ["before", "fork_workers"]
    assert session.value("SELECT count(*) FROM process") == 1
