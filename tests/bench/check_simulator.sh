#!/bin/bash
# check_simulator.sh BUILD SIZE RANKS...: bakes a town of that size, such as 1e5:5e5, on one rank of one thread and then
# on each count of such ranks, and prints their real times beside the simulated ones. Run it on an idle host.
set -euo pipefail
[ $# -ge 3 ] || { sed -n '2,3s/^# //p' "$0" >&2; exit 2; }
build=$1 size=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

timelines=()
for ranks in 1 "${@:3}"; do
    timelines+=("$folder/$ranks")
    LIGHTFARM_TIMELINE=$folder/$ranks "$build/bench-size" "$build/lightfarm" cpu "$size" samples=16 bounces=1 \
        lightmap_size=256 denoise=filter --threads=1 --ranks="$ranks" > "$folder/log" 2>&1 ||
        { cat "$folder/log" >&2; exit 1; }
done
"$build/simulate" command "${timelines[@]}"
