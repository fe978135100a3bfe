"""Usage: generate.py PREFIX. Adds manual pages and shell completion to the installation there."""

import sys
from pathlib import Path

import completion
import roff
from helptext import Command, output_of, parse_help, read_seactl

HERE = Path(__file__).parent
ENVIRONMENT = [
    ("SEATRACE_SOCKET", "The daemon's socket. Without it, $XDG_RUNTIME_DIR/seatrace/socket, else /run/seatrace/socket."),
    ("SEATRACE_DEBUG", "Set for a traced program, makes its collector say on standard error how it fares."),
]
SETTINGS_INTRO = """seatraced reads /etc/seatrace/seatraced.conf when it runs as root or as the system service, and \
~/.config/seatrace/seatraced.conf for other users. SIGHUP makes it read the file again, and 'seatraced --check' names \
the first wrong line."""


def manual_pages(prefix: Path, about: str, groups: dict[str, list[Command]], daemon: Command) -> dict[str, str]:
    version = output_of(prefix / "bin/seactl", "--version").split()[1]
    pages = {}

    def add(name: str, section: int, summary: str, parts: dict[str, str], see_also: list[str]) -> None:
        pages[f"man/man{section}/{name}.{section}"] = roff.page(name, section, version, summary, parts, see_also)

    listing = []
    for title, commands in groups.items():
        listing += [f".SS {title}", roff.definitions([(f"seactl-{each.name}(1)", each.summary) for each in commands])]
        for each in commands:
            add(f"seactl-{each.name}", 1, each.summary, roff.command_parts(each), ["seactl(1)"])
    overview = {
        "SYNOPSIS": "seactl COMMAND [OPTIONS]",
        "DESCRIPTION": roff.prose(about),
        "COMMANDS": "\n".join(listing),
        "ENVIRONMENT": roff.definitions(ENVIRONMENT),
        "EXIT STATUS": "0 is success, 1 failure and 2 wrong usage.",
    }
    add("seactl", 1, "record, read and export traces", overview, ["seatraced(8)", "seatraced.conf(5)"])
    add("seatraced", 8, daemon.summary, roff.command_parts(daemon), ["seactl(1)", "seatraced.conf(5)"])
    sample = (prefix / "share/seatrace/seatraced.conf").read_text().strip()
    settings = {"DESCRIPTION": roff.prose(SETTINGS_INTRO), "SETTINGS": roff.literal(sample)}
    add("seatraced.conf", 5, "the settings of seatraced", settings, ["seatraced(8)", "seactl-start(1)"])
    return pages


def main() -> None:
    prefix = Path(sys.argv[1])
    about, groups = read_seactl(prefix / "bin/seactl")
    commands = [command for group in groups.values() for command in group]
    daemon = parse_help("seatraced", "the Seatrace tracing daemon", output_of(prefix / "bin/seatraced", "--help"))
    bash = completion.for_bash(commands, daemon) + (HERE / "completion.bash").read_text()
    files = {
        **manual_pages(prefix, about, groups, daemon),
        "bash-completion/completions/seactl": bash,
        "bash-completion/completions/seatraced": bash,
        "zsh/site-functions/_seactl": completion.for_zsh(commands, daemon) + (HERE / "completion.zsh").read_text(),
    }
    for name, text in files.items():
        path = prefix / "share" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
