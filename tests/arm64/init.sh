#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process. It leaves what it records in /out, and sends that folder to the console.
/bin/busybox mkdir -p /proc /sys /dev /tmp /out /run /sbin /usr/sbin
/bin/busybox --install -s
export PATH=/usr/bin:/bin:/sbin:/usr/sbin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
cd /out || exit

# NAME COMMAND...
step() {
    name=$1
    shift
    timeout 200 "$@" >"$name.out" 2>"$name.err"
    echo $? >"$name.status"
}

cp /proc/cpuinfo .
step shared seactl record -o shared.seadb --sample=off -- /in/shared
step static seactl record -o static.seadb --sample=off -- /in/static
step kernel seactl record -o kernel.seadb --sample=off --kernel -- /in/shared
step sampled seactl record -o sampled.seadb -- /in/shared 2000
step signed seactl record -o signed.seadb -- /in/signed 2000
for session in /in/x86.seadb signed.seadb; do
    step "report-$(basename $session)" seactl report $session --json
    step "export-$(basename $session)" seactl export $session --format json -o -
done

export PATH=/small/bin:$PATH SEATRACE_SOCKET=/run/small
seatraced --state-dir /out/small 2>daemon.err &
step wait sh -c 'until seactl list; do sleep 0.2; done'
cp /proc/$!/status idle
step start seactl start small
step run seactl run -- /in/shared
cp /proc/$!/status recording
step stop seactl stop small
step small seactl export small -o small.seadb
step view seactl view small.seadb
kill $!
wait

echo BEGIN
tar -cz . | base64
echo END
poweroff -f
