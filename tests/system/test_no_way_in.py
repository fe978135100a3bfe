"""A bad client or a stranger's file harms only itself, and users keep out of each other's way."""

import contextlib
import os
import random
import shutil
import signal
import socket
import sqlite3
import struct

import fake_client as fake
import pytest
from harness import wait_until

ALICE, BOB = 12345, 12346


@contextlib.contextmanager
def bystander(sea, **options):
    """An honest process that must lose nothing, whatever happens meanwhile."""
    session = sea.start()
    program = sea.launch("basic", "rounds", 2, 10_000, **options).reach("ready").resume().reach("ready")
    yield session
    program.finish()
    ledger = session.stop().rows(f"SELECT stored, dropped FROM ledger JOIN process USING (upid) WHERE pid = {program.pid}")
    assert ledger == [(40_000, 0)]


def own_losses(session):
    return set(session.column(f"SELECT reason FROM loss WHERE pid = {os.getpid()}"))


@pytest.mark.parametrize("part", ["records", "head", "first block", "definitions", "everything"])
def test_a_client_that_scribbles_is_cut_off_alone(sea, daemon, part):
    with bystander(sea) as session, contextlib.closing(fake.FakeClient(sea)) as client:
        wait_until(lambda: client.word(fake.GENERATION), "the daemon answers")
        noise = random.Random(part).randbytes(fake.SIZE)
        client.put(fake.SLOTS_USED, 1)
        if part == "everything":
            client.memory[:] = noise
        client.memory[fake.FIRST_BLOCK :] = noise[fake.FIRST_BLOCK :]
        client.put(fake.SLOTS + 4, 2**31 if part == "first block" else 0)
        if part == "definitions":
            client.put(fake.DEFINITION_BYTES, 2**31)
        else:
            client.put(fake.SLOTS, 2**31 if part == "head" else 2000)
        assert fake.is_hung_up(client.connection)
    assert "malformed" in own_losses(session)


@pytest.mark.parametrize(("lie", "reason"), [
    ({"seals": 0}, "malformed"),
    ({"size": fake.SIZE - 4096}, "malformed"),
    ({"blocks": 4096}, "malformed"),
    ({"blocks": 2**32 - 1}, "malformed"),
    ({"fd": 0}, "malformed"),
    ({"version": 999}, "version"),
])  # fmt: skip
def test_a_false_handshake_is_refused(sea, daemon, lie, reason):
    with bystander(sea) as session, contextlib.closing(fake.FakeClient(sea, **lie)) as client:
        assert fake.is_hung_up(client.connection)
        if lie == {"seals": 0}:
            os.ftruncate(client.fd, 0)
    assert own_losses(session) == {reason}


def test_identity_comes_from_the_kernel_and_memory_cannot_be_swapped(sea, daemon):
    with bystander(sea) as session, contextlib.closing(fake.FakeClient(sea, own_pid=1)) as client:
        wait_until(lambda: client.word(fake.GENERATION), "the daemon answers")
        with pytest.raises(PermissionError):
            os.ftruncate(client.fd, 0)
        before = len(os.listdir(f"/proc/{daemon.pid}/fd"))
        for _ in range(100):
            socket.send_fds(client.connection, [struct.pack("<II", 0, 0)], [client.fd] * 5)
        wait_until(lambda: sea.json("status") and len(os.listdir(f"/proc/{daemon.pid}/fd")) <= before, "none is kept")
    own_name = open("/proc/self/comm").read().strip()
    assert session.rows("SELECT pid, uid, name FROM process WHERE upid = 2") == [(os.getpid(), os.geteuid(), own_name)]


def test_clients_that_send_nonsense_or_never_finish_or_never_read_delay_no_one(sea, daemon):
    status = struct.pack("<I", 4) + b"\x08\x01\x3a\x00"
    with bystander(sea), contextlib.ExitStack() as connections:
        for message in [b"", b"SEAT", status[:6], status] * 20:
            connections.enter_context(fake.connect(sea)).sendall(message)
        for message in (b"\xff" * 8, b"SEATBELT" + bytes(60), struct.pack("<I", 3) + b"\xff" * 3):
            with fake.connect(sea) as connection:
                connection.sendall(message)
                assert fake.is_hung_up(connection)


FLOOD = """
import select, socket, sys
held = [socket.socket(socket.AF_UNIX) for _ in range(500)]
for connection in held:
    connection.connect(sys.argv[1])
assert held[-1].recv(1) == b"" and not select.select(held[:20], [], [], 0)[0]
print("refused", flush=True)
input()
"""


@pytest.mark.root
def test_one_users_connections_are_limited(sea):
    daemon = sea.start_daemon("[quotas]\nconnections = 20\n")
    with bystander(sea, user=BOB):
        before = len(os.listdir(f"/proc/{daemon.pid}/fd"))
        sea.spawn("/usr/bin/python3", "-c", FLOOD, sea.socket, user=ALICE).reach("refused")
        wait_until(lambda: len(os.listdir(f"/proc/{daemon.pid}/fd")) - before <= 20, "its threads have closed the refused ones")
        sea.seactl("status", user=BOB)


@pytest.mark.root
def test_one_users_memory_is_limited(sea):
    sea.start_daemon("[quotas]\nmemory = 2M\n")
    with bystander(sea, user=BOB) as session:
        sea.launch("misuse", "many_names", 200_000, user=ALICE).finish()
    assert session.rows("SELECT DISTINCT reason, uid FROM loss JOIN process USING (upid) WHERE events IS NULL") == [("quota", ALICE)]


@pytest.mark.root
def test_a_user_cannot_record_slow_stop_or_read_what_is_anothers(sea, daemon):
    bobs = sea.launch("basic", "rounds", 1, 1000, user=BOB).reach("ready")
    sea.start("spying", "--pid", bobs.pid, "--overflow", "wait", "--buffer-size", "1K", user=ALICE)
    assert [each["sessions"] for each in sea.json("status")["processes"]] == [0]
    sea.start("bobs", user=BOB)
    assert sea.json("status", user=ALICE)["processes"] == []
    assert [each["name"] for each in sea.json("list", user=ALICE)] == ["spying"]
    bobs.finish()

    def assert_closed_to_alice():
        for command in ("stop", "info", "export", "rm"):
            assert "another user" in sea.refusal(command, "bobs", user=ALICE)
        for path in sea.state_dir.glob("bobs*"):
            sea.run("cat", path, user=ALICE, status=1)
            sea.run("test", "-w", path, user=BOB, status=1)

    assert_closed_to_alice()
    assert sea.json("info", "bobs", user=BOB)["state"] == "recording"
    assert sea.seactl("stop", user=BOB).stdout.startswith("2000 events")
    assert_closed_to_alice()
    assert sea.seactl("stop", user=ALICE).stdout.startswith("0 events")


@pytest.mark.root
@pytest.mark.parametrize(("owner", "events"), [(BOB, 20), (ALICE, 0)])
def test_a_per_user_socket_must_be_the_users_own(sea, owner, events):
    sea.socket = sea.folder / "seatrace/socket"
    sea.env["SEATRACE_SOCKET"] = str(sea.socket)
    collector = sea.seactl("env").stdout
    sea.start_daemon(user=owner)
    session = sea.start()
    # An empty /run of its own, so that the collector's last resort finds nothing of the machine's.
    script = f'mount -t tmpfs none /run; {collector} unset SEATRACE_SOCKET; exec setpriv --reuid {BOB} "$0" count 10'
    sea.run("unshare", "-m", "sh", "-ec", script, sea.program("basic"), env={"XDG_RUNTIME_DIR": str(sea.folder)})
    assert session.stop().info()["events"] == events


@pytest.mark.parametrize("sql", [
    "ALTER TABLE process RENAME TO real; CREATE VIEW process AS WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM real, r",
    "CREATE TRIGGER trap AFTER INSERT ON meta BEGIN DELETE FROM chunk; END",
    "ALTER TABLE label ADD COLUMN bomb AS (zeroblob(1000000000))",
])  # fmt: skip
def test_a_strangers_file_runs_no_sql_of_its_own(sea, sql):
    session = sea.record("basic", "count", 10)
    with contextlib.closing(sqlite3.connect(session.name)) as db:
        db.executescript(sql)
    for command in (["info"], ["export", "-o", "out.seadb"], ["query", "SELECT * FROM slice"]):
        assert "SQL of its own" in sea.refusal(command[0], session.name, *command[1:])


def damage(path, chance):
    """Wrong values of every type in any column, or else wrong bytes anywhere."""
    if chance.random() < 0.3:
        data = bytearray(path.read_bytes())
        for _ in range(200):
            data[chance.randrange(100, len(data))] = chance.randrange(256)
        path.write_bytes(data[: chance.choice([len(data), len(data) // 2])])
        return
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        columns = db.execute("SELECT s.name, c.name FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type = 'table'").fetchall()
        for table, column in chance.sample(columns, 8):
            value = chance.choice([None, -1, 0, 2**63 - 1, -(2**63), 2**40, 1e300, "\033[2J", b"\xff" * 50])
            with contextlib.suppress(sqlite3.Error):
                db.execute(f'UPDATE OR IGNORE "{table}" SET "{column}" = ?', (value,))


def test_a_damaged_file_gives_an_answer_or_an_error_and_no_escape_sequence(sea):
    sources = [sea.record("tasks", "parents").name, sea.record("families", "heap").name]
    everything = ";".join(f"SELECT * FROM {table}" for table in ("slice", "instant", "counter", "arg", "flow", "heap"))
    chance, path = random.Random(1), sea.folder / "damaged.seadb"
    for round in range(40):
        shutil.copy(sources[round % 2], path)
        damage(path, chance)
        for command in (["info"], ["info", "--json"], ["export", "-o", "-"], ["query", everything]):
            result = sea.seactl(command[0], path, *command[1:], status=None)
            assert result.returncode in (0, 1), (round, command, result.stderr)
            assert "\033" not in result.stdout + result.stderr


def test_a_process_name_cannot_reach_the_terminal_as_an_escape_sequence(sea, daemon):
    session = sea.start()
    disguise = shutil.copy(sea.program("basic"), sea.folder / "\033[2Jbasic")
    program = sea.spawn("seactl", "run", "--", disguise, "three_deep").reach("deep")
    shown = sea.seactl("status").stdout
    program.stop(signal.SIGKILL)
    shown += sea.seactl("info", session.stop().name).stdout
    assert shown.count("\\x1b[2Jbasic") == 2 and "\033" not in shown
