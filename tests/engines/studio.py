"""Runs inside Blender. It loads an export through its own script, and saves what Cycles shows as FOLDER/cycles.exr:

blender --background --python studio.py -- FOLDER SHOT_AS_JSON
"""

import json
import runpy
import sys
from pathlib import Path

import bpy


def make_matte() -> None:
    """Blender 3.4 imports the scene's specular factor of 0 as its default gloss, which `render` does not draw."""
    for material in bpy.data.materials:
        for node in material.node_tree.nodes:
            if node.type == "BSDF_PRINCIPLED":
                (node.inputs.get("Specular IOR Level") or node.inputs["Specular"]).default_value = 0


shoot = runpy.run_path(str(Path(__file__).parents[1] / "blender/stage.py"))["shoot"]
folder = Path(sys.argv[-2])
bpy.ops.wm.read_factory_settings(use_empty=True)
runpy.run_path(str(folder / "lightmaps.py"), run_name="__main__")
make_matte()
shoot(json.loads(sys.argv[-1]), 4, folder / "cycles.exr")
