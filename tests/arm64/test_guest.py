"""The arm64 packages and the smallest build, in a guest. `./dev test arm64` builds and runs this."""

import json
import re
import subprocess

import pytest
from conftest import BUILD, HOST, WORK, package, run

SMALL = BUILD / "small"
EVENTS = "child\t1\nconstructor\t1\nwork\t15000\n"


def seactl(*arguments):
    return run(HOST / "bin/seactl", *arguments, text=True)


def fetch(guest, name):
    (WORK / name).write_bytes(guest(f"cat {name}", text=False))
    return WORK / name


def record(guest, arguments):
    """The session is recorded there, and read here."""
    guest(f"seactl record -o made.seadb {arguments}")
    return fetch(guest, "made.seadb")


def events(session):
    assert seactl("query", session, "SELECT count(*) FROM loss") == "0\n"
    names = "SELECT name FROM slice UNION ALL SELECT name FROM instant"
    return seactl("query", session, f"SELECT name, count(*) FROM ({names}) GROUP BY name ORDER BY name")


def test_record_over_ssh_takes_the_build_that_it_is_given_and_says_when_it_needs_one(bare_guest):
    command = [HOST / "bin/seactl", "record", "--ssh", "guest", "-o", WORK / "remote.seadb", "--sample=off"]
    refusal = subprocess.run([*command, "--", "true"], capture_output=True, text=True)
    assert refusal.returncode == 1 and "is Linux aarch64 and has no seactl" in refusal.stderr
    run(*command, "-b", WORK / "tarball", "--", "/root/itt-glibc", "count", 2000)
    assert events(WORK / "remote.seadb") == "work\t2000\n" and bare_guest("ls /tmp") == ""


def test_the_package_installs_and_names_its_processor_and_its_libraries(guest):
    fields = guest("dpkg -s seatrace")
    assert "Status: install ok installed\n" in fields and "Architecture: arm64\n" in fields
    assert re.search(r"libc6 \(>= .*libsqlite3-0 \(>= ", fields) and not re.search("Depends:.*(musl|-dev)", fields)
    assert "(seatrace)" in guest("id seatrace")


@pytest.mark.parametrize("program", ["shared", "static"])
def test_every_event_is_recorded(guest, program):
    assert events(record(guest, f"--sample=off -- ./{program}")) == EVENTS


def test_itt_programs_of_both_c_libraries_are_recorded(guest):
    assert events(record(guest, "--sample=off -- sh -c './itt-musl count 300 && ./itt-glibc count 20'")) == "work\t320\n"


def test_python_is_traced(guest):
    session = record(guest, "--sample=off --with python -- python3 -c 'def step(): pass\nfor i in range(50): step()'")
    assert "\nstep\t50\n" in events(session)


def test_the_kernel_has_each_worker_running_within_a_task(guest):
    session = record(guest, "--sample=off --kernel -- ./shared")
    both = "slice s JOIN sched r ON r.utid = s.utid AND s.ts BETWEEN r.ts AND r.ts + r.dur"
    assert events(session) == EVENTS
    assert seactl("query", session, f"SELECT count(DISTINCT s.utid), count(DISTINCT s.id) FROM {both}") == "3\t15000\n"


@pytest.mark.parametrize("program", ["shared", "signed"])
def test_samples_are_unwound_without_frame_pointers(guest, program):
    assert " paca " in guest("cat /proc/cpuinfo")
    session = record(guest, f"-- ./{program} 400")
    names = "SELECT group_concat(name, ' ') FROM (SELECT name FROM stack JOIN symbol ON symbol.id = symbol_id WHERE stack.id = stack_id ORDER BY depth)"
    stacks = seactl("query", session, f"SELECT ({names}) FROM sample").splitlines()
    in_leaf = [stack for stack in stacks if stack.startswith("leaf")]
    assert 300 <= len(in_leaf) <= 440 and all(stack.startswith("leaf middle outer main") for stack in in_leaf), set(stacks)
    assert events(session) == EVENTS


@pytest.mark.parametrize("name", ["x86.seadb", "made.seadb"])
def test_a_session_reads_the_same_on_both_processors(guest, name):
    path = record(guest, "-- ./signed 50") if name == "made.seadb" else fetch(guest, name)
    assert json.loads(guest(f"seactl report {name} --json")) == json.loads(seactl("report", path, "--json"))
    exported = json.loads(guest(f"seactl export {name} --format json -o -"))["traceEvents"]
    assert len(exported) > 15000 and exported == json.loads(seactl("export", path, "--format", "json", "-o", "-"))["traceEvents"]


def test_the_smallest_build_records_and_leaves_its_parts_out(guest):
    output = guest("""set -e; export PATH=/small/bin:$PATH SEATRACE_SOCKET=/run/small
        seatraced --state-dir /run/state >/dev/null 2>&1 &
        until seactl list 2>/dev/null; do kill -0 $!; sleep 0.2; done
        grep VmHWM /proc/$!/status
        seactl start small; seactl run -- ./shared
        grep VmHWM /proc/$!/status
        seactl stop small; seactl export small -o small.seadb; kill $!
        ! seactl view small.seadb 2>&1""")
    assert events(fetch(guest, "small.seadb")) == EVENTS and "built without the viewer" in output
    libraries = run("readelf", "-d", SMALL / "bin/seatraced", SMALL / "bin/seactl", text=True)
    assert "libsqlite3" in libraries and not re.search("libsystemd|libevent", libraries)
    assert [path for pattern in ("*.service", "seatrace-symbolize", "libseatrace-heap.so") for path in SMALL.rglob(pattern)] == []
    print("\nBytes:", {name: (SMALL / "bin" / name).stat().st_size for name in ("seatraced", "seactl")})
    print("The daemon's peak memory, idle and then recording:", re.findall(r"VmHWM:\s*(.*)", output))
