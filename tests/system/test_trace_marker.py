"""What `--trace-marker` writes, into a plain file that stands for the marker. test_import_kernel.py has the real one."""

import pytest

REGIONS = [["B", "phase"], *[["B", "scope"], ["E"]] * 3, ["B", "never ended"], ["E"], ["E"]]


@pytest.fixture
def marker(sea):
    path = sea.folder / "trace_marker"
    path.touch()
    return path


def written(marker):
    """The fields of each event, but for its pid."""
    lines = [line.split("|") for line in marker.read_text().splitlines() if not line.startswith("trace_event_clock_sync")]
    assert len({fields[1] for fields in lines}) == 1
    return [[kind, *rest] for kind, _, *rest in lines]


@pytest.mark.parametrize("filters, recorded", [((), 5), (("--domain=another",), 0)])
def test_regions_are_mirrored_whatever_the_session_records(sea, marker, filters, recorded):
    session = sea.record("native_mirrored", options=(f"--trace-marker={sea.folder}", *filters))
    assert written(marker) == REGIONS
    assert session.value("SELECT count(*) FROM slice") == recorded


def test_regions_are_mirrored_with_no_daemon(sea, marker):
    sea.run(sea.program("native_mirrored"), env={"SEATRACE_TRACE_MARKER": str(marker)})
    assert written(marker) == REGIONS


def test_itt_calls_are_mirrored_with_no_daemon(sea, marker):
    collector = str(next(sea.prefix.glob("lib*/libseatrace.so")))
    sea.run(sea.program("seapi"), "for_systrace", env={"SEATRACE_TRACE_MARKER": str(marker), "INTEL_LIBITTNOTIFY64": collector})
    events = written(marker)
    cookie = events[1][-1]
    counters = [["C", "depth", "5"], ["C", "depth", "4"], ["C", "load", "-3"]]
    assert events == [["B", "a b c"], ["S", "test", cookie], *counters, ["B", "inner"], ["E"], ["E"], ["F", "test", cookie]]
