"""What the tests of the viewer's page share. An error in the page, or a request elsewhere, fails a test."""

import json
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from harness import TESTS, Sandbox, Session, missing, wait_until
from viewing import Viewer

WIDTH, HEIGHT, LABELS_WIDTH, LANE = 1400, 800, 230, 18


class DrawnPage:
    """The page shows an action's effect at its next frame, so each action waits for that."""

    ACTIONS = ("click", "dispatchEvent", "fill", "press", "keyboard.press", "mouse.click", "mouse.up", "setViewportSize")

    def __init__(self, plain):
        self.plain, self.evaluate, self.settle = plain, plain.evaluate, plain.settle

    def do(self, method, *arguments):
        result = self.plain.do(method, *arguments)
        if method in self.ACTIONS:
            self.evaluate("new Promise(requestAnimationFrame)")
        return result


@pytest.fixture(scope="session")
def page():
    sys.path.append(str(TESTS / "bench"))
    import browser

    if part := browser.missing_part():
        missing(part)
    with browser.open_page() as opened:
        yield DrawnPage(opened)


@pytest.fixture(scope="session")
def shared_sea(prefix):
    """For sessions that several tests only look at."""
    with tempfile.TemporaryDirectory(prefix="sea-") as folder:
        sandbox = Sandbox(prefix, Path(folder))
        yield sandbox
        sandbox.close()


@pytest.fixture(scope="session")
def recorded(shared_sea):
    """Records a producer only once."""
    return cache(shared_sea.record)


def imported(sea, events, name="imported"):
    """From events in Chrome's JSON, whose times are microseconds."""
    (sea.folder / f"{name}.json").write_text(json.dumps([{"pid": 1, "tid": 1, **event} for event in events]))
    sea.seactl("import", f"{name}.json", "-o", f"{name}.seadb")
    return Session(sea, sea.folder / f"{name}.seadb")


def task(name, ts, dur, **more):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, **more}


def thread_name(tid, name):
    return {"ph": "M", "name": "thread_name", "tid": tid, "args": {"name": name}}


@contextmanager
def viewing(page, session, *options, fragment="", width=WIDTH, expects_errors=False):
    with Viewer(session, *options) as viewer:
        page.plain.expects_errors = expects_errors
        page.do("setViewportSize", {"width": width, "height": HEIGHT})
        page.do("goto", viewer.url + fragment)
        page.settle()
        try:
            yield viewer
        finally:
            page.do("goto", "about:blank")
            page.plain.expects_errors = False


def facts(page):
    pairs = "[...document.querySelectorAll('#content dt')].map(dt => [dt.textContent, dt.nextSibling.textContent])"
    return dict(page.evaluate(pairs))


def selected(page, id):
    """What the panel says, once it is of that event."""
    wait_until(lambda: facts(page).get("Id") == str(id), f"event {id} is selected")
    page.settle()
    return facts(page)


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({selector!r})].map(element => element.textContent)")


def cells(page, selector="table"):
    page.do("waitForSelector", f"{selector} tbody tr")
    return page.evaluate(f"[...document.querySelector({selector!r}).tBodies[0].rows].map(row => [...row.cells].map(cell => cell.textContent))")


def flame_titles(page):
    page.do("waitForSelector", ".flame div")
    return [title.split("\n") for title in page.evaluate("[...document.querySelectorAll('.flame div')].map(box => box.title)")]


def drag(page, start, end):
    for step in (["mouse.move", *start], ["mouse.down"], ["mouse.move", *end], ["mouse.up"]):
        page.do(*step)


def tooltip(page, x, y):
    page.do("mouse.move", x, y)
    return page.evaluate("(tip => tip.hidden ? '' : tip.textContent)(document.getElementById('tooltip'))")


def x_of(page, viewer, ts):
    """Where a time on the session's clock is while all of the session is in view."""
    session = viewer.ask("session")
    left, width = page.evaluate("(box => [box.left, box.width])(document.getElementById('timeline').getBoundingClientRect())")
    return left + width * ((ts - int(session["origin"]) - session["from"]) / (session["to"] - session["from"]) + 0.01) / 1.02


def drawn(page, method):
    """The arguments of each call of a canvas's method, when the timeline is drawn anew. A copy of the session counts as
    a change, so every row is drawn straight on the timeline, and none from its kept image."""
    return page.evaluate(
        f"""(async () => {{
            const {{ changed, state }} = await import('./core/state.js');
            const calls = [], context = document.getElementById('timeline').getContext('2d'), {{ {method} }} = context;
            context.{method} = (...numbers) => {{ calls.push(numbers); {method}.apply(context, numbers); }};
            state.session = {{ ...state.session }};
            changed();
            await new Promise(requestAnimationFrame);
            delete context.{method};
            return calls;
        }})()"""
    )


def pixels(page, y):
    """The red, green and blue of each x on the page, along that line of the timeline."""
    left, line = page.evaluate(
        f"""(() => {{
            const canvas = document.getElementById('timeline'), {{ left, top }} = canvas.getBoundingClientRect();
            return [left, [...canvas.getContext('2d').getImageData(0, {y} - top, canvas.width, 1).data].join()];
        }})()"""
    )
    line = [int(number) for number in line.split(",")]
    return {left + x: tuple(line[4 * x : 4 * x + 3]) for x in range(len(line) // 4)}


def table(page):
    page.do("waitForSelector", "tbody tr")
    cells = "[...document.querySelectorAll('tbody tr')].map(row => [row.cells[0].title, row.cells[1].textContent])"
    return {name: int(count.replace(",", "")) for name, count in page.evaluate(cells)}


def lane_y(page, title, depth=0, selector=".label:not(.group) .title"):
    label = f"[...document.querySelectorAll({selector!r})].find(title => title.textContent === {title!r})"
    return page.evaluate(f"{label}.parentElement.getBoundingClientRect().top") + 10 + LANE * depth


def painted(page, y):
    """Each x on the page at which that line of the timeline has a colour, as opposed to a grey."""
    return [x for x, color in pixels(page, y).items() if max(color) - min(color) > 30]


def search(page, text, key="Enter"):
    page.do("fill", "#search", text)
    page.do("press", "#search", key)


def url_field(page, name):
    """The page saves its state within 400 ms of a change, and its timers run in order."""
    page.settle()
    page.evaluate("new Promise(done => setTimeout(done, 401))")
    return parse_qs(page.evaluate("location.hash.slice(1)"))[name][0].split("_")


def view_in_url(page):
    return [int(ns) for ns in url_field(page, "view")]


def open_report(page, session, *options):
    path = session.sandbox.folder / "report.html"
    path.write_text(session.sandbox.seactl("report", session.name, "--html", *options).stdout)
    page.do("goto", path.as_uri())
