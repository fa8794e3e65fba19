"""Reads and edits the shader graphs of materials, lamps and worlds, through their node groups."""

from collections.abc import Iterator
from typing import Any

import bpy

# What a Light Path node says to a ray that has bounced once off a matte surface. Its other outputs are then 0.
DIFFUSE_RAY = {"Is Diffuse Ray": 1, "Is Reflection Ray": 1, "Ray Length": 1, "Ray Depth": 1, "Diffuse Depth": 1}

# Nodes whose result depends on the place or direction that is shaded, beside those whose type starts with TEX_.
VARYING = {
    "AMBIENT_OCCLUSION", "ATTRIBUTE", "BEVEL", "CAMERA", "NEW_GEOMETRY", "OBJECT_INFO", "PARTICLE_INFO", "SCRIPT",
    "TANGENT", "UVMAP", "VECT_TRANSFORM", "VERTEX_COLOR", "WIREFRAME",
}  # fmt: skip


def output_socket(owner: Any, name: str = "Surface") -> Any:
    """An input of the output node that Cycles uses, or None if the material, lamp or world has no nodes."""
    has_nodes = owner.node_tree and (bpy.app.version >= (5, 1) or owner.use_nodes)
    output = owner.node_tree.get_output_node("CYCLES") if has_nodes else None
    return output.inputs.get(name) if output else None


def source(socket: Any) -> Any:
    """The output that feeds an input, past any reroutes and muted nodes, or None."""
    link = next((link for link in socket.links if not link.is_muted), None) if socket else None
    if link is None:
        return None
    if link.from_node.type == "REROUTE" or link.from_node.mute:
        inner = (each.from_socket for each in link.from_node.internal_links if each.to_socket == link.from_socket)
        return source(link.from_node.inputs[0] if link.from_node.type == "REROUTE" else next(inner, None))
    return link.from_socket


def surface_node(owner: Any) -> Any:
    feeding = source(output_socket(owner))
    return feeding.node if feeding else None


def upstream(socket: Any) -> list[Any]:
    """Every output that an input depends on, inside groups too. Bumps and normals give no colour, and are left out."""
    found: dict[Any, None] = {}
    waiting = [socket]
    while waiting:
        output = source(waiting.pop())
        if output is None or output in found:
            continue
        found[output] = None
        node = output.node
        waiting += [each for each in node.inputs if each.enabled and not each.name.endswith(("Normal", "Tangent"))]
        if node.type == "GROUP" and node.node_tree:
            ends = [each for each in node.node_tree.nodes if each.type == "GROUP_OUTPUT" and each.is_active_output]
            waiting += [each for end in ends for each in end.inputs if each.identifier == output.identifier]
    return list(found)


def varies(node: Any) -> bool:
    return node.type.startswith("TEX_") or node.type in VARYING


def trees(tree: Any) -> Iterator[Any]:
    yield tree
    for node in tree.nodes:
        if node.type == "GROUP" and node.node_tree:
            yield from trees(node.node_tree)


def all_nodes(owner: Any) -> list[Any]:
    return [node for tree in trees(owner.node_tree) for node in tree.nodes] if owner.node_tree else []


def copy_groups(tree: Any) -> None:
    for node in tree.nodes:
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = node.node_tree.copy()
            copy_groups(node.node_tree)


def replace_output(output: Any, replacement: Any) -> None:
    for target in [link.to_socket for link in output.links if not link.is_muted]:
        output.id_data.links.new(replacement, target)


def constant(tree: Any, value: float) -> Any:
    output = tree.nodes.new("ShaderNodeValue").outputs[0]
    output.default_value = value
    return output


def as_lighting(owner: Any) -> Any:
    """Returns a copy with groups of its own, which shows any ray what the original shows to bounced light."""
    copy = owner.copy()
    if copy.node_tree:
        copy.node_tree.animation_data_clear()
        copy_groups(copy.node_tree)
    for node in all_nodes(copy):
        for output in node.outputs if node.type == "LIGHT_PATH" else []:
            if output.is_linked:
                replace_output(output, constant(node.id_data, DIFFUSE_RAY.get(output.name, 0)))
    return copy


def unlink(socket: Any) -> None:
    for link in list(socket.links):
        socket.id_data.links.remove(link)


def feed(socket: Any, value: Any) -> None:
    """Gives an input an output to read, what another input has, a number, or an RGB colour."""
    if isinstance(value, bpy.types.NodeSocket) and not value.is_output:
        value = source(value) or value.default_value
    if isinstance(value, bpy.types.NodeSocket):
        socket.id_data.links.new(value, socket)
        return
    unlink(socket)
    if socket.type == "RGBA":
        value = (value, value, value, 1) if isinstance(value, (int, float)) else (*value[:3], 1)
    socket.default_value = value


def principled_input(node: Any, name: str) -> Any:
    """Finds an input of a Principled BSDF by the name that it has had since Blender 4.0."""
    older = {"Emission Color": "Emission", "Transmission Weight": "Transmission", "Specular IOR Level": "Specular"}
    return node.inputs[name if bpy.app.version >= (4, 0) else older.get(name, name)]
