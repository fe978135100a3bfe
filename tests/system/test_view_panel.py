"""The tabs of the viewer's panel, and the HTML report that shares their code."""

import re
import sqlite3
from contextlib import closing

import pytest
from browsing import cells, drawn, facts, flame_titles, imported, lane_y, open_report, pixels, search, selected
from browsing import table, task, texts, view_in_url, viewing, x_of
from harness import wait_until

OVERFLOWING = """[...document.querySelectorAll('header > *, header button, nav button, .toolbar > *, dd')].filter(element => {
    const { left, right } = element.getBoundingClientRect();
    return left < 0 || right > innerWidth;
}).map(element => element.outerHTML)"""


def width_of(page, selector):
    return page.do("waitForSelector", selector) or page.evaluate(f"document.querySelector({selector!r}).offsetWidth")


def record_native(sea, *arguments):
    (library,) = sea.prefix.glob("lib*/**/libseatrace.so")
    return sea.record("native_viewer", *arguments, env={"LD_LIBRARY_PATH": str(library.parent)})


def focused(page):
    return page.evaluate("document.activeElement.title").split("\n")[0]


def test_a_name_in_two_domains_is_one_row_as_in_report(sea, page):
    session = imported(sea, [task("load", 0, 10, cat="disk"), task("load", 20, 30, cat="net")])
    assert [(row["name"], row["count"]) for row in sea.json("report", session.name)["rows"]] == [("load", 2)]
    with viewing(page, session, fragment="#tab=statistics"):
        assert [row[:3] for row in cells(page)] == [["load", "2", "40.0 µs"]]
        page.do("click", "[data-tab=flame]")
        assert [title[0] for title in flame_titles(page)] == ["All threads", "load"]
    open_report(page, session)
    assert table(page) == {"load": 2} and "1970" not in page.do("innerText", "dl") and texts(page, "dt")[0] == "Imported"


def tables_of(page, selector):
    page.do("waitForSelector", f"{selector} tbody tr")
    rows = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    return page.evaluate(f"[...document.querySelectorAll('{selector} table')].map({rows})")


def comparable(tables):
    return [[[cell.lower().replace("µ", "u").replace("–", "-").replace(",", "") for cell in row] for row in rows] for rows in tables]


def printed(sea, session, *options):
    blocks = sea.seactl("report", session.name, *options, env={"COLUMNS": "500"}).stdout.split("\n\n")
    return comparable([[re.split("  +", line.strip()) for line in block.splitlines() if not line.endswith(":")] for block in blocks])


def test_sql_the_tree_the_viewer_and_the_html_report_agree_on_ranks_and_nesting(sea, page):
    events = []
    for rank, work in (0, 100), (1, 300):
        own = {"pid": 10 + rank, "tid": 10 + rank}
        events += [task("step", 0, 400, **own), task("solve", 0, work, **own), task("kernel", 10, 50, **own)]
        events += [task("MPI_Barrier", work, 320 - work, cat="mpi", args={"collective": 7}, **own), task("kernel", 330, 20, **own)]
    session = imported(sea, events)
    with closing(sqlite3.connect(session.name)) as db, db:
        db.executescript("UPDATE process SET rank = pid - 10; UPDATE label SET kind = 'wait' WHERE domain = 'mpi'")
    sql = "SELECT rank, s.name, count(*), sum(dur) FROM slice s JOIN process USING (upid) GROUP BY 1, 2"
    rows = sea.json("report", session.name, "--by", "rank,name")["rows"]
    assert sorted((row["rank"], row["name"], row["count"], row["total_ns"]) for row in rows) == session.rows(sql)
    assert sea.json("report", session.name, "--process", "rank 1", "--name", "solve")["rows"][0]["total_ns"] == 300_000
    tree = sea.json("report", session.name, "--tree")["rows"]
    names = {row["id"]: row["name"] for row in tree}
    calls = sorted((names.get(row["parent_id"], "-"), row["name"], row["total_ns"]) for row in tree)
    assert calls == session.rows("SELECT coalesce(p.name, '-'), s.name, sum(s.dur) FROM slice s LEFT JOIN slice p ON p.id = s.parent_id GROUP BY 1, 2")
    by_rank, parallel = printed(sea, session, "--by", "rank,name"), printed(sea, session, "--parallel")
    assert parallel[-1][1] == ["rank 0", "mpi_barrier", "1", "200 us", "rank 1", "last in"]

    with viewing(page, session, fragment="#tab=statistics") as viewer:
        page.do("click", "#content button[name='rank,name']")
        assert comparable(tables_of(page, ".tables")) == by_rank
        page.do("click", "[data-tab=parallel]")
        page.do("waitForSelector", ".tables h3")
        assert comparable(tables_of(page, ".tables")) == parallel
        served = viewer.ask("profile", tree=1)["rows"]
    open_report(page, session)
    assert comparable(tables_of(page, ".tables")) == parallel + by_rank
    assert texts(page, ".summary") == sea.json("report", session.name)["summary"]
    for paths in served, page.evaluate("JSON.parse(data.textContent).tree.rows"):
        assert sorted((paths[path["parent"]]["name"] if path["parent"] >= 0 else "-", path["name"], path["total"]) for path in paths) == calls


def test_a_blob_and_a_long_real_are_shown_whole(sea, page):
    session = record_native(sea, "values")
    with viewing(page, session):
        search(page, "carrier")
        shown = selected(page, session.value("SELECT id FROM slice"))
        assert (shown["digest"], shown["moment"]) == ("00ff10", "1767160000.123456")
    sql = "SELECT DISTINCT value FROM arg WHERE key IN ('digest', 'moment') ORDER BY key"
    assert sea.seactl("query", session.name, sql, "-f", "table").stdout.split() == ["value", "00ff10", "1767160000.123456"]
    assert sea.seactl("query", session.name, "SELECT 1767160000.123456, 2.0").stdout == "1767160000.123456\t2.0\n"


@pytest.mark.parametrize("options", [["--ring", "1M"], ["--max-depth", "2"], ["--buffer-size", "1K"], ["--aggregate"]], ids=" ".join)
def test_the_html_report_has_the_warnings_of_the_text(sea, page, options):
    session = sea.record("basic", "trees", 6_000_000 if "--ring" in options else 20_000, options=["--overflow", "wait", *options])
    warnings = [line.removeprefix("seactl: ").lower() + "." for line in sea.seactl("report", session.name, "--limit", "100").stderr.splitlines()]
    open_report(page, session)
    assert [text.lower() for text in texts(page, ".warnings li")] == warnings
    assert bool(warnings) == ("--aggregate" not in options)
    removed = {"--ring": "older events evicted", "--buffer-size": "Lost\nnothing"}.get(options[0], "events folded")
    assert removed in page.do("innerText", "dl")


def test_a_flame_graph_is_walked_by_keys_searched_and_turned_over(sea, page):
    events = [task("main", 0, 100), task("parse", 0, 60), task("copy", 10, 20), task("print", 60, 30), task("copy", 60, 25)]
    with viewing(page, imported(sea, events), fragment="#tab=flame"):
        page.do("focus", ".flame [tabindex='0']")
        for key, name in (("ArrowDown", "main"), ("ArrowDown", "parse"), ("ArrowRight", "print"), ("Enter", "print"), ("ArrowDown", "copy")):
            page.do("keyboard.press", key)
            assert focused(page) == name, key
        assert [title[0] for title in flame_titles(page)] == ["All threads", "main", "print", "copy"]
        page.do("keyboard.press", "Backspace")
        assert len(flame_titles(page)) == 6 and focused(page) == "All threads"

        page.do("fill", "#content input", "COP")
        assert texts(page, "#content [role=status]") == ["45.0 µs (45.0%) match"]
        assert [text.split()[0] for text in texts(page, ".flame div:not(.unmatched, .above)")] == ["copy", "copy"]
        page.do("click", "button:text('Bottom-up')")
        assert [(name, numbers.split(" (")[0]) for name, numbers in flame_titles(page)[1:5]] == [
            ("copy", "45.0 µs"), ("parse", "40.0 µs"), ("main", "10.0 µs"), ("print", "5.00 µs")]  # fmt: skip


def test_narrow_windows_stay_readable(recorded, page):
    with viewing(page, recorded("viewer", "renderer")):
        search(page, "draw")
        for width in (960, 640, 400):
            page.do("setViewportSize", {"width": width, "height": 800})
            page.do("click", "[data-tab=event]")
            assert width_of(page, "#content dd") > 180 and width_of(page, "#timeline") > 0.6 * width
            assert page.evaluate(OVERFLOWING) == []
            page.do("click", "[data-tab=statistics]")
            assert width_of(page, "td.text") > 100 and page.evaluate(OVERFLOWING) == []
            assert page.evaluate("content.scrollWidth - content.clientWidth") == 0


def test_ranks_are_in_order_with_an_arrow_for_each_message_and_the_matrix_of_report(sea, page):
    session = record_native(sea, "ring_of_ranks", 3)
    with viewing(page, session) as viewer:
        groups = page.evaluate("[...document.querySelectorAll('.label.group')].map(label => [label.offsetTop, label.title])")
        assert [re.search(r"rank (\d)", title)[1] for _, title in sorted(groups)] == ["0", "1", "2"]
        extent = viewer.ask("session")
        assert len(viewer.ask("arrows", **{"from": extent["from"], "to": extent["to"]})) == session.value("SELECT count(*) FROM flow") == 6
        between_ranks = sorted(groups)[1][0] + page.evaluate("timeline.getBoundingClientRect().top") + 10
        assert len(set(pixels(page, between_ranks).values())) > 2
        page.do("click", "#arrows")
        page.settle()
        assert len(set(pixels(page, between_ranks).values())) == 1

        page.do("click", "[data-tab=messages]")
        assert cells(page, ".matrix") == [["rank 0", "", "1", ""], ["rank 1", "", "", "2"], ["rank 2", "3", "", ""]]
        page.do("click", "button:text('Bytes')")
        reported = sea.json("report", session.name, "--messages=matrix")["rows"]
        assert [cell for row in cells(page, ".matrix") for cell in row[1:] if cell] == [f"{row['bytes']} B" for row in reported]


@pytest.mark.unsanitized
def test_of_many_ranks_the_matrix_is_a_picture_and_arrows_wait_for_a_closer_view(sea, page):
    with viewing(page, record_native(sea, "ring_of_ranks", 50), fragment="#tab=messages"):
        assert texts(page, "#arrows") == ["Messages: zoom in"]
        assert cells(page, ".halves table")[0][:3] == ["rank 49", "rank 0", "50"]
        page.do("hover", "canvas.matrix", {"position": {"x": 512 * 8.5 / 50, "y": 512 * 7.5 / 50}})
        assert page.do("getAttribute", "canvas.matrix", "title").startswith("rank 7 → rank 8: 8 messages, 800 B")


def test_the_critical_path_is_listed_as_report_has_it_and_drawn_across_threads(sea, page):
    session = sea.record("known_times", "pipeline")
    id, ts = session.rows("SELECT id, ts FROM slice WHERE name = 'request' ORDER BY ts")[0]
    steps = sea.json("report", session.name, "--path", id)["rows"]
    with viewing(page, session, fragment=f"#selected={id}&tab=event") as viewer:
        page.do("keyboard.press", "p")
        assert [row[:2] for row in cells(page, ".job table")] == [[step["name"] or "(no task)", step["thread"]] for step in steps]
        page.settle()
        assert len({step["thread"] for step in steps}) == 3
        for step in steps:
            color = pixels(page, lane_y(page, step["thread"]) - 8)[round(x_of(page, viewer, step["ts"] + step["time_ns"] / 2))]
            assert color == (0xC2, 0x18, 0x8B), step


def test_two_sessions_have_the_table_of_diff_and_a_differential_flame_graph(sea, page):
    def run(name, durations):
        events = [task(task_name, 1000 * i + 200 * place, dur + i % 3) for i in range(30) for place, (task_name, dur) in enumerate(durations.items())]
        return imported(sea, events, name)

    before, after = run("a", {"grow": 50, "shrink": 100, "stay": 70, "gone": 10}), run("b", {"grow": 150, "shrink": 40, "stay": 70, "new": 10})
    rows = sea.json("diff", before.name, after.name)["rows"]
    with viewing(page, before, after.name, "--no-open"):
        shown = cells(page)
        assert [(row[0], row[-1]) for row in shown] == [(row["name"], row["verdict"]) for row in rows]
        assert shown[0][0] == "grow" and shown[0][5] == f"+{100 * rows[0]['change']:.1f}%"
        page.do("click", "#content button:text('total')")
        wait_until(lambda: ["grow", "30", "30", "1.53 ms", "4.53 ms"] in [row[:5] for row in cells(page)], "totals are compared")

        page.do("click", "#content button:text('Flame graph')")
        changes = {title[0]: title[2].split(": ")[1] for title in flame_titles(page)[1:]}
        assert changes == {"grow": "+196.1%", "shrink": "−59.4%", "stay": "+0.0%", "new": "added"}
        assert ["slower" in page.do("getAttribute", f".flame [title^={name}]", "style") for name in ("grow", "shrink")] == [True, False]
        page.do("click", "button:text('Widths of A')")
        assert [title[2].split(": ")[1] for title in flame_titles(page) if title[0] == "gone"] == ["removed"]


def test_sql_rows_lead_to_their_events_and_a_query_can_neither_write_nor_block(recorded, page):
    def run(sql):
        page.do("fill", "textarea", sql)
        page.do("press", "textarea", "Control+Enter")

    session = recorded("viewer", "renderer")
    with viewing(page, session, fragment="#tab=sql"):
        run("WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) SELECT count(*) FROM forever")
        sql = "SELECT id, name, ts, NULL, x'00ff', 9007199254740993, 0.1 + 0.2 FROM slice WHERE name = 'light' ORDER BY dur DESC LIMIT 2"
        run(sql)
        expected = [[str(id), name, str(ts), "NULL", "00ff", "9007199254740993", "0.30000000000000004"]
                    for id, name, ts in session.rows(sql.replace(sql[sql.index(", NULL") : sql.index(" FROM")], ""))]  # fmt: skip
        assert cells(page, ".rows") == expected
        page.do("click", f".rows button:text('{expected[1][0]}')")
        wait_until(lambda: drawn(page, "strokeRect"), "the event is marked")
        assert cells(page, ".rows") == expected
        page.do("click", "[data-tab=event]")
        assert selected(page, expected[1][0])["Start"].endswith(f"@{expected[1][2]}")

        page.do("click", "[data-tab=sql]")
        assert page.do("inputValue", "textarea") == sql
        for mistake, words in (("DELETE FROM meta", "cannot change"), ("SELECT nme FROM slice", "nme"), ("ATTACH 'x' AS x", "attached")):
            run(mistake)
            wait_until(lambda: words in "".join(texts(page, "#content .bad")), f"{mistake} is refused")
        run("SELECT name FROM slice")
        assert len(cells(page, ".rows")) == 1000 and "The first 1,000 rows" in page.do("textContent", "#content")
