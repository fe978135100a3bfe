"""Unmodified programs on Debian's oneTBB, LLVM OpenMP and oneDNN."""

import shutil

import pytest
from harness import TESTS, Session, missing

pytestmark = pytest.mark.unsanitized


def record(sea, *command, **options):
    plain = sea.run(*command, **options)
    traced = sea.seactl("record", "-o", "library.seadb", "--", *command, **options)
    assert plain.stdout and sorted(traced.stdout.splitlines()) == sorted(plain.stdout.splitlines())
    assert traced.stderr.count("\n") == 1 and " 0 lost" in traced.stderr
    return Session(sea, "library.seadb")


def compile_program(sea, compiler, source, *flags):
    if not shutil.which(compiler):
        missing(compiler)
    sea.run(compiler, "-g", "-O1", TESTS / "system/libraries" / source, *flags, "-o", "program")
    return "./program"


def test_onetbb(sea):
    session = record(sea, compile_program(sea, "g++", "tbb.cpp", "-DTBB_USE_PROFILING_TOOLS=2", "-ltbb"))
    # A worker that joins a loop begins a task of its own for it.
    assert session.column("SELECT name FROM slice WHERE kind = 'task' AND tid = pid") == ["tbb_parallel_for"] * 3
    assert session.value("SELECT count(DISTINCT i.id) FROM flow JOIN instant i ON i.id = from_id WHERE i.scope = 'group'") == 3
    of_mutex = "WHERE name = 'tbb::queuing_mutex'"
    waits = session.column(f"SELECT dur FROM slice {of_mutex} AND kind = 'wait'")
    counts = dict(session.rows(f"SELECT scope, count(*) FROM instant {of_mutex} GROUP BY scope"))
    assert len(waits) + counts["acquire"] == counts["release"] == 3 * 16 + 2
    assert session.value(f"SELECT count(*) FROM flow JOIN slice ON id = to_id {of_mutex} AND dur = {max(waits)}") == 1
    assert session.perfetto(f"select count(*) from slice {of_mutex} and dur > 0") == [[(len(waits),)]]


def test_llvm_openmp(sea):
    session = record(sea, compile_program(sea, "clang", "openmp.c", "-fopenmp"))
    regions = "name = 'main openmp.c:8 parallel region'"
    assert session.value(f"SELECT count(*) FROM slice WHERE kind = 'frame' AND {regions}") == 5
    assert session.value("SELECT count(*) FROM slice WHERE kind = 'frame' AND name LIKE 'main openmp.c:% barrier frame' AND domain LIKE 'main$omp$barrier@%'") == 5
    assert session.value("SELECT count(*) FROM slice WHERE kind = 'wait' AND name = 'main openmp.c:10 critical'") == 5 * 8
    iterations = "SELECT value FROM arg WHERE key = 'omp_metadata_loop[3]'"
    assert session.column(iterations) == [8] * 5
    assert session.perfetto(f"select count(*) from slice where {regions}") == [[(5,)]]


def test_onednn_on_every_thread_and_with_its_generated_code(sea):
    session = record(sea, sea.program("onednn_pipeline"), 1, 4, env={"OMP_NUM_THREADS": "2"})
    assert session.rows("SELECT count(DISTINCT tid), count(*) FROM slice WHERE name = 'convolution'") == [(2, 2 * 4)]
    assert session.value("SELECT count(*) FROM jit_method WHERE name LIKE 'jit%' AND size > 0") > 0
