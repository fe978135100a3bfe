"""A ring evicts the kernel's events too. As in test_kernel.py, only the test's own processes are traced."""

import pytest
from harness import Session
from test_kernel import WITH_TRACEFS, tracefs  # noqa: F401

pytestmark = pytest.mark.root


def record(sea, *options, script):
    path = sea.folder / "ring.seadb"
    sea.run(*WITH_TRACEFS, "seactl", "record", "--sample=off", "--kernel", *options, "-o", path, "--", "sh", "-c", script, input="")
    return Session(sea, path)


def test_old_states_and_ended_threads_are_evicted(sea):
    flight = sea.program("flight")
    script = f"for i in $(seq 20); do arch; done; for i in $(seq 30); do sleep 0.1; done; {flight} rounds 1"
    session = record(sea, "--ring", "1s", script=script)
    ((stored, evicted, emitted),) = session.rows("SELECT stored, evicted, emitted - dropped FROM ledger WHERE upid = 0")
    in_file = session.value("SELECT (SELECT count(*) FROM thread_state) + (SELECT count(*) FROM kernel_event)")
    assert stored == in_file > 0 and evicted > 0 and stored + evicted == emitted
    assert "arch" not in session.column("SELECT name FROM thread")
    assert session.value("SELECT count(*) FROM thread_state WHERE utid IS NULL OR tid IS NULL") == 0


def test_folding_leaves_the_kernels_events_alone(sea):
    session = record(sea, "--max-depth=2", script=f"{sea.program('flight')} rounds 10")
    assert session.rows("SELECT sum(folded), sum(folded * (upid = 0)) FROM ledger") == [(20_000, 0)]
    assert session.value("SELECT count(*) FROM sched WHERE utid IN (SELECT utid FROM slice)") > 0
