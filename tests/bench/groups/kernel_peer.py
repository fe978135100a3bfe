"""The switch storm under `seactl record --kernel` and under `trace-cmd record` itself, in turns.

trace-cmd writes the kernel's global settings, so this group runs only by name, and only in QEMU. There the clock is
emulated, so the times say little, and they compress unlike real ones. It also checks kernel_storm's estimate of a
trace.dat. After `./dev test` and `./dev bench`:

    tests/service/run.sh build/release -c 'python3 bench/run.py --prefix /usr --workloads . --only kernel_peer' \\
        tests/bench build/bench/bench/bench_switch_storm
"""

import tempfile
from pathlib import Path

from figures import Figure, Target, ratios
from groups.kernel_storm import EVENTS, WITH_TRACEFS, compressed_pages_bytes, recorder
from processes import BenchError, Command, Launcher
from programs import Programs

IS_OPTIONAL = True
TRIALS, ROUNDS = 2, 100_000


def measure(programs: Programs) -> list[Figure]:
    if "QEMU" not in Path("/proc/cpuinfo").read_text():
        raise BenchError("trace-cmd would change this machine's settings; groups/kernel_peer.py says how to use a guest")
    storm = programs.workloads / "bench_switch_storm"
    with tempfile.TemporaryDirectory(prefix="seatrace-bench-") as folder:
        file = Path(folder, "trace")
        events = [word for event in EVENTS for word in ("-e", event)]
        peer: Command = ["trace-cmd", "record", "-o", file, "-B", "bench", "-b", "32768", *events, "-c", "-F"]

        def record(command: Command, rounds: int) -> tuple[int, int]:
            printed = Launcher().output([*WITH_TRACEFS, *command, storm, str(rounds)])
            size_bytes = file.stat().st_size
            file.unlink()
            return next(int(line) for line in printed.splitlines() if line.isdigit()), size_bytes

        trials = [(*record(recorder(programs, file), ROUNDS), *record(peer, ROUNDS)) for _ in range(TRIALS)]
        our_ns, our_bytes, their_ns, their_bytes = zip(*trials)
        header_bytes = record(peer, 1)[1]
        estimate = compressed_pages_bytes(storm, ROUNDS, [], Path(folder))
    their_event_bytes = [size - header_bytes for size in their_bytes]
    return [
        Figure("switch storm, time, of trace-cmd's", "times", ratios(our_ns, their_ns)),
        Figure("switch storm, session", "KiB", [size / 1024 for size in our_bytes]),
        Figure("switch storm, trace.dat", "KiB", [size / 1024 for size in their_bytes]),
        Figure("switch storm, size, share of trace.dat's", "", ratios(our_bytes, their_bytes), Target("at most", 0.25)),
        Figure("switch storm, the same without its headers", "", ratios(our_bytes, their_event_bytes)),
        Figure("kernel_storm's estimate, of trace.dat without its headers", "times", [estimate / size for size in their_event_bytes]),
    ]
