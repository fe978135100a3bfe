"""A private LTTng session daemon, for user space only: the peer that Seatrace is compared with."""

import os
import pwd
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from processes import BenchError, Command, Launcher
from programs import Programs
from workload import Burst, Workload

# A member of the tracing group would command the system's daemon instead of ours, so name a group that has no members.
LTTNG = ["lttng", "--no-sessiond", "--group", "seatrace-bench-no-such-group"]
CHANNEL_BUFFERS = ["--subbuf-size", "4M", "--num-subbuf", "8"]


@dataclass(frozen=True)
class LttngRecording:
    bursts: list[Burst]
    path: Path


@dataclass(frozen=True)
class LttngDaemon:
    home: Path
    workload_program: Path
    launcher: Launcher

    def record(self, workload: Workload) -> LttngRecording:
        """Fails unless the trace holds every event. It lasts as long as the daemon."""
        name = f"bench-{uuid4().hex[:8]}"
        path = self.home / name
        self._lttng("create", name, "--output", str(path))
        self._lttng("enable-channel", "--userspace", *CHANNEL_BUFFERS, "tasks")
        # The buffers are per CPU: without the thread id, no reader could pair a begin with its end.
        self._lttng("add-context", "--userspace", "--channel", "tasks", "--type", "vtid")
        self._lttng("enable-event", "--userspace", "--channel", "tasks", "bench:*")
        self._lttng("start", name)
        bursts = workload.run(self.launcher, [self.workload_program])
        self._lttng("stop", name)
        self._lttng("destroy", name)
        stored = self._count_events(path)
        if stored != workload.events:
            raise BenchError(f"LTTng stored {stored} of {workload.events} events")
        return LttngRecording(bursts, path)

    def export_command(self, recording: LttngRecording) -> Command:
        return ["babeltrace2", recording.path]

    def _count_events(self, path: Path) -> int:
        report = self.launcher.output(["babeltrace2", path, "--component=sink.utils.counter", "--params=step=+0"])
        count = re.search(r"(\d+) Event messages?", report)
        if not count:
            raise BenchError(f"babeltrace2 printed no event count:\n{report}")
        return int(count[1])

    def _lttng(self, *arguments: str) -> None:
        self.launcher.output([*LTTNG, *arguments])


def _answers(launcher: Launcher) -> bool:
    try:
        launcher.output([*LTTNG, "list"])
    except BenchError:
        return False
    return True


@contextmanager
def lttng_daemon(programs: Programs) -> Iterator[LttngDaemon]:
    # Root's daemon ignores LTTNG_HOME and takes the system's sockets.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="lttng-bench-") as home:
        # A copy, because the build directory may be closed to that user.
        workload_program = Path(shutil.copy(programs.lttng_workload, home))
        if user:
            for path in (Path(home), workload_program):
                os.chown(path, user.pw_uid, user.pw_gid)
        launcher = Launcher({"LTTNG_HOME": home, "HOME": home}, user)
        with launcher.server(["lttng-sessiond", "--no-kernel"], lambda: _answers(launcher)):
            yield LttngDaemon(Path(home), workload_program, launcher)
