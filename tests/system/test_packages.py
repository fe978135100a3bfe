"""What is installed beside the programs: units, manuals, completion and files for other builds."""

import re
import shutil
import subprocess

import pytest
from harness import TESTS, Session, missing

pytestmark = pytest.mark.unsanitized

COMPLETE_IN_BASH = """
. /usr/share/bash-completion/bash_completion; . "$1"
COMP_LINE=$2 COMP_POINT=${#2}; read -ra COMP_WORDS <<<"$2"; [[ $2 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _seactl; echo "${COMPREPLY[@]}"
"""
# zsh completes only at a terminal. The line is then run, with the programs' names made to print it.
COMPLETE_IN_ZSH = """
zmodload zsh/zpty; zpty shell zsh -f
zpty -w shell "fpath+=$1; autoload compinit; compinit -u -D; done_with() { print \\"<<\\$BUFFER>>\\"; exit }"
zpty -w shell "zle -N done_with; bindkey '^T' done_with; print RE''ADY"
zpty -r shell seen '*READY*'; zpty -w -n shell "$2"$'\\t\\C-t'; zpty -r shell seen '*<<sea*>>*'; print -r -- $seen
"""
COMPLETIONS = {
    "seactl doc": "doctor",
    "seactl start --buffer": "--buffer-size",
    "seactl start --overflow w": "wait",
    "seactl export -f sead": "seadb",
    "seactl record -f ppr": "pprof",
    "seactl stop dem": "demo",
    "seactl export dem": "demo",
    "seactl export -o seatraced.c": "seatraced.conf",
    "seatraced --state": "--state-dir",
}


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(program)


@pytest.fixture(scope="module")
def unpacked(request, tmp_path_factory):
    """The tarball's contents."""
    need("dpkg-shlibdeps", "file")
    out = tmp_path_factory.mktemp("packages")
    script = TESTS.parent / "packaging/make_packages.sh"
    subprocess.run([script, request.config.getoption("--build"), out], check=True)
    (tarball,) = out.glob("*.tar.gz")
    subprocess.run(["tar", "-C", out, "--strip-components=1", "-xf", tarball], check=True)
    return out


def test_the_units_name_the_installed_daemon(request, sea):
    need("systemd-analyze")
    prefix = sea.folder / "100% odd"
    sea.run("cmake", "--install", request.config.getoption("--build").resolve(), "--prefix", prefix.name)
    for manager in ("system", "user"):
        units = prefix / "lib/systemd" / manager
        assert f'ExecStart="{sea.folder}/100%% odd/bin/seatraced"\n' in (units / "seatraced.service").read_text()
        verify = ["systemd-analyze", f"--{manager}", "verify", "--man=no", *units.iterdir()]
        assert "seatraced" not in sea.run(*verify, env={"XDG_RUNTIME_DIR": str(sea.folder)}).stderr
    sea.run("systemd-analyze", "security", "--offline=yes", "--threshold=30", units.parent / "system/seatraced.service")


def test_the_tarball_works_from_any_folder(sea, unpacked):
    said = sea.run(unpacked / "bin/seactl", "record", "--sample=off", "-o", "out.json", "--", sea.program("basic"), "count", 3).stderr
    assert said.startswith("6 events, 0 lost")
    assert "ExecStart=/usr/local/bin/seatraced\n" in (unpacked / "lib/systemd/system/seatraced.service").read_text()


def test_the_packaged_docs_have_all_that_they_link_to(unpacked):
    folder = unpacked / "share/doc/seatrace"
    links = [(page, *link.partition("#")[::2]) for page in folder.rglob("*.md")
             for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text())]
    assert len(links) > 50 and "uthash" in (folder / "copyright").read_text()
    assert [name for page, name, _ in links if not (page.parent / name).exists()] == []


def test_each_command_has_a_manual_with_all_its_options(sea, unpacked):
    need("groff")
    commands = set(re.findall(r"(?m)^  (\w+)  ", sea.seactl("--help").stdout))
    assert {"start", "export", "doctor"} < commands
    pages = {f"man1/seactl-{name}.1": ["seactl", name] for name in commands}
    pages |= {"man1/seactl.1": ["seactl"], "man8/seatraced.8": ["seatraced"], "man5/seatraced.conf.5": None}
    for page, command in pages.items():
        shown = sea.run("groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=200n", unpacked / "share/man" / page)
        options = re.findall(r"--[\w-]+", sea.run(*command, "--help").stdout) if command else ["[retention]"]
        assert shown.stderr == "" and all(option in shown.stdout for option in options), page


def test_bash_and_zsh_complete(sea, daemon, unpacked):
    need("zsh")
    sea.start("demo")
    for typed, wanted in COMPLETIONS.items():
        in_bash = sea.run("bash", "-c", COMPLETE_IN_BASH, "-", unpacked / "share/bash-completion/completions/seactl", typed)
        assert in_bash.stdout.split() == [wanted], typed
        in_zsh = sea.run("zsh", "-fc", COMPLETE_IN_ZSH, "-", unpacked / "share/zsh/site-functions", typed)
        assert f"<<{typed.rpartition(' ')[0]} {wanted}" in in_zsh.stdout, typed


def test_other_builds_find_the_collector(sea):
    (sea.folder / "main.c").write_text("int Initialize(void);\nint (*volatile used)(void) = Initialize;\nint main(void) {}")
    (sea.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(Seatrace 0.1 REQUIRED)\n"
        "add_executable(user main.c)\ntarget_link_libraries(user Seatrace::seatrace)\n"
    )
    sea.run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={sea.prefix}")
    sea.run("cmake", "--build", "build")
    sea.run("build/user")
    paths = {"PKG_CONFIG_PATH": f"{sea.prefix}/lib/pkgconfig"}
    sea.run("sh", "-c", "cc main.c $(pkg-config --cflags --libs seatrace) && ./a.out", env=paths)


def test_cmake_fetches_the_collector_from_a_git_url(sea):
    if not (TESTS.parent / ".git").exists():
        pytest.skip("needs a git clone")
    (sea.folder / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    commit = sea.run("git", "-C", TESTS, "rev-parse", "HEAD").stdout.strip()
    (sea.folder / "main.c").write_text('#include <seatrace.h>\nint main(void) { SEA_SCOPE("fetched"); }')
    (sea.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\ninclude(FetchContent)\n"
        f"FetchContent_Declare(Seatrace GIT_REPOSITORY {TESTS.parent} GIT_TAG {commit})\nFetchContent_MakeAvailable(Seatrace)\n"
        "add_executable(user main.c)\ntarget_link_libraries(user Seatrace::seatrace)\n"
    )
    sea.run("cmake", "-G", "Ninja", "-B", "build", "-DSEATRACE_COLLECTOR_ONLY=ON")
    sea.run("cmake", "--build", "build", "--target", "user")
    sea.seactl("record", "--sample=off", "-o", "out.seadb", "--", "build/user")
    assert Session(sea, "out.seadb").column("SELECT name FROM slice") == ["fetched"]
