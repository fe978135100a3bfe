#!/usr/bin/env python3
"""Measures Seatrace against its targets. Exits with 1 if a target is missed or a measurement fails."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import groups
from figures import Figure
from machine import describe_hardware
from page import write_page
from processes import BenchError
from programs import Programs
from saved import Measurement, save
from tables import HEADLINE, format_tables

# Each module in groups/ has a measure().
GROUPS: dict[str, Callable[[Programs], list[Figure]]] = {
    module.name: import_module(f"groups.{module.name}").measure for module in iter_modules(groups.__path__)
}
# These take long, and are measured only by name.
OPTIONAL = [name for name in GROUPS if hasattr(import_module(f"groups.{name}"), "IS_OPTIONAL")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="where Seatrace is installed")
    parser.add_argument("--workloads", type=Path, required=True, help="the build's bench directory")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=["headline", *GROUPS],
        default=["headline", *(name for name in GROUPS if name not in OPTIONAL)],
        help=f"the groups to measure; headline stands for {', '.join(HEADLINE)}",
    )
    parser.add_argument(
        "--page",
        action="store_true",
        help="measure nothing, and write each group's last figures into docs/performance.md and its chart",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    # So that the daemons and their files go too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    programs = Programs(arguments.prefix.resolve(), arguments.workloads.resolve())
    saved = programs.workloads / "figures"
    if arguments.page:
        return 0 if write_page(saved) else 1
    hardware, first_load = describe_hardware(), os.getloadavg()[0]
    chosen = [group for name in arguments.only for group in (HEADLINE if name == "headline" else [name])]
    figures: dict[str, list[Figure]] = {}
    failed_groups = []
    for group in dict.fromkeys(chosen):
        print(f"measuring: {group}", end="", file=sys.stderr, flush=True)
        start = time.monotonic()
        try:
            figures[group] = GROUPS[group](programs)
            seconds = round(time.monotonic() - start)
            print(f", {seconds} s", file=sys.stderr)
            save(saved, group, Measurement(hardware, seconds, figures[group]))
        except (BenchError, OSError) as error:
            print(f"\n{group} failed: {error}", file=sys.stderr)
            failed_groups.append(group)

    report = f"{format_tables(figures)}\n\nHardware: {hardware}, load average {first_load:.2f} at the start\n"
    if failed_groups:
        report += f"NOT MEASURED: {', '.join(failed_groups)}\n"
    print(report, end="")
    print(f"Each group's figures are saved in {saved}", file=sys.stderr)
    return 1 if failed_groups or any(figure.missed for group in figures.values() for figure in group) else 0


if __name__ == "__main__":
    sys.exit(main())
