"""The daemon drains seldom while few events come. That must cost nothing which only a prompt drain can learn or prevent."""

import os
import signal
from pathlib import Path

import pytest
from fake_client import WAKE_WANTED
from harness import wait_until


@pytest.mark.root
@pytest.mark.unsanitized
def test_brief_threads_in_a_container_get_the_hosts_numbers(sea, daemon):
    session = sea.start()
    container = sea.spawn("seactl", "run", "--", "unshare", "-pf", "--kill-child", sea.program("paced"), "brief_threads")

    def has_known_stretch():
        """A loaded machine may miss any thread. A daemon that sleeps through their lives misses most, all the time."""
        return "1" * 20 in "".join(map(str, session.column("SELECT tid IS NOT NULL FROM thread ORDER BY utid")))

    wait_until(has_known_stretch, "20 threads in a row have the host's tid")
    container.kill()


def daemon_asks_to_be_woken(program):
    maps = Path(f"/proc/{program.pid}/maps").read_text().splitlines()
    # The collector maps the region in parts. The header is in the one at offset 0.
    (region,) = [int(line.split("-")[0], 16) for line in maps if "memfd:seatrace " in line and int(line.split()[2], 16) == 0]
    with open(f"/proc/{program.pid}/mem", "rb", buffering=0) as memory:
        return any(os.pread(memory.fileno(), 4, region + WAKE_WANTED))


def test_many_threads_with_little_each_wake_the_daemon_before_they_empty_the_pool(sea, daemon):
    session = sea.start()
    program = sea.launch("paced", "crowd").reach("ready")
    wait_until(lambda: daemon_asks_to_be_woken(program), "the daemon sleeps")
    daemon.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.pid, os.WUNTRACED)
    program.resume().reach("done")
    assert not daemon_asks_to_be_woken(program)
    daemon.send_signal(signal.SIGCONT)
    assert session.stop().value("SELECT count(*) FROM slice") == 200 * 1101
