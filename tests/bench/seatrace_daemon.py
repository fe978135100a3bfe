"""A private seatraced, driven through seactl as a user would."""

import json
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from processes import BenchError, Command, Launcher
from programs import Programs
from tracer import Recording, Trace, Tracer
from workload import Burst, Workload

Overflow = Literal["drop", "wait"]


@dataclass(frozen=True)
class SeatraceDaemon(Tracer):
    pid: int
    programs: Programs
    launcher: Launcher

    name = "Seatrace"
    counts_arguments = True

    def traced(self, program: str, *arguments: int) -> Command:
        return [self.programs.seactl, "run", "--", self.programs.workloads / program, *map(str, arguments)]

    def run(self, workload: Workload) -> list[Burst]:
        return workload.run(self.launcher, self.traced(workload.program))

    def output(self, program: str, *arguments: int) -> str:
        return self.launcher.output(self.traced(program, *arguments))

    def start(self, overflow: Overflow = "drop") -> str:
        session = f"bench-{uuid4().hex[:8]}"
        self.seactl("start", session, "--overflow", overflow)
        return session

    def end(self, session: str) -> None:
        self.seactl("stop", session)

    def info(self, session: str) -> dict[str, Any]:
        return dict(json.loads(self.seactl("info", session, "--json")))

    def stop(self, session: str) -> dict[str, Any]:
        """Returns what `seactl info` says."""
        self.end(session)
        return self.info(session)

    def read(self, session: str) -> Trace:
        info = self.info(session)
        if info["lost"] or info["has_uncounted_loss"]:
            raise BenchError(f"Seatrace stored {info['events']} events and lost {info['lost']}")
        return Trace(Path(info["path"]), info["events"], info["size_bytes"])

    def record(self, workload: Workload, overflow: Overflow = "drop") -> Recording:
        return self._record(self.start(overflow), workload)

    def count_tasks(self, recording: Recording) -> int:
        """The workload's events are begins, ends and the values of counters."""
        values = int(self.seactl("query", str(recording.path), "SELECT count(*) FROM counter"))
        return (recording.workload.events - values) // 2

    def export_command(self, recording: Recording) -> Command:
        return [self.programs.seactl, "export", recording.path, "-f", "json", "-o", "-"]

    def seactl(self, *arguments: str) -> str:
        return self.launcher.output([self.programs.seactl, *arguments])


def accepts_connections(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@contextmanager
def seatrace_daemon(programs: Programs) -> Iterator[SeatraceDaemon]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as directory:
        socket_path, state_dir = Path(directory, "socket"), Path(directory, "state")
        state_dir.mkdir()
        launcher = Launcher({"SEATRACE_SOCKET": str(socket_path)})
        command: Command = [programs.seatraced, "--socket", socket_path, "--state-dir", state_dir]
        with launcher.server(command, lambda: accepts_connections(socket_path)) as pid:
            yield SeatraceDaemon(pid, programs, launcher)
