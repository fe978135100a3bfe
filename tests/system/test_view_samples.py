"""Samples in the viewer: the flame chart, the CPU and Blocked tabs, and the HTML report."""

from collections import Counter

import pytest
from browsing import cells, drawn, facts, flame_titles, lane_y, open_report, painted, search, texts, tooltip, viewing, x_of
from harness import Session, wait_until
from test_report_samples import MS, random_work, write
from viewing import FRAME, Viewer

FRAME_LANE = 14


def samples(kind, first_ms, count, *frames):
    """The frames come outermost first."""
    return [(kind, (first_ms + i + 1) * MS, MS, *reversed(frames)) for i in range(count)]


def request_lines(hash_ms=30):
    """`main` parses for 40 ms, serves a request that hashes and then waits 20 ms, and idles. `other` only compresses."""
    return [
        ("thread", 1, 1, "main"),
        *samples("sample", 0, 30, "start,app,1", "parse,app,10"),
        *samples("sample", 30, 10, "start,app,1", "parse,app,12"),
        ("begin", 40 * MS + 1, "request", ""),
        *samples("sample", 40, hash_ms, "start,app,2", "serve,app,20", "hash,/lib/libc.so,5"),
        ("blocked", (40 + hash_ms) * MS, 20 * MS, "read,/lib/libc.so,7", "serve,app,21", "start,app,2"),
        ("end", (60 + hash_ms) * MS),
        *samples("sample", 150, 10, "start,app,3"),
        ("lost", 130 * MS, 7),
        ("thread", 1, 2, "other"),
        *samples("sample", 0, 160, "worker,app,30", "compress,app,31"),
    ]


@pytest.fixture(scope="module")
def request_session(shared_sea):
    return write(shared_sea, "request.seadb", request_lines())


def frame_y(page, depth):
    return lane_y(page, "main", 1) + FRAME_LANE * depth


def rows(page):
    page.do("waitForSelector", ".job[aria-busy=false]")
    return {row[0]: (row[1], row[3]) for row in cells(page, ".statistics table")}


def frames_of(session):
    """Each as its depth, its name, and its start and length in milliseconds."""
    with Viewer(session) as viewer:
        origin = viewer.ask("session")["from"]
        return sorted((m["row"], m["name"], (m["start"] + origin) // MS, m["length"] // MS) for m in viewer.picture() if m["shape"] == FRAME)


def test_successive_samples_of_a_function_are_one_frame(request_session):
    assert frames_of(request_session) == [
        (0, "start", 0, 90), (0, "start", 150, 10), (0, "worker", 0, 160), (1, "compress", 0, 160), (1, "parse", 0, 40),
        (1, "serve", 40, 50), (2, "hash", 40, 30), (2, "read", 70, 20)]  # fmt: skip


def test_every_sample_lies_in_frames_that_are_its_stack(sea):
    lines, taken = random_work(2)
    with Viewer(write(sea, "work.seadb", lines)) as viewer:
        session = viewer.ask("session")
        tids = {track["id"]: track["tid"] for track in session["tracks"]}
        marks = [mark for mark in viewer.picture(cells=8000, to=60 * MS) if mark["shape"] == FRAME]
    checked = Counter()
    for sample in (sample for sample in taken if sample.ts < 58 * MS and sample.ns > MS / 50):
        ts = sample.ts - session["from"] + (sample.ns // 2 if sample.kind == "blocked" else -1)
        stack = sorted((m["row"], m["name"]) for m in marks if tids[m["track"]] == sample.tid and m["start"] <= ts < m["start"] + m["length"])
        assert [name for _, name in stack] == [name for name, *_ in sample.frames]
        checked[sample.kind] += 1
    assert checked["sample"] > 50 and checked["blocked"] > 10


def test_a_wait_for_a_cpu_is_no_gap_in_the_frames_and_a_sleep_is(sea):
    switch = "x-{0} ({0}) [000] d..2. {1:.6f}: sched_switch: prev_comm=x prev_pid={0} prev_prio=120 prev_state={2} ==> next_comm=x next_pid={3} next_prio=120\n"
    switches = [(9, 0, "S", 1), (1, 0.010, "R", 9), (9, 0.050, "S", 1), (1, 0.060, "S", 9), (9, 0.100, "S", 1), (1, 0.110, "S", 9)]
    (sea.folder / "states.txt").write_text("# tracer: nop\n" + "".join(switch.format(*each) for each in switches))
    lines = [line for ms, leaf in ((0, "a"), (50, "b"), (100, "b")) for line in samples("sample", ms, 10, "main,app,1", f"{leaf},app,2")]
    sea.seactl("import", write(sea, "samples.seadb", [("thread", 1, 1, "x"), *lines]).name, "states.txt", "-o", "both.seadb")
    assert frames_of(Session(sea, sea.folder / "both.seadb")) == [
        (0, "main", 0, 60), (0, "main", 100, 10), (1, "a", 0, 10), (1, "b", 50, 10), (1, "b", 100, 10)]  # fmt: skip


def test_one_deep_sample_takes_little_room_until_it_is_wide(sea, page):
    deep = samples("sample", 500, 1, *(f"level{depth},app,1" for depth in range(40)))
    with viewing(page, write(sea, "deep.seadb", [("thread", 1, 1, "main"), *samples("sample", 0, 500, "level0,app,1"), *deep])) as viewer:
        height = "document.querySelector('.label:not(.group)').offsetHeight"
        assert page.evaluate(height) < 100
        page.do("goto", f"{viewer.url}#view={495 * MS}_{501 * MS}")
        page.settle()
        assert page.evaluate(height) > 40 * FRAME_LANE and "level39" in [text for text, *_ in drawn(page, "fillText")]
        page.do("click", "[data-tab=cpu]")
        page.settle()
        page.evaluate("void (scroller.scrollTop = 150)")
        page.settle()
        assert page.evaluate("document.querySelector('.label:not(.group) .title').getBoundingClientRect().top >= scroller.offsetTop")


def test_the_flame_chart_is_under_the_tasks_and_leads_to_the_functions_and_their_lines(request_session, page):
    with viewing(page, request_session) as viewer:
        x = x_of(page, viewer, 55 * MS)
        assert tooltip(page, x, lane_y(page, "main")).startswith("request")
        assert [tooltip(page, x, frame_y(page, depth)) for depth in range(3)] == [
            f"{name} on the stack for about {ms}.0 ms" for name, ms in (("start", 90), ("serve", 50), ("hash", 30))]  # fmt: skip
        assert tooltip(page, x_of(page, viewer, 120 * MS), frame_y(page, 0)) == ""
        assert tooltip(page, x_of(page, viewer, 130 * MS), frame_y(page, 0)) == "7 events lost (samples_lost)"

        page.do("mouse.click", x_of(page, viewer, 20 * MS), frame_y(page, 1))
        assert [title[0] for title in flame_titles(page)] == ["All threads", "start in app", "parse in app"]
        page.do("click", "button:text('Functions')")
        assert rows(page) == {"parse app": ("40.0 ms", "40.0 ms"), "start app": ("0 ns", "40.0 ms")}
        assert cells(page, "aside table") == [["code.c:10", "30.0 ms", "30.0 ms"], ["code.c:12", "10.0 ms", "10.0 ms"]]

        page.do("keyboard.press", "Escape")
        page.do("click", "[data-tab=cpu]")
        reported = request_session.sandbox.json("report", request_session.name, "--cpu")["rows"]
        wait_until(lambda: len(rows(page)) == len(reported), "the whole session's functions are listed")
        shown = {row[0].split()[0]: (row[2], row[4]) for row in cells(page, ".statistics table")}
        assert shown == {row["name"]: (f"{100 * row['self_share']:.1f}%", f"{100 * row['share']:.1f}%") for row in reported}


def test_a_selected_task_has_the_cpu_time_and_the_blocked_time_inside_it(request_session, page):
    id = request_session.value("SELECT id FROM slice")
    with viewing(page, request_session, fragment=f"#selected={id}&tab=event"):
        assert cells(page, ".job table") == [["hash libc.so", "30.0 ms", "100.0%"]]
        page.do("click", "[data-tab=cpu]")
        assert [title[0] for title in flame_titles(page)][1:] == ["start in app", "serve in app", "hash in libc.so"]
        assert texts(page, "#scope") == ["During request, on its thread"]
        page.do("click", "[data-tab=blocked]")
        page.do("click", "button:text('Bottom-up')")
        assert [(title[0].split()[0], title[1].split(" (")[0]) for title in flame_titles(page)][1:] == [
            (name, "20.0 ms") for name in ("read", "serve", "start")]  # fmt: skip


def test_search_finds_sampled_functions(request_session, page):
    with viewing(page, request_session) as viewer:
        search(page, "HASH")
        wait_until(lambda: facts(page).get("CPU time") == "1.00 ms", "a sample is selected")
        assert facts(page)["Time"].endswith(f"@{41 * MS}") and "serve /src/code.c:20" in page.do("innerText", "#content")
        page.settle()
        loss = x_of(page, viewer, 125 * MS)
        serve, hash = ([x for x in painted(page, frame_y(page, depth) + 5) if x < loss] for depth in (1, 2))
        assert hash[-1] == pytest.approx(x_of(page, viewer, 70 * MS), abs=3) and not serve
        assert len(drawn(page, "strokeRect")) == 1
        page.do("press", "#search", "Enter")
        wait_until(lambda: texts(page, "#search-status") == ["The only match"], "the function's later samples are skipped")


def test_samples_are_compared_and_are_in_the_html_report(request_session, sea, page):
    with viewing(page, request_session, write(sea, "slower.seadb", request_lines(hash_ms=80)).name, "--no-open"):
        page.do("click", "#content button:text('CPU')")
        wait_until(lambda: cells(page)[0][0] == "hash", "functions are compared")
        assert cells(page)[0][3:6] == ["30.0 ms", "80.0 ms", "+166.7%"]
        page.do("click", "#content button:text('Flame graph')")
        assert [title[2] for title in flame_titles(page) if title[0].startswith("serve")] == ["A 30.0 ms, B 80.0 ms: +166.7%"]

    open_report(page, request_session, "--cpu", "--name", "request")
    assert [row[:2] for row in cells(page)][0] == ["hash libc.so", "30.0 ms"] and "Flame graph of CPU time" in texts(page, "h2")
    open_report(page, request_session, "--blocked")
    assert flame_titles(page)[-1][0] == "read in libc.so"
