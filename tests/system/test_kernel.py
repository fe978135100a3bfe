"""--kernel against the real kernel. Each test mounts tracefs in a namespace of its own and traces only its own
processes; tests/service/cases/kernel.sh has the whole system and the comparison with trace-cmd."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from harness import TESTS, Session, wait_until

pytestmark = pytest.mark.root

TRACEFS = "/sys/kernel/tracing"
MOUNT = f"mountpoint -q {TRACEFS} || mount -t tracefs nodev {TRACEFS}"
MANUAL = TESTS.parent / "docs/reference/kernel.md"
NOBODY = 65534
MS = 1_000_000


def after(setup):
    return ["unshare", "-m", "sh", "-ec", f'{setup}; exec "$@"', "sh"]


WITH_TRACEFS = after(MOUNT)

# Each state of the slice's thread, clipped to the slice.
STATES_IN = """
    SELECT s.id, t.state, min(t.ts + t.dur, s.ts + s.dur) - max(t.ts, s.ts) AS dur, t.ts >= s.ts AND
           t.ts + t.dur <= s.ts + s.dur AS is_inside, t.waker_utid, t.preempter_utid, s.utid, s.name, s.dur AS whole
    FROM slice s JOIN thread_state t ON t.utid = s.utid AND t.ts < s.ts + s.dur AND t.ts + t.dur > s.ts"""
SLEEPS_SEEN = f"SELECT count(DISTINCT id) FROM ({STATES_IN}) WHERE name = 'sleep' AND state = 'sleeping' AND is_inside"
STORED = "SELECT (SELECT count(*) FROM thread_state) + (SELECT count(*) FROM kernel_event)"


@pytest.fixture(scope="module", autouse=True)
def tracefs():
    probe = subprocess.run([*WITH_TRACEFS, "test", "-w", f"{TRACEFS}/instances"], capture_output=True, text=True)
    if probe.returncode or os.readlink("/proc/self/ns/pid") != "pid:[4026531836]":
        pytest.skip(f"needs a writable tracefs and the host's pid namespace: {probe.stderr}")


@pytest.fixture
def daemon(sea):
    return sea.start_daemon(wrapper=WITH_TRACEFS)


def record(sea, *command, kernel="--kernel"):
    path = sea.folder / "kernel.seadb"
    result = sea.run(*WITH_TRACEFS, "seactl", "record", "--sample=off", kernel, "-o", path, "--", *command)
    session = Session(sea, path)
    session.output = result.stdout
    return session


def record_scenario(sea, *arguments, **options):
    return record(sea, sea.program("scheduling"), *arguments, **options)


def instances_of(sea, daemon):
    names = sea.run(*WITH_TRACEFS, "ls", f"{TRACEFS}/instances").stdout.split()
    return [name for name in names if name.startswith(f"seatrace-{daemon.pid}-")]


@pytest.mark.unsanitized
def test_each_of_1000_sleeps_contains_its_switch_out_and_in(sea):
    session = record_scenario(sea, "sleeps", 50, 20)
    both_switches = """
        SELECT count(*) FROM slice s WHERE name = 'sleep'
        AND EXISTS (SELECT 1 FROM sched r WHERE r.utid = s.utid AND r.ts + r.dur BETWEEN s.ts AND s.ts + s.dur
                    AND r.end_state = 'sleeping')
        AND EXISTS (SELECT 1 FROM sched r WHERE r.utid = s.utid AND r.ts BETWEEN s.ts AND s.ts + s.dur)"""
    assert session.value(both_switches) == 1000
    assert session.value(SLEEPS_SEEN) == 1000
    assert len(session.rows(f"SELECT id FROM ({STATES_IN}) GROUP BY id HAVING sum(dur) = whole")) == 1000
    # A thread may also wait a moment for a lock, which another thread gives it.
    assert session.column(
        """SELECT DISTINCT r.cause FROM thread_state r JOIN (
               SELECT t.utid, t.ts + t.dur AS woken, max(t.dur) FROM slice s JOIN thread_state t ON t.utid = s.utid
               AND t.ts BETWEEN s.ts AND s.ts + s.dur WHERE s.name = 'sleep' AND t.state = 'sleeping' GROUP BY s.id
           ) longest ON r.utid = longest.utid AND r.ts = woken WHERE r.state = 'runnable' AND r.cause != 'preemption'"""
    ) == ["interrupt"]
    assert session.info()["lost"] == 0

    # Perfetto has an empty sleep for a thread that is woken on its way off the CPU.
    ours = session.rows(
        "SELECT tid, dur FROM thread_state WHERE state = 'sleeping' AND incomplete IS NULL AND dur > 0 ORDER BY tid, ts"
    )
    in_perfetto = """
        select count(distinct s.id) from slice s join thread_track k on s.track_id = k.id
        join thread_state t on t.utid = k.utid and t.ts >= s.ts and t.ts + t.dur <= s.ts + s.dur
        where s.name = 'sleep' and t.state = 'S' and t.dur > 0"""
    sleeping = """select tid, dur from thread_state join thread using (utid)
                  where state = 'S' and dur > 0 order by tid, ts"""
    on_cpus = "select cpu, count(*), sum(dur) from sched join thread using (utid) where tid > 0 group by 1 order by 1"
    seen, theirs, cpus = session.perfetto(in_perfetto, sleeping, on_cpus)
    assert [seen, theirs, cpus] == [
        [(1000,)],
        ours,
        session.rows("SELECT cpu, count(*), sum(dur) FROM sched GROUP BY 1 ORDER BY 1"),
    ]


def test_a_spinning_task_runs_and_names_who_preempted_it(sea):
    session = record_scenario(sea, "rivals")
    spinning = f"SELECT * FROM ({STATES_IN}) WHERE name = 'spin'"
    assert session.column(f"SELECT DISTINCT state FROM ({spinning}) ORDER BY 1") == ["runnable", "running"]
    running = session.column(f"SELECT sum(dur) FROM ({spinning}) WHERE state = 'running' GROUP BY id")
    assert len(running) == 2 and min(running) > 90 * MS
    preempters = f"""SELECT DISTINCT a.name, b.name FROM ({spinning}) s JOIN thread a USING (utid)
                     JOIN thread b ON b.utid = s.preempter_utid"""
    assert {("first", "second"), ("second", "first")} & set(session.rows(preempters))
    split, preemptions = map(session.rows, re.findall(r"```sql\n--.*?\n(.*?)```", MANUAL.read_text(), re.S))
    assert ("spin", "running", sum(running)) in split
    assert {("spin", "first"), ("spin", "second")} & {row[:2] for row in preemptions}
    states = """select distinct t.state from slice s join thread_track k on s.track_id = k.id join thread_state t
                on t.utid = k.utid and t.ts < s.ts + s.dur and t.ts + t.dur > s.ts where s.name = 'spin' order by 1"""
    assert session.perfetto(states) == [[("R",), ("Running",)]]


@pytest.mark.parametrize("place", [[], ["one-cpu"]])
def test_switches_agree_with_the_kernels_own_counts(sea, place):
    session = record_scenario(sea, "ping_pong", 5000, *place)
    ends = """SELECT s.name, r.end_state = 'runnable', count(*) FROM slice s CROSS JOIN sched r ON r.utid = s.utid
              AND r.ts + r.dur BETWEEN s.ts AND s.ts + s.dur GROUP BY 1, 2"""
    counts = Counter({(name, is_preempted): count for name, is_preempted, count in session.rows(ends)})
    reports = [line.split() for line in session.output.splitlines()]
    assert len(reports) == 2 and counts.total() > 0
    for name, *bounds in reports:
        fewest_waits, most_waits, fewest_preemptions, most_preemptions = map(int, bounds)
        assert fewest_waits <= counts[name, 0] <= most_waits
        assert fewest_preemptions <= counts[name, 1] <= most_preemptions
    wakers = """SELECT s.name, w.name FROM slice s JOIN slice_state t ON t.slice_id = s.id
                JOIN thread w ON w.utid = t.waker_utid GROUP BY 1, 2 ORDER BY count(*) DESC LIMIT 1"""
    assert session.rows(wakers) in ([("ping", "pong")], [("pong", "ping")])
    # Now and then the kernel itself omits the switch that ends a wait, as its own text shows. That cuts no other state.
    cut = """SELECT w.state, w.incomplete, r.state, r.incomplete FROM thread_state w
             LEFT JOIN thread_state r ON r.utid = w.utid AND r.ts = w.ts + w.dur AND r.state = 'running'
             WHERE w.incomplete IS NOT NULL AND w.state != 'running'"""
    omitted = session.rows(cut)
    assert set(omitted) <= {("runnable", "end", "running", "begin")} and len(omitted) < counts.total() / 100


def test_slice_state_is_the_join_of_slices_and_states(sea):
    script = '"$0" sleeps 3 3; "$0" rivals; "$0" ping_pong 6000 one-cpu'
    session = record(sea, "sh", "-c", script, sea.program("scheduling"), kernel="--kernel=syscalls:sys_enter_write")
    joined = f"SELECT id, state, dur, waker_utid, preempter_utid FROM ({STATES_IN})"
    table = "SELECT slice_id, state, t.dur, waker_utid, preempter_utid FROM"
    wanted = Counter(session.rows(joined))
    assert wanted.total() > 10000
    assert Counter(session.rows(f"{table} slice_state t")) == wanted
    assert Counter(session.rows(f"{table} slice CROSS JOIN slice_state t ON slice_id = id")) == wanted


def test_record_takes_the_command_and_its_children_alone(sea):
    session = record(sea, "sh", "-c", "/bin/sleep 0.02; /bin/true; exit 0")
    recorded = "SELECT name FROM process WHERE upid IN (SELECT upid FROM thread_state) ORDER BY upid"
    assert session.column(recorded) == ["sh", "sleep", "true"]
    events = dict(session.rows("SELECT name, count(*) FROM kernel_event GROUP BY 1"))
    assert events == {"sched_process_fork": 2, "sched_process_exec": 3, "sched_process_exit": 3, "task_rename": 3}
    programs = """SELECT value FROM kernel_event e JOIN arg ON event_id = e.id
                  WHERE e.name = 'sched_process_exec' AND key = 'filename' ORDER BY ts"""
    assert session.column(programs)[1:] == ["/bin/sleep", "/bin/true"]
    assert session.value("SELECT count(*) FROM thread_state WHERE cause = 'fork'") == 3
    assert session.info()["events"] == session.value(STORED)


@pytest.mark.parametrize("caller", [[], ["from-thread"]])
def test_states_follow_a_thread_through_exec(sea, caller):
    session = record_scenario(sea, "execs", *caller)
    assert session.value("SELECT count(DISTINCT upid) FROM slice") == 2
    assert session.value(SLEEPS_SEEN) == 2


def test_threads_in_a_container_line_up(sea, daemon):
    shell = sea.spawn("sh", "-c", 'read go; unshare -pf seactl run -- "$0" waits', sea.program("scheduling"))
    session = sea.start("test", "--kernel", "--pid", shell.pid)
    shell.resume().reach("ready").resume().reach("done")
    session.stop()
    shell.finish()
    assert session.rows("SELECT DISTINCT ns_tid, ns_tid != thread.tid FROM slice JOIN thread USING (utid)") == [(2, 1)]
    assert session.value(SLEEPS_SEEN) == 1


def test_any_tracepoint_comes_with_its_fields(sea):
    session = record_scenario(sea, "naps", kernel="--kernel=Syscalls,RAW_SYSCALLS:sys_enter,sched:sched_switch")
    in_task = "FROM slice s JOIN kernel_event e ON e.utid = s.utid AND e.ts BETWEEN s.ts AND s.ts + s.dur"
    fields = f"SELECT key, value {in_task} JOIN arg ON event_id = e.id WHERE e.system = '%s' AND e.name = '%s'"
    assert dict(session.rows(fields % ("syscalls", "sys_exit_clock_nanosleep"))) == {"ret": 0}
    assert "args[5]" in dict(session.rows(fields % ("raw_syscalls", "sys_enter")))
    assert ("prev_comm", "scheduling") in session.rows(fields % ("sched", "sched_switch"))
    seen = """select extract_arg(arg_set_id, 'args.ret') from slice where name = 'sys_exit_clock_nanosleep'
              and parent_id in (select id from slice where name = 'sleep')"""
    assert session.perfetto(seen) == [[(0,)]]


def test_a_pointer_to_a_function_of_the_kernel_has_its_name(sea):
    session = record_scenario(sea, "naps", kernel="--kernel=timer:hrtimer_start")
    named = dict(session.rows("SELECT value, key FROM arg JOIN kernel_event e ON e.id = event_id WHERE key GLOB '*_val'"))
    assert "hrtimer_wakeup" in named and set(named.values()) == {"function_val"}


def test_every_group_can_be_recorded(sea):
    session = record_scenario(sea, "rivals", kernel="--kernel=sched,irq,block,power,mm")
    assert session.value("SELECT count(*) FROM kernel_event WHERE system LIKE 'irq%'") > 0
    assert session.rows("SELECT * FROM diagnostic") == []


def test_a_process_that_is_running_already_is_followed_from_its_state(sea, daemon):
    program = sea.launch("scheduling", "waits").reach("ready")
    session = sea.start("test", "--kernel", "--pid", program.pid)
    assert len(instances_of(sea, daemon)) == 1
    program.resume().reach("done")
    session.stop()
    assert instances_of(sea, daemon) == []
    assert session.value(SLEEPS_SEEN) == 1
    assert session.column("SELECT DISTINCT pid FROM thread_state") == [program.pid]
    first_thread = f"SELECT state, incomplete FROM thread_state WHERE tid = {program.pid} ORDER BY ts DESC LIMIT 1"
    assert session.rows(first_thread)[0][0] == "sleeping"


def test_a_process_filter_takes_processes_that_start_later(sea, daemon):
    name = f"later{daemon.pid}"
    copy = shutil.copy(sea.program("scheduling"), sea.folder / name)
    session = sea.start("test", "--kernel", "--process", name)
    other = sea.launch("scheduling", "naps")
    other.finish()
    without_collector = sea.spawn(copy, "waits").reach("ready")
    threads = f"SELECT count(*) FROM thread WHERE pid = {without_collector.pid}"
    wait_until(lambda: session.value(threads) == 2, "it is found")
    without_collector.finish()
    with_collector = sea.spawn("seactl", "run", "--", copy, "waits").reach("ready")
    wait_until(lambda: session.value(f"SELECT count(*) FROM process WHERE pid = {with_collector.pid}"), "it is known")
    with_collector.finish()
    session.stop()
    pids = {without_collector.pid, with_collector.pid}
    assert set(session.column("SELECT pid FROM sched")) & {*pids, other.pid, daemon.pid, os.getpid()} == pids
    assert session.value(SLEEPS_SEEN) == 1


def test_overruns_are_counted_and_no_state_spans_them(sea, daemon):
    program = sea.launch("scheduling", "ping_pong_when_told", 20000, "one-cpu").reach("ready")
    session = sea.start("test", "--kernel", "--pid", program.pid, "--buffer-size", "256K")
    daemon.send_signal(signal.SIGSTOP)
    program.resume()
    while program.read_line() != "done":
        pass
    daemon.send_signal(signal.SIGCONT)
    program.finish()
    session.stop()
    lost = session.value("SELECT sum(events) FROM loss WHERE reason = 'kernel_overrun'")
    assert lost == session.info()["lost"] and lost + 2 * session.value("SELECT count(*) FROM sched") >= 40000
    spanning = """SELECT count(*) FROM loss l JOIN thread_state t ON t.ts < l.ts + l.dur AND t.ts + t.dur > l.ts
                  AND t.state != 'running'"""
    assert session.value(spanning) == 0
    assert session.value(SLEEPS_SEEN) == 1


def test_a_ring_evicts_old_states_and_keeps_count(sea, daemon):
    program = sea.launch("scheduling", "ping_pong_when_told", 10**9, "one-cpu").reach("ready")
    session = sea.start("test", "--kernel", "--pid", program.pid, "--ring", "200ms")
    program.resume()
    wait_until(lambda: session.value("SELECT total(evicted) FROM ledger WHERE upid = 0"), "states are evicted")
    program.stop()
    session.stop()
    assert session.value(STORED) == session.value("SELECT stored FROM ledger WHERE upid = 0") > 0


def test_the_next_daemon_removes_the_instance_of_one_that_crashed(sea, daemon):
    sea.start("test", "--kernel", "--pid", sea.spawn("cat").pid)
    assert len(instances_of(sea, daemon)) == 1
    daemon.stop(signal.SIGKILL)
    sea.start_daemon(wrapper=WITH_TRACEFS)
    assert instances_of(sea, daemon) == []


@pytest.mark.parametrize(
    "setup, user, option, expected",
    [
        (f"mount -t tmpfs nodev {TRACEFS}", 0, "--kernel", f"mount -t tracefs nodev {TRACEFS}"),
        (MOUNT, NOBODY, "--kernel", "the group seatrace"),
        (MOUNT, 0, "--kernel=sched:sched_swich", "nearest are sched:sched_switch,"),
        (MOUNT, 0, "--kernel=sched_waking", "nearest are sched:sched_waking,"),
        (MOUNT, 0, "--kernel=sycalls", "nearest are syscalls,"),
        (MOUNT, 0, "--kernel=../../events:enable", "no event"),
    ],
)
def test_a_refusal_comes_before_the_command_and_says_what_to_do(sea, setup, user, option, expected):
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    result = sea.run(*after(setup), *become, "seactl", "record", option, "--", "echo", "ran", status=1)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and expected in result.stderr


def test_the_daemon_refuses_the_kernel_to_other_users(sea, daemon):
    own = sea.spawn("cat", user=NOBODY)
    assert "only root and the group seatrace" in sea.refusal("start", "--kernel", "--pid", own.pid, user=NOBODY)
    assert instances_of(sea, daemon) == []
