"""What `seactl view` answers, and whom."""

import json
import os
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from harness import TIMEOUT, wait_until
from viewing import DAMAGED, NESTED, Viewer


@pytest.fixture
def viewer(sea):
    with Viewer(sea.record("viewer", "haystack", 1000)) as running:
        yield running


def test_it_listens_on_loopback_alone_and_each_run_has_its_own_token(sea):
    session = sea.record("basic", "count", 1)
    before = Path(session.name).read_bytes()
    with Viewer(session) as first, Viewer(session) as second:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", first.url) and first.root != second.root
        listening = re.findall(rf"(\w+):{first.port:04X} \w+:0000 0A", Path("/proc/net/tcp").read_text())
        assert listening == ["0100007F"]
        assert first.request("").status == 200 and first.request(second.root).status == 403
        assert "choose another --port" in sea.refusal("view", session.name, "--no-open", "--port", first.port)
        assert len(first.picture()) == 1
    assert Path(session.name).read_bytes() == before
    with Viewer(session, "--no-open", "--port", str(first.port)) as again:
        assert again.port == first.port


def test_wrong_usage_gets_one_line(sea):
    assert "--port takes a number" in sea.seactl("view", "x.seadb", "--port", "70000", status=2).stderr
    assert "check the path" in sea.refusal("view", "absent.seadb", "--no-open")


def test_the_token_the_host_and_the_method_are_checked(viewer):
    for path in ("/", "/api/session", "/main.js", viewer.root[:-2] + "/", viewer.root[:-1] + "0/"):
        assert viewer.request(path).status == 403, path
    for host in ("example.invalid", "localhost.example.invalid", "127.0.0.1:80@example.invalid", ""):
        assert viewer.request("api/session", Host=host).status == 403, host
    assert viewer.request("api/session", Host="localhost:9000").status == 200
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert viewer.request("api/session", method).status == 405
    policy = viewer.request("").getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_malformed_request_gets_a_4xx_and_the_next_is_served(viewer):
    paths = [
        "absent.js", "../../etc/passwd", "api/marks", "api/marks?shift=0", "api/marks?from=0&to=9&shift=99",
        "api/marks?from=9&to=0&shift=0", "api/marks?from=0&to=99999999&shift=0", "api/marks?from=x&to=9&shift=0",
        "api/marks?from=0&to=9&shift=0&tracks=1,,2", "api/marks?from=0&to=9&shift=0&tracks=" + "1," * 600,
        "api/event", "api/event?id=-1", "api/event?id=" + "9" * 30, "api/event?id=12345", "api/event?=&&",
        "api/find", "api/find?text=a&ts=0", "api/flows?id=0", "api/profile?from=1",
        "api/path", "api/sql", "api/diff", "api/arrows?from=1", "api/session?generation=x",
    ]  # fmt: skip
    for path in paths:
        assert 400 <= viewer.request(path).status < 500, path
    for text in (b"nonsense\r\n\r\n", b"GET /\xff\x00 HTTP/9\r\n\r\n", b"GET / HTTP/1.1\r\nno colon\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", viewer.port), TIMEOUT) as connection:
            connection.sendall(text)
            assert re.match(rb"HTTP/\d\.\d 4\d\d ", connection.recv(100)), text
    assert viewer.ask("session")["state"] == "complete"


def test_the_browser_gets_an_address_that_leads_to_the_token_once(sea):
    opener = sea.folder / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    opener.chmod(0o755)
    env = {"PATH": f"{sea.folder}:{sea.env['PATH']}"}
    with Viewer(sea.record("basic", "count", 1), "--port", "0", env=env) as viewer:
        wait_until((sea.folder / "opened").exists, "the browser is started")
        ticket = urlsplit((sea.folder / "opened").read_text().strip()).path
        assert ticket not in viewer.root
        assert viewer.request(ticket).getheader("Location") == viewer.root
        assert viewer.request(ticket).status == 403


def test_a_picture_is_small_yet_counts_every_task_and_shows_the_long_and_the_lone(sea):
    session = sea.record("viewer", "haystack", 1_000_000)
    with Viewer(session) as viewer:
        marks = viewer.picture()
    assert len(marks) < 2100
    assert sum(mark["count"] for mark in marks) == 1_000_005
    for name in ("whole run", "blink"):
        shown = [(mark["count"], mark["length"]) for mark in marks if mark["name"] == name]
        assert shown == session.rows(f"SELECT 1, dur FROM slice WHERE name = '{name}'")


def test_statistics_and_histograms_are_those_of_the_slices(sea):
    session = sea.record("viewer", "renderer")
    with Viewer(session) as viewer:
        rows = viewer.ask("profile")["rows"]
        expected = session.rows("SELECT name, count(*), sum(dur), min(dur), max(dur) FROM slice GROUP BY name")
        assert sorted((row["name"], row["count"], row["total"], row["min"], row["max"]) for row in rows) == expected
        for row in rows:
            durations = session.column(f"SELECT dur FROM slice WHERE name = '{row['name']}'")
            for shortest, longest, count in row["histogram"]:
                assert count == sum(shortest <= dur <= longest for dur in durations)
            assert sum(count for *_, count in row["histogram"]) == row["count"]


def test_hanging_up_on_a_job_harms_no_other(sea):
    with Viewer(sea.record("viewer", "haystack", 1_000_000)) as viewer:
        for what in ("profile", "find?text=blink") * 3:
            with socket.create_connection(("127.0.0.1", viewer.port), TIMEOUT) as connection:
                connection.sendall(f"GET {viewer.root}api/{what} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                connection.recv(1)
        assert viewer.ask("profile")["slices"] == 1_000_005


def test_a_live_timeline_goes_on_while_an_analysis_runs(sea, daemon):
    endless = "WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) SELECT count(*) FROM forever"
    program = sea.launch("basic", "rounds", 1, 1000).reach("ready")
    with Viewer(sea.start()) as viewer:
        threads = Path(f"/proc/{viewer.process.pid}/task")
        idle = len(list(threads.iterdir()))
        with socket.create_connection(("127.0.0.1", viewer.port), TIMEOUT) as connection:
            connection.sendall(f"GET {viewer.root}api/sql?{urlencode({'sql': endless})} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            connection.recv(1)
            program.resume().reach("done")
            wait_until(lambda: sum(mark["count"] for mark in viewer.picture()) == 1000, "the new tasks are drawn")
            wait_until(lambda: len(list(threads.iterdir())) == idle + 1, "only the analysis is left")
        wait_until(lambda: len(list(threads.iterdir())) == idle, "hanging up has ended the analysis")


def test_summaries_are_cached_outside_the_session_in_bounded_room_and_may_be_damaged_or_deleted(sea):
    def summarised():
        """The picture, and the bytes that the server had read by then."""
        with Viewer(session) as viewer:
            wait_until(lambda: viewer.ask("session")["prepared"] == 1, "all is summarised")
            read = int(re.search(r"rchar: (\d+)", Path(f"/proc/{viewer.process.pid}/io").read_text())[1])
            assert viewer.ask("find", text="blink")["name"] == "blink"
            return viewer.picture(), read

    session, folder = sea.record("viewer", "haystack", 3_000_000), sea.folder / ".cache/seatrace/summaries"
    folder.mkdir(parents=True)
    for name, used_at in (("older", 1), ("newer", 2)):
        with open(folder / name, "wb") as file:
            file.truncate(300 << 20)
        os.utime(folder / name, (used_at, used_at))
    before = Path(session.name).read_bytes()
    picture, first_read = summarised()
    (cached,) = [path for path in folder.iterdir() if path.name != "newer"]
    again, second_read = summarised()
    assert again == picture and first_read - second_read > len(before) / 4

    whole = cached.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
        cached.write_bytes(damaged)
        assert summarised()[0] == picture and cached.read_bytes() != damaged
    shutil.rmtree(folder)
    folder.write_text("not a folder")
    assert summarised()[0] == picture and Path(session.name).read_bytes() == before


def test_a_damaged_chunk_is_marked_and_the_rest_is_shown(sea):
    session = sea.record("viewer", "haystack", 200_000)
    with closing(sqlite3.connect(session.name)) as db, db:
        db.execute("UPDATE chunk SET data = x'01ff' WHERE id = (SELECT id FROM chunk ORDER BY first_id LIMIT 1 OFFSET 1)")
    with Viewer(session) as viewer:
        marks = viewer.picture()
        assert [mark["shape"] for mark in marks].count(DAMAGED) == 1
        assert {"whole run", "blink"} <= {mark["name"] for mark in marks}
        assert "damaged" in viewer.ask("session")["problem"]
        assert "damaged" in json.loads(viewer.request("api/profile").text.splitlines()[-1])["error"]


def test_what_a_ring_evicts_leaves_the_picture(sea, daemon):
    program = sea.launch("basic", "rounds", 1000, 1_000_000).reach("ready")
    session = sea.start("test", "--ring", "1M", "--overflow", "wait")
    with Viewer(session) as viewer:
        rounds = 0
        while not session.info()["ledger"]["evicted"]:  # how soon depends on how well the times compress
            program.resume().reach("ready")
            viewer.picture()
            rounds += 1
        kept = session.stop().value("SELECT count(*) FROM slice")
        wait_until(lambda: viewer.ask("session")["state"] == "complete", "the viewer sees the end")
        assert 0 < kept < rounds * 1_000_000
        assert sum(mark["count"] for mark in viewer.picture() if mark["shape"] == NESTED) == kept
