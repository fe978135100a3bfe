"""Completion for bash and zsh: the tables that the hand-written halves beside this file work from."""

import re
import shlex

from helptext import Command, Option

KIND_BY_VALUE = {"FILE": "file", "PATH": "file", "DIR": "folder", "UNIT": "unit", "PID": "pid", "SESSION": "session"}


def value_kind(option: Option) -> str:
    """A word that both shells know, or the choices with bars between them."""
    return "|".join(option.choices) or KIND_BY_VALUE.get(option.value or "", "text")


def operand_kind(command: Command) -> str:
    words = set(re.findall(r"[A-Z]+", re.sub(r"\[-[^]]*\]", "", command.usage)))
    if "COMMAND" in words or "PROGRAM" in words:
        return "program"
    if "UNIT" in words:
        return "unit"
    if "NAME" in words and "SESSION" not in words:
        return "text" if command.name == "start" else "name"
    if "FILE" in words and "SESSION" not in words:
        return "file"
    return "session" if words - {"OPTIONS"} else "text"


def case_function(name: str, rows: list[tuple[str, str]]) -> str:
    branches = "".join(f"    {pattern}) {body} ;;\n" for pattern, body in rows)
    return f"{name}() {{\n    case $1 in\n{branches}    esac\n}}\n\n"


def echo(words: list[str]) -> str:
    return "printf '%s\\n' " + shlex.join(words)


def for_bash(commands: list[Command], daemon: Command) -> str:
    everything = [*commands, daemon]
    options = [(each.name, echo([f"--{option.name}" for option in each.options])) for each in everything]
    values = [
        ("|".join(f"{each.name}:{spelling}" for spelling in option.spellings), echo([value_kind(option)]))
        for each in everything
        for option in each.options
        if option.value and not option.value_is_optional
    ]
    return (
        case_function("_seactl_words", [("seactl", echo([each.name for each in commands])), *options])
        + case_function("_seactl_value_kind", values)
        + case_function("_seactl_operand_kind", [(each.name, echo([operand_kind(each)])) for each in commands])
    )


def zsh_action(kind: str) -> str:
    return f"({kind.replace('|', ' ')})" if "|" in kind else f"{{_seactl_complete {kind}}}"


def zsh_arguments(command: Command, operands: str) -> str:
    specs = []
    for option in command.options:
        text = re.sub(r"([][\\:])", r"\\\1", option.help)
        label = (option.value or "").replace(":", r"\:")
        for spelling in option.spellings:
            joint = "=-" if option.value_is_optional else "=" if spelling.startswith("--") else "+"
            value = f"{joint}[{text}]:{':' * option.value_is_optional}{label}:{zsh_action(value_kind(option))}"
            specs.append(f"*{spelling}{value}" if option.value else f"{spelling}[{text}]")
    specs.append("*::command:_normal" if "COMMAND" in command.usage else f"*:operand:{zsh_action(operands)}")
    return "_arguments -S " + " \\\n        ".join(shlex.quote(spec) for spec in specs)


def for_zsh(commands: list[Command], daemon: Command) -> str:
    rows = [(each.name, zsh_arguments(each, operand_kind(each))) for each in commands]
    rows.append((daemon.name, zsh_arguments(daemon, "text")))
    summaries = shlex.join(f"{each.name}:{each.summary}" for each in commands)
    return f"#compdef seactl seatraced\n\nlocal -a commands=({summaries})\n\n" + case_function("_seactl_options", rows)
