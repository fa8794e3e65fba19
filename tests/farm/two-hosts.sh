#!/bin/bash
# two-hosts.sh LIGHTFARM: bakes on two hosts, which are network namespaces, and kills a worker on the far one,
# then that whole host. Needs root, iproute2 and jq.
set -euo pipefail
[ -n "${IN_NAMESPACES:-}" ] || IN_NAMESPACES=1 exec unshare --net --uts --mount "$0" "$@"
# shellcheck source=tests/farm/scene.bash
source "$(dirname "$0")/scene.bash" "$1"

unshare --net --uts sleep infinity &
far=$!
trap 'kill $(jobs -p) 2> /dev/null || true; rm -rf "$folder"' EXIT
has_moved() { [ "$(readlink "/proc/$far/ns/net")" != "$(readlink /proc/self/ns/net)" ]; }
await 10 has_moved
far_network=$(readlink "/proc/$far/ns/net")

# far_processes NAME: those whose names fit the pattern. All were started by this script.
far_processes() {
    for process in $(pgrep --exact "$1"); do
        [ "$(readlink "/proc/$process/ns/net")" != "$far_network" ] || echo "$process"
    done
}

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
export OMPI_MCA_plm_rsh_agent=$folder/agent PRTE_MCA_plm_ssh_agent=$folder/agent
printf 'near slots=2\nfar slots=2\n' > "$folder/hosts"

# start_bake ARCHIVE: returns once both far ranks have worked.
start_bake() {
    archive=$1
    "$lightfarm" bake "$job" -o "$archive" --device cpu --set samples="$samples" \
        --ranks 4 --hostfile "$folder/hosts" --threads 1 --checkpoint-every 0.3s 2> "$folder/log" &
    bake=$!
    await 60 far_has_worked
}
far_has_worked() { [ "$(field "$archive" '[.workers[] | select(.host == "far" and .paths > 0)] | length')" = 2 ]; }

# check_ending TEXT: the bake says so, and ends as if nothing had happened.
check_ending() {
    wait $bake || die "the bake ended with status $?: $(cat "$folder/log")"
    grep "$1" "$folder/log" || die "the bake did not say '$1': $(cat "$folder/log")"
    check_undisturbed "$archive"
}

bake_for 16
start_bake "$folder/lost-worker.h5"
mapfile -t doomed < <(far_processes lightfarm)
kill -KILL "${doomed[0]}"
check_ending 'has stopped answering'

start_bake "$folder/lost-host.h5"
mapfile -t doomed < <(far_processes '.*')
kill -KILL "${doomed[@]}"
check_ending 'going on with 1 of 2 hosts'
echo "two hosts: passed"
