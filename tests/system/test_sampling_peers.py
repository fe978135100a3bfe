"""The hot functions of real programs agree with perf's, in the same run."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import missing
from sampling import METHODS, ms_in, need_perf_events, record, stacks

pytestmark = [pytest.mark.unsanitized, pytest.mark.parametrize("method", METHODS)]

LENGTH = {"perf_events": 1, "cpu_timer": 3}  # for about as many samples, as the timer fires only at the kernel's ticks
SCRIPT = """function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function sums(n) { let total = 0; for (let i = 0; i < n; i++) total = (total * 31 + i) | 0; return total; }
for (let i = 0; i < 25; i++) fib(29);
for (let i = 0; i < 25; i++) sums(3e6);
console.log(process.pid);
"""
REDIS = """./redis-server --port 0 --unixsocket redis.socket --save '' >/dev/null &
until redis-cli -s redis.socket ping >/dev/null 2>&1; do sleep 0.01; done
redis-benchmark -s redis.socket -q -n "$0" -P 200 -c 2 -r 100000 -t set,zadd >/dev/null
redis-cli -s redis.socket shutdown; wait"""
JAVA = """public class Fib {
    static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    public static void main(String[] words) throws Exception {
        long total = 0;
        for (int i = 0; i < 6; i++) total += fib(35);
        System.out.println(ProcessHandle.current().pid() + " " + total + " " + new ProcessBuilder("true").start().waitFor());
    }
}"""


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(program)


def under_perf(sea, method, *command, **options):
    """perf is outside, as the filter that denies perf events would apply to it too."""
    need("perf")
    need_perf_events()
    wrapper = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-F", "997", "-e", "cpu-clock:u", "-o", "peer.data", "--"]
    return record(sea, method, *command, wrapper=wrapper, **options)


def shares(pairs):
    found = Counter()
    for name, weight in pairs:
        found[name] += weight
    return Counter({name: 100 * weight / found.total() for name, weight in found.items()})


def assert_agree(sea, session, threads, key, count):
    """In the threads of those names, by the `key` of each sample's innermost function and its module, for perf's hottest `count`."""
    text = sea.run("perf", "script", "-f", "-i", "peer.data", "--comms", threads, "-F", "ip,sym,dso").stdout
    theirs = shares((key(*found), 1) for found in re.findall(r"^ *\w+ (.*) \((.*)\)$", text, re.M))
    rows = session.rows(f"""SELECT s.name, module, weight FROM sample JOIN thread t USING (utid)
        JOIN stack ON stack.id = stack_id AND depth = 0 JOIN symbol s ON s.id = symbol_id
        WHERE instr(',{threads},', ',' || t.name || ',') AND module != '[kernel]'""")
    ours = shares((key(name, module), ns) for name, module, ns in rows)
    hottest = [(name, share) for name, share in theirs.most_common() if name][:count]
    assert hottest[0][1] > 5
    for name, share in hottest:
        assert ours[name] == pytest.approx(share, abs=12), (ours.most_common(6), hottest)
        assert ours[name] > 0 or share < 10


def test_node(sea, method):
    need("node")
    (sea.folder / "script.js").write_text(SCRIPT)
    session = under_perf(sea, method, shutil.which("node"), "--perf-basic-prof", "script.js")
    assert_agree(sea, session, "node", lambda name, module: name, 2)
    Path(f"/tmp/perf-{session.output.strip()}.map").unlink()


def test_redis(sea, method):
    need("redis-check-rdb", "redis-benchmark")
    (sea.folder / "redis-server").symlink_to(shutil.which("redis-check-rdb"))  # one program under two names
    session = under_perf(sea, method, "sh", "-c", REDIS, 150_000 * LENGTH[method])
    # In libc, perf takes other names of the same functions, and none that are inlined.
    assert_agree(sea, session, "redis-server", lambda name, module: name if "redis" in module and name[0] != "[" else None, 3)


def test_onednn(sea, method):
    """oneDNN tells perf of its generated code by a map, and us by ITT's calls too."""
    command = [sea.program("onednn_pipeline"), 2, 60 * LENGTH[method]]
    session = under_perf(sea, method, *command, env={"ONEDNN_JIT_PROFILE": "3", "OMP_NUM_THREADS": "1"})
    assert_agree(sea, session, "worker-0,worker-1", lambda name, module: name if name.startswith("jit") else None, 2)
    for pid in session.column("SELECT pid FROM process"):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def test_java(sea, method):
    need("java", "javac")
    (sea.folder / "Fib.java").write_text(JAVA)
    sea.run("javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "Fib.java")
    options = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    session = record(sea, method, "java", *options, "Fib")
    pid, *results = session.output.split()
    Path(f"/tmp/perf-{pid}.map").unlink()
    found = stacks(session)
    assert results == ["55364790", "0"]
    assert ms_in(found, r"^long Fib.fib\(int\) < .* < JavaMain < [^[]*$") > 0.3 * ms_in(found, "")
