"""Random kills, stops, forks (also during a first call), chroots, closed descriptors, jumps out of calls, suspends, refusals,
session changes, and no room for a descriptor in flight. The last daemon's ledger must match each process's own count."""

import random
import signal
import struct
from collections import Counter
from contextlib import nullcontext

from fake_client import FakeClient, is_hung_up
from harness import USUAL_TIMEOUT, Session, wait_until
from test_clock_gaps import sleeping_clock, suspend
from test_confined import no_places_in_flight
from test_loss import WRONGLY_NESTED

ROUNDS = 200


class Chaos:
    def __init__(self, sea, seed, can_preload):
        self.sea, self.chance = sea, random.Random(seed)
        self.workers, self.killed, self.sessions, self.names = [], set(), [], 0
        self.daemon, self.clock = None, sleeping_clock(sea) if can_preload else None
        self.first_call = b"n" if can_preload else b"f"  # a sanitizer's own locks do not survive such a fork

    def counts(self):
        return {int(path.stem): struct.unpack("<q", path.read_bytes().ljust(8, b"\0"))[0] for path in self.sea.folder.glob("*.count")}

    def settle(self):
        for worker in self.workers:
            worker.send_signal(signal.SIGCONT)
            worker.stdin.write(b"s")
            worker.reach("ready")

    def start_session(self):
        self.names += 1
        size, overflow = self.chance.choice(["1K", "16K", "1M"]), self.chance.choice(["drop", "wait"])
        limit = self.chance.choice([(), (), ("--max-size", "150K")])
        self.sessions.append(self.sea.start(f"s{self.names}", "--buffer-size", size, "--overflow", overflow, *limit))

    def stop_session(self):
        if self.sessions:
            self.check(self.sessions.pop(self.chance.randrange(len(self.sessions))).stop())

    def check(self, session):
        ledger = session.info()["ledger"]
        assert session.value("SELECT coalesce(sum(events), 0) FROM loss") == ledger["dropped"]
        seen_ends = "CASE incomplete WHEN 'both' THEN 0 WHEN 'begin' THEN 1 WHEN 'end' THEN 1 ELSE 2 END"
        assert session.value(f"SELECT coalesce(sum({seen_ends}), 0) FROM slice") == ledger["stored"]
        assert session.value(WRONGLY_NESTED) == 0

    def restart_daemon(self):
        if self.daemon:
            self.daemon.stop(signal.SIGKILL)
        self.daemon, self.sessions = self.sea.start_daemon(env=self.clock), []
        self.suspends, self.was_refused = 0, False
        pids = {worker.pid for worker in self.workers}
        wait_until(lambda: self.settle() or pids == {each["pid"] for each in self.sea.json("status")["processes"]}, "all reconnect")
        self.names += 1
        self.whole, self.baseline = self.sea.start(f"s{self.names}", "--buffer-size", "16K"), self.counts()

    def add_worker(self):
        self.workers.append(self.sea.launch("chaos", "obey", env=self.clock).reach("ready"))

    def kill_worker(self):
        worker = self.workers.pop(self.chance.randrange(len(self.workers)))
        worker.stop(signal.SIGKILL)
        worker.stdout.read()  # ends when its children have
        self.killed.add(worker.pid)
        self.add_worker()

    def stop_worker(self):
        self.chance.choice(self.workers).send_signal(self.chance.choice([signal.SIGSTOP, signal.SIGCONT]))

    def stop_daemon(self):
        self.daemon.send_signal(signal.SIGSTOP)
        with no_places_in_flight(self.sea) if self.chance.random() < 0.5 else nullcontext():
            self.give_orders()
            self.settle()
        self.daemon.send_signal(signal.SIGCONT)

    def suspend(self):
        """Children that are running miss the freeze, and so see their clock go back; no count depends on that."""
        if self.clock:
            self.suspends += 1
            suspend(self.sea, *self.workers, self.daemon, seconds=0.05)

    def be_refused(self):
        self.was_refused = True
        client = FakeClient(self.sea, version=999)
        assert is_hung_up(client.connection)
        client.close()

    def take_snapshot(self):
        self.sea.seactl("snapshot", "copy", "--of", self.whole.name)
        self.check(Session(self.sea, "copy"))
        self.sea.seactl("rm", "copy")

    def give_orders(self):
        for worker in self.workers:
            worker.stdin.write(self.chance.choice([b"b", b"f", b"bf", b"", b"j", b"bjb", b"c", b"x", self.first_call]))


def test_the_ledger_balances_after_200_rounds(sea, pytestconfig):
    sea.env.update(USUAL_TIMEOUT)
    chaos = Chaos(sea, seed=5, can_preload=not pytestconfig.getoption("--sanitized"))
    chaos.restart_daemon()
    for _ in range(4):
        chaos.add_worker()
    for round in range(ROUNDS):
        chaos.give_orders()
        if round in (20, 50):
            chaos.restart_daemon()
        change_sessions = chaos.stop_session if len(chaos.sessions) > 1 else chaos.start_session
        chaos.chance.choice([chaos.kill_worker, chaos.stop_worker, chaos.stop_daemon, change_sessions])()
        if round % 15 == 0:
            chaos.chance.choice([chaos.suspend, chaos.suspend, chaos.be_refused, chaos.take_snapshot])()
    chaos.settle()

    whole = chaos.whole.stop()
    chaos.check(whole)
    noted = Counter(whole.column("SELECT reason FROM loss WHERE reason IN ('clock_gap', 'version')"))
    assert (noted["clock_gap"], noted["version"]) == (chaos.suspends, chaos.was_refused)
    ledger = dict(whole.rows("SELECT pid, sum(emitted) FROM ledger JOIN process USING (upid) GROUP BY pid"))
    own = {pid: count - chaos.baseline.get(pid, 0) for pid, count in chaos.counts().items()}
    assert whole.diagnostics()["abandoned_call"] > 50
    assert len(ledger) > 100 and whole.info()["lost"] > 0
    # A kill can fall between an event and its count.
    assert {pid: (count, ledger.get(pid)) for pid, count in own.items() if not 0 <= ledger.get(pid, 0) - count <= (pid in chaos.killed)} == {}
