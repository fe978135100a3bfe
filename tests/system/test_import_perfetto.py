"""Perfetto's protobuf, beside its own trace processor."""

import zlib

import pytest
from harness import TIMEOUT, missing
from importing import FLOWS, PERFETTO_TOTALS, SLICES, TOTALS, ask_perfetto, import_files, import_text, packed, proto, stacks

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


def trace(*packets):
    return proto({1: [{10: 1, **packet} for packet in packets]})


def track_event(ts, kind, track, more=()):
    return {8: ts, 11: {9: kind, 11: track, **dict(more)}}


TRACKS = [
    {60: {1: 1, 3: {1: 10, 6: "app"}}},
    {60: {1: 2, 4: {1: 10, 2: 11, 5: "main"}}},
    {60: {1: 3, 5: 1, 2: "requests"}},
    {60: {1: 4, 5: 1, 2: "bytes", 8: {4: 1024, 5: 1}}},
]


def test_track_events(sea):
    interned = {1: {1: 1, 2: "net"}, 2: {1: 1, 2: "send"}, 3: {1: 1, 2: "size"}, 4: {1: 1, 2: "a.c", 4: 7}}
    nested = {10: "o", 11: [{10: "l", 12: [{4: -1}, {11: {10: "x", 5: 0.5}}]}, {10: "s", 6: "text"}]}
    clocks = [{1: 6, 2: 1000}, {1: 3, 2: 400}, {1: 64, 2: 50, 3: 1, 4: 10}]
    packets = [
        {13: 1, 12: interned, 59: {11: {11: 2}}, 6: {1: clocks}},
        *TRACKS,
        track_event(1900, END, 2),
        {58: 64, 8: 10, 11: {9: BEGIN, 10: 1, 3: 1, 34: 1, 4: [{1: 1, 3: 5}, nested], 36: 9}},
        {58: 64, 8: 10, 11: {9: INSTANT, 23: "mark"}},
        {58: 3, **track_event(700, BEGIN, 3, {23: "get", 42: 9})},
        track_event(1400, BEGIN, 3, {23: "dns"}),
        track_event(1500, END, 3),
        track_event(1600, END, 3),
        track_event(1700, COUNTER, 4, {30: 2}),
        track_event(1800, COUNTER, 4, {30: 3}),
        {8: 2000, 11: {23: "old", 22: "c", 6: {2: ord("X"), 3: 1}}},
    ]
    for content in (trace(*packets), proto({1: {50: zlib.compress(trace(*packets))}})):
        session = import_text(sea, content)
        assert session.warnings == []
        assert session.rows(SLICES) == [
            ("send", 1100, 800, 0, None),
            ("get", 1300, 300, 0, None),
            ("dns", 1400, 100, 1, None),
            ("old", 2000, 1000, 0, None),
        ]
    assert session.rows("SELECT domain, file, line, pid, tid FROM slice WHERE name = 'send'") == [("net", "a.c", 7, 10, 11)]
    assert session.rows("SELECT key, value FROM arg") == [("size", 5), ("o.l[0]", -1), ("o.l[1].x", 0.5), ("o.s", "text")]
    assert session.rows("SELECT name, ts, value FROM counter") == [("bytes", 1700, 2048), ("bytes", 1800, 5120)]
    assert session.rows(FLOWS) == [("send", "get")]
    assert ask_perfetto(sea.folder / "input", PERFETTO_TOTALS) == [session.rows(TOTALS)]


def test_what_android_records(sea):
    compact = {5: ["swapper", "ui", "render"], 1: packed(100, 200, 300, 400), 2: packed(0, 1, 0, 2)}
    compact |= {3: packed(11, 12, 11, 0), 4: packed(120, 110, 120, 120), 6: packed(1, 2, 1, 0)}
    compact |= {7: packed(500), 8: packed(11), 9: packed(0), 10: packed(120), 11: packed(1)}
    other_cpu = [
        {1: 1100, 2: 0, 4: {1: "swapper", 2: 0, 3: 120, 4: 0, 5: "ui", 6: 11, 7: 120}},
        {1: 1200, 2: 11, 3: {2: "E|10\n"}},
        {1: 1250, 2: 11, 11: {1: 600000, 2: 1}},
        {1: 1260, 2: 11, 329: {1: 3, 2: [7, 8]}},
        {1: 1270, 2: 11, 9999: {1: "x"}},
        {1: 1300, 2: 11, 4: {1: "ui", 2: 11, 3: 120, 4: 1, 5: "swapper", 6: 0, 7: 120}},
    ]
    session = import_text(
        sea,
        trace(
            {1: {1: 1, 2: other_cpu}},
            {1: {1: 0, 4: compact, 2: {1: 150, 2: 11, 3: {2: "B|10|draw\n"}}}},
            {2: {1: {1: 10, 3: ["com.app", "-x"], 5: 10001}, 2: [{1: 11, 3: 10}, {1: 12, 3: 10}]}},
        ),
    )
    runs = "SELECT ts, dur, cpu, tid FROM sched {} ORDER BY ts"
    theirs = ask_perfetto(sea.folder / "input", runs.format("JOIN thread USING (utid) WHERE tid AND dur > 0"))
    assert theirs[0] == session.rows(runs.format(""))[1:]  # it passes over the first compact switch of a CPU
    assert session.rows(runs.format("")) == [(100, 200, 0, 11), (300, 300, 0, 12), (600, 400, 0, 11), (1100, 200, 1, 11)]
    assert session.rows(SLICES) == [("draw", 150, 1050, 0, None)] and session.value("SELECT value FROM counter") == 600000
    assert session.value("SELECT t.name FROM thread_state JOIN thread t ON t.utid = waker_utid") == "render"
    assert session.rows("SELECT name, cmdline, uid FROM process WHERE pid = 10") == [("com.app", "com.app -x", 10001)]
    fields = "SELECT name, key, value FROM kernel_event JOIN arg ON id = event_id WHERE ts > 1250"
    assert session.rows(fields) == [("sys_enter", "id", 3), ("sys_enter", "args[0]", 7), ("sys_enter", "args[1]", 8), ("event 9999", "field 1", "x")]


def test_perf_samples_and_what_was_lost(sea):
    interned = {5: {1: 1, 2: "main"}, 17: [{1: 1, 2: "lib"}, {1: 2, 2: "c.so"}], 19: {1: 1, 7: [1, 2]}}
    interned |= {6: [{1: 1, 2: 1, 3: 1, 4: 16}, {1: 2, 3: 1, 4: 32}], 7: {1: 1, 2: [1, 2]}}
    sample = {13: 2, 66: {2: 10, 3: 11, 4: 1}}
    session = import_text(
        sea,
        trace(
            {8: 1, **sample},
            {13: 1, 59: {12: {1: {2: 100}}}, 12: interned},
            {8: 100, **sample},
            {8: 200, **sample},
            {8: 300, 66: {17: 5}},
            {8: 400, 42: 1, **sample},
        ),
    )
    assert stacks(session) == {"main;c.so+0x20": 2 * 10**7} and session.diagnostics() == {"overwritten_event": 2}
    assert session.rows("SELECT reason, events FROM loss ORDER BY 1") == [("lost_packets", None), ("samples_lost", 5)]


def test_a_trace_that_is_cut_short_or_has_a_broken_packet(sea):
    good = trace(*TRACKS, *(track_event(ts, INSTANT, 2, {23: "e"}) for ts in range(20)))
    session = import_text(sea, good + proto({1: b"\x0f"}) + good[:-3])
    assert session.value("SELECT count(*) FROM instant") == 39 and "cut short" in session.warnings[0]
    assert session.diagnostics() == {"malformed_event": 1}
    assert "longer than 64 MiB" in import_text(sea, good + b"\n" + packed(2**40) + bytes(30)).warnings[0]


@pytest.mark.unsanitized
def test_what_chromium_records(sea):
    if sea.run("which", "chromium", status=None).returncode:
        missing("chromium")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    tracing = ["--trace-startup=toplevel,toplevel.flow,blink,navigation", "--trace-startup-file=chrome.pftrace"]
    tracing += ["--trace-startup-format=proto", f"--trace-startup-duration={int(TIMEOUT)}"]
    sea.run("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile", *offline, *tracing, "--dump-dom", "data:text/html,hello")
    ours = import_files(sea, "chrome.pftrace").rows(TOTALS)
    assert ask_perfetto(sea.folder / "chrome.pftrace", PERFETTO_TOTALS) == [ours] and all(ours[0])
