"""`enable`, `disable` and `env --container`. tests/service has them under a real systemd."""

import shlex

import pytest
from harness import wait_until

UNNAMED = {"SEATRACE_SOCKET": None}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_disable_removes_what_enable_wrote_and_nothing_else(sea):
    units = sea.folder / "root/etc/systemd/system"
    sea.seactl("enable", "--root", "root", "--heap", "web", "job@.service", env={**UNNAMED, "LD_PRELOAD": "libm.so.6",
               "ASAN_OPTIONS": "verify_asan_link_order=0"}, umask=0o077)
    assert files_in(units) == ["job@.service.d/50-seatrace.conf", "web.service.d/50-seatrace.conf"]
    drop_in = units / "web.service.d/50-seatrace.conf"
    lines = drop_in.read_text().splitlines()
    loader = next(sea.prefix.glob("lib/libseatrace-loader.so"), f"{sea.prefix}/lib/libseatrace.so")
    assert f'Environment="INTEL_LIBITTNOTIFY64={loader}"' in lines
    assert f'Environment="LD_PRELOAD={sea.prefix}/lib/libseatrace-preload-heap.so"' in lines
    assert "SEATRACE_SOCKET" not in drop_in.read_text() and drop_in.stat().st_mode & 0o777 == 0o644
    (units / "web.service.d/override.conf").touch()
    sea.seactl("disable", "--root", "root", "web.service", "job@")
    assert [path.name for path in units.rglob("*")] == ["web.service.d", "override.conf"]
    assert "web.service was not enabled" in sea.seactl("disable", "--root", "root", "web").stderr


def test_all_keeps_the_administrators_variables(sea):
    etc = sea.folder / "root/etc"
    etc.mkdir(parents=True)
    (etc / "environment").write_text("EDITOR=vi")
    for _ in range(2):
        sea.seactl("enable", "--all", "--root", "root")
    assert files_in(etc) == ["environment", "systemd/system/service.d/50-seatrace.conf"]
    enabled = (etc / "environment").read_text()
    assert enabled.count(f'\nSEATRACE_SOCKET="{sea.socket}"\n') == 1
    assert "until 'seactl disable --all'" in sea.seactl("disable", "--root", "root", "web").stderr
    (etc / "environment").write_text(enabled + "PAGER=less\n")
    sea.seactl("disable", "--all", "--root", "root")
    assert files_in(etc) == ["environment"] and (etc / "environment").read_text() == "EDITOR=vi\nPAGER=less\n"


def test_user_units_are_in_the_users_folder(sea):
    sea.seactl("enable", "--user", "web")
    assert files_in(sea.folder) == [".config/systemd/user/web.service.d/50-seatrace.conf"]


def test_a_slip_changes_nothing(sea):
    for name in ("../web", "web.timer", "", "web*", "a\nb"):
        assert "not the name of a service" in sea.refusal("enable", "--root", "root", "good", name, status=2)
    for arguments in ((), ("--all", "web"), ("--all", "--heap"), ("--now", "web")):
        sea.refusal("enable", "--root", "root", *arguments, status=2)
    assert "misread" in sea.refusal("enable", "--root", "root", "web", env={"SEATRACE_SOCKET": '/a"\nUser=b'})
    assert files_in(sea.folder) == []


def in_container(sea, options, *command):
    """Does with -v and -e what Docker would, in a root that shows the host's /usr and no other part of it."""
    root = sea.folder / "image"
    root.mkdir()
    words = shlex.split(options)
    pairs = list(zip(words[::2], words[1::2]))
    steps = [f"mount -t tmpfs none {root}", f"cd {root}", "mkdir usr proc", "mount --rbind /usr usr"]
    steps += ["ln -s usr/lib usr/lib64 .", "mount -t proc proc proc", f"cp {command[0]} program"]
    for source, target, mode in (value.split(":") for option, value in pairs if option == "-v"):
        source, target = shlex.quote(source), "." + target
        steps += [f"mkdir -p $(dirname {target})", f"if [ -d {source} ]; then mkdir {target}; else : >{target}; fi"]
        steps += [f"mount --bind -o {mode} {source} {target}"]
    variables = [value for option, value in pairs if option == "-e"]
    steps += [shlex.join(["exec", "env", "-i", *variables, "/usr/sbin/chroot", ".", "/program", *command[1:]])]
    return sea.spawn("unshare", "-Urmpf", "--kill-child", "sh", "-ec", "\n".join(steps))


@pytest.mark.unsanitized
def test_a_container_is_recorded_across_a_restart_of_the_daemon(sea):
    if sea.run("unshare", "-Urmpf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("this machine allows no user namespaces")
    sea.socket = sea.folder / "with space/socket"
    sea.env["SEATRACE_SOCKET"] = str(sea.socket)
    daemon = sea.start_daemon()
    options = sea.seactl("env", "--container").stdout
    in_container(sea, options, sea.program("basic"), "forever", "10").reach("running")
    pids = []
    for name in ("before", "after"):
        session = sea.start(name)
        wait_until(lambda: session.rows("SELECT 1 FROM slice LIMIT 1"), "the container is recorded")
        pids.append(session.stop().value("SELECT DISTINCT pid FROM slice"))
        daemon.stop()
        daemon = sea.start_daemon()
    with open(f"/proc/{pids[0]}/status") as status:
        assert pids[0] == pids[1] and f"NSpid:\t{pids[0]}\t1\n" in status.read()


def test_container_options_need_no_eval(sea):
    result = sea.seactl("env", "--container", "--heap")
    words = result.stdout.split()
    assert "no daemon" in result.stderr and words == shlex.split(result.stdout)
    assert f"{sea.folder}:/run/seatrace:ro" in words and "LD_PRELOAD=/opt/seatrace/lib/libseatrace-preload-heap.so" in words
    assert f"{sea.prefix}/lib/libseatrace-heap.so:/opt/seatrace/lib/libseatrace-heap.so:ro" in words
    assert words.count(f"{sea.prefix}/lib/libseatrace.so:/opt/seatrace/lib/libseatrace.so:ro") == 1
    assert "colon" in sea.refusal("env", "--container", env={"SEATRACE_SOCKET": "/a:b/socket"})
