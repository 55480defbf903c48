#!/bin/sh
# Starts a one-node Slurm, runs a command that can use it, and stops it again.
#
# All of that happens in namespaces of its own. Their network has only a loopback device, so
# nothing outside can reach the daemons, and no process outlives them. This needs root.
#
# Usage: ci/slurm.sh COMMAND [ARGUMENT...]
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [ "$#" = 0 ]; then
    echo "Usage: $0 COMMAND [ARGUMENT...]" >&2
    exit 2
fi

if [ -z "${TRACEWITNESS_SLURM_DIR:-}" ]; then
    TRACEWITNESS_SLURM_DIR=$(mktemp -d /tmp/slurm.XXXXXX)
    export TRACEWITNESS_SLURM_DIR
    trap 'rm -rf "$TRACEWITNESS_SLURM_DIR"' EXIT
    trap 'exit 130' INT TERM
    unshare --net --uts --pid --mount-proc --kill-child "$0" "$@"
    exit
fi

dir=$TRACEWITNESS_SLURM_DIR
unset TRACEWITNESS_SLURM_DIR
if [ "$$" != 1 ]; then
    echo "$0: TRACEWITNESS_SLURM_DIR is for its own use; unset it" >&2
    exit 2
fi
trap 'exit 130' INT TERM

hostname localhost
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
ip address add 127.0.0.2/8 dev lo

chmod 755 "$dir"
mungekey --create --keyfile="$dir/munge.key"
munged --key-file="$dir/munge.key" --socket="$dir/munge.socket" --pid-file="$dir/munge.pid" \
    --seed-file="$dir/munge.seed" --log-file="$dir/munge.log"

# The node claims 8 cores whatever it has, so that every case fits.
export SLURM_CONF="$dir/slurm.conf"
cat > "$SLURM_CONF" << END
ClusterName=tracewitness
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
MailProg=/bin/true
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=3
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=test Nodes=localhost Default=YES
END
mkdir "$dir/state" "$dir/spool"
slurmctld
slurmd

tries=0
until [ "$(sinfo --noheader --format=%T 2> /dev/null)" = idle ]; do
    tries=$((tries + 1))
    if [ "$tries" = 120 ]; then
        echo "$0: Slurm did not start" >&2
        tail "$dir"/*.log >&2
        exit 1
    fi
    sleep 0.5
done

# MPI libraries would look for a network, and find none.
export UCX_TLS=sm,self OMPI_MCA_btl=^tcp,openib,ofi,uct

# Not by exec: this shell is the namespace's init, and must reap the daemons' orphans.
status=0
"$@" || status=$?
exit "$status"
