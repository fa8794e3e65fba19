"""Copies the scene as a render sees it: with the render's visibility and modifiers, and with every instance."""

from dataclasses import dataclass, field
from typing import Any

import bpy

from .report import Report

UNMESHED = {"CURVES": "hair curves", "POINTCLOUD": "point clouds", "VOLUME": "volumes"}


@dataclass(eq=False)
class Placed:
    """An object, or one instance of it."""

    original: Any
    matrix: Any  # to the world
    instancer: Any = None  # the object that placed it, if it is an instance
    random: float | None = None  # what an Object Info node gives an instance
    mesh: Any = None  # a copy with its materials, which like instances share
    lamp: Any = None
    moves: bool = False  # If so, the glTF exporter writes the original, with its animation, and `mesh` is its own.
    name: str = field(init=False)  # of its node

    def __post_init__(self) -> None:
        self.name = self.original.name

    def is_visible(self, ray: str) -> bool:
        return all(getattr(item, f"visible_{ray}") for item in (self.original, self.instancer) if item)


def is_animated(owner: Any) -> bool:
    animation = owner and owner.animation_data
    return bool(animation and (animation.action or animation.nla_tracks))


def moves(item: Any) -> bool:
    if item.type == "ARMATURE" or is_animated(item) or getattr(item.data, "shape_keys", None):
        return True
    return any(each.type == "ARMATURE" for each in item.modifiers) or bool(item.parent and moves(item.parent))


def set_materials(mesh: Any, materials: list[Any]) -> None:
    for index, material in enumerate(materials):
        if index < len(mesh.materials):
            mesh.materials[index] = material
        else:
            mesh.materials.append(material)


def keep_texture_space(copy: Any, before: Any) -> None:
    """Generated coordinates span the mesh as it was before its modifiers."""
    position, size = before.texspace_location.copy(), before.texspace_size.copy()
    copy.use_auto_texspace, copy.texspace_location, copy.texspace_size = False, position, size


@dataclass
class Snapshot:
    report: Report
    override: Any  # the view layer's material, or None
    placed: list[Placed] = field(default_factory=list)
    meshes: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def materials_of(self, evaluated: Any) -> list[Any]:
        own = [slot.material and slot.material.original for slot in evaluated.material_slots]
        return [self.override] * max(len(own), 1) if self.override else own

    def mesh_of(self, evaluated: Any) -> Any:
        materials = self.materials_of(evaluated)
        key = (evaluated.data.as_pointer(), *materials)
        if key not in self.meshes:
            self.meshes[key] = mesh = bpy.data.meshes.new_from_object(evaluated)
            set_materials(mesh, materials)
            if evaluated.original.type == "MESH":
                keep_texture_space(mesh, evaluated.original.data)
        return self.meshes[key]

    def add(self, instance: Any) -> None:
        evaluated, instancer = instance.object, instance.parent.original if instance.is_instance else None
        placed = Placed(evaluated.original, instance.matrix_world.copy(), instancer)
        placed.random = (instance.random_id & 0xFFFFFFFF) / 0xFFFFFFFF if instancer else None
        placed.moves = moves(instancer or placed.original)
        if evaluated.type == "LIGHT":
            placed.lamp = evaluated.data.original
        elif evaluated.type in UNMESHED and has_elements(evaluated):
            self.report.add(f"{UNMESHED[evaluated.type]} are left out", placed.original.name)
        elif evaluated.type == "MESH" and instance.show_self and evaluated.data.polygons and not placed.moves:
            placed.mesh = self.mesh_of(evaluated)
        if any(each.settings.render_type == "PATH" for each in evaluated.particle_systems):
            self.report.add("hair curves are left out", placed.original.name)
        if placed.mesh or placed.lamp or not instancer:
            self.placed.append(placed)


def has_elements(evaluated: Any) -> bool:
    return evaluated.type == "VOLUME" or len(evaluated.data.points) > 0


def make_render_harmless(scene: Any) -> None:
    """The compositor may write files, and Freestyle may run scripts."""
    settings = scene.render
    settings.use_compositing = settings.use_sequencer = settings.use_freestyle = False
    settings.use_border = settings.use_multiview = False
    settings.resolution_percentage = 1 if min(settings.resolution_x, settings.resolution_y) >= 100 else 100
    for layer in scene.view_layers:
        layer.use = layer == bpy.context.view_layer
    if scene.camera is None:
        scene.camera = bpy.data.objects.new("Lightfarm camera", bpy.data.cameras.new("Lightfarm camera"))


def prepare_for_exporter(placed: Placed) -> None:
    """The exporter goes by the viewport's settings, and by the materials of the mesh."""
    item = placed.original
    item.hide_viewport = False
    for modifier in item.modifiers:
        modifier.show_viewport = modifier.show_render
        if modifier.type in ("SUBSURF", "MULTIRES"):
            modifier.levels = modifier.render_levels
    if item.type == "MESH" and item.data.polygons and all(slot.link == "DATA" for slot in item.material_slots):
        placed.mesh = item.data


def take_snapshot(report: Report) -> list[Placed]:
    """Only a render engine is given the render's dependency graph, so this registers one that draws nothing."""
    scene = bpy.context.scene
    snapshot, failures = Snapshot(report, bpy.context.view_layer.material_override), []

    class Capture(bpy.types.RenderEngine):
        bl_idname = bl_label = "LIGHTFARM_SNAPSHOT"

        def render(self, depsgraph: Any) -> None:
            try:
                for instance in depsgraph.object_instances:
                    snapshot.add(instance)
            except Exception as failure:  # Blender would print it and go on, with half a scene.
                failures.append(failure)

    make_render_harmless(scene)
    bpy.utils.register_class(Capture)
    scene.render.engine = Capture.bl_idname
    bpy.ops.render.render()
    scene.render.engine = "CYCLES"
    bpy.utils.unregister_class(Capture)
    if failures:
        raise failures[0]
    for placed in snapshot.placed:
        if placed.moves and not placed.instancer:
            prepare_for_exporter(placed)
    return snapshot.placed
