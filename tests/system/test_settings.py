"""The daemon's file of settings, its reloading and its boot sessions."""

import re
import signal
import subprocess

import pytest
from harness import Session, wait_until

CLEAN = "[buffers]\nsize = 64M\n\n[session first]\ndomain = other\nmax-size = 64M\n"
AS_SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "pasted": CLEAN.replace("domain", "  \ufeffdomain"),
    "no-break spaces": CLEAN.replace(" ", "\u00a0").replace("64M", "64\u00a0MiB\u00a0# big"),
    "old mac": CLEAN.replace("\n", "\r"),
    "letter case": "[Buffers]\nSIZE=64 MiB\n[ SESSION  first ]\nDomain: other\nMax_Size = 64mb",
    "indented": '  [buffers] # rings\n\tsize = 64M\n[session first]\n  max-size = 64M ; big\n  domain = "other" # one\n',
}
WRONG = {
    "size = 1M": "1: 'size' is in no section",
    "\n\n[bufers]": "3: there is no section [bufers]",
    "[buffers]\r\n\r\nsise = 1M": "3: [buffers] has no setting 'sise'; it has size",
    "[buffers]\nsize = big": "2: 'big' is not a size",
    "[buffers]\nsize = 1": "2: size must be at least",
    "[buffers]\nsize =": "2: size has no value",
    "[buffers]\nsize": "2: write [section] or name = value",
    "[buffers\nsize = 1M": "1: write [section] on a line of its own",
    "[buffers]\nsize = 1M\nsize = 2M": "3: size is set on line 2 too",
    "[quotas]\nsessions = -1": "2: '-1' is not a whole number",
    "[retention]\nmax-age = 7": "2: '7' is not a duration",
    "[session]": "1: the session has no name",
    "[session ../up]": "1: '../up' cannot name a session",
    "[session a]\n[session a]": "2: there is a [session a] already",
    f"[session {'a' * 101}]": "' cannot name a session; use up to 100",
    "[session a]\nwithout = sync, colours": "2: there is no group of events 'colours'",
    "\n[session a]\nbefore = 1s\n[quotas]": "2: --before, --after",
    "[session a]\nring = lots": "2: 'lots'",
    "[session a]\nmax-depth = 0": "2: max-depth must be from 1",
    "[session a]\noverflow = maybe": "2: write drop or wait",
    f"[session a]\nunit = {'a' * 1025}": "2: unit takes at most 1024 bytes",
    '[session a]\ndomain = "a #b': "2: the value's opening quote has no closing one",
    "[session a]\ntrigger = crash\nmax-size = 2M": "1: --max-size would stop the session",
    "[buffers]".encode("utf-16-le").decode("latin-1"): " is UTF-16",
}


def states(sea):
    return {session["name"]: session["state"] for session in sea.json("list")}


def reload(sea, daemon, text):
    (sea.folder / "seatraced.conf").write_text(text)
    daemon.send_signal(signal.SIGHUP)


@pytest.mark.parametrize("style", AS_SAVED)
def test_the_file_means_the_same_however_it_was_saved(sea, style):
    sea.start_daemon(AS_SAVED[style])
    sea.launch("basic", "two_domains").finish()
    assert Session(sea, "first").stop().rows("SELECT domain, count(*) FROM slice GROUP BY 1") == [("other", 1000)]


def test_a_wrong_line_is_named_with_its_number(sea):
    for text, message in WRONG.items():
        (sea.folder / "wrong.conf").write_bytes(text.encode("latin-1"))
        said = sea.run("seatraced", "--config", "wrong.conf", "--state-dir", "state", status=1).stderr
        assert said.count("\n") == 1 and message in said.replace("wrong.conf:", ""), text
    assert not sea.state_dir.exists()
    assert "cannot read absent.conf" in sea.run("seatraced", "--check", "--config", "absent.conf", status=1).stderr


def test_every_line_of_the_sample_is_a_setting(sea):
    sample = (sea.prefix / "share/seatrace/seatraced.conf").read_text()
    (sea.folder / "all.conf").write_text(re.sub(r"(?m)^#(?=\S)", "", sample))
    assert sea.run("seatraced", "--check", "--config", "all.conf").stderr == ""


def test_a_session_takes_the_options_of_start(sea):
    options = set(re.findall(r"(?m)^ {6}--([\w-]+)", sea.seactl("start", "--help").stdout))
    (sea.folder / "wrong.conf").write_text("[session a]\ncolour = red")
    said = sea.run("seatraced", "--check", "--config", "wrong.conf", status=1).stderr
    assert set(said.split("it has")[1].split()) == options - {"json"}


@pytest.mark.parametrize(
    "lines, message",
    [
        ("kernel = nonsense", "1: the kernel has no event 'nonsense'"),
        ("trigger = a\n" * 40, "34: trigger takes at most 32 values"),
        ("etw-mirror = yes", "2: --etw-mirror needs Windows"),
        ("pid = 2147483647", "1: there is no process 2147483647"),
    ],
    ids=["kernel", "triggers", "system", "pid"],
)
def test_check_refuses_a_session_that_cannot_start(sea, lines, message):
    (sea.folder / "wrong.conf").write_text(f"[session a]\n{lines}")
    assert f"wrong.conf:{message}" in sea.run("seatraced", "--check", "--config", "wrong.conf", status=1).stderr


def test_a_size_limit_may_not_stop_a_flight_recorder_before_its_default_ring_is_full(sea, daemon):
    assert "--max-size would stop" in sea.refusal("start", "x", "--trigger", "crash", "--max-size", "2M", status=2)
    sea.start("x", "--trigger", "crash", "--max-size", "2M", "--ring", "1M")


def test_names_and_patterns_may_be_as_long_as_on_the_command_line(sea):
    name = "n" * 100
    sea.start_daemon(f"[session {name}]\ndomain = other{'*' * 1019}")
    sea.launch("basic", "two_domains").finish()
    assert Session(sea, name).stop().column("SELECT DISTINCT domain FROM slice") == ["other"]


def test_a_boot_session_is_a_flight_recorder(sea):
    sea.start_daemon("[session flight]\nbefore = 1min\nafter = 1ms\ntrigger = inner\nring = 8M\nkernel = no")
    sea.launch("basic", "three_deep").finish()
    (snapshot,) = wait_until(lambda: set(states(sea)) - {"flight"}, "the trigger has saved a snapshot")
    assert "inner" in Session(sea, snapshot).column("SELECT name FROM slice")


@pytest.mark.root
def test_a_user_has_settings_of_their_own(sea):
    (sea.folder / ".config/seatrace").mkdir(parents=True)
    (sea.folder / ".config/seatrace/seatraced.conf").write_text("[mine]")
    assert ".config/seatrace/seatraced.conf:1:" in sea.run("seatraced", "--check", user=4001, status=1).stderr


@pytest.mark.root
def test_a_reload_applies_the_file_unless_it_is_wrong(sea):
    daemon = sea.start_daemon(stderr=subprocess.STDOUT)
    assert "listening" in daemon.read_line()
    reload(sea, daemon, "[quotas]\nsessions = 0")
    assert "reloaded" in daemon.read_line()
    assert "0 sessions" in sea.refusal("start", user=4001)
    reload(sea, daemon, "[quotas]\nsessions = 1\nnonsense")
    assert re.search(r"seatraced.conf:3: .*the earlier settings stay", daemon.read_line())
    assert "0 sessions" in sea.refusal("start", user=4001)


def test_the_newest_boot_session_has_the_plain_name(sea):
    for tasks in (3, 5):
        daemon = sea.start_daemon("[session boot]")
        sea.launch("basic", "count", tasks).finish()
        assert daemon.stop() == 0
    sea.start_daemon()
    earlier, latest = states(sea)
    assert latest == "boot" and re.fullmatch(r"boot-\d{8}-\d{6}", earlier)
    assert [Session(sea, name).value("SELECT count(*) FROM slice") for name in (earlier, latest)] == [3, 5]


def test_a_reload_touches_only_the_boot_sessions_that_changed(sea):
    daemon = sea.start_daemon("[session same]\n[session changed]\ndomain = test\n[session removed]")
    sea.start("manual")
    reload(sea, daemon, "[session added]\n[session changed]\ndomain = other\n[session same]")
    wanted = {"same", "changed", "added", "manual"}

    def has_settled():
        found = states(sea)
        return len(found) == 6 and {name for name, state in found.items() if state == "recording"} == wanted

    wait_until(has_settled, "the sessions follow the file")
    sea.launch("basic", "two_domains").finish()
    assert Session(sea, "changed").stop().column("SELECT DISTINCT domain FROM slice") == ["other"]


@pytest.mark.root
def test_a_boot_session_leaves_a_users_session_alone(sea, daemon):
    sea.start("boot", user=4001).stop()
    daemon.stop()
    daemon = sea.start_daemon("[session boot]", stderr=subprocess.STDOUT)
    assert "session boot is not started: a user's session has that name" in daemon.read_line()
    assert [session["name"] for session in sea.json("list", user=4001)] == ["boot"]
