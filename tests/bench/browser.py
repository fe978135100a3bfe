"""A page in headless Chromium. The system tests use it too."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parent.parent
NEXT_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
IDLE_PAGE = "body:has(#scroller[aria-busy=false]):not(:has([aria-busy=true]))"


class BrowserError(OSError):
    """The browser could not do what it was asked to, or the page reported an error."""


def missing_part() -> str | None:
    if not shutil.which("chromium"):
        return "Chromium"
    if not (TESTS / "node_modules/playwright-core").exists():
        return "playwright-core (npm install, in tests/)"
    return None


class Page:
    def __init__(self, driver: "subprocess.Popen[str]") -> None:
        self._driver = driver
        self.expects_errors = False

    def do(self, method: str, *arguments: object) -> Any:
        """Calls a method of Playwright's Page."""
        assert self._driver.stdin and self._driver.stdout
        print(json.dumps([method, *arguments]), file=self._driver.stdin, flush=True)
        answer = json.loads(self._driver.stdout.readline() or '{"error": "the browser has ended"}')
        if "error" in answer or (answer["complaints"] and not self.expects_errors):
            raise BrowserError(f"{method}: {answer}")
        return answer.get("result")

    def evaluate(self, expression: str) -> Any:
        return self.do("evaluate", expression)

    def settle(self) -> None:
        """Waits until the timeline shows all that is in view, as finely as it can, and the panel has its results."""
        while True:
            self.evaluate(NEXT_FRAMES)
            if self.evaluate(f"document.querySelector({IDLE_PAGE!r}) !== null"):
                return
            self.do("waitForSelector", IDLE_PAGE)


@contextmanager
def open_page() -> Iterator[Page]:
    if part := missing_part():
        raise BrowserError(f"{part} is not installed")
    command = ["node", str(TESTS / "tools/browser.js"), str(shutil.which("chromium"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as driver:
        yield Page(driver)
