#!/bin/sh
# One node of `ci/slurm.sh --nodes`, which starts it in new namespaces. It has its own host name,
# address, pids, shared memory, boot id and clocks.
#
# Usage: ci/slurm-node.sh NUMBER DIRECTORY
set -eu
if [ "$$" != 1 ] || [ "$#" != 2 ]; then
    echo "$0: this is for ci/slurm.sh alone" >&2
    exit 2
fi
n=$1
local=$2/local

hostname "n$n"
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs "$local"
mkdir "$local/spool" "$local/cgroup"
# Only a new /sys shows this node's devices. slurmd does not start without the control groups in it.
mount --rbind /sys/fs/cgroup "$local/cgroup"
mount -t sysfs sysfs /sys
mount --move "$local/cgroup" /sys/fs/cgroup
cat /proc/sys/kernel/random/uuid > "$local/boot_id"
mount --bind "$local/boot_id" /proc/sys/kernel/random/boot_id

until ip link show "eth$n" > /dev/null 2>&1; do sleep 0.1; done
ip link set lo up
ip address add "192.0.2.$n/24" dev "eth$n"
ip link set "eth$n" up

# Not by exec: this shell is the node's init, and must reap orphans.
slurmd -D &
wait
