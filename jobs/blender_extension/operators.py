"""The buttons."""

from typing import Any

import bpy

from . import preview, tasks
from .runner import runner
from .tasks import Workspace


def can_start(operator: Any, context: Any) -> bool:
    if not bpy.data.filepath:
        operator.poll_message_set("Save the file first, since the bake is kept beside it")
    return bool(bpy.data.filepath and not runner.running and preview.source_of(context.scene))


def workspace(context: Any) -> Workspace:
    return Workspace(preview.source_of(context.scene))


def start_bake(context: Any, flag: str) -> set[str]:
    preview.hide()
    runner.start(tasks.bake_and_show(context.window.scene, [flag]))
    return {"FINISHED"}


class NeedsArchive:
    @classmethod
    def poll(cls, context: Any) -> bool:
        return can_start(cls, context) and workspace(context).has_bake()


class Bake(bpy.types.Operator):
    """Bake the scene afresh, or resume a stopped bake of the same scene"""

    bl_idname, bl_label = "lightfarm.bake", "Bake"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return can_start(cls, context)

    def execute(self, context: Any) -> set[str]:
        return start_bake(context, "--overwrite")


class Update(NeedsArchive, bpy.types.Operator):
    """Keep the charts of unchanged objects, and trace only the light that has changed"""

    bl_idname, bl_label = "lightfarm.update", "Update"

    def execute(self, context: Any) -> set[str]:
        return start_bake(context, "--update")


class Cancel(bpy.types.Operator):
    """Stop. A bake saves what it has traced"""

    bl_idname, bl_label = "lightfarm.cancel", "Cancel"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return bool(runner.running) and not runner.cancelled

    def execute(self, _context: Any) -> set[str]:
        runner.cancel()
        return {"FINISHED"}


class View(NeedsArchive, bpy.types.Operator):
    """Open the bake in a browser, to measure its light and mix its light groups"""

    bl_idname, bl_label = "lightfarm.view", "Open Viewer"

    def execute(self, context: Any) -> set[str]:
        runner.start(tasks.view(workspace(context)))
        return {"FINISHED"}


class Export(NeedsArchive, bpy.types.Operator):
    """Write the last bake for the engine, with a script that loads it"""

    bl_idname, bl_label = "lightfarm.export", "Export"

    def execute(self, context: Any) -> set[str]:
        runner.start(tasks.export(workspace(context), preview.source_of(context.scene).lightfarm_settings))
        return {"FINISHED"}


class ShowResult(bpy.types.Operator):
    """Show the last bake in place of the scene"""

    bl_idname, bl_label, bl_options = "lightfarm.show_result", "Show Result", {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return can_start(cls, context) and workspace(context).preview.exists()

    def execute(self, context: Any) -> set[str]:
        preview.show(context.window, workspace(context).preview)
        return {"FINISHED"}


class HideResult(bpy.types.Operator):
    """Go back to the scene, and take the result out of this file"""

    bl_idname, bl_label, bl_options = "lightfarm.hide_result", "Back to Scene", {"UNDO"}

    def execute(self, _context: Any) -> set[str]:
        preview.hide()
        return {"FINISHED"}


CLASSES = [Bake, Update, Cancel, View, Export, ShowResult, HideResult]
