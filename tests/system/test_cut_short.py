"""A recording that ends early says so in its file, and every reader repeats it."""

import json
import resource
import time

import pytest
from harness import Session, wait_until
from test_no_silent_loss import assert_sound, fill

SMALL_DISK = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=4m none state && exec "$@"', "sh")


def assert_every_reader_says(sea, path, words):
    for command in (["report", path], ["diff", path, path], ["export", path, "-o", "x.json"], ["export", path, "-o", "x.pftrace"]):
        said = sea.seactl(*command).stderr
        assert words in said and "--overflow" not in said, command
    assert words in sea.json("report", path)["warnings"][0]
    assert words in json.loads((sea.folder / "x.json").read_text())["metadata"]["warnings"][0]
    sea.seactl("import", "x.json", "-o", "again.seadb")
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
    time.sleep(0.5)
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
