"""Reports, diffs and exports of samples, against a model that knows each sample's stack and slices."""

import csv
import json
import os
import pty
import random
import sqlite3
from collections import Counter, namedtuple
from pathlib import Path

import pytest
import readers
from harness import Session, perfetto, wait_until
from sampling import METHODS, USER, need_perf_events, record, stolen_ms

MS = 1_000_000
FUNCTIONS = ["parse", "walk", "emit", "std::map<a;b>::find(\"x\")", "=sum"]
# `frames` and `tasks` are outermost first. A frame is a name, a module and a line, and a task a name and a user.
Sample = namedtuple("Sample", "kind ts ns tid frames tasks")


def write(sea, name, lines, *options):
    text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
    sea.run(sea.program("write_samples"), name, *options, input=text)
    return Session(sea, sea.folder / name)


def random_work(seed, has_tasks=True):
    pick, lines, samples = random.Random(seed), [], []
    for pid, tid in (10, 10), (10, 11), (20, 20):
        lines.append(("thread", pid, tid, f"thread{tid}"))
        tasks, ts = [], 0
        for _ in range(900):
            ts += MS
            if has_tasks and pick.random() < 0.2:
                if tasks and (len(tasks) > 3 or pick.random() < 0.5):
                    lines.append(("end", ts))
                    tasks.pop()
                else:
                    tasks.append((pick.choice(["request", "query", "flush"]), pick.choice(["ann", "bob", ""])))
                    lines.append(("begin", ts, *tasks[-1]))
                continue
            names = ["main"] + pick.choices(FUNCTIONS, k=pick.randrange(4))
            frames = [(name, "libz.so" if name == "emit" else "app", pick.randrange(1, 3)) for name in names]
            sample = Sample(pick.choice(["sample"] * 4 + ["blocked"]), ts, pick.randrange(1, MS), tid, frames, [*tasks])
            samples.append(sample)
            lines.append((sample.kind, ts, sample.ns, *(f"{n},/lib/{m},{line}" for n, m, line in reversed(frames))))
        lines += [("end", ts + MS)] * len(tasks)
    return lines, samples


@pytest.fixture
def work(sea):
    lines, samples = random_work(1)
    return write(sea, "work.seadb", lines), samples


def on_cpu(samples):
    return [sample for sample in samples if sample.kind == "sample"]


def truth(samples, keys_of):
    """Self time, total time and samples for each key. `keys_of` gives a key for each frame of a sample."""
    own, total, count = Counter(), Counter(), Counter()
    for sample in samples:
        keys = keys_of(sample)
        own[keys[-1]] += sample.ns
        for key in set(keys):
            total[key] += sample.ns
            count[key] += 1
    return {key: (own[key], total[key], count[key]) for key in total}


def names(sample):
    return [(name,) for name, _, _ in sample.frames]


def paths(sample):
    return [tuple(name for name, _, _ in sample.frames[:depth + 1]) for depth in range(len(sample.frames))]


def reported(session, columns, *options):
    rows = session.sandbox.json("report", session.name, *options)["rows"]
    assert sum(row["self_share"] for row in rows) == pytest.approx(1)
    assert all(row["self_share"] <= row["share"] <= 1 for row in rows)
    return {tuple(row[column] for column in columns): (row["self_ns"], row["total_ns"], row["count"]) for row in rows}


def user_of(sample):
    return next((user for _, user in reversed(sample.tasks) if user), None)


@pytest.mark.parametrize("kind, option", [("sample", "--cpu"), ("blocked", "--blocked")])
def test_each_grouping_gives_the_true_times(work, kind, option):
    session, samples = work
    samples = [sample for sample in samples if sample.kind == kind]
    for by, columns, keys_of in [
        ("name", ["name", "module"], lambda s: [frame[:2] for frame in s.frames]),
        ("line", ["name", "module", "line"], lambda s: s.frames),
        ("module", ["module"], lambda s: [frame[1:2] for frame in s.frames]),
        ("thread", ["tid"], lambda s: [(s.tid,)]),
        ("arg:user", ["arg:user"], lambda s: [(user_of(s),)]),
        ("slice,name", ["slice", "name"], lambda s: [(s.tasks[-1][0] if s.tasks else None, *n) for n in names(s)]),
    ]:
        assert reported(session, columns, option, "--by", by) == truth(samples, keys_of), by


def test_filters_keep_the_samples_inside_slices_threads_and_the_window(work):
    session, samples = work
    for options, keeps in [
        (["--name", "query"], lambda s: any(name == "query" for name, _ in s.tasks)),
        (["--domain", "test"], lambda s: s.tasks),
        (["--arg", "user=ann"], lambda s: any(user == "ann" for _, user in s.tasks)),
        (["--thread", "11"], lambda s: s.tid == 11),
        (["--process", "20"], lambda s: s.tid == 20),
        (["--from", "100.5ms", "--to", "300.5ms"], lambda s: 100 * MS < s.ts <= 300 * MS),
    ]:
        assert reported(session, ["name"], "--cpu", *options) == truth(filter(keeps, on_cpu(samples)), names), options


def test_the_tree_and_the_calls(sea, work):
    session, samples = work
    by_id, tree = {None: ()}, {}
    for row in sea.json("report", session.name, "--cpu", "--tree")["rows"]:
        by_id[row["id"]] = (*by_id[row["parent_id"]], row["name"])
        tree[by_id[row["id"]]] = row["self_ns"], row["total_ns"], row["count"]
    assert tree == truth(on_cpu(samples), paths)

    calls = truth(on_cpu(samples), lambda s: list(zip([(None,)] + names(s), names(s))))
    rows = sea.json("report", session.name, "--cpu", "--callers", "walk", "--callees", "walk")["rows"]
    for relation, side in ("caller", 0), ("callee", 1):
        assert {row["name"]: row["total_ns"] for row in rows if row["relation"] == relation} == \
            {call[side][0]: times[1] for call, times in calls.items() if call[1 - side] == ("walk",)}


def test_a_plain_report_is_of_functions_only_without_slices(sea, work):
    assert {row["name"] for row in sea.json("report", work[0].name)["rows"]} == {"request", "query", "flush"}
    lines, samples = random_work(2, has_tasks=False)
    session = write(sea, "plain.seadb", lines + [("lost", MS, 7)])
    report = sea.json("report", session.name)
    own = [row["self_ns"] for row in report["rows"]]
    assert own == sorted(own, reverse=True) and "7 events were lost" in report["warnings"][0]
    assert reported(session, ["name"]) == truth(on_cpu(samples), names)
    assert {row["pid"]: row["samples"] for row in session.info()["processes"] if row["pid"]} == {10: 1800, 20: 900}
    assert "take the name of a function" in sea.seactl("report", session.name, "--name", "walk").stderr
    assert "total, self, count" in sea.refusal("report", session.name, "--sort", "p99", status=2)
    assert "--cpu does not apply" in sea.refusal("report", session.name, "--cpu", "--locks", status=2)


def test_an_aggregate_and_an_import_give_the_same_report(sea, work):
    session, _ = work
    aggregate = write(sea, "aggregate.seadb", random_work(1)[0], "aggregate")
    sea.seactl("import", session.name, "-o", "copy.seadb")
    for option in "--cpu", "--blocked":
        expected = reported(session, ["pid", "name", "line"], option, "--by", "process,line")
        for other in aggregate, Session(sea, "copy.seadb"):
            assert reported(other, ["pid", "name", "line"], option, "--by", "process,line") == expected
    assert "--aggregate" in sea.refusal("report", aggregate.name, "--cpu", "--name", "query")


def test_sql_joins_samples_to_their_slices_and_stacks(sea, work):
    session, samples = work
    sql = """SELECT p.ts, p.tid, weight, l.name, y.name FROM sample p LEFT JOIN slice l ON l.id = slice_id
             JOIN stack k ON k.id = stack_id AND k.depth = 0 JOIN symbol y ON y.id = symbol_id"""
    expected = sorted((s.ts, s.tid, s.ns, s.tasks[-1][0] if s.tasks else None, s.frames[-1][0]) for s in on_cpu(samples))
    assert sorted(session.rows(sql)) == expected
    assert sorted(sqlite3.connect(session.export(".sqlite")).execute(sql)) == expected


def steps(sea, name, count, **samples_per_step):
    lines, ts = [("thread", 1, 1, "main")], 0
    for _ in range(count):
        lines.append(("begin", ts, "step", ""))
        for function, samples in samples_per_step.items():
            for ts in range(ts + MS, ts + MS + samples * MS, MS):
                lines.append(("sample", ts, MS, f"{function},/{name},1", f"main,/{name},1"))
        lines.append(("end", ts + 1))
        ts += 1
    return write(sea, f"{name}.seadb", lines).name


@pytest.mark.parametrize("options", [[], ["aggregate"]])
def test_damaged_stacks_are_an_error(sea, options):
    session = write(sea, "damaged.seadb", random_work(1)[0], *options)
    database = sqlite3.connect(session.name)
    database.executescript("UPDATE stack_block SET data = substr(data, 1, 20)")
    database.close()
    assert "damaged (its samples' stacks" in sea.refusal("report", session.name, "--cpu")
    assert "damaged (its samples' stacks" in sea.refusal("export", session.name, "-f", "folded", "--cpu", "-o", "out")
    assert "damaged (its samples' stacks" in sea.refusal("query", session.name, "SELECT * FROM stack")


def test_diff_names_the_function_that_changed(sea):
    before, after = steps(sea, "a", 10, hot=50, calm=30, gone=2), steps(sea, "b", 10, hot=100, calm=31, fresh=3)
    rows = sea.json("diff", before, after, "--cpu")["rows"]
    assert [(row["name"], row["verdict"]) for row in rows] == \
        [("hot", "slower"), ("fresh", "added"), ("gone", "removed"), ("calm", "same"), ("main", "same")]
    assert (rows[0]["a_ns"], rows[0]["b_ns"]) == (500 * MS, 1000 * MS)
    assert "first hot" in sea.seactl("diff", before, after, "--cpu", "--fail-above", "50%", status=1).stderr
    assert "--metric self" in sea.refusal("diff", before, after, "--cpu", "--metric", "p50")


def test_diff_per_step_compares_runs_of_different_lengths(sea):
    short, long = steps(sea, "a", 10, hot=50), steps(sea, "b", 30, hot=50)
    assert sea.json("diff", short, long, "--cpu")["rows"][0]["verdict"] == "slower"
    for options in ["--cpu"], []:
        row = sea.json("diff", short, long, "--per", "step", *options)["rows"][0]
        assert (row["a_ns"] // MS, row["b_ns"] // MS, row["verdict"]) == (50, 50, "same")
    assert "no slice named 'frame'" in sea.refusal("diff", short, long, "--per", "frame")


def own_times(samples):
    return {path: times[0] for path, times in truth(samples, paths).items() if times[0]}


def test_pprof_and_folded(work):
    session, samples = work
    blocked = [sample for sample in samples if sample.kind == "blocked"]
    types, rows = readers.pprof(session.export(".pprof", "--cpu"))
    assert types[4:] == ["samples/count", "cpu/nanoseconds[dflt]", "blocked/nanoseconds"]
    assert {path: values[4] for path, values in rows.items() if values[4]} == Counter(paths(s)[-1] for s in on_cpu(samples))
    for column, option, some in (5, "--cpu", on_cpu(samples)), (6, "--blocked", blocked):
        assert {path: values[column] for path, values in rows.items() if values[column]} == own_times(some)
        assert readers.folded(session.export(".folded", option)) == \
            {tuple(name.replace(";", r"\x3b") for name in path): ns for path, ns in own_times(some).items()}


def test_perfetto_has_each_sample_with_its_stack(work):
    session, samples = work
    rows, = perfetto(session.export(".perfetto-trace"), """
        with recursive path(id, names) as (
            select c.id, f.name from stack_profile_callsite c join stack_profile_frame f on f.id = frame_id where depth = 0
            union all select c.id, names || '|' || f.name from stack_profile_callsite c join path on parent_id = path.id
            join stack_profile_frame f on f.id = frame_id)
        select ts, tid, t.name, names from perf_sample join thread t using (utid) join path on path.id = callsite_id""")
    assert sorted(rows) == sorted((s.ts, s.tid, f"thread{s.tid}", "|".join(paths(s)[-1])) for s in on_cpu(samples))


def test_json_has_the_samples_and_hides_no_slices(sea, work):
    session, samples = work
    trace = json.loads(session.export().read_text())

    def path_of(number):
        frame = trace["stackFrames"][str(number)]
        return (*(path_of(frame["parent"]) if "parent" in frame else ()), frame["name"])

    assert sorted((event["ts"] * 1000, event["tid"], event["weight"], path_of(event["sf"]))
                  for event in trace["traceEvents"] if event["ph"] == "P") == \
        sorted((s.ts, s.tid, s.ns, paths(s)[-1]) for s in on_cpu(samples))
    slices = session.value("SELECT count(*) FROM slice")
    assert session.perfetto("select count(*) from slice") == [[(slices,)]]
    assert len(readers.speedscope(session.export())) == slices

    lines = [("thread", 1, 1, "main")] + [("sample", i * MS, MS, f"{'hot' if i < 70 else 'cold'},app,1", "main,app,1")
                                          for i in range(101)]
    assert readers.speedscope(write(sea, "plain.seadb", lines).export()) == \
        [("hot", 70 * MS), ("cold", 30 * MS), ("main", 100 * MS)]


def test_threads_have_their_states_and_wakers(sea):
    switch = "sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> next_comm={} next_pid={} next_prio=120"
    lines = []
    for second in range(1, 6):
        lines += [("<idle>-0", f"{second}.000000", switch.format("swapper", 0, "R", "boss", 7)),
                  ("boss-7", f"{second}.100000", "sched_waking: comm=worker pid=8 prio=120 target_cpu=000"),
                  ("boss-7", f"{second}.200000", switch.format("boss", 7, "S", "worker", 8)),
                  ("worker-8", f"{second}.500000", switch.format("worker", 8, "S", "swapper", 0))]
    text = "".join(f"{task} (      7) [000] d..2. {ts}: {event}\n" for task, ts, event in lines)
    (sea.folder / "trace.txt").write_text("# tracer: nop\n" + text)
    sea.seactl("import", "trace.txt", "-o", "kernel.seadb")
    worker, boss = sea.json("report", "kernel.seadb")["rows"]
    assert (worker["tid"], worker["running_ns"], worker["runnable_ns"], worker["wakers"]) == (8, 1500 * MS, 500 * MS, "7 boss (5)")
    assert (boss["tid"], boss["running_ns"], boss["wakers"]) == (7, 1000 * MS, None)
    blocked = sea.json("report", "kernel.seadb", "--blocked")
    assert {row["tid"]: row["total_ns"] for row in blocked["rows"]} == {7: boss["blocked_ns"], 8: worker["blocked_ns"]}
    assert "--kernel" in blocked["warnings"][0]
    assert 7 in [row["pid"] for row in sea.json("info", "kernel.seadb")["processes"]]
    assert "made without them" in sea.seactl("report", "kernel.seadb", "--cpu").stderr


def test_one_long_name_does_not_widen_every_row_in_a_pipe(sea):
    lines = [("thread", 1, 1, "main"), ("begin", 0, "x" * 500, ""), ("end", 9), ("begin", 10, "short", ""), ("end", 11)]
    header, long, short = sea.seactl("report", write(sea, "long.seadb", lines).name).stdout.splitlines()
    assert "x" * 500 in long and len(header) == len(short) < 100


def test_record_leaves_a_session_that_a_bare_report_finds(sea):
    write(sea, "older.seadb", random_work(3)[0])
    leader, follower = pty.openpty()
    sea.seactl("record", "--", sea.program("basic"), "trees", 10, stdout=follower)
    os.close(follower)
    shown = os.read(leader, 1 << 16).decode()
    os.close(leader)
    path, = sea.folder.glob("trace-*")
    assert path.suffix == ".seadb" and f"seactl report ./{path.name}" in shown
    report = sea.json("report")
    assert report == sea.json("report", path) and report["rows"][0]["name"] in shown
    sea.start_daemon()
    sea.start("newer").stop()
    assert sea.json("info")["name"] == "newer"
    sea.seactl("record", "-o", "newest.seadb", "--", "true")
    assert sea.json("info")["path"] == "./newest.seadb"


def test_the_output_name_chooses_the_format_or_is_refused(sea, work):
    assert ".pftrace" in sea.refusal("record", "-o", "out.txt", "--", "touch", "ran", status=2)
    assert "-f" in sea.refusal("export", work[0].name, "-o", "out.jsn.gz", status=2)
    assert not (sea.folder / "ran").exists()
    assert "traceEvents" in work[0].export(".txt", "-f", "json").read_text()
    sea.seactl("record", "-o", "out.html", "--", sea.program("basic"), "trees", 10)
    assert (sea.folder / "out.html").read_text().startswith("<!doctype html>")


def test_a_span_around_the_whole_trace_does_not_halve_the_shares(sea):
    events = [{"ph": "X", "pid": pid, "tid": pid, "name": name, "ts": ts, "dur": dur}
              for pid, name, ts, dur in [("Spans", "profiler", 0, 100), (5, "load", 10, 60), (5, "step", 70, 20)]]
    (sea.folder / "trace.json").write_text(json.dumps(events))
    sea.seactl("import", "trace.json", "-o", "wrapped.seadb")
    assert {row["name"]: row["share"] for row in sea.json("report", "wrapped.seadb")["rows"]} == \
        {"profiler": 1, "load": 0.75, "step": 0.25}


@pytest.mark.parametrize("method", METHODS)
def test_a_program_with_no_instrumentation_gets_its_known_split(sea, method):
    stolen_before = stolen_ms()
    session = record(sea, method, sea.program("busy"), "split", 1000)
    report = sea.json("report", session.name)
    shares = {row["name"]: 100 * row["share"] for row in report["rows"]}
    own = [shares[name] for name in ("half", "three_tenths", "fifth")]  # the rest is the kernel's, and grows with the load
    assert sum(own) > 70 and [100 * share / sum(own) for share in own] == pytest.approx([50, 30, 20], abs=3)
    if "threads" in report:
        assert 950 < report["threads"][0]["running_ns"] / MS < 1200 + stolen_ms() - stolen_before
    else:
        assert "no thread states" in sea.seactl("report", session.name, "--blocked").stderr


def test_top_shows_the_functions_of_a_process_without_the_collector(sea):
    need_perf_events()
    sea.start_daemon(user=USER)
    pid = sea.spawn(sea.program("busy"), "split", 600_000, user=USER).pid
    top = sea.spawn("seactl", "top", "--json", "--pid", pid, "--interval", "500ms", user=USER)
    mains = []

    def take_frame():
        mains.extend(row for row in json.loads(top.read_line())["functions"] if row["name"] == "main")
        return len(mains) >= 3

    wait_until(take_frame, "three frames have the function")
    used_ns = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    assert {(main["pid"], main["module"]) for main in mains} == {(pid, "busy")}
    assert sum(main["total_ns"] for main in mains) < 1.1 * used_ns, "each sample is in one frame"
    assert top.stop() == 0
    top = sea.spawn("seactl", "top", "--pid", pid, "--interval", "1ms", user=USER)
    wait_until(lambda: "FUNCTION" in top.read_line(), "the table has functions")
    assert top.stop() == 0
    top = sea.spawn("seactl", "top", "--pid", pid, "--interval", "1ms", "--csv", "--sample", user=USER)
    rows = ((row["name"], row["domain"], row["calls"]) for row in csv.DictReader(iter(top.read_line, "")))
    wait_until(lambda: next(rows) == ("main", "busy", ""), "the CSV has the function")
    assert top.stop() == 0


@pytest.mark.unsanitized
def test_a_huge_tree_keeps_its_heavy_paths_exact_and_an_export_keeps_all(sea):
    pick, lines = random.Random(4), [("thread", 1, 1, "main")]
    for i in range(2400):
        inner = ["hot"] * 100 if i % 4 == 0 else pick.choices("abcdefgh", k=130)
        lines.append(("sample", i * MS, MS, *(f"{name},app,1" for name in [*inner, "main"])))
    session = write(sea, "deep.seadb", lines)
    rows = sea.json("report", session.name, "--tree")["rows"]
    assert sum(row["self_ns"] for row in rows) == 2400 * MS and "[rarer calls]" in {row["name"] for row in rows}
    assert [(row["depth"], row["self_ns"]) for row in rows if row["name"] == "hot"][-1] == (100, 600 * MS)
    assert len(readers.folded(session.export(".folded"))) == 1801
