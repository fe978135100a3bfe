"""A descriptor whose close() waits, which a client hands to the test's own daemon, keeps nobody else waiting."""

import contextlib
import signal
import socket
import struct

import pytest
from fake_client import connect


def lingering_socket(server):
    """Its last close() waits for ten minutes, as the server never reads."""
    lingering = socket.create_connection(server.getsockname())
    lingering.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            lingering.send(bytes(1 << 16))
    lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
    return lingering


@pytest.mark.parametrize("place", ["first", "second", "unread"])
def test_the_daemon_goes_on(sea, daemon, place):
    with socket.create_server(("127.0.0.1", 0)) as server, connect(sea) as connection:
        daemon.send_signal(signal.SIGSTOP)  # so that the last close is the daemon's
        with lingering_socket(server) as lingering:
            if place == "unread":
                connection.send(b"\xff" * 64)
            socket.send_fds(connection, [b"\xff" * 64], [0] * (place == "second") + [lingering.fileno()])
        daemon.send_signal(signal.SIGCONT)
        session = sea.start(timeout=30)
        sea.launch("basic", "count", 10).finish()
        assert session.stop().value("SELECT count(*) FROM slice") == 10
