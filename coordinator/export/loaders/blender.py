"""Loads a Lightfarm export into Blender: `blender --python lightmaps.py`, or Run Script in the text editor.

Each lightmapped material emits its base colour times its lightmap in place of its diffuse part, so Eevee and Cycles
both show the bake. Lamps and the world then add reflections only.
"""

import json
from pathlib import Path
from typing import Any

import bpy
import numpy


def lightmap_colour(tree: Any, image: Any) -> Any:
    """The lightmap at the rectangle that each object keeps in its own properties."""
    uvs = tree.nodes.new("ShaderNodeUVMap")
    uvs.uv_map = "Lightmap"
    place = tree.nodes.new("ShaderNodeVectorMath")
    place.operation = "MULTIPLY_ADD"
    tree.links.new(uvs.outputs["UV"], place.inputs[0])
    for index, name in ((1, "lightmap_scale"), (2, "lightmap_offset")):
        attribute = tree.nodes.new("ShaderNodeAttribute")
        attribute.attribute_type, attribute.attribute_name = "OBJECT", name
        tree.links.new(attribute.outputs["Vector"], place.inputs[index])
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image, texture.extension = image, "EXTEND"
    tree.links.new(place.outputs["Vector"], texture.inputs["Vector"])
    return texture.outputs["Color"]


def multiplied(tree: Any, a: Any, b: Any) -> Any:
    node = tree.nodes.new("ShaderNodeVectorMath")
    node.operation = "MULTIPLY"
    tree.links.new(a, node.inputs[0])
    tree.links.new(b, node.inputs[1])
    return node.outputs["Vector"]


def output_of(tree: Any, socket: Any) -> Any:
    """What an input is given, as an output that can be linked elsewhere."""
    if socket.is_linked:
        return socket.links[0].from_socket
    node = tree.nodes.new("ShaderNodeRGB" if socket.type == "RGBA" else "ShaderNodeValue")
    node.outputs[0].default_value = socket.default_value
    return node.outputs[0]


def lit_copy(original: Any, image: Any) -> Any:
    material = original.copy()
    tree = material.node_tree
    for shader in [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
        base, strength = shader.inputs["Base Color"], shader.inputs["Emission Strength"]
        emission = shader.inputs.get("Emission Color") or shader.inputs["Emission"]
        colour = output_of(tree, base)
        total = tree.nodes.new("ShaderNodeVectorMath")
        tree.links.new(multiplied(tree, colour, lightmap_colour(tree, image)), total.inputs[0])
        tree.links.new(multiplied(tree, output_of(tree, emission), output_of(tree, strength)), total.inputs[1])
        tree.links.new(total.outputs["Vector"], emission)
        strength.default_value = 1
        # A metal's reflections keep their colour; all else has no diffuse part left.
        tree.links.new(multiplied(tree, colour, output_of(tree, shader.inputs["Metallic"])), base)
    return material


def part_halves(mesh: Any) -> None:
    """A surface lit on both sides is two faces in one place. Cycles culls neither, so each moves out a little."""
    halves = [bool(material and material.get("lightfarm_half")) for material in mesh.materials]
    if not any(halves):
        return
    step = 2e-5 * max(vertex.co.length for vertex in mesh.vertices)
    corners = {index for face in mesh.polygons if halves[face.material_index] for index in face.vertices}
    for index, normal in [(index, mesh.vertices[index].normal.copy()) for index in corners]:
        mesh.vertices[index].co += step * normal


def load_lightmapped(folder: Path) -> None:
    manifest = json.loads((folder / "lightmaps.json").read_text(encoding="utf-8"))
    images = [bpy.data.images.load(str(folder / page["file"])) for page in manifest["lightmaps"]]
    before = set(bpy.data.objects)
    if "bool" not in dir(numpy):  # Debian 12's importer needs this name, which its NumPy has dropped
        setattr(numpy, "bool", bool)
    bpy.ops.import_scene.gltf(filepath=str(folder / manifest["scene"]))
    copies: dict[tuple[Any, int], Any] = {}
    for item in set(bpy.data.objects) - before:
        place = item.get("lightmap")
        if place is None or item.type != "MESH":
            continue
        page, (across, down), (left, top) = place["lightmap"], place["scale"], place["offset"]
        item["lightmap_scale"] = (across, down, 0.0)
        item["lightmap_offset"] = (left, 1 - down - top, 0.0)  # Blender's v runs up
        item.data.uv_layers[1].name = "Lightmap"
        for slot in item.material_slots:
            original = slot.material
            if original is None:
                continue
            if (original, page) not in copies:
                copies[original, page] = lit_copy(original, images[page])
            slot.link = "OBJECT"
            slot.material = copies[original, page]
    for mesh in {item.data for item in set(bpy.data.objects) - before if item.type == "MESH"}:
        part_halves(mesh)
    bpy.context.scene.view_settings.view_transform = "Standard"


if __name__ == "__main__":
    text = bpy.data.texts.get(Path(__file__).name)
    load_lightmapped(Path(bpy.path.abspath(text.filepath) if text else __file__).resolve().parent)
