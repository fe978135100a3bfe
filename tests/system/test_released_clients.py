"""Programs that were linked with a released collector, or compiled against its header, work with today's code."""

import fcntl
import shutil
import subprocess

import pytest
from harness import TESTS, Session

pytestmark = pytest.mark.unsanitized
RELEASE = "ebf034737e88ce43c4001149d42afce18c8bfa55"


@pytest.fixture(scope="module")
def released(request):
    """The release's collector, header and examples, built from the project's history once for each build folder."""
    def run(*command, **options):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    git = ["git", "-c", "safe.directory=*", "-C", TESTS.parent]
    if not shutil.which("git") or subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        pytest.skip(f"needs a git clone that has the released commit {RELEASE}")
    folder = request.config.getoption("--build").resolve() / f"released-{RELEASE[:7]}"
    source, build = folder / "source", folder / "build"
    source.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            run("tar", "-x", "-C", source, input=run(*git, "archive", RELEASE, "CMakeLists.txt", "cmake", "client", "proto"))
            run("cmake", "-S", source, "-B", build, "-DSEATRACE_COLLECTOR_ONLY=ON", "-DCMAKE_BUILD_TYPE=MinSizeRel")
            run("cmake", "--build", build, "--target", "seatrace")
            (folder / "built").touch()
    return folder


def library_in(folder):
    (path,) = folder.glob("lib*/**/libseatrace.so")
    return path


def shape(session):
    """What a program's recording holds, without the times and ids that differ between runs."""
    assert session.info()["lost"] == 0
    return [sorted(session.rows(sql), key=repr) for sql in [
        "SELECT s.name, s.domain, s.kind, s.depth, s.incomplete, p.name FROM slice s LEFT JOIN slice p ON p.id = s.parent_id",
        "SELECT name, domain, scope FROM instant",
        "SELECT name, domain, value FROM counter",
        "SELECT name, key, iif(key = 'object', 'an address', value) FROM slice JOIN arg ON event_id = id",
        "SELECT name, bytes FROM heap",
        "SELECT kind FROM flow",
        "SELECT what, count FROM diagnostic"]]


def test_the_released_collector_gives_the_daemon_what_todays_gives(sea, daemon, released):
    shapes = []
    for name, library in ("old", library_in(released / "build/stage")), ("new", library_in(sea.prefix)):
        session = sea.start(name)
        loaded = sea.run(sea.program("rich"), "everything", env={"INTEL_LIBITTNOTIFY64": str(library), "LD_DEBUG": "files"})
        assert f"calling init: {library}" in loaded.stderr
        shapes.append(shape(session.stop()))
    assert shapes[0] == shapes[1]
    assert all(shapes[0][:6]) and ("decode", "test", "task", 2, None, "load") in shapes[0][0]


@pytest.mark.parametrize("library", ["released", "today's"])
def test_a_program_compiled_against_the_released_header_is_recorded(sea, daemon, released, library):
    old, client = library_in(released / "build/stage"), released / "source/client"
    sea.run("gcc", "-I", client / "include", client / "examples/native/pipeline.c", "-pthread", "-L", old.parent, "-lseatrace",
            "-Wl,-z,now", "-o", "program")
    session = sea.start()
    sea.run("./program", env={"LD_LIBRARY_PATH": str((old if library == "released" else library_in(sea.prefix)).parent)})
    assert dict(session.stop().rows("SELECT name, count(*) FROM slice GROUP BY name")) == {
        "frame": 4, "decode": 4, "blur": 4, "stripe": 12, "blur_row": 12, "slide_row": 12}
    assert session.column("SELECT DISTINCT p.name FROM slice s JOIN slice p ON p.id = s.parent_id WHERE s.name = 'stripe'") == ["blur"]
    assert session.value("SELECT count(*) FROM arg WHERE value = 'sliding'") > 0 and session.diagnostics() == {}


def test_the_library_exports_every_released_function_and_a_released_program_runs_its_channels(sea, released):
    def exported(library):
        return {line.split()[-1] for line in sea.run("nm", "-D", "--defined-only", library).stdout.splitlines()}

    old, new, client = library_in(released / "build/stage"), library_in(sea.prefix), released / "source/client"
    assert "sea_region_begin" in exported(old) <= exported(new)
    sea.run("gcc", "-I", client / "include", client / "examples/native/solver.c", "-L", old.parent, "-lseatrace", "-o", "program")
    result = sea.run("./program", env={"LD_LIBRARY_PATH": str(new.parent)})
    assert result.stderr == "" and "sweep iteration" in result.stdout
    assert Session(sea, sea.folder / "fine.seadb").value("SELECT count(*) FROM slice WHERE name = 'relax'") == 5
