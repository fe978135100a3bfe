"""Reads what the programs say about themselves, so that the manuals and the completions cannot fall behind."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

OPTION = re.compile(r"  (?:-(\w), |    )--([\w-]+)(?:\[=(\S+)\]| (\S+))?  +(.*)")


@dataclass
class Option:
    letter: str | None
    name: str
    value: str | None
    value_is_optional: bool
    help: str
    heading: str
    choices: list[str] = field(default_factory=list)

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
    emulator = os.environ.get("EMULATOR", "").split()  # for the programs of another processor
    return subprocess.run([*emulator, *command], check=True, capture_output=True, text=True).stdout


def parse_option(line: str, heading: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"not an option: {line!r}")
    letter, name, optional, required, text = match.groups()
    value = optional or required
    listed = re.match(r"(\w+(?:, \w+)+ or \w+)(?: \(|$)", text)
    choices = listed[1] if listed else value if value and value.islower() and "|" in value else ""
    return Option(letter, name, value, bool(optional), text, heading, re.findall(r"[\w-]+", choices.replace(" or ", " ")))


def parse_help(name: str, summary: str, text: str) -> Command:
    usage, _, rest = text.removeprefix("Usage: ").partition("\n\n")
    details, _, table = rest.rpartition("\n\nOptions:\n")
    groups = [group.splitlines() for group in re.sub(r"\n {8,}", " ", "Options:\n" + table).split("\n\n")]
    options = [parse_option(line, heading[:-1]) for heading, *lines in groups for line in lines]
    return Command(name, summary, usage, details, options)


def add_formats(commands: list[Command]) -> None:
    """`export` lists them in a table, to which other commands refer."""
    export = next(command for command in commands if command.name == "export")
    formats = re.findall(r"(?m)^  (\w+) +\.", export.details)
    for command in commands:
        for option in command.options:
            if option.value == "FORMAT" and (command is export or "seactl export" in option.help):
                option.choices = formats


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
    add_formats([command for group in groups.values() for command in group])
    return "\n\n".join(prose), groups
