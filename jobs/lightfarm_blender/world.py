"""Turns the world into the job's `environment`, and the disc of a Sky Texture's sun into a lamp."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy
from mathutils import Vector

from . import nodes
from .custom import Keys
from .lamps import LUMENS_PER_WATT, y_up
from .report import Report
from .studio import studio

NARROWEST, WIDEST = 1024, 4096  # pixels round the sky's image


def radiance_towards(world: Any, direction: Any, angle: float) -> Any:
    """The mean over a square that is `angle` radians wide."""
    with studio(samples=64) as stage:
        stage.scene.world = world
        camera = stage.add_camera("PERSP")
        camera.data.lens = camera.data.sensor_width / 2 / math.tan(angle / 2)
        camera.rotation_euler = direction.to_track_quat("-Z", "Y").to_euler()
        return stage.render(32, 32).mean(axis=(0, 1), dtype=numpy.float64)


def take_out_sun(world: Any, sky: Any) -> Keys:
    """The disc is smaller than two pixels of the sky's image, so it is measured by itself and then switched off."""
    level = math.cos(sky.sun_elevation)
    towards = Vector(
        (level * math.sin(sky.sun_rotation), level * math.cos(sky.sun_rotation), math.sin(sky.sun_elevation))
    )
    towards = sky.texture_mapping.rotation.to_matrix().transposed() @ towards
    angle = min(1.1 * sky.sun_size, 2)
    with_disc = radiance_towards(world, towards, angle)
    sky.sun_disc = False
    disc = numpy.maximum(with_disc - radiance_towards(world, towards, angle), 0)
    solid_angle = 4 * math.asin(math.sin(angle / 2) ** 2)
    return {
        "type": "sun",
        "direction": y_up(-towards),
        "angle": math.degrees(sky.sun_size),
        "color": (disc * solid_angle).tolist(),
        "intensity": LUMENS_PER_WATT,
    }


def has_sun(node: Any) -> bool:
    return node.type == "TEX_SKY" and node.sky_type not in ("PREETHAM", "HOSEK_WILKIE") and node.sun_disc


def write_sky(world: Any, used: list[Any], path: Path) -> None:
    """It is as fine as the world's own images, since a sun in one of those has only a few pixels."""
    widths = [node.image.size[0] for node in used if node.type == "TEX_ENVIRONMENT" and node.image]
    width = min(max([NARROWEST, *widths]), WIDEST)
    with studio(samples=16 if width < WIDEST else 4) as stage:
        stage.scene.world = world
        stage.add_panoramic_camera()
        stage.render_to(path, width, width // 2)


def environment(original: Any, folder: Path, report: Report) -> tuple[Keys, list[Keys]]:
    """Returns the sky and its suns."""
    if original is None or not original.cycles_visibility.diffuse:
        return {"color": [0, 0, 0]}, []
    world = nodes.as_lighting(original)
    world.cycles_visibility.camera, world.cycles.sampling_method = True, "NONE"
    volume = nodes.output_socket(world, "Volume")
    if nodes.source(volume):
        report.add("volumes are left out", original.name)
        nodes.unlink(volume)
    used = list(dict.fromkeys(output.node for output in nodes.upstream(nodes.output_socket(world))))
    if not any(nodes.varies(node) for node in used):
        colour = numpy.maximum(radiance_towards(world, Vector((0, 0, 1)), 1), 0)
        return {"color": colour.tolist(), "intensity": LUMENS_PER_WATT}, []
    suns = [take_out_sun(world, node) for node in used if has_sun(node)]
    write_sky(world, used, folder / "sky.exr")
    bpy.data.worlds.remove(world)
    return {"image": "sky.exr", "intensity": LUMENS_PER_WATT}, [sun for sun in suns if max(sun["color"]) > 0]
