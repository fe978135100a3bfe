"""What the tests of imports share."""

import json
import os
import struct
import subprocess
from collections import Counter

from harness import TESTS, TIMEOUT, Session, missing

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


def stacks(session, table="sample", weight="weight"):
    """The total weight of each stack, which is written from the outermost frame on."""
    frames = {}
    for stack, name in session.rows(
        f"""SELECT k.id, s.name FROM (SELECT DISTINCT stack_id FROM {table}) JOIN stack k ON k.id = stack_id
            JOIN symbol s ON s.id = symbol_id ORDER BY k.id, depth DESC"""
    ):
        frames.setdefault(stack, []).append(str(name))
    totals = Counter()
    for stack, total in session.rows(f"SELECT stack_id, sum({weight}) FROM {table} GROUP BY 1"):
        totals[";".join(frames.get(stack, []))] += total
    return dict(totals)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def packed(*numbers):
    return b"".join(map(varint, numbers))


def proto(fields):
    """A message of protobuf, from its fields by number. A list is a repeated field, and a float a double."""
    out = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, float):
                out += varint(number << 3 | 1) + struct.pack("<d", value)
            elif isinstance(value, int):
                out += varint(number << 3) + varint(value)
            else:
                data = proto(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
                out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


FLOWS = """WITH event AS (SELECT id, name FROM slice UNION ALL SELECT id, name FROM instant)
           SELECT a.name, b.name FROM flow JOIN event a ON a.id = from_id JOIN event b ON b.id = to_id ORDER BY 1, 2"""
# What Perfetto's tables and a session's have in common: slices and instants, their total time, counters and flows.
TOTALS = """SELECT (SELECT count(*) FROM slice WHERE incomplete IS NOT 'begin') + (SELECT count(*) FROM instant),
                   (SELECT coalesce(sum(dur), 0) FROM slice WHERE incomplete ISNULL),
                   (SELECT count(*) FROM counter), (SELECT count(*) FROM flow)"""
PERFETTO_TOTALS = """select (select count(*) from slice), (select coalesce(sum(dur), 0) from slice where dur > 0),
                            (select count(*) from counter), (select count(*) from flow)"""


def ask_perfetto(trace, *queries):
    """As harness.perfetto(), for other tools' files, in which it may find faults."""
    if not os.environ.get("SEATRACE_PERFETTO_PREFIX"):
        missing("Perfetto's trace processor (conda-forge's viztracer)")
    command = ["node", TESTS / "tools/perfetto_query.js", trace, *queries]
    output = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT).stdout
    return [[tuple(row) for row in rows] for rows in json.loads(output)]
