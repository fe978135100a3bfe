"""Manual pages."""

import re
from itertools import groupby

from helptext import Command, Option


def escape(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti"), ("^", r"\(ha")):
        text = text.replace(plain, escaped)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def literal(text: str) -> str:
    return f".EX\n{escape(text)}\n.EE"


def prose(text: str) -> str:
    """Indented lines keep their shape."""
    blocks = []
    for paragraph in text.split("\n\n"):
        for is_indented, lines in groupby(paragraph.split("\n"), lambda line: line.startswith(" ")):
            block = "\n".join(lines)
            blocks.append(".PP\n" + (literal(block) if is_indented else escape(block)))
    return "\n".join(blocks).removeprefix(".PP\n")


def definitions(rows: list[tuple[str, str]]) -> str:
    return "\n".join(f".TP\n\\fB{escape(term)}\\fR\n{escape(text)}" for term, text in rows)


def option_row(option: Option) -> tuple[str, str]:
    value = f"[={option.value}]" if option.value_is_optional else f" {option.value}" if option.value else ""
    return ", ".join(reversed(option.spellings)) + value, option.help


def page(name: str, section: int, version: str, summary: str, parts: dict[str, str], see_also: list[str]) -> str:
    parts = {"NAME": f"{escape(name)} \\- {escape(summary)}", **parts, "SEE ALSO": escape(", ".join(see_also))}
    heading = f'.TH {escape(name.upper())} {section} "" "Seatrace {version}"\n.nh\n.ad l\n'
    return heading + "".join(f".SH {title}\n{body}\n" for title, body in parts.items())


def command_parts(command: Command) -> dict[str, str]:
    groups = [f".SS {heading}\n" + definitions([option_row(option) for option in options])
              for heading, options in groupby(command.options, lambda option: option.heading)]
    return {
        "SYNOPSIS": "\n.br\n".join(escape(line.strip()) for line in command.usage.split("\n")),
        "DESCRIPTION": prose(command.details),
        "OPTIONS": "\n".join(groups).removeprefix(".SS Options\n"),
    }
