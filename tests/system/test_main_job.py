"""Debian's oneDNN, unmodified, from the command line to the rows that Perfetto reads."""

import json

from harness import Session, perfetto

WORKERS, ROUNDS = 2, 5
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
PRIMITIVES = ["convolution", "eltwise", "matmul", "pooling_v2"]
EXPECTED = [(f"worker-{worker}", name, ROUNDS) for worker in range(WORKERS) for name in PRIMITIVES]
TASKS_BY_PROCESS = """
    select p.name, s.name, count(*) from slice s join thread_track k on s.track_id = k.id
    join thread using (utid) join process p using (upid) where s.dur > 0 group by 1, 2 order by 1, 2"""


def pipeline(sea):
    return [sea.program("onednn_pipeline"), WORKERS, ROUNDS]


def test_the_daemon_records_several_processes(sea, daemon):
    started = sea.seactl("start", "demo")
    assert "0 processes connected" in started.stdout and "seactl run" in started.stderr
    sea.seactl("run", "--", *pipeline(sea), env=ONE_THREAD)
    stopped = sea.seactl("stop", "demo")
    assert stopped.stdout == f"{2 * len(EXPECTED) * ROUNDS} events, 0 lost: {sea.state_dir}/demo.seadb\n"
    assert [path.name for path in sea.state_dir.iterdir()] == ["demo.seadb"]
    sea.seactl("export", "demo", "-o", "demo.json")
    assert perfetto(sea.folder / "demo.json", TASKS_BY_PROCESS) == [EXPECTED]


def test_record_needs_no_daemon_and_leaves_only_its_output(sea):
    plain = sea.run(*pipeline(sea), env=ONE_THREAD)
    traced = sea.seactl("record", "--sample=off", "-o", "demo.json", "--", *pipeline(sea), env=ONE_THREAD)
    assert sorted(traced.stdout.splitlines()) == sorted(plain.stdout.splitlines())
    assert traced.stderr == f"{2 * len(EXPECTED) * ROUNDS} events, 0 lost: demo.json\n"
    assert [path.name for path in sea.folder.iterdir()] == ["demo.json"]
    assert perfetto(sea.folder / "demo.json", TASKS_BY_PROCESS) == [EXPECTED]


def test_bare_commands_do_the_main_job(sea, daemon):
    sea.seactl("start")
    sea.run("sh", "-c", 'eval "$(seactl env)" && exec "$@"', "sh", *pipeline(sea), env=ONE_THREAD)
    sea.seactl("stop")
    sea.seactl("export")
    (session,) = sea.json("list")
    trace = json.loads((sea.folder / f"{session['name']}.json").read_text())
    assert sum(event["ph"] == "X" for event in trace["traceEvents"]) == len(EXPECTED) * ROUNDS


def test_json_keeps_every_nanosecond(sea):
    sea.seactl("record", "-o", "demo.seadb", "--", *pipeline(sea))
    session = Session(sea, "demo.seadb")
    start = int(json.loads(session.export().read_text())["metadata"]["start_ns"])
    assert start == session.info()["start_ts"]
    stored = session.rows(f"SELECT ts - {start}, dur, name FROM slice ORDER BY 1, 2")
    assert stored and session.perfetto("select ts, dur, name from slice order by 1, 2") == [stored]


def test_without_a_daemon_the_program_runs_as_usual(sea):
    plain = sea.run(*pipeline(sea))
    alone = sea.seactl("run", "--", *pipeline(sea))
    assert sorted(alone.stdout.splitlines()) == sorted(plain.stdout.splitlines())
    assert "no daemon" in alone.stderr and alone.stderr.count("\n") == 1
