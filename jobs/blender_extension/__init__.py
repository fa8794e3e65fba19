"""Lightfarm's panels for Blender. The `lightfarm` program does the baking, on a saved copy of the file."""

from typing import Any

import bpy

from . import operators, panels, preview, settings
from .runner import runner

register_classes, unregister_classes = bpy.utils.register_classes_factory(
    settings.CLASSES + operators.CLASSES + panels.CLASSES
)


@bpy.app.handlers.persistent
def forget_file(*_: Any) -> None:
    runner.reset()


@bpy.app.handlers.persistent
def hide_result(*_: Any) -> None:
    """A file that was saved with the result on show would be baked and rendered as that scene."""
    preview.hide()


def register() -> None:
    register_classes()
    for owner, group in settings.OWNERS.items():
        owner.lightfarm_settings = bpy.props.PointerProperty(type=group)
    bpy.app.handlers.load_pre.append(forget_file)
    bpy.app.handlers.save_pre.append(hide_result)


def unregister() -> None:
    runner.reset()
    bpy.app.handlers.load_pre.remove(forget_file)
    bpy.app.handlers.save_pre.remove(hide_result)
    for owner in settings.OWNERS:
        del owner.lightfarm_settings
    unregister_classes()
