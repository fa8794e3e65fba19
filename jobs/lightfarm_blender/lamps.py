"""Turns Blender's lamps into the job's `lights`."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy
from mathutils import Vector

from . import nodes
from .custom import Keys, own_keys
from .linking import Linker
from .report import Report
from .snapshot import Placed
from .studio import Pixels, studio

LUMENS_PER_WATT = 683
PROFILE_ROWS, PROFILE_COLUMNS = 720, 180


def y_up(vector: Any, scale: float = 1) -> list[float]:
    return [vector.x * scale, vector.z * scale, -vector.y * scale]


def axis(matrix: Any, x: float, y: float, z: float) -> Any:
    return matrix.to_3x3() @ Vector((x, y, z))


def power(lamp: Any, area: float) -> float:
    """Watts, or for a sun watts a square metre. `area` is what `normalize` would divide by, or 0 for a point."""
    watts = lamp.energy * 2 ** getattr(lamp, "exposure", 0)
    return watts if getattr(lamp, "normalize", True) or area == 0 else watts * area


def sphere_power(lamp: Any) -> float:
    """Cycles gives a point without `normalize` the area of a sphere whose cross-section is 1."""
    return power(lamp, 4 * math.pi * lamp.shadow_soft_size**2 or 4)


def spot_cone(lamp: Any) -> Keys:
    """Cycles fades by a smooth step, and glTF by a square: over three quarters of the width that gives as much."""
    outer = lamp.spot_size / 2
    cos_inner = math.cos(outer) + 0.75 * lamp.spot_blend * (1 - math.cos(outer))
    return {"outer_angle": math.degrees(outer), "inner_angle": math.degrees(min(math.acos(cos_inner), 0.999 * outer))}


def area_light(lamp: Any, matrix: Any, metres: float) -> Keys:
    width = lamp.size * axis(matrix, 1, 0, 0).length
    height = (lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size) * axis(matrix, 0, 1, 0).length
    width, height = max(width, 1e-4), max(height, 1e-4)
    area = width * height
    if lamp.shape in ("DISK", "ELLIPSE"):
        keys = {"type": "disc", "radius": math.sqrt(area) / 2 * metres}
        area *= math.pi / 4
    else:
        keys = {"type": "rect", "size": [width * metres, height * metres], "up": y_up(axis(matrix, 0, 1, 0))}
    nits = LUMENS_PER_WATT * power(lamp, area) / ((math.pi if bpy.app.version >= (4, 0) else 4) * area)
    half_spread = max(lamp.spread, math.radians(1)) / 2
    if half_spread > math.pi / 2 - 1e-4:
        return keys | {"intensity": nits}
    gain = math.tan(half_spread) / (math.tan(half_spread) - half_spread)  # Cycles keeps the power of a narrowed lamp.
    return keys | {"intensity": nits * gain, "spread": math.degrees(2 * half_spread)}


def white_sphere() -> Any:
    mesh, builder = bpy.data.meshes.new("Lightfarm sphere"), bmesh.new()
    bmesh.ops.create_icosphere(builder, subdivisions=5, radius=1)
    builder.to_mesh(mesh)
    material = bpy.data.materials.new("Lightfarm white")
    material.use_nodes = True
    matte = material.node_tree.nodes.new("ShaderNodeBsdfDiffuse")
    nodes.feed(matte.inputs["Color"], 1)
    nodes.feed(nodes.output_socket(material), matte.outputs[0])
    mesh.materials.append(material)
    return mesh


def measure(original: Any, kind: str, scale: Any, columns: int, rows: int) -> Pixels:
    """Has the lamp light a white sphere from its middle. Returns its intensity in each direction of a panorama, as a
    factor on that of a plain white point lamp of the same power."""
    lamp = nodes.as_lighting(original)
    lamp.animation_data_clear()
    lamp.type = kind
    lamp = lamp.type_recast()
    lamp.energy, lamp.color, lamp.shadow_soft_size = 1, (1, 1, 1), 0
    if hasattr(lamp, "exposure"):
        lamp.exposure, lamp.normalize, lamp.use_temperature = 0, True, False
    with studio(samples=4) as stage:
        stage.add(white_sphere())
        stage.add(lamp).scale = scale
        stage.add_panoramic_camera()
        return numpy.maximum(stage.render(columns, rows), 0) * (4 * math.pi**2)


def write_profile(path: Path, factors: Any) -> None:
    """Writes a panorama of factors as an LM-63 file of type C, whose 0 degree plane is the lamp's +X."""
    rows, columns = factors.shape
    padded = numpy.pad(factors, ((1, 1), (0, 0)), mode="edge")
    corners = (padded[1:] + padded[:-1]) / 2
    corners = (corners + numpy.roll(corners, 1, axis=1)) / 2
    planes = [corners[:, (columns // 2 - plane) % columns] for plane in range(columns + 1)]
    lists = [numpy.linspace(0, 180, rows + 1), numpy.linspace(0, 360, columns + 1), *planes]
    lines = ["IESNA:LM-63-2002", "TILT=NONE", f"1 -1 1 {rows + 1} {columns + 1} 1 2 0 0 0", "1 1 0"]
    path.write_text("\n".join(lines + [" ".join(f"{value:.5g}" for value in each) for each in lists]) + "\n")


def has_shadows(lamp: Any) -> bool:
    return lamp.use_shadow if bpy.app.version >= (4, 2) else lamp.cycles.cast_shadow


def has_pattern(lamp: Any) -> bool:
    return any(nodes.varies(output.node) for output in nodes.upstream(nodes.output_socket(lamp)))


def has_plain_nodes(lamp: Any) -> bool:
    node = nodes.surface_node(lamp)
    if node is None or node.type != "EMISSION" or any(socket.is_linked for socket in node.inputs):
        return node is None
    return node.inputs["Strength"].default_value == 1 and tuple(node.inputs["Color"].default_value) == (1, 1, 1, 1)


@dataclass
class LampConverter:
    folder: Path
    metres: float
    report: Report
    measured: dict[tuple[Any, ...], Keys] = field(default_factory=dict)  # by lamp, and by scale if that matters

    def tint(self, lamp: Any) -> Keys:
        """The colour and strength that the lamp's nodes give along its axis."""
        if (lamp,) not in self.measured:
            plain = has_plain_nodes(lamp)
            colour = numpy.ones(3) if plain else measure(lamp, "POINT", (1, 1, 1), 32, 16)[:4].mean(axis=(0, 1))
            self.measured[lamp,] = {"color": colour.tolist()}
        return self.measured[lamp,]

    def profile(self, lamp: Any, scale: tuple[float, ...]) -> Keys:
        if (lamp, scale) not in self.measured:
            pixels = measure(lamp, lamp.type, scale, PROFILE_COLUMNS, PROFILE_ROWS)
            solid_angles = numpy.sin((numpy.arange(PROFILE_ROWS) + 0.5) * math.pi / PROFILE_ROWS)[:, None, None]
            total, grey = (pixels * solid_angles).sum(axis=(0, 1), dtype=numpy.float64), pixels.mean(axis=2)
            colour = total / max(total.mean(), 1e-30)
            if (abs(pixels - grey[..., None] * colour) * solid_angles).sum() > 0.03 * total.sum():
                self.report.add("lamps with a pattern of colours get its mean colour", lamp.name)
            name = f"lamp_{len(self.measured)}.ies"
            if total.any():
                write_profile(self.folder / name, grey)
            self.measured[lamp, scale] = {"color": colour.tolist()} | ({"ies": name} if total.any() else {})
        return self.measured[lamp, scale]

    def bulb(self, lamp: Any, matrix: Any) -> Keys:
        keys = {
            "type": "point",
            "intensity": LUMENS_PER_WATT * sphere_power(lamp) / (4 * math.pi) * self.metres**2,
            "radius": lamp.shadow_soft_size * self.metres,
        }
        lengths = matrix.to_scale()
        scale = tuple(round(length / max(map(abs, lengths)), 3) for length in lengths)
        if has_pattern(lamp) or (lamp.type == "SPOT" and min(map(abs, scale)) < 0.995):
            scale = (math.copysign(scale[0], matrix.determinant()), abs(scale[1]), abs(scale[2]))
            return keys | {"up": y_up(axis(matrix, 0, 1, 0))} | self.profile(lamp, scale)
        return keys | self.tint(lamp) | ({"type": "spot"} | spot_cone(lamp) if lamp.type == "SPOT" else {})

    def light(self, lamp: Any, matrix: Any) -> Keys:
        keys: Keys = {"direction": y_up(axis(matrix, 0, 0, -1))}
        if lamp.type == "SUN":
            lux = LUMENS_PER_WATT * power(lamp, math.pi * math.sin(lamp.angle / 2) ** 2)
            keys |= {"type": "sun", "intensity": lux, "angle": min(math.degrees(lamp.angle), 180)} | self.tint(lamp)
        elif lamp.type == "AREA":
            keys |= area_light(lamp, matrix, self.metres) | self.tint(lamp)
        else:
            keys |= self.bulb(lamp, matrix)
        if lamp.type != "SUN":
            keys["position"] = y_up(matrix.translation, self.metres)
        warmth = lamp.temperature_color if getattr(lamp, "use_temperature", False) else (1, 1, 1)
        return keys | {"color": [max(math.prod(each), 0) for each in zip(keys["color"], lamp.color, warmth)]}

    def note_differences(self, placed: Placed, keys: Keys) -> None:
        lamp, name, matrix = placed.lamp, placed.original.name, placed.matrix
        if lamp.type in ("SUN", "AREA") and has_pattern(lamp):
            self.report.add("suns and area lamps lose the pattern of their nodes", name)
        if any(
            output.node.type in ("LIGHT_FALLOFF", "LIGHT_PATH") for output in nodes.upstream(nodes.output_socket(lamp))
        ):
            self.report.add("lamps whose nodes change their falloff get the inverse square", name)
        if (
            keys["type"] == "disc"
            and abs(lamp.size * axis(matrix, 1, 0, 0).length * self.metres / keys["radius"] - 2) > 0.1
        ):
            self.report.add("elliptical lamps become discs of the same area", name)

    def lights(self, scene: list[Placed], linker: Linker) -> list[Keys]:
        """A portal only tells Cycles where to sample the sky, and gives no light."""
        lights = []
        for placed in scene:
            lamp = placed.lamp
            if not lamp or not placed.is_visible("diffuse") or (lamp.type == "AREA" and lamp.cycles.is_portal):
                continue
            if lamp.energy < 0:
                self.report.add("lamps of negative power are left out", placed.original.name)
            if lamp.energy > 0 and axis(placed.matrix, 0, 0, 1).length > 1e-9:
                lights.append(self.light(lamp, placed.matrix))
                self.note_differences(placed, lights[-1])
                lights[-1] |= ({} if has_shadows(lamp) else {"shadow": False}) | linker.keys_of_light(placed)
                lights[-1] |= own_keys(lamp)
        return lights
