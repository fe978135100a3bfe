"""Stores small sessions that between them fill every table, each with its rows, for test_stored_sessions.py.

Run it as root when a new format is released, with that release installed at PREFIX:
    unshare --mount --uts /usr/bin/python3 tests/tools/store_sessions.py PREFIX BUILD/producers
The namespaces keep the machine's name and folders out of the files.
"""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "system"))
from harness import Sandbox, Session, wait_until
from test_stored_sessions import STORED, TABLES


def store(sea, name, source):
    copy = sea.folder / f"{name}.seadb"
    with sqlite3.connect(source) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
    database.close()
    shutil.copy(source, copy)
    target = STORED / f"format{version}-{name}.seadb"
    assert not target.exists(), "a stored session is never recorded again"
    shutil.copyfile(copy, target)
    session, expected = Session(sea, copy), {}
    for table in TABLES:
        if columns := session.column(f"SELECT name FROM pragma_table_info('{table}')"):
            sql = f"SELECT {', '.join(columns)} FROM {table}"
            expected[sql] = sorted(sea.seactl("query", copy, sql).stdout.splitlines())
    target.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


def record_programs(sea):
    for name, arguments, options in [
        ("everything", ["rich", "everything"], []),
        ("edges", ["rich", "edges"], []),
        ("heap", ["code", "stacks"], ["--heap", "--stacks"]),
        ("jit", ["code", "jit"], []),
        ("stalls", ["basic", "trees", 400], ["--buffer-size", "1K"]),
        ("folded", ["flight", "known"], ["--min-duration", "10us"]),
        ("aggregate", ["flight", "known"], ["--aggregate"]),
        ("kernel", ["scheduling", "sleeps", 2, 2], ["--kernel=syscalls:sys_enter_clock_nanosleep"]),
    ]:
        store(sea, name, sea.record(*arguments, options=options, stdin=subprocess.DEVNULL).name)


def record_with_daemon(sea):
    def file_of(name):
        (path,) = sea.state_dir.rglob(f"{name}.seadb")
        return path

    daemon = sea.start_daemon()
    program = sea.launch("basic", "rounds", 1, 1000).reach("ready")
    session = sea.start("loss", "--buffer-size", "1K")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    store(sea, "loss", file_of(session.stop().name))
    program.finish()

    session = sea.start("ring", "--ring", "2s")
    program = sea.launch("flight", "dies", 0).reach("alive")
    wait_until(lambda: session.value("SELECT sum(evicted) FROM ledger"), "the ring evicts")
    sea.launch("rich", "everything").finish()
    sea.seactl("snapshot", "snapshot", "--of", "ring")
    store(sea, "ring", file_of(session.stop().name))
    store(sea, "snapshot", file_of("snapshot"))
    program.stop()

    session = sea.start("interrupted")
    program = sea.launch("flight", "on_request").reach("ready")
    program.stdin.write(b"before the end\n")
    wait_until(lambda: session.value("SELECT count(*) FROM slice"), "the task is stored")
    daemon.stop(signal.SIGKILL)
    program.stop()
    sea.start_daemon().stop()
    store(sea, "interrupted", file_of("interrupted"))


def main(prefix, producers):
    assert os.readlink("/proc/self/ns/uts") != os.readlink(f"/proc/{os.getppid()}/ns/uts"), "run it under unshare"
    socket.sethostname("example")
    subprocess.run("mount -t tmpfs none /mnt && mount -t tracefs none /sys/kernel/tracing", shell=True, check=True)
    shutil.copytree(prefix, "/mnt/seatrace", symlinks=True)
    shutil.copytree(producers, "/mnt/seatrace/programs")
    Path("/mnt/work").mkdir()
    sea = Sandbox(Path("/mnt/seatrace"), Path("/mnt/work"))
    try:
        record_programs(sea)
        record_with_daemon(sea)
    finally:
        sea.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
