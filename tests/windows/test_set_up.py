"""run, env, enable, disable and doctor, and the package."""

import re
import shutil
import subprocess
import zipfile

import pytest
from harness import TESTS
from wine import windows_path

SERVICE = r"HKLM\SYSTEM\CurrentControlSet\Services\Spooler"


def test_run_gives_the_command_its_line_as_it_was_typed(sea):
    typed = f'"{windows_path(sea.program("show_line"))}"  "a b" c\\ "d\\"e" x="y z"   \'*\' ""'
    (sea.folder / "typed.bat").write_text(f'@seactl "run" -- {typed}\r\n')
    assert sea.run("cmd", "/c", "typed.bat").stdout == typed
    assert sea.seactl("run", sea.program("show_line"), "--heap", "é 跟").stdout.endswith(' --heap "é 跟"')


def test_run_passes_on_the_status_or_says_why_there_is_none(sea):
    sea.seactl("run", "--", "cmd", "/c", "exit 7", status=7)
    assert "cmd /c" in sea.seactl("run", "--", "absent", status=127).stderr


def test_env_sets_the_variables_in_cmd(sea):
    (sea.folder / "prepare.bat").write_text(sea.seactl("env", "--shell", "cmd").stdout + "set INTEL_LIBITT\n")
    shown = sea.run("cmd", "/q", "/c", "prepare.bat").stdout
    assert dict(line.split("=") for line in shown.splitlines() if line) == sea.collector_variables()


def query(sea, key):
    return sea.run("reg", "query", key).stdout


def test_enable_adds_to_a_services_variables_and_disable_takes_only_ours(sea):
    sea.run("reg", "add", SERVICE, "/f", "/v", "Environment", "/t", "REG_MULTI_SZ", "/d", "KEPT=1")
    before = query(sea, SERVICE)
    assert "there is no service Absent" in sea.refusal("enable", "Spooler", "Absent")
    assert query(sea, SERVICE) == before
    for _ in range(2):
        assert sea.seactl("enable", "Spooler").stdout == SERVICE + "\n"
    after = query(sea, SERVICE)
    assert "KEPT=1" in after and all(after.count("=".join(each)) == 1 for each in sea.collector_variables().items())
    sea.seactl("disable", "Spooler")
    assert query(sea, SERVICE) == before
    assert "was not enabled" in sea.seactl("disable", "Spooler").stderr


def test_enable_all_leaves_another_collector_alone(sea):
    key, name = r"HKCU\Environment", "INTEL_LIBITTNOTIFY64"
    before = query(sea, key)
    try:
        sea.run("reg", "add", key, "/f", "/v", name, "/d", r"C:\other.dll")
        assert "another collector" in sea.refusal("enable", "--all", "--user")
        sea.seactl("disable", "--all", "--user")
        sea.run("reg", "delete", key, "/f", "/v", name)  # which fails if it is gone
        sea.seactl("enable", "--all", "--user")
        assert sea.run("cmd", "/c", f"echo %{name}%").stdout.strip() == sea.collector_variables()[name]
    finally:
        sea.seactl("disable", "--all", "--user")
        after = query(sea, key)
        sea.run("reg", "delete", key, "/f", "/v", name, status=None)  # the registry outlasts the run
    assert after == before


def findings(sea, *subject, status):
    return {each["check"]: each for each in sea.json("doctor", *subject, status=status)}


def test_doctor_looks_for_the_daemon_and_for_itt(sea):
    found = findings(sea, sea.program("worker"), status=0)
    assert (found["daemon"]["verdict"], found["itt"]["verdict"]) == ("warning", "ok")
    sea.start_daemon()
    assert findings(sea, "cmd", status=1)["itt"]["verdict"] == "failure"
    assert "there is no process" in findings(sea, 123456, status=1)["process"]["text"]
    sea.launch("worker", 1).reach("waiting")
    (process,) = sea.json("status")["processes"]
    found = findings(sea, process["pid"], "--duration", "50ms", status=0)
    assert [found[check]["verdict"] for check in ("daemon", "itt", "collector", "connection")] == ["ok"] * 4
    assert "worker" in found["domains"]["text"]


@pytest.fixture(scope="module")
def unpacked(build, tmp_path_factory):
    out = tmp_path_factory.mktemp("zip") / "Program Files é$ 跟踪"
    subprocess.run([TESTS.parent / "packaging/make_zip.sh", build, out], check=True)
    (archive,) = out.glob("*.zip")
    zipfile.ZipFile(archive).extractall(out)
    return archive.with_suffix("")


def test_the_zip_has_all_that_a_user_needs(unpacked):
    names = {path.name for path in unpacked.rglob("*")}
    assert {"seactl.exe", "seatraced.exe", "seatrace.dll", "seatrace32.dll", "seatrace_sqlite.dll", "seatrace.h"} <= names
    assert {"seatrace.lib", "seatrace32.lib", "libseatrace.dll.a", "libseatrace32.dll.a"} <= names
    assert {"seatrace.wprp", "seatrace.wpaProfile", "windows.md", "libuv1.txt", "sqlite3.txt"} <= names


def test_the_programs_need_no_dll_but_those_of_windows(unpacked):
    system = {"advapi32", "bcrypt", "iphlpapi", "kernel32", "msvcrt", "netapi32", "ntdll", "psapi", "shell32", "user32"}
    for path in (unpacked / "bin").iterdir():
        listing = subprocess.run(["llvm-readobj", "--coff-imports", path], check=True, capture_output=True, text=True)
        needed = set(re.findall(r"name: (\S+)\.dll", listing.stdout.lower()))
        assert needed and needed <= system | {"api-ms-win-core-synch-l1-2-0", "tdh", "userenv", "ws2_32"}, path


def test_the_zip_works_from_any_folder(sea, unpacked):
    """The worker's code page lacks some of the folder's letters."""
    seactl = unpacked / "bin/seactl.exe"
    said = sea.run(seactl, "record", "-o", "out.json", "--", sea.program("worker"), 2, input="").stderr
    assert said.startswith("12 events, 0 lost")
    assert sea.run(seactl, "env", "--shell", "cmd").stdout.isascii()


def test_env_gives_powershell_any_letter_as_text(sea):
    sea.env["SEATRACE_SOCKET"] = f'{sea.folder.name} é$`"'
    sea.start_daemon()
    escaped = "".join(f"$([char]0x{ord(letter):04x})" for letter in 'é$`"')
    assert f'$env:SEATRACE_SOCKET = "{sea.folder.name} {escaped}"' in sea.seactl("env").stdout.splitlines()


def test_enable_warns_of_a_collector_that_users_could_replace(sea, wine):
    closed = shutil.copytree(sea.prefix / "bin", wine.folder / "drive_c/Program Files/Seatrace", dirs_exist_ok=True)
    try:
        assert "may write to" in sea.seactl("enable", "Spooler").stderr
        assert "may write to" not in sea.run(r"C:\Program Files\Seatrace\seactl.exe", "enable", "Spooler").stderr
    finally:
        sea.seactl("disable", "Spooler")
        shutil.rmtree(closed)


@pytest.mark.parametrize("library", ["libseatrace.dll.a", "seatrace.lib"])
def test_a_program_links_with_the_import_library(sea, linux, unpacked, library):
    (sea.folder / "user.c").write_text('#include <seatrace.h>\nint main(void) { sea_mark("linked"); }\n')
    linux.run("x86_64-w64-mingw32-gcc", "-I", unpacked / "include", "user.c", unpacked / "lib" / library, "-o", "user.exe")
    sea.seactl("record", "-o", "out.seadb", "--", ".\\user")
    assert sea.seactl("query", "out.seadb", "SELECT name FROM instant").stdout == "linked\n"


def test_the_check_of_the_seam_finds_a_stray_conditional(linux, folder):
    check = TESTS.parent / ".ci/check_seams.sh"
    for name in ("base/windows/os.c", "base/system.h", "client/include/seatrace.h"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("#ifdef _WIN32\n#endif\n")
    linux.run(check, folder)
    (folder / "base/map.c").write_text("#if defined(A) || \\\n    defined(__linux__)\n#endif\n")
    assert linux.run(check, folder, status=1).stdout.startswith("base/map.c:2:")
