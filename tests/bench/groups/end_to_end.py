"""PyTorch training and redis under load: untraced, under a plain `seactl record`, and under perf and py-spy.

Seatrace and perf sample call stacks 999 times a second; perf copies them for DWARF unwinding and compresses them.
py-spy has its defaults, which take only Python's frames, 100 times a second. Each trial runs them all in a random order.

*Slowdown* is of the wall time of the training steps, or of a fixed number of requests. *All CPU* is of the whole
command until its file is saved, with the program's start and the kernel's threads, and without redis's client. By then
Seatrace and py-spy have named their frames, while perf has left that to `perf report`. The runs take seconds, so what a
tracer does once weighs heavily in it.
"""

import json
import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Target
from machine import CpuMeter
from processes import BenchError, Command, Launcher, wait_until
from programs import Programs
from recording import CACHE, SESSION, recorded, scratch_folder
from seatrace_daemon import SeatraceDaemon, accepts_connections

TORCH_TRIALS, STEPS = 11, 100
REDIS_TRIALS, REQUESTS = 15, 400_000
TORCH, PY_SPY = CACHE / "pytorch-cpu/bin/python", CACHE / "py-spy/bin/py-spy"
TRAINING = Path(__file__).resolve().parents[1] / "workloads/training.py"
OURS, UNTRACED = SeatraceDaemon.name, "untraced"
FILES = {OURS: SESSION, "perf": "run.perf", "py-spy": "run.txt"}
PERF = ["perf", "record", "-q", "-N", "--no-bpf-event", "-F", "999", "-e", "cpu-clock", "--call-graph", "dwarf", "-z"]
# The shell waits for the program, so that its time is counted whichever of the two ends first.
SPY = f'"$@" & "$0" record -f raw -o {FILES["py-spy"]} -p $! >/dev/null; wait $!'


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    file_bytes: int = 0
    lost_percent: float = 0


# Runs a program under a tracer's command. Returns the timed seconds, and the CPU time of any client.
Program = Callable[[Launcher, Command], tuple[float, float]]


def _train(launcher: Launcher, tracer: Command) -> tuple[float, float]:
    return float(launcher.output([*tracer, TORCH, TRAINING, str(STEPS)]).split("took ")[1].split()[0]), 0


def _serve(launcher: Launcher, tracer: Command) -> tuple[float, float]:
    socket = Path(launcher.directory, "redis.socket")
    server: Command = ["./redis-server", "--port", "0", "--unixsocket", socket, "--save", "", "--logfile", "redis.log"]
    load = ["-t", "set,get", "-n", str(REQUESTS), "-r", "100000", "-P", "8", "-q"]
    with launcher.job([*tracer, *server]):
        wait_until(lambda: accepts_connections(socket), "redis to listen")
        meter = CpuMeter(None)
        seconds = launcher.seconds(["redis-benchmark", "-s", socket, *load])
        launcher.output(["redis-cli", "-s", socket, "shutdown"])
        return seconds, meter.command_seconds()


def _lost_percent(programs: Programs, launcher: Launcher) -> float:
    samples = int(launcher.output([programs.seactl, "query", SESSION, "SELECT count(*) FROM sample"]))
    if not samples:
        raise BenchError("the session has no samples")
    lost = int(json.loads(launcher.output([programs.seactl, "info", SESSION, "--json"]))["lost"])
    return 100 * lost / (samples + lost)


def _run(programs: Programs, launcher: Launcher, program: Program, tracer: str) -> Run:
    commands: dict[str, Command] = {
        UNTRACED: [],
        OURS: recorded(programs, "", []),
        "perf": [*PERF, "-o", FILES["perf"], "--"],
        "py-spy": ["sh", "-c", SPY, PY_SPY],
    }
    meter = CpuMeter(None)
    seconds, client_cpu_seconds = program(launcher, commands[tracer])
    cpu_seconds = meter.command_seconds() + meter.background_seconds() - client_cpu_seconds
    if tracer == UNTRACED:
        return Run(seconds, cpu_seconds)
    file = Path(launcher.directory, FILES[tracer])
    run = Run(seconds, cpu_seconds, file.stat().st_size, _lost_percent(programs, launcher) if tracer == OURS else 0)
    file.unlink()
    if not run.file_bytes:
        raise BenchError(f"{tracer} saved an empty file")
    return run


def _compare(title: str, run: Callable[[str], Run], tracers: Sequence[str], trials: int) -> list[Figure]:
    runs: dict[str, list[Run]] = {tracer: [] for tracer in (UNTRACED, *tracers)}
    shuffler = random.Random(1)
    for _ in range(trials):
        for tracer in shuffler.sample(list(runs), len(runs)):
            runs[tracer].append(run(tracer))
    figures = [
        Figure(f"{title}: timed part, {UNTRACED}", "s", [each.seconds for each in runs[UNTRACED]]),
        Figure(f"{title}: all CPU, {UNTRACED}", "s", [each.cpu_seconds for each in runs[UNTRACED]]),
        Figure(f"{title}: lost, {OURS}", "% of samples", [each.lost_percent for each in runs[OURS]], Target("at most", 1)),
    ]
    for tracer in tracers:
        pairs = list(zip(runs[tracer], runs[UNTRACED], strict=True))
        figures += [
            Figure(f"{title}: slowdown, {tracer}", "%", [100 * (a.seconds / b.seconds - 1) for a, b in pairs]),
            Figure(f"{title}: more CPU, {tracer}", "%", [100 * (a.cpu_seconds / b.cpu_seconds - 1) for a, b in pairs]),
            Figure(f"{title}: file, {tracer}", "KiB", [each.file_bytes / 1024 for each in runs[tracer]]),
        ]
    return figures


def measure(programs: Programs) -> list[Figure]:
    # Debian's redis-server is only such a link and a system service, which the benchmark should not start.
    redis = shutil.which("redis-check-rdb")
    if not (redis and TORCH.exists() and PY_SPY.exists()):
        raise BenchError("it needs redis-tools, pytorch-cpu and py-spy; run it with ./dev bench and micromamba")
    with scratch_folder() as launcher:
        Path(launcher.directory, "redis-server").symlink_to(redis)
        # Brings its libraries into the page cache.
        launcher.output([TORCH, TRAINING, "1"])
        return [
            *_compare("PyTorch", lambda tracer: _run(programs, launcher, _train, tracer), list(FILES), TORCH_TRIALS),
            *_compare("redis", lambda tracer: _run(programs, launcher, _serve, tracer), [OURS, "perf"], REDIS_TRIALS),
        ]
