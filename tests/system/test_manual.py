"""The manual is true: its console blocks run and show what it says, its other commands exist, and its links lead somewhere."""

import re
import shutil
import sys

import pytest
from harness import TESTS, missing

pytestmark = pytest.mark.unsanitized
ROOT = TESTS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# As root, on any number of cores, and over shared memory and loopback only.
OPEN_MPI = {f"OMPI_{name}": value for name, value in {
    "ALLOW_RUN_AS_ROOT": "1", "ALLOW_RUN_AS_ROOT_CONFIRM": "1", "MCA_rmaps_base_oversubscribe": "1",
    "MCA_hwloc_base_binding_policy": "none", "MCA_pml": "ob1", "MCA_btl": "self,vader", "MCA_osc": "sm",
    "MCA_oob_tcp_if_include": "lo", "MCA_plm_rsh_agent": "false", "MCA_mpi_yield_when_idle": "1"}.items()}  # fmt: skip


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def steps(page):
    """Each command of the console blocks, with the lines that are shown as its output."""
    return [step.partition("\n")[::2] for block in blocks(page, "console") for step in re.split(r"(?m)^\$ ", block)[1:]]


def run_page(sea, page, columns=200):
    """In one shell, as a reader would type them. Returns the status and the output of each command."""
    shutil.copytree(ROOT / "examples", sea.folder / "examples")
    if re.search(r"(?m)^\$ seactl (start|top)", page.read_text()):
        sea.start_daemon()
    script = "exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null' EXIT\n"
    script += "".join(f'{command}\necho "<<status $?>>"\n' for command, _ in steps(page))
    (package,) = sea.prefix.glob("lib*/**/seatrace.pc")
    said = sea.run("bash", "-c", script, env={"COLUMNS": str(columns), "PKG_CONFIG_PATH": str(package.parent), **OPEN_MPI}).stdout
    return [(int(status), output) for output, status in re.findall(r"(?s)(.*?)<<status (\d+)>>\n", said)]


def lasting_words(shown):
    """Headings, names and verdicts. Numbers and warnings differ between runs, and libc's names between machines."""
    lines = [line for line in shown.splitlines() if "libc.so" not in line and not line.startswith("seactl:")]
    return set(re.findall(r"(?<![\w./-])[A-Za-z][A-Za-z_]{3,}(?![\w./-])", "\n".join(lines)))


@pytest.mark.root  # the pages show thread states, which need perf events
@pytest.mark.parametrize("page", [page for page in PAGES if steps(page)], ids=lambda page: page.stem)
def test_the_commands_give_what_the_page_shows(sea, page):
    if "$ mpicxx" in page.read_text() and not shutil.which("mpicxx"):
        missing("Open MPI")
    for (command, shown), (status, output) in zip(steps(page), run_page(sea, page), strict=True):
        assert status == 0, f"{command}\n{output}"
        assert {word for word in lasting_words(shown) if word not in output} == set(), f"{command}\n{output}"
        if command.endswith("echo $?"):
            assert output.split()[-1] == shown.split()[-1], command


def test_commands_that_need_root_or_a_cluster_have_real_options(sea):
    helps, checked = {}, 0
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).splitlines() + re.findall(r"`(seactl [^`]+)`", page.read_text()):
            for command, rest in re.findall(r"\bseactl (\w+)((?: (?!-- |[|#&>])[^ )]+)*)", line):
                if command not in helps:
                    helps[command] = sea.seactl(command, "--help").stdout
                for option in re.findall(r"(?<= )--?[a-z][\w-]*", rest):
                    assert re.search(rf"(?m)^ +(-\w, )?{option}[ ,\[]", helps[command]), (page.name, line)
                    checked += 1
    assert checked > 50


def test_links_lead_to_a_file_and_a_heading():
    links = [(page, *link.partition("#")[::2]) for page in PAGES for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text())]
    assert len(links) > 100
    broken = []
    for page, name, anchor in links:
        target = page.parent / (name or page.name)
        prose = re.sub(r"(?ms)^```.*?^```", "", target.read_text()) if anchor and target.exists() else ""
        anchors = {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in re.findall(r"(?m)^#+ (.*)", prose.lower())}
        if not target.exists() or anchor not in {"", *anchors}:
            broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
    reached = {(page.parent / name).resolve() for page, name, _ in links if page.name == "README.md"}
    assert [page.name for page in PAGES[1:] if page not in reached] == []


def test_the_source_names_only_pages_that_exist(sea):
    folders = [path for path in ROOT.iterdir() if path.name not in ("build", ".git", "docs")]
    named = sea.run("grep", "-rIohE", "--exclude-dir=node_modules", r"docs/[a-z/-]+\.md", *folders).stdout.split()
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_list_of_commands_is_what_help_says(sea):
    generated = sea.run(sys.executable, "-B", ROOT / "packaging/manuals/markdown.py", sea.prefix).stdout
    assert generated == (ROOT / "docs/reference/commands.md").read_text(), "run: ./dev docs"
