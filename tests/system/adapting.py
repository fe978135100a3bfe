"""What the tests of adapters share."""

import os
import shutil
from pathlib import Path

import pytest
from harness import TESTS, Session, missing

SOURCES = TESTS / "system/adapted"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seatrace"
DEBIAN = Path("/usr/bin/python3")


@pytest.fixture(params=[DEBIAN, *(sorted(CACHE.glob("python-3.*/bin/python")) or [None])], ids=lambda path: path and path.parts[-3])
def python(request):
    """Debian's, and each that ./dev has installed."""
    return request.param or missing("a newer Python (conda-forge's python)")


def compile_program(sea, compiler, source, *flags, output="program"):
    if not shutil.which(compiler):
        missing(compiler)
    sea.run(compiler, "-g", "-o", output, SOURCES / source, *flags)
    return sea.folder / output


def compile_once(sea, *arguments, built={}):
    """As compile_program(), for one that several tests build alike."""
    program = sea.folder / "program"
    if arguments not in built:
        built[arguments] = compile_program(sea, *arguments).read_bytes()
    program.write_bytes(built[arguments])
    program.chmod(0o755)
    return program


def record(sea, options, *command, **run_options):
    """`options` is text. The session has the program's `output` and what it `said` on standard error."""
    path = sea.folder / f"adapted{len(list(sea.folder.glob('adapted*.seadb')))}.seadb"
    result = sea.seactl("record", "--sample=off", "-q", "-o", path, "--sample=off", *options.split(), "--", *command, **run_options)
    session = Session(sea, path)
    session.output, session.said = result.stdout, result.stderr
    return session


def counts(session, where="1"):
    return dict(session.rows(f"SELECT name, count(*) FROM slice WHERE {where} GROUP BY name"))


def compile_annotated(sea, source):
    library = sea.prefix / "lib"
    return compile_once(sea, "g++", source, f"-I{sea.prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lseatrace")
