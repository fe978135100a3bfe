"""What systemd and dpkg do to Seatrace, as far as that can be tried without them. tests/service/ has the real ones."""

import os
import socket

from harness import TESTS


def test_the_daemon_answers_when_it_is_handed_blocking_descriptors(sea):
    """systemd clears O_NONBLOCK on all that it passes."""
    os.mkfifo(f"{sea.socket}.in-flight")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(sea.socket))
        listener.listen()
        passed = "3<&0 4<>socket.in-flight </dev/null"
        activate = ("sh", "-c", f'LISTEN_FDS=2 LISTEN_PID=$$ exec "$@" {passed}', "sh")
        daemon = sea.start_daemon(wrapper=activate, stdin=listener)
    try:
        session = sea.start()
    except AssertionError:
        daemon.kill()
        raise
    sea.launch("basic", "count", 10).finish()
    assert session.stop().value("SELECT count(*) FROM slice") == 10


def test_removing_the_package_removes_the_variables_and_an_upgrade_keeps_them(sea):
    root = sea.folder / "root"
    (root / "etc").mkdir(parents=True)
    (root / "etc/environment").write_text("OTHER=1\n")
    sea.seactl("enable", "--all", "--root", root)
    for action, files in ("upgrade", 2), ("remove", 0):
        sea.run("sh", TESTS.parent / "packaging/debian/postrm", action, env={"DPKG_ROOT": str(root)})
        assert sum("ITTNOTIFY" in path.read_text() for path in root.rglob("*") if path.is_file()) == files
    assert (root / "etc/environment").read_text() == "OTHER=1\n"
