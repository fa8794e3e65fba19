"""Has Cycles bake what any graph of shaders amounts to: a colour, an opacity, two kinds of transmission and emission.

Each BSDF is replaced by an Emission of the value that is wanted. The graph's own Mix and Add Shaders then weigh them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy

from . import nodes
from .snapshot import Placed, set_materials
from .studio import Pixels, pixels_of, studio

MOST_UV_MAPS = 8  # Blender's limit
GLASS = {"BSDF_GLASS", "BSDF_REFRACTION"}
DARK = {"EMISSION", "HOLDOUT", "BACKGROUND"}


@dataclass
class Channels:
    """Linear images. Each has the size of the bake, or a single pixel."""

    colour: Pixels
    alpha: Pixels
    transmission: Pixels
    translucency: Pixels
    emission: Pixels


def is_closure(node: Any) -> bool:
    return (
        node.type.startswith("BSDF_") or node.type in DARK or node.type in ("SUBSURFACE_SCATTERING", "EEVEE_SPECULAR")
    )


def is_clear(node: Any) -> bool:
    """A tinted Transparent BSDF is taken as glass."""
    colour = node.type == "BSDF_TRANSPARENT" and node.inputs["Color"]
    return bool(colour) and not colour.is_linked and min(colour.default_value[:3]) > 0.99


def colour_input(node: Any) -> Any:
    return node.inputs.get("Base Color") or node.inputs.get("Color") or 0.5


def weights_of(node: Any) -> Any:
    """Returns an output of the shares that a BSDF leaves clear, transmits, and transmits diffusely."""
    shares = node.id_data.nodes.new("ShaderNodeCombineXYZ")
    nodes.feed(shares.inputs[0], float(is_clear(node)))
    nodes.feed(shares.inputs[1], float(node.type in GLASS or (node.type == "BSDF_TRANSPARENT" and not is_clear(node))))
    nodes.feed(shares.inputs[2], float(node.type == "BSDF_TRANSLUCENT"))
    if node.type == "BSDF_PRINCIPLED":
        nodes.feed(shares.inputs[1], nodes.principled_input(node, "Transmission Weight"))
    return shares.outputs[0]


def emitting(tree: Any, colour: Any) -> Any:
    node = tree.nodes.new("ShaderNodeEmission")
    nodes.feed(node.inputs["Color"], colour)
    return node.outputs[0]


def replace_closure(node: Any, channel: str) -> None:
    tree = node.id_data
    colour = 0 if node.type in DARK or is_clear(node) else colour_input(node)
    shader = emitting(tree, colour if channel == "colour" else weights_of(node))
    if node.type == "BSDF_PRINCIPLED":
        mix = tree.nodes.new("ShaderNodeMixShader")
        nodes.feed(mix.inputs[0], node.inputs["Alpha"])
        nodes.feed(mix.inputs[1], emitting(tree, 0 if channel == "colour" else (1, 0, 0)))
        nodes.feed(mix.inputs[2], shader)
        shader = mix.outputs[0]
    nodes.replace_output(node.outputs[0], shader)


def showing(material: Any, channel: str, random: float | None) -> Any:
    """Returns a material that emits one channel of another."""
    copy = nodes.as_lighting(material)
    for name in ("Volume", "Displacement"):
        nodes.unlink(nodes.output_socket(copy, name))
    for node in nodes.all_nodes(copy):
        if channel != "emission" and is_closure(node) and not node.mute:
            replace_closure(node, channel)
        if node.type == "OBJECT_INFO" and random is not None:
            nodes.replace_output(node.outputs["Random"], nodes.constant(node.id_data, random))
    return copy


def baking_into(material: Any, target: Any) -> Any:
    material.use_nodes = True
    holder = material.node_tree.nodes.new("ShaderNodeTexImage")
    holder.image = target
    material.node_tree.nodes.active = holder
    return material


def may_emit(node: Any) -> bool:
    if node.type != "BSDF_PRINCIPLED":
        return node.type == "EMISSION"
    colour, strength = nodes.principled_input(node, "Emission Color"), node.inputs["Emission Strength"]
    return (colour.is_linked or any(colour.default_value[:3])) and (strength.is_linked or strength.default_value > 0)


def may_pass(node: Any) -> bool:
    if node.type != "BSDF_PRINCIPLED":
        return node.type in GLASS or node.type in ("BSDF_TRANSPARENT", "BSDF_TRANSLUCENT")
    alpha, transmission = node.inputs["Alpha"], nodes.principled_input(node, "Transmission Weight")
    return alpha.is_linked or alpha.default_value < 1 or transmission.is_linked or transmission.default_value > 0


def separated(colour: Pixels, weights: Pixels, emission: Pixels) -> Channels:
    """Divides the opacity out. A glow that is added to a clear surface becomes clear glass that emits."""
    alpha = numpy.clip(1 - weights[..., :1], 0, 1)
    glow = (alpha < 1e-3) & (emission.max(axis=2, keepdims=True) > 0.01 * emission.max())
    alpha = numpy.where(glow, 1, alpha)
    divisor = numpy.maximum(alpha, 1e-3)
    colour, transmission = numpy.where(glow, 1, colour / divisor), numpy.where(glow, 1, weights[..., 1:2] / divisor)
    shares = [numpy.clip(each, 0, 1) for each in (colour, alpha, transmission, weights[..., 2:] / divisor)]
    return Channels(*shares, emission=numpy.maximum(emission, 0) / divisor)


@contextmanager
def standing_in(item: Any, placed: Placed | None) -> Iterator[Any]:
    """Gives an object all that nodes can read of another. That includes its name, which Cycles hashes for Random."""
    if placed is None:
        yield item
        return
    original, name = placed.original, placed.original.name
    item.matrix_world, item.color, item.pass_index = placed.matrix, original.color, original.pass_index
    if not original.library:
        original.name = "Lightfarm original"
    item.name = name
    yield item
    item.name = "Lightfarm studio"
    if not original.library:
        original.name = name


def filled(rgba: Pixels) -> Pixels:
    """Gives the pixels that no face covers the mean of the others."""
    covered, rgb = rgba[..., 3] > 0, rgba[..., :3]
    rgb[~covered] = rgb[covered].mean(axis=0, dtype=numpy.float64) if covered.any() else 0
    return rgb


def bake_channels(
    mesh: Any, material: Any, uv_map: str, size: tuple[int, int], placed: Placed | None = None
) -> Channels:
    """Bakes the faces that have one material. `placed` gives the mesh its place and its object's settings."""
    used = [output.node for output in nodes.upstream(nodes.output_socket(material))]
    wanted = {"colour": True, "weights": any(map(may_pass, used)), "emission": any(map(may_emit, used))}
    target, spare = (
        bpy.data.images.new("Lightfarm bake", *each, alpha=True, float_buffer=True) for each in (size, (1, 1))
    )
    own, other = list(mesh.materials), baking_into(bpy.data.materials.new("Lightfarm blank"), spare)
    baked = dict.fromkeys(wanted, numpy.zeros((1, 1, 3), numpy.float32))
    with studio(samples=4 if placed and max(size) <= 512 else 1) as stage, standing_in(stage.add(mesh), placed) as item:
        for channel in filter(wanted.get, wanted):
            stand_in = baking_into(showing(material, channel, placed and placed.random), target)
            set_materials(mesh, [stand_in if each == material else other for each in own])
            stage.bake_emission(item, uv_map)
            baked[channel] = filled(pixels_of(target))
            set_materials(mesh, own)
            bpy.data.materials.remove(stand_in)
    bpy.data.batch_remove([target, spare, other])
    return separated(**baked)


def bake_square(material: Any, size: tuple[int, int], placed: Placed | None = None) -> Channels:
    """Bakes a material over the UVs from 0 to 1."""
    mesh = bpy.data.meshes.new("Lightfarm square")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [], [(0, 1, 2, 3)])
    mesh.uv_layers.new(name="UV").data.foreach_set("uv", (0, 0, 1, 0, 1, 1, 0, 1))
    mesh.materials.append(material)
    channels = bake_channels(mesh, material, "UV", size, placed)
    bpy.data.meshes.remove(mesh)
    return channels


def unwrap(mesh: Any, side: int) -> str:
    """Adds a UV map with no overlaps, for an image of `side` pixels, and returns its name."""
    if len(mesh.uv_layers) == MOST_UV_MAPS:
        mesh.uv_layers.remove(mesh.uv_layers[-1])
    active = mesh.uv_layers.active_index
    name = mesh.uv_layers.new(name="Lightfarm colours").name
    mesh.uv_layers.active = mesh.uv_layers[name]
    item = bpy.data.objects.new("Lightfarm unwrap", mesh)
    bpy.context.scene.collection.objects.link(item)
    for other in bpy.context.selected_objects:
        other.select_set(False)
    item.select_set(True)
    bpy.context.view_layer.objects.active = item
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="SELECT")
    margin = min(3 / side, 0.3 / len(mesh.polygons) ** 0.5)  # Many islands must still leave room for themselves.
    bpy.ops.uv.smart_project(island_margin=margin, margin_method="FRACTION", correct_aspect=False, scale_to_bounds=True)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(item)
    mesh.uv_layers.active_index = max(active, 0)
    return name
