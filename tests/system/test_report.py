"""seactl report and seactl diff, on workloads whose times are known. See producers/known_times.c."""

import csv
import fcntl
import io
import json
import math
import os
import pty
import signal
import struct
import termios

import pytest
from harness import Session, wait_until

US = 1000


def record(sea, *scenario, **options):
    return sea.record("known_times", *scenario, **options)


def rows(session, *options, table="rows"):
    return session.sandbox.json("report", session.name, *options)[table]


def pick(found, *columns):
    return [tuple(row[column] for column in columns) for row in found]


def totals(session, *options):
    return {row["name"]: (row["count"], row["total_ns"], row["self_ns"]) for row in rows(session, *options)}


def request_totals(*counts):
    count = sum(counts)
    total = sum((100 + i) * US for each in counts for i in range(1, each + 1))
    return {
        "request": (count, total, total - count * 60 * US),
        "walk": (3 * count, count * 50 * US, count * 45 * US),
        "parse": (2 * count, count * 15 * US, count * 15 * US),
    }


@pytest.mark.parametrize("options", [(), ("--aggregate",)])
def test_numbers_are_exact_and_recursion_counts_once(sea, options):
    session = record(sea, "requests", 100, 400, options=options)
    assert totals(session) == request_totals(100, 400)
    request, walk, _ = rows(session)
    durations = sorted((100 + i) * US for count in (100, 400) for i in range(1, count + 1))
    assert (request["min_ns"], request["max_ns"]) == (durations[0], durations[-1])
    assert request["mean_ns"] == sum(durations) / len(durations)
    for percent in (50, 90, 99):
        assert request[f"p{percent}_ns"] == pytest.approx(durations[math.ceil(5 * percent) - 1], rel=0.01)
    assert (request["share"], walk["share"]) == (1, walk["total_ns"] / request["total_ns"])
    assert pick(rows(session, "--tree"), "depth", "name", "total_ns", "self_ns")[1:] == [
        (depth, name, 500 * total * US, 500 * own * US)
        for depth, name, total, own in [
            (1, "walk", 50, 20),
            (2, "walk", 30, 15),
            (3, "walk", 10, 10),
            (3, "parse", 5, 5),
            (1, "parse", 10, 10),
        ]
    ]
    assert pick(rows(session, "--callers", "parse", "--callees", "parse"), "relation", "name", "total_ns") == [
        ("caller", "request", 500 * 10 * US),
        ("caller", "walk", 500 * 5 * US),
        ("itself", "parse", 500 * 15 * US),
    ]


def test_an_aggregate_says_what_it_lacks(sea):
    session = record(sea, "requests", 10, options=["--aggregate"])
    for options in (["--slowest", "request"], ["--by", "thread"], ["--to", "1h"], ["--locks"]):
        assert "--aggregate" in sea.refusal("report", session.name, *options)


def test_totals_agree_with_perfetto(sea):
    sea.seactl("record", "-o", "real.seadb", "--", sea.program("onednn_pipeline"), 2, 5)
    for session in (Session(sea, "real.seadb"), record(sea, "requests", 50, 70)):
        (theirs,) = session.perfetto(
            """select name, count(*),
                 sum(iif(exists(select 1 from ancestor_slice(s.id) a where a.name = s.name), 0, dur)),
                 sum(dur - (select coalesce(sum(dur), 0) from slice c where c.parent_id = s.id))
               from slice s where dur > 0 group by name"""
        )
        assert theirs and totals(session) == {name: tuple(numbers) for name, *numbers in theirs}


def test_grouping_and_filtering(sea):
    session = record(sea, "requests", 8, 40)
    assert totals(session, "--thread", "*-8") == request_totals(8)
    tid, pid = session.rows("SELECT tid, pid FROM thread WHERE name = 'server-40'")[0]
    assert totals(session, "--thread", tid, "--process", pid, "--domain", "te*") == request_totals(40)
    assert totals(session, "--name", "walk") == {"walk": request_totals(8, 40)["walk"]}
    assert rows(session, "--process", "other") == rows(session, "--domain", "other") == []
    assert pick(rows(session, "--by", "thread"), "thread", "total_ns") == [
        (f"server-{count}", request_totals(count)["request"][1]) for count in (40, 8)
    ]
    by_user = rows(session, "--by", "Process,arg:user", "--by", "domain,name", "--name", "parse")
    assert pick(by_user, "pid", "domain", "arg:user", "count") == [(pid, "test", "ann", 72), (pid, "test", "bob", 24)]
    assert totals(session, "--arg", "user=b*")["walk"] == (36, 12 * 50 * US, 12 * 45 * US)
    assert pick(rows(session, "--sort", "count", "--limit", "2"), "name") == [("walk",), ("parse",)]
    heaviest = rows(session, "--tree", "--limit", "5")
    assert pick(heaviest, "name", "depth") == [("request", 0), ("walk", 1), ("walk", 2), ("walk", 3), ("parse", 1)]

    start = session.value("SELECT min(ts) FROM slice")
    window = ["--from", f"@{start + 5 * US}", "--to", f"@{start + 25 * US}", "--thread", tid]
    assert totals(session, *window) == {
        "request": (1, 20 * US, 10 * US),
        "parse": (1, 5 * US, 5 * US),
        "walk": (1, 5 * US, 5 * US),
    }
    (walk,) = rows(session, "--imbalance", "--name", "walk")
    assert pick([walk], "members", "min_ns", "max_ns", "thread") == [(2, 400 * US, 2000 * US, "server-40")]
    assert walk["imbalance"] == pytest.approx(2000 / 1200 - 1)
    assert rows(session, "--imbalance=process") == []


def test_interleaved_async_slices_keep_their_own_parents(sea):
    """200 jobs overlap. Each has a step, and inside that a job again."""
    nest = [("b", "job", 0), ("b", "step", 300), ("b", "job", 600), ("e", "job", 610), ("e", "step", 700)]
    events = [
        {"ph": phase, "name": name, "ts": ts + job, "id": job, "cat": "c", "pid": 1, "tid": 1}
        for phase, name, ts in [*nest, ("e", "job", 1000)]
        for job in range(200)
    ]
    (sea.folder / "jobs.json").write_text(json.dumps(sorted(events, key=lambda event: event["ts"])))
    sea.seactl("import", "jobs.json", "-o", "jobs.seadb")
    session = Session(sea, "jobs.seadb")
    assert totals(session) == {
        "job": (400, 200 * 1000 * US, 200 * 610 * US),
        "step": (200, 200 * 400 * US, 200 * 390 * US),
    }
    assert pick(rows(session, "--tree"), "depth", "count") == [(0, 200), (1, 200), (2, 200)]


def test_the_critical_path_follows_flows(sea):
    session = record(sea, "pipeline")
    report = sea.json("report", session.name, "--slowest", "request")
    assert pick(report["rows"], "dur_ns", "thread") == [(1000 * US, "front"), (100 * US, "front")]
    assert pick(report["critical_path"], "thread", "name", "time_ns", "via") == [
        ("front", "parse", 100 * US, None),
        ("front", "request", 50 * US, None),
        ("database", "lookup", 150 * US, None),
        ("database", "disk", 300 * US, None),
        ("front", "request", 50 * US, "join"),
        ("renderer", "render", 250 * US, None),
        ("front", "request", 100 * US, "join"),
    ]
    assert rows(session, "--path", report["rows"][0]["id"]) == report["critical_path"]
    assert "no slice with the id 7" in sea.refusal("report", session.name, "--path", "7")


def test_a_slow_request_leads_to_the_holder_of_its_lock(sea):
    session = record(sea, "contention")
    (request,) = rows(session, "--slowest", "request", "--arg", "number=120")
    path = rows(session, "--path", request["id"])
    assert request["args"] == "number=120" and sum(step["time_ns"] for step in path) == request["dur_ns"]
    (rebuild,) = [step for step in path if step["name"] == "rebuild index"]
    assert rebuild["thread"] == "janitor"
    assert rebuild["time_ns"] == session.value("SELECT dur FROM slice WHERE name = 'rebuild index'")
    waited = session.value("SELECT sum(dur) FROM slice WHERE kind = 'wait'")
    assert pick(rows(session, "--locks"), "name", "acquisitions", "waits", "contended", "total_ns", "holder") == [
        ("cache", 201, 200, 1, waited, "refresh")
    ]


def test_allocations_and_what_was_never_freed(sea):
    session = record(sea, "memory")
    columns = "task", "count", "bytes", "largest_bytes", "unfreed_count", "unfreed_bytes"
    load = ("load", 3, 600, 300, 1, 300)
    assert pick(rows(session, "--heap"), *columns) == [("scratch", 20000, 160000, 8, 0, 0), load]
    assert pick(rows(session, "--leaks"), *columns) == [load]
    second = session.value("SELECT ts FROM heap WHERE bytes = 200")
    assert pick(rows(session, "--heap", "--to", f"@{second}"), *columns) == [("load", 2, 300, 200, 0, 0)]


def test_blocks_of_no_bytes_count(sea):
    session = sea.record("families", "empty_blocks")
    for view in ("--heap", "--leaks"):
        assert pick(rows(session, view), "count", "bytes", "unfreed_count", "unfreed_bytes") == [(4, 8, 2, 0)]


def test_frames_and_their_outliers(sea):
    session = record(sea, "frames")
    report = sea.json("report", session.name, "--frames")
    assert pick(report["rows"], "count", "p50_ns", "max_ns", "outliers") == [(100, 100 * US, 500 * US, 2)]
    assert report["rows"][0]["per_second"] == pytest.approx(100 / 0.0106)
    assert pick(report["outliers"], "dur_ns", "busiest") == [(500 * US, "collect"), (300 * US, "collect")]
    assert rows(session, "--outliers", "--budget", "400us") == report["outliers"][:1]


def test_unfinished_slices_are_named_and_left_out_of_percentiles(sea, daemon):
    session = sea.start()
    program = sea.launch("known_times", "unfinished").reach("open")
    wait_until(lambda: totals(session).get("part", [0])[0] == 5, "the running session has the parts")
    assert "still recording" in sea.seactl("report", session.name).stderr
    session.stop()
    program.finish()
    report = sea.json("report", session.name, "--name", "job")
    assert pick(report["rows"], "count", "unfinished", "max_ns") == [(2, 1, 10 * US)]
    assert len(report["warnings"]) == 1 and "1 slice is unfinished" in report["warnings"][0]


def test_losses_are_named_where_they_matter(sea, daemon):
    session = sea.start("test", "--buffer-size", "64K")
    program = sea.launch("known_times", "flood").reach("ready")
    wait_until(lambda: totals(session), "the first task is stored")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    program.finish()
    lost = session.stop().info()["lost"]
    assert lost and f"{lost} events were lost" in sea.seactl("report", session.name).stderr
    before = session.value("SELECT ts + dur FROM slice WHERE name = 'before'")
    assert "lost" not in sea.seactl("report", session.name, "--to", f"@{before}").stderr


def test_names_stay_text(sea):
    names = ["=1+1", "@sum", "-2", " +x", 'a,"b"\nc', "\x1b[2Jclear", "naïve"]
    session = record(sea, "named", *names)
    assert set(totals(session)) == set(names)
    cells = {row["name"] for row in csv.DictReader(io.StringIO(sea.seactl("report", session.name, "--csv").stdout))}
    assert cells == {"'=1+1", "'@sum", "'-2", "' +x", 'a,"b"\nc', "\\x1b[2Jclear", "naïve"}
    assert "\x1b" not in sea.seactl("report", session.name).stdout


def test_every_view_has_the_same_rows_in_csv_and_json(sea):
    session = record(sea, "contention")
    views = [[], ["--tree"], ["--callees", "request"], ["--slowest", "request"], ["--imbalance"], ["--locks"]]
    for view in [*views, ["--heap"], ["--leaks"], ["--frames"], ["--outliers"]]:
        reader = csv.DictReader(io.StringIO(sea.seactl("report", session.name, *view, "--format", "CSV").stdout))
        found = rows(session, *view)
        assert reader.fieldnames and [list(row) for row in reader] == [list(row) for row in found]
        assert len(sea.seactl("report", session.name, *view).stdout.splitlines()) >= len(found)


def test_a_table_fits_the_terminal(sea):
    session = record(sea, "named", "a very long name " * 20, *map(str, range(60)))
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    result = sea.seactl("report", session.name, "--sort", "name", "--name", "[a1-5]*", stdout=theirs)
    os.close(theirs)
    text = b""
    while text.count(b"\n") < 51:
        text += os.read(ours, 65536)
    os.close(ours)
    assert max(map(len, text.decode().splitlines())) <= 60 and "50 of 56 rows" in result.stderr
    narrow = sea.seactl("report", session.name, env={"COLUMNS": "50"}).stdout.splitlines()
    assert max(map(len, narrow)) == 50 and any(line.startswith("a very long name") and "~" in line for line in narrow)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["report", "x", "--by", "colour"], "'colour' is not one of name, domain"),
        (["report", "x", "--tree", "--locks"], "different views"),
        (["report", "x", "--locks", "--by", "thread"], "--by does not apply to --locks"),
        (["report", "x", "--limit", "-3"], "not a number of rows"),
        (["report", "x", "--arg", "user"], "KEY=VALUE"),
        (["report", "x", "--frames", "--budget", "16"], "not a duration"),
        (["diff", "x", "y", "--fail-above", "5"], "such as 5%"),
        (["diff", "x", "y", "--metric", "best"], "p50, p90"),
    ],
)
def test_wrong_usage_names_the_mistake(sea, arguments, cause):
    assert cause in sea.refusal(*arguments, status=2)


@pytest.mark.parametrize("options", [(), ("--aggregate",)])
def test_diff_finds_a_planted_slowdown_and_not_noise(sea, options):
    runs = [(1, 0), (2, 0), (3, 10)]
    first, again, slower = (record(sea, "jitter", *run, options=options).name for run in runs)

    def verdicts(*arguments, status=0):
        return dict(pick(sea.json("diff", *arguments, status=status)["rows"], "name", "verdict"))

    for metric in ("p50", "p90", "mean", "total"):
        assert verdicts(first, again, "--fail-above", "0%", "--metric", metric, "--name", "*code") == {
            "decode": "same",
            "encode": "same",
        }
        assert verdicts(first, slower, "--fail-above", "5%", "--metric", metric, status=1) == {
            "decode": "slower",
            "encode": "same",
            "once": "unsure",
            "old": "removed",
            "new": "added",
        }
    assert sea.json("diff", first, slower)["rows"][0]["change"] == pytest.approx(0.1, abs=0.02)
    assert verdicts(first, slower, "--fail-above", "15 %", "--by", "process,name")["decode"] == "slower"
    assert verdicts(slower, first, "--fail-above", "5%")["decode"] == "faster"
    assert verdicts(first, slower, "--rerun", again)["decode"] == "slower"
    assert verdicts(first, slower, "--rerun", again, "--rerun", slower)["decode"] in ("same", "noisy")
    much_slower = record(sea, "jitter", 4, 40, options=options).name
    assert verdicts(first, much_slower, "--rerun", much_slower, "--fail-above", "5%")["decode"] == "noisy"
    for limit, warns in (("5%", True), ("50%", False)):
        said = sea.seactl("diff", first, much_slower, "--rerun", much_slower, "--fail-above", limit).stderr
        assert said.count(f"but passes --fail-above {limit}") == warns
    assert "nothing could be judged" in sea.seactl("diff", first, again, "--fail-above=5%", "--name=x", status=1).stderr


def test_diff_names_what_passes_the_gate_as_noise(sea):
    """Every twentieth slice is fifty times as long, as on a machine that preempts the program."""
    for name, factor in (("a", 1), ("b", 2)):
        events = [{"ph": "X", "pid": 1, "tid": row, "name": f"step {row}", "ts": i * 10_000, "dur": factor * row * (1 if i % 20 else 50)}
                  for row in range(1, 13) for i in range(200)]  # fmt: skip
        (sea.folder / f"{name}.json").write_text(json.dumps(events))
        sea.seactl("import", f"{name}.json", "-o", f"{name}.seadb")
    diff = ("diff", "a.seadb", "b.seadb", "--metric", "total")
    *named, more, remedy = sea.seactl(*diff, "--fail-above", "10%", "--limit", "1").stderr.splitlines()[-12:]
    assert [line.split(" as its noise is ")[0] for line in named] == [
        f"seactl: step {row} is 100.0% slower, but passes --fail-above 10%" for row in range(12, 2, -1)
    ]
    assert "2 more" in more and "quieter machine" in remedy and "--metric p50" in remedy
    assert "noise" not in sea.seactl(*diff).stderr + sea.seactl(*diff, "--fail-above", "150%").stderr
    assert "12 rows are slower" in sea.seactl(*diff[:3], "--metric", "p50", "--fail-above", "10%", status=1).stderr


def test_diff_on_real_runs(sea):
    """A step spins until a deadline, so a loaded machine lengthens a few steps and leaves the median."""
    first, again, slower = (record(sea, "spin", microseconds).name for microseconds in (50, 50, 55))
    sea.seactl("diff", first, again, "--fail-above", "5%")
    assert "first step" in sea.seactl("diff", first, slower, "--fail-above", "5%", status=1).stderr
