"""Boots Debian's arm64 kernel in QEMU, with the packages that our .deb depends on and an ssh server."""

import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SYSROOT = Path(os.environ["SEATRACE_SYSROOT"])
HOST, BUILD = ROOT / "build/release/stage", ROOT / "build/arm64"
WORK = BUILD / "guest"
TOOLS = "busybox-static dash dpkg libc-bin perl-base usr-is-merged dropbear-bin python3-minimal musl".split()
MODULES = "virtio_ring virtio virtio_mmio failover net_failover virtio_net".split()  # each after those that it needs
TIMEOUT = 600


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, timeout=TIMEOUT, **options).stdout


def package(pattern):
    (path,) = (BUILD / "packages").glob(pattern)
    return path


def unpack_system():
    """Of alternatives it takes the second, which is not all of systemd."""
    depends = re.sub(r"\(.*?\)", "", run("dpkg-deb", "-f", package("*.deb"), "Depends", text=True))
    system = SYSROOT.with_name("arm64-guest")
    run(ROOT / "cmake/linux/sysroot.sh", "arm64", system, *TOOLS, *(each.split("|")[:2][-1].strip() for each in depends.split(",")))
    return system


def compile_programs(folder):
    libraries, itt = WORK / "tarball/lib", SYSROOT.with_name("itt")
    annotated = ["-O1", "-g", ROOT / "tests/system/platforms/annotated.c", f"-I{ROOT}", "-lseatrace"]
    cross = ["aarch64-linux-gnu-gcc", *annotated, f"-L{libraries}", "-fomit-frame-pointer"]
    run(*cross, "-o", folder / "shared")
    run(*cross, "-static", "-o", folder / "static")
    run(*cross, "-mbranch-protection=pac-ret+leaf", "-o", folder / "signed")
    with_itt = ["aarch64-linux-gnu-gcc", "-w", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{itt}/include", "-mno-outline-atomics",
                ROOT / "tests/system/producers/basic.c", itt / "source/ittnotify_static.c"]  # fmt: skip
    run(*with_itt, "-o", folder / "itt-glibc")
    run(*with_itt, f"-specs={BUILD}/client/collector/musl-gcc.specs", "-idirafter/usr/aarch64-linux-gnu/include", "-o", folder / "itt-musl")
    run("gcc", *annotated, f"-L{HOST}/lib", "-static", "-o", WORK / "x86")
    run(HOST / "bin/seactl", "record", "-q", "-o", folder / "x86.seadb", "--sample=off", "--", WORK / "x86")


def make_initramfs():
    own = WORK / "root"
    for folder in (own / "etc", own / "root/.ssh", own / "modules", WORK / "tarball"):
        folder.mkdir(0o755, parents=True)
    run("tar", "-xf", package("*.tar.gz"), "-C", WORK / "tarball", "--strip-components=1")
    shutil.copy(Path(__file__).with_name("init.sh"), own / "init")
    (own / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", WORK / "key")
    shutil.copy(WORK / "key.pub", own / "root/.ssh/authorized_keys")
    modules = {path.stem: path for path in SYSROOT.glob("lib/modules/**/*.ko")}
    for place, name in enumerate(name for name in MODULES if name in modules):  # the others are built in
        shutil.copy(modules[name], own / f"modules/{place}.ko")
    shutil.copytree(BUILD / "small", own / "small", symlinks=True)
    shutil.copy(package("*.deb"), own / "root/seatrace.deb")
    compile_programs(own / "root")
    run("chmod", "-R", "go-w", own)
    archive = "find . -path ./usr/share/doc -prune -o -name gconv -prune -o -print | cpio --quiet -o -H newc -R 0:0"
    (WORK / "initramfs").write_bytes(b"".join(run("sh", "-c", archive, cwd=tree) for tree in (unpack_system(), own)))


def reach_by_ssh(port):
    """The host "guest" then leads to it, for the `ssh` that is first in the path."""
    (WORK / "config").write_text(f"HostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {WORK}/key\nIdentitiesOnly yes\n"
                                 f"UserKnownHostsFile {WORK}/known_hosts\nStrictHostKeyChecking accept-new\nLogLevel error\n")  # fmt: skip
    (WORK / "bin").mkdir()
    (WORK / "bin/ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {WORK}/config "$@"\n')
    (WORK / "bin/ssh").chmod(0o755)
    os.environ["PATH"] = f"{WORK}/bin:{os.environ['PATH']}"


@pytest.fixture(scope="session")
def bare_guest():
    """Runs a shell command there, in the folder of the test programs, and gives its output."""
    shutil.rmtree(WORK, ignore_errors=True)
    make_initramfs()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    reach_by_ssh(port)
    (console := WORK / "console").touch()
    # QEMU's own algorithm for pointer authentication is much quicker to emulate than Arm's.
    # With -icount, a busy guest's clock counts its instructions, so the host's load costs it no samples.
    qemu = subprocess.Popen([
        "qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-icount", "shift=1", "-m", "1024", "-nodefaults",
        "-display", "none", "-no-reboot", "-serial", f"file:{console}", "-device", "virtio-net-device,netdev=net",
        "-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22", "-kernel", *SYSROOT.glob("boot/vmlinuz-*"),
        "-initrd", WORK / "initramfs", "-append", "console=ttyAMA0 loglevel=1 panic=-1 mitigations=off norandmaps"])  # fmt: skip
    try:
        deadline = time.monotonic() + TIMEOUT
        while b"READY" not in console.read_bytes():
            assert qemu.poll() is None and time.monotonic() < deadline, console.read_text(errors="replace")[-2000:]
            time.sleep(0.1)
        yield lambda command, text=True: run("ssh", "guest", command, stdin=subprocess.DEVNULL, text=text)
    finally:
        qemu.kill()
        qemu.wait()


@pytest.fixture(scope="session")
def guest(bare_guest):
    """The same, once the .deb is installed."""
    bare_guest("dpkg -i seatrace.deb")
    return bare_guest
