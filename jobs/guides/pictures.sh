#!/bin/bash
# pictures.sh [BAKE_FLAG...]: draws the pictures in docs/guides again. `make guide-scenes` must have run.
set -euo pipefail
cd "$(dirname "$0")/../.."
flags=("$@")
mkdir -p build/guides

# bake NAME JOB [KEY=VALUE...]
bake() {
    local changes=("${@:3}")
    archive=build/guides/$1.h5
    build/lightfarm bake "jobs/guides/$2.yaml" -o "$archive" --overwrite "${changes[@]/#/--set=}" "${flags[@]}"
}

# draw NAME [RENDER_FLAG...]: a picture of the latest bake.
draw() { build/lightfarm render "$archive" -o "docs/guides/$1.jpg" --size 400x250 "${@:2}"; }

dusk='environment={color: [0.3, 0.5, 1], intensity: 8}'
floor=(--camera '-0.6,1.7,1.5:0.3,0,-0.5:50')

bake room room
draw room
draw room-texels --mode texels
draw shadow-fine "${floor[@]}"
draw noise-after --mode lighting
bake evening room "$dusk"
draw room-evening --exposure 0.02
bake opaque-pane room materials=null
draw room-opaque-pane --exposure 0.02
bake opaque-bulb room "$dusk" objects.1.cast=true lights.0.radius=0
draw room-opaque-bulb --exposure 0.02
bake noisy room samples=8
draw noise-before --mode lighting
bake coarse room texels_per_unit=8
draw shadow-coarse "${floor[@]}"
bake bicubic room texels_per_unit=8 padding=4
draw shadow-bicubic "${floor[@]}"

bake meadow meadow
draw meadow
draw meadow-texels --mode texels

bake day-and-night day-and-night
draw morning
draw dusk --scenario dusk --exposure 0.3
draw night --scenario night --exposure 1
