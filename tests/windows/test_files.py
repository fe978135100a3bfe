"""seactl.exe on files, with no daemon: it must give what the seactl for Linux gives."""

import gzip
import json
import os
import re
import shutil
import signal
import sqlite3
import time
import urllib.request
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from harness import TESTS, Session, wait_until
from wine import digest

STORED = TESTS / "system/stored/format1.seadb"


@pytest.fixture
def stored(folder):
    return Path(shutil.copy(STORED, folder / "stored.seadb")).name


def test_a_stored_session_gives_the_rows_that_it_gave_then(sea, stored):
    for sql, rows in json.loads(STORED.with_suffix(".json").read_text()).items():
        assert sorted(sea.seactl("query", stored, sql).stdout.splitlines()) == rows


def test_each_format_has_the_same_bytes_as_on_linux(sea, linux, stored, folder):
    formats = re.findall(r"(?m)^  (\w+) +\.\w", sea.seactl("export", "--help").stdout)
    assert len(formats) >= 16
    for name in formats:
        for sandbox, output in ((linux, "first"), (sea, "second")):
            sandbox.seactl("export", stored, "-f", name, "-o", f"{name}.{output}")
    for page in folder.glob("html.*"):  # its nonce is random
        text = page.read_bytes()
        page.write_bytes(text.replace(re.search(rb"nonce-(\w+)", text)[1], b""))
    assert [name for name in formats if digest(folder / f"{name}.first") != digest(folder / f"{name}.second")] == []


@pytest.mark.parametrize(
    "words",
    [
        ["report"],
        ["report", "--json"],
        ["report", "--csv"],
        ["query", "SELECT name, avg(dur), 1e300, sqrt(2), 9223372036854775807 FROM slice GROUP BY 1"],
        ["export", "-f", "perfetto", "-o", "-"],
        ["export", "--domain", "t?s*", "-o", "-"],
        ["diff", "stored.seadb"],
    ],
    ids=" ".join,
)
def test_standard_output_has_the_same_bytes_as_on_linux(sea, linux, stored, words):
    first, second = (each.seactl(words[0], stored, *words[1:], errors=None).stdout for each in (linux, sea))
    assert first and digest(first) == digest(second)


def test_dates_have_the_same_form_as_on_linux(sea, linux, stored):
    (date,) = re.findall(r"\d{4}-\S+\+0000", linux.seactl("info", stored).stdout)
    assert date in sea.seactl("info", stored).stdout


@pytest.mark.parametrize("zone, minutes", [("", 0), ("Z", 0), ("+02", 120), ("-0330", -210), (" +05:45", 345)])
def test_a_date_names_the_same_time_as_the_clock(sea, linux, stored, zone, minutes):
    meta = dict(Session(linux, stored).rows("SELECT key, value FROM meta"))
    late = Session(linux, stored).value("SELECT max(ts) FROM slice")
    seconds, ns = divmod(meta["start_wall_ns"] + late - meta["start_ts"], 10**9)
    date = f"{datetime.fromtimestamp(seconds, timezone(timedelta(minutes=minutes))):%Y-%m-%dT%H:%M:%S}.{ns:09}{zone}"
    expected = linux.seactl("export", stored, "--from", f"@{late}", "-o", "-").stdout
    for sandbox in (linux, sea):
        assert digest(sandbox.seactl("export", stored, "--from", date, "-o", "-").stdout.encode()) == digest(expected.encode())
    assert "is not a time" in sea.refusal("export", stored, "--from", date + ":7x", status=2)


def test_the_extension_gives_another_sqlite_the_tables(sea, stored):
    sql = "SELECT count(*) FROM slice"
    shown = sea.run(sea.program("sqlite_host"), stored, sea.prefix / "bin/seatrace_sqlite.dll", sql).stdout
    assert int(shown) == Session(sea, stored).value(sql) > 0


def test_paths_may_have_drives_backslashes_spaces_and_any_letter(sea, stored, folder):
    inner = folder / "données 跟踪 🙂"
    inner.mkdir()
    session = Path(shutil.copy(folder / stored, inner / "сеанс"))
    slices = Session(sea, stored).value("SELECT count(*) FROM slice")
    sea.seactl("export", session, "-o", f"{inner.name}\\ü.json.gz")
    assert json.loads(gzip.decompress((inner / "ü.json.gz").read_bytes()))["traceEvents"]
    sea.seactl("import", session, "-o", inner / "копия.seadb")
    copy = Session(sea, f"{inner.name}\\копия.seadb")
    assert copy.info()["name"] == "копия" and copy.value("SELECT count(*) FROM slice") == slices
    for _ in range(2):
        sea.seactl("export", session, "-o", f"{inner.name}\\ß.ctf\\")
    assert {path.name for path in inner.iterdir()} == {"сеанс", "ü.json.gz", "копия.seadb", "ß.ctf"}
    assert (inner / "ß.ctf/metadata").exists()


def test_an_export_replaces_a_file_but_not_its_session(sea, stored, folder):
    (folder / "out.json").write_text("old")
    sea.seactl("export", stored, "-o", "out.json")
    assert json.loads((folder / "out.json").read_text())["traceEvents"]
    assert "is the session itself" in sea.refusal("export", stored, "-o", f".\\{stored.upper()}")
    assert "create its folder first" in sea.refusal("export", stored, "-o", "absent\\out.json")
    sea.seactl("export", stored, "-o", "NUL")
    assert {path.name for path in folder.iterdir()} == {stored, "out.json"}


def test_an_export_waits_a_little_for_a_program_that_has_the_file_open(sea, stored, folder):
    sea.seactl("export", stored, "-o", "expected.json")
    (folder / "out.json").write_text("old")
    holder = sea.spawn(sea.program("holder"), "out.json").reach("holding")
    assert "A program has it open" in sea.seactl("export", stored, "-o", "out.json", status=1).stderr
    assert (folder / "out.json").read_text() == "old" and not list(folder.glob(".seactl-*"))

    def is_written():
        assert export.poll() is None, "it has given up"
        return [path.stat().st_size for path in folder.glob(".seactl-*")] == [(folder / "expected.json").stat().st_size]

    export = sea.spawn("seactl", "export", stored, "-o", "out.json")
    wait_until(is_written, "only the renaming is left")
    time.sleep(0.1)
    holder.resume()
    export.finish()
    assert digest(folder / "out.json") == digest(folder / "expected.json")


def test_a_session_that_cannot_be_opened_is_refused_with_the_cause(sea, stored):
    sea.spawn(sea.program("holder"), stored).reach("holding")
    assert "A program has it open" in sea.refusal("info", stored)


def test_a_session_does_not_choose_where_its_export_goes(sea, stored, folder):
    with sqlite3.connect(folder / stored) as db:
        db.execute(r"UPDATE meta SET value = 'c:\..\x' WHERE key = 'name'")
    db.close()
    sea.seactl("export", stored)
    assert (folder / "c__.._x.json").exists()


def test_standard_input_is_read_as_bytes(sea):
    events = [{"ph": "X", "name": f"task {i}", "ts": i * 2**31, "dur": 1, "pid": 1, "tid": 1} for i in range(3000)]
    packed = gzip.compress(json.dumps(events).encode(), mtime=0x0A0D1A)  # a line end and Ctrl+Z
    sea.seactl("import", "-", "-o", "in.seadb", input=packed, errors=None)
    assert Session(sea, "in.seadb").rows("SELECT count(*), max(ts) FROM slice") == [(3000, 2999 * 2**31 * 1000)]


def test_a_size_over_4_gib_is_not_cut(sea, linux, stored, folder):
    os.truncate(folder / stored, 5 << 30)
    assert Session(sea, stored).info()["size_bytes"] == Session(linux, stored).info()["size_bytes"] == 5 << 30


def test_the_viewer_serves_until_ctrl_c(sea, stored):
    viewer = sea.spawn("seactl", "view", stored, "--no-open")
    address = viewer.read_line()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"<canvas" in direct.open(address).read()
    assert json.load(direct.open(address + "api/session"))["name"] == Session(sea, stored).info()["name"]
    port = address.split(":")[2].split("/")[0]
    assert f"cannot listen on port {port}" in sea.refusal("view", stored, "--no-open", "--port", port)
    assert viewer.stop(signal.SIGINT) == 0


def test_what_only_linux_has_is_hidden_and_refused(sea):
    shown = sea.seactl("record", "--help").stdout
    for option in ("--heap", "--trace-marker", "--ssh=host", "--unit=x", "--cgroup=x", "--sample=99"):
        name = option.split("=")[0]
        assert f"{name} " not in shown
        assert f"{name} works only on Linux" in sea.refusal("record", option, "--", "cmd", status=2)
    assert "has no option --colour" in sea.refusal("list", "--colour", status=2)
    assert "--port needs a value" in sea.refusal("view", "--port", status=2)
