"""Runs inside Blender, and saves what Cycles shows as FOLDER/cycles.exr:

    blender --background --python studio.py -- export FOLDER SHOT_AS_JSON   loads an export through its own script
    blender --background --python studio.py -- scene FOLDER SHOT_AS_JSON    builds a scene, and saves it as scene.blend
"""

import json
import math
import runpy
import sys
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector

Triple = tuple[float, float, float]


def aimed(data: Any, position: Triple, target: Triple) -> Any:
    item = bpy.data.objects.new(data.name, data)
    item.location = position
    item.rotation_euler = (Vector(target) - Vector(position)).to_track_quat("-Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(item)
    return item


def lamp(kind: str, position: Triple, target: Triple, **fields: Any) -> Any:
    data = bpy.data.lights.new(kind, kind)
    for name, value in fields.items():
        setattr(data, name, value)
    return aimed(data, position, target)


def block(position: Triple, half_sides: Triple, shader: str, colour: Triple) -> Any:
    bpy.ops.mesh.primitive_cube_add(location=position, scale=half_sides)
    material = bpy.data.materials.new(f"{shader} [{colour[0]}]")
    material.use_nodes = True
    tree = material.node_tree
    node = tree.nodes.new(f"ShaderNode{shader}")
    node.inputs["Color"].default_value = (*colour, 1)
    tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def sloped_world() -> Any:
    """A different colour in each direction."""
    world = bpy.data.worlds.new("sloped")
    world.use_nodes = True
    tree = world.node_tree
    slope = tree.nodes.new("ShaderNodeVectorMath")
    slope.operation = "MULTIPLY_ADD"
    slope.inputs[1].default_value = slope.inputs[2].default_value = (0.15, 0.15, 0.1)
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["Generated"], slope.inputs[0])
    tree.links.new(slope.outputs["Vector"], tree.nodes["Background"].inputs["Color"])
    return world


def build_scene() -> None:
    """Each source has a part of the floor where it gives much of the light."""
    bpy.context.scene.world = sloped_world()
    bpy.context.scene.unit_settings.scale_length = 0.5
    block((0, 0, -0.1), (3, 3, 0.1), "BsdfDiffuse", (0.6, 0.6, 0.6))
    pair = block((-0.6, 0.5, 0.4), (0.3, 0.3, 0.4), "BsdfDiffuse", (0.7, 0.2, 0.1))
    pair.modifiers.new("pair", "ARRAY").relative_offset_displace = (2, 0, 0)
    block((0, 2, 0.6), (0.6, 0.1, 0.3), "Emission", (0.9, 0.8, 0.3))
    block((0, -1, 1), (1, 1, 0.1), "BsdfDiffuse", (0.5, 0.5, 0.5)).hide_render = True
    lamp("SUN", (2, -1, 3), (0, 0, 0), energy=0.6, angle=0.3)
    lamp("POINT", (-2, 1.5, 1), (0, 0, 0), energy=20, shadow_soft_size=0.1, color=(1, 0.5, 0.5))
    lamp("POINT", (0, 0, 2), (0, 0, 0), energy=500).hide_render = True
    lamp("SPOT", (2, 1, 2), (2, 1.2, 0), energy=30, shadow_soft_size=0.02, spot_size=1, spot_blend=0.1)
    lamp("AREA", (-1.5, -1.5, 1), (-1.5, -1, 0), energy=8, shape="RECTANGLE", size=1.2, size_y=0.3)
    lamp("AREA", (1.5, -1.5, 1), (1.4, -1, 0), energy=8, shape="DISK", size=0.8, color=(0.4, 0.6, 1))


def make_matte() -> None:
    """Blender 3.4 imports the scene's specular factor of 0 as its default gloss, which `render` does not draw."""
    for material in bpy.data.materials:
        for node in material.node_tree.nodes:
            if node.type == "BSDF_PRINCIPLED":
                (node.inputs.get("Specular IOR Level") or node.inputs["Specular"]).default_value = 0


def shoot(shot: dict[str, Any], samples: int, path: Path) -> None:
    scene = bpy.context.scene
    lens = bpy.data.cameras.new("camera")
    lens.sensor_fit, lens.angle_y = "VERTICAL", math.radians(shot["fov"])
    position, target = ((x, -z, y) for x, y, z in (shot["position"], shot["target"]))
    scene.camera = aimed(lens, position, target)
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = samples, False, False
    scene.cycles.pixel_filter_type = "BOX"
    scene.render.resolution_x, scene.render.resolution_y = shot["width"], shot["height"]
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(path)
    bpy.ops.render.render(write_still=True)


def main(task: str, folder: Path, shot: dict[str, Any]) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if task == "export":
        runpy.run_path(str(folder / "lightmaps.py"), run_name="__main__")
        make_matte()
        shoot(shot, 4, folder / "cycles.exr")
    else:
        build_scene()
        shoot(shot, 128, folder / "cycles.exr")
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scene.blend"))


main(sys.argv[-3], Path(sys.argv[-2]), json.loads(sys.argv[-1]))
