#!/bin/sh
# Starts a Slurm, runs a command that can use it, and stops it again.
#
# All of that happens in namespaces of its own. Their network has no way out, so nothing outside
# can reach the daemons, and no process outlives them. This needs root.
#
# By default the command runs on the only node. With --nodes it runs on a login node, and the nodes
# n1, n2... share only the file system with it; see ci/slurm-node.sh.
#
# Usage: ci/slurm.sh [--nodes N] COMMAND [ARGUMENT...]
set -eu
PATH=$PATH:/usr/sbin:/sbin

nodes=
if [ "${1:-}" = --nodes ]; then
    case ${2:-} in
        [1-9]) nodes=$2 && shift 2 ;;
        *) set -- ;;
    esac
fi
if [ "$#" = 0 ]; then
    echo "Usage: $0 [--nodes 1..9] COMMAND [ARGUMENT...]" >&2
    exit 2
fi

if [ -z "${TRACEWITNESS_SLURM_DIR:-}" ]; then
    TRACEWITNESS_SLURM_DIR=$(mktemp -d /tmp/slurm.XXXXXX)
    export TRACEWITNESS_SLURM_DIR
    trap 'rm -rf "$TRACEWITNESS_SLURM_DIR"' EXIT
    trap 'exit 130' INT TERM
    unshare --net --uts --pid --mount-proc --kill-child "$0" ${nodes:+--nodes "$nodes"} "$@"
    exit
fi

dir=$TRACEWITNESS_SLURM_DIR
unset TRACEWITNESS_SLURM_DIR
if [ "$$" != 1 ]; then
    echo "$0: TRACEWITNESS_SLURM_DIR is for its own use; unset it" >&2
    exit 2
fi
trap 'exit 130' INT TERM

# A node claims its cores whatever it has, so that every case fits.
ip link set lo up
if [ -z "$nodes" ]; then
    hostname localhost
    # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
    ip address add 127.0.0.2/8 dev lo
    controller='localhost(127.0.0.1)'
    machines='NodeName=localhost NodeAddr=127.0.0.1 CPUs=8'
    # MPI libraries would look for a network, and find none.
    export UCX_TLS=sm,self OMPI_MCA_btl=^tcp,openib,ofi,uct
else
    hostname login
    ip link add cluster type bridge
    # These addresses are reserved for examples.
    ip address add 192.0.2.254/24 dev cluster
    ip link set cluster up
    {
        echo '127.0.0.1 localhost'
        echo '192.0.2.254 login'
        for n in $(seq "$nodes"); do echo "192.0.2.$n n$n"; done
    } > "$dir/hosts"
    mount --bind "$dir/hosts" /etc/hosts
    [ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf
    controller=login
    machines="NodeName=n[1-$nodes] CPUs=4"
    # Debian turns off the only one-sided component of Open MPI 4 that works over TCP.
    export UCX_TLS=tcp,sm,self OMPI_MCA_btl=^openib,ofi,uct OMPI_MCA_osc=^rdma
    # All nodes' ranks share this machine's cores.
    export OMPI_MCA_mpi_yield_when_idle=1
fi

chmod 755 "$dir"
mungekey --create --keyfile="$dir/munge.key"
munged --key-file="$dir/munge.key" --socket="$dir/munge.socket" --pid-file="$dir/munge.pid" \
    --seed-file="$dir/munge.seed" --log-file="$dir/munge.log"

export SLURM_CONF="$dir/slurm.conf"
cat > "$SLURM_CONF" << END
ClusterName=tracewitness
SlurmctldHost=$controller
SlurmUser=root
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/local/spool
TmpFS=$dir/local
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/local/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.%n.log
TaskProlog=$dir/prolog
MailProg=/bin/true
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=3
$machines
PartitionName=test Nodes=ALL Default=YES
END
# /tmp is shared, and programs such as Nsight Systems name their files there by pid alone.
printf '#!/bin/sh\necho export TMPDIR=%s\n' "$dir/local" > "$dir/prolog"
chmod +x "$dir/prolog"
mkdir -p "$dir/state" "$dir/local/spool"
slurmctld
if [ -z "$nodes" ]; then
    slurmd
else
    for n in $(seq "$nodes"); do
        ip link add "port$n" type veth peer name "eth$n"
        ip link set "port$n" master cluster up
        # Each node seems to have booted at another time.
        unshare --net --uts --ipc --pid --mount-proc --kill-child \
            --time --boottime="${n}0000" --monotonic="${n}0000" \
            "$(dirname "$0")/slurm-node.sh" "$n" "$dir" > "$dir/n$n.log" 2>&1 &
        while [ "$(readlink "/proc/$!/ns/net")" = "$(readlink /proc/1/ns/net)" ]; do sleep 0.1; done
        ip link set "eth$n" netns "$!"
    done
fi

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

# Not by exec: this shell is the namespace's init, and must reap the daemons' orphans.
status=0
"$@" || status=$?
exit "$status"
