"""Reads what the programs say about themselves, so that the manuals and the completions cannot fall behind."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(r"  (?:-(\w), |    )--([\w-]+)(?:\[=(\S+)\]| (\S+))?  +(.*)")


@dataclass
class Option:
    letter: str | None
    name: str
    value: str | None
    value_is_optional: bool
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"--{self.name}"] + ([f"-{self.letter}"] if self.letter else [])


@dataclass
class Command:
    name: str
    summary: str
    usage: str
    details: str
    options: list[Option]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def parse_option(line: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"not an option: {line!r}")
    letter, name, optional, required, text = match.groups()
    return Option(letter, name, optional or required, bool(optional), text)


def parse_help(name: str, summary: str, text: str) -> Command:
    usage, _, rest = text.removeprefix("Usage: ").partition("\n\n")
    details, _, table = rest.rpartition("\n\nOptions:\n")
    lines = re.sub(r"\n {8,}", " ", table).splitlines()
    return Command(name, summary, usage, details, [parse_option(line) for line in lines])


def read_seactl(program: Path) -> tuple[str, dict[str, list[Command]]]:
    """The rest of its own help, and its commands by the title that they stand under."""
    prose, groups = [], {}
    for paragraph in output_of(program, "--help").strip().split("\n\n")[1:]:
        title, *lines = paragraph.split("\n")
        if not title.endswith(":") or title.startswith("Example"):
            prose.append(paragraph)
            continue
        rows = [line.split(maxsplit=1) for line in lines]
        groups[title[:-1]] = [parse_help(name, text, output_of(program, name, "--help")) for name, text in rows]
    return "\n\n".join(prose), groups
