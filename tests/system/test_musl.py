"""The collector in programs of musl, and in statically linked ones."""

import re
import shutil
import subprocess

import pytest
from harness import TESTS, Session, missing
from other_targets import Target
from sampling import is_about, ms_in, record, stacks
from test_doctor import examine
from test_set_up import in_container

pytestmark = pytest.mark.unsanitized
ANNOTATED = TESTS / "system/platforms/annotated.c"
EVENTS = {"work": 15000, "constructor": 1, "child": 1}
# Alpine's compiler always asks for the index of call frames, and Debian's musl-gcc does not.
MUSL = ["musl-gcc", "-Wl,--eh-frame-hdr"]


@pytest.fixture(autouse=True)
def need_musl():
    if not shutil.which("musl-gcc"):
        missing("musl-tools")


def build(sea, *command, name="program"):
    sea.run(*command, "-O1", "-g", "-D_GNU_SOURCE", f"-I{TESTS.parent}", f"-L{sea.prefix}/lib", "-o", name)
    return sea.folder / name


def recorded(sea, *command, options=()):
    sea.seactl("record", "-o", "made.seadb", "--sample=off", *options, "--", *command)
    return Session(sea, sea.folder / "made.seadb")


def events(session):
    assert session.value("SELECT count(*) FROM loss") == 0
    return dict(session.rows("SELECT name, count(*) FROM (SELECT name FROM slice UNION ALL SELECT name FROM instant) GROUP BY name"))


@pytest.fixture(scope="module")
def itt(tmp_path_factory):
    """Gives a producer of musl."""
    target = Target("musl", tmp_path_factory.mktemp("musl"))
    return lambda producer: target.command(producer)[0]


def test_a_musl_program_is_recorded(sea, itt):
    assert events(recorded(sea, itt("basic"), "count", 20000)) == {"work": 20000}


def test_children_of_either_c_library_are_recorded_under_a_command_of_the_other(sea, itt):
    (sea.folder / "starts.c").write_text("#include <unistd.h>\nint main(int argc, char **argv) { return execvp(argv[1], argv + 1); }\n")
    both = ["sh", "-c", '"$0" count 3 && "$1" count 40', itt("basic"), sea.program("basic")]
    assert events(recorded(sea, *both)) == {"work": 43}
    assert events(recorded(sea, build(sea, *MUSL, "starts.c"), *both)) == {"work": 43}


def test_a_musl_child_runs_under_every_preloaded_adapter(sea, itt):
    options = ["--with", "heap,locks,functions,mpi,openmp,atrace"]
    session = recorded(sea, "sh", "-c", '"$0" count 3 && ls /', itt("basic"), options=options)
    assert session.value("SELECT count(*) FROM slice WHERE name = 'work'") == 3
    allocating = session.column("SELECT DISTINCT p.name FROM heap JOIN process p USING (upid)")
    assert "ls" in allocating and not any("basic" in name for name in allocating)


def test_a_musl_container_needs_no_option(sea, daemon, itt):
    if sea.run("unshare", "-Urmpf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("this machine allows no user namespaces")
    session = sea.start()
    in_container(sea, sea.seactl("env", "--container").stdout, itt("basic"), "count", "3").finish()
    assert events(session.stop()) == {"work": 3}


def test_generated_code_is_named_through_the_loader(sea, itt):
    session = recorded(sea, itt("code"), "jit")
    assert session.column("SELECT name FROM jit_method") == sea.record("code", "jit").column("SELECT name FROM jit_method") != []


def test_the_loader_asks_for_no_newer_glibc_than_the_collector_and_does_no_harm_alone(sea):
    loader = shutil.copy(sea.prefix / "lib/libseatrace-loader.so", sea.folder)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", sea.run("nm", "-D", loader).stdout))) <= 28
    assert sea.run(sea.program("basic"), "count", 3, env={"INTEL_LIBITTNOTIFY64": loader}).stderr == ""
    assert "libseatrace.so, which is not there" in examine(sea, status=1, env={"INTEL_LIBITTNOTIFY64": loader})["environment"]


def test_stacks_are_unwound_without_glibc(sea, itt):
    session = recorded(sea, itt("code"), "stacks", options=["--stacks"])
    frames = "SELECT y.name FROM arg JOIN stack k ON k.id = value JOIN symbol y ON y.id = symbol_id WHERE key = 'stack' ORDER BY depth"
    assert session.column(frames)[:3] == ["innermost", "its_caller", "stacks"]


def test_the_collector_can_be_preloaded(sea):
    (sea.folder / "weak.h").write_text("".join(f"#pragma weak sea_{name}\n" for name in ("mark", "site_begin", "site_end")))
    program = build(sea, *MUSL, "-include", "weak.h", ANNOTATED)
    assert events(recorded(sea, "env", f"LD_PRELOAD={sea.prefix}/lib/libseatrace-musl.so", program)) == EVENTS


@pytest.mark.parametrize("compiler, library", [(["gcc"], "seatrace"), (MUSL, "seatrace-musl")], ids=["glibc", "musl"])
def test_a_static_program_is_recorded_and_sampled(sea, compiler, library):
    (sea.folder / "own.c").write_text("int Initialize, NotifyEvent;\n")  # the shared collector exports these names
    program = build(sea, *compiler, "-static", ANNOTATED, "own.c", f"-l{library}")
    assert b"INTERP" not in subprocess.check_output(["readelf", "-l", program])
    session = record(sea, "perf_events", program, 200)
    assert events(session) == EVENTS
    assert is_about(ms_in(stacks(session), "^leaf < middle < outer"), 200)


def test_a_static_program_with_no_index_of_its_frames_survives_a_request_for_stacks(sea):
    program = build(sea, "musl-gcc", "-static", "-Wl,--no-eh-frame-hdr", ANNOTATED, "-lseatrace-musl")
    assert events(recorded(sea, program, options=["--stacks"])) == EVENTS


def test_adapters_are_refused_as_they_would_keep_the_program_from_starting(sea, daemon, itt):
    assert "built for glibc" in sea.refusal("run", "--with", "heap", "--", itt("basic"))
    script = sea.folder / "script"
    script.write_text(f"#!{itt('basic')}\n")
    script.chmod(0o755)
    assert "built for glibc" in sea.refusal("run", "--heap", "--", script)


def test_doctor_names_the_collector_that_fits(sea, daemon, itt):
    def finding(program, collector):
        return examine(sea, program, status=None, env={"INTEL_LIBITTNOTIFY64": f"{sea.prefix}/lib/{collector}"})["environment"]

    assert finding(itt("basic"), "libseatrace-musl.so").startswith("ok: ")
    for program, collector in (itt("basic"), "libseatrace-musl.so"), ("/bin/true", "libseatrace.so"):
        assert finding(program, "libseatrace-loader.so").startswith(f"ok: INTEL_LIBITTNOTIFY64 leads to {sea.prefix}/lib/{collector};")
    assert finding(itt("basic"), "libseatrace.so").startswith(
        f"failure: libseatrace.so is for x86-64 with glibc, and the program for x86-64 with musl; use {sea.prefix}/lib/libseatrace-musl.so,"
    )
    assert f"; use {sea.prefix}/lib/libseatrace.so," in finding("/bin/true", "libseatrace-musl.so")
    assert "is for 32-bit x86 with glibc, and the program for x86-64" in finding("/bin/true", "libseatrace32.so")
    (sea.folder / "empty.c").write_text("int main(void) { return 0; }\n")
    arm = finding(build(sea, "aarch64-linux-gnu-gcc", "empty.c"), "libseatrace-loader.so")
    assert arm.count("\n") == 1 and "of a Seatrace that was built for AArch64 with glibc" in arm
