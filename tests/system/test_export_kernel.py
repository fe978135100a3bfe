"""The formats that have scheduler events of their own, with a session from the real kernel."""

import pytest
import readers
from harness import perfetto
from test_export import NESTING, PERFETTO_NESTING, PERFETTO_RUNS, Exported, runs_in, same
from test_kernel import record_scenario, tracefs  # noqa: F401 (it skips where there is no tracefs)

# A thread's system calls have a track of their own, which in some formats is a thread with a made-up tid.
CALLS = "SELECT ts, dur, name, depth, 'system calls of ' || tid FROM slice WHERE kind = 'syscall' AND dur > 0"
PERFETTO_CALLS = """select ts, dur, s.name, depth, replace(coalesce(t.name, k.name), 'system calls / ', '') title from slice s
                    join track k on k.id = s.track_id left join thread_track h on h.id = k.id left join thread t using (utid)
                    where dur > 0 and title glob 'system calls *'"""


@pytest.mark.root
def test_the_real_scheduler(sea):
    session = Exported(sea, record_scenario(sea, "sleeps", 4, 20, kernel="--kernel=syscalls").name)
    for name in ("perfetto", "systrace", "json"):
        runs, nesting, calls = perfetto(session.export(name), PERFETTO_RUNS, f"{PERFETTO_NESTING} and tid < 1 << 22", PERFETTO_CALLS)
        shift = session.value("SELECT min(ts) FROM slice WHERE kind = 'task'") - min(nesting)[0] if name == "json" else 0
        if name != "json":
            same(runs, runs_in(session))
        same([(ts + shift, *rest) for ts, *rest in nesting], session.rows(f"{NESTING} AND kind != 'syscall'"))
        same([(ts + shift, *rest) for ts, *rest in calls], session.rows(CALLS))
    events = readers.babeltrace(session.export("ctf"))
    same([(each["ts"], each["next_tid"]) for each in events if each.get("next_tid")], session.rows("SELECT ts, tid FROM sched"))
    same([(each["ts"], each["name"]) for each in events if each["event"] == "tracepoint"],
         session.rows("SELECT ts, name FROM kernel_event"))
