"""Empty scenes in which Cycles measures what a graph of nodes gives, so that no node is interpreted here."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy

Pixels = Any  # a numpy array of rows from the bottom up, columns and channels


def pixels_of(image: Any) -> Pixels:
    values = numpy.empty(len(image.pixels), numpy.float32)
    image.pixels.foreach_get(values)
    return numpy.nan_to_num(values.reshape(image.size[1], image.size[0], -1))


def image_of(name: str, pixels: Pixels) -> Any:
    """Takes RGB or RGBA as the file is to hold it."""
    height, width, channels = pixels.shape
    image = bpy.data.images.new(name, width, height, alpha=channels == 4)
    rgba = numpy.ones((height, width, 4), numpy.float32)
    rgba[..., :channels] = pixels
    image.pixels.foreach_set(rgba.ravel())
    return image


class Studio:
    def __init__(self, scene: Any) -> None:
        self.scene = scene

    def add(self, data: Any) -> Any:
        item = bpy.data.objects.new("Lightfarm studio", data)
        self.scene.collection.objects.link(item)
        return item

    def add_camera(self, kind: str) -> Any:
        lens = bpy.data.cameras.new("Lightfarm studio")
        lens.type = kind
        (lens if hasattr(lens, "panorama_type") else lens.cycles).panorama_type = "EQUIRECTANGULAR"
        self.scene.camera = self.add(lens)
        return self.scene.camera

    def add_panoramic_camera(self) -> None:
        """It is at the origin, and has +Z at the top, +X in the middle, and -Y to the right of that."""
        self.add_camera("PANO").rotation_euler = (math.pi / 2, 0, -math.pi / 2)

    def render_to(self, path: Path, width: int, height: int) -> None:
        settings = self.scene.render
        settings.resolution_x, settings.resolution_y = width, height
        settings.image_settings.file_format, settings.image_settings.color_depth = "OPEN_EXR", "32"
        settings.filepath = str(path)
        bpy.ops.render.render(write_still=True, scene=self.scene.name)

    def render(self, width: int, height: int) -> Pixels:
        with tempfile.TemporaryDirectory() as folder:
            self.render_to(Path(folder) / "studio.exr", width, height)
            image = bpy.data.images.load(str(Path(folder) / "studio.exr"))
            pixels = pixels_of(image)[..., :3]
        bpy.data.images.remove(image)
        return pixels

    def bake_emission(self, item: Any, uv_map: str) -> None:
        """Fills the image of the active node in each of the object's materials."""
        layer = self.scene.view_layers[0]
        layer.update()
        selection = {"object": item, "active_object": item, "selected_objects": [item]}
        with bpy.context.temp_override(scene=self.scene, view_layer=layer, **selection):
            bpy.ops.object.bake(type="EMIT", uv_layer=uv_map, margin=16, margin_type="EXTEND", use_clear=True)


@contextmanager
def studio(samples: int) -> Iterator[Studio]:
    scene = bpy.data.scenes.new("Lightfarm studio")
    scene.render.engine = "CYCLES"
    scene.frame_current = bpy.context.scene.frame_current
    cycles = scene.cycles
    cycles.samples, cycles.use_denoising, cycles.use_adaptive_sampling = samples, False, False
    cycles.pixel_filter_type, cycles.max_bounces, cycles.light_sampling_threshold = "BOX", 0, 0
    yield Studio(scene)
    bpy.data.batch_remove([*scene.objects, scene])
