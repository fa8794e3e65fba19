#!/bin/bash
# two-hosts.sh LIGHTFARM: bakes on two hosts, which are network namespaces, and kills a worker on the far one.
# Needs root, iproute2 and jq.
set -euo pipefail
[ -n "${IN_NAMESPACES:-}" ] || IN_NAMESPACES=1 exec unshare --net --uts --mount "$0" "$@"
# shellcheck source=tests/farm/scene.bash
source "$(dirname "$0")/scene.bash" "$1"

unshare --net --uts sleep infinity &
far=$!
trap 'kill $(jobs -p) 2> /dev/null; rm -rf "$folder"' EXIT
has_moved() { [ "$(readlink "/proc/$far/ns/net")" != "$(readlink /proc/self/ns/net)" ]; }
await 10 has_moved

printf '127.0.0.1 localhost\n10.77.0.1 near\n10.77.0.2 far\n' > "$folder/names"
mount --bind "$folder/names" /etc/hosts
ip link add near type veth peer name far netns $far

# configure NAME ADDRESS PROCESS: the host that the process is on.
configure() {
    nsenter --target "$3" --net --uts sh -ec "hostname $1; ip link set lo up; ip address add $2 dev $1; ip link set $1 up"
}
configure near 10.77.0.1/24 $$
configure far 10.77.0.2/24 $far

printf '#!/bin/sh\nshift\nexec nsenter --target %s --net --uts sh -c "$*"\n' $far > "$folder/agent"
chmod +x "$folder/agent"
printf 'near slots=2\nfar slots=2\n' > "$folder/hosts"

bake_for 16
archive=$folder/farm.h5
OMPI_MCA_plm_rsh_agent=$folder/agent "$lightfarm" bake "$job" -o "$archive" --device cpu --set samples="$samples" \
    --ranks 4 --hostfile "$folder/hosts" --threads 1 --checkpoint-every 0.5s 2> >(tee "$folder/log" >&2) &
bake=$!
far_has_worked() { [ "$(field "$archive" '[.workers[] | select(.host == "far" and .paths > 0)] | length')" = 2 ]; }
await 60 far_has_worked

kill -KILL "$(pgrep --ns $far --nslist net --exact lightfarm | head -1)"
wait $bake || die "the bake ended with status $?"
grep -q 'has stopped answering' "$folder/log" || die "the run did not say that it lost a worker"
check_undisturbed "$archive"
echo "two hosts: passed"
