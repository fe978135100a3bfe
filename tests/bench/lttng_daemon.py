"""A private LTTng session daemon, for user space only: a peer that Seatrace is compared with.

It has 32 MiB for each CPU, the thread id as its only context, and numbers for names. An ITT program reaches it through
a small collector, workloads/collectors/lttng.c.
"""

import math
import os
import pwd
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from processes import BenchError, Command, Launcher
from programs import Programs
from tracer import Recording, Trace, Tracer, folder_bytes
from workload import Burst, Workload

# A member of the tracing group would command the system's daemon instead of ours, so name a group that has no members.
LTTNG = ["lttng", "--no-sessiond", "--group", "seatrace-bench-no-such-group"]
CHANNEL_BUFFERS = ["--subbuf-size", "4M", "--num-subbuf", "8"]
PROGRAMS = ["bench_tight_lttng", "bench_irregular_lttng", "bench_onednn", "bench_lttng.so"]


@dataclass(frozen=True)
class LttngDaemon(Tracer):
    pid: int
    home: Path
    launcher: Launcher
    # The size of a trace that was found to hold that many events.
    _counted_bytes: dict[int, int] = field(default_factory=dict)

    name = "LTTng-UST"

    def run(self, workload: Workload) -> list[Burst]:
        return workload.run(self.launcher, [self.home / f"bench_{workload.shape}_lttng"])

    def output(self, program: str, *arguments: int) -> str:
        """Of a program that emits ITT tasks, each of which fires a tracepoint."""
        launcher = self.launcher.with_collector(self.home / "bench_lttng.so")
        return launcher.output([self.home / program, *map(str, arguments)])

    def start(self) -> str:
        session = f"bench-{uuid4().hex[:8]}"
        self._lttng("create", session, "--output", str(self.home / session))
        self._lttng("enable-channel", "--userspace", *CHANNEL_BUFFERS, "tasks")
        # The buffers are per CPU: without the thread id, no reader could pair a begin with its end.
        self._lttng("add-context", "--userspace", "--channel", "tasks", "--type", "vtid")
        self._lttng("enable-event", "--userspace", "--channel", "tasks", "bench:*")
        self._lttng("start", session)
        return session

    def end(self, session: str) -> None:
        self._lttng("stop", session)

    def read(self, session: str) -> Trace:
        return self._count(self._close(session))

    def read_whole(self, session: str, emitted: int) -> Trace:
        """Counting takes longer than recording. So LTTng's word that it lost nothing will do for a trace that is as
        large as a counted one."""
        size_bytes = folder_bytes(self.home / session)
        if math.isclose(size_bytes, self._counted_bytes.get(emitted, 0), rel_tol=0.01):
            return Trace(self._close(session), emitted, size_bytes)
        self._counted_bytes[emitted] = size_bytes
        return super().read_whole(session, emitted)

    def _close(self, session: str) -> Path:
        losses = re.findall(r"<(?:discarded_events|lost_packets)>(\d+)<", self._lttng("--mi=xml", "list", session))
        if set(losses) != {"0"}:
            raise BenchError(f"LTTng-UST's counts of discarded events and lost packets are {losses}")
        self._lttng("destroy", session)
        return self.home / session

    def _count(self, path: Path) -> Trace:
        report = self.launcher.output(["babeltrace2", path, "--component=sink.utils.counter", "--params=step=+0"])
        count = re.search(r"(\d+) Event messages?", report)
        if not count:
            raise BenchError(f"babeltrace2 printed no event count:\n{report}")
        return Trace(path, int(count[1]), folder_bytes(path))

    def export_command(self, recording: Recording) -> Command:
        return ["babeltrace2", recording.path]

    def _lttng(self, *arguments: str) -> str:
        return self.launcher.output([*LTTNG, *arguments])


@contextmanager
def lttng_daemon(programs: Programs) -> Iterator[LttngDaemon]:
    # Root's daemon ignores LTTNG_HOME and takes the system's sockets.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="lttng-bench-") as home:
        # Copies, because the build directory may be closed to that user.
        copies = [shutil.copy(programs.workloads / program, home) for program in PROGRAMS]
        if user:
            for path in (home, *copies):
                os.chown(path, user.pw_uid, user.pw_gid)
        launcher = Launcher({"LTTNG_HOME": home, "HOME": home}, user)
        with launcher.server(["lttng-sessiond", "--no-kernel"], lambda: launcher.succeeds([*LTTNG, "list"])) as pid:
            yield LttngDaemon(pid, Path(home), launcher)
