"""Each fault that `seactl doctor` knows, made for real."""

import json
import sys

import pytest
from harness import TESTS, Session


def examine(sea, *arguments, status, **options):
    """The findings by check, as 'verdict: text; fix'."""
    findings = {}
    for each in json.loads(sea.seactl("doctor", "--json", *arguments, status=status, **options).stdout):
        assert (each["verdict"] == "ok") == (each["fix"] is None)
        findings[each["check"]] = findings.get(each["check"], "") + "{verdict}: {text}; {fix}\n".format(**each)
    return findings


def patient(sea, **variables):
    return sea.spawn(sea.program("patient"), "one_domain_off", env=variables).reach("running")


def test_without_a_daemon_it_says_how_to_start_one(sea):
    found = examine(sea, status=0)
    assert list(found) == ["daemon", "permissions", "clock", "tracefs", "sampling", "environment"]
    assert found["daemon"].startswith("warning: no daemon") and "systemctl start seatraced" in found["daemon"]
    assert "fix: launch programs with 'seactl run" in sea.seactl("doctor").stdout
    assert examine(sea, patient(sea).pid, status=1)["daemon"].startswith("failure: no daemon")


@pytest.mark.unsanitized
def test_a_program_that_links_the_collector_needs_no_variable(sea, daemon):
    sea.run("cc", TESTS.parent / "examples/server.c", "-pthread", f"-I{sea.prefix}/include", f"-L{sea.prefix}/lib",
            f"-Wl,-rpath,{sea.prefix}/lib", "-lseatrace")
    assert examine(sea, "./a.out", status=0)["environment"].startswith("ok")
    assert examine(sea, sea.program("basic"), status=0)["environment"].startswith("warning")


def test_the_answer_for_a_program_comes_last(sea):
    *_, answer, command = sea.seactl("doctor", sea.program("basic")).stdout.splitlines()
    assert "can be recorded, with its annotations" in answer and command == f"  seactl record -- {sea.program('basic')}"
    assert "no annotations were found" in sea.seactl("doctor", "true").stdout.splitlines()[-2]
    assert sea.seactl("doctor", "./absent", status=1).stdout.endswith("./absent, mend what is marked FAIL.\n")


def test_the_environment_is_checked(sea, daemon):
    assert "ok    environment" in sea.seactl("run", "--", "seactl", "doctor").stdout
    for value, verdict in (("/absent/libseatrace.so", "is not there"), ("/bin/sh", "another collector")):
        assert verdict in examine(sea, status=1, env={"INTEL_LIBITTNOTIFY64": value})["environment"]
    assert "unset INTEL_ITT" in examine(sea, status=0, env={"INTEL_ITTNOTIFY_GROUPS": "sync"})["environment"]


@pytest.mark.root
def test_an_outsider_learns_their_limits(sea):
    sea.start_daemon(user=4001)
    found = examine(sea, status=0, user=4001)
    assert "only your own processes" in found["permissions"] and found["tracefs"].startswith("warning")
    assert examine(sea, status=0)["permissions"].startswith("ok")


def test_itt_is_found_in_a_program_or_its_libraries(sea, daemon):
    assert examine(sea, sea.program("basic"), status=0)["itt"].startswith("ok")
    assert "libdnnl" in examine(sea, sea.program("onednn_pipeline"), status=0)["itt"]
    assert examine(sea, "ls", status=0)["itt"].startswith("warning")
    assert "seactl doctor PID" in examine(sea, "ldd", status=0)["itt"]
    assert "no program" in examine(sea, "absent", status=1)["program"]
    assert "no process" in examine(sea, 2**31 - 1, status=1)["process"]


@pytest.mark.root
def test_the_method_of_sampling_is_the_one_that_record_takes(sea):
    for user in (None, 4001):
        finding = examine(sea, status=0, user=user)["sampling"]
        sea.seactl("record", "-o", f"{user}.seadb", "--", "true", user=user)
        method = Session(sea, f"{user}.seadb").value("SELECT value FROM meta WHERE key = 'sample_method'")
        assert finding.startswith({"perf_events": "ok: you may open", "cpu_timer": "warning: perf events are denied"}[method])


@pytest.mark.unsanitized
def test_symbols_python_and_mpi_are_found(sea, daemon):
    (sea.folder / "main.c").write_text("int main(void) {}")
    for flag, wanted in {"-g": "ok: ./a.out has functions and lines", "-g0": "have no lines", "-s": "is stripped"}.items():
        sea.run("cc", flag, "main.c")
        assert wanted in examine(sea, "./a.out", status=0)["symbols"]
    for library, check, wanted in [("libmpi.so.40", "mpi", "Open MPI"), ("libmpich.so.12", "mpi", "MPICH"),
                                   ("libpython3.9.so.1.0", "python", "warning"), ("libpython3.13t.so.1.0", "python", "warning")]:
        sea.run("cc", "-shared", "-o", library, "main.c")
        sea.run("cc", "main.c", "-Wl,--no-as-needed,-rpath,$ORIGIN", f"-l:{library}", "-L.")
        assert wanted in examine(sea, "./a.out", status=0)[check]
    assert "Python 3.%d, and --with" % sys.version_info[1] in examine(sea, sys.executable, status=0)["python"]
    process = sea.spawn(sys.executable, "-uc", "print('running'); input()").reach("running")
    assert examine(sea, process.pid, status=1)["python"].startswith("ok")


def test_a_silent_domain_is_named(sea, daemon):
    process = sea.launch("patient", "one_domain_off").reach("running")
    found = examine(sea, process.pid, "--duration", "2s", status=0)
    assert all(found[check].startswith("ok") for check in ("environment", "itt", "collector", "connection"))
    active, silent = found["domains"].splitlines()
    assert active.startswith("ok: with events: test;") and ": switched off;" in silent
    assert sea.json("list") == []


def test_a_process_without_the_collector(sea, daemon):
    found = examine(sea, patient(sea).pid, status=1)
    assert found["itt"].startswith("ok") and "not loaded" in found["collector"]
    assert found["environment"].startswith("failure: INTEL_LIBITTNOTIFY64 is not set")


def test_a_process_that_looks_for_another_daemon(sea, daemon):
    process = patient(sea, INTEL_LIBITTNOTIFY64=f"{sea.prefix}/lib/libseatrace.so", SEATRACE_SOCKET="elsewhere")
    found = examine(sea, process.pid, "--duration", "10ms", status=1)
    assert "at elsewhere, which is not this one" in found["environment"] and "not connected" in found["connection"]
