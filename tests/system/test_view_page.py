"""The viewer's page and the HTML report, in Chromium: the main ways through them."""

import re

import pytest
from browsing import LABELS_WIDTH, LANE, cells, drag, facts, flame_titles, lane_y, open_report, painted, search
from browsing import selected, table, texts, url_field, view_in_url, viewing
from harness import Session, wait_until

MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(1)>&amp;\"'"


def test_zoom_to_a_task_click_it_and_read_its_exact_duration_and_arguments(recorded, page):
    session = recorded("viewer", "haystack", 400_000)
    needles = session.rows("SELECT id, ts, dur FROM slice WHERE name = 'Needle' ORDER BY ts")
    with viewing(page, session):
        for key, index in (("Enter", 0), ("Enter", 1), ("Enter", 2), ("Enter", 0), ("Shift+Enter", 2), ("Shift+Enter", 1)):
            search(page, "eedl" if index else "NEEDLE", key)
            assert selected(page, needles[index][0])["number"] == str(index)
        for key in ("Escape", "f", "Escape"):
            page.do("keyboard.press", key)
        wait_until(lambda: not facts(page), "nothing is selected")
        page.settle()
        page.do("mouse.click", (1400 + LABELS_WIDTH) / 2, lane_y(page, "busy", 1))
        id, ts, dur = needles[1]
        shown = selected(page, id)
        assert f"({dur:,} ns)" in shown["Duration"] and shown["Start"].endswith(f"@{ts}")
        assert (shown["largest"], shown["colour"], shown["Inside"]) == (str(2**64 - 1), "deep blue", "whole run")
        search(page, "no such name")
        wait_until(lambda: texts(page, "#search-status") == ["No match"], "the search ends")


def test_a_lone_short_task_can_be_seen_and_clicked_among_many(recorded, page):
    session = recorded("viewer", "haystack", 400_000)
    with viewing(page, session):
        assert len(painted(page, lane_y(page, "busy") + 6)) > 1000
        x = painted(page, lane_y(page, "lonely"))[0]
        page.do("mouse.click", x, lane_y(page, "lonely"))
        assert selected(page, session.value("SELECT id FROM slice WHERE name = 'blink'"))["Thread"].startswith("lonely")


@pytest.mark.unsanitized
def test_keys_wheel_and_drag_move_the_view_and_the_url_brings_it_all_back(recorded, page):
    with viewing(page, recorded("viewer", "renderer")):
        page.do("mouse.move", 800, 600)
        page.do("keyboard.down", "Control")
        page.do("mouse.wheel", 0, -500)
        page.do("keyboard.up", "Control")
        wait_until(lambda: "view=" in page.evaluate("location.hash"), "the wheel has zoomed")
        view = view_in_url(page)
        for key, moves in (("w", (1, -1)), ("d", (1, 1)), ("a", (-1, -1)), ("s", (-1, 1))):
            page.do("keyboard.press", key)
            before, view = view, view_in_url(page)
            assert all((new - old) * sign > 0 for old, new, sign in zip(before, view, moves)), key
        for step in (["keyboard.down", "Shift"], ["mouse.down"], ["mouse.move", 700, 600], ["mouse.up"], ["keyboard.up", "Shift"]):
            page.do(*step)
        assert view_in_url(page)[0] > view[0]

        page.do("click", ".label:has-text('worker 2') .pin")
        page.do("click", ".label.group")
        page.do("click", "#theme")
        assert url_field(page, "theme") == ["dark"]
        span = texts(page, "#span")
        page.do("reload")
        page.settle()
        assert sorted(texts(page, ".title")) == ["viewer", "worker 2"] and texts(page, "#span") == span
        assert lane_y(page, "worker 2") < lane_y(page, "viewer", selector=".title")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 31)"


def test_a_range_has_statistics_a_flame_graph_and_histograms_that_lead_to_instances(recorded, page):
    session = recorded("viewer", "renderer")
    with viewing(page, session) as viewer:
        y = lane_y(page, "worker 1")
        drag(page, (300, y), (1200, y + 5))
        counts = table(page)
        start, end, row = url_field(page, "range")
        origin, start, end, utid = int(viewer.ask("session")["origin"]), int(start), int(end), row.removeprefix("u")
        inside = f"FROM slice WHERE utid = {utid} AND ts <= {origin + end} AND ts + dur >= {origin + start}"
        assert counts == dict(session.rows(f"SELECT name, count(*) {inside} GROUP BY name"))

        page.do("click", "td[title=light]")
        page.do("click", ".bars button:first-child")
        second_bar = int(page.do("getAttribute", ".bars button:nth-child(2)", "name").split()[1])
        found = wait_until(lambda: re.search(r"selected=(\d+)", page.evaluate("location.hash")), "an instance")
        name, dur = session.rows(f"SELECT name, dur {inside} AND id = {found[1]}")[0]
        assert name == "light" and dur < second_bar < session.value(f"SELECT avg(dur) {inside} AND name = 'light'")

        page.do("click", "[data-tab=flame]")
        page.do("dispatchEvent", ".flame div[title^=shade]", "click")
        names = [title[0] for title in flame_titles(page)]
        assert names[:3] == ["All threads", "render tile", "shade"] and set(names[3:]) <= {"light", "sample textures"}


def test_flows_counters_frames_and_stacks_are_there_to_click(sea, page):
    session = sea.record("viewer", "renderer", options=["--stacks"])
    with viewing(page, session):
        y = lane_y(page, "test", selector=".label[title^='test frame'] .title")
        page.do("mouse.click", painted(page, y + 6)[0] + 2, y)
        selected(page, session.value("SELECT id FROM slice WHERE kind = 'frame' ORDER BY ts LIMIT 1"))
        page.do("mouse.click", 1385 - LANE, lane_y(page, "queued bytes"))
        value = wait_until(lambda: facts(page).get("Value"), "a sample is selected")
        assert int(value) in session.column("SELECT value FROM counter")

        draw = session.value("SELECT id FROM slice WHERE name = 'draw' ORDER BY ts LIMIT 1")
        page.do("goto", page.do("url").split("#")[0] + f"#selected={draw}&tab=event")
        selected(page, draw)
        assert re.search(r"Stack.*viewer\.c:\d+", page.do("textContent", "#content"))
        wait_until(lambda: texts(page, "#content dt").count("parent_of →") == 3, "the flows are found")
        page.do("click", "#content button.link:text('render tile')")
        wait_until(lambda: "parent_of ←" in facts(page), "the flow is followed")
        assert int(facts(page)["Id"]) in session.column(f"SELECT to_id FROM flow WHERE from_id = {draw}")


def test_an_empty_session_says_what_to_try(sea, daemon, page):
    with viewing(page, sea.start().stop()):
        assert "seactl run -- PROGRAM" in page.do("innerText", "#empty")


def test_an_aggregated_session_has_no_timeline_but_has_statistics(sea, page):
    with viewing(page, sea.record("basic", "count", 1000, options=["--aggregate"])):
        assert "All were folded" in page.do("innerText", "#empty")
        page.do("click", "[data-tab=statistics]")
        assert table(page) == {"work": 1000}
        assert page.evaluate("document.querySelectorAll('.bars button:enabled').length") == 0
        assert "p99" in page.do("textContent", ".histogram") and "Click" not in page.do("textContent", ".histogram")


@pytest.mark.unsanitized
def test_of_two_thousand_threads_only_those_in_view_are_drawn(sea, page):
    with viewing(page, sea.record("viewer", "crowd", 2000)) as viewer:
        first, *_, last = (track["name"] for track in viewer.ask("session")["tracks"])  # tids wrap, and rings are read in any order
        assert first in texts(page, ".title") and len(texts(page, ".title")) < 40
        page.do("mouse.move", 800, 400)
        page.do("mouse.wheel", 0, 100_000)
        wait_until(lambda: last in texts(page, ".title"), "the last thread is in view")
        page.settle()
        assert painted(page, lane_y(page, last))
        page.do("fill", "#filter", "THREAD 777 ")
        wait_until(lambda: sorted(texts(page, ".title")) == ["thread 777", "viewer"], "the tracks are filtered")


def test_a_name_that_is_markup_stays_text(sea, page):
    session = sea.record("viewer", "named", MARKUP)
    with viewing(page, session):
        search(page, "<script>")
        assert selected(page, session.value("SELECT id FROM slice"))[MARKUP] == MARKUP
        assert texts(page, "#content h2") == [f"{MARKUP} task"]
        page.do("click", "[data-tab=statistics]")
        assert table(page) == {MARKUP: 1}
        assert page.evaluate("document.querySelectorAll('script, img').length") == 2

    open_report(page, session)
    assert table(page) == {MARKUP: 1} and texts(page, ".flame div")[1].startswith(MARKUP)
    assert page.evaluate("document.querySelectorAll('script, img').length") == 2


def test_the_html_report_is_one_file_with_the_table_and_the_flame_graph(recorded, page):
    session = recorded("viewer", "renderer")
    open_report(page, session)
    assert table(page) == dict(session.rows("SELECT name, count(*) FROM slice GROUP BY name"))
    page.do("click", ".flame div[title^=physics]")
    assert page.do("isVisible", ".flame div[title^=collide]") and not page.do("isVisible", ".flame div[title^=draw]")
    open_report(page, session, "--name", "light")
    assert table(page) == {"light": 126}


SCHEDULING = """\
# tracer: nop
   <idle>-0  (-------) [001] d..2. 100.000000: sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=app next_pid=11 next_prio=120
      app-11 (     11) [001] ..... 100.000100: tracing_mark_write: B|11|decode
      app-11 (     11) [001] d..2. 100.000200: sched_switch: prev_comm=app prev_pid=11 prev_prio=120 prev_state=S ==> next_comm=disk next_pid=20 next_prio=110
     disk-20 (     20) [001] d..2. 100.000400: sched_waking: comm=app pid=11 prio=120 target_cpu=001
     disk-20 (     20) [001] d..2. 100.000700: sched_switch: prev_comm=disk prev_pid=20 prev_prio=110 prev_state=S ==> next_comm=app next_pid=11 next_prio=120
      app-11 (     11) [001] ..... 100.000750: tracing_mark_write: E|11
      app-11 (     11) [001] d..2. 100.001000: sched_switch: prev_comm=app prev_pid=11 prev_prio=120 prev_state=S ==> next_comm=swapper/1 next_pid=0 next_prio=120
"""


def test_cpus_and_thread_states_show_and_a_task_is_split_by_state(sea, page):
    (sea.folder / "trace.txt").write_text(SCHEDULING)
    sea.seactl("import", "trace.txt", "-o", "kernel.seadb")
    with viewing(page, Session(sea, sea.folder / "kernel.seadb")):
        busy = painted(page, lane_y(page, "CPU 1") + 6)
        x = busy[0] + 0.55 * (busy[-1] - busy[0])
        page.do("mouse.click", x, lane_y(page, "CPU 1"))
        wait_until(lambda: facts(page).get("Thread") == "disk 20", "a turn on the CPU is selected")
        assert (facts(page)["Duration"], facts(page)["Priority"]) == ("500 µs (500,000 ns)", "110")

        page.do("mouse.click", x, lane_y(page, "app") - 5)
        assert wait_until(lambda: facts(page).get("Woken by"), "a state is selected") == "disk 20"
        page.do("mouse.click", x, lane_y(page, "app", 1))
        wait_until(lambda: "blocked" in facts(page), "the task is selected")
        split = [facts(page)[state] for state in ("running", "runnable", "blocked")]
        assert split == ["150 µs (23.1%)", "300 µs (46.2%)", "200 µs (30.8%)"]
        page.do("click", "[data-tab=statistics]")
        assert cells(page, ".statistics table")[0][-3:] == ["150 µs", "300 µs", "200 µs"]
        assert texts(page, "th")[-3:] == ["Running", "Runnable", "Blocked"]
        page.do("click", "[data-tab=blocked]")
        assert flame_titles(page)[1][:2] == ["app 11 in decode", "200 µs (100.0%), self 200 µs"]
        assert "no stacks of blocked threads" in texts(page, ".warnings")[0]
