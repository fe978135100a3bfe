#!/usr/bin/env bash
# Usage: install_fleet_tools.sh CACHE. Puts DuckDB, pyarrow and promtool there, for the tests of data sets and metrics.
set -euo pipefail
cache=$1

# Without micromamba, the tests that need these are skipped.
if [[ ! -d $cache/python-duckdb/conda-meta ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$cache/python-duckdb" -c conda-forge python=3.11 python-duckdb pyarrow-core libparquet libarrow-dataset
fi

# Installing Debian's package would start a server, so the one program is taken out of it.
if [[ ! -x $cache/promtool/promtool ]] && ! command -v promtool >/dev/null; then
    mkdir -p "$cache/promtool"
    cd "$cache/promtool"
    apt-get -qq -o APT::Sandbox::User=root download prometheus
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool
    rm prometheus_*.deb
fi
