"""The viewer's page on a session that records, ends, is removed or is replaced."""

import re
import signal

import pytest
from browsing import drag, drawn, facts, flame_titles, lane_y, painted, search, table, texts, url_field, view_in_url, viewing
from harness import wait_until
from viewing import Viewer


def says(page, selector, words):
    wait_until(lambda: page.do("isVisible", selector) and words in page.do("innerText", selector), f"the page says {words}")


def reported(session, *options):
    return {row["name"]: row["count"] for row in session.sandbox.json("report", session.name, *options)["rows"]}


def test_a_recording_session_is_followed_to_its_end(sea, daemon, page):
    session = sea.start()
    with viewing(page, session):
        assert "no events yet" in page.do("innerText", "#empty")
        program = sea.launch("viewer", "stages").reach("first")
        wait_until(lambda: "viewer" in texts(page, ".title") and page.do("isHidden", "#empty"), "the process shows")
        search(page, "all stages")
        wait_until(lambda: "its end was not seen" in facts(page).get("Duration", ""), "the open task shows")
        page.do("fill", "#search", "")
        page.evaluate("getSelection().selectAllChildren(document.querySelector('#content h2'))")
        duration = facts(page)["Duration"]
        wait_until(lambda: facts(page)["Duration"] != duration, "the open task grows")
        assert page.evaluate("String(getSelection())") == "all stages task"
        page.do("click", "#fit")

        program.resume().reach("second")
        wait_until(lambda: "lonely" in texts(page, ".title") and painted(page, lane_y(page, "lonely")), "the new thread shows")
        program.resume().finish()
        session.stop()
        page.do("waitForSelector", "#follow", {"state": "hidden"})
        dur = session.value("SELECT dur FROM slice WHERE name = 'all stages'")
        wait_until(lambda: facts(page)["Duration"].endswith(f"({dur:,} ns)"), "the task has its end")
        says(page, "#notice", "The session was stopped.")

        page.do("click", "#timeline", {"position": {"x": 300, "y": 300}})
        for key in "wwaa":
            page.do("keyboard.press", key)
        view = view_in_url(page)
        page.do("keyboard.press", "l")
        assert view_in_url(page) == view


def test_statistics_and_the_flame_graph_follow_a_session_and_keep_what_was_chosen(sea, daemon, page):
    program = sea.launch("basic", "rounds", 3, 1000).reach("ready")
    session = sea.start("test", "--overflow", "wait")
    program.resume().reach("ready")
    with viewing(page, session, fragment="#tab=statistics"):
        wait_until(lambda: table(page) == {"work": 1000}, "the first round is counted")
        assert texts(page, "#scope") == ["The session so far"]
        page.do("click", "th button:text('Count')")
        program.resume().reach("ready")
        wait_until(lambda: table(page) == {"work": 2000}, "the second round is counted")
        assert texts(page, "th[aria-sort]") == ["Count"] == [page.evaluate("document.activeElement.textContent")]

        page.do("click", "[data-tab=flame]")
        assert flame_titles(page)[1][2] == "2,000 calls"
        program.resume().reach("done")
        session.stop()
        wait_until(lambda: flame_titles(page)[1][2] == "3,000 calls" and not texts(page, ".warnings"), "all is counted")
        page.do("click", "[data-tab=statistics]")
        assert table(page) == reported(session) and texts(page, "#scope") == ["The whole session"]


def test_the_page_says_when_its_daemon_dies_and_its_session_is_removed_or_replaced(sea, daemon, page):
    session = sea.start()
    sea.launch("viewer", "stages").reach("first")
    with viewing(page, session, expects_errors=True) as viewer:
        wait_until(lambda: "viewer" in texts(page, ".title") and page.do("isVisible", "#follow"), "the process shows")
        first_origin = viewer.ask("session")["origin"]
        daemon.stop(signal.SIGKILL)
        says(page, "#notice", "The daemon ended without stopping the session. The session was interrupted")
        page.settle()
        assert page.do("isHidden", "#follow") and all(mark["length"] >= 0 for mark in viewer.picture())

        second = sea.start_daemon()
        sea.seactl("rm", "test")
        says(page, "#problem", "The session has been removed")
        sea.start()
        says(page, "#problem", "replaced by another of its name")
        assert page.do("isHidden", "#follow") and "viewer" in texts(page, ".title")

        page.plain.do("click", "#reopen")  # which leaves the page
        page.do("waitForSelector", "#follow")
        assert page.do("isHidden", "#problem")
        assert viewer.ask("session")["origin"] == str(session.value("SELECT value FROM meta WHERE key = 'start_ts'")) != first_origin
        second.stop()
        says(page, "#notice", "The session has ended: the daemon was stopped.")
        assert viewer.process.stop() == 0
        says(page, "#problem", "The server does not answer")


def test_time_counts_from_the_start_even_right_after_it(sea, daemon):
    for number in range(5):
        session = sea.start(f"test{number}")
        with Viewer(session) as viewer:
            answer = viewer.ask("session")
        assert int(answer["origin"]) == session.stop().value("SELECT value FROM meta WHERE key = 'start_ts'")
        assert answer["start"] == 0 <= answer["from"] < answer["to"] < 10**11


@pytest.mark.unsanitized
def test_a_ring_is_followed_across_a_reload_and_its_times_are_those_of_report(sea, daemon, page):
    session = sea.start("test", "--ring", "1s")
    sea.launch("basic", "forever", 3).reach("running")
    with viewing(page, session) as viewer:
        page.do("keyboard.press", "w")
        page.do("click", "#follow")
        assert url_field(page, "follows") == ["end"]
        page.do("reload")
        page.do("waitForSelector", "#follow[aria-pressed=true]")
        says(page, "#facts", "evicted")
        session.stop()
        says(page, "#notice", "stopped")
        page.do("click", "#fit")
        page.settle()

        y = lane_y(page, "basic")
        drag(page, (500, y), (900, y))
        counts = table(page)
        assert counts == reported(session, *re.search(r"--from @\d+ --to @\d+", texts(page, "#scope")[0])[0].split())
        assert "left the ring" in texts(page, ".warnings")[0]

        start, end, _ = url_field(page, "range")
        moved = viewer.ask("session")["start"]
        assert moved > 0 and counts == reported(session, "--from", f"{int(start) - moved}ns", "--to", f"{int(end) - moved}ns")
        ticks = [(x + 230 - 5, float(text.split()[0]) * {"s": 1e9, "ms": 1e6}[text.split()[1]]) for text, x, y in drawn(page, "fillText")
                 if y < 24 and re.fullmatch(r"[\d.]+ m?s", text)][:3]  # fmt: skip
        (x0, ts0), (x1, ts1) = ticks[0], ticks[-1]
        assert ts0 + (500 - x0) * (ts1 - ts0) / (x1 - x0) == pytest.approx(int(start) - moved, abs=2e7)
