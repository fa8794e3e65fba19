# What the scripts beside this share: a folder, a job that takes a while, and checks. Source it with the program as $1.
# shellcheck shell=bash
lightfarm=$(realpath "$1")
folder=$(mktemp -d)
job=$folder/room.yaml

cat > "$folder/room.obj" <<'OBJ'
v -2 0 -2
v -2 0 2
v 2 0 2
v 2 0 -2
v -1 1 -1
v 1 1 -1
v 1 1 1
v -1 1 1
f 1 2 3 4
f 5 6 7 8
OBJ
cat > "$job" <<'JOB'
scene: room.obj
texels_per_unit: 16
target_error: 0
denoise: off
environment: {color: [1, 1, 1]}
JOB

die() { echo "FAILED: $*" >&2; exit 1; }

# field ARCHIVE FILTER: a jq filter on `info --json`.
field() { "$lightfarm" info "$1" --json | jq -r "$2"; }

# await SECONDS COMMAND...: until the command succeeds.
await() {
    local end=$((SECONDS + $1))
    shift
    until "$@" &> /dev/null; do
        ((SECONDS < end)) || die "waited in vain for: $*"
        sleep 0.2
    done
}

# bake_for SECONDS: finds samples that take so much CPU time, and sets $samples and the undisturbed $digest.
bake_for() {
    local whole=$folder/undisturbed.h5 TIMEFORMAT=%U seconds
    seconds=$({ time "$lightfarm" bake "$job" -o "$whole" --device cpu --threads 1 --set samples=2048 2> /dev/null; } 2>&1)
    samples=$(jq --null-input "2048 * $1 / $seconds | ceil")
    "$lightfarm" bake "$job" -o "$whole" --device cpu --set samples="$samples" 2> /dev/null
    digest=$(field "$whole" .digest)
}

# check_undisturbed ARCHIVE
check_undisturbed() {
    [ "$(field "$1" '"\(.complete) \(.digest)"')" = "true $digest" ] || die "$1 differs from the undisturbed bake"
}
