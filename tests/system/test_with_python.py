"""--with python, and `import seatrace`."""

import json
import shutil

import pytest
from adapting import DEBIAN, SOURCES, counts, python, record  # noqa: F401
from harness import TESTS, missing

pytestmark = pytest.mark.unsanitized  # an interpreter has no sanitizer's runtime

HOT = "def tiny(): pass\ndef slow(): sum(range(3000))\nfor _ in range(9000): tiny(); abs(1)\nfor _ in range(2500): slow()"


def test_every_call_is_a_slice_as_cprofile_counts_them(sea, python):
    script = SOURCES / "calls.py"
    session = record(sea, "--with python --no-mute", python, script)
    profiled = {int(line): count for line, count in json.loads(sea.run(python, script, "profile").stdout).items()}
    traced = dict(session.rows(f"SELECT line, count(*) FROM slice WHERE file = '{script}' AND name NOT IN"
                               " ('<module>', 'Shelf', 'in_thread') GROUP BY line"))
    assert traced == profiled and len(traced) == 10
    children = "SELECT s.name, count(*) FROM slice s JOIN slice p ON p.id = s.parent_id WHERE p.name = '{}' GROUP BY 1"
    assert dict(session.rows(children.format("apply"))) == {"fib": 200, "oct": 7}
    assert dict(session.rows(children.format("fail"))) == {"fail": 300, "list.pop": 100}
    assert dict(session.rows(children.format("Shelf.append"))) == {"list.append": 200}
    assert dict(session.rows(children.format("work")))["list.append"] == 7
    assert session.rows("SELECT t.name, s.dur >= 1e7 FROM slice s JOIN thread t USING (utid) WHERE s.name = 'time.sleep'") == [("sleeper", 1)]
    steps = "SELECT value, count(*) FROM arg JOIN slice ON id = event_id WHERE name = 'branch' AND key = 'task' GROUP BY 1"
    assert session.rows(steps) == [("left", 3), ("right", 3)]
    assert counts(session)["import colorsys"] == 1
    assert 2 in session.column("SELECT value FROM arg JOIN slice ON id = event_id WHERE name = 'garbage collection' AND key = 'generation'")
    assert (counts(session, "incomplete IS NOT NULL"), session.diagnostics(), session.said) == ({}, {}, "")


def test_it_follows_children_of_every_kind(sea, python):
    session = record(sea, "--with python --include greet", python, SOURCES / "children.py")
    assert session.rows("SELECT count(*), count(DISTINCT upid) FROM slice WHERE name = 'greet'") == [(4, 4)]


def test_short_and_frequent_functions_are_muted_and_named(sea, python):
    session = record(sea, "--with python --include __main__ --include abs", python, "-c", HOT)
    muted, found = session.column("SELECT name FROM instant WHERE scope = 'muted' ORDER BY 1"), counts(session)
    assert muted == ["abs", "tiny"] and found["slow"] == 2500 and 2000 <= found["tiny"] < 9000
    assert "2 short, frequent functions were muted (" in sea.seactl("report", session.name).stderr
    session = record(sea, "--with python --no-mute --exclude sl?w", python, "-c", HOT)
    assert counts(session, "name IN ('tiny', 'slow', 'sum')") == {"tiny": 9000, "sum": 2500} and session.diagnostics() == {}


@pytest.mark.parametrize("options", ["", "--no-mute"])
def test_a_frequent_call_of_whatever_is_given_is_watched_for_extensions_or_named(sea, python, options):
    script = "import time\ndef call(f): f(0)\ndef idle(n): pass\nfor _ in range(30_000): call(idle)\ncall(time.sleep)"
    session = record(sea, f"--with python {options}", python, "-c", script)
    is_named = "extensions called by call" in session.column("SELECT name FROM instant WHERE scope = 'muted'")
    assert is_named == (not options and sea.run(python, "-V").stdout.split(".")[1] != "11")
    assert ("time.sleep" in counts(session)) != is_named


def test_a_function_that_is_muted_while_it_recurses_still_ends_on_time(sea, python):
    script = "import time\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(25); time.sleep(0.001); fib(25)"
    session = record(sea, "--with python", python, "-c", script)
    assert session.rows("SELECT depth FROM slice WHERE name = 'time.sleep'") == [(1,)]
    assert session.diagnostics() == {"muted_function": 1} and not counts(session, "incomplete IS NOT NULL")
    outer, inner = session.column("SELECT dur FROM slice WHERE name = 'fib' AND depth IN (1, 2) ORDER BY depth")
    assert outer - inner > inner / 100  # it includes fib(23), all muted


def test_a_function_is_short_if_its_time_is_all_in_short_calls_of_itself(sea):
    script = "def down(n): n and down(n - 1)\nfor _ in range(100): down(500)"
    session = record(sea, "--with python --include down", DEBIAN, "-c", script)
    assert session.column("SELECT name FROM instant WHERE scope = 'muted'") == ["down"]


def test_the_users_path_and_sitecustomize_keep_working(sea, python):
    (sea.folder / "sitecustomize.py").write_text("answer = 42")
    script = "import sys, sitecustomize; print(sitecustomize.answer, sys.path[1])"
    session = record(sea, "--with python", python, "-c", script, env={"PYTHONPATH": str(sea.folder)})
    assert session.output == f"42 {sea.folder}\n" and counts(session)["print"] == 1
    assert not list(sea.prefix.rglob("*.pyc"))


def test_an_interpreter_that_cannot_be_traced_runs_and_says_why(sea):
    (sea.folder / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 0)")
    session = record(sea, "--with python", DEBIAN, "-c", "print(1)", env={"PYTHONPATH": str(sea.folder)})
    assert session.output == "1\n" and session.said.count("untraced: it needs CPython 3.11 to 3.14") == 1
    assert "without -I" in record(sea, "--with python", DEBIAN, "-I", "-c", "pass").said


def check_annotations(session):
    assert session.output == "plain\n" and session.diagnostics().keys() <= {"muted_function"}
    assert session.rows("SELECT name, kind, incomplete FROM slice WHERE domain = 'seatrace' ORDER BY ts") == [
        ("outer", "task", None), ("plain", "task", None), ("fails", "task", None), *[("request", "overlapped", None)] * 2]
    assert set(session.rows("SELECT key, quote(value) FROM arg WHERE key NOT IN ('task', 'generation', 'collected', 'id')")) == {
        ("text", "'é'"), ("real", 0.5), ("other", "'[1]'"), ("huge", f"'{2**70}'"), ("number", 3), ("done", 1), ("route", "'/'")}
    assert session.rows("SELECT name, value FROM counter") == [("rows", 3)]


def test_annotations_nest_with_traced_calls(sea, python):
    check_annotations(record(sea, "--with python", python, SOURCES / "annotated.py"))


def test_the_wheel_installs_and_works_with_and_without_seatrace(sea):
    (package,) = sea.prefix.glob("lib*/**/python/seatrace")
    sea.run(DEBIAN, TESTS.parent / "packaging/make_wheel.py", package, "0.1", ".")
    if not shutil.which("pip3", path="/usr/bin"):
        missing("pip")
    sea.run(DEBIAN, "-m", "pip", "install", "--no-index", "--target", "site", *sea.folder.glob("*.whl"))
    sea.env["PYTHONPATH"] = str(sea.folder / "site")
    assert sea.run(DEBIAN, SOURCES / "annotated.py").stdout == "plain\n"
    check_annotations(record(sea, "", DEBIAN, SOURCES / "annotated.py"))


def test_names_that_never_repeat_do_not_fill_the_programs_memory(sea):
    script = """if 1:
        import seatrace
        def churn(first):
            for number in range(first, first + 20000):
                with seatrace.region(f"{number:2000}"): pass
            return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0])
        print(-churn(0) + churn(20000))"""
    session = record(sea, "--with python --include none", DEBIAN, "-c", script)
    assert int(session.output) < 1024
    names = "SELECT count(DISTINCT 0 + name), max(0 + name), min(length(name)) FROM slice WHERE domain = 'seatrace'"
    assert session.rows(names) == [(40000, 39999, 2000)] and "too_many_names" not in session.diagnostics()
    assert session.value("SELECT count(*) FROM slice WHERE domain = 'seatrace' AND incomplete IS NULL") == 40000
