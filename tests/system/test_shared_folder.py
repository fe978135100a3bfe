"""Sessions in a folder that several machines share, as on NFS."""

import signal

import pytest
from harness import Session, wait_until

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def nfs(sea):
    sea.env["LD_PRELOAD"] = str(sea.program("nfs_locks.so"))


def test_recording_and_importing_work(sea, nfs):
    recording = sea.record("basic", "count", 10)
    sea.seactl("import", recording.export(), "-o", "imported.seadb")
    assert Session(sea, "imported.seadb").value("SELECT count(*) FROM slice") == 10


def test_a_second_daemon_leaves_a_live_session_alone_until_its_own_daemon_dies(sea, nfs):
    first = sea.start_daemon()
    live = sea.start("live")
    sea.launch("basic", "count", 10).finish()
    wait_until(lambda: live.info()["events"], "the session commits")
    (sea.state_dir / "copy.seadb.partial").touch()
    other = {"SEATRACE_SOCKET": str(sea.folder / "other")}
    sea.spawn("seatraced", "--state-dir", sea.state_dir, "--config", "/dev/null", env=other)
    wait_until(lambda: sea.seactl("list", env=other, status=None).returncode == 0, "the second daemon listens")

    assert "another daemon" in sea.json("list", env=other)[0]["stop_reason"]
    assert "another daemon" in sea.refusal("rm", "live", env=other)
    assert live.value("SELECT value FROM meta WHERE key = 'state'") == live.info()["state"] == "recording"
    assert (sea.state_dir / "copy.seadb.partial").exists()
    sea.seactl("start", "second", env=other)

    first.stop(signal.SIGKILL)
    listed = {each["name"]: (each["state"], each["events"]) for each in sea.json("list", env=other)}
    assert listed == {"live": ("interrupted", 20), "second": ("recording", 0)}


@pytest.mark.root
def test_another_machine_does_not_open_a_live_session(sea, daemon):
    session = sea.start()
    (sea.folder / "boot_id").write_text("01234567-0123-0123-0123-0123456789ab\n")
    elsewhere = ["unshare", "-m", "sh", "-ec", 'mount --bind boot_id /proc/sys/kernel/random/boot_id; exec "$@"', "sh"]
    command = [*elsewhere, "seactl", "info", sea.state_dir / "test.seadb"]
    assert "recorded on another machine" in sea.run(*command, status=1).stderr
    session.stop()
    assert "complete" in sea.run(*command).stdout
