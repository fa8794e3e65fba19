#!/bin/bash
# scaling.sh LIGHTFARM JOB [CORES [SECONDS]]: the CPU's speed on one thread, on one rank of CORES threads, and on CORES
# ranks of one thread. Each traces for SECONDS, twice, and the better counts. Run it on an idle host.
set -euo pipefail
[ $# -ge 2 ] || { sed -n '2,3s/^# //p' "$0" >&2; exit 2; }
lightfarm=$1 job=$2 cores=${3:-$(nproc)} seconds=${4:-15}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# bake ARCHIVE TIME FLAG...
bake() {
    "$lightfarm" bake "$job" -o "$1" --time-limit "$2" --device cpu --set samples=16777216 --set target_error=0 \
        --set denoise=off "${@:3}" 2> "$folder/log" || [ $? = 75 ] || { cat "$folder/log" >&2; exit 1; }
}

# figures ARCHIVE: its paths, and the seconds that its latest run traced.
figures() {
    "$lightfarm" info "$1" --json | tr -d ' \n' |
        sed -E 's/"workers":\[[^]]*\]//; s/^(.*)$/\1 \1/; s/^[^ ]*"paths":([0-9]+)[^ ]* .*"trace":([0-9.e+-]+).*/\1 \2\n/'
}

# Every run resumes from the same start, which has the atlas and the short first passes behind it.
bake "$folder/start.h5" "$((2 * seconds))s"
read -r start_paths _ < <(figures "$folder/start.h5")

speed() {
    for _ in 1 2; do
        cp "$folder/start.h5" "$folder/run.h5"
        bake "$folder/run.h5" "${seconds}s" "$@"
        figures "$folder/run.h5"
    done | awk -v start="$start_paths" '{ s = ($1 - start) / $2 / 1e6; if (s > best) best = s } END { print best }'
}

one=$(speed --threads 1)
threads=$(speed --threads "$cores")
ranks=$(speed --threads 1 --ranks "$cores")
awk -v one="$one" -v threads="$threads" -v ranks="$ranks" -v n="$cores" 'BEGIN {
    printf "1 rank of 1 thread     %7.2f Mpaths/s\n", one
    printf "1 rank of %-3d threads  %7.2f Mpaths/s, %.2f times one thread\n", n, threads, threads / one
    printf "%-3d ranks of 1 thread  %7.2f Mpaths/s, %.1f%% of the threads\n", n, ranks, 100 * ranks / threads
}'
