#!/bin/bash
# compare.sh FOLDER: makes a project in a new folder, bakes the demo's loggia there with Godot's own baker and with the
# add-on, and prints their times and how their pictures differ. Run `make all build/loggia.glb` and `godot.sh install` first.
set -euo pipefail
project=$(realpath "$1")
cd "$(dirname "$0")/../.."
PATH=$PWD/build:$PATH

mkdir "$project"
python3 -m zipfile -e build/lightfarm-godot.zip "$project"
install -D tests/godot_addon/compare.gd "$project/addons/compare/compare.gd"
printf '[plugin]\nname="Compare"\ndescription=""\nauthor=""\nversion=""\nscript="compare.gd"\n' \
    > "$project/addons/compare/plugin.cfg"
printf '[editor_plugins]\nenabled=PackedStringArray("res://addons/lightfarm/plugin.cfg", "res://addons/compare/plugin.cfg")\n' |
    cat tests/engines/godot.ini - > "$project/project.godot"
cp tests/engines/godot_draw.gd build/loggia.glb "$project"
printf '[remap]\nimporter="scene"\n[params]\nmeshes/light_baking=2\n' > "$project/loggia.glb.import"

tests/engines/godot.sh "$project" --headless --editor -- lightfarm
tests/engines/godot.sh "$project" --editor -- godot
time lightfarm bake "$project"/.godot/lightfarm/*/input/job.yaml -o "$project/timed.h5"

jq --null-input '[("godot", "lightfarm") as $name | ("floats", "png") as $kind | {file: "res://\($name).\($kind)",
    level: "res://\($name).tscn", width: 768, height: 512,
    camera: {position: [-1.5, 1.5, 0.85], target: [-0.8, 1.85, -7], fov: 60}}]' > "$project/shots.json"
tests/engines/godot.sh "$project" --script godot_draw.gd
/usr/bin/python3 - "$project" << 'PYTHON'
import sys, numpy
theirs, ours = (numpy.fromfile(f"{sys.argv[1]}/{name}.floats", "f4").reshape(8, 64, 12, 64, 3).mean((1, 3, 4))
                for name in ("godot", "lightfarm"))
misses = 100 * abs(ours / theirs - 1)
print(f"ours is {ours.mean() / theirs.mean():.3f} times as bright; "
      f"the median block differs by {numpy.median(misses):.1f}%, and the worst by {misses.max():.1f}%")
PYTHON
