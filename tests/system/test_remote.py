"""`seactl record --ssh`, against an sshd of the test's own on loopback."""

import getpass
import json
import shutil
import signal
import socket

import pytest
from harness import Session, missing, wait_until
from importing import import_files

AWKWARD = ["a b", "it's", '"$HOME" `id` $(id) \\', "", "new\nline", "*", "é!", "--", "; rm x #"]


def start_sshd(sea, path="/usr/bin:/bin", passphrase="", mounts="", wrapper=""):
    """The host "board" then leads to it, for the `ssh` that is first in the path."""
    if not shutil.which("sshd", path="/usr/sbin"):
        missing("openssh-server")
    home, remote = sea.folder / "ssh", sea.folder / "remote tmp"
    home.mkdir()
    remote.mkdir()
    for name, secret in ("host", ""), ("user", passphrase):
        sea.run("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", secret, "-f", home / name)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sanitizers = " ".join(f"{name}={sea.env[name]}" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"))
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\nPidFile none\n"
        f'StrictModes no\nPasswordAuthentication no\nSetEnv PATH={path} "TMPDIR={remote}" HOME={home} {sanitizers}\n'
    )
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {(home / 'host.pub').read_text()}")
    (home / "config").write_text(
        f"Host *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {home}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {home}/known_hosts\nStrictHostKeyChecking yes\n"
    )
    (home / "ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {home}/config "$@"\n')
    (home / "ssh").chmod(0o755)
    sea.env["PATH"] = f"{home}:{sea.env['PATH']}"
    command = f"/usr/sbin/sshd -D -E {home}/log -f {home}/sshd_config"
    if getpass.getuser() == "root":  # which needs a folder of the system's, here in a mount namespace of its own
        if sea.run("unshare", "--mount", "true", status=None).returncode:
            pytest.skip("needs a mount namespace")
        script = f"mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && {mounts} exec {wrapper} {command}"
        sea.spawn("unshare", "--mount", "sh", "-c", script)
    else:
        sea.spawn(*command.split())
    wait_until(lambda: (home / "log").exists() and "listening" in (home / "log").read_text(), "sshd listens")
    return remote


def record(sea, *command, options=(), **run_options):
    result = sea.seactl("record", "--ssh", "board", "-o", "there.seadb", *options, "--", *command, **run_options)
    return result, Session(sea, sea.folder / "there.seadb")


def test_a_machine_without_seatrace_gets_a_copy_and_the_arguments_unchanged(sea):
    remote = start_sshd(sea)
    script = 'cat; printf "%s\\0" "$INTEL_LIBITTNOTIFY64" "$@"; "$0" count 3; "$0" two_domains >&2; exit 7'
    options = ["--domain", "te*"]
    result, session = record(
        sea, "sh", "-c", script, sea.program("basic"), *AWKWARD, options=options, status=7, input="in\0"
    )
    piped, collector, *arguments = result.stdout.split("\0")[:-1]
    assert (piped, arguments) == ("in", AWKWARD) and collector.startswith(str(remote))
    assert session.rows("SELECT name, count(*) FROM slice GROUP BY 1") == [("within", 1000), ("work", 3)]
    assert not list(remote.iterdir()) and not list(sea.folder.glob("seatrace-*"))
    assert result.stderr.count(" events, ") == 1

    # It is one machine, so the true offset is 0.
    meta = dict(session.rows("SELECT key, value FROM meta"))
    assert abs(meta["clock_offset_ns"]) <= meta["clock_error_ns"] and "give or take" in result.stderr


@pytest.mark.root
@pytest.mark.unsanitized
def test_another_clock_is_measured_and_missing_libraries_are_brought_along(sea):
    if sea.run("unshare", "--time", "true", status=None).returncode:
        pytest.skip("needs a time namespace")
    library = sea.run("sh", "-c", "ldd $(which seactl) | grep -o '/[^ ]*libyajl[^ ]*'").stdout.strip()
    (sea.folder / "boot_id").write_text("01234567-0123-0123-0123-0123456789ab\n")
    elsewhere = f"mount --bind /dev/null {library} && mount --bind boot_id /proc/sys/kernel/random/boot_id &&"
    start_sshd(sea, mounts=elsewhere, wrapper="unshare --time --monotonic 1000")
    before = sea.record("seapi", "steps", "before")
    result, there = record(sea, "sh", "-c", 'echo "[$LD_LIBRARY_PATH]"; "$0" steps there', sea.program("seapi"))
    after = sea.record("seapi", "steps", "after")
    meta = dict(there.rows("SELECT key, value FROM meta"))
    assert abs(meta["clock_offset_ns"] - 1000 * 10**9) <= meta["clock_error_ns"] and result.stdout.startswith("[]")
    merged = import_files(sea, before.name, after.name, there.name)
    assert merged.column("SELECT name FROM slice ORDER BY ts") == ["before", "there", "after"]


def test_an_installed_seatrace_is_used_and_an_interrupt_still_brings_the_session(sea):
    remote = start_sshd(sea, path=f"{sea.prefix}/bin:/usr/bin:/bin")
    command = ["seactl", "record", "--ssh", "board", "-o", "there.seadb", "--", sea.program("basic"), "forever", "10"]
    process = sea.spawn(*command).reach("running")
    assert not list(remote.glob("*/bin"))
    assert process.stop(signal.SIGTERM) == 128 + signal.SIGTERM
    assert Session(sea, sea.folder / "there.seadb").value("SELECT count(*) FROM slice") >= 10
    assert not list(remote.iterdir())


def test_failures_name_their_cause(sea):
    remote = start_sshd(sea)
    assert "cannot run nowhere" in record(sea, "nowhere", status=127)[0].stderr
    assert "has no bin/seactl" in record(sea, "true", options=["-b", "ssh"], status=1)[0].stderr
    (sea.folder / "other/bin").mkdir(parents=True)
    (sea.folder / "other/bin/seactl").write_bytes(b"\x7fELF\0")
    assert "does not run on board" in record(sea, "true", options=["-b", "other/bin"], status=1)[0].stderr
    (sea.folder / "ssh/known_hosts").write_text("")
    assert "cannot work on board" in record(sea, "true", status=1)[0].stderr
    assert not list(remote.iterdir()) and not (sea.folder / "there.seadb").exists()


def test_the_remote_command_line_in_seapis_readme(sea):
    password = "p'a $s"
    start_sshd(sea, passphrase=password)
    flags = [
        "-f",
        "gv",
        "gt",
        "btf",
        "qt",
        "-b",
        sea.prefix / "bin",
        "-o",
        "remote",
        "--ssh",
        f"{getpass.getuser()}@board",
    ]
    command = ["!", sea.program("basic"), "count", "2"]
    assert "cannot work on" in sea.run("sea_runtool.py", *flags, "-p", "wrong", *command, status=1).stderr
    paths = sea.run("sea_runtool.py", *flags, "-p", password, *command).stdout.split()
    assert paths == [f"{sea.folder}/remote.{extension}" for extension in ("gv", "json", "btf", "qtd")]
    events = json.loads((sea.folder / "remote.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == ["work", "work"]
