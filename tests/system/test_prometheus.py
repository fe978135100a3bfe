"""`seactl status --prometheus`, as promtool reads it."""

import shutil
import signal

import pytest
from data_sets import CACHE
from harness import missing, wait_until


def metrics(sea):
    text = sea.seactl("status", "--prometheus").stdout
    return text, {name: float(value) for name, value in (line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")}


def check(sea, text):
    promtool = shutil.which("promtool") or CACHE / "promtool/promtool"
    if not shutil.which(promtool):
        missing("promtool")
    result = sea.run(promtool, "check", "metrics", input=text)
    assert result.stdout + result.stderr == ""


def test_the_metrics_agree_with_the_sessions(sea, daemon):
    sea.start("done").stop()
    program = sea.launch("basic", "rounds", 1, 10_000).reach("ready")
    session = sea.start("lossy", "--buffer-size", "4K")
    sea.start("idle", "--process", "nothing")
    daemon.send_signal(signal.SIGSTOP)
    program.resume().reach("done")
    daemon.send_signal(signal.SIGCONT)
    program.finish()
    sea.launch("flight", "on_request").reach("ready")
    wait_until(lambda: session.info()["ledger"]["emitted"] == 20_000 and len(sea.json("status")["processes"]) == 1, "all is counted")
    text, values = metrics(sea)
    check(sea, text)
    lossy = {name.removesuffix('{session="lossy"}').removeprefix("seatrace_session_"): value for name, value in values.items()}
    assert (lossy["events_total"], lossy["evicted_events"], lossy["processes"]) == (20_000, 0, 1)
    assert lossy["lost_events_total"] == session.info()["lost"] > 0
    assert [values[f'seatrace_sessions{{state="{state}"}}'] for state in ("recording", "complete", "interrupted")] == [2, 1, 0]
    assert (values["seatrace_up"], values["seatrace_processes"]) == (1, 1)
    assert values["seatrace_disk_used_bytes"] > lossy["size_bytes"] > 0
    assert values["seatrace_disk_free_bytes"] == pytest.approx(shutil.disk_usage(sea.state_dir).free, rel=0.2)
    # A session with no events is not behind.
    wait_until(lambda: sea.json("status")["sessions"][-1]["duration_ns"] > 2e9, "two seconds have passed")
    wait_until(lambda: 0 < metrics(sea)[1]['seatrace_session_lag_seconds{session="idle"}'] < 1.5, "the lag is small")


def test_a_daemon_that_is_down_is_a_metric_too(sea):
    text, values = metrics(sea)
    check(sea, text)
    assert values == {"seatrace_up": 0}
    assert "either" in sea.refusal("status", "--prometheus", "--json", status=2)
