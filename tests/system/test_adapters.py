"""The adapter API, --with, and the heap adapter."""

import shutil
from pathlib import Path

import pytest
from adapting import compile_program, record
from harness import TESTS, Session, missing

ARGS = "SELECT key, value FROM arg JOIN {} e ON e.id = event_id WHERE e.name = '{}' AND key IN ('peer', 'why')"
BLOCKS = "SELECT bytes FROM heap WHERE abs(bytes) IN (1001, 1002, 1003, 1024) ORDER BY ts"
ALLOCATED = [1001, 1002, 1024, 1003, -1003]
unsanitized = pytest.mark.unsanitized


def test_handles_give_regions_ranges_flows_counters_and_locks(sea):
    sea.env["LD_LIBRARY_PATH"] = str(sea.prefix / "lib")
    assert sea.run(sea.program("native_handles")).stdout == "0\n"
    session = sea.record("native_handles")
    assert session.output == "1\n"
    assert session.rows("SELECT name, domain, kind, incomplete FROM slice ORDER BY ts") == [
        ("main", "tool", "task", None), ("range", "tool", "overlapped", None), ("barrier", "tool", "wait", None),
        ("task", "tool", "runtime", None), ("turn", "seatrace", "wait", None)]
    assert session.rows("SELECT file, line FROM slice WHERE name = 'task'") == [("tasks.c", 12)]
    assert session.value("SELECT file FROM slice WHERE name = 'barrier'").endswith("native_handles.c")
    for name in ("range", "barrier"):
        assert session.rows(ARGS.format("slice", name)) == [("peer", 3), ("why", "late")]
    assert session.rows(ARGS.format("instant", "moment")) == [("peer", 3)]
    assert session.value("SELECT p.name FROM slice s JOIN slice p ON p.id = s.parent_id WHERE s.name = 'task'") == "main"
    assert {"message", "release", "dependent_on"} <= set(session.column("SELECT kind FROM flow"))
    assert "helper" in session.column("SELECT name FROM thread")
    assert session.column("SELECT value FROM counter WHERE name = 'load' ORDER BY ts") == [0.5, 1.5]
    assert session.column("SELECT value FROM counter WHERE name = 'items' ORDER BY ts, value") == list(range(1, 40001))
    assert session.column("SELECT name FROM instant WHERE scope = 'muted'") == ["tiny"]
    assert session.diagnostics() == {"null_handle": 3, "bad_type": 2, "unmatched_end": 1, "muted_function": 1}
    assert [(row["name"], row["holder"]) for row in sea.json("report", session.name, "--locks")["rows"]] == [("turn", "main")]


def test_a_list_may_be_typed_loosely_and_a_wrong_one_is_refused(sea):
    env = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    shown = sea.seactl("env", "--with", " Heap, heap,", "--heap", env=env).stdout
    assert f"export LD_PRELOAD='{sea.prefix}/lib/libseatrace-preload-heap.so:libm.so.6'\n" in shown
    assert "'heep' is not one of" in sea.refusal("env", "--with", "heep", status=2)
    assert "needs some of" in sea.refusal("run", "--with", ",", "--", "true", status=2)
    assert "are for --with python" in sea.refusal("record", "--no-mute", "--", "true", status=2)
    assert "cannot find ./absent.so" in sea.refusal("env", "--with", "./absent.so")


@unsanitized
def test_the_adapter_in_the_manual_works(sea):
    source = (TESTS.parent / "docs/reference/adapters.md").read_text().split("```c\n")[1].split("```")[0]
    (sea.folder / "my tools").mkdir()
    sea.run("cc", "-shared", "-fPIC", "-o", "my tools/sleeps.so", "-xc", "-", f"-I{sea.prefix}/include", f"-L{sea.prefix}/lib",
            f"-Wl,-rpath,{sea.prefix}/lib", "-lseatrace", input=source)
    sea.seactl("record", "-o", "own.seadb", "--with", "my tools/sleeps.so", "--", "/usr/bin/python3", "-c",
               "import ctypes; ctypes.CDLL(None).usleep(30)")
    assert Session(sea, "own.seadb").rows("SELECT name, kind, key, value FROM slice JOIN arg ON event_id = id") == [
        ("usleep", "wait", "microseconds", 30)]


@unsanitized
def test_heap_works_from_a_path_with_a_space(sea):
    moved = shutil.copytree(sea.prefix, sea.folder / "my programs", symlinks=True, ignore=shutil.ignore_patterns("programs"))
    session = record(sea, "--heap", compile_program(sea, "g++", "allocate.cpp"), env={"PATH": f"{moved}/bin"})
    assert (session.column(BLOCKS), session.said) == (ALLOCATED, "")


@unsanitized
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_heap_sees_a_program_with_address_sanitizer(sea, compiler):
    program = compile_program(sea, compiler, "allocate.cpp", "-std=c++17", "-fsanitize=address")
    session = record(sea, "--heap", program)
    assert (session.column(BLOCKS), session.said) == (ALLOCATED, "")


def allocator(name):
    return next(Path("/usr/lib").glob(f"*/lib{name}.so.*"), None) or missing(name)


@unsanitized
@pytest.mark.parametrize("name", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_heap_sees_the_operators_of_other_allocators_once(sea, name):
    flags = [] if name == "mimalloc" else ["-DMAY_THROW"]  # it aborts where others throw
    session = record(sea, "--heap", compile_program(sea, "g++", "allocate.cpp", allocator(name), *flags))
    assert session.column(BLOCKS) == ALLOCATED and "seatrace" not in session.said


@unsanitized
def test_heap_serves_a_cpp_library_that_a_c_program_loads_privately(sea):
    library = compile_program(sea, "g++", "allocate.cpp", "-shared", "-fPIC", "-DMAY_THROW")
    session = record(sea, "--heap", "/usr/bin/python3", "-c", f"import ctypes; exit(ctypes.CDLL('{library}').allocate())")
    assert str(ALLOCATED)[1:-1] in str(session.column(BLOCKS))


@unsanitized
def test_heap_says_what_it_misses(sea):
    program = compile_program(sea, "g++", "allocate.cpp", "-DOWN_CALLS", allocator("jemalloc"))
    assert "misses mallocx()" in record(sea, "--heap", program).said
    sea.run("cc", "-xc", "-", "-o", "own", input="void *__libc_malloc(unsigned long); int main(void) { return 0; }"
            "void *malloc(unsigned long bytes) { return __libc_malloc(bytes); }")
    assert "misses the malloc() that is built into" in record(sea, "--heap", "./own").said
