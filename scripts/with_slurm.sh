#!/usr/bin/env bash
# Runs a command beside a one-node Slurm cluster on loopback, then stops the cluster.
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

# In a network namespace of its own, the cluster has nothing but loopback.
if [ -z "${INSIDE_NAMESPACE:-}" ]; then
    INSIDE_NAMESPACE=1 exec unshare --net "$0" "$@"
fi

state=$(mktemp -d)
chmod 755 "$state"
mkdir "$state/controller" "$state/node"
export SLURM_CONF="$state/slurm.conf"
cat > "$SLURM_CONF" <<END
ClusterName=emcomm
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=test Nodes=localhost Default=YES State=UP
END

trap 'kill $(jobs -pr); wait; rm -r "$state"' EXIT
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, glibc resolves no IPv4 address at all
mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2> "$state/log" &
sleep 1
slurmctld -D >> "$state/log" 2>&1 &
slurmd -D -N localhost >> "$state/log" 2>&1 &

for _ in $(seq 20); do
    sleep 1
    if [ "$(sinfo --noheader --format %t 2> /dev/null)" = idle ]; then
        "$@"
        exit
    fi
done
cat "$state/log" >&2
echo "the Slurm node did not come up" >&2
exit 1
