#!/bin/bash
# slurm.sh LIGHTFARM: submits a bake that is too long for its wall time to a real Slurm of one node, in a network
# namespace. It must save, queue itself again and finish. A second job must get just the share of the node that it asks
# for, and a third must save when it is cancelled. Needs root, slurm-wlm, munge, iproute2 and jq.
set -euo pipefail
[ -n "${IN_NAMESPACES:-}" ] || IN_NAMESPACES=1 exec unshare --net "$0" "$@"
# shellcheck source=tests/farm/scene.bash
source "$(dirname "$0")/scene.bash" "$1"
cd "$folder"
chmod 755 . # munged insists that all can reach its socket
trap 'scancel --quiet --name=lightfarm || true; kill $(jobs -p); wait; rm -rf "$folder"' EXIT

# Slurm resolves no address, not even loopback's, on a host that has no other.
ip link add stub type veth peer name stub-end
ip address add 10.77.1.1/32 dev stub
for link in lo stub stub-end; do ip link set $link up; done

node=$(hostname --short)
export SLURM_CONF=$folder/slurm.conf
mkdir state spool
echo 'CgroupPlugin=cgroup/v1' > cgroup.conf
mknod gpu0 c 1 3 && mknod gpu1 c 1 3 # two more null devices
echo "Name=gpu Type=toy File=$folder/gpu[0-1]" > gres.conf
cat > slurm.conf << CONF
ClusterName=lightfarm
SlurmctldHost=$node(127.0.0.1)
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=20000 Features=fast,slow Gres=gpu:toy:2
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
PartitionName=bakes Nodes=ALL Default=YES
SlurmUser=root
AuthInfo=socket=$folder/munge,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/node.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
CONF
mungekey --create --keyfile=key
munged --foreground --key-file="$folder/key" --socket="$folder/munge" --pid-file="$folder/munge.pid" \
    --seed-file="$folder/seed" &> munge.log &
await 10 test -S munge
slurmctld -D -c &> controller.log &
slurmd -D &> node.log &
is_idle() { [ "$(sinfo --noheader --format=%t)" = idle ]; }
await 30 is_idle

# A turn of one minute traces for 40 seconds.
bake_for 60
archive="$folder/a farm's \$bake.h5"
timeout 600 "$lightfarm" submit "$job" -o "$archive" --time 1m --partition bakes --device cpu --threads 1 \
    --set samples="$samples" --wait
has_left() { [ -z "$(squeue --noheader)" ]; }
has_left || die "submit --wait ended before its job"

record=$(scontrol show job 1)
grep -q 'JobState=COMPLETED' <<< "$record" || die "the job did not complete: $record"
grep -q 'Restarts=[1-9]' <<< "$record" || die "the job never queued itself again"
grep -Eq 'MinMemoryNode=(0|20000M)' <<< "$record" || die "the job did not ask for all of the memory: $record"
check_undisturbed "$archive"

"$lightfarm" submit "$job" -o share.h5 --gpus 1 --gpu-type toy --constraint 'fast|slow' --device cpu --set samples=16 \
    --directive '--comment="a farm"'
await 120 has_left
record=$(scontrol --details show job 2)
for wanted in JobState=COMPLETED mem=16G JOB_GRES=gpu:toy:1 'Features=fast|slow' 'Comment=a farm'; do
    grep -qF "$wanted" <<< "$record" || die "a job on one GPU of two lacks $wanted: $record"
done

"$lightfarm" submit "$job" -o cancelled.h5 --device cpu --set samples=16777216 --wait &
await 60 grep -qs tracing cancelled.h5.log
kill $!
status=0
wait $! || status=$?
[ $status = 75 ] || die "a cancelled job gave the status $status"
has_left || die "the cancelled job is still queued"
[ -f cancelled.h5 ] || die "the cancelled job saved nothing"
echo "Slurm: passed"
