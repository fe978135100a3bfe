"""seatrace.h, call by call."""

import signal

import pytest
from harness import TESTS, Session, wait_until

ARGS = "SELECT key, value FROM arg JOIN {} e ON e.id = event_id WHERE e.name = '{}'"


@pytest.fixture
def linked(sea):
    """Has the test programs load the installation's library, which ITT's static part then finds loaded."""
    (library,) = sea.prefix.glob("lib*/**/libseatrace.so")
    sea.env.update(LD_LIBRARY_PATH=str(library.parent), INTEL_LIBITTNOTIFY64=str(library))
    return sea


def counts(session, *keys, options=()):
    rows = session.sandbox.json("report", session.name, "--by", ",".join(keys), *options)["rows"]
    return {tuple(row[key] for key in keys): row["count"] for row in rows}


def test_regions_nest_with_itt_tasks_and_keep_their_place_and_types(linked):
    session = linked.record("native", "regions")
    assert session.rows("SELECT name, domain, kind, depth, incomplete FROM slice ORDER BY id") == [
        ("regions", "seatrace", "task", 0, None),
        ("itt outer", "test", "task", 1, None),
        ("scope", "seatrace", "task", 2, None),
        ("itt inner", "test", "task", 3, None),
        ("phase", "seatrace", "phase", 1, None),
        ("loop iteration", "seatrace", "task", 2, None),
    ]
    ((file, line),) = session.rows("SELECT file, line FROM slice WHERE name = 'scope'")
    assert 'SEA_SCOPE("scope")' in (TESTS / "system/producers/native.c").read_text().splitlines()[line - 1]
    assert file.endswith("native.c")
    assert dict(session.rows(ARGS.replace("value", "quote(value)").format("slice", "scope"))) == {
        "bool": 1, "int": -(2**63), "uint": 7, "double": 0.5, "string": "'text'", "blob": "X'0001'"}
    assert session.rows(ARGS.format("slice", "loop iteration")) == [("iteration", 41)]
    assert session.rows("SELECT name, scope FROM instant ORDER BY id") == [("mark", "global"), ("note", "thread")]
    assert session.rows(ARGS.format("instant", "note")) == [("note", "a note")]
    assert session.rows("SELECT name, value FROM counter") == [("memory usage", 1234)]
    assert session.diagnostics() == {}
    assert session.perfetto("select count(*) from slice where dur > 0") == [[(6,)]]


@pytest.mark.parametrize("scenario", ["regions", "misuse", "attributes", "signals", "limits"])
def test_a_linked_program_runs_as_usual_with_no_daemon(linked, scenario):
    assert linked.run(linked.program("native"), scenario, input="").stderr == ""


def test_misuse_is_counted_and_a_mismatched_end_has_both_names(linked):
    session = linked.record("native", "misuse")
    assert session.rows("SELECT name, incomplete FROM slice ORDER BY id") == [("outer", None), ("inner", "end"), ("after", None)]
    assert session.column(ARGS.replace("key, ", "").format("instant", "mismatched end")) == [
        None, "nothing", "inner", "typo", "inner", "outer"]
    assert session.diagnostics() == {"mismatched_end": 3, "unmatched_end": 3, "null_handle": 11, "bad_type": 5, "cut_value": 1 + 76 + 44}
    assert "ended 'nothing' while the open region was '(none)'" in linked.seactl("report", session.name).stderr


def test_attributes_from_before_the_session_group_and_filter_its_reports(linked, daemon):
    program = linked.launch("native", "attributes").reach("set")
    session = linked.start()
    program.finish()
    session.stop()
    assert counts(session, "name", "arg:step", "arg:mode", "arg:version") == {
        ("outer", "1", "early", "3"): 1,
        ("same", "1", "early", "3"): 1000,
        ("nested", "2", "early", "3"): 1000,
        ("restored", "1", "early", "3"): 1,
        ("unset", None, "early", "3"): 1,
        ("before", None, "early", "3"): 1,
        ("after", None, "late", "3"): 1,
    }
    assert counts(session, "name", options=["--arg", "step=2"]) == {("nested",): 1000}
    assert session.rows(ARGS.format("slice", "same")) == []
    assert dict(session.rows(ARGS.format("instant", "snapshot"))) == {"step": 4, "mode": "late", "version": 3, "extra": 1.5}
    facts = "SELECT scope, name, key, value FROM instant JOIN arg ON id = event_id WHERE scope != 'snapshot' ORDER BY scope, id"
    assert session.rows(facts) == [("attribute", "step", "step", value) for value in (2, 1, None, 3, 4)] + [
        ("metadata", "step", "unit", "days"), ("run", "version", "version", 3)]
    assert session.perfetto("select count(*) from slice where name = 'unset'") == [[(1,)]]


def test_no_task_gets_a_stale_attribute_after_events_were_dropped(linked):
    session = linked.record("native", "flood", options=["--overflow", "drop", "--buffer-size", "1K"])
    assert session.value("SELECT sum(events) FROM loss") > 0
    stamps = "SELECT DISTINCT name, value FROM slice LEFT JOIN arg ON id = event_id WHERE coalesce(incomplete, 'end') = 'end'"
    assert set(session.rows(stamps)) == {(0, 0), (1, 1)}
    assert session.value("SELECT emitted FROM ledger") == 200000 * 7


def test_attributes_outlast_what_a_ring_evicts(linked, daemon):
    session = linked.start("ring", "--ring", "2s")
    program = linked.launch("native", "service").reach("started")
    wait_until(lambda: session.value("SELECT sum(evicted) FROM ledger"), "the outer region's begin is evicted")
    program.resume().reach("serving")
    assert list(counts(session.stop(), "name", "arg:version", options=["--name", "request"])) == [("request", "3")]


def test_a_signal_handler_pulls_whole_snapshots_while_recording(linked):
    assert linked.record("native", "signals").diagnostics() == {}


@pytest.mark.parametrize("options", [[], ["--max-depth", "10"]])
def test_limits_count_what_they_skip(linked, options):
    session = linked.record("native", "limits", options=options)
    assert counts(session, "name") == {("shallow",): 1, ("nest",): 2, ("narrow",): 1, ("child",): 2, ("free",): 10}
    assert session.rows("SELECT name, key, value FROM slice JOIN arg ON id = event_id ORDER BY id") == [
        ("shallow", "skipped", 3), ("nest", "levels", 5), ("nest", "levels", 4), ("narrow", "skipped", 101)]
    assert session.value("SELECT filtered FROM ledger") == 2 * (3 + 101) + 6


def test_cpu_time_is_beside_wall_time_on_request(linked):
    session = linked.record("native", "cpu_time")
    rows = {row["name"]: row for row in linked.json("report", session.name, "--rollup")["rows"]}
    assert rows["before"]["cpu_ns"] is None
    assert rows["sleeps"]["cpu_ns"] < 50e6 < 100e6 <= rows["sleeps"]["total_ns"]
    assert rows["spins"]["cpu_ns"] >= 19e6


@pytest.mark.parametrize("order", [["sender", "receiver"], ["receiver", "sender"]])
def test_a_message_is_joined_whichever_end_is_read_first(linked, daemon, order):
    session = linked.start()
    for scenario in order:
        linked.launch("native", scenario, 77).finish()
        wait_until(lambda: not linked.json("status")["processes"], "the daemon has read it all")
    linked.launch("native", "receiver", 78).finish()
    session.stop()
    joined = "SELECT i.name, s.name, i.pid != s.pid FROM flow JOIN instant i ON i.id = from_id JOIN slice s ON s.id = to_id"
    assert session.rows(joined) == [("letter", "letter", 1)]
    assert "1 of the processed messages have no send" in linked.seactl("report", session.name, "--messages").stderr


def test_messages_are_joined_in_ranks_that_were_recorded_apart(linked):
    ranks = [linked.record("native", end, 77, env={"SLURM_PROCID": str(rank)}) for rank, end in enumerate(["sender", "receiver"])]
    linked.seactl("import", *(session.name for session in ranks), "-o", "job.seadb")
    (row,) = linked.json("report", "job.seadb", "--messages=matrix")["rows"]
    assert (row["from_rank"], row["to_rank"], row["count"], row["bytes"]) == (0, 1, 1, 10) and row["latency_max_ns"] > 0


def names_in(sea, file):
    return Session(sea, sea.folder / file).column("SELECT name FROM slice ORDER BY ts")


def test_a_channel_needs_no_daemon_and_leaves_no_child_and_no_files_of_its_own(linked):
    program = linked.spawn(linked.program("native"), "channels").reach("flushed")
    assert names_in(linked, "preset.seadb") == ["first"]
    program.resume().reach("recorded").finish()
    assert names_in(linked, "preset.seadb") == ["first", "second"]
    wait_until(lambda: not list(linked.folder.glob("seatrace-*")), "its daemon has gone")


def test_a_channel_is_a_session_on_the_daemon_and_obeys_the_environment(linked, daemon):
    everything = linked.start("everything")
    settings = " Output = chosen.seadb ; overflow=never;; report=--csv"
    with open(linked.folder / "stderr", "w") as stderr:
        program = linked.spawn(linked.program("native"), "channels", env={"SEATRACE_CHANNEL_MAIN": settings}, stderr=stderr)
    program.reach("flushed")
    assert any(session["name"].startswith(f"main-{program.pid}-") for session in linked.json("list"))
    program.resume().reach("recorded").finish()
    assert names_in(linked, "chosen.seadb") == ["first", "second"] and not (linked.folder / "preset.seadb").exists()
    assert sorted(line.split(",")[0] for line in (linked.folder / "stderr").read_text().splitlines()) == ["first", "name", "second"]
    assert [session["name"] for session in linked.json("list")] == ["everything"]
    assert everything.stop().column("SELECT name FROM slice ORDER BY ts") == ["before", "first", "between", "second"]


@pytest.mark.root
def test_a_channel_belongs_to_the_user_of_its_program(linked, daemon):
    nobody = 65534
    program = linked.spawn(linked.program("native"), "channels", user=nobody).reach("flushed")
    assert [session["owner"] for session in linked.json("list")] == [nobody]
    program.resume().reach("recorded").finish()
    assert names_in(linked, "preset.seadb") == ["first", "second"]
    assert (linked.folder / "preset.seadb").stat().st_uid == nobody


def test_a_channel_is_written_after_its_program_is_killed(linked):
    linked.spawn(linked.program("native"), "channels").reach("flushed").resume().reach("recorded").stop(signal.SIGKILL)
    wait_until(lambda: not list(linked.folder.glob("seatrace-*")), "its daemon has gone")
    assert names_in(linked, "preset.seadb") == ["first", "second"]


def test_a_shell_script_marks_the_session(sea):
    assert sea.seactl("mark", "nobody listens").stderr == ""
    assert "empty" in sea.refusal("mark", "", status=2)
    sea.start_daemon()
    session = sea.start()
    sea.seactl("mark", "it's \"here\"")
    assert session.stop().rows("SELECT name, scope FROM instant") == [("it's \"here\"", "global")]
