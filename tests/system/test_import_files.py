"""Traces that other tools wrote, against Perfetto's trace processor. They are not part of this project."""

import gzip
import json
import re
import zipfile

import pytest
from harness import TESTS
from importing import PERFETTO_TOTALS, TOTALS, ask_perfetto, import_files

FOLDER = next((above / "shared/traces" for above in TESTS.parent.parents if (above / "shared/traces").is_dir()), None)
pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="no folder shared/traces with other tools' traces lies beside the project"),
    pytest.mark.unsanitized,
]
FILES = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.glob("*/*") if path.name != "LICENSE") if FOLDER else []


def is_unfinished(event):
    return event.get("ph") == "X" and "dur" not in event


def without_what_perfetto_ignores(trace):
    """It has no place for the format's older async events and for objects, and ends a slice only by its own name, where
    the specification ends the innermost. It drops an X that has no duration, which Chrome writes for a slice
    that is unfinished."""
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    kept = [event for event in events if event.get("ph", "M") not in "STpFNOD" and not is_unfinished(event)]
    return [{k: v for k, v in event.items() if (event.get("ph"), k) != ("E", "name")} for event in kept], events


def compare(sea, path):
    session = import_files(sea, path)
    ((ours,), (theirs,)) = session.rows(TOTALS), *ask_perfetto(path, PERFETTO_TOTALS)
    lone = session.diagnostics().get("lone_flow", 0)  # Perfetto drops the end of a flow that lies in no slice
    assert (ours[0] - lone, ours[2]) == (theirs[0], theirs[2])
    assert abs(ours[1] - theirs[1]) <= 2  # it cuts a fraction of a nanosecond off, where we round
    return session, ours[3], theirs[3]


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith((".txt", ".html"))])
def test_json(sea, name):
    path = FOLDER / name
    data = zipfile.ZipFile(path).read("simple_trace.json") if name.endswith(".zip") else path.read_bytes()
    kept, events = without_what_perfetto_ignores(json.loads(gzip.decompress(data) if name.endswith(".gz") else data))
    whole = import_files(sea, path)
    ((count, _, counters, flows),) = whole.rows(TOTALS)
    assert not {"unsupported_event", "malformed_event"} & set(whole.diagnostics())
    more = sum(event.get("ph", "M") in "STpNO" or is_unfinished(event) for event in events)  # each of these is a slice or an instant
    if all(event["ph"] == "M" for event in kept if event):
        assert count == more
        return
    (sea.folder / "kept.json").write_text(json.dumps(kept))
    session, our_flows, their_flows = compare(sea, sea.folder / "kept.json")
    assert session.rows(TOTALS)[0][::2] == (count - more, counters) and our_flows == flows
    ends = sum(event.get("ph", "M") in "tf" for event in events)
    if "lone_flow" in session.diagnostics():
        # Perfetto loses the flows that begin in no slice, and draws an end that has no start from its first slice.
        assert our_flows == ends - session.diagnostics()["unknown_id"]
    else:
        assert our_flows == their_flows


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith((".txt", ".html"))])
def test_ftrace(sea, name):
    """Perfetto reads neither old pages nor trace-cmd's header and raw switches, so it gets the kernel's own form."""
    text = re.sub(r'\\n(\\|";)$', "", (FOLDER / name).read_text(), flags=re.M)
    lines = [line for line in text.splitlines() if len(line) < 999 and re.search(r"-\d+ .*\[\d{3}\] .*\d: ", line)]
    (sea.folder / "plain.txt").write_text("# tracer: nop\n" + "\n".join(lines).replace(": 0: ", ": tracing_mark_write: ") + "\n")
    session = import_files(sea, FOLDER / name)
    assert not {"unsupported_event", "malformed_event"} & set(session.diagnostics()) and session.info()["lost"] == 0
    runs = "SELECT count(*), sum(dur) FROM sched {}"
    theirs = ask_perfetto(sea.folder / "plain.txt", PERFETTO_TOTALS, runs.format("JOIN thread USING (utid) WHERE tid AND dur >= 0"))
    assert session.rows(TOTALS) == theirs[0]
    assert session.rows(runs.format("WHERE incomplete ISNULL")) == theirs[1]
