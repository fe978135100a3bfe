#!/usr/bin/env bash
# Builds ITT's static part under PREFIX, once, and keeps its source there for other compilers. Debian has no package of it,
# but oneDNN's source carries a copy. Debian 12's copy lacks many calls that the tests make, so this takes Debian 13's, which
# lacks only those of formatted_metadata.h.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
prefix=$(realpath -m "${1:?Usage: build_itt.sh PREFIX}")
[[ ! -f $prefix/lib/libittnotify.a || ! -d $prefix/source ]] || exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p none lists/partial cache
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | sort -u | sed -n 1p)
[[ $mirror ]] || { echo "apt knows no mirror of Debian; run 'apt-get update'." >&2 && exit 1; }
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none"
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source --download-only --tar-only onednn
tar -xf onednn_*.orig.tar.* --wildcards '*/ittnotify/*'
cd "$(dirname "$(find . -name ittnotify_static.c)")"

mkdir -p "$prefix"/{include,lib}
cp -r ittnotify.h jitprofiling.h legacy "$here/formatted_metadata.h" "$prefix/include"
echo '#include "formatted_metadata.h"' >>"$prefix/include/ittnotify.h"
printf '#define SEA_ITT_TABLE\n#include "formatted_metadata.h"\n' >>ittnotify_static.h
cp "$here/formatted_metadata.h" .
cc -c -w -O2 -fPIC ittnotify_static.c jitprofiling.c
ar rcs "$prefix/lib/libittnotify.a" ittnotify_static.o jitprofiling.o
cp -rT . "$prefix/source"
