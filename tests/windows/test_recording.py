"""Windows processes stream to seatraced.exe, and seactl.exe manages the sessions."""

import json
import signal
import subprocess
from collections import Counter

import pytest
from harness import Session, wait_until
from wine import digest, windows_path

ROUNDS = 20000
PER_PROCESS = "SELECT name, count(*), count(incomplete) FROM slice GROUP BY upid, name ORDER BY upid, name"


def rows_of(rounds, is_killed=False):
    return [("round", rounds, 0), ("waiting", 1, int(is_killed)), ("étape", rounds, 0)]


def test_two_processes_reach_one_session_that_linux_reads_the_same(sea, daemon, linux):
    session = sea.start("both")
    workers = [sea.launch("worker", ROUNDS) for _ in range(2)]
    for worker in workers:
        worker.reach("waiting")
    assert [process["sessions"] for process in sea.json("status")["processes"]] == [1, 1]
    for worker in workers:
        worker.finish()
    assert sea.seactl("stop").stdout.startswith(f"{2 * (5 * ROUNDS + 2)} events, 0 lost")
    assert session.rows(PER_PROCESS) == 2 * rows_of(ROUNDS)

    sea.seactl("export", "both", "-o", "windows.json")
    events = json.loads((sea.folder / "windows.json").read_text())["traceEvents"]
    assert list(Counter(event["pid"] for event in events if event["name"] == "étape").values()) == [ROUNDS, ROUNDS]
    assert session.perfetto("select count(*) from slice where name = 'étape' and depth = 1") == [[(2 * ROUNDS,)]]

    (path,) = sea.state_dir.rglob("both.seadb")
    assert Session(linux, path).info()["clock"] == "QPC"
    linux.seactl("export", path, "-o", "linux.json")
    assert digest(sea.folder / "linux.json") == digest(sea.folder / "windows.json")

    assert [each["name"] for each in sea.json("list")] == ["both"]
    sea.seactl("rm", "both")
    assert sea.json("list") == [] and not path.exists()


def test_a_killed_client_loses_nothing(sea, daemon):
    session = sea.start()
    worker = sea.spawn(sea.program("worker"), ROUNDS, env=sea.collector_variables()).reach("waiting")
    assert worker.stop(signal.SIGKILL) == -signal.SIGKILL
    assert session.stop().rows(PER_PROCESS) == rows_of(ROUNDS, is_killed=True)
    assert session.value("SELECT max(value) FROM counter") == ROUNDS and session.rows("SELECT * FROM loss") == []


def test_a_running_session_can_be_marked_read_and_saved(sea, daemon):
    session = sea.start("live", "--ring", "16M")
    sea.seactl("mark", "début")
    sea.seactl("run", "--", sea.program("worker"), 5, input="")
    wait_until(lambda: session.value("SELECT count(*) FROM slice") == 11, "the tasks are stored")
    assert session.info()["state"] == "recording"
    sea.seactl("snapshot", "saved")
    saved = Session(sea, "saved")
    assert saved.rows(PER_PROCESS) == rows_of(5) and saved.column("SELECT name FROM instant") == ["début"]


def test_top_shows_the_tasks_and_ends_on_ctrl_c(sea, daemon):
    top = sea.spawn("seactl", "top", "--json", "--interval", "200ms")
    top.read_line()
    sea.seactl("run", "--", sea.program("worker"), 5, input="")
    wait_until(lambda: "étape" in [task["name"] for task in json.loads(top.read_line())["tasks"]], "top has the task")
    assert top.stop(signal.SIGINT) == 0
    assert sea.json("list") == []


def leftovers(sea):
    return list(sea.temporary.glob("seatrace-*"))


@pytest.mark.parametrize("status", [0, 3, 0xC0000005])
def test_record_needs_no_daemon_and_gives_the_commands_status(sea, status):
    program = sea.program("worker")
    sea.seactl("record", "-o", "out.seadb", "--", program, ROUNDS, status, input="", status=status & 0xFF)
    assert Session(sea, "out.seadb").rows(PER_PROCESS) == rows_of(ROUNDS)
    assert leftovers(sea) == []


def test_record_can_wait_for_a_process_that_has_not_connected_yet(sea):
    worker = windows_path(sea.program("worker"))
    (sea.folder / "late.bat").write_text(f'@echo off\nset /p go=\n"{worker}" 3 <nul\n')
    (sea.folder / "early.bat").write_text("@echo off\nstart /b cmd /c late.bat\necho ending\n")
    recorder = sea.spawn("seactl", "record", "--wait", "-o", "out.seadb", "--", "cmd", "/c", "early.bat").reach("ending")
    with pytest.raises(subprocess.TimeoutExpired):
        recorder.wait(1)
    recorder.resume().finish()
    assert Session(sea, "out.seadb").rows(PER_PROCESS) == rows_of(3)


def test_record_keeps_the_commands_output_out_of_its_own(sea):
    result = sea.seactl("record", "-q", "-o", "-", "--", sea.program("worker"), 1, input="")
    assert result.stderr == "waiting\n" and "étape" in [each["name"] for each in json.loads(result.stdout)["traceEvents"]]


def test_record_of_a_missing_command_leaves_nothing(sea):
    assert "cannot run absent" in sea.refusal("record", "-o", "out.json", "--", "absent", status=127)
    assert leftovers(sea) == [] and not (sea.folder / "out.json").exists()


@pytest.mark.parametrize("name", ["at 12:30.json", "why?.seadb"])
def test_record_refuses_a_name_that_no_file_can_have_before_it_runs_the_command(sea, name):
    assert "name cannot hold" in sea.refusal("record", "-o", name, "--", sea.program("worker"), 1, input="")


def test_record_writes_its_file_after_ctrl_c_and_leaves_the_command_running(sea):
    recorder = sea.spawn("seactl", "record", "-o", "out.seadb", "--", sea.program("worker"), 7).reach("waiting")
    assert recorder.stop(signal.SIGINT) == 0xC000013A & 0xFF
    assert Session(sea, "out.seadb").rows(PER_PROCESS) == rows_of(7, is_killed=True)
    recorder.resume()  # a broken pipe if the command had been ended


@pytest.mark.parametrize(
    "glob, matches", [("w?r*", True), ("[!x]o[p-s]ker", True), (r"\worker", True), ("[!w]*", False), (r"worke\?", False)]
)
def test_a_domains_glob_reads_as_on_linux(sea, glob, matches):
    sea.seactl("record", "-o", "out.seadb", "--domain", glob, "--", sea.program("worker"), 1, input="")
    assert Session(sea, "out.seadb").value("SELECT count(*) FROM slice") == (3 if matches else 0)
