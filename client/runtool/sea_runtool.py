#!/usr/bin/env python3
"""Takes the command lines of Intel SEAPI's sea_runtool.py and has seactl do the work. See seapi.md in the docs."""

from __future__ import annotations

import argparse
import glob
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

SELF = Path(__file__).resolve()
SEACTL = str(SELF.parent / "seactl")
PASSWORD_VARIABLE = "SEATRACE_SSH_PASSWORD"
CUT_DOMAIN = "__sea_cut"
USAGE_STATUS = 2

# SEAPI's name: seactl's name and SEAPI's extension.
FORMATS = {
    "gt": ("json", ".json"),
    "btf": ("btf", ".btf"),
    "qt": ("qt", ".qtd"),
    "gv": ("gv", ".gv"),
    "dgml": ("dgml", ".dgml"),
    "stat": ("stat", ".csv"),
    "db": ("sqlite", ".db"),
}
REFUSED_FORMATS = {
    "mem": "use 'seactl report' or 'seactl export -f pprof' on the imported session",
    **dict.fromkeys(["mfc", "mfp", "etw", "xcode"], "it is for another operating system"),
    "kernelshark": "run 'seactl record --trace-marker' under trace-cmd",
}
REFUSED_FLAGS = {
    **dict.fromkeys(
        "--hook --hook_kmd --args --greedy --follow --hotspots --stats --filesystem --mtlshim".split(),
        "it needs DTrace on macOS",
    ),
    **dict.fromkeys("--sqlite --debug --profile --trace_to".split(), "it is for SEAPI's own development; leave it out"),
    **dict.fromkeys(["-s", "--sync"], "use 'seactl import --offset'"),
    **dict.fromkeys(["--sampling", "--distinct"], "events are not thinned; use --min_dur or --limit"),
    "--memory_limit": "blocks are not counted by size; query the table 'heap'",
}


def say(message: str) -> None:
    print("sea_runtool:", "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr)


def refuse(message: str, status: int = USAGE_STATUS) -> NoReturn:
    say(message)
    sys.exit(status)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        refuse(f"{message}; see 'sea_runtool --help'")


def expand_home(path: str) -> str:
    return os.path.expanduser(path)


def make_parser() -> Parser:
    parser = Parser(prog="sea_runtool", usage="%(prog)s [FLAGS] [! COMMAND...]", description=__doc__)
    add = parser.add_argument
    add("-f", "--format", nargs="*", default=[], help=f"any of {' '.join(FORMATS)}")
    add("-o", "--output", type=expand_home, help="the folder to record into, and how the results' names begin")
    add("-i", "--input", type=expand_home, help="a folder or a file to convert")
    add("-b", "--bindir", help="with --ssh, an installation of Seatrace for the other machine")
    add("-d", "--dir", type=expand_home, help="the command's working folder")
    add("-t", "--trace", nargs="*", default=[], help="ftrace text or Chrome JSON to merge")
    add("-r", "--ring", type=int, nargs="?", const=5, metavar="SECONDS", help="keep only the last seconds (5)")
    add("-c", "--cuts", nargs="*", default=[], help="convert these cuts, each to a file of its own")
    add("-l", "--limit", metavar="FROM:TO", help="a window in nanoseconds; either end may be left out")
    add("-a", "--ask_to_stop", action="store_true", help="wait for Enter after the command")
    add(
        "-v", "--verbose", default="warning", choices=["fatal", "error", "warning", "info"], help="info shows each step"
    )
    add("--single", action="store_true", help="record into OUTPUT-PID")
    add("--target", type=int, metavar="PID", help="the process for --strip_aliens")
    add("--strip_aliens", action="store_true", help="convert only the target, or the command's own process")
    add("--min_dur", type=float, default=0, metavar="US", help="leave out shorter tasks")
    add("--remove_args", action="store_true", help="leave out arguments")
    add("--no_left_overs", action="store_true", help="leave out unfinished tasks")
    add("--stacks", action="store_true", help="record a call stack with each task")
    add("--collector", help="ftrace adds the command's scheduling")
    add("--ssh", metavar="USER@HOST", help="record on another machine")
    add("-p", "--password", help="for --ssh")
    add("--dry", action="store_true", help="print what a launch would set or run")
    # These ask for what happens anyway, or did nothing in SEAPI either.
    add("--memory", choices=["total", "detailed"], help=argparse.SUPPRESS)
    for flag in ["--system_wide", "--no_catapult", "--user", "--telemetry"]:
        add(flag, action="store_true", help=argparse.SUPPRESS)
    for flag in ["--rem", "--time_shift", "--counter_set", "--gpu_samples", "--gs_add"]:
        add(flag, nargs="*", help=argparse.SUPPRESS)
    for flag in REFUSED_FLAGS:
        add(flag, nargs="*", dest=flag, help=argparse.SUPPRESS)
    return parser


def check(args: argparse.Namespace, command: list[str]) -> None:
    for flag, reason in REFUSED_FLAGS.items():
        if getattr(args, flag) is not None:
            refuse(f"{flag} is not supported: {reason}")
    for name in args.format:
        if name not in FORMATS:
            refuse(f"-f {name} is not supported: {REFUSED_FORMATS.get(name, 'use one of ' + ' '.join(FORMATS))}")
    if args.collector not in (None, "default", "ftrace"):
        refuse(f"--collector {args.collector} is not supported: on Linux there is only ftrace")
    if args.limit and not re.fullmatch(r"none|\d*:\d*", args.limit, re.IGNORECASE):
        refuse(f"--limit takes FROM:TO in nanoseconds, or none, not '{args.limit}'")
    if command and args.input:
        refuse("-i converts and '!' launches; give one of them")
    if args.ssh and not command:
        refuse("--ssh needs a command after '!'")
    if args.strip_aliens and not args.target and (not command or args.ssh or args.collector == "ftrace"):
        refuse("--strip_aliens needs --target PID here")
    if args.memory:
        say("--memory: the program's ITT heap calls are always recorded; 'seactl report' sums them up")


def parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    if words:
        words[-1] = words[-1].removesuffix("\r")  # a script with Windows line ends
    split = next((i for i, word in enumerate(words) if word in ("!", "?", "%")), len(words))
    flags, separator, command = words[:split], words[split : split + 1], words[split + 1 :]
    if flags == ["install"]:
        refuse("'install' is not needed: sea_runtool is installed with seactl")
    if separator not in ([], ["!"]):
        refuse(f"'{separator[0]}' is not supported: for running processes, use 'seactl start --process GLOB'")
    if separator and not command:
        refuse("'!' needs a command after it")
    args = make_parser().parse_args(flags)
    check(args, command)
    default = os.path.join(tempfile.gettempdir(), "isea_collection")
    if not command:
        args.input = os.path.normpath(args.input or default)
        args.format = args.format or ["gt"]
    args.output = os.path.normpath(args.output or args.input or default)
    return args, command


def seactl(args: argparse.Namespace, *words: str) -> str:
    """Its messages are the user's. Only a failure's are worth showing where the level says so."""
    if args.verbose == "info":
        say(shlex.join(["seactl", *words]))
    result = subprocess.run([SEACTL, *words], capture_output=True, text=True, errors="surrogateescape")
    lines = result.stderr.splitlines(keepends=True)
    if result.returncode or args.verbose in ("warning", "info"):
        sys.stderr.writelines(line for line in lines if line.startswith("seactl:") or args.verbose == "info")
    if result.returncode:
        sys.exit(result.returncode)
    return result.stdout


def run_to_its_end(command: list[str], variables: dict[str, str], folder: str | None) -> tuple[int, int]:
    """Returns the pid and the status. An interrupt ends the command, and leaves us to convert what it did."""
    try:
        process = subprocess.Popen(command, env={**os.environ, **variables}, cwd=folder)
    except OSError as error:
        refuse(f"cannot run {error.filename}: {error.strerror}", 127 if isinstance(error, FileNotFoundError) else 126)
    earlier = {
        signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),  # the terminal tells the command itself
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number)),
    }
    status = process.wait()
    for number, handler in earlier.items():
        signal.signal(number, handler)
    return process.pid, status if status >= 0 else 128 - status


def variables_for(args: argparse.Namespace) -> dict[str, str]:
    words = shlex.split(seactl(args, "env"), comments=True)
    variables = dict(word.split("=", 1) for word in words if word.startswith("INTEL_") and "=" in word)
    variables["INTEL_SEA_SAVE_TO"] = os.path.abspath(args.output if args.single else os.path.join(args.output, "pid"))
    if args.ring:
        variables["INTEL_SEA_RING"] = str(args.ring)
    if args.stacks:
        variables["INTEL_SEA_FEATURES"] = (os.environ.get("INTEL_SEA_FEATURES", "") + " stacks").strip()
    if args.verbose == "info":
        variables["INTEL_SEA_VERBOSE"] = "1"
    own_filter = os.path.expanduser("~/.isea_domains.fltr")
    if "INTEL_SEA_FILTER" not in os.environ and os.path.exists(own_filter):
        variables["INTEL_SEA_FILTER"] = own_filter
    return variables


def captures_in(output: str) -> list[str]:
    return [os.path.join(output, name) for name in os.listdir(output) if re.fullmatch(r"pid-\d+|session\.seadb", name)]


def set_aside_earlier_captures(output: str) -> None:
    """SEAPI deleted the whole folder. These only must not be converted again."""
    if earlier := captures_in(output):
        aside = tempfile.mkdtemp(prefix="earlier.", dir=output)
        for path in earlier:
            shutil.move(path, aside)
        say(f"the capture that was in {output} is now in {aside}")


def record_command(args: argparse.Namespace, command: list[str]) -> tuple[list[str], dict[str, str]]:
    """For what only `seactl record` can do."""
    words = [SEACTL, "record", "-o", os.path.join(args.output, "session.seadb").replace("%", "%%")]
    words += ["--ring", f"{args.ring}s"] if args.ring else []
    words += ["--stacks"] if args.stacks else []
    words += ["--kernel"] if args.collector == "ftrace" else []
    words += ["--ssh", args.ssh] if args.ssh else []
    if args.ssh and args.bindir:
        if any(os.path.exists(os.path.join(args.bindir, name)) for name in ("seactl", "bin/seactl")):
            words += ["-b", args.bindir]
        else:
            say(f"-b {args.bindir} has no seactl, so it is not used")
    if args.dir:
        command = ["sh", "-c", 'cd "$0" && PATH=".:$PATH" exec "$@"', args.dir, *command]
    asking = {"SSH_ASKPASS": str(SELF), "SSH_ASKPASS_REQUIRE": "force", PASSWORD_VARIABLE: args.password}
    return [*words, "--", *command], asking if args.ssh and args.password else {}


def launch(args: argparse.Namespace, command: list[str]) -> int:
    """Sets the input for the conversion, and returns the command's status."""
    folder, is_direct = None, not args.ssh and args.collector != "ftrace"
    if is_direct:
        variables, folder = variables_for(args), args.dir
        if folder and os.path.isfile(os.path.join(folder, command[0])):
            command[0] = os.path.abspath(os.path.join(folder, command[0]))
    else:
        command, variables = record_command(args, command)
    if args.dry:
        print("\n".join(f"{name}={value}" for name, value in variables.items()) if is_direct else shlex.join(command))
        sys.exit(0)
    is_single = args.single and is_direct
    if not is_single:
        os.makedirs(args.output, exist_ok=True)
        set_aside_earlier_captures(args.output)
    pid, status = run_to_its_end(command, variables, folder)
    if args.ask_to_stop:
        print("Press Enter to stop.", file=sys.stderr)
        sys.stdin.readline()
    args.target = args.target or pid
    args.input = f"{args.output}-{pid}" if is_single else args.output
    if not (os.path.isdir(args.input) if is_single else captures_in(args.input)):
        if is_direct:
            say("nothing was recorded: check that the program or its libraries were built with ITT")
        sys.exit(status or 1)
    return status


def windows(args: argparse.Namespace, session: str) -> list[tuple[str, int | None, int | None]]:
    """For each result: what its name has after the output's, and its first and last nanosecond."""
    start, end = (int(text) if text.isdigit() else None for text in (args.limit or "").partition(":")[::2])
    if not args.cuts or "all" in args.cuts:
        return [("", start, end)]
    rows = seactl(
        args, "query", session, f"SELECT ts, hex(name) FROM instant WHERE domain = '{CUT_DOMAIN}' ORDER BY ts"
    )
    cuts = [(int(ts), os.fsdecode(bytes.fromhex(name))) for ts, name in (row.split("\t") for row in rows.splitlines())]
    found: list[tuple[str, int | None, int | None]] = []
    for wanted in args.cuts:
        firsts = [ts for ts, name in cuts if name == wanted]
        if not firsts:
            refuse(f"there is no cut '{wanted}'; there are: {', '.join(name for _, name in cuts) or 'none'}", 1)
        lasts = [ts - 1 for ts, name in cuts if ts > firsts[-1]][:1] + ([end] if end else [])
        found.append(("!" + wanted.replace("/", "_"), max(firsts[0], start or 0), min(lasts, default=None)))
    return found


def find_inputs(path: str) -> list[str]:
    """What was given as INTEL_SEA_SAVE_TO stands for the folders of its processes."""
    return [path] if os.path.exists(path) else sorted(glob.glob(glob.escape(path) + "-[0-9]*")) or [path]


def convert(args: argparse.Namespace, session: str) -> None:
    inputs = find_inputs(args.input)
    seactl(args, "import", "-o", session, "--", *inputs, *args.trace)
    filters = ["--min-duration", f"{round(args.min_dur * 1000)}ns"] if round(args.min_dur * 1000) > 0 else []
    filters += ["--no-args"] if args.remove_args else []
    filters += ["--complete-only"] if args.no_left_overs else []
    is_stripped = args.strip_aliens and not args.system_wide and (args.limit or "").lower() != "none"
    everyone = [("", ["--pid", str(args.target)] if is_stripped else [])]
    # As in SEAPI, a folder of processes gives a file for each, but for the timeline.
    names = sorted(os.listdir(args.input)) if os.path.isdir(args.input) else []
    pids = seactl(args, "query", session, "SELECT DISTINCT pid FROM process").split()
    each = [(f".{name}", ["--pid", name[4:]]) for name in names if name.startswith("pid-") and name[4:] in pids]
    each = [pair for pair in each if not is_stripped or pair[1] == everyone[0][1]]
    os.makedirs(os.path.dirname(args.output) or ".", exist_ok=True)
    for cut, start, end in windows(args, session):
        window = [word for flag, ts in (("--from", start), ("--to", end)) if ts for word in (flag, f"@{ts}")]
        for name in args.format:
            our_name, extension = FORMATS[name]
            for process, selection in each if each and name != "gt" else everyone:
                path = os.path.abspath(args.output + process + cut + extension)
                if any(os.path.exists(path) and os.path.samefile(path, given) for given in inputs + args.trace):
                    refuse(f"{path} is an input; choose another name with -o", 1)
                seactl(args, "export", session, "-f", our_name, "-o", path, *window, *selection, *filters)
                print(path)


def answer_ssh(prompt: str) -> int:
    """As SSH_ASKPASS. Whether to trust a new host is not ours to say."""
    if "(yes/no" in prompt:
        say("ssh does not know this host's key; connect to it once with ssh")
        return 1
    sys.stdout.buffer.write(os.fsencode(os.environ[PASSWORD_VARIABLE]) + b"\n")
    return 0


def main() -> int:
    if PASSWORD_VARIABLE in os.environ and os.environ.get("SSH_ASKPASS") == str(SELF) and len(sys.argv) == 2:
        return answer_ssh(sys.argv[1])
    args, command = parse(sys.argv[1:])
    status = launch(args, command) if command else 0
    with tempfile.TemporaryDirectory(prefix="sea_runtool-") as folder:
        session = os.path.join(folder, os.path.basename(os.path.abspath(args.output)) + ".seadb")
        if args.format:
            convert(args, session)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as failure:
        refuse(f"{failure.filename}: {failure.strerror}", 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
