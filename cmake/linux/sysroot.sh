#!/usr/bin/env bash
# Usage: sysroot.sh ARCHITECTURE FOLDER PACKAGE... Unpacks Debian's packages for another architecture, and those that
# they depend on, into FOLDER. apt works on a state of its own, so this machine's packages stay as they are.
set -euo pipefail

architecture=$1
root=$(realpath -m "$2")
shift 2
[[ $(cat "$root/.packages" 2>/dev/null) != "$architecture $*" ]] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
options=(-qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
apt-get "${options[@]}" update
apt-get "${options[@]}" install --download-only --no-install-recommends "$@"

rm -rf "$root"
mkdir -p "$root/var/lib/dpkg/"{info,updates}
for package in "$state"/archives/*.deb; do
    name=$(dpkg-deb -f "$package" Package)
    # Packaging and dpkg ask which package has which file.
    dpkg-deb --fsys-tarfile "$package" | tar -xv -C "$root" --exclude=./usr/share/{locale,man} |
        sed 's#^\./$#/.#; s#^\.##' >"$root/var/lib/dpkg/info/$name.list"
    { echo "Status: install ok installed" && dpkg-deb -f "$package" | grep -v '^Multi-Arch:' && echo; } >>"$root/var/lib/dpkg/status"
done

# An absolute link would lead out of the folder.
find "$root" -type l -lname '/*' -printf '%l\0%p\0' | while read -rd '' target && read -rd '' link; do
    ln -sfnr "$root$target" "$link"
done
echo "$architecture $*" >"$root/.packages"
