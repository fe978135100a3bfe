#!/usr/bin/env bash
# Usage: run.sh BUILD [CASES...]. Boots Debian with systemd in QEMU, installs the .deb there and runs the given files of
# cases, or all in cases/. BUILD is a finished CMake build with the tests. The guest's base system is cached.
#
# Or: run.sh BUILD -c COMMAND [FILES...]. Runs one shell command there instead, as root and beside copies of the given
# files and folders, and prints its output. The guest has Python, trace-cmd, bpftrace and the build's producers.
set -euo pipefail

skip() {
    echo "The service test is skipped: $1" >&2
    exit "$2"
}

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
work=${XDG_CACHE_HOME:-$HOME/.cache}/seatrace/guest
[[ $(uname -m) == x86_64 ]] || skip "its guest is x86-64, and the package is for this machine" 0
[[ -x $build/producers/basic ]] || skip "it needs a build with SEATRACE_ITT_PREFIX" "$([[ ${CI:-} ]] && echo 1 || echo 0)"
((EUID == 0)) || exec sudo "$0" "$@"

shift
command='' files=()
if [[ ${1:-} == -c ]]; then
    command=${2:?-c needs a command} files=("${@:3}")
    set -- "$here/command.sh"
fi
(($#)) || set -- "$here"/cases/*.sh
cases=("$@")
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# As this machine's apt has them, with its settings for the network.
debian_sources() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Component: main' \
        'Created-By: Packages' | sort -u
}

# This kernel has NVMe and ext4 built in, so the guest needs neither its modules nor an initramfs.
fetch_kernel() (
    cd "$work"
    apt-get -qq -o APT::Sandbox::User=root download \
        "$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/^ *Depends: //p' | head -n 1)"
    dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz.part
    rm linux-image-*.deb
    mv vmlinuz.part vmlinuz
)

# The package to upgrade from, built from the project's history. Its speed does not matter.
make_released_deb() {
    local commit=ebf034737e88ce43c4001149d42afce18c8bfa55 source=$work/released-source
    local git=(git -c 'safe.directory=*' -C "$here/../..")
    [[ ! -f $work/released.deb ]] || return 0
    "${git[@]}" cat-file -e $commit || skip "it needs a git clone that has the released commit" "$([[ ${CI:-} ]] && echo 1 || echo 0)"
    mkdir -p "$source"
    "${git[@]}" archive $commit | tar -x -C "$source"
    cmake -S "$source" -B "$source/build" -G Ninja -DCMAKE_BUILD_TYPE=None >/dev/null
    cmake --build "$source/build" >/dev/null
    "$source/packaging/make_packages.sh" "$source/build" "$source/out" >/dev/null
    mv "$source"/out/*.deb "$work/released.deb"
    rm -rf "$source"
}

dependencies_of() {
    dpkg-deb -f "$1" Depends | sed -E 's/ *[(|][^,]*//g; s/ //g'
}

# The guest has no network, so what both packages depend on is installed beforehand.
make_base() {
    local packages
    packages=systemd-sysv,dbus,libpam-systemd,trace-cmd,bpftrace,python3,$(dependencies_of "$deb"),$(dependencies_of "$work/released.deb")
    [[ $(cat "$work/base.packages" 2>/dev/null) != "$release $packages" ]] || return 0
    rm -rf --one-file-system "$work/base" "$work/base.packages"
    apt-config dump | grep -iE '^Acquire::(Check-|Retries|https?::)' >"$work/apt.conf" || true
    debian_sources | mmdebstrap --quiet --variant=essential --include="$packages" --aptopt="$work/apt.conf" \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
        "$release" "$work/base" -
    echo "$release $packages" >"$work/base.packages"
}

make_disk() {
    local root=$work/root
    rm -rf --one-file-system "$root"
    cp -al "$work/base" "$root"
    install -D -t "$root/opt/test" "$here/guest.sh" "$deb" "$work/released.deb"
    install -D -t "$root/opt/test/cases" "${cases[@]}"
    install -D -t "$root/opt/test/bin" "$build"/producers/*
    install -m 644 -t "$root/etc/systemd/system" "$here"/units/*
    mkdir "$root/opt/test/files"
    ((${#files[@]} == 0)) || cp -a "${files[@]}" "$root/opt/test/files"
    echo "$command" >"$root/opt/test/command"
    rm -f "$work/disk"
    mke2fs -q -t ext4 -d "$root" "$work/disk" 4G >/dev/null
    rm -rf --one-file-system "$root"
}

# Emulated even where there is KVM, so that it runs alike everywhere. Without the TSC it tests the fallback clock.
# With norandmaps, QEMU translates a library once and not again for each process.
# With -icount, a busy guest's clock counts its instructions, so the host's load ends no timeout and shortens no sleep.
# The kernel's check of its timer fails on a loaded host.
boot() {
    rm -f "$work/results"
    timeout 900 qemu-system-x86_64 -accel tcg -icount shift=1 -smp 1 -m 768 -nodefaults -display none -no-reboot \
        -kernel "$work/vmlinuz" -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" \
        -device nvme,drive=disk,serial=1 -serial "file:$work/console" -serial "file:$work/results" \
        -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off tsc=unstable \
            norandmaps no_timer_check init_on_alloc=0 audit=0 systemd.unit=guest-test.service" </dev/null
}

mkdir -p "$work"
exec 9>"$work/lock"
flock 9
SECONDS=0
deb=$("$here/../../packaging/make_packages.sh" "$build" "$work" | grep '\.deb$')
[[ -f $work/vmlinuz && $(debian_sources) ]] || apt-get update -qq
[[ -f $work/vmlinuz ]] || fetch_kernel &
fetching=$!
make_released_deb
make_base
wait $fetching
make_disk
echo "The guest's disk is ready after $SECONDS s."
TIMEFORMAT='The guest ran for %0R s and used %0U s of processor time.'
time boot || true
rm "$work/disk"
tr -d '\r' <"$work/results"
echo "The service test took $SECONDS s."
grep -q '^ALL PASSED' "$work/results" || { tail -n 30 "$work/console" && exit 1; }
