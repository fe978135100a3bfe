#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process. The tests do the rest through ssh.
set -e
/bin/busybox mkdir -p /proc /sys /dev /tmp /run /etc/dropbear
/bin/busybox --install -s
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
for module in /modules/*; do
    insmod "$module"
done
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0 # the guest's address in QEMU's user-mode network
dropbear -R -s -E
echo READY
exec sleep 3600
