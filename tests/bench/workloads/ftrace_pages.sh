#!/usr/bin/env bash
# Usage: ftrace_pages.sh PAGES EVENTS PROGRAM ROUNDS RECORDER... Runs "PROGRAM ROUNDS" under the recorder, and meanwhile
# traces that program alone in an ftrace instance of its own. Saves the instance's raw pages in the file PAGES.
set -euo pipefail
pages=$1 events=$2 program=$3 rounds=$4
shift 4

export events instance=/sys/kernel/tracing/instances/bench-$$
mkdir "$instance"
trap 'rmdir "$instance"' EXIT
# A round has two switches and up to two wake-ups, which take 216 bytes.
echo $((rounds / 4 + 1024)) >"$instance/buffer_size_kb"
echo 1 >"$instance/options/event-fork"
# shellcheck disable=SC2016 # the inner shell expands these
"$@" sh -ec 'echo $$ >"$instance/set_event_pid"; echo $events >"$instance/set_event"; exec "$@"' sh "$program" "$rounds"
echo 0 >"$instance/tracing_on"

if grep -E '^overrun: [1-9]' "$instance"/per_cpu/*/stats >&2; then
    exit 1
fi
for cpu in "$instance"/per_cpu/*; do
    # It ends with EAGAIN.
    dd if="$cpu/trace_pipe_raw" bs="$(getconf PAGESIZE)" iflag=nonblock 2>/dev/null || true
done >"$pages"
