"""The Lightfarm tab in the 3D viewport's sidebar."""

import textwrap
from typing import Any

import bpy

from .preview import is_preview, source_of
from .runner import runner
from .settings import preferences

LETTER_WIDTH, MARGINS = 6, 60  # in pixels, at an interface scale of 1


def draw_text(layout: Any, context: Any, text: str, icon: str) -> None:
    """Blender's labels do not wrap."""
    letters = (context.region.width / context.preferences.system.ui_scale - MARGINS) / LETTER_WIDTH
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(int(letters), 10))):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


def draw_settings(layout: Any, owner: Any, *names: str) -> None:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(owner.lightfarm_settings, name)


class Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Lightfarm"
    layout: Any


class SceneSidebar(Sidebar):
    """A panel of the scene that is baked, also while its result is shown."""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return source_of(context.scene) is not None


class BakePanel(Sidebar, bpy.types.Panel):
    bl_idname, bl_label = "LIGHTFARM_PT_bake", "Bake"

    def draw(self, context: Any) -> None:
        layout = self.layout
        if source_of(context.scene):
            draw_settings(layout, source_of(context.scene), "quality", "use_viewer")
        column = layout.column()
        column.use_property_split, column.enabled = True, not runner.running
        column.prop(preferences(), "host", placeholder="This machine")
        row = layout.row(align=True)
        row.scale_y = 1.5
        if runner.running:
            row.operator("lightfarm.cancel", icon="CANCEL")
            layout.progress(factor=runner.fraction, text=runner.message, translate=False)
        else:
            row.operator("lightfarm.bake", icon="RENDER_STILL")
            row.operator("lightfarm.update", icon="FILE_REFRESH")
            draw_text(layout, context, runner.message, "CANCEL" if runner.failed else "INFO")
        layout.operator("lightfarm.hide_result" if is_preview(context.scene) else "lightfarm.show_result")
        if runner.address:
            layout.operator("wm.url_open", text="Open Viewer").url = runner.address
        else:
            layout.operator("lightfarm.view")
        for warning in runner.warnings:
            draw_text(layout, context, warning, "ERROR")


class QualityPanel(SceneSidebar, bpy.types.Panel):
    bl_idname, bl_label, bl_options = "LIGHTFARM_PT_quality", "Quality", {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        names = ("samples", "target_error", "lightmap_size", "max_pages", "texels_per_unit")
        draw_settings(self.layout, source_of(context.scene), *names)


class SelectionPanel(Sidebar, bpy.types.Panel):
    bl_idname, bl_label = "LIGHTFARM_PT_selection", "Object and World"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not is_preview(context.scene)

    def draw_box(self, owner: Any, icon: str, *names: str) -> None:
        box = self.layout.box()
        box.label(text=owner.name, icon=icon, translate=False)
        draw_settings(box, owner, *names)

    def draw(self, context: Any) -> None:
        item = context.object
        if item and item.type == "LIGHT":
            self.draw_box(item.data, "LIGHT", "group", "bounce_scale")
        elif item:
            self.draw_box(item, "OBJECT_DATA", "bake", "lightmap", "cast", "texel_scale", "priority")
        if item and item.active_material:
            self.draw_box(item.active_material, "MATERIAL", "group", "bounce_scale")
        if context.scene.world:
            self.draw_box(context.scene.world, "WORLD", "group")


class ExportPanel(SceneSidebar, bpy.types.Panel):
    bl_idname, bl_label = "LIGHTFARM_PT_export", "Export"

    def draw(self, context: Any) -> None:
        scene = source_of(context.scene)
        groups = ["export_groups"] if scene.lightfarm_settings.engine == "three" else []
        draw_settings(self.layout, scene, "engine", "export_folder", *groups)
        self.layout.operator("lightfarm.export", icon="EXPORT")


CLASSES = [BakePanel, QualityPanel, SelectionPanel, ExportPanel]
