"""Running commands and servers, with failures that say what went wrong."""

import os
import pwd
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]

COMMAND_TIMEOUT_S = 300
SERVER_TIMEOUT_S = 20
POLL_INTERVAL_S = 0.02


class BenchError(Exception):
    """A measurement could not be made, or would not mean what its figure says."""


def _failure(command: Command, problem: str, messages: str) -> BenchError:
    return BenchError(f"{shlex.join(map(str, command))} {problem}\n{messages}".strip())


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + SERVER_TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {SERVER_TIMEOUT_S} s for {what}")
        time.sleep(POLL_INTERVAL_S)


def _contents(log: IO[bytes]) -> str:
    log.seek(0)
    return log.read().decode(errors="replace")


@dataclass(frozen=True)
class Launcher:
    """Starts processes with extra environment variables and, optionally, as another user."""

    variables: Mapping[str, str] = field(default_factory=dict)
    user: pwd.struct_passwd | None = None
    directory: str = "/"

    def with_collector(self, library: Path) -> "Launcher":
        return replace(self, variables={**self.variables, "INTEL_LIBITTNOTIFY64": str(library)})

    @contextmanager
    def _running(self, command: Command, stdout: int | IO[bytes], log: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                cwd=self.directory,
                env={**os.environ, **self.variables},
                user=self.user.pw_uid if self.user else None,
                group=self.user.pw_gid if self.user else None,
                extra_groups=[] if self.user else None,
            )
        except OSError as error:
            raise _failure(command, f"cannot start: {error.strerror}", "") from error
        with process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(SERVER_TIMEOUT_S)
                except subprocess.TimeoutExpired:
                    process.kill()

    @contextmanager
    def _completing(self, command: Command, stdout: int) -> Iterator[subprocess.Popen[bytes]]:
        """The body waits for the process, which must then have succeeded."""
        with tempfile.TemporaryFile() as log, self._running(command, stdout, log) as process:
            try:
                yield process
            except subprocess.TimeoutExpired as error:
                raise _failure(command, f"did not finish in {error.timeout:.0f} s", _contents(log)) from error
            if process.returncode != 0:
                raise _failure(command, f"ended with status {process.returncode}", _contents(log))

    def output(self, command: Command) -> str:
        with self._completing(command, subprocess.PIPE) as process:
            return process.communicate(timeout=COMMAND_TIMEOUT_S)[0].decode()

    @contextmanager
    def job(self, command: Command) -> Iterator[IO[bytes]]:
        """Yields the command's output while it runs, and waits for its end afterwards."""
        with self._completing(command, subprocess.PIPE) as process:
            assert process.stdout
            yield process.stdout
            process.communicate(timeout=COMMAND_TIMEOUT_S)

    def succeeds(self, command: Command) -> bool:
        try:
            self.output(command)
        except BenchError:
            return False
        return True

    def seconds(self, command: Command) -> float:
        """Wall-clock time, with the output discarded."""
        start = time.perf_counter()
        with self._completing(command, subprocess.DEVNULL) as process:
            # With a timeout, wait() polls and would add up to 50 ms.
            process.wait()
            return time.perf_counter() - start

    def count_in_output(self, command: Command, pattern: bytes) -> int:
        """For output too large to hold."""
        count, tail = 0, b""
        with self._completing(command, subprocess.PIPE) as process:
            assert process.stdout
            while block := process.stdout.read(1 << 20):
                text = tail + block
                count += text.count(pattern)
                tail = text[max(0, len(text) - len(pattern) + 1) :]
            process.wait(COMMAND_TIMEOUT_S)
        return count

    @contextmanager
    def server(self, command: Command, is_ready: Callable[[], bool], may_end: bool = False) -> Iterator[int]:
        """Yields the server's pid once it is ready, and ends it afterwards."""
        with tempfile.TemporaryFile() as log, self._running(command, log, log) as process:
            deadline = time.monotonic() + SERVER_TIMEOUT_S
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise _failure(command, "did not become ready", _contents(log))
                time.sleep(POLL_INTERVAL_S)
            yield process.pid
            if process.poll() is not None and not may_end:
                raise _failure(command, f"ended early with status {process.returncode}", _contents(log))
