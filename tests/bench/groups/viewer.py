"""`seactl view` on a billion events, and its page on two thousand threads."""

import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from browser import Page, open_page
from figures import Figure, Target
from processes import BenchError, Launcher
from programs import Programs
from seatrace_daemon import seatrace_daemon

EVENTS, THREADS = 1_000_000_000, 8
CROWD_EVENTS, CROWD_THREADS, SAMPLES_PER_THREAD = 20_000_000, 2000, 1000
LIVE_EVENTS = 200_000_000
TRIALS, VIEWS, CELLS = 3, 60, 1600
# The labels have their full height once the first marks have come, and are placed after those are drawn.
FIRST_PICTURE = """new Promise(function look(done) {
    const isDrawn = [...document.querySelectorAll('.label')].some(label => label.offsetHeight > 40);
    isDrawn ? done() : requestAnimationFrame(() => look(done));
})"""
SCROLL_FRAME_TIMES = """(async () => {
    const times = [];
    for (let i = 0; i < 150; i++) {
        document.getElementById('scroller').scrollTop += 40;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, i) => time - times[i]);
})()"""


@dataclass(frozen=True)
class Server:
    pid: int
    url: str

    def ask(self, what: str) -> tuple[Any, float]:
        """The answer, and the milliseconds until its last byte."""
        opener = build_opener(ProxyHandler({}))
        start = time.perf_counter()
        with opener.open(f"{self.url}api/{what}") as response:
            body = response.read()
        elapsed_ms = 1000 * (time.perf_counter() - start)
        return json.loads(body.splitlines()[-1]), elapsed_ms

    def peak_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


@contextmanager
def _serving(programs: Programs, session: Path, keeps_cache: bool = False) -> Iterator[Server]:
    cache = session.parent / "cache"
    if not keeps_cache:
        shutil.rmtree(cache, ignore_errors=True)
    env = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    command = [str(programs.seactl), "view", str(session), "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=env) as process:
        try:
            if not process.stdout or not (url := process.stdout.readline().strip()):
                raise BenchError(f"seactl view {session} did not start")
            yield Server(process.pid, url)
        finally:
            process.terminate()


def _record(programs: Programs, path: Path, threads: int, events: int) -> Path:
    workload = programs.workloads / "bench_task_trees"
    Launcher().output([programs.seactl, "record", "--sample=off", "-o", path, "--", workload, str(threads), str(events)])
    stored = json.loads(Launcher().output([programs.seactl, "info", path, "--json"]))["events"]
    if stored != events:
        raise BenchError(f"the session has {stored} of {events} events")
    return path


def _write_sampled_crowd(programs: Programs, path: Path) -> Path:
    """Each thread has a second of samples whose stacks wander between 3 and 16 frames, with a task every 50."""
    chance, stack, lines = random.Random(1), ["start", "run", "serve"], []
    for ms in range(SAMPLES_PER_THREAD):
        del stack[max(3, len(stack) - chance.choice([0, 0, 1, 2, 4])) :]
        stack += [f"function{chance.randrange(200)}" for _ in range(chance.choice([0, 0, 1, 2, 4]))][: 16 - len(stack)]
        if ms % 50 in (0, 45):
            lines.append(f"end\t{ms}000000" if ms % 50 else f"begin\t{ms}000000\trequest\t")
        lines.append("\t".join([f"sample\t{ms + 1}000000\t1000000", *(f"{name},app,1" for name in reversed(stack))]))
    of_thread = "\n".join(lines)
    text = "".join(f"thread\t1\t{tid}\tthread {tid}\n{of_thread}\n" for tid in range(1, CROWD_THREADS + 1))
    if subprocess.run([programs.workloads / "bench_write_samples", path], input=text, text=True).returncode:
        raise BenchError("the samples could not be written")
    return path


def _first_picture_ms(programs: Programs, page: Page, session: Path) -> float:
    start = time.perf_counter()
    with _serving(programs, session) as server:
        page.do("goto", server.url)
        page.evaluate(FIRST_PICTURE)
        elapsed = time.perf_counter() - start
        page.do("goto", "about:blank")
    return 1000 * elapsed


def _jump_about(server: Server, seed: int) -> tuple[list[float], list[float]]:
    """Of views at random places and of every width: the time to the first answer, and to one in full detail."""
    session, _ = server.ask("session")
    tracks = ",".join(str(track["id"]) for track in session["tracks"])
    chance, whole = random.Random(seed), session["to"] - session["from"]
    first_ms, exact_ms = [], []
    for view in range(VIEWS):
        width = int(whole / 2 ** (view / 3))
        start = session["from"] + chance.randint(0, whole - width)
        query = f"marks?from={start}&to={start + width}&shift={(width // CELLS).bit_length()}&tracks={tracks}"
        answer, total_ms = server.ask(query)
        first_ms.append(total_ms)
        while not answer["isExact"]:
            answer, more_ms = server.ask(query)
            total_ms += more_ms
        exact_ms.append(total_ms)
    return first_ms, exact_ms


def _index_percent(session: Path) -> float:
    """The summaries are kept elsewhere, so this is all that the file holds for the viewer."""
    with closing(sqlite3.connect(session)) as db:
        (size,) = db.execute("SELECT sum(pgsize) FROM dbstat WHERE name = 'chunk_by_event'").fetchone()
    return 100 * int(size) / session.stat().st_size


def _wait_for_summaries(server: Server, pause_s: float) -> None:
    while server.ask("session")[0]["prepared"] < 1:
        time.sleep(pause_s)


def _cached_s(programs: Programs, session: Path) -> float:
    start = time.perf_counter()
    with _serving(programs, session, keeps_cache=True) as server:
        _wait_for_summaries(server, pause_s=0.01)
        return time.perf_counter() - start


def _server_figures(programs: Programs, session: Path) -> list[Figure]:
    with _serving(programs, session) as server:
        early_ms, _ = _jump_about(server, seed=0)
    start = time.perf_counter()
    with _serving(programs, session) as server:
        _wait_for_summaries(server, pause_s=0.25)
        prepared_s = time.perf_counter() - start
        trials = [_jump_about(server, seed) for seed in range(1, TRIALS + 1)]
        peak_mib = server.peak_mib()
    cached_s = [_cached_s(programs, session) for _ in range(TRIALS)]
    cache_mib = sum(path.stat().st_size for path in session.parent.glob("cache/*/*/*")) / 2**20
    limit = Target("at most", 100)
    return [
        Figure("viewer, slowest answer while it summarises", "ms", [max(early_ms)], limit),
        Figure("viewer, until all is summarised", "s", [prepared_s]),
        Figure("viewer, the same from its cache", "s", cached_s, Target("at most", 1)),
        Figure("viewer, that cache", "MiB", [cache_mib]),
        Figure("viewer, slowest answer to a zoom or pan", "ms", [max(first) for first, _ in trials], limit),
        Figure("viewer, slowest zoom or pan in full detail", "ms", [max(exact) for _, exact in trials]),
        Figure("viewer, typical zoom or pan in full detail", "ms", [ms for _, exact in trials for ms in exact]),
        Figure("viewer, server's memory", "MiB", [peak_mib], Target("at most", 256)),
        Figure("viewer, its index in the file", "%", [_index_percent(session)], Target("at most", 10)),
    ]


def _live_figures(programs: Programs) -> list[Figure]:
    """A session commits twice a second, so its timeline stands still for half a second at best."""
    with seatrace_daemon(programs) as daemon:
        session = daemon.start("wait")
        daemon.output("bench_task_trees", THREADS, LIVE_EVENTS)
        with _serving(programs, Path(daemon.info(session)["path"])) as server, ThreadPoolExecutor() as pool:
            statistics = pool.submit(lambda: [server.ask("profile?tree=1")[1] for _ in range(TRIALS)])
            end, moved_at = 0, []
            while not statistics.done():
                daemon.output("bench_task_trees", 1, 100)
                if end != (end := server.ask("session")[0]["to"]):
                    moved_at.append(time.perf_counter())
                time.sleep(0.02)
            moved_at.append(time.perf_counter())
    still_ms = 1000 * max(later - earlier for earlier, later in zip(moved_at, moved_at[1:]))
    return [
        Figure(f"viewer, flame graph of {LIVE_EVENTS / 1e6:g} M live events", "ms", statistics.result()),
        Figure("viewer, longest that the timeline stands still meanwhile", "ms", [still_ms], Target("at most", 1000)),
    ]


def _scroll_figures(programs: Programs, page: Page, session: Path, remark: str = "") -> list[Figure]:
    with _serving(programs, session) as server:
        page.do("goto", server.url)
        page.settle()
        trials = [page.evaluate(SCROLL_FRAME_TIMES) for _ in range(TRIALS)]
        page.do("goto", "about:blank")
    rates = [1000 * len(frame_ms) / sum(frame_ms) for frame_ms in trials]
    return [Figure(f"viewer, scrolling {CROWD_THREADS} threads{remark}", "frames/s", rates, Target("at least", 50))]


def measure(programs: Programs) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder, open_page() as page:
        session = _record(programs, Path(folder, "large.seadb"), THREADS, EVENTS)
        crowd = _record(programs, Path(folder, "crowd.seadb"), CROWD_THREADS, CROWD_EVENTS)
        first_ms = [_first_picture_ms(programs, page, session) for _ in range(TRIALS)]
        return [
            Figure(f"viewer, first picture of {EVENTS / 1e6:g} M events", "ms", first_ms, Target("at most", 1000)),
            *_server_figures(programs, session),
            *_live_figures(programs),
            *_scroll_figures(programs, page, crowd),
            *_scroll_figures(programs, page, _write_sampled_crowd(programs, Path(folder, "sampled.seadb")), " with samples"),
        ]
