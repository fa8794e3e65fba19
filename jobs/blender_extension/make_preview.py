"""Runs in a second Blender, on the copy that was baked. It takes an export's folder and the .blend file to write.

That file gets one scene, with the export's lightmapped objects and the original's world, lamps, camera and colour
management. The world and lamps light what has no lightmap.
"""

import runpy
import sys
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix


def standing_alone(item: Any) -> Any:
    """A copy that draws no other object into the file."""
    copy = bpy.data.objects.new(item.name, item.data)
    copy.matrix_world = item.matrix_world
    return copy


def make_preview(exported: Path, file: str) -> None:
    source = bpy.context.scene
    lamps = [item for item in bpy.context.view_layer.objects if item.type == "LIGHT" and not item.hide_render]
    kept = [standing_alone(item) for item in lamps + [source.camera] if item]
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.scene.new(type="EMPTY")
    scene, metres = bpy.context.scene, source.unit_settings.scale_length
    scene.name, scene["lightfarm_source"], scene.world = f"{source.name} (baked)", source.name, source.world
    scene.unit_settings.scale_length = 1  # Only some versions of the importer go by it.
    runpy.run_path(str(exported / "lightmaps.py"))["load_lightmapped"](exported)
    for item in scene.objects:
        item.select_set(False)
        if item.parent is None and source.unit_settings.system != "NONE":
            item.matrix_basis = Matrix.Scale(1 / metres, 4) @ item.matrix_basis
    for item in kept:
        scene.collection.objects.link(item)
    scene.camera, scene.unit_settings.scale_length = source.camera and kept[-1], metres
    for name in ("view_transform", "look"):
        setattr(scene.view_settings, name, getattr(source.view_settings, name))
    bpy.data.libraries.write(file, {scene}, path_remap="RELATIVE_ALL")


if __name__ == "__main__":
    make_preview(Path(sys.argv[-2]), sys.argv[-1])
