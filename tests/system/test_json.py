"""The Chrome JSON is strictly valid and says what SQL says."""

import json

import pytest


def strictly(path):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(path.read_bytes().decode("utf-8"), parse_constant=refuse)


def test_any_bytes_and_any_number_give_valid_json(sea):
    session = sea.record("awkward", "names")
    names = ['say "hi" \\', "tab\tand\nline", "\033]0;title\a\x9b", "bad \\xff\\xfe bytes", "snow ☃", "unfinished"]
    assert [event["name"] for event in strictly(session.export())["traceEvents"] if event["ph"] == "X"] == names
    slices, threads, unfinished, last = session.perfetto(
        "select name from slice order by ts",
        "select name from thread where name is not null and utid > 0",
        "select name, extract_arg(arg_set_id, 'args.incomplete') as how from slice where how is not null",
        "select value from counter order by ts desc limit 1",
    )
    assert slices == [(name,) for name in names]
    assert threads == [('thread "one"\033[31m',)]
    assert unfinished == [("unfinished", "end")] and last == [(1.5,)]


@pytest.mark.parametrize("style", ["from the start", "from the end", "absolute", "date"])
def test_a_window_holds_the_slices_that_touch_it(sea, style):
    session = sea.record("basic", "count", 50_000)
    info = session.info()
    first, last = session.column("SELECT ts FROM slice LIMIT 1 OFFSET 20000") + session.column("SELECT ts FROM slice LIMIT 1 OFFSET 20099")

    def point(ts):
        seconds, ns = divmod(info["start_wall_ns"] + ts - info["start_ts"], 10**9)
        date = sea.run("date", "-d", f"@{seconds}", "+%FT%T", env={"TZ": "UTC-2"}).stdout.strip()
        return {
            "from the start": f"{ts - info['start_ts']}ns",
            "from the end": f"-{info['end_ts'] - ts}ns",
            "absolute": f"@{ts}",
            "date": f"{date}.{ns:09}+02:00",
        }[style]

    events = strictly(session.export(".json", "--from", point(first), "--to", point(last)))["traceEvents"]
    assert sum(event["ph"] == "X" for event in events) == 100
