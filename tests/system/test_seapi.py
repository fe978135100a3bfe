"""Intel SEAPI's variables, commands, folders and command lines."""

import csv
import json
import os
import shutil
import struct
import sys

import pytest
from harness import Session, wait_until
from importing import SLICES, import_files

NAMES = "SELECT name FROM slice ORDER BY ts"


def saving(sea, prefix="out/trace", **variables):
    return {
        "INTEL_LIBITTNOTIFY64": str(next(sea.prefix.glob("lib*/libseatrace.so"))),
        "INTEL_SEA_SAVE_TO": prefix,
        **variables,
    }


def run_steps(sea, *steps, **variables):
    """Returns the pid."""
    result = sea.run(sea.program("seapi"), "steps", *steps, env=saving(sea, **variables))
    assert result.stderr == ""
    return int(result.stdout)


@pytest.fixture(autouse=True)
def recorders_end(sea):
    yield
    wait_until(lambda: not list(sea.folder.glob("**/.busy-*")), "the recorders have ended")


def test_save_to_records_with_no_daemon_and_leaves_only_the_session(sea):
    pid = run_steps(sea, "a", "b")
    assert import_files(sea, f"out/trace-{pid}").column(NAMES) == ["a", "b"]
    assert [path.name for path in (sea.folder / f"out/trace-{pid}").iterdir()] == ["session.seadb"]
    assert not list(sea.folder.glob("seatrace-*"))


def test_each_process_gets_a_folder_and_notices_no_recorder(sea):
    sea.run(sea.program("seapi"), "watches_its_children", env=saving(sea))
    session = import_files(sea, "out")
    assert session.column(NAMES) == ["parent", "child"]
    assert {f"trace-{pid}" for pid in session.column("SELECT pid FROM slice")} == set(os.listdir(sea.folder / "out"))


@pytest.mark.root
@pytest.mark.unsanitized
def test_the_first_process_of_a_container_runs_on_and_says_why_it_is_not_recorded(sea):
    if sea.run("unshare", "--pid", "true", status=None).returncode:
        pytest.skip("needs a pid namespace")
    assert (
        sea.run("unshare", "--pid", "--fork", sea.program("seapi"), "steps", "a", env=saving(sea, "trace")).stdout
        == "1\n"
    )
    assert "'seactl record --'" in sea.run("sea_runtool", "-i", "trace", status=1).stderr


def test_a_killed_program_loses_nothing(sea):
    sea.run(sea.program("seapi"), "crashes", env=saving(sea), status=-9)
    counts = "SELECT name, incomplete, count(*) FROM slice GROUP BY 1, 2"
    assert import_files(sea, "out").rows(counts) == [("last", "end", 1), ("work", None, 1000)]


def test_the_collector_may_be_a_link_under_seapis_name_and_a_copy_says_why_not(sea):
    library = saving(sea)["INTEL_LIBITTNOTIFY64"]
    (sea.folder / "link.so").symlink_to(library)
    pid = run_steps(sea, "a", INTEL_LIBITTNOTIFY64="./link.so")
    assert import_files(sea, f"out/trace-{pid}").column(NAMES) == ["a"]
    (sea.folder / "out/copies").mkdir()
    pid = run_steps(sea, "a", INTEL_LIBITTNOTIFY64=shutil.copy(library, sea.folder / "out/copies"))
    assert "link to libseatrace.so" in sea.seactl("import", f"out/trace-{pid}", "-o", "x.seadb", status=1).stderr


@pytest.mark.parametrize("start, first", [("one", ["a"]), ("", None)])
def test_a_program_chooses_its_folder_and_stops_writing(sea, start, first):
    steps = ["a", "__sea_set_folder=two", "b", "__sea_set_folder=", "unseen", "__sea_set_folder=two", "c"]
    pid = run_steps(sea, *steps, "__sea_set_ring=60", "d", prefix=start)
    assert import_files(sea, f"two-{pid}").column(NAMES) == ["b", "c", "d"]
    assert first is None or import_files(sea, f"one-{pid}").column(NAMES) == first


def test_a_program_that_closes_all_descriptors_is_saved_and_obeyed(sea):
    sea.run(sea.program("seapi"), "closes_descriptors", env=saving(sea))
    assert import_files(sea, "out").column(NAMES) == ["before", "after"]
    assert import_files(sea, "moved").column(NAMES) == ["elsewhere"]


@pytest.mark.unsanitized
def test_a_ring_keeps_the_newest(sea):
    sea.run(sea.program("seapi"), "ages", env=saving(sea, INTEL_SEA_RING="1"))
    session = import_files(sea, "out")
    names = session.column(NAMES)
    assert "old" not in names and (names[0], names[-1]) == ("lasting", "newest")
    assert session.rows(SLICES) == Session(sea, *sea.folder.glob("out/*/session.seadb")).rows(SLICES)


def test_the_filter_file_switches_domains_off_and_learns_the_rest(sea):
    (sea.folder / "domains").write_bytes(b"\xef\xbb\xbf#test\r\n#noisy\r\nkept")
    run_steps(sea, "a", "noisy/b", "kept/c", "noisy2/d", INTEL_SEA_FILTER="domains")
    assert import_files(sea, "out").column(NAMES) == ["c", "d"]
    assert (sea.folder / "domains").read_bytes().endswith(b"#noisy\r\nkept\nnoisy2\n")


def test_variables_work_or_say_why_not(sea):
    run_steps(sea, "a", INTEL_SEA_FEATURES="stacks rmtr", INTEL_SEA_AUTOCUT="5", INTEL_SEA_RING="soon")
    session = import_files(sea, "out")
    assert session.column("SELECT key FROM arg") == ["stack"]
    for cause, warning in zip(["'rmtr'", "INTEL_SEA_AUTOCUT", "not a number"], session.warnings, strict=True):
        assert cause in warning
    assert "saved " in sea.run(sea.program("seapi"), "steps", env=saving(sea, INTEL_SEA_VERBOSE="1")).stderr


def record(ts, kind, id=0, parent=0, name=0, tid=0, data=None, value=None, function=0, pid=0):
    fields = [
        id and struct.pack("<QQ", id, 0),
        parent and struct.pack("<QQ", parent, 0),
        name and struct.pack("<Q", name),
        tid and struct.pack("<q", tid),
        data and struct.pack("<Q", len(data)) + data,
        value and struct.pack("<d", value),
        function and struct.pack("<Q", function),
        pid and struct.pack("<q", pid),
    ]
    flags = sum(1 << bit for bit, field in enumerate(fields) if field)
    return struct.pack("<QBB", ts, kind, flags) + b"".join(filter(None, fields))


OUTER, INNER, KEY, PROCESS, RELATION = range(1, 6)
SEA_FOLDER = {
    "process.dct": b"{'time_freq':0, 'bits':64}",
    **{f"{i + 1}.str": text for i, text in enumerate([b'out,"er"', b"inner", b"key", b"__process__", b"dependent_on"])},
    "42,43.tid": b"worker",
    "-1,-1.tid": b"queue",
    "-1.pid": b"GPU",
    "4096.mdl": b"/opt/my lib.so 0",
    "IntelSEAPI/43.sea": record(100, 4, name=PROCESS, data=b"/opt/app", value=-1),
    "b/43.sea": record(110, 0, id=8, name=INNER) + record(120, 1) + bytes(4096),
    "a/43-1.sea": record(100, 0, id=7, name=OUTER, data=struct.pack("<Q", 4100))
    + record(100, 4, id=7, name=KEY, value=2.5)
    + record(115, 12, id=8, parent=7, name=RELATION)
    + record(130, 2, id=9, parent=7, name=INNER)
    + record(130, 4, id=9, name=KEY, data=b"text")
    + record(135, 6, name=KEY, value=3),
    "a/43-0.sea": record(140, 1)
    + record(150, 3, id=9)
    + record(160, 0, function=4112, value=5)
    + record(170, 0, name=INNER, tid=-1, pid=-1)
    + record(178, 12, parent=7, name=RELATION, tid=-1, pid=-1)
    + record(175, 1, tid=-1, pid=-1),
    "a/43!late.sea": record(180, 5, name=KEY, data=b"global")
    + record(181, 7)
    + record(185, 8)
    + record(190, 0, name=INNER),
}


def write_sea_folder(sea, **changes):
    for name, content in {**SEA_FOLDER, **changes}.items():
        path = sea.folder / "capture-42" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return "capture-42"


def test_a_sea_folder(sea):
    session = import_files(sea, write_sea_folder(sea))
    assert session.warnings == []
    assert session.rows(SLICES.replace("name,", "name, kind,")) == [
        ('out,"er"', "task", 100, 40, 0, None),
        ("inner", "task", 110, 10, 1, None),
        ("inner", "overlapped", 130, 20, 0, None),
        ("my lib.so+0x10", "task", 160, 5, 0, None),
        ("inner", "task", 170, 5, 0, None),
        ("a", "frame", 181, 4, 0, None),
        ("inner", "task", 190, 0, 0, "end"),
    ]
    assert session.rows("SELECT key, value FROM arg WHERE key != 'stack'") == [("key", 2.5), ("key", "text")]
    assert session.column("SELECT name FROM stack JOIN symbol s ON s.id = symbol_id") == ["my lib.so+0x4"]
    flows = "SELECT a.ts, b.ts, f.kind FROM flow f JOIN slice a ON a.id = from_id JOIN slice b ON b.id = to_id"
    assert sorted(session.rows(flows)) == [
        (100, 130, "parent_of"),
        (110, 100, "dependent_on"),
        (170, 100, "dependent_on"),
    ]
    assert session.rows("SELECT ts, name, value FROM counter") == [(135, "key", 3)]
    assert session.rows("SELECT name, domain, scope FROM instant") == [
        ("key", "a", "global"),
        ("late", "__sea_cut", "process"),
    ]
    assert session.rows("SELECT p.name, p.pid, t.name, tid FROM thread t JOIN process p USING (upid)") == [
        ("app", 42, "worker", 43)
    ]
    assert session.rows("SELECT group_name, name FROM track WHERE kind = 'custom'") == [("GPU", "queue")]


@pytest.mark.parametrize(
    "tail, cause",
    [
        (record(125, 0, name=INNER)[:-1], "cut short"),
        (record(125, 77), "no known type"),
        (struct.pack("<QBBQ", 125, 4, 16, 2**63), "more than 16 MiB"),
    ],
)
def test_a_damaged_sea_file_costs_only_its_rest(sea, tail, cause):
    whole = SEA_FOLDER["b/43.sea"][:-4096]
    session = import_files(sea, write_sea_folder(sea, **{"b/43.sea": whole + tail}))
    assert f"b/43.sea: at byte {len(whole)}: " in session.warnings[0] and cause in session.warnings[0]
    assert session.value("SELECT count(*) FROM slice") == 7


def test_seapis_ftrace_is_aligned_and_joins_its_threads(sea):
    (sea.folder / "nop-1.ftrace").write_text(
        "# tracer: nop\n"
        "  app-43 [000] .... 9.000000030: tracing_mark_write: IntelSEAPI_Time_Sync: 10\n"
        "  app-43 [000] .... 9.000000040: tracing_mark_write: IntelSEAPI_Time_Sync: 40\n"
        "  app-43 [000] d... 9.000000105: sched_switch: prev_comm=app prev_pid=43 prev_prio=120 prev_state=S"
        " ==> next_comm=swapper next_pid=0 next_prio=120\n"
    )
    session = import_files(sea, "nop-1.ftrace", write_sea_folder(sea))
    assert session.rows("SELECT r.ts + r.dur, s.name FROM sched r JOIN slice s USING (utid) WHERE s.ts = 110") == [
        (105, "inner")
    ]


def timeline(path):
    return [event["name"] for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]


@pytest.mark.parametrize("name, extension", [("gt", "json"), ("btf", "btf"), ("gv", "gv")])
def test_the_conversions_in_seapis_readme(sea, name, extension):
    script = sea.prefix / "bin/sea_runtool.py"
    for source in write_sea_folder(sea), f"out/trace-{run_steps(sea, 'inner')}", "out/trace":
        result = sea.run(sys.executable, script, "-o", "target", "-f", name, "-i", source)
        assert result.stdout == f"{sea.folder}/target.{extension}\n"
        assert "inner" in (sea.folder / f"target.{extension}").read_text()
        (sea.folder / f"target.{extension}").unlink()


def test_a_launch_converts_to_every_format_and_deletes_nothing(sea):
    (sea.folder / "Test").mkdir()
    (sea.folder / "Test/mine").write_text("")
    for name in "first", "second":
        command = ["sea_runtool", "-o", "Test", "-f", "gt", "qt", "gv", "dgml", "stat", "--stacks", "--bindir", "gone"]
        pid, *paths = sea.run(*command, "!", sea.program("seapi"), "steps", name, f"{name}\r").stdout.split()
        names = ["Test.json", *(f"Test.pid-{pid}.{extension}" for extension in ["qtd", "gv", "dgml", "csv"])]
        assert paths == [str(sea.folder / each) for each in names]
        assert timeline(sea.folder / "Test.json") == [name, name]
        with open(paths[-1]) as table:
            assert [(row["name"], row["count"]) for row in csv.DictReader(table)] == [(name, "2")]
    assert (sea.folder / "Test/mine").exists() and len(list(sea.folder.glob("Test/earlier.*/pid-*"))) == 1


def test_cuts_windows_and_filters(sea):
    steps = ["a", "__sea_cut=one", "b", "__sea_cut=two", "c"]
    sea.run("sea_runtool", "-o", "out", "-d", sea.program("seapi").parent, "!", "seapi", "steps", *steps)
    sea.run("sea_runtool", "-i", "out", "-c", "one", "two")
    assert [timeline(sea.folder / f"out!{cut}.json") for cut in ("one", "two")] == [["b"], ["c"]]
    assert "there are: one, two" in sea.run("sea_runtool", "-i", "out", "-c", "three", status=1).stderr
    sea.run(
        "sea_runtool", "-i", write_sea_folder(sea), "-o", "part", "-l", "125:", "--min_dur", "0.006", "--no_left_overs"
    )
    assert timeline(sea.folder / "part.json") == ['out,"er"']


def test_a_dry_launch_prints_variables_that_record(sea):
    lines = sea.run("sea_runtool", "--dry", "-o", "out", "-r", "!", "false").stdout.splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    assert variables["INTEL_SEA_RING"] == "5" and not (sea.folder / "out").exists()
    sea.run(sea.program("seapi"), "steps", "a", env=variables)
    assert import_files(sea, "out").column(NAMES) == ["a"]


@pytest.mark.parametrize(
    "words", ["--hotspots", "--hook a b", "--sampling 5", "-f etw", "--collector android", "? x", "--nonsense"]
)
def test_what_cannot_be_honoured_is_refused_by_name(sea, words):
    result = sea.run("sea_runtool", *words.split(), *([] if "?" in words else ["!", "touch", "ran"]), status=2)
    assert words.split()[0] in result.stderr and result.stderr.count("\n") == 1
    assert not (sea.folder / "ran").exists()
