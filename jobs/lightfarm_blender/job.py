"""Writes the open scene as a job. This changes the scene, so it is for a Blender that will not save it."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

import bpy

from .custom import Keys, own_keys, pattern_of
from .gltf import write_scene
from .lamps import LUMENS_PER_WATT, LampConverter, axis, y_up
from .linking import Linker
from .materials import MaterialConverter
from .report import Report
from .snapshot import Placed, take_snapshot
from .world import environment


def views(scene: Any, metres: float) -> list[Keys]:
    if scene.camera is None or scene.camera.type != "CAMERA" or scene.camera.data.type != "PERSP":
        return []
    matrix, corners = scene.camera.matrix_world, scene.camera.data.view_frame(scene=scene)
    width, height = (corners[0] - corners[3]).length, (corners[0] - corners[1]).length
    return [
        {
            "position": y_up(matrix.translation, metres),
            "target": y_up(matrix.translation + axis(matrix, 0, 0, -1), metres),
            "fov": math.degrees(2 * math.atan(height / 2 / -corners[0].z)),
            "aspect": width / height,
        }
    ]


def own_material_rules(scene: list[Placed]) -> list[Keys]:
    meshes = {placed.mesh for placed in scene if placed.mesh}
    keys = {each.name: own_keys(each) for each in {each for mesh in meshes for each in mesh.materials if each}}
    return [{"match": pattern_of(name)} | keys[name] for name in sorted(keys) if keys[name]]


def paint_rules(converter: MaterialConverter, exported: set[str]) -> list[Keys]:
    """The exporter may write vertex colours that Cycles ignores."""
    painted = {
        each.name
        for material, each in converter.traits.items()
        if each.is_painted and material not in converter.unfinished
    }
    return [{"match": pattern_of(name), "vertex_colors": name in painted} for name in sorted(exported)]


def note_differences(scene: list[Placed], has_sky_image: bool, report: Report) -> None:
    for placed in scene:
        name, shadow, diffuse = placed.original.name, placed.is_visible("shadow"), placed.is_visible("diffuse")
        if placed.mesh and shadow and not diffuse:
            report.add("objects bounce light in the bake if they cast shadows, whatever their Diffuse visibility", name)
        if placed.mesh and diffuse and not shadow and has_sky_image:
            report.add("objects without shadows block more of the world's soft light than in Cycles", name)
    for library in bpy.data.libraries:
        if not Path(bpy.path.abspath(library.filepath)).exists():
            report.add("Blender cannot find linked files", library.filepath)
    if bpy.app.autoexec_fail:
        report.add("the file's scripts and Python drivers were not run", bpy.app.autoexec_fail_message)


def convert(folder: Path) -> Keys:
    scene, report = bpy.context.scene, Report()
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    metres = 1 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length
    cameras = views(scene, metres)
    placed = take_snapshot(report)
    if not any(each.mesh for each in placed):
        raise SystemExit(f"Lightfarm: a render of the scene '{scene.name}' has no mesh, so there is nothing to bake")
    world = getattr(bpy.context.view_layer, "world_override", None) or scene.world
    sky, suns = environment(world, folder, report)
    group = {key: value for key, value in own_keys(world).items() if key == "group"}
    linker = Linker(placed, report)
    object_rules = linker.rules()
    lights = LampConverter(folder, metres, report).lights(placed, linker) + [sun | group for sun in suns]
    materials, rules = MaterialConverter(metres, report), own_material_rules(placed)
    materials.convert(placed)
    exported = write_scene(folder / "scene.glb", placed, materials, object_rules)
    note_differences(placed, "image" in sky, report)
    job = {
        "scene": "scene.glb",
        "emission_scale": LUMENS_PER_WATT,
        "bounces": min(scene.cycles.max_bounces, scene.cycles.diffuse_bounces),
        "environment": sky | group,
        "lights": lights,
        "materials": paint_rules(materials, exported) + rules,
        "views": cameras,
        "warnings": report.lines(),
    }
    for key, value in own_keys(scene).items():
        job[key] = job.get(key, []) + value if isinstance(value, list) and isinstance(job.get(key, []), list) else value
    return {key: value for key, value in job.items() if value != []}


def make_paths_absolute(job: Keys, folder: Path) -> None:
    for keys in (job, job["environment"], *job.get("lights", [])):
        keys.update({key: str(folder / keys[key]) for key in ("scene", "image", "ies") if key in keys})


def write_job(folder: Path, absolute_paths: bool) -> None:
    """The files appear only once all are written, and the job last."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as unfinished:
        job = convert(Path(unfinished))
        if absolute_paths:
            make_paths_absolute(job, folder)
        Path(unfinished, "job.yaml").write_text(json.dumps(job, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        for path in sorted(Path(unfinished).iterdir(), key=lambda path: path.name == "job.yaml"):
            path.replace(folder / path.name)
    for line in job.get("warnings", []):
        print(f"Lightfarm: warning: {line}")
    print(f"Lightfarm: wrote {folder / 'job.yaml'}")
