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
from workload import Burst, Workload


@dataclass(frozen=True)
class SeatraceRecording:
    bursts: list[Burst]
    path: Path
    size_bytes: int


@dataclass(frozen=True)
class SeatraceDaemon:
    pid: int
    programs: Programs
    launcher: Launcher

    def run(self, workload: Workload) -> list[Burst]:
        return workload.run(self.launcher, [self.programs.seactl, "run", "--", self.programs.itt_workload])

    def traced(self, program: str, *arguments: int) -> Command:
        return [self.programs.seactl, "run", "--", self.programs.workloads / program, *map(str, arguments)]

    def start(self, overflow: Literal["drop", "wait"]) -> str:
        name = f"bench-{uuid4().hex[:8]}"
        self.seactl("start", name, "--overflow", overflow)
        return name

    def stop(self, name: str) -> dict[str, Any]:
        """Returns what `seactl info` says."""
        self.seactl("stop", name)
        return dict(json.loads(self.seactl("info", name, "--json")))

    def record(self, workload: Workload, overflow: Literal["drop", "wait"]) -> SeatraceRecording:
        """Fails unless the session holds every event. Its file lasts as long as the daemon."""
        name = self.start(overflow)
        bursts = self.run(workload)
        info = self.stop(name)
        if info["events"] != workload.events or info["lost"] != 0:
            raise BenchError(f"Seatrace stored {info['events']} and lost {info['lost']} of {workload.events} events")
        return SeatraceRecording(bursts, Path(info["path"]), info["size_bytes"])

    def export_command(self, recording: SeatraceRecording) -> Command:
        return [self.programs.seactl, "export", recording.path, "-f", "json", "-o", "-"]

    def seactl(self, *arguments: str) -> str:
        return self.launcher.output([self.programs.seactl, *arguments])


def _accepts_connections(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@contextmanager
def seatrace_daemon(programs: Programs) -> Iterator[SeatraceDaemon]:
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as directory:
        socket_path, state_dir = Path(directory, "socket"), Path(directory, "state")
        state_dir.mkdir()
        launcher = Launcher({"SEATRACE_SOCKET": str(socket_path)})
        command: Command = [programs.seatraced, "--socket", socket_path, "--state-dir", state_dir]
        with launcher.server(command, lambda: _accepts_connections(socket_path)) as pid:
            yield SeatraceDaemon(pid, programs, launcher)
