"""The formats that have scheduler events of their own, with a session from the real kernel."""

import pytest
import readers
from harness import perfetto
from test_export import NESTING, PERFETTO_NESTING, PERFETTO_RUNS, Exported, runs_in, same
from test_kernel import record_scenario, tracefs  # noqa: F401 (it skips where there is no tracefs)


@pytest.mark.root
def test_the_real_scheduler(sea):
    session = Exported(sea, record_scenario(sea, "sleeps", 4, 20, kernel="--kernel=syscalls").name)
    for name in ("perfetto", "systrace"):
        runs, nesting = perfetto(session.export(name), PERFETTO_RUNS, PERFETTO_NESTING)
        same(runs, runs_in(session))
        same(nesting, session.rows(NESTING))
    events = readers.babeltrace(session.export("ctf"))
    same([(each["ts"], each["next_tid"]) for each in events if each.get("next_tid")], session.rows("SELECT ts, tid FROM sched"))
    same([(each["ts"], each["name"]) for each in events if each["event"] == "tracepoint"],
         session.rows("SELECT ts, name FROM kernel_event"))
