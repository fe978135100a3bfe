"""--with mpi, on Open MPI and MPICH, and the reports on ranks."""

import os
import shutil

import pytest
from adapting import DEBIAN, compile_annotated, compile_once, compile_program, counts, record
from harness import Session, missing
from importing import import_files

pytestmark = pytest.mark.unsanitized  # the programs have no sanitizer's runtime

# Shared memory and loopback only, with ranks that yield.
LAUNCHERS = {
    "openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca osc sm"
    " --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 --mca plm_rsh_agent false",
    "mpich": "mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo -genv UCX_TLS self,sm",
}
RING = {(0, 1): (8, 3200), (1, 2): (8, 3200), (2, 0): (8, 3200)}
MATRICES = {"openmpi": {**RING, (1, 0): (1, 4)}, "mpich": {**RING, (1, 0): (3, 88)}}  # only the second has MPI 4
FLOWS = "FROM flow f JOIN instant s ON s.id = f.from_id JOIN slice r ON r.id = f.to_id WHERE f.kind = 'message'"


@pytest.fixture(params=LAUNCHERS)
def mpi(request):
    return request.param


def launch(mpi, ranks):
    if not shutil.which(f"mpirun.{mpi}"):
        missing(mpi)
    return [*LAUNCHERS[mpi].split(), "-n", ranks]


def compile_ranks(sea, mpi, source="ranks.cpp"):
    return compile_once(sea, f"mpicxx.{mpi}", source, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")


def matrix(sea, session):
    rows = sea.json("report", session.name, "--messages=matrix")["rows"]
    return {(row["from_rank"], row["to_rank"]): (row["count"], row["bytes"]) for row in rows}


def check_messages(sea, session, expected):
    assert matrix(sea, session) == expected
    assert session.rows(f"SELECT count(*), sum(r.ts + r.dur < s.ts) {FLOWS}") == [(sum(count for count, _ in expected.values()), 0)]


def check_waits(sea, session):
    report = sea.json("report", session.name, "--parallel")
    waits = {(row["rank"], row["name"], row["for_rank"], row["reason"]): row["waiting_ns"] for row in report["waits"]}
    for wait in (0, "MPI_Allreduce", 2, "last in"), (1, "MPI_Allreduce", 2, "last in"), (0, "MPI_Recv", 1, "late sender"):
        assert waits[wait] > 7e7
    assert waits[0, "MPI_Waitsome", 1, "last in"] > 7e7 and waits[0, "MPI_Win_fence", 2, "last in"] > 7e7
    assert sea.json("report", session.name)["summary"][0].startswith("3 ranks spent ")
    for row in report["rows"]:
        assert row["work_ns"] + row["waiting_ns"] + row["runtime_ns"] == row["elapsed_ns"]
    return report


def test_one_record_has_every_message_and_names_the_late_ranks(sea, mpi):
    session = record(sea, "--with mpi", *launch(mpi, 3), compile_ranks(sea, mpi), "long counts")
    lines = sorted(line.split() for line in session.output.splitlines())
    assert [line[:2] for line in lines] == [["0", "3"], ["1", "3"], ["2", "3"]] and "seatrace" not in session.said
    check_messages(sea, session, MATRICES[mpi])
    report = check_waits(sea, session)
    assert session.diagnostics() == {} and counts(session)["MPI_Gatherv"] == counts(session)["MPI_Ineighbor_alltoallv"] == 3
    assert 0.98 * float(lines[0][2]) <= report["rows"][0]["mpi_ns"] / 1e9 <= 1.001 * float(lines[0][3])
    assert 0.5 < report["efficiency"][0]["load_balance"] < 0.8
    rows = sea.json("report", session.name, "--by", "rank,name,arg:bytes", "--name", "MPI_Put", "--name", "MPI_File_write_at")["rows"]
    assert sorted((row["rank"], row["count"], row["arg:bytes"]) for row in rows) == sorted([(rank, 1, "400") for rank in range(3)] * 2)
    assert "RANK" in sea.seactl("info", session.name).stdout
    assert "rank 2" in sea.seactl("report", session.name, "--by", "process").stdout
    for name, rank in ("MPI_Allreduce", 2), ("MPI_Recv", 1), ("MPI_Waitsome", 1):
        wait = session.value(f"SELECT id FROM slice JOIN process USING (upid) WHERE slice.name = '{name}' AND rank = 0 ORDER BY ts DESC LIMIT 1")
        longest = max(sea.json("report", session.name, "--path", wait)["rows"], key=lambda row: row["time_ns"])
        assert longest["pid"] == session.value(f"SELECT pid FROM process WHERE rank = {rank}")


def test_the_files_of_ranks_with_other_clocks_merge_into_one_job(sea, mpi):
    if sea.run("unshare", "--time", "--monotonic", "1", "true", status=None).returncode:
        pytest.skip("this user cannot make a time namespace")
    program = compile_ranks(sea, mpi)
    rank = f"exec unshare --time --fork --monotonic $((${{PMI_RANK:-$PMIX_RANK}} * 1000)) seactl record -q --sample=off --with mpi -o rank%r.seadb -- {program}"
    sea.run(*launch(mpi, 3), "sh", "-c", rank)
    session = import_files(sea, "rank2.seadb", "rank0.seadb", "rank1.seadb")
    check_messages(sea, session, MATRICES[mpi])
    assert session.value(f"SELECT max(r.ts) - min(r.ts) {FLOWS}") < 100e9


def test_threads_that_share_a_tag_or_free_a_communicator_have_each_message_after_its_send(sea, mpi):
    session = record(sea, "--with mpi", *launch(mpi, 2), compile_ranks(sea, mpi, "threads.cpp"))
    check_messages(sea, session, {(0, 1): (401, 1604), (1, 0): (401, 1604)})


def test_import_corrects_offset_and_drift_once(sea):
    program = compile_annotated(sea, "drift.cpp")
    first, second = record(sea, "", program, 0, 0), record(sea, "", program, 50000, 10)
    moments = "SELECT ts FROM instant WHERE name = 'clock offset' ORDER BY ts"
    at = second.value("SELECT min(value) FROM arg WHERE key = 'at_ns'")
    expected = first.column(moments) + [ts + 50 * 10**9 + (ts - at) // 10 for ts in second.column(moments)]
    assert import_files(sea, first.name, second.name).column(moments) == pytest.approx(expected, abs=2, rel=0)
    (sea.folder / "imported.seadb").rename(sea.folder / "job.seadb")
    assert import_files(sea, "job.seadb", first.name).column(moments)[-2:] == pytest.approx(expected[2:], abs=2, rel=0)


@pytest.mark.parametrize("claims", [[(0, 0), (5000, 0), (-3000, 0)], [(0, 0), (0, 20), (40, -30)]], ids=["offset", "drift"])
def test_no_message_arrives_before_it_was_sent_however_wrong_the_measured_clocks_are(sea, claims):
    program = compile_annotated(sea, "drift.cpp")
    for rank in range(3):
        os.mkfifo(sea.folder / str(rank))
    commands = [f"seactl record -q --sample=off -o rank{rank}.seadb -- {program} {ms} {percent} {rank} &" for rank, (ms, percent) in enumerate(claims)]
    sea.run("sh", "-c", " ".join(commands) + " wait")
    said = sea.seactl("import", "rank2.seadb", "rank0.seadb", "rank1.seadb", "-o", "job.seadb").stderr
    session = Session(sea, sea.folder / "job.seadb")
    check_messages(sea, session, {(0, 1): (50, 50), (1, 2): (50, 50), (2, 0): (50, 50)})
    assert "of 150 messages arrived before they were sent" in said and session.value(f"SELECT min(r.ts + r.dur - s.ts) {FLOWS}") == 0
    has_drift = claims[1][1] != 0
    assert set(session.diagnostics()) == {"clock_stepped_ns" if has_drift else "clock_shifted_ns"}
    shown = sea.seactl("info", session.name).stdout
    assert "Clock corrections:" in shown and "cut or ignored" not in shown
    # Steps may lengthen only the calls that receive, and shifts nothing.
    durations = f"SELECT dur FROM slice JOIN process USING (upid) WHERE (slice.name = 'work' OR {int(not has_drift)})"
    for rank, (_, percent) in enumerate(claims):
        own = Session(sea, sea.folder / f"rank{rank}.seadb").column(f"{durations} ORDER BY ts")
        merged = session.column(f"{durations} AND cmdline LIKE '% {rank}' ORDER BY ts")
        assert merged == pytest.approx([ns * (1 + percent / 100) for ns in own], abs=2, rel=0) and len(own) >= 50


def test_a_job_with_an_untraced_rank_does_not_hang(sea):
    program = compile_ranks(sea, "openmpi")
    result = sea.run(*launch("openmpi", 2), program, ":", "-n", 1, "seactl", "record", "-q", "--with", "mpi", "-o", "one.seadb", "--", program)
    assert len(result.stdout.splitlines()) == 3 and result.stderr.count("clocks are not compared") == 1


def test_fortran(sea, mpi):
    session = record(sea, "--with mpi", *launch(mpi, 2), compile_program(sea, f"mpif90.{mpi}", "ranks.f90"))
    assert matrix(sea, session) == {(0, 1): (5, 200)}
    assert counts(session) == {"MPI_Init": 2, "MPI_Send": 5, "MPI_Recv": 5, "MPI_Finalize": 2}


def test_mpi4py(sea):
    if sea.run(DEBIAN, "-c", "import mpi4py", status=None).returncode:
        missing("python3-mpi4py")
    script = "from mpi4py import MPI; c = MPI.COMM_WORLD; print(c.recv()) if c.rank else c.send('hello', 1)"
    session = record(sea, "--with mpi", *launch("openmpi", 2), DEBIAN, "-c", script)
    assert session.output == "hello\n" and matrix(sea, session)[0, 1][0] == 1


def test_a_job_with_only_collectives_is_pointed_to_its_waits(sea):
    (sea.folder / "barrier.c").write_text("#include <mpi.h>\nint main() { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }")
    launcher = launch("mpich", 2)
    session = record(sea, "--with mpi", *launcher, compile_program(sea, "mpicc.mpich", sea.folder / "barrier.c"))
    said = sea.seactl("report", session.name, "--messages=matrix").stderr
    assert "collectives" in said and "--parallel=waits" in said and "seatrace.h" not in said
    assert "MPI_Barrier" in sea.seactl("report", session.name, "--parallel=waits").stdout


def test_a_command_that_fails_is_not_blamed_on_its_linking(sea):
    said = record(sea, "--with mpi", "sh", "-c", "exit 3", status=3).said
    assert "the command failed with status 3" in said and "linked" not in said
    assert "linked dynamically" in record(sea, "--with mpi", "true").said


def test_an_unknown_mpi_runs_untraced_and_says_so(sea):
    (sea.folder / "other.c").write_text("int MPI_Init(void *a, void *b) { return 0; } int MPI_Barrier(int c) { return c + 1; }")
    (sea.folder / "main.c").write_text("int MPI_Init(), MPI_Barrier(); int main() { return MPI_Init(0, 0) + MPI_Barrier(41) != 42; }")
    sea.run("cc", "-shared", "-fPIC", "-o", "libother.so", "other.c")
    sea.run("cc", "-o", "main", "main.c", sea.folder / "libother.so")
    session = record(sea, "--with mpi", "./main")
    assert counts(session) == {} and session.said.count("is not traced") == 1
