"""The commands behind each button. A task keeps no reference to Blender's data, which an undo would invalidate."""

import json
import os
import re
import shlex
import sys
import uuid
import zlib
from pathlib import Path
from typing import Any

import bpy

from . import preview
from .lightfarm_blender.lamps import LUMENS_PER_WATT
from .runner import Command, Task, runner
from .settings import preferences


def from_home(path: str) -> str:
    """ssh starts in the home folder, and no shell will expand a tilde."""
    return re.sub("^~(?=/|$)", ".", path.strip()) or "."


class Workspace:
    """The folder beside the .blend file that holds one scene's job, archive, preview and logs."""

    def __init__(self, scene: Any) -> None:
        file, name = Path(bpy.data.filepath), bpy.path.clean_name(scene.name)
        if name != scene.name:  # Two names may clean to the same one.
            name += f"_{zlib.crc32(scene.name.encode()):08x}"
        self.folder = file.with_suffix(".lightfarm") / name
        self.copy, self.archive = self.folder / "copy.blend", self.folder / "bake.h5"
        self.job, self.preview = self.folder / "job", self.folder / "preview.blend"
        self.host = preferences().host.strip()

    def host_folder(self) -> str:
        """A random name tells apart machines that have the same path. Their own names would not do, since a laptop's
        changes with its network. The path tells apart copies of the project."""
        identity = self.folder / "identity"
        if not identity.exists():
            identity.write_bytes(uuid.uuid4().hex.encode())
        origin = zlib.crc32(identity.read_bytes() + os.fsencode(self.folder))
        return f"{from_home(preferences().host_folder)}/{bpy.path.clean_name(self.folder.parent.stem)}-{origin:08x}"

    def has_bake(self) -> bool:
        """Only the host could tell whether it has an archive, and asking would hold up the interface."""
        return (self.job if self.host else self.archive).exists()

    def on_host(self, title: str, words: list[str], send: Any = "", fetch: Any = "") -> Command:
        if not bpy.app.online_access:
            raise RuntimeError("To bake on another machine, tick Preferences > System > Network > Allow Online Access")
        order = {"host": self.host, "program": from_home(preferences().host_program), "workspace": self.host_folder()}
        argument = json.dumps(order | {"command": words, "send": str(send), "fetch": str(fetch)})
        client = [sys.executable, "-I", Path(__file__).with_name("remote.py"), argument]
        return Command(title, client, self.folder / f"{words[0]}.log", is_remote=True)

    def here(self, title: str, words: list[Any]) -> Command:
        program = os.path.expanduser(bpy.path.abspath(preferences().program))
        return Command(title, [program, *words], self.folder / f"{words[0]}.log")

    def read(self, title: str, command: str, *flags: str, output: Any = "") -> Command:
        """A command that takes the archive, and may write a folder on this machine."""
        if self.host:
            return self.on_host(title, [command, self.archive.name, *flags], fetch=output)
        return self.here(title, [command, self.archive, *flags, *(["-o", output] if output else [])])

    def bake(self, flags: list[str], use_viewer: bool) -> Command:
        chosen, viewer = preferences(), ["--serve", "0"] if use_viewer else []
        flags = [*flags, "--progress", *([] if chosen.device == "auto" else ["--device", chosen.device])]
        if not self.host:
            return self.here("Baking", ["bake", self.job / "job.yaml", "-o", self.archive, *flags, *viewer])
        words = ["job.yaml", "-o", self.archive.name, *flags, *shlex.split(chosen.host_flags)]
        if chosen.use_queue:
            return self.on_host("Waiting in the queue", ["submit", *words, "--wait"], send=self.job)
        return self.on_host(f"Baking on {self.host}", ["bake", *words, *viewer], send=self.job)

    def blender(self, title: str, script: str, *words: Any) -> Command:
        """The scripts change the scene, so they run on the copy, in a second Blender."""
        flags = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
        path = Path(__file__).with_name(f"{script}.py")
        words = (bpy.app.binary_path, *flags, self.copy, "--python", path, "--", *words)
        return Command(title, list(words), self.folder / f"{script}.log")


def unsaved_images() -> list[str]:
    return [f"the image '{image.name}' is baked as it was last saved" for image in bpy.data.images if image.is_dirty]


def json_in(output: str) -> Any:
    """A script that starts the program may print lines of its own, as `module load` does."""
    start = re.search(r"^\{", output, re.MULTILINE)
    return json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0]


def bake(space: Workspace, flags: list[str], use_viewer: bool) -> Task:
    if not space.host and sys.platform != "linux":
        raise RuntimeError("Lightfarm bakes on Linux. Type the name of a Linux machine into Host")
    space.folder.mkdir(parents=True, exist_ok=True)
    runner.warnings = unsaved_images()
    space.copy.unlink(missing_ok=True)  # Blender would keep the last one as a backup.
    bpy.ops.wm.save_as_mainfile(filepath=str(space.copy), copy=True, relative_remap=True, compress=False)
    yield space.blender("Reading the scene", "blender_job", space.job)
    yield space.bake(flags, use_viewer)
    info = json_in((yield space.read("Reading the bake", "info", "--json")))
    runner.warn(info["warnings"])
    exported, exposure = space.folder / "preview", str(1 / LUMENS_PER_WATT)
    title = "Making the preview"
    yield space.read(title, "export", "--target", "blender", "--exposure", exposure, output=exported)
    yield space.blender(title, "make_preview", exported, space.preview)
    return f"Baked {info['texels']:,} texels, {info['texels_per_unit']:.3g} a metre"


def bake_and_show(scene: Any, flags: list[str]) -> Task:
    """The result takes the window only from an artist who is still in that scene, and not in the middle of an edit."""
    space, name = Workspace(scene), scene.name
    message = yield from bake(space, flags, scene.lightfarm_settings.use_viewer)
    for window in bpy.context.window_manager.windows[:1]:
        active = window.view_layer.objects.active
        if window.scene.name == name and not window.modal_operators and (not active or active.mode == "OBJECT"):
            preview.show(window, space.preview)
    return message


def view(space: Workspace) -> Task:
    yield space.read("Serving the viewer", "view")
    return ""


def export(space: Workspace, settings: Any) -> Task:
    folder = bpy.path.abspath(settings.export_folder)
    if not folder:
        raise RuntimeError("Choose a folder for the export")
    groups = ["--groups"] if settings.export_groups and settings.engine == "three" else []
    yield space.read("Exporting", "export", "--target", settings.engine, *groups, output=folder)
    return f"Exported to {folder}"
