"""The arm64 package and the smallest build, on Debian's arm64 kernel in QEMU. `./dev test arm64` builds and runs this."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SYSROOT = Path(os.environ["SEATRACE_SYSROOT"])
HOST, SMALL = BUILD / "release/stage", BUILD / "arm64/small"
EVENTS = "child\t1\nconstructor\t1\nwork\t15000\n"


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, **options).stdout


def seactl(*arguments):
    return run(HOST / "bin/seactl", *arguments, text=True)


def needed_by(path):
    return re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path, text=True))


def add_libraries(root, path):
    for name in needed_by(path):
        found = next(SYSROOT.glob(f"lib/aarch64-linux-gnu/{name}"), None) or next(SYSROOT.glob(f"usr/lib/aarch64-linux-gnu/{name}"), None)
        if found and not (root / "lib" / name).exists():
            add_libraries(root, shutil.copy(found, root / "lib"))


def make_root(root, unpacked):
    for folder in ("bin", "etc", "in", "lib"):
        (root / folder).mkdir()
    shutil.copy(SYSROOT / "bin/busybox", root / "bin")
    shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
    (root / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    shutil.copytree(SMALL, root / "small", symlinks=True)
    run("dpkg-deb", "-x", *(BUILD / "arm64/packages").glob("seatrace_*_arm64.deb"), unpacked)
    shutil.copytree(unpacked, root, symlinks=True, dirs_exist_ok=True)

    source = ["-O1", "-g", ROOT / "tests/system/platforms/annotated.c", f"-I{ROOT}", "-lseatrace"]
    cross = ["aarch64-linux-gnu-gcc", *source, f"-L{unpacked}/usr/lib", "-fomit-frame-pointer"]
    run(*cross, "-o", root / "in/shared")
    run(*cross, "-static", "-o", root / "in/static")
    run(*cross, "-mbranch-protection=pac-ret+leaf", "-o", root / "in/signed")
    run("gcc", *source, f"-L{HOST}/lib", "-static", "-o", unpacked / "x86")
    seactl("record", "-o", root / "in/x86.seadb", "--sample=off", "--", unpacked / "x86")
    for program in [root / "usr/bin/seactl", root / "usr/bin/seatraced", *root.glob("usr/libexec/seatrace/*")]:
        add_libraries(root, program)


@pytest.fixture(scope="module")
def out():
    """The guest's folder /out."""
    work = BUILD / "arm64/guest"
    shutil.rmtree(work, ignore_errors=True)
    (root := work / "root").mkdir(parents=True)
    make_root(root, work / "unpacked")
    (work / "initramfs").write_bytes(run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0", cwd=root))
    # QEMU's own algorithm for pointer authentication is much quicker to emulate than Arm's.
    run("qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-m", 768, "-nodefaults", "-display", "none",
        "-no-reboot", "-serial", f"file:{work}/console", "-kernel", *SYSROOT.glob("boot/vmlinuz-*"), "-initrd", work / "initramfs",
        "-append", "console=ttyAMA0 loglevel=1 panic=-1 mitigations=off norandmaps", timeout=900)  # fmt: skip
    console = (work / "console").read_text(errors="replace")
    archive = re.search(r"^BEGIN$(.*)^END$", console, re.M | re.S)
    assert archive, console[-2000:]
    tarfile.open(fileobj=io.BytesIO(base64.b64decode(archive[1]))).extractall(work / "out")
    return work / "out"


def output_of(out, step):
    assert (out / f"{step}.status").read_text() == "0\n", (out / f"{step}.err").read_text()
    return (out / f"{step}.out").read_text()


def query(out, step, sql):
    output_of(out, step)
    return seactl("query", out / f"{step}.seadb", sql)


@pytest.mark.parametrize("step", ["shared", "static", "kernel", "signed", "small"])
def test_every_event_is_recorded(out, step):
    names = "SELECT name FROM slice UNION ALL SELECT name FROM instant"
    assert query(out, step, f"SELECT name, count(*) FROM ({names}) GROUP BY name ORDER BY name") == EVENTS
    assert query(out, step, "SELECT count(*) FROM loss") == "0\n"


def test_the_kernel_has_each_worker_running_within_a_task(out):
    both = "slice s JOIN sched r ON r.utid = s.utid AND s.ts BETWEEN r.ts AND r.ts + r.dur"
    assert query(out, "kernel", f"SELECT count(DISTINCT s.utid), count(DISTINCT s.id) FROM {both}") == "3\t15000\n"


@pytest.mark.parametrize("step", ["sampled", "signed"])
def test_samples_are_unwound_without_frame_pointers(out, step):
    assert " paca " in (out / "cpuinfo").read_text()
    names = "SELECT group_concat(name, ' ') FROM (SELECT name FROM stack JOIN symbol ON symbol.id = symbol_id WHERE stack.id = stack_id ORDER BY depth)"
    stacks = query(out, step, f"SELECT ({names}) FROM sample").splitlines()
    in_leaf = [stack for stack in stacks if stack.startswith("leaf")]
    # The guest's clock runs on while a loaded host holds it up, and its timer then fires once for many periods.
    assert len(in_leaf) >= 10 and all(stack.startswith("leaf middle outer main") for stack in in_leaf), set(stacks)


@pytest.mark.parametrize("name", ["x86.seadb", "signed.seadb"])
def test_a_session_reads_the_same_on_both_processors(out, name):
    path = out / name if name == "signed.seadb" else out.parent / "root/in" / name
    assert json.loads(output_of(out, f"report-{name}")) == json.loads(seactl("report", path, "--json"))
    events = json.loads(output_of(out, f"export-{name}"))["traceEvents"]
    assert len(events) > 15000 and events == json.loads(seactl("export", path, "--format", "json", "-o", "-"))["traceEvents"]


def test_the_smallest_build_leaves_its_parts_out(out):
    libraries = " ".join(needed_by(SMALL / "bin/seatraced") + needed_by(SMALL / "bin/seactl"))
    assert "libsqlite3" in libraries and not re.search("libsystemd|libevent", libraries)
    assert [path for pattern in ("*.service", "seatrace-symbolize", "libseatrace-heap.so") for path in SMALL.rglob(pattern)] == []
    assert "built without the viewer" in (out / "view.err").read_text()
    print("\nseatraced has", (SMALL / "bin/seatraced").stat().st_size, "bytes")
    for state in ("idle", "recording"):
        print(state, *re.findall(r"(?:VmHWM|RssAnon):.*", (out / state).read_text()))


def test_the_package_names_its_processor_and_its_libraries():
    fields = run("dpkg-deb", "-f", *(BUILD / "arm64/packages").glob("seatrace_*_arm64.deb"), text=True)
    assert "Architecture: arm64\n" in fields and re.search(r"libc6 \(>= .*libsqlite3-0 \(>= ", fields)
