"""Usage: markdown.py PREFIX. Prints docs/reference/commands.md from the --help of the programs there."""

import sys
from itertools import groupby
from pathlib import Path

from helptext import Command, Option, output_of, parse_help, read_seactl
from roff import option_row

INTRO = """# Commands

This page is made from the programs' `--help` by `./dev docs`, as are the manual pages. A default is given in
parentheses. [Sessions and recording](recording.md) explains the values and the behaviour that commands share.
"""


def code(text: str) -> str:
    return f"```text\n{text}\n```\n"


def describe(title: str, command: Command, seen: dict[tuple[str, ...], tuple[str, str]]) -> str:
    """A group of options that an earlier command has too is only referred to."""
    def row(option: Option) -> str:
        return "  {:<26}  {}".format(*option_row(option))

    parts, references = [command.usage, command.details], []
    for heading, options in groupby(command.options, lambda option: option.heading):
        rows = tuple(row(option) for option in options if option.name != "help")
        if len(rows) > 2 and seen.setdefault(rows, (heading, title))[1] != title:
            references.append(seen[rows])
        elif rows:
            parts.append("\n".join((f"{heading}:", *rows)))
    text = f"### {title}\n\n" + code("\n\n".join(parts))
    for earlier, group in groupby(references, lambda reference: reference[1]):
        headings = ", ".join(f"*{heading}*" for heading, _ in group)
        text += f"\nIt also takes these options of [`{earlier}`](#{earlier.replace(' ', '-')}): {headings}.\n"
    return text


def main() -> None:
    programs = Path(sys.argv[1], "bin")
    _, groups = read_seactl(programs / "seactl")
    daemon = parse_help("seatraced", "", output_of(programs / "seatraced", "--help"))
    seen: dict[tuple[str, ...], tuple[str, str]] = {}
    print(INTRO)
    print("| command | what it does |\n|---|---|")
    for each in (command for commands in groups.values() for command in commands):
        print(f"| [`{each.name}`](#seactl-{each.name}) | {each.summary} |")
    for title, commands in groups.items():
        print(f"\n## {title}")
        for each in commands:
            print("\n" + describe(f"seactl {each.name}", each, seen), end="")
    print("\n## The daemon\n\n" + describe("seatraced", daemon, seen), end="")


if __name__ == "__main__":
    main()
