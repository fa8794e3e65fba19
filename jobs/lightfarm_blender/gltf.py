"""Writes scene.glb. Blender's exporter writes each mesh once, and all that moves. The other nodes are written here,
since it leaves out some instances, and is slow with many."""

import json
import struct
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from . import nodes
from .custom import Keys, extras_of
from .linking import write_rules
from .materials import MaterialConverter, Traits
from .snapshot import Placed, set_materials

TO_Y_UP = Matrix(((1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)))
DIFFUSE_TRANSMISSION = "KHR_materials_diffuse_transmission"


def is_sheared(matrix: Any) -> bool:
    """A node's matrix must be a scale, a rotation and a translation."""
    x, y, z = (column.normalized() for column in matrix.to_3x3().col)
    return max(abs(x.dot(y)), abs(y.dot(z)), abs(z.dot(x))) > 1e-4


def remove_shear(placed: Placed, converter: MaterialConverter) -> None:
    """Moves it into a copy of the mesh."""
    position, rotation, scale = placed.matrix.decompose()
    plain = Matrix.LocRotScale(position, rotation, scale)
    if placed.mesh:
        shared, placed.mesh = placed.mesh, placed.mesh.copy()
        placed.mesh.transform(plain.inverted_safe() @ placed.matrix)
        if shared in converter.with_colour_uvs:
            converter.with_colour_uvs.add(placed.mesh)
    placed.matrix = plain


def run_exporter(path: Path, meshes: list[Any], moving: list[Any]) -> dict[str, Any]:
    """Returns the meshes by the names of the nodes that carry them."""
    collection = bpy.data.collections.new("Lightfarm export")
    bpy.context.scene.collection.children.link(collection)
    carriers = [bpy.data.objects.new(f"Lightfarm mesh {index}", mesh) for index, mesh in enumerate(meshes)]
    for item in carriers + moving:
        collection.objects.link(item)
    layer = bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children[collection.name]
    options: Keys = dict.fromkeys(["use_active_collection", "use_active_scene", "export_apply", "export_extras"], True)
    if bpy.app.version >= (4, 2):
        options |= {"export_gn_mesh": bool(moving), "export_vertex_color": "ACTIVE"}
    bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLB", **options)
    return {item.name: item.data for item in carriers}


def node_of(placed: Placed, matrix: Any, mesh: int | None, has_colour_uvs: bool) -> Keys:
    position, rotation, scale = (TO_Y_UP @ matrix @ TO_Y_UP.transposed()).decompose()
    rotation.normalize()
    node: Keys = {"name": placed.name, "translation": position[:], "scale": scale[:]}
    node["rotation"] = [rotation.x, rotation.y, rotation.z, rotation.w]
    extras = extras_of(placed.original)
    if has_colour_uvs and isinstance(extras.get("lightfarm", {}), dict):
        extras["lightfarm"] = {"uvs": "generate"} | extras.get("lightfarm", {})
    return node | ({"extras": extras} if extras else {}) | ({} if mesh is None else {"mesh": mesh})


def parent_of(placed: Placed, objects: dict[Any, Placed]) -> Placed | None:
    """The nearest ancestor that the render has, if the node's place can be given in its space."""
    ancestor = placed.instancer or placed.original.parent
    while ancestor and ancestor not in objects:
        ancestor = ancestor.parent
    parent = objects.get(ancestor)
    if (
        parent is None
        or abs(parent.matrix.determinant()) < 1e-18
        or is_sheared(parent.matrix.inverted() @ placed.matrix)
    ):
        return None
    return parent


def add_still_nodes(
    tree: Keys, still: list[Placed], carried: dict[str, Any], with_colour_uvs: set[Any]
) -> dict[Placed, int]:
    """Returns their indices. They take the carriers' places in the list, so that the exporter's other indices hold."""
    listed, scene = tree.setdefault("nodes", []), tree["scenes"][tree.get("scene", 0)]
    free = [index for index, node in enumerate(listed) if node.get("name") in carried]
    meshes = {carried[listed[index]["name"]]: listed[index].get("mesh") for index in free}
    scene["nodes"] = sorted(set(scene.get("nodes", [])) - set(free))
    places = dict(zip(still, free + list(range(len(listed), len(listed) + len(still)))))
    listed += [{}] * (len(still) - len(free))
    objects = {placed.original: placed for placed in still if not placed.instancer}
    parents = {placed: parent_of(placed, objects) for placed in still}
    for placed, parent in parents.items():
        matrix = parent.matrix.inverted() @ placed.matrix if parent else placed.matrix
        listed[places[placed]] = node_of(placed, matrix, meshes.get(placed.mesh), placed.mesh in with_colour_uvs)
    for placed, parent in parents.items():
        (listed[places[parent]].setdefault("children", []) if parent else scene["nodes"]).append(places[placed])
    return places


def rules_of_nodes(tree: Keys, rules: dict[Placed, Keys], places: dict[Placed, int]) -> dict[int, Keys]:
    """The exporter's own nodes are known by their names."""
    moving, taken = {placed.name: rule for placed, rule in rules.items() if placed.moves}, set(places.values())
    names = {index: node.get("name") for index, node in enumerate(tree["nodes"]) if index not in taken}
    still = {places[placed]: rule for placed, rule in rules.items() if not placed.moves}
    return still | {index: moving[name] for index, name in names.items() if name in moving}


def finish_material(tree: Keys, material: Keys, traits: Traits) -> None:
    material["name"] = traits.name
    if traits.is_cut_out:
        material["alphaMode"] = "MASK"
    if traits.translucency > 1e-3:
        base = material.get("pbrMetallicRoughness", {})
        extension = {"diffuseTransmissionFactor": traits.translucency}
        extension["diffuseTransmissionColorFactor"] = base.get("baseColorFactor", [1] * 3)[:3]
        if "baseColorTexture" in base:
            extension["diffuseTransmissionColorTexture"] = base["baseColorTexture"]
        material.setdefault("extensions", {})[DIFFUSE_TRANSMISSION] = extension
        tree["extensionsUsed"] = sorted({*tree.get("extensionsUsed", []), DIFFUSE_TRANSMISSION})


def match_cycles_transparency(material: Any) -> None:
    """Before Blender 4.2, the exporter goes by a blend mode that Cycles ignores."""
    node = nodes.surface_node(material)
    if node and material.blend_method == "OPAQUE":
        if node.inputs["Alpha"].is_linked or node.inputs["Alpha"].default_value < 1:
            material.blend_method = "BLEND"


def fill_empty_slots() -> None:
    """The exporter of Blender 3.4 fails on an empty slot of any mesh, once a material has a UV Map node."""
    grey = bpy.data.materials.new("default")
    for mesh in bpy.data.meshes:
        set_materials(mesh, [material or grey for material in mesh.materials])


def scale_to_metres(tree: Keys, metres: float) -> None:
    """The exporter ignores the unit scale, so a root node gets that."""
    scene = tree["scenes"][tree.get("scene", 0)]
    if metres != 1:
        tree["nodes"].append({"name": "Unit scale", "scale": [metres] * 3, "children": scene["nodes"]})
        scene["nodes"] = [len(tree["nodes"]) - 1]


def write_scene(path: Path, scene: list[Placed], converter: MaterialConverter, rules: dict[Placed, Keys]) -> set[str]:
    """Returns the names of the materials that have vertex colours in it."""
    still = [placed for placed in scene if not placed.moves]
    for placed in still:
        if is_sheared(placed.matrix):
            remove_shear(placed, converter)
    if bpy.app.version < (4, 2):
        fill_empty_slots()
        for material in converter.traits.keys() - converter.unfinished:
            match_cycles_transparency(material)
    meshes = list(dict.fromkeys(placed.mesh for placed in still if placed.mesh))
    carried = run_exporter(path, meshes, [placed.original for placed in scene if placed.moves and not placed.instancer])
    glb = path.read_bytes()
    end = 20 + struct.unpack_from("<I", glb, 12)[0]
    tree = json.loads(glb[20:end])
    places = add_still_nodes(tree, still, carried, converter.with_colour_uvs)
    write_rules(tree, rules_of_nodes(tree, rules, places))
    traits = {material.name: each for material, each in converter.traits.items()}
    for material in tree.get("materials", []):
        if material["name"] in traits:
            finish_material(tree, material, traits[material["name"]])
    scale_to_metres(tree, converter.metres)
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + glb[end:]
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    primitives = [
        each for mesh in tree.get("meshes", []) for each in mesh["primitives"] if "COLOR_0" in each["attributes"]
    ]
    return {tree["materials"][each["material"]]["name"] if "material" in each else "default" for each in primitives}
