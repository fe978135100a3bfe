"""Programs that are built against the installed package, as a user's would be."""

import re
import shutil
import subprocess
from collections import Counter

import pytest
from harness import TESTS, Session, missing, perfetto

pytestmark = pytest.mark.unsanitized
EXAMPLES = TESTS.parent / "examples/native"
STRICT = "-O2 -Wall -Wextra -Wconversion -Wshadow -pedantic -Werror".split()


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    build = tmp_path_factory.mktemp("examples")
    for command in (["-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"], ["--build", build]):
        subprocess.run(["cmake", *command], check=True, capture_output=True)
    return build


def build(sea, compiler, *words, links=True):
    if not shutil.which(compiler):
        missing(compiler)
    (package,) = sea.prefix.glob("lib*/**/seatrace.pc")
    asked = ["--cflags", "--libs"] if links else ["--cflags"]
    flags = sea.run("pkg-config", *asked, "seatrace", env={"PKG_CONFIG_PATH": str(package.parent)}).stdout.split()
    sea.run(compiler, *words, *flags, f"-Wl,-rpath,{package.parent.parent}", "-o", "program")
    return sea.folder / "program"


def record(sea, program):
    sea.seactl("record", "-o", "run.seadb", "--", program)
    return Session(sea, sea.folder / "run.seadb")


def columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_the_solver_reports_on_itself_and_writes_its_second_channel(sea, examples):
    result = sea.run(examples / "solver")
    assert result.stderr == ""
    assert sorted(re.split(r"\s\s+", line.strip())[:3] for line in result.stdout.splitlines()) == sorted([
        ["grid", "NAME", "COUNT"], ["-", "set up", "1"],
        ["coarse", "sweep", "1"], ["coarse", "sweep iteration", "3"], ["coarse", "relax", "3"], ["coarse", "update", "3"],
        ["fine", "sweep", "1"], ["fine", "sweep iteration", "5"], ["fine", "relax", "5"], ["fine", "update", "5"],
    ])
    assert [path.name for path in sea.folder.glob("*.seadb")] == ["fine.seadb"]
    rows = sea.json("report", "fine.seadb", "--name", "relax", "--by", "arg:method,arg:grid,arg:size,arg:iteration")["rows"]
    assert sorted(columns(rows, "arg:method", "arg:grid", "arg:size", "arg:iteration", "count")) == [
        ("jacobi", "fine", "64", str(iteration), 1) for iteration in range(5)]


def test_the_pipeline_rolls_its_workers_up_and_splits_by_implementation(sea, examples):
    session = record(sea, examples / "pipeline")
    rows = {row["name"]: row for row in sea.json("report", session.name, "--rollup")["rows"]}
    assert {name: (row["count"], row["skipped"]) for name, row in rows.items()} == {
        "frame": (4, 0), "decode": (4, 4 * 96), "blur": (4, 0), "stripe": (12, 12 * 30), "blur_row": (12, 0), "slide_row": (12, 0)}
    total = dict(session.rows("SELECT name, sum(dur) FROM slice GROUP BY name"))
    cpu = dict(session.rows("SELECT name, sum(value) FROM slice JOIN arg ON id = event_id AND key = 'cpu_ns' GROUP BY name"))
    sliding = session.value("SELECT sum(dur) FROM slice JOIN arg ON id = event_id AND value = 'sliding'")
    for name, row in rows.items():
        workers = total["stripe"] if name in ("frame", "blur") else 0
        tagged = sliding if name in ("frame", "blur", "stripe") else total[name] if name == "slide_row" else 0
        assert columns([row], "total_ns", "cpu_ns", "workers_ns", "implementation:sliding", "implementation:plain") == [
            (total[name], cpu[name], workers, tagged, total[name] + workers - tagged)], name
    parents = "SELECT p.name, s.tid != p.tid, count(*) FROM slice s JOIN slice p ON p.id = s.parent_id WHERE s.name = 'stripe' GROUP BY p.id"
    assert session.rows(parents) == [("blur", 1, 3)] * 4


def test_four_processes_have_their_messages_reported_and_their_flows_read_by_perfetto(sea, examples):
    session = record(sea, examples / "messages")
    report = sea.json("report", session.name, "--messages")
    assert report["warnings"] == [] and session.diagnostics() == {}
    assert columns(report["rows"], "name", "sent", "processed", "bytes") == [
        ("result", 15, 15, 15 * 496), ("work", 15, 15, 15 * 496), ("start", 1, 3, 496), ("audit", 1, 2, 496)]
    assert columns(report["matrix"], "from_rank", "to_rank", "count") == [(0, 1, 7), (0, 2, 7), (0, 3, 6), (1, 0, 5), (2, 0, 5), (3, 0, 5)]
    assert columns(report["processes"], "rank", "sent", "processed") == [(0, 17, 15), (1, 5, 7), (2, 5, 7), (3, 5, 6)]

    latency = "SELECT s.name, max(s.ts - i.ts) FROM flow JOIN instant i ON i.id = from_id JOIN slice s ON s.id = to_id GROUP BY 1"
    assert dict(columns(report["rows"], "name", "latency_max_ns")) == dict(session.rows(latency))
    waits = "SELECT max(ts) - min(ts) t FROM instant JOIN arg ON id = event_id WHERE scope LIKE '%queue' GROUP BY value, pid"
    assert max(row["queued_max_ns"] for row in report["rows"]) == max(session.column(waits))
    for row in report["processes"]:
        own = f"FROM slice WHERE pid = {row['pid']}"
        time = dict(session.rows(f"SELECT kind, sum(dur) {own} GROUP BY kind"))
        assert (row["idle_ns"], row["packing_ns"]) == (time["idle"], time["pack"] + time["unpack"])
        assert row["busy_ns"] == time["message"] - session.value(f"SELECT sum(dur) {own} AND depth = 1")
        assert row["busy_ns"] + row["idle_ns"] + row["overhead_ns"] == session.value(f"SELECT max(ts + dur) - min(ts) {own}")
    assert sea.seactl("report", session.name, "--messages=matrix", "--csv").stdout.count("\n") == 1 + 6

    flows = """include perfetto module slices.with_context; select a.name, b.name, count(*) from flow join thread_slice a on a.id = slice_out join thread_slice b on b.id = slice_in
               where a.pid != b.pid group by 1, 2 order by 1"""
    expected = [[("audit", "audit", 2), ("result", "result", 15), ("start", "start", 3), ("work", "work", 15)]]
    for extension in (".json", ".pftrace"):
        assert perfetto(session.export(extension), flows) == expected


def test_projections_logs_join_each_processing_to_its_creation(sea, examples):
    session = record(sea, examples / "messages")
    session.export(".projections")
    folder = session.export(".projections")
    names = (folder / "seatrace-run.sts").read_text()
    entries = {int(number): name for number, name in re.findall(r'ENTRY CHARE (\d+) "(\w+)" 0 0', names)}
    assert "PROCESSORS 4\n" in names and f"TOTAL_EPS {len(entries)}\n" in names
    # How many fields the reader takes after each code, and which of them is the time.
    layouts = {1: (7, 2), 2: (8, 2), 3: (7, 2), 4: (4, 1), 5: (4, 1), 6: (1, 0), 7: (1, 0), 20: (8, 2), 21: (10, 2), 27: (2, 1), 28: (3, 0)}
    created, processed, codes = {}, [], Counter()
    for processor in range(4):
        header, *lines = (folder / f"seatrace-run.{processor}.log").read_text().splitlines()
        assert header.split() == ["PROJECTIONS-RECORD", str(len(lines))]
        times = []
        for line in lines:
            code, *fields = [int(word) if word.isdigit() else word for word in line.split()]
            count, time_at = layouts.get(code, (2, 0))
            assert len(fields) == count, line
            times.append(fields[time_at])
            codes[code] += 1
            if code in (1, 20, 21):
                created[processor, fields[3]] = (entries[fields[1]], fields[5], fields[8:])
            if code == 2:
                processed.append((fields[4], fields[3], entries[fields[1]], fields[5], processor))
        assert times == sorted(times)
    assert codes == {1: 30, 20: 1, 21: 1, **dict.fromkeys([2, 3, 4, 5, 14, 15, 18, 19], 35), 16: 32, 17: 32, 6: 4, 7: 4, 27: 2, 28: 2}
    assert all(created[source, event][:2] == (name, size) for source, event, name, size, _ in processed)
    assert [to for name, _, to in created.values() if name == "audit"] == [[1, 2]]
    assert [processor for _, _, name, _, processor in processed if name == "audit"] == [1, 2]


def test_a_cpp_scope_ends_with_an_exception(sea):
    session = record(sea, build(sea, "g++", "-std=c++11", *STRICT, TESTS / "system/libraries/native.cpp"))
    assert session.rows("SELECT name, domain, depth, incomplete FROM slice ORDER BY id") == [
        ("outer", "library", 0, None), ("fail", "library", 1, None), ("handler", "library", 1, None)]


@pytest.mark.parametrize("example", ["solver", "pipeline", "messages"])
def test_a_disabled_header_compiles_to_nothing(sea, example):
    program = build(sea, "gcc", "-std=c11", *STRICT, "-DSEATRACE_DISABLE", "-pthread", EXAMPLES / f"{example}.c", links=False)
    assert "sea_" not in sea.run("nm", program).stdout
    assert sea.run(program).stderr == ""


def test_fortran_has_regions_attributes_messages_and_channels(sea):
    sources = [sea.prefix / "include/seatrace.f90", TESTS / "system/libraries/native.f90"]
    sea.run(build(sea, "gfortran", "-std=f2018", "-O2", "-Wall", "-Werror", *sources))
    session = Session(sea, sea.folder / "fortran.seadb")
    assert session.rows("SELECT name, key, value FROM slice JOIN arg ON id = event_id WHERE kind != 'message' ORDER BY id, key") == [
        ("steps", "dt", 0.25), ("steps", "implicit", 1), ("steps", "stage", "warm"),
        ("steps iteration", "iteration", 1), ("steps iteration", "iteration", 2)]
    assert session.column("SELECT kind FROM flow") == ["message"]
