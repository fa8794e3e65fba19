"""Shows a bake as a scene that is linked from another file, so that none of the user's data is touched."""

from pathlib import Path
from typing import Any

import bpy

SOURCE = "lightfarm_source"  # the property of a preview scene that names the scene that was baked
solid_views: set[int] = set()  # the addresses of the viewports that `show` took out of Solid shading


def viewports(window: Any) -> list[Any]:
    return [area.spaces.active for area in window.screen.areas if area.type == "VIEW_3D"]


def is_preview(scene: Any) -> bool:
    return scene.library is not None and SOURCE in scene


def source_of(scene: Any) -> Any:
    return bpy.data.scenes.get((scene[SOURCE], None)) if is_preview(scene) else scene


def show(window: Any, file: Path) -> None:
    hide()
    with bpy.data.libraries.load(str(file), link=True, relative=True) as (held, linked):
        linked.scenes = held.scenes
    window.scene = next(filter(is_preview, linked.scenes))
    for view in viewports(window):
        if view.shading.type == "SOLID":
            view.shading.type = "MATERIAL"
            solid_views.add(view.as_pointer())


def hide() -> None:
    for window in bpy.context.window_manager.windows:
        if is_preview(window.scene):
            window.scene = source_of(window.scene) or next(each for each in bpy.data.scenes if not is_preview(each))
        for view in viewports(window):
            if view.as_pointer() in solid_views and view.shading.type == "MATERIAL":
                view.shading.type = "SOLID"
    solid_views.clear()
    for library in {scene.library for scene in bpy.data.scenes if is_preview(scene)}:
        bpy.data.libraries.remove(library)
