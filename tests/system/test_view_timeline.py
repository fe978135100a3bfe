"""What the viewer's timeline draws of awkward sessions, and how it scrolls."""

import random
import re
import signal

import pytest
from browsing import HEIGHT, LABELS_WIDTH, LANE, WIDTH, drawn, facts, imported, lane_y, painted, pixels, search
from browsing import selected, task, texts, thread_name, tooltip, url_field, view_in_url, viewing, x_of
from harness import wait_until

pytestmark = pytest.mark.unsanitized  # these test the page, and the other files also its server

THREADS = 500


def is_red(color):
    return color[0] - max(color[1:]) > 60


def rows_on_screen(page):
    page.settle()
    return sorted(page.evaluate("[...document.querySelectorAll('.label')].map(label => [label.offsetTop, label.title])"))


def is_selection_on_screen(page):
    return any(24 <= y and y + height <= page.evaluate("timeline.clientHeight") for _, y, _, height in drawn(page, "strokeRect"))


@pytest.fixture(scope="module")
def varied(shared_sea):
    """Threads of 1 to 12 levels. The innermost task has the thread's number, and every fourth thread is 12 deep."""
    chance, events = random.Random(1), []
    for tid in range(1, THREADS + 1):
        depth = chance.randint(1, 12) if tid % 4 else 12
        events.append(thread_name(tid, f"thread {tid}"))
        events += [task(f"leaf {tid}." if level == depth - 1 else "outer", level, 1000 - 2 * level, tid=tid) for level in range(depth)]
    return imported(shared_sea, events, "varied")


def test_names_that_are_empty_or_cut_freeze_nothing_and_stay_whole_characters(sea, page):
    long_name = "a" + "é" * 150
    events = [task("", 10 * i, 9) for i in range(200)] + [task(long_name, 0, 2000, tid=2)]
    events += [task("x" * (i % 2) + "👩‍🔬🦀" * 20, 100 * i, 20 + 4 * i, tid=3) for i in range(20)]
    with viewing(page, imported(sea, events)):
        names = [text for text, *_ in drawn(page, "fillText")]
        assert {"a" + "é" * 99 + "…"} == {name for name in names if "é" in name or name.startswith("a")}
        cut = [name for name in names if "🔬" in name or "👩" in name or name.startswith("x")]
        assert len(cut) > 5 and all(re.fullmatch("x?(👩‍🔬|🦀)+…", name) for name in cut)
        page.do("mouse.move", 800, 130)
        page.do("keyboard.down", "w")
        wait_until(lambda: re.match(r"[\d.]+ (ns|µs)", span := texts(page, "#span")[0]) and float(span.split()[0]) < 20, "it has zoomed")
        page.do("keyboard.up", "w")


def test_dense_losses_are_hatching_over_the_tasks_with_the_count_of_the_block(sea, page):
    session = sea.record("basic", "trees", 300_000, options=["--buffer-size", "1K", "--overflow", "drop"])
    lost = session.info()["lost"]
    with viewing(page, session, width=800):
        assert texts(page, "#lost") == [f"{lost:,} events lost"]
        assert "--overflow wait" in page.do("innerText", "#notice")
        y = lane_y(page, "basic")
        top_edge = [x for x, color in pixels(page, y - 10).items() if is_red(color)]
        blocks = [x for x in top_edge if x - 1 not in top_edge]
        counts = [re.search(r"([\d,]+) events? lost \(ring_full\)", tooltip(page, x, y))[1] for x in blocks]
        assert sum(int(count.replace(",", "")) for count in counts) == lost
        inside = pixels(page, y)
        assert sum(inside[x][1] < 90 for x in top_edge) == 0


def test_a_counter_has_a_mark_where_it_is_not_finite_and_ends_with_its_process(sea, page):
    session = sea.record("viewer", "short_lived_counter")
    waits = zip(session.column("SELECT ts FROM counter ORDER BY ts") + [0], session.column("SELECT ts + dur / 2 FROM slice ORDER BY ts"))
    with viewing(page, session) as viewer:
        y = lane_y(page, "level") + 10
        starts, middles = ([round(x_of(page, viewer, ts)) for ts in times] for times in zip(*waits))
        assert [tooltip(page, x, y) for x in middles] == ["10", "", "20", "", "30", ""]
        assert [tooltip(page, starts[i], y) for i in (1, 3)] == ["NaN", "Infinity"]
        bottom, middle = pixels(page, y + 16), pixels(page, y)
        assert [min(bottom[x]) < 230 for x in middles] == [True, False, True, False, True, False]
        assert [is_red(middle[x]) for x in starts[:5]] == [False, True, False, True, False]
        assert "30" in [text for text, *_ in drawn(page, "fillText")]


def test_a_counter_has_a_gap_where_its_samples_may_be_lost(sea, daemon, page):
    session = sea.start("test", "--buffer-size", "1K", "--overflow", "drop")
    program = sea.launch("viewer", "lossy_counter").reach("set")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("flooded")
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: session.value("SELECT count(*) FROM counter") > 1, "the ring has room again")
    program.resume().finish()
    last_two, three = session.stop().column("SELECT max(ts) FROM counter WHERE value > 1 GROUP BY value")
    with viewing(page, session) as viewer:
        y = lane_y(page, "level") + 10
        assert re.fullmatch(r"([\d,]+ events lost \(ring_full\))?", tooltip(page, x_of(page, viewer, three - 20_000_000), y))

        def close_up(ts):
            start = ts - int(viewer.ask("session")["origin"])
            page.do("goto", f"{viewer.url}#view={start}_{start + 1000}")
            page.settle()
            return tooltip(page, 800, y)

        assert close_up(three + 2_000_000).startswith("3") and not close_up(three - 30_000_000).startswith("2")


def test_among_threads_of_varied_depth_a_match_is_on_screen_and_a_reload_keeps_the_rows(varied, page):
    with viewing(page, varied):
        for tid in (250, 499, 3, 120, 500, 376, 44, 496):
            search(page, f"leaf {tid}.")
            wait_until(lambda: facts(page).get("Thread") == f"thread {tid} {tid}", "the match is selected")
            page.settle()
            assert is_selection_on_screen(page), tid
        page.do("keyboard.press", "Escape")
        page.do("keyboard.press", "Escape")
        page.do("mouse.move", 800, 400)
        for distance in (100_000, -250):
            before = rows_on_screen(page)
            page.do("mouse.wheel", 0, distance)
            wait_until(lambda: rows_on_screen(page) != before or distance > 0, "it has scrolled")
        url_field(page, "top")
        before = rows_on_screen(page)
        page.do("reload")
        assert rows_on_screen(page) == before


def test_a_filter_stays_and_what_it_hides_is_not_drawn_on_another_row(recorded, page):
    session = recorded("viewer", "renderer")
    with viewing(page, session):
        page.do("fill", "#filter", "worker 1")
        search(page, "shade")
        wait_until(lambda: facts(page).get("Thread", "").startswith("worker 1"), "a match in that thread is selected")
        page.do("click", "#content button.link:text('render tile')")
        wait_until(lambda: "parent_of ←" in facts(page), "its parent is selected")
        assert page.do("inputValue", "#filter") == "worker 1"
        assert len(drawn(page, "strokeRect")) == 1 and not drawn(page, "bezierCurveTo")
        page.do("fill", "#filter", "")
        assert len(drawn(page, "bezierCurveTo")) == 1
        page.do("fill", "#filter", "worker 2")
        assert not drawn(page, "strokeRect") and not drawn(page, "bezierCurveTo")
        assert facts(page)["Thread"].endswith("which the filter hides")
        search(page, "physics")
        wait_until(lambda: texts(page, "#search-status") == ["No match in these tracks"], "the search ends")


def test_pinned_rows_leave_room_for_the_rest(varied, page):
    for pins in (6, 40):
        keys = "_".join(f"u{utid}" for utid in varied.column(f"SELECT utid FROM thread WHERE tid % 4 = 0 ORDER BY tid LIMIT {pins}"))
        with viewing(page, varied, fragment=f"#pinned={keys}"):
            bottoms = page.evaluate("[...document.querySelectorAll('.label.fixed')].map(label => label.offsetTop + label.offsetHeight)")
            assert len(bottoms) >= 6 and max(bottoms) < HEIGHT / 2
            search(page, "leaf 499.")
            wait_until(lambda: "Thread" in facts(page), "the match is selected")
            page.settle()
            assert is_selection_on_screen(page)


def test_a_few_matches_stand_out_among_many_siblings_and_so_does_one_far_into_a_name(recorded, sea, page):
    session = recorded("viewer", "haystack", 400_000)
    with viewing(page, session) as viewer:
        page.do("fill", "#search", "needle")
        page.settle()
        colored = painted(page, lane_y(page, "busy", 1) + 6)
        times = session.rows("SELECT ts, ts + dur FROM slice WHERE name = 'Needle'")
        needles = [[x_of(page, viewer, ts) for ts in ends] for ends in times]
        assert len(needles) == 3 and all(any(abs(x - left) < 2 for x in colored) for left, _ in needles)
        # A match is at least 3 pixels wide, and a needle during which its thread was preempted is far wider.
        assert all(any(left - 2 < x < max(right, left + 3) + 1 for left, right in needles) for x in colored)

    events = [task("hay" if i != 5000 else "thorn", 10 * i, 9 if i != 5000 else 1) for i in range(10_000)]
    events += [task("n" * 300 + ("rare" if i else "usual"), 50_000 * i, 40_000, tid=2) for i in range(2)]
    session = imported(sea, [thread_name(1, "short"), thread_name(2, "long"), *events])
    with viewing(page, session, fragment="#search=THORN"):
        (x, *others) = painted(page, lane_y(page, "short") + 6)
        assert len(others) == 2 and tooltip(page, x, lane_y(page, "short")).startswith("thorn")
        page.do("fill", "#search", "rare")
        page.settle()
        colored = painted(page, lane_y(page, "long") + 7)
        assert len(colored) > 400 and min(colored) > (WIDTH + LABELS_WIDTH) / 2 - 5


def test_the_kept_images_of_rows_show_what_drawing_anew_does(varied, page):
    steps = [
        ("fill", "#search", "leaf"),
        ("fill", "#search", ""),
        ("click", "#scroller", {"position": {"x": 800, "y": 60}}),
        ("click", ".label:has-text('thread 1') button[title=Collapse]"),
        ("evaluate", "void (scroller.scrollTop = 150)"),
        ("evaluate", "import('./core/state.js').then(({ state, changed }) => changed(state.theme = 'dark'))"),
    ]
    with viewing(page, varied):
        for step in steps:
            page.evaluate("import('./core/state.js').then(({ changed }) => changed())")  # makes the images
            page.settle()
            before = page.evaluate("timeline.toDataURL()")
            page.do(*step)
            page.settle()
            shown = page.evaluate("timeline.toDataURL()")
            assert "outer" in [text for text, *_ in drawn(page, "fillText")]
            assert (shown == before, shown == page.evaluate("timeline.toDataURL()")) == (False, True), step


def test_a_double_click_low_on_the_page_zooms_and_the_panel_leaves_the_task_in_view(sea, page):
    events = [event for tid in range(1, 41) for event in (thread_name(tid, f"thread {tid}"), task("short", 500, 10, tid=tid))]
    with viewing(page, imported(sea, [task("early", 0, 1), task("late", 1000, 1), *events])):
        x, y = painted(page, lane_y(page, "thread 28") + 6)[2], lane_y(page, "thread 28")
        assert y > HEIGHT - 200
        page.do("mouse.click", x, y)
        page.do("waitForSelector", "#content h2")
        for step in ("mouse.down", "mouse.up"):
            page.do(step, {"clickCount": 2})
        start, end = view_in_url(page)
        assert 10_000 < end - start < 20_000 and facts(page)["Thread"] == "thread 28 28"
        assert is_selection_on_screen(page)


def test_a_tooltip_follows_the_view_and_a_collapsed_row_keeps_its_focus_and_torn_edges(sea, page):
    events = [thread_name(1, "main"), {"ph": "B", "name": "endless", "ts": 0}, task("left", 10, 480), task("right", 510, 480)]
    with viewing(page, imported(sea, [*events, task("last", 1000, 100, tid=2)]), fragment="#view=0_400000"):
        assert tooltip(page, 800, lane_y(page, "main", 1)).startswith("left")
        page.do("keyboard.down", "d")
        wait_until(lambda: texts(page, "#tooltip")[0].startswith("right"), "the tooltip is of what is under the pointer now")
        page.do("keyboard.up", "d")
        page.do("keyboard.press", "0")

        page.do("focus", ".label:has-text('main') button")
        for title in ("Expand", "Collapse", "Expand"):
            page.do("keyboard.press", "Enter")
            page.settle()
            assert page.evaluate("document.activeElement.title") == title
        bar = painted(page, lane_y(page, "main") - 7)
        gaps = [x for x in bar[:-1] if x + 1 not in bar]
        assert gaps and min(gaps) > bar[-1] - 12


def test_what_is_not_read_yet_is_grey_and_says_so(recorded, page):
    """The page's requests after the first are held back, as a large session's answers would be."""
    session = recorded("viewer", "haystack", 400_000)
    with viewing(page, session) as viewer:
        extent = viewer.ask("session")
        track = next(track["id"] for track in extent["tracks"] if track["name"] == "busy")
        page.evaluate(
            f"""(() => {{
                const {{ fetch }} = window, from = {extent['from']}, length = {extent['to'] - extent['from']};
                window.release = () => window.fetch = fetch;
                window.fetch = async (url, options) => !url.startsWith('api/marks') ? fetch(url, options) : Response.json({{
                    isExact: false, matches: [], counters: [], names: [], losses: [],
                    marks: [{track}, 6, 0, from - new URLSearchParams(url.split('?')[1]).get('from'), length, 1234, 0, {track}, 0] }});
            }})()"""
        )
        page.do("fill", "#search", "x")
        y = lane_y(page, "busy", 1)
        wait_until(lambda: tooltip(page, 800, y) == "1,234 events, still being read", "the row is not read yet")
        assert not painted(page, y) and pixels(page, y)[800] != (255, 255, 255)
        assert page.do("getAttribute", "#scroller", "aria-busy") == "true"
        page.evaluate("void release()")
        page.settle()
        assert tooltip(page, 800, lane_y(page, "busy")).startswith("whole run")
