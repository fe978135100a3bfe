"""Reading a Parquet data set with the real engines, and comparing it with sessions."""

import csv
import io
import json
import os
import pickle
import random
import shutil
import sqlite3
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import TESTS, missing

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seatrace"
EXAMPLES = TESTS.parent / "examples/fleet"
DERIVED = {"slice_minute", "stack_path"}
DAY_NS = 86_400 * 10**9
FIRST_DAY_NS = 20_823 * DAY_NS + 3600 * 10**9


def python(*arguments, **options):
    """conda-forge's, which `./dev` installs with DuckDB and pyarrow."""
    program = CACHE / "python-duckdb/bin/python"
    if not program.exists():
        missing("conda-forge's python-duckdb")
    result = subprocess.run([program, *arguments], capture_output=True, timeout=1800, **options)
    assert result.returncode == 0, result.stderr.decode()[-4000:]
    return result.stdout


def count(rows):
    """Tells 1 from 1.0."""
    return Counter(map(repr, rows))


def read(folder, readers=("duckdb", "pyarrow")):
    """The rows of each table, on which the readers must agree."""
    first, *others = pickle.loads(python(TESTS / "tools/read_parquet.py", folder, *readers))
    for other in others:
        for table, rows in first.items():
            assert rows == other[table] or count(sorted(row.items()) for row in rows) == count(sorted(row.items()) for row in other[table]), table
    return first


def run_examples(folder, *names, options=(), **run_options):
    """For each query, its rows as dictionaries of text."""
    text = python(EXAMPLES / "query.py", folder, *(EXAMPLES / f"{name}.sql" for name in names), *options, **run_options)
    return [list(csv.DictReader(io.StringIO(part))) for part in text.decode().split("\n\n")]


def as_in_sql(row, column):
    """A column with no type in SQL has one for each type."""
    if column in row:
        value = row[column]
    else:
        values = [row[f"{column}_{type}"] for type in ("int", "real", "text", "blob")]
        (value,) = [value for value in values if value is not None] or [None]
    return f"blob X'{value.hex().upper()}'" if isinstance(value, bytes) else value


def sql_rows(sea, session, table):
    """Returns the columns too. JSON has no infinity and no blob, so those come as text."""
    columns = [row["name"] for row in sea.json("query", session, f"SELECT name FROM pragma_table_info('{table}')")]
    cells = (f'''iif(typeof("{name}") IN ('blob', 'real'), typeof("{name}") || ' ' || quote("{name}"), "{name}") AS "{name}"'''
             for name in columns)
    rows = sea.json("query", session, f"SELECT {', '.join(cells)} FROM {table}") if columns else []
    return columns, [tuple(float(cell[5:]) if type(cell) is str and cell.startswith("real ") else cell for cell in row.values())
                     for row in rows]


def assert_same_rows(sea, session, tables, names):
    for name in names:
        columns, expected = sql_rows(sea, session, name)
        if columns:
            assert count(tuple(as_in_sql(row, column) for column in columns) for row in tables[name]) == count(expected), name


def copy_as(source, target, **meta):
    """The session as another host would have recorded it, or on another day."""
    shutil.copyfile(source, target)
    with sqlite3.connect(target) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.executemany("REPLACE INTO meta VALUES(?, ?)", meta.items())
        database.execute("UPDATE process SET host = (SELECT value FROM meta WHERE key = 'host')")
    database.close()
    return target


def import_events(sea, name, events):
    (sea.folder / f"{name}.json").write_text(json.dumps(events))
    sea.seactl("import", f"{name}.json", "-o", f"{name}.seadb")
    return sea.folder / f"{name}.seadb"


def requests(sea, seed, entropy_us):
    """200 requests. Each decodes, which is parsing and then entropy decoding, and replies."""
    chance, events, ts = random.Random(seed), [], 0
    for _ in range(200):
        parse, entropy, reply = (round(us * chance.uniform(0.9, 1.1)) for us in (100, entropy_us, 500))
        for name, start, dur in [("decode", 0, parse + entropy), ("parse", 0, parse), ("entropy", parse, entropy),
                                 ("reply", parse + entropy, reply)]:
            events.append({"ph": "X", "ts": ts + start, "dur": dur, "name": name, "pid": 1, "tid": 1})
        ts += 1_000_000
    return import_events(sea, f"requests{seed}", events)


def simulate_fleet(sea, hosts, slow_hosts):
    """Two days, each with its own build. On the second, `entropy` takes twice as long on the slow hosts."""
    usual, slow = [requests(sea, seed, 300) for seed in range(4)], requests(sea, 4, 600)

    def add(host, day):
        name = f"node{host:04}"
        source = slow if day and host in slow_hosts else usual[(host + day) % len(usual)]
        path = copy_as(source, sea.folder / f"{name}-{day}.seadb", host=name, name=f"build-{41 + day}",
                       start_wall_ns=FIRST_DAY_NS + day * DAY_NS)
        sea.seactl("export", path, "-f", "parquet", "-o", "fleet")
        if host not in slow_hosts:
            path.unlink()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, [*range(hosts)] * 2, [0] * hosts + [1] * hosts))
    return sea.folder / "fleet"


def assert_regression_is_found(rows, slow_hosts):
    assert sorted((row["host"], row["name"]) for row in rows) == [
        (f"node{host:04}", name) for host in sorted(slow_hosts) for name in ("decode", "entropy")]
    assert all(abs(int(row["new_mean_ns"]) - int(row["old_mean_ns"]) - 300_000) < 10_000 for row in rows)
