"""Bad input gets one line with the remedy, and damages nothing."""

import json
import os
import pty
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess

import pytest
from harness import TIMEOUT


@pytest.fixture
def stored(sea):
    return sea.record("basic", "count", 20_000)


@pytest.mark.parametrize("command", [["start"], ["stop"], ["status"], ["list"], ["export", "demo"], ["rm", "demo"]])
def test_without_a_daemon_the_remedy_is_named(sea, command):
    assert "systemctl start seatraced" in sea.refusal(*command)


def test_unknown_duplicate_and_unsafe_names_are_refused(sea, daemon):
    for command in ("stop", "info", "export", "rm"):
        assert "seactl list" in sea.refusal(command, "nothing")
    for name in ("../x", "a/b", ".hidden", "a b", "x" * 101, "\033[31m", "x.seadb"):
        assert "\033" not in sea.refusal("start", name)
        sea.refusal("rm", name)
    assert not list(sea.state_dir.iterdir())
    sea.start("demo")
    assert "exists already" in sea.refusal("start", "demo")
    assert "seactl stop demo" in sea.refusal("rm", "demo")
    sea.start("second")
    assert sea.refusal("stop").endswith("demo second\n")
    sea.refusal("stop", "")
    sea.seactl("stop", "demo")
    assert "exists already" in sea.refusal("start", "demo")
    assert "stopped already" in sea.refusal("stop", "demo")


@pytest.mark.parametrize("arguments", [
    ["dance"], ["start", "--colour"], ["start", "a", "b"], ["start", "--duration", "5"], ["start", "--max-size"],
    ["start", "--overflow", "maybe"], ["start", "--pid", "me"], ["start", "--buffer-size", "1G"], ["record"],
    ["record", "-o", "%x.json", "true"], ["export", "-f", "gif"], ["query", "demo"],
])  # fmt: skip
def test_wrong_usage_exits_with_2(sea, arguments):
    assert "--help" in sea.refusal(*arguments, status=2)


def test_help_has_the_common_options_first_and_the_rest_in_groups(sea):
    common, *groups = sea.seactl("record", "--help").stdout.split("Options:\n")[1].split("\n\n")
    assert "--output" in common and "--help" in common and common.count("\n") < 6
    by_heading = dict(group.split(":\n", 1) for group in groups)
    assert "--with" in by_heading["Adapters"] and "--pid" in by_heading["Filters"] and "--ring" in by_heading["Flight recorder"]


def test_every_command_has_help_with_an_example(sea):
    overview = sea.seactl("--help").stdout.split("Examples:")[0]
    commands = [line.split()[0] for line in overview.splitlines() if line.startswith("  ")]
    assert {"start", "stop", "status", "list", "info", "rm", "run", "env", "record", "query", "export"} <= set(commands)
    for command in commands:
        assert f"seactl {command}" in sea.seactl(command, "--help").stdout.split("Example")[1]


def test_json_output_is_indented_ascii(sea, stored):
    name = 'a "{b}", [c]: \\ ü😀.seadb'
    shutil.copy(sea.folder / stored.name, sea.folder / name)
    printed = sea.seactl("info", name, "--json").stdout
    info = json.loads(printed)
    assert info["path"].endswith(name) and info["losses"] == []
    assert printed.lower() == json.dumps(info, indent=2).lower() + "\n"


def test_a_file_that_is_no_session_or_a_newer_one_is_refused(sea, stored):
    (sea.folder / "text.seadb").write_text("hello\n" * 100)
    (sea.folder / "empty.seadb").touch()
    with sqlite3.connect(sea.folder / "other.seadb") as other:
        other.execute("CREATE TABLE meta(key, value)")
    for name in ("text", "empty", "other"):
        assert "not a Seatrace session" in sea.refusal("export", f"{name}.seadb", "-o", "out.json")
    with sqlite3.connect(stored.name) as newer:
        newer.execute("PRAGMA user_version = 1000")
    assert "upgrade" in sea.refusal("export", stored.name, "-o", "out.json")
    assert not (sea.folder / "out.json").exists()


def test_a_failed_export_leaves_the_old_file_and_nothing_else(sea, stored):
    (sea.folder / "out.json").write_text("precious")
    before = set(sea.folder.iterdir())
    small_files = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    assert "out.json" in sea.refusal("export", stored.name, "-o", "out.json", preexec_fn=small_files)
    assert "folder" in sea.refusal("export", stored.name, "-o", "no/such.json")
    assert "session itself" in sea.refusal("export", stored.name, "-o", stored.name)
    assert "No space" in sea.refusal("export", stored.name, "-o", "/dev/full")
    assert set(sea.folder.iterdir()) == before and (sea.folder / "out.json").read_text() == "precious"
    assert stored.info()["events"] == 40_000


def test_record_checks_its_output_before_it_runs_the_command(sea):
    sea.refusal("record", "-o", "no/such.json", "--", "touch", "ran")
    assert not list(sea.folder.iterdir())


def test_record_exits_with_the_commands_status(sea):
    assert "no matching process loaded the collector" in sea.seactl("record", "--sample=off", "--", "sh", "-c", "exit 7", status=7).stderr
    sea.seactl("record", "-o", "killed.json", "--", "sh", "-c", "kill -9 $$", status=137)
    assert "cannot run" in sea.refusal("record", "-o", "never.json", "--", "no-such-program", status=127)
    assert not (sea.folder / "never.json").exists()


def test_record_expands_its_output_and_can_stream_it(sea):
    sea.seactl("record", "-o", "%h-%r-100%%.json", "--", "true", env={"OMPI_COMM_WORLD_RANK": "3"})
    assert (sea.folder / f"{socket.gethostname()}-3-100%.json").exists()
    streamed = sea.seactl("record", "--sample=off", "-o", "-", "--", sea.program("basic"), "trees", 10)
    assert json.loads(streamed.stdout)["metadata"]["events"] == int(streamed.stderr.split()[0])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("whole_group", [False, True])
def test_record_finishes_its_file_when_interrupted(sea, number, whole_group):
    command = ["seactl", "record", "-o", "out.json", "--", sea.program("basic"), "three_deep"]
    recorder = sea.spawn(*command, start_new_session=True).reach("deep")
    (os.killpg if whole_group else os.kill)(recorder.pid, number)
    assert recorder.wait(TIMEOUT) == 128 + number
    events = json.loads((sea.folder / "out.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == ["outer", "middle", "inner"]
    assert [path.name for path in sea.folder.iterdir()] == ["out.json"]


@pytest.mark.root
def test_record_needs_no_root(sea):
    assert sea.record("basic", "count", 10, user=12345).rows("SELECT uid, stored FROM process JOIN ledger") == [(12345, 20)]


def test_env_quotes_an_awkward_prefix(sea):
    prefix = shutil.copytree(sea.prefix, sea.folder / "it's $HOME", ignore=shutil.ignore_patterns("programs"))
    shown = sea.run("sh", "-c", 'eval "$("$0" env)" && echo "$INTEL_LIBITTNOTIFY64"', prefix / "bin/seactl").stdout
    assert shown.startswith(str(prefix)) and os.path.exists(shown.strip())


def test_a_terminal_gets_a_table_and_no_escape_sequence(sea):
    session = sea.record("awkward", "names")
    ours, theirs = pty.openpty()
    sea.seactl("query", session.name, "SELECT name, depth FROM slice", stdout=theirs)
    os.close(theirs)
    shown = subprocess.run("cat", stdin=ours, capture_output=True).stdout.decode()
    os.close(ours)
    assert shown.split()[:2] == ["name", "depth"] and len(shown.splitlines()) == 7
    assert not set(shown) & set("\033\a\x9b\t")


def test_a_second_daemon_is_refused_and_harms_nothing(sea, daemon):
    assert "listening" in sea.run("seatraced", "--state-dir", "elsewhere", status=1).stderr
    assert "--state-dir" in sea.run("seatraced", "--socket", "second", "--state-dir", sea.state_dir, status=1).stderr
    (sea.folder / "file").write_text("precious")
    assert "not a socket" in sea.run("seatraced", "--socket", "file", "--state-dir", "elsewhere", status=1).stderr
    assert (sea.folder / "file").read_text() == "precious" and sea.json("status")["pid"] == daemon.pid
