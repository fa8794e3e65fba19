"""The commands behind each button. A task keeps no reference to Blender's data, which an undo would invalidate."""

import json
import re
import zlib
from pathlib import Path
from typing import Any

import bpy

from . import preview
from .lightfarm_blender.lamps import LUMENS_PER_WATT
from .runner import Command, Task, runner
from .settings import preferences


class Workspace:
    """The folder beside the .blend file that holds one scene's job, archive, preview and logs."""

    def __init__(self, scene: Any) -> None:
        file, name = Path(bpy.data.filepath), bpy.path.clean_name(scene.name)
        if name != scene.name:  # Two names may clean to the same one.
            name += f"_{zlib.crc32(scene.name.encode()):08x}"
        self.folder = file.with_suffix(".lightfarm") / name
        self.copy, self.archive = self.folder / "copy.blend", self.folder / "bake.h5"
        self.preview = self.folder / "preview.blend"

    def lightfarm(self, title: str, command: str, *words: Any) -> Command:
        program = bpy.path.abspath(preferences().program)
        return Command(title, [program, command, *words], self.folder / f"{command}.log")

    def blender(self, title: str, script: str, *words: Any) -> Command:
        """The scripts change the scene, so they run on the copy, in a second Blender."""
        flags = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
        path = Path(__file__).with_name(f"{script}.py")
        words = (bpy.app.binary_path, *flags, self.copy, "--python", path, "--", *words)
        return Command(title, list(words), self.folder / f"{script}.log")


def unsaved_images() -> list[str]:
    return [f"the image '{image.name}' is baked as it was last saved" for image in bpy.data.images if image.is_dirty]


def bake(space: Workspace, flags: list[str]) -> Task:
    space.folder.mkdir(parents=True, exist_ok=True)
    runner.warnings = unsaved_images()
    space.copy.unlink(missing_ok=True)  # Blender would keep the last one as a backup.
    bpy.ops.wm.save_as_mainfile(filepath=str(space.copy), copy=True, relative_remap=True, compress=False)
    yield space.blender("Reading the scene", "blender_job", space.folder)
    flags = [*flags, "--progress", "--device", preferences().device]
    yield space.lightfarm("Baking", "bake", space.folder / "job.yaml", "-o", space.archive, *flags)
    info = json.loads((yield space.lightfarm("Reading the bake", "info", space.archive, "--json")))
    runner.warnings += info["warnings"]
    exported, exposure = space.folder / "preview", str(1 / LUMENS_PER_WATT)
    title = "Making the preview"
    yield space.lightfarm(title, "export", space.archive, "-o", exported, "--target", "blender", "--exposure", exposure)
    yield space.blender(title, "make_preview", exported, space.preview)
    return f"Baked {info['texels']:,} texels, {info['texels_per_unit']:.3g} a metre"


def bake_and_show(scene: Any, flags: list[str]) -> Task:
    """The result takes the window only from an artist who is still in that scene, and not in the middle of an edit."""
    space, name = Workspace(scene), scene.name
    message = yield from bake(space, [*flags, *(["--serve", "0"] if scene.lightfarm_settings.use_viewer else [])])
    for window in bpy.context.window_manager.windows[:1]:
        active = window.view_layer.objects.active
        if window.scene.name == name and not window.modal_operators and (not active or active.mode == "OBJECT"):
            preview.show(window, space.preview)
    return message


def view(space: Workspace) -> Task:
    yield space.lightfarm("Serving the viewer", "view", space.archive)
    return ""


def export(space: Workspace, settings: Any) -> Task:
    folder = bpy.path.abspath(settings.export_folder)
    groups = ["--groups"] if settings.export_groups and settings.engine == "three" else []
    flags = ["-o", folder, "--target", settings.engine, *groups]
    output = yield space.lightfarm("Exporting", "export", space.archive, *flags)
    runner.warnings = list(dict.fromkeys(runner.warnings + re.findall("^warning: (.*)", output, re.MULTILINE)))
    return f"Exported to {folder}"
