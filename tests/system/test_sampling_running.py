"""`start --sample` attaches to processes that are running, by itself or through the opener."""

import os
import shutil
import signal
import socket
import sqlite3
import struct
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import Session, state_of, wait_until
from sampling import USER, descendant, is_about, ms_in, need_perf_events, stacks

CONNECT = """import os, socket, struct, sys
def connect():
    opener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    opener.connect(os.environ["SEATRACE_OPENER"])
    return opener, opener.recv(8)
"""
ASK_OPENER = CONNECT + """opener, challenge = connect()
request = bytes.fromhex(sys.argv[1])
if sys.argv[2] == "child" and os.fork():
    sys.exit(os.wait()[1])
if challenge:
    opener.send(request[:8] + (bytes(8) if sys.argv[2] == "guess" else challenge) + request[16:])
print(len(socket.recv_fds(opener, 4, 1)[1]))"""
# One more connection than a user may have. The first brings a socket whose last close waits for a minute.
HOLD_UP_OPENER = CONNECT + """server = socket.create_server(("127.0.0.1", 0))
lingering = socket.create_connection(server.getsockname())
lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 60))
lingering.send(bytes(1 << 25), socket.MSG_DONTWAIT)
held = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(65)]
for each in held:
    each.connect(os.environ["SEATRACE_OPENER"])
socket.send_fds(held[0], [b"x"], [lingering.fileno()])
lingering.close()
print("sent", flush=True)
input()
print("served" if held[-1].recv(8) else "refused", flush=True)
input()"""


@pytest.fixture
def daemon(sea):
    need_perf_events()
    return sea.start_daemon(user=USER)


def serve(sea, *arguments, program=None, user=USER):
    server = sea.spawn(program or sea.program("busy"), "serves", *arguments, user=user).reach("ready")
    wait_until(lambda: state_of(server.pid) == "S", "it waits for its input")
    return server


def assert_serving_is_sampled_once(session):
    for name in ("early", "worker"):
        thread = stacks(session, f"utid IN (SELECT utid FROM thread WHERE name = '{name}')")
        assert is_about(ms_in(thread, "^hot < in_thread"), 100) and not ms_in(thread, r"\[cut\]")
    assert is_about(ms_in(stacks(session), "^hot < in_child .* < main"), 100)


def test_old_and_new_threads_and_children_are_sampled_once(sea, daemon):
    server = serve(sea)
    session = sea.start("test", "--sample", "--pid", server.pid, user=USER)
    server.resume().reach("done")
    assert_serving_is_sampled_once(session.stop())
    assert session.value(f"SELECT state FROM thread_state WHERE tid = {server.pid} ORDER BY ts LIMIT 1") == "sleeping"


def test_a_copy_is_smaller_and_has_the_same_symbols(sea, daemon):
    server = serve(sea)
    session = sea.start("test", "--sample", "--pid", server.pid, user=USER)
    server.resume().reach("done")
    copy = Session(sea, session.stop().export(".seadb"))
    assert os.path.getsize(copy.name) < (sea.state_dir / "test.seadb").stat().st_size / 2
    sea.seactl("export", copy.name, "-o", "again.seadb")
    conditions = ["1", "id = 3", "id = '3'", "id = 2.5", "id > 2 AND id < 6", "id BETWEEN 1.5 AND 4", "id = 3 AND id > 3", "id IN (0, 1, 5)"]
    sql = " UNION ALL ".join(f"SELECT rowid, *, typeof(file), typeof(line) FROM symbol WHERE {each}" for each in conditions)
    assert session.rows(sql) == copy.rows(sql) == Session(sea, "again.seadb").rows(sql)
    assert stacks(copy) == stacks(session)
    with closing(sqlite3.connect(copy.name)) as db, db:
        db.execute("UPDATE packed_symbols SET data = substr(data, 1, 40)")
    assert "symbols are damaged" in sea.refusal("query", copy.name, "SELECT * FROM symbol")


def test_a_process_that_starts_later_is_found_by_its_name(sea, daemon):
    name = f"later{os.getpid()}"
    shutil.copy(sea.program("busy"), sea.folder / name)
    session = sea.start("test", "--sample", "--process", name, user=USER)
    server = serve(sea, program=f"./{name}")
    wait_until(lambda: session.column("SELECT name FROM process") == [name], "the process is found")
    server.resume().reach("done")
    assert_serving_is_sampled_once(session.stop())


def test_a_program_and_a_library_that_were_replaced_are_still_read(sea, daemon):
    for name in ("busy", "first_plugin.so"):
        shutil.copy(sea.program(name), sea.folder)
    server = serve(sea, "./first_plugin.so", program="./busy")
    for name in ("busy", "first_plugin.so"):
        shutil.copy(sea.program("second_plugin.so"), sea.folder / "new")
        os.replace(sea.folder / "new", sea.folder / name)
    session = sea.start("test", "--sample", "--pid", server.pid, user=USER)
    server.resume().reach("done")
    assert_serving_is_sampled_once(session.stop())
    assert is_about(ms_in(stacks(session), "^in_first_plugin .*< main"), 100)


def test_a_ring_keeps_the_newest_samples_and_a_snapshot_has_them_to_the_last(sea, daemon):
    program = sea.spawn(sea.program("busy"), "takes_turns", 200, user=USER).reach("ready")
    session = sea.start("test", "--sample", "--pid", program.pid, "--ring", "2s", user=USER)
    program.resume().reach("between")
    wait_until(lambda: session.value("SELECT sum(evicted) FROM ledger") and not ms_in(stacks(session), "^half"), "samples are evicted")
    program.resume().reach("done")
    sea.seactl("snapshot", "kept", user=USER)
    found = stacks(Session(sea, "kept"))
    assert is_about(ms_in(found, "^fifth .*< main"), 200) and not ms_in(found, "^half")


def test_a_triggers_snapshot_has_the_samples_of_the_slow_task_and_waits_for_their_names(sea, daemon):
    script = 'read go; "$1" split 50; read go; exec seactl run -- "$0" second'
    shell = sea.spawn("sh", "-c", script, sea.program("sampled"), sea.program("busy"), user=USER)
    session = sea.start("test", "--sample", "--pid", shell.pid, "--trigger", "second>50ms", "--after", "1ms", user=USER)
    shell.resume()  # another program first, so that the C library's names have loaded
    wait_until(lambda: ms_in(stacks(session), "^fifth.*_start$"), "its functions have their names")
    symbolizer = descendant(daemon.pid, "seatrace-symbol")
    os.kill(symbolizer, signal.SIGSTOP)
    began = time.monotonic()
    shell.resume().finish()
    wait_until(lambda: session.value("SELECT count(*) FROM meta WHERE key = 'trigger_hits'"), "the hit is committed")
    os.kill(symbolizer, signal.SIGCONT)
    if time.monotonic() - began > 1.5:
        pytest.skip("the machine is so busy that the snapshot's 2 s of patience may have run out")
    (name,) = wait_until(lambda: [path for path in sea.state_dir.glob("test-*.seadb")], "the snapshot is saved")
    assert is_about(ms_in(stacks(Session(sea, name), "slice_id IS NOT NULL"), "^in_second"), 100)


def test_where_perf_events_are_denied_start_says_what_to_do(sea):
    sea.start_daemon(wrapper=[sea.program("without_perf")])
    refusal = sea.refusal("start", "--sample", "--pid", os.getpid())
    assert "seatrace-opener.socket" in refusal and "seactl record" in refusal


@pytest.fixture
def opener(sea):
    need_perf_events()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(sea.env["SEATRACE_OPENER"])
        listener.listen()
        os.chmod(sea.env["SEATRACE_OPENER"], 0o666)
        return sea.spawn(sea.prefix / "libexec/seatrace/seatrace-opener", stdin=listener)


def workers_of(opener):
    return Path(f"/proc/{opener.pid}/task/{opener.pid}/children").read_text().split()


@pytest.mark.root
def test_the_opener_serves_a_users_own_processes_and_no_others(sea, opener):
    sea.start_daemon(wrapper=[sea.program("without_perf")], user=USER)
    own, other = serve(sea), serve(sea, user=USER - 1)
    assert "may not sample" in sea.refusal("start", "--sample", "--pid", other.pid, user=USER)
    session = sea.start("test", "--sample", "--pid", own.pid, user=USER)
    own.resume().reach("done")
    assert_serving_is_sampled_once(session.stop())
    assert session.value("SELECT value FROM meta WHERE key = 'sample_method'") == "perf_events_by_service"
    wait_until(lambda: all(Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z" for pid in workers_of(opener)), "the opener has hung up")
    sea.start("again", "--sample", "--pid", serve(sea).pid, user=USER)
    assert session.value("SELECT count(*) FROM symbol WHERE module = '[kernel]' AND name != module") == 0


def ask_opener(sea, pid, wrapper=(), way="plain", **identity):
    """Whether USER is given an event that samples the process."""
    request = struct.pack("IIQIiiIIII", 1, 1, 0, USER, pid, 0, 0, 999, 8192, 0).ljust(24 + 24 + 4096, b"\0")
    return sea.run(*wrapper, "/usr/bin/python3", "-c", ASK_OPENER, request.hex(), way, **identity).stdout == "1\n"


@pytest.mark.root
def test_the_opener_refuses_what_the_kernel_would(sea, opener):
    own = serve(sea)
    in_other_group = sea.spawn("setpriv", f"--reuid={USER}", f"--regid={USER - 1}", "--clear-groups", sea.program("busy"), "serves")
    assert ask_opener(sea, own.pid, user=USER)
    assert not ask_opener(sea, in_other_group.reach("ready").pid, user=USER)
    if sea.run("unshare", "--map-current-user", "true", user=USER, status=None).returncode == 0:
        assert not ask_opener(sea, own.pid, ["unshare", "--map-current-user"], user=USER)


@pytest.mark.root
@pytest.mark.parametrize("way", ["child", "guess"])
def test_the_opener_answers_only_the_process_whose_namespaces_it_has_seen(sea, opener, way):
    assert not ask_opener(sea, serve(sea).pid, way=way, user=USER)


@pytest.mark.root
def test_one_user_cannot_hold_up_the_opener_for_another(sea, opener):
    opener.send_signal(signal.SIGSTOP)
    slow = sea.spawn("/usr/bin/python3", "-c", HOLD_UP_OPENER, user=USER - 1).reach("sent")
    opener.send_signal(signal.SIGCONT)
    slow.resume().reach("refused")
    assert ask_opener(sea, serve(sea).pid, user=USER, timeout=30)


@pytest.mark.root
def test_roots_daemon_samples_for_a_user_only_what_is_theirs(sea):
    need_perf_events()
    sea.start_daemon()
    own, other = serve(sea), serve(sea, user=USER - 1)
    assert "may not sample" in sea.refusal("start", "--sample", "--pid", other.pid, user=USER)
    session = sea.start("test", "--sample", "--pid", own.pid, user=USER)
    own.resume().reach("done")
    assert_serving_is_sampled_once(session.stop())
    assert session.value("SELECT count(*) FROM symbol WHERE module = '[kernel]' AND name != module") == 0
