"""--with openmp, and the annotations of NVTX and Kokkos."""

from pathlib import Path

import pytest
from adapting import CACHE, compile_once, compile_program, counts, record
from harness import missing

pytestmark = pytest.mark.unsanitized  # the programs have no sanitizer's runtime
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.mark.parametrize("compiler, preloaded", [("gcc", None), ("clang", None), ("gcc", "libomp.so.5")])
def test_the_report_names_the_thread_that_the_team_waited_for(sea, compiler, preloaded):
    program = compile_once(sea, compiler, "team.c", "-O2", "-fopenmp", "-fno-optimize-sibling-calls")
    session = record(sea, "--with openmp", program, env={**PASSIVE, "LD_PRELOAD": preloaded})
    assert session.output == "10 45\n" and session.diagnostics() == {}
    assert session.column("SELECT DISTINCT domain FROM slice") == ["openmp"]
    assert session.value("SELECT count(*) FROM slice WHERE incomplete NOTNULL") == 0
    found = counts(session)
    assert (found["omp parallel"], found["omp join barrier"]) == (6, 12)
    report = sea.json("report", session.name, "--parallel")
    region, wait = report["regions"][0], report["waits"][0]
    assert region["region"].startswith("uneven") and "team.c:" in region["region"] and (region["count"], region["threads"]) == (4, 2)
    assert region["work_ns"] >= 2e8 and 0.5 <= region["load_balance"] < 0.55 and region["busiest_tid"] != region["pid"]
    assert (wait["tid"], wait["for_tid"], wait["reason"]) == (region["pid"], region["busiest_tid"], "last in")
    said = sea.json("report", session.name)["summary"][0]
    waiter, last = f"{wait['tid']} {wait['thread']}", f"{wait['for_tid']} {wait['for_thread']}"
    assert said.startswith(f"OpenMP thread 0 ({waiter}) waited ") and said.endswith(f"for OpenMP thread 1 ({last}), the last in.")
    assert all(last in sea.seactl("report", session.name, view).stdout for view in ("--parallel=waits", "--imbalance"))
    serial = session.value("SELECT max(ts + dur) - min(ts) - sum(dur) FROM slice WHERE tid = pid AND depth = 0")
    assert report["rows"][0]["work_ns"] - sum(each["work_ns"] for each in report["regions"]) >= serial > 0
    row = sea.json("report", session.name, "--imbalance", "--name", "uneven*")["rows"][0]
    assert row["tid"] == region["busiest_tid"] and row["waited_ns"] > 1.8e8
    if compiler == "clang":
        assert (found["omp task"], found["omp loop"], found["omp single"]) == (2, 4, 1)
        assert session.value("SELECT count(*) FROM flow WHERE kind = 'dependent_on'") == 1
        assert "omp critical" in [row["name"] for row in sea.json("report", session.name, "--locks")["rows"]]


def test_llvms_own_annotations_have_readable_names(sea):
    session = record(sea, "", compile_program(sea, "clang", "team.c", "-O2", "-fopenmp"), env=PASSIVE)
    names = session.column("SELECT DISTINCT name FROM slice WHERE kind = 'wait'")
    assert any(name.startswith("uneven team.c:") and name.endswith(" barrier") for name in names) and ";" not in "".join(names)
    locks = [row["name"] for row in sea.json("report", session.name, "--locks")["rows"]]
    assert len(locks) == len(set(locks))


def test_nvtx_is_recorded_unasked_unless_another_tool_is_named(sea):
    headers = next(CACHE.glob("cuda-nvtx-dev/**/nvtx3"), None) or missing("NVTX's headers (conda-forge's cuda-nvtx-dev)")
    program = compile_program(sea, "g++", "nvtx.cpp", f"-I{headers.parent}")
    session = record(sea, "", program)
    assert session.output == "0 1 0 -1\n" and session.diagnostics() == {}
    assert session.rows("SELECT name, domain, kind, depth, incomplete FROM slice ORDER BY ts") == [
        ("load", "nvtx", "overlapped", 0, None),
        ("epoch", "nvtx", "task", 0, None),
        ("größe 中", "nvtx", "task", 1, None),
        ("step", "solver", "task", 2, None),
        ("step", "solver", "overlapped", 0, None),
    ]
    assert session.column("SELECT value FROM arg WHERE key = 'payload'") == [1.5, 1.5]
    assert set(session.column("SELECT value FROM arg WHERE key = 'category'")) == {"physics", 4}
    marks = session.rows("SELECT i.name, t.name FROM instant i JOIN thread t USING (utid) ORDER BY ts")
    assert marks == [("checkpoint", "trainer"), ("batch 0", "loader"), ("batch 1", "loader")]
    assert counts(record(sea, "", program, env={"NVTX_INJECTION64_PATH": "libm.so.6"})) == {}


def test_kokkos(sea):
    if not Path("/usr/include/trilinos/Kokkos_Core.hpp").exists():
        missing("libtrilinos-kokkos-dev")
    program = compile_program(sea, "g++", "kokkos.cpp", "-g0", "-I/usr/include/trilinos", "-ltrilinos_kokkoscore")
    session = record(sea, "", "env", program)
    assert session.output == sea.run(program).stdout == "sum 4950\n" and session.diagnostics() == {}
    assert session.column("SELECT name FROM slice WHERE parent_id = (SELECT id FROM slice WHERE name = 'solve') ORDER BY ts") == ["fill", "deep_copy", "sum"]
    assert session.column("SELECT value FROM arg WHERE key = 'bytes'") == [400]
    for named in "KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS", None:
        shown = sea.seactl("run", "--", "env", env={named: "other.so"} if named else {}).stdout
        assert ("libseatrace-kokkos" in shown) == (not named)
    assert "KOKKOS_PROFILE_LIBRARY" not in shown  # which a later Kokkos would warn of
