#!/usr/bin/env python3
"""Measures Seatrace against its targets. Exits with 1 if a target is missed or a measurement fails."""

import argparse
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import groups
from figures import Figure, format_table
from machine import describe_hardware
from processes import BenchError
from programs import Programs

# Each module in groups/ has a measure().
GROUPS: dict[str, Callable[[Programs], list[Figure]]] = {
    module.name: import_module(f"groups.{module.name}").measure for module in iter_modules(groups.__path__)
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="where Seatrace is installed")
    parser.add_argument("--workloads", type=Path, required=True, help="the build's bench directory")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="the groups to measure")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    programs = Programs(arguments.prefix.resolve(), arguments.workloads.resolve())
    hardware = describe_hardware()
    figures: list[Figure] = []
    failed_groups = []
    for group in arguments.only:
        print(f"measuring: {group}", file=sys.stderr)
        try:
            figures += GROUPS[group](programs)
        except (BenchError, OSError) as error:
            print(f"{group} failed: {error}", file=sys.stderr)
            failed_groups.append(group)

    print(f"{format_table(figures)}\n\nHardware: {hardware}")
    if failed_groups:
        print(f"NOT MEASURED: {', '.join(failed_groups)}")
    return 1 if failed_groups or any(figure.missed for figure in figures) else 0


if __name__ == "__main__":
    sys.exit(main())
