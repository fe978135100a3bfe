"""No ITT call is ignored silently, and misuse is counted."""

import re

import pytest
from harness import TESTS


def documented(heading):
    section = (TESTS.parent / "docs/reference/itt.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    first_cells = " ".join(line.split("|")[1] for line in section.splitlines() if line.startswith("|"))
    return [name.replace("*", r"\w*") for name in re.findall(r"`([\w*]+)`", first_cells)]


def test_every_entry_of_the_function_table_is_recorded_or_documented_as_ignored(sea):
    table = dict(line.split() for line in sea.record("table", "walk").output.splitlines())
    assert len(table) > 140 and [name for name, is_bound in table.items() if is_bound == "0"] == []
    recorded, ignored = documented("Calls"), documented("Calls that are only counted")
    exercised = "".join((TESTS / "system/producers" / name).read_text() for name in ("tasks.c", "families.c", "code.c", "scenario.h"))
    counted = (TESTS.parent / "client/collector/itt/calls/ignored.c").read_text()
    for name in table:
        is_ignored = any(re.fullmatch(pattern, name) for pattern in ignored)
        assert is_ignored == (f"({name}," in counted), name
        assert is_ignored or (any(re.fullmatch(pattern, name) for pattern in recorded) and f"__itt_{name}(" in exercised), name


@pytest.mark.parametrize(("scenario", "counted"), [
    ("nulls", {"null_handle": 8}),
    ("unbalanced", {"unmatched_end": 3, "unknown_id": 1}),
    ("huge_values", {"cut_name": 1, "cut_value": 2}),
    ("hostile_formats", {"bad_format": 4}),
    ("stopped_clock", {"bad_clock": 2}),
    ("impossible_times", {"bad_clock": 3}),
    ("begins_ahead", {"bad_clock": 2}),
])  # fmt: skip
def test_misuse_is_counted_and_the_program_runs_on(sea, scenario, counted):
    session = sea.record("misuse", scenario)
    assert {row["what"]: row["count"] for row in session.info()["diagnostics"]} == counted
    assert session.rows("SELECT depth, incomplete FROM slice WHERE name = 'alive'") == [(0, None)]


def test_values_are_cut_at_their_stated_limits(sea):
    session = sea.record("misuse", "huge_values")
    assert session.value("SELECT max(length(name)) FROM slice") == 8192
    assert session.value("SELECT length(value) FROM arg WHERE key = 'text'") == 8192
    assert session.value("SELECT count(*) FROM arg WHERE key LIKE 'array[%'") == 65536


def test_a_task_that_is_never_ended_does_not_shift_the_others(sea):
    session = sea.record("misuse", "unbalanced")
    assert session.rows("SELECT name, depth, incomplete FROM slice") == [("outer", 0, None), ("forgotten", 1, "end"), ("alive", 0, None)]


def test_a_pause_neither_joins_two_spans_nor_goes_unexplained(sea, daemon):
    whole = sea.start("whole")
    program = sea.launch("misuse", "ends_while_paused").reach("paused")
    assert sea.start("within").stop().rows("SELECT name, incomplete FROM slice") == [("paused", "both")]
    assert "paused" in sea.seactl("status").stdout
    program.finish()
    spans = whole.stop().rows("SELECT name, incomplete FROM slice WHERE kind != 'pause' ORDER BY ts")
    assert spans == [("test", "end"), ("first", "end"), ("second", "begin"), ("test", None)]


@pytest.mark.unsanitized
def test_an_id_that_is_in_use_outlives_any_number_of_others(sea):
    assert sea.record("misuse", "many_ids", 140_000).value("SELECT count(parent_id) FROM slice") == 140_000


@pytest.mark.unsanitized
def test_a_million_names_are_all_kept(sea):
    session = sea.record("misuse", "many_names", 1_000_000)
    assert session.rows("SELECT count(DISTINCT name), max(name) FROM slice") == [(1_000_000, "name 999999")]


def test_more_domains_than_a_short_record_can_name(sea):
    session = sea.record("misuse", "many_domains", 3000, options=["--domain", "*9"])
    assert session.column("SELECT domain FROM slice WHERE incomplete IS NULL") == [f"domain {i}" for i in range(9, 3000, 10)]


def test_nesting_deeper_than_the_shadow_stack(sea, daemon):
    whole = sea.start("whole")
    program = sea.launch("misuse", "deep", 1000).reach("deep")
    late = sea.start("late")
    program.finish()
    depths = "SELECT name, max(depth), count(*) FROM slice GROUP BY name"
    assert whole.stop().rows(depths) == [("alive", 0, 1), ("leaf", 1000, 1), ("level", 999, 1000)]
    assert late.stop().rows(depths) == [("alive", 0, 1), ("leaf", 400, 1), ("level", 399, 400)]
    assert late.diagnostics() == {"too_deep": 600}


def test_methods_compiled_before_the_session_are_known_to_it(sea, daemon):
    program = sea.launch("code", "jit").reach("compiled")
    session = sea.start()
    program.finish()
    assert session.stop().column("SELECT name FROM slice")[:3] == ["first", "first", "inlined"]


@pytest.mark.unsanitized
def test_heap_records_the_real_allocator_with_stacks(sea):
    session = sea.record("code", "stacks", options=["--heap", "--stacks"])
    rows = """SELECT h.name, bytes, y.name FROM heap h JOIN slice s ON s.id = slice_id
              LEFT JOIN stack k ON k.id = stack_id AND k.depth = 1 LEFT JOIN symbol y ON y.id = symbol_id"""
    assert session.rows(rows) == [
        ("malloc", 12345, "innermost"), ("realloc", -12345, None), ("realloc", 23456, "innermost"), ("free", -23456, None), ("calloc", 10000, "innermost"),
    ]  # fmt: skip


@pytest.mark.unsanitized
def test_heap_works_on_a_program_without_itt(sea):
    script = "print(sum(len(bytearray(1 << 20)) for _ in range(5)))"
    assert sea.seactl("record", "-o", "heap.seadb", "--heap", "--", "/usr/bin/python3", "-c", script).stdout == f"{5 << 20}\n"
    assert sea.seactl("query", "heap.seadb", f"SELECT sum(bytes > 0), sum(bytes < 0) FROM heap WHERE abs(bytes) = {1 + (1 << 20)}").stdout == "5\t5\n"


@pytest.mark.unsanitized
def test_the_collector_exports_its_entry_points_and_needs_an_old_libc_alone(sea):
    (library,) = sea.prefix.glob("lib*/**/libseatrace.so")
    exported = {line.split()[-1] for line in sea.run("nm", "-D", "--defined-only", library).stdout.splitlines()}
    assert exported == set(re.findall(r"(\w+);", (TESTS.parent / "client/collector/collector.map").read_text()))
    needs = sea.run("readelf", "-dV", library).stdout
    assert {name for name in re.findall(r"Shared library: \[(.*)\]", needs) if not name.startswith("ld-")} == {"libc.so.6"}
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)) <= 28
