"""Random kills, stops, forks and session changes. The last daemon's ledger must match each process's own count."""

import random
import signal
import struct

from harness import wait_until
from test_loss import WRONGLY_NESTED

ROUNDS = 200


class Chaos:
    def __init__(self, sea, seed):
        self.sea, self.chance = sea, random.Random(seed)
        self.workers, self.killed, self.sessions, self.names = [], set(), [], 0
        self.daemon = None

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
        self.sessions.append(self.sea.start(f"s{self.names}", "--buffer-size", size, "--overflow", overflow))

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
        self.daemon, self.sessions = self.sea.start_daemon(), []
        pids = {worker.pid for worker in self.workers}
        wait_until(lambda: self.settle() or pids == {each["pid"] for each in self.sea.json("status")["processes"]}, "all reconnect")
        self.names += 1
        self.whole, self.baseline = self.sea.start(f"s{self.names}", "--buffer-size", "16K"), self.counts()

    def add_worker(self):
        self.workers.append(self.sea.launch("chaos", "obey").reach("ready"))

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
        self.give_orders()
        self.settle()
        self.daemon.send_signal(signal.SIGCONT)

    def give_orders(self):
        for worker in self.workers:
            worker.stdin.write(self.chance.choice([b"b", b"f", b"bf", b""]))


def test_the_ledger_balances_after_200_rounds(sea):
    chaos = Chaos(sea, seed=5)
    chaos.restart_daemon()
    for _ in range(4):
        chaos.add_worker()
    for round in range(ROUNDS):
        chaos.give_orders()
        if round in (20, 50):
            chaos.restart_daemon()
        change_sessions = chaos.stop_session if len(chaos.sessions) > 1 else chaos.start_session
        chaos.chance.choice([chaos.kill_worker, chaos.stop_worker, chaos.stop_daemon, change_sessions])()
    chaos.settle()

    whole = chaos.whole.stop()
    chaos.check(whole)
    ledger = dict(whole.rows("SELECT pid, sum(emitted) FROM ledger JOIN process USING (upid) GROUP BY pid"))
    own = {pid: count - chaos.baseline.get(pid, 0) for pid, count in chaos.counts().items()}
    assert len(ledger) > 100 and whole.info()["lost"] > 0
    # A kill can fall between an event and its count.
    assert {pid: (count, ledger.get(pid)) for pid, count in own.items() if not 0 <= ledger.get(pid, 0) - count <= (pid in chaos.killed)} == {}
