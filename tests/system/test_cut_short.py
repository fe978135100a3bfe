"""A recording that ends early says so in its file, and every reader repeats it."""

import json
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from browsing import open_report, texts, viewing
from harness import TIMEOUT, Session, wait_until
from test_no_silent_loss import assert_sound, fill

SMALL_DISK = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=2m none state && exec "$@"', "sh")


def assert_every_reader_says(sea, path, words):
    exports = (["export", path, "-o", name] for name in ("x.json", "x.pftrace"))
    for command in (["report", path], ["diff", path, path], ["query", path, "SELECT 1"], *exports):
        said = sea.seactl(*command).stderr
        assert words in said and "--overflow" not in said, command
    assert words in sea.json("report", path)["warnings"][0]
    assert words in json.loads((sea.folder / "x.json").read_text())["metadata"]["warnings"][0]
    for source in (path, "x.json"):
        said = sea.seactl("import", source, "-o", "again.seadb").stderr
        assert any(cause in said for cause in (words, "the disk was full", "an imported recording was interrupted")), said
    assert Session(sea, "again.seadb").info()["has_uncounted_loss"]


def copy_out(sea, daemon):
    sea.run("sh", "-c", f"cp /proc/{daemon.pid}/root{sea.state_dir}/test.seadb* .")
    assert_sound(sea.folder / "test.seadb")
    return "./test.seadb"


@pytest.mark.root
def test_a_session_that_fills_the_disk(sea):
    sea.state_dir.mkdir()
    daemon = sea.start_daemon(wrapper=SMALL_DISK)
    fill(sea, sea.start("test", "--overflow", "wait"))
    assert_every_reader_says(sea, copy_out(sea, daemon), "the disk is full")


@pytest.mark.root
def test_another_writer_takes_the_last_block(sea):
    sea.state_dir.mkdir()
    daemon = sea.start_daemon(wrapper=SMALL_DISK)
    session = sea.start()
    sea.launch("basic", "count", 10).finish()
    disk = f"/proc/{daemon.pid}/root{sea.state_dir}"
    wait_until(lambda: sea.json("list")[0]["events"] == 20, "the session commits")
    sea.seactl("snapshot", "written", status=1)  # it waits for that commit, and then cannot see into the daemon's mount
    sea.run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", status=1)
    wait_until(lambda: not sea.json("status")["sessions"], "the session ends")
    copy = Session(sea, copy_out(sea, daemon))
    assert copy.value("SELECT value FROM meta WHERE key = 'stop_reason'").endswith("the disk is full")
    assert copy.value("SELECT count(*) FROM slice") == 10
    assert_every_reader_says(sea, copy.name, "the disk is full")


@pytest.mark.parametrize("kib", [150, 201, 257])
def test_the_reason_is_stored_wherever_a_size_limit_strikes(sea, kib):
    sea.start_daemon(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (kib << 10, kib << 10)))
    session = sea.start()
    sea.launch("basic", "forever", 50)
    wait_until(lambda: not sea.json("status")["sessions"], "the session ends")
    assert "ulimit -f" in session.value("SELECT value FROM meta WHERE key = 'stop_reason'")
    assert session.column("SELECT reason FROM loss WHERE events IS NULL") == ["interrupted"]


@pytest.mark.root
@pytest.mark.parametrize("quiet", [(), ("-q",)])
def test_record_fails_where_its_disk_fills(sea, quiet):
    sea.state_dir.mkdir()
    command = ["seactl", "record", *quiet, "-o", "cut.seadb", "--", sea.program("basic"), "trees", 12_000_000]
    result = sea.run(*SMALL_DISK, *command, env={"TMPDIR": str(sea.state_dir)}, status=1)
    assert result.stderr.count("the disk is full") == 1 and "--overflow" not in result.stderr
    assert "the disk is full" in sea.seactl("report", "cut.seadb").stderr


@pytest.mark.root
@pytest.mark.unsanitized
def test_the_html_report_and_the_viewer_repeat_it(sea, page):
    sea.state_dir.mkdir()
    command = ["seactl", "record", "-o", "cut.seadb", "--", sea.program("basic"), "trees", 12_000_000]
    sea.run(*SMALL_DISK, *command, env={"TMPDIR": str(sea.state_dir)}, status=1)
    session = Session(sea, sea.folder / "cut.seadb")
    words = sea.json("report", session.name)["warnings"][0].removeprefix("the")
    assert "cut short" in words and "the disk is full" in words
    open_report(page, session)
    assert words in texts(page, ".warnings li")[0]
    with viewing(page, session):
        wait_until(lambda: words in texts(page, "#notice")[0], "the page says so")


def test_record_names_the_limit_on_a_files_size(sea):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000 << 10, 1000 << 10))
    result = sea.seactl("record", "-o", "x.seadb", "--", sea.program("basic"), "trees", 3_000_000, preexec_fn=limit, status=None)
    assert "ulimit -f" in result.stderr and "--overflow" not in result.stderr and "with ITT" not in result.stderr


def test_record_names_the_processes_that_outlive_its_command(sea):
    script = 'mkfifo said; "$0" rounds 1 1 <&3 >said & read line <said; echo $!'
    recorder = sea.spawn("seactl", "record", "-o", "x.seadb", "--", "sh", "-c", f"exec 3<&0; {script}", sea.program("basic"), stderr=subprocess.PIPE)
    words = f"still running when the recording ended: basic (pid {recorder.read_line()})"
    assert recorder.wait(TIMEOUT) == 0 and words in recorder.stderr.read(4096).decode()
    assert_every_reader_says(sea, "x.seadb", words)


@pytest.mark.unsanitized
def test_record_names_one_that_is_only_sampled(sea):
    spin = "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; echo >said; read line <&3"
    script = 'exec 3<&0; mkfifo said; sh -c "$0" & read line <said; echo $!'
    recorder = sea.spawn("seactl", "record", "--sample", "-o", "x.seadb", "--", "sh", "-c", script, spin)
    pid = int(recorder.read_line())
    assert recorder.wait(TIMEOUT) == 0
    assert Session(sea, "x.seadb").rows("SELECT pid, reason FROM loss") == [(pid, "still_running")]


def test_record_can_wait_for_them_also_before_their_first_event(sea):
    script = '(sleep 0.3; setsid "$0" count 1000 &) >/dev/null 2>&1 & exit 3'
    result = sea.seactl("record", "--wait", "-o", "x.seadb", "--", "sh", "-c", script, sea.program("basic"), status=3)
    assert result.stderr.endswith(" 0 lost: x.seadb\n") and Session(sea, "x.seadb").value("SELECT count(*) FROM slice") == 1000


def test_an_interrupt_ends_the_wait(sea):
    recorder = sea.spawn("seactl", "record", "--wait", "-o", "x.seadb", "--", "sh", "-c", 'exec 3<&0; "$0" rounds 1 1 <&3 &', sea.program("basic"))
    recorder.reach("ready").stop()
    assert Session(sea, "x.seadb").column("SELECT reason FROM loss") == ["still_running"]


@pytest.mark.parametrize("had_checkpoint", [False, True])
def test_a_copy_without_the_log_says_so(sea, daemon, had_checkpoint):
    session = sea.start()
    sea.launch("basic", "count", 10).finish()
    wait_until(lambda: session.info()["events"], "the session commits")
    if had_checkpoint:
        with closing(sqlite3.connect(sea.state_dir / "test.seadb")) as db:
            db.execute("PRAGMA wal_checkpoint")
    daemon.stop(signal.SIGKILL)
    sea.run("cp", sea.state_dir / "test.seadb", "copy.seadb")
    assert "-wal" not in sea.seactl("report", sea.state_dir / "test.seadb").stderr
    for again in range(2):  # the first reader leaves an empty log
        assert "its log is missing" in sea.seactl("report", "copy.seadb", status=0 if had_checkpoint else 1).stderr


@pytest.mark.unsanitized
def test_record_that_fails_before_its_command_ends_at_once(sea):
    sea.run("mkdir", "-p", "broken/lib")
    sea.run("cp", "-a", sea.prefix / "bin", "broken")
    sea.run("cp", "-a", sea.prefix / "lib/libseatrace-loader.so", "broken/lib")
    for attempt in range(20):
        assert "libseatrace" in sea.run("broken/bin/seactl", "record", "--", "true", status=1, timeout=30).stderr


def test_waiting_is_not_advised_where_it_is_on(sea, daemon):
    waiting, dropping = (sea.start(name, "--overflow", name, "--buffer-size", "1K") for name in ("wait", "drop"))
    sea.launch("basic", "count", 1_000_000).finish()
    said = {session: sea.seactl("stop", session.name).stderr for session in (waiting, dropping)}
    assert "--overflow wait" in said[dropping]
    assert "events were lost" in said[waiting] and "--overflow" not in said[waiting]


@pytest.mark.root
@pytest.mark.unsanitized
def test_each_refused_process_has_one_loss_even_where_they_share_a_pid(sea):
    refused = "import fake_client as f, types; sea = types.SimpleNamespace(socket='socket')\n"
    refused += "for attempt in range(3): assert f.is_hung_up(f.FakeClient(sea, version=999).connection)"
    script = """seatraced --state-dir state --config /dev/null & until seactl start test; do sleep 0.02; done
                for each in 1 2; do echo 999 > /proc/sys/kernel/ns_last_pid; /usr/bin/python3 -c "$0"; done
                seactl stop test; kill $!; wait"""
    sea.run("unshare", "-pf", "--mount-proc", "sh", "-ec", script, refused, env={"PYTHONPATH": __file__.rpartition("/")[0]})
    assert Session(sea, "state/test.seadb").rows("SELECT upid, pid, reason FROM loss") == [(1, 1000, "version"), (2, 1000, "version")]
