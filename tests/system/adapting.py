"""What the tests of adapters share."""

import shutil

from harness import TESTS, Session, missing

SOURCES = TESTS / "system/adapted"


def compile_program(sea, compiler, source, *flags, output="program"):
    if not shutil.which(compiler):
        missing(compiler)
    sea.run(compiler, "-g", "-o", output, SOURCES / source, *flags)
    return sea.folder / output


def record(sea, options, *command, **run_options):
    """`options` is text. The session has the program's `output` and what it `said` on standard error."""
    path = sea.folder / f"adapted{len(list(sea.folder.glob('adapted*.seadb')))}.seadb"
    result = sea.seactl("record", "--sample=off", "-q", "-o", path, *options.split(), "--", *command, **run_options)
    session = Session(sea, path)
    session.output, session.said = result.stdout, result.stderr
    return session


def counts(session, where="1"):
    return dict(session.rows(f"SELECT name, count(*) FROM slice WHERE {where} GROUP BY name"))
