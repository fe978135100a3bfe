"""What the tests of imports share."""

from harness import Session

SLICES = "SELECT name, ts, dur, depth, incomplete FROM slice ORDER BY ts, depth"


def import_files(sea, *arguments):
    """The session's `warnings` are all that was printed before the outcome."""
    result = sea.seactl("import", *arguments, "-o", "imported.seadb")
    session = Session(sea, sea.folder / "imported.seadb")
    session.warnings = result.stderr.splitlines()[:-1]
    return session


def import_text(sea, text):
    (sea.folder / "input").write_bytes(text if isinstance(text, bytes) else text.encode())
    return import_files(sea, "input")
