# shellcheck shell=bash
# What the scripts that make packages start with. Their arguments are BUILD and OUT.
set -euo pipefail
umask 022

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
out=$(realpath -m "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

cache_value() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

copy_docs() {
    mkdir -p "$1"
    cp -r "$here"/../{README.md,CHANGELOG.md,docs,examples} "$1"
}
