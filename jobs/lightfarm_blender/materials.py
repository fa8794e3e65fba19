"""Rebuilds each material as one Principled BSDF whose colours the glTF exporter can write.

What the exporter would lose is baked to images. A material that reads only images, all through the same coordinates,
is baked once and still tiles. Any other is baked for each mesh, or for each object if it depends on where that stands.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy

from . import nodes
from .report import Report
from .snapshot import Placed, set_materials
from .studio import Pixels, image_of
from .textures import GLASS, Channels, bake_channels, bake_square, colour_input, unwrap

PIXELS_PER_METRE, SMALLEST, LARGEST = 64, 128, 2048
MOST_BAKED_COPIES, MOST_TINTED_COPIES = 32, 256  # instances of a mesh that get images, or plain colours, of their own
SHINY = {"BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"}


@dataclass
class Traits:
    """What the glTF file and the job must say of a rebuilt material, beside what the exporter writes."""

    name: str  # of the original
    is_painted: bool = False  # by vertex colours
    is_cut_out: bool = False
    translucency: float = 0


def is_uv(output: Any) -> bool:
    return output is None or output.node.type == "UVMAP" or (output.node.type == "TEX_COORD" and output.name == "UV")


def is_texture_transform(output: Any) -> bool:
    """Whether glTF can say the same as these coordinates."""
    if is_uv(output):
        return True
    node = output.node
    if node.type != "MAPPING" or node.vector_type != "POINT" or any(each.is_linked for each in node.inputs[1:]):
        return False
    given = nodes.source(node.inputs[0])
    return given is not None and is_uv(given) and not any(node.inputs["Rotation"].default_value[:2])


def is_flat_image(node: Any) -> bool:
    return (
        node.type == "TEX_IMAGE"
        and node.image is not None
        and node.image.source != "TILED"
        and node.image.size[0] > 0
        and node.projection == "FLAT"
        and node.extension != "CLIP"
        and is_texture_transform(nodes.source(node.inputs["Vector"]))
    )


def is_colour_image(output: Any) -> bool:
    return (
        is_flat_image(output.node) and output.name == "Color" and output.node.image.colorspace_settings.name == "sRGB"
    )


def is_paint(output: Any) -> bool:
    return output.node.type == "VERTEX_COLOR" and output.name == "Color"


def is_painted_image(output: Any) -> bool:
    node = output.node
    if node.type not in ("MIX", "MIX_RGB") or node.blend_type != "MULTIPLY":
        return False
    factor, *colours = (each for each in node.inputs if each.enabled)
    sources = [each for each in map(nodes.source, colours) if each]
    is_whole = not factor.is_linked and factor.default_value == 1
    return is_whole and any(map(is_paint, sources)) and any(map(is_colour_image, sources))


def is_exportable(material: Any, may_be_painted: bool) -> bool:
    node = nodes.surface_node(material)
    if node is None:
        return True
    if node.type != "BSDF_PRINCIPLED":
        return False
    names = ("Base Color", "Alpha", "Emission Color", "Emission Strength", "Transmission Weight")
    colour, alpha, emission, *others = (nodes.source(nodes.principled_input(node, name)) for name in names)
    return (
        (not colour or is_colour_image(colour) or (may_be_painted and (is_paint(colour) or is_painted_image(colour))))
        and (
            not alpha or (alpha.name == "Alpha" and bool(colour) and alpha.node == colour.node and not is_paint(colour))
        )
        and (not emission or is_colour_image(emission))
        and not any(others)
    )


def new_principled(material: Any) -> Any:
    node = material.node_tree.nodes.new("ShaderNodeBsdfPrincipled")
    nodes.feed(node.inputs["Roughness"], 1)
    nodes.feed(nodes.principled_input(node, "Specular IOR Level"), 0)
    return node


def make_principled(material: Any) -> None:
    """Replaces a lone simple BSDF, and keeps what feeds it."""
    old = nodes.surface_node(material)
    if old is None or old.type not in {"BSDF_DIFFUSE", "EMISSION"} | GLASS | SHINY:
        return
    node = new_principled(material)
    nodes.feed(node.inputs["Base Color"], 0 if old.type == "EMISSION" else colour_input(old))
    if old.type == "EMISSION":
        nodes.feed(nodes.principled_input(node, "Emission Color"), old.inputs["Color"])
        nodes.feed(node.inputs["Emission Strength"], old.inputs["Strength"])
    elif old.inputs["Normal"].is_linked:
        nodes.feed(node.inputs["Normal"], old.inputs["Normal"])
    if old.type in GLASS | SHINY:
        nodes.feed(node.inputs["Roughness"], old.inputs["Roughness"])
        nodes.feed(nodes.principled_input(node, "Specular IOR Level"), 0.5)
        nodes.feed(nodes.principled_input(node, "Transmission Weight" if old.type in GLASS else "Metallic"), 1)
    nodes.feed(nodes.output_socket(material), node.outputs[0])


def used_outputs(material: Any) -> list[Any]:
    return nodes.upstream(nodes.output_socket(material))


def tiling_images(material: Any) -> list[Any] | None:
    """The image nodes of a material that varies by nothing else, if they all have the same coordinates."""
    outputs = used_outputs(material)
    images = list(dict.fromkeys(output.node for output in outputs if output.node.type == "TEX_IMAGE"))
    vectors = {nodes.source(image.inputs["Vector"]) for image in images}
    if (
        len(vectors) > 1
        or not all(map(is_flat_image, images))
        or any(vector and vector.id_data != material.node_tree for vector in vectors)
    ):
        return None
    coordinates = {output for image in images for output in nodes.upstream(image.inputs["Vector"])}
    for output in outputs:
        if output in coordinates and any(link.to_node.type not in ("TEX_IMAGE", "MAPPING") for link in output.links):
            return None
        if output not in coordinates and output.node not in images and nodes.varies(output.node):
            return None
    return images


def varies_over_mesh(material: Any) -> bool:
    return any(nodes.varies(output.node) and output.node.type != "OBJECT_INFO" for output in used_outputs(material))


def depends_on_object(material: Any) -> bool:
    return any(
        output.node.type in ("NEW_GEOMETRY", "OBJECT_INFO", "VECT_TRANSFORM")
        or (output.node.type == "TEX_COORD" and output.node.object)
        for output in used_outputs(material)
    )


def srgb(linear: Pixels) -> Pixels:
    return numpy.where(linear < 0.0031308, 12.92 * linear, 1.055 * numpy.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def is_uniform(pixels: Pixels) -> bool:
    return bool(abs(pixels - pixels[0, 0]).max() < 1e-3)


class BakedImages:
    """Baked channels as Blender's images. One that is uniform is a number."""

    def __init__(self, name: str, channels: Channels) -> None:
        self.strength = float(channels.emission.max())
        self.has_holes = bool(channels.alpha.min() < 0.998)
        self.is_cut_out = self.has_holes and bool((abs(channels.alpha - 0.5) < 0.45).mean() < 0.05)
        self.translucency = float(channels.translucency.mean(dtype=numpy.float64))
        self.colour = self.stored(f"{name} colour", channels.colour, channels.alpha if self.has_holes else None)
        self.emission = self.stored(f"{name} emission", channels.emission / (self.strength or 1))
        self.transmission = self.stored(f"{name} transmission", channels.transmission)

    @staticmethod
    def stored(name: str, pixels: Pixels, alpha: Pixels = None) -> Any:
        if alpha is None and is_uniform(pixels):
            mean = pixels[0, 0].tolist()
            return mean if len(mean) == 3 else mean[0]
        if pixels.shape[2] == 1:
            image = image_of(name, numpy.repeat(pixels, 3, axis=2))
        else:
            image = image_of(name, srgb(pixels) if alpha is None else numpy.concatenate([srgb(pixels), alpha], axis=2))
        image.pack()
        return image

    def apply(self, material: Any, vector: Any, extension: str = "REPEAT") -> None:
        """The graph's first Principled BSDF is kept, for its normal map and its gloss."""
        tree = material.node_tree
        kept = (
            each.node for each in used_outputs(material) if each.node.type == "BSDF_PRINCIPLED" and each.id_data == tree
        )
        node = next(kept, None) or new_principled(material)

        def output_of(value: Any) -> Any:
            if isinstance(value, (list, float)):
                return value
            texture = tree.nodes.new("ShaderNodeTexImage")
            texture.image, texture.extension = value, extension
            if vector:
                nodes.feed(texture.inputs["Vector"], vector)
            return texture.outputs["Color"]

        colour = output_of(self.colour)
        nodes.feed(node.inputs["Base Color"], colour)
        nodes.feed(node.inputs["Alpha"], colour.node.outputs["Alpha"] if self.has_holes else 1)
        nodes.feed(nodes.principled_input(node, "Emission Color"), output_of(self.emission))
        nodes.feed(node.inputs["Emission Strength"], self.strength)
        nodes.feed(nodes.principled_input(node, "Transmission Weight"), output_of(self.transmission))
        nodes.feed(nodes.output_socket(material), node.outputs[0])


def prepare_vertex_colours(mesh: Any) -> bool:
    """Returns whether the exporter will write those that a material reads. Of several sets it may take another, and
    that of Blender 3.4 mixes up the colours of face corners."""
    sets = mesh.color_attributes
    if len(sets) != 1 or (bpy.app.version < (4, 2) and sets[0].domain != "POINT"):
        return False
    sets.active_color_index = sets.render_color_index = 0
    return True


def image_side(mesh: Any, matrix: Any, metres: float) -> int:
    areas = numpy.empty(len(mesh.polygons), numpy.float32)
    mesh.polygons.foreach_get("area", areas)
    side = math.sqrt(areas.sum()) * abs(matrix.determinant()) ** (1 / 3) * metres * PIXELS_PER_METRE
    return 2 ** math.ceil(math.log2(min(max(side, SMALLEST), LARGEST)))


@dataclass
class MaterialConverter:
    metres: float
    report: Report
    traits: dict[Any, Traits] = field(default_factory=dict)  # by rebuilt material
    rebuilt: dict[tuple[Any, bool], Any] = field(default_factory=dict)
    unfinished: set[Any] = field(default_factory=set)  # rebuilt materials that are still to be baked for each mesh
    with_colour_uvs: set[Any] = field(default_factory=set)  # meshes whose second UV map is that of the baked colours

    def note_differences(self, original: Any) -> None:
        if nodes.source(nodes.output_socket(original, "Volume")):
            self.report.add("volumes are left out", original.name)
        method = (original if hasattr(original, "displacement_method") else original.cycles).displacement_method
        if method != "BUMP" and nodes.source(nodes.output_socket(original, "Displacement")):
            self.report.add("the displacement of materials is left out; use a Displace modifier", original.name)
        for output in used_outputs(original):
            if output.node.type == "TEX_IMAGE" and output.node.image and not output.node.image.size[0]:
                self.report.add("materials have an image that Blender cannot find", original.name)
            if output.node.type in ("PARTICLE_INFO", "AMBIENT_OCCLUSION", "SCRIPT"):
                self.report.add(f"the {output.node.bl_label} node gives other values than in Cycles", original.name)

    def finish(self, material: Any, name: str, images: BakedImages, vector: Any, extension: str = "REPEAT") -> None:
        images.apply(material, vector, extension)
        self.traits[material] = Traits(name, is_cut_out=images.is_cut_out, translucency=images.translucency)

    def bake_tile(self, material: Any, name: str, images: list[Any]) -> None:
        vector = nodes.source(images[0].inputs["Vector"]) if images else None
        for image in images:
            nodes.unlink(image.inputs["Vector"])
        width, height = (max([4, *(image.image.size[axis] for image in images)]) for axis in (0, 1))
        baked = BakedImages(name, bake_square(material, (width, height)))
        self.finish(material, name, baked, vector, images[0].extension if images else "REPEAT")

    def rebuild(self, original: Any, may_be_painted: bool) -> Any:
        reads_paint = any(map(is_paint, used_outputs(original)))
        key = (original, may_be_painted and reads_paint)
        if key not in self.rebuilt:
            self.note_differences(original)
            self.rebuilt[key] = material = nodes.as_lighting(original)
            make_principled(material)
            if nodes.output_socket(material) and not nodes.surface_node(material):
                nodes.feed(nodes.output_socket(material), new_principled(material).outputs[0])
                is_volume = bool(nodes.source(nodes.output_socket(material, "Volume")))
                nodes.feed(nodes.surface_node(material).inputs["Alpha" if is_volume else "Base Color"], 0)
            self.traits[material] = Traits(original.name, is_painted=key[1])
            if not is_exportable(material, key[1]):
                images = tiling_images(material)
                if images is None:
                    self.unfinished.add(material)
                else:
                    self.bake_tile(material, original.name, images)
        return self.rebuilt[key]

    def bake_mesh(self, placed: Placed, uv_map: str, side: int) -> None:
        mesh = placed.mesh
        for material in [each for each in dict.fromkeys(mesh.materials) if each in self.unfinished]:
            name, copy, vector = self.traits[material].name, material.copy(), None
            if varies_over_mesh(material):
                channels = bake_channels(mesh, material, uv_map, (side, side), placed)
                coordinates = copy.node_tree.nodes.new("ShaderNodeUVMap")
                coordinates.uv_map, vector = uv_map, coordinates.outputs[0]
            else:
                channels = bake_square(material, (4, 4), placed)
            self.finish(copy, name, BakedImages(f"{placed.original.name} {name}", channels), vector)
            set_materials(mesh, [copy if each == material else each for each in mesh.materials])

    def bake_users(self, mesh: Any, users: list[Placed]) -> None:
        materials = [each for each in mesh.materials if each in self.unfinished]
        side = image_side(mesh, users[0].matrix, self.metres)
        uv_map = unwrap(mesh, side) if any(map(varies_over_mesh, materials)) else ""
        differ = len(users) > 1 and any(map(depends_on_object, materials))
        if differ and (len(users) > (MOST_BAKED_COPIES if uv_map else MOST_TINTED_COPIES) or users[0].moves):
            self.report.add("many instances that differ in colour all get the first one's", users[0].original.name)
            differ = False
        for placed in users[1:] if differ else []:
            placed.mesh = mesh.copy()
        for placed in users if differ else users[:1]:
            self.bake_mesh(placed, uv_map, side)
            if uv_map and len(mesh.uv_layers) == 2:
                self.with_colour_uvs.add(placed.mesh)

    def convert(self, scene: list[Placed]) -> None:
        users: dict[Any, list[Placed]] = {}
        for placed in scene:
            if placed.mesh:
                users.setdefault(placed.mesh, []).append(placed)
        for mesh in users:
            may_be_painted = prepare_vertex_colours(mesh)
            set_materials(mesh, [each and self.rebuild(each, may_be_painted) for each in mesh.materials])
            if any(each in self.unfinished for each in mesh.materials):
                self.bake_users(mesh, users[mesh])
