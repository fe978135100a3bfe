#!/usr/bin/env bash
# Usage: make_packages.sh BUILD OUT. Makes OUT/seatrace_*.deb, OUT/seatrace-*.tar.gz and the wheel from a finished CMake build.
# shellcheck source=packaging/common.sh
. "$(dirname "$0")/common.sh"

version=$(cache_value CMAKE_PROJECT_VERSION)

# A cross build has a root from cmake/linux/sysroot.sh. The manuals are made from what its programs print under QEMU.
sysroot=$(cache_value CMAKE_SYSROOT)
processor=$(uname -m)
architecture=$(dpkg --print-architecture)
if [[ $sysroot ]]; then
    processor=$(sed -n 's/^set(CMAKE_SYSTEM_PROCESSOR "\(.*\)")/\1/p' "$build"/CMakeFiles/*/CMakeSystem.cmake)
    read -r architecture _ <"$sysroot/.packages"
    export EMULATOR="qemu-$processor -L $sysroot"
fi
rm -f "$out"/seatrace_*.deb "$out"/seatrace-*.{tar.gz,whl}

print_copyright() {
    local package
    cat "$here/debian/copyright"
    for package in libstb-dev uthash-dev libxxhash-dev libiberty-dev; do
        printf '\n==== %s ====\n\n' "${package%-dev}"
        cat "/usr/share/doc/$package/copyright"
    done
}

install_under() {
    local root=$1 prefix=$2
    DESTDIR=$root cmake --install "$build" --prefix "$prefix" --strip >/dev/null
    /usr/bin/python3 -B "$here/manuals/generate.py" "$root$prefix"
    copy_docs "$root$prefix/share/doc/seatrace"
    print_copyright >"$root$prefix/share/doc/seatrace/copyright"
    chmod -R u+w,go-w,a+rX "$root"
}

# The 32-bit and musl collectors are left out: a program that loads one has its own C library already.
needed_libraries() (
    mkdir "$work/debian"
    cd "$work"
    touch debian/control
    find "$1" -type f ! -name '*-musl.so' -exec file -N {} + | sed -n 's/: ELF 64-bit.*//p' |
        xargs -d '\n' dpkg-shlibdeps -O --warnings=0 --ignore-missing-info -l"$1/usr/lib" 2> >(grep -v "library name 'libseatrace" >&2) | sed 's/^shlibs:Depends=//'
)

# dpkg-shlibdeps cannot look into another root, so this asks for the versions that the programs were linked with.
# shellcheck disable=SC2016 # dpkg-query expands these
needed_from_sysroot() {
    local database=$sysroot/var/lib/dpkg library
    { find "$1" -type f ! -name '*-musl.so' -exec readelf -d {} + 2>/dev/null || true; } | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v ^libseatrace | sort -u |
        while read -r library; do grep -l "/$library$" "$database"/info/*.list; done | xargs basename -s .list | sort -u |
        xargs dpkg-query --admindir="$database" -W -f '${Package} (>= ${source:Upstream-Version}), ' | sed 's/, $//'
}

make_deb() {
    local root=$work/deb libraries kib
    install_under "$root" /usr
    install -D -m 644 "$root/usr/share/seatrace/seatraced.conf" "$root/etc/seatrace/seatraced.conf"
    mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
    gzip -9nr "$root/usr/share/man"
    gzip -9n <"$here/../CHANGELOG.md" >"$root/usr/share/doc/seatrace/changelog.gz"
    install -D -m 644 "$here/debian/lintian-overrides" "$root/usr/share/lintian/overrides/seatrace"
    kib=$(du -sk "$root" | cut -f1)
    install -D -m 755 -t "$root/DEBIAN" "$here"/debian/{postinst,prerm,postrm}
    install -m 644 -t "$root/DEBIAN" "$here"/debian/{conffiles,triggers}
    libraries=$(if [[ $sysroot ]]; then needed_from_sysroot "$root"; else needed_libraries "$root"; fi)
    sed -e "s#@VERSION@#$version#; s#@ARCHITECTURE@#$architecture#; s#@KIB@#$kib#; s#@LIBRARIES@#$libraries#" \
        "$here/debian/control.in" >"$root/DEBIAN/control"
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group --build "$root" "$out/seatrace_${version}_$architecture.deb" >/dev/null
}

# Its programs work from any folder. Its units name /usr/local.
make_tarball() {
    local name
    name=seatrace-$version-linux-$processor
    install_under "$work/tar" /usr/local
    mv "$work/tar/usr/local" "$work/$name"
    tar -C "$work" --owner=0 --group=0 --sort=name -czf "$out/$name.tar.gz" "$name"
}

make_deb
make_tarball
[[ $sysroot ]] || /usr/bin/python3 -B "$here/make_wheel.py" "$(find "$work/deb" -path '*/seatrace/python/seatrace')" "$version" "$out"
ls "$out"/seatrace[-_]*
