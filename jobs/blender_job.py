"""Writes the open Blender scene as a Lightfarm job whose bake matches Cycles:

    blender --background level.blend --python blender_job.py -- FOLDER

FOLDER gets job.yaml, scene.glb and, unless the world is one colour, sky.exr. The .blend file is left as it is.
"""

import json
import math
import struct
import sys
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector

LUMENS_PER_WATT = 683
Keys = dict[str, Any]


def y_up(vector: Any, scale: float = 1) -> list[float]:
    return [vector.x * scale, vector.z * scale, -vector.y * scale]


def axis(matrix: Any, x: float, y: float, z: float) -> Any:
    return matrix.to_3x3() @ Vector((x, y, z))


def spot_cone(lamp: Any) -> Keys:
    """Cycles fades by a smooth step, and glTF by a square: over three quarters of the width that gives as much."""
    outer = lamp.spot_size / 2
    cos_inner = math.cos(outer) + 0.75 * lamp.spot_blend * (1 - math.cos(outer))
    return {"outer_angle": math.degrees(outer), "inner_angle": math.degrees(min(math.acos(cos_inner), 0.999 * outer))}


def area_light(lamp: Any, matrix: Any, metres: float) -> Keys:
    width = lamp.size * axis(matrix, 1, 0, 0).length
    height = (lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size) * axis(matrix, 0, 1, 0).length
    area = width * height
    if lamp.shape in ("DISK", "ELLIPSE"):
        keys = {"type": "disc", "radius": math.sqrt(area) / 2 * metres}
        area *= math.pi / 4
    else:
        keys = {"type": "rect", "size": [width * metres, height * metres], "up": y_up(axis(matrix, 0, 1, 0))}
    spread = math.pi if bpy.app.version >= (4, 0) else 4
    return keys | {"intensity": LUMENS_PER_WATT * lamp.energy / (spread * area)}


def light_of(lamp: Any, matrix: Any, metres: float) -> Keys:
    keys: Keys = {"type": lamp.type.lower(), "color": list(lamp.color)}
    if lamp.type != "POINT":
        keys["direction"] = y_up(axis(matrix, 0, 0, -1))
    if lamp.type == "SUN":
        return keys | {"intensity": LUMENS_PER_WATT * lamp.energy, "angle": math.degrees(lamp.angle)}
    keys["position"] = y_up(matrix.translation, metres)
    if lamp.type == "AREA":
        return keys | area_light(lamp, matrix, metres)
    keys["intensity"] = LUMENS_PER_WATT * lamp.energy / (4 * math.pi) * metres**2
    keys["radius"] = lamp.shadow_soft_size * metres
    return keys | (spot_cone(lamp) if lamp.type == "SPOT" else {})


def lights(metres: float) -> list[Keys]:
    return [
        light_of(each.object.data, each.matrix_world, metres)
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.object.type == "LIGHT" and each.object.data.energy > 0 and not (each.parent or each.object).hide_render
    ]


def surface_shader(owner: Any) -> Any:
    """The node that gives a material or world its surface, or None."""
    output = owner.node_tree.get_output_node("CYCLES") if owner.use_nodes else None
    links = output.inputs["Surface"].links if output else []
    return links[0].from_node if links else None


def render_sky(world: Any, path: Path) -> None:
    """Lets Cycles draw the world alone, so that any nodes will do."""
    scene = bpy.data.scenes.new("Lightfarm sky")
    lens = bpy.data.cameras.new(scene.name)
    lens.type = "PANO"
    (lens if hasattr(lens, "panorama_type") else lens.cycles).panorama_type = "EQUIRECTANGULAR"
    camera = bpy.data.objects.new(scene.name, lens)
    camera.rotation_euler = (math.pi / 2, 0, -math.pi / 2)
    scene.collection.objects.link(camera)
    scene.world, scene.camera, scene.render.engine = world, camera, "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 16, False, 1
    scene.render.resolution_x, scene.render.resolution_y = 1024, 512
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(path)
    bpy.ops.render.render(write_still=True, scene=scene.name)
    bpy.data.batch_remove([scene, camera, lens])


def environment(world: Any, folder: Path) -> Keys:
    if world is None or not world.use_nodes:
        return {"color": list(world.color) if world else [0, 0, 0], "intensity": LUMENS_PER_WATT}
    shader = surface_shader(world)
    if shader and shader.type == "BACKGROUND" and not any(socket.is_linked for socket in shader.inputs):
        colour, strength = shader.inputs["Color"].default_value, shader.inputs["Strength"].default_value
        return {"color": list(colour)[:3], "intensity": LUMENS_PER_WATT * strength}
    render_sky(world, folder / "sky.exr")
    return {"image": "sky.exr", "intensity": LUMENS_PER_WATT}


def reads(socket: Any, *kinds: str) -> bool:
    """Whether a node of one of these types lies anywhere before an input."""
    nodes = [link.from_node for link in socket.links]
    return any(node.type in kinds or any(reads(each, *kinds) for each in node.inputs) for node in nodes)


def material_rule(material: Any) -> Keys:
    """Says what Blender's glTF exporter would write as opaque white, or tint with colours that Cycles ignores."""
    shader = surface_shader(material)
    colour = shader and (shader.inputs.get("Base Color") or shader.inputs.get("Color"))
    painted = bool(colour) and reads(colour, "VERTEX_COLOR", "ATTRIBUTE")
    rule: Keys = {"match": "".join(f"[{c}]" if c in "*?[" else c for c in material.name), "vertex_colors": painted}
    if shader is None or shader.type in ("EMISSION", "MIX_SHADER", "ADD_SHADER"):
        return rule
    if shader.type in ("BSDF_GLASS", "BSDF_REFRACTION", "BSDF_TRANSPARENT"):
        rule["transmission"] = 1
    if colour and not colour.is_linked:
        if shader.type != "BSDF_PRINCIPLED":
            rule["albedo"] = [min(channel, 1) for channel in colour.default_value[:3]]
    elif not (shader.type == "BSDF_PRINCIPLED" and (painted or reads(colour, "TEX_IMAGE", "RGB"))):
        print(f"Lightfarm: glTF cannot hold the colour of material {material.name!r}; its viewport colour stands in")
        rule["albedo"] = list(material.diffuse_color)[:3]
    return rule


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


def export_scene(path: Path, metres: float) -> set[str]:
    """Returns the names of its materials. Blender's exporter ignores the unit scale, so a root node gets that."""
    options = ("use_visible", "use_renderable", "use_active_scene", "export_apply", "export_extras")
    bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLB", **dict.fromkeys(options, True))
    glb = path.read_bytes()
    end = 20 + struct.unpack_from("<I", glb, 12)[0]
    tree = json.loads(glb[20:end])
    scene = tree["scenes"][tree.get("scene", 0)]
    if metres != 1 and scene.get("nodes"):
        tree["nodes"].append({"name": "Unit scale", "scale": [metres] * 3, "children": scene["nodes"]})
        scene["nodes"] = [len(tree["nodes"]) - 1]
        text = json.dumps(tree).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + glb[end:]
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return {material["name"] for material in tree.get("materials", [])}


def write_job(folder: Path) -> None:
    scene = bpy.context.scene
    metres = 1 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length
    folder.mkdir(parents=True, exist_ok=True)
    used = export_scene(folder / "scene.glb", metres)
    job = {
        "scene": "scene.glb",
        "emission_scale": LUMENS_PER_WATT,
        "environment": environment(scene.world, folder),
        "lights": lights(metres),
        "materials": [material_rule(material) for material in bpy.data.materials if material.name in used],
        "views": views(scene, metres),
    }
    text = json.dumps({key: value for key, value in job.items() if value}, indent=2, ensure_ascii=False)
    (folder / "job.yaml").write_text(text + "\n", encoding="utf-8")
    print(f"Lightfarm: wrote {folder / 'job.yaml'}")


if __name__ == "__main__":
    if sys.argv[-2:-1] != ["--"]:
        sys.exit(__doc__)
    write_job(Path(sys.argv[-1]).resolve())
