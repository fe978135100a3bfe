#!/usr/bin/env bash
# Builds the libraries for 64-bit Windows from Debian's source packages, once, as static libraries under PREFIX.
set -euo pipefail
script=$(realpath "$0")
destination=$(realpath -m "${1:?Usage: dependencies.sh PREFIX}")
cmp -s "$script" "$destination/built-by" && exit

host=x86_64-w64-mingw32
flags=(-O2 -DNDEBUG -ffunction-sections -fdata-sections -w)
work=$(mktemp -d)
prefix=$work/prefix # until all has been built
trap 'rm -rf "$work"' EXIT
cd "$work"

# apt gets lists of its own, for the Debian suites that the machine already uses.
fetch() {
    local package release
    local options=(-qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none"
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
    mkdir -p none lists/partial cache
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) main' 'Created-By: Packages' 'Component: main' |
        grep -E " $release(-updates|-security)? main$" | sort -u |
        sed 's#^#deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] #' >sources.list
    apt-get "${options[@]}" update
    for package; do
        if ! apt-get "${options[@]}" source --download-only "$package" 2>/dev/null; then
            echo "The mirror lacks the newest source of $package; taking that of $release."
            rm -f "$package"_*
            grep " $release main" sources.list >release.list
            apt-get "${options[@]}" -o Dir::Etc::SourceList="$work/release.list" source --download-only "$package"
        fi
        dpkg-source -q --no-check -x "$package"_*.dsc "$package" >/dev/null
    done
}

# NAME FLAGS...: makes the library known to pkg-config.
describe() {
    printf 'Name: %s\nDescription: %s\nVersion: 0\nLibs: -L%s %s\n' "$1" "$1" "\${pcfiledir}/.." "${*:2}" >"$prefix/lib/pkgconfig/$1.pc"
}

# NAME ARGUMENTS...: compiles, in the current folder, into libNAME.a.
archive() {
    $host-gcc -c "${flags[@]}" -I"$prefix/include" "${@:2}"
    $host-ar rcs "$prefix/lib/lib$1.a" ./*.o
}

# TARGET OPTIONS...: for the libraries whose headers are made by their own CMake files.
build_with_cmake() {
    cmake -B out -G Ninja --toolchain "${script%/*}/x86_64.cmake" -DCMAKE_C_FLAGS="${flags[*]}" -DCMAKE_BUILD_TYPE=None "${@:2}"
    cmake --build out --parallel 1 --target "$1"
}

build_sqlite3() {
    make -f main.mk TOP=. BCC=gcc sqlite3.c
    cp sqlite3.h sqlite3ext.h "$prefix/include"
    mkdir out && cd out
    # Those of Debian's options that a query or a file can show.
    archive sqlite3 -DSQLITE_{ENABLE_{MATH_FUNCTIONS,COLUMN_METADATA,DBSTAT_VTAB},MAX_VARIABLE_NUMBER=250000} \
        -DSQLITE_{USE_URI,SECURE_DELETE,SOUNDEX,LIKE_DOESNT_MATCH_BLOBS} ../sqlite3.c
    describe sqlite3 -lsqlite3
}

build_libuv1() {
    cp -r include/* "$prefix/include"
    archive uv -DWIN32_LEAN_AND_MEAN -D_WIN32_WINNT=0x0602 -Isrc src/*.c src/win/*.c
    describe libuv -luv -lpsapi -liphlpapi -luserenv -lws2_32
}

build_libzstd() {
    cp lib/zstd.h lib/zstd_errors.h "$prefix/include"
    archive zstd -DZSTD_DISABLE_ASM -DXXH_NAMESPACE=ZSTD_ lib/{common,compress,decompress}/*.c
    describe libzstd -lzstd
}

build_protobuf-c() {
    install -D protobuf-c/protobuf-c.h "$prefix/include/protobuf-c/protobuf-c.h"
    archive protobuf-c protobuf-c/protobuf-c.c
    describe libprotobuf-c -lprotobuf-c
}

build_utf8proc() {
    cp utf8proc.h "$prefix/include"
    archive utf8proc -DUTF8PROC_STATIC utf8proc.c
    describe libutf8proc -lutf8proc
    echo 'Cflags: -DUTF8PROC_STATIC' >>"$prefix/lib/pkgconfig/libutf8proc.pc"
}

build_yajl() {
    install -D -t "$prefix/include/yajl" src/api/*.h
    archive yajl src/yajl{,_alloc,_buf,_encode,_lex,_parser}.c
    describe yajl -lyajl
}

build_libevent() {
    build_with_cmake event_extra_static -DEVENT__LIBRARY_TYPE=STATIC -DEVENT__DISABLE_{OPENSSL,BENCHMARK,TESTS,REGRESS,SAMPLES}=ON
    cp -r include/event2 out/include/event2 "$prefix/include"
    cp out/lib/libevent_{core,extra}.a "$prefix/lib"
    describe libevent_core -levent_core -lws2_32 -liphlpapi
    describe libevent_extra -levent_extra -levent_core -lws2_32 -liphlpapi
}

# What Debian has ready: headers that are the same for every system, zlib, and the compiler's own run-time libraries.
copy_installed() {
    local package
    cp -r /usr/include/{stb,uthash.h,utlist.h,xxhash.h} "$prefix/include"
    describe zlib -l:libz.a
    for package in libstb-dev uthash-dev libxxhash-dev libz-mingw-w64-dev mingw-w64-common gcc-mingw-w64-base; do
        cp "/usr/share/doc/$package/copyright" "$prefix/notices/${package%-dev}.txt"
    done
}

build() {
    cp "$1/debian/copyright" "$prefix/notices/$1.txt"
    (cd "$1" && "build_$1") >"$1.log" 2>&1 &
    wait $! || { tail -n 40 "$1.log" >&2 && return 1; }
}

echo "Building the libraries for Windows in $destination."
mkdir -p "$prefix"/{include,lib/pkgconfig,notices}
others=(libuv1 libzstd protobuf-c utf8proc yajl)
fetch sqlite3 libevent onetbb "${others[@]}"
cp -r onetbb/src/tbb/tools_api "$prefix/ittnotify" # ITT's static part, for the tests alone
copy_installed
{ build sqlite3 && build libevent; } &
slow=$!
for package in "${others[@]}"; do
    build "$package"
done
wait $slow
mkdir -p "$destination"
rm -rf "${destination:?}"/{built-by,include,ittnotify,lib,notices}
mv "$prefix"/* "$destination"
cp "$script" "$destination/built-by"
