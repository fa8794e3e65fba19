"""Builds a scene, and saves it as FOLDER/scene.blend with Cycles' picture of it as FOLDER/cycles.exr:

    blender --background --python scenes.py -- NAME FOLDER SHOT_AS_JSON

In each scene, every feature has a part of the picture where it gives much of the light or the colour.
"""

import json
import sys
from pathlib import Path

import bpy

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent))
from stage import adopt, gathered, instanced, link_light  # noqa: E402
from stage import block, dressed, lamp, linked, material, matte, node, plug, shaded, sheet, shoot, world  # noqa: E402

NAME, FOLDER, SHOT = sys.argv[-3], Path(sys.argv[-2]), json.loads(sys.argv[-1])
RED, GREEN, BLUE = (0.7, 0.2, 0.1), (0.2, 0.6, 0.15), (0.15, 0.25, 0.7)


def sky(strength):
    world(lambda tree: node(tree, "Background", (0.8, 0.9, 1), strength))


def daylight():
    sky(0.5)
    lamp("SUN", (2, -1, 3), (0, 0, 0), energy=1.5, angle=0.3)


def every_lamp():
    def slope(tree):
        way = node(tree, "TexCoord").outputs["Generated"]
        steps = (0.15, 0.15, 0.1)
        return node(tree, "Background", node(tree, "VectorMath", way, steps, steps, operation="MULTIPLY_ADD"))

    world(slope)
    bpy.context.scene.unit_settings.scale_length = 0.5
    block((-0.6, 0.5, 0.4), (0.3, 0.3, 0.4), matte(*RED))
    block((0, 2, 0.6), (0.6, 0.1, 0.3), material(lambda tree: node(tree, "Emission", (0.9, 0.8, 0.3))))
    lamp("SUN", (2, -1, 3), (0, 0, 0), energy=0.6, angle=0.3)
    lamp("POINT", (-2, 1.5, 1), (0, 0, 0), energy=20, shadow_soft_size=0.1, color=(1, 0.5, 0.5))
    lamp("SPOT", (2, 1, 2), (2, 1.2, 0), energy=30, shadow_soft_size=0.02, spot_size=1, spot_blend=0.1)
    lamp("AREA", (-1.5, -1.5, 1), (-1.5, -1, 0), energy=8, shape="RECTANGLE", size=1.2, size_y=0.3)
    lamp("AREA", (1.5, -1.5, 1), (1.4, -1, 0), energy=8, shape="DISK", size=0.8, color=(0.4, 0.6, 1))


def geometry_nodes(item, geometry):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    if hasattr(tree, "interface"):
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    else:
        tree.outputs.new("NodeSocketGeometry", "Geometry")
    node(tree, "NodeGroupOutput", geometry(tree))
    item.modifiers.new("Scatter", "NODES").node_group = tree


def instances():
    daylight()
    paint = material(lambda tree: node(tree, "BsdfDiffuse", node(tree, "ObjectInfo").outputs["Random"]))

    def row(tree):
        cube = node(tree, "GeometryNodeSetMaterial", node(tree, "GeometryNodeMeshCube", (0.3, 0.3, 0.7)), None, paint)
        count = node(tree, "Math", node(tree, "GeometryNodeIsViewport"), -3, 4, operation="MULTIPLY_ADD")
        points = node(tree, "GeometryNodeMeshLine", count, (0, 0, 0), (0.8, 0, 0))
        return node(tree, "GeometryNodeInstanceOnPoints", points, None, cube)

    geometry_nodes(sheet((-1.5, 1.5, 0.35), 1, paint), row)
    part = block((0, 0, 0.3), (0.25, 0.25, 0.3), matte(*GREEN))
    part.rotation_euler.z = 0.6
    kit = gathered(part, lamp("POINT", (0.6, -0.6, 0.8), (0, 0, 0), energy=10))
    for position, scale in (((-1.5, 0, 0), (1, 1, 1)), ((0, 0, 0), (2, 0.7, 1)), ((1.8, 0.3, 0), (-1, 1, 1))):
        instanced(kit, position).scale = scale
    bpy.ops.object.text_add(location=(-0.3, -1.5, 0.1))
    letter = dressed(matte(*BLUE)).data
    letter.body, letter.size, letter.offset, letter.extrude = "L", 1.5, 0.08, 0.08


def render_settings():
    daylight()
    pair = block((-1.5, 1, 0.4), (0.3, 0.3, 0.4), matte(*RED))
    for offset, is_rendered in (((2, 0, 0), True), ((0, -2, 0), False)):
        array = pair.modifiers.new("Pair", "ARRAY")
        array.relative_offset_displace, array.show_render, array.show_viewport = offset, is_rendered, not is_rendered
    smooth = block((1.3, 1, 0.5), (0.5, 0.5, 0.5), matte(*GREEN)).modifiers.new("Smooth", "SUBSURF")
    smooth.levels, smooth.render_levels = 0, 2
    block((-1, -1, 0.3), (0.3, 0.3, 0.3), matte(*BLUE)).hide_viewport = True
    block((0.2, -0.5, 0.3), (0.3, 0.3, 0.3), matte(*GREEN)).hide_set(True)
    block((0, -1, 1), (1, 1, 0.1), matte(0.5, 0.5, 0.5)).hide_render = True
    lamp("POINT", (1.5, -1, 0.7), (0, 0, 0), energy=15).hide_viewport = True
    lamp("POINT", (0, 0, 2), (0, 0, 0), energy=500).hide_render = True
    bulb = block((1.5, -1, 0.7), (0.03, 0.03, 0.03), matte(0, 0, 0))
    bulb.visible_shadow = False


def picture(tree, vector=None):
    """Four squares, of which one is a hole."""
    image = bpy.data.images.new("Squares", 64, 64, alpha=True)
    colours = [(0.9, 0.4, 0.3, 1), (0.4, 0.8, 0.4, 1), (0.3, 0.4, 0.9, 1), (0.8, 0.8, 0.8, 0)]
    image.pixels = [value for i in range(64 * 64) for value in colours[i % 64 // 32 + i // 2048 * 2]]
    image.pack()
    image.alpha_mode = "CHANNEL_PACKED"
    return node(tree, "TexImage", vector, image=image)


def turned_picture(tree):
    return picture(tree, node(tree, "Mapping", node(tree, "TexCoord").outputs["UV"], None, (0, 0, 0.5), (1.5, 1.5, 1)))


def times(tree, first, second):
    return node(tree, "MixRGB", 1, first, second, blend_type="MULTIPLY")


def matte_principled(tree, colour):
    made = node(tree, "BsdfPrincipled", colour)
    plug(made.inputs.get("Specular IOR Level") or made.inputs["Specular"], 0)
    return made


def images():
    daylight()
    shaders = [
        lambda tree: node(tree, "BsdfDiffuse", picture(tree)),
        lambda tree: node(tree, "BsdfDiffuse", turned_picture(tree)),
        lambda tree: matte_principled(tree, node(tree, "Invert", 1, turned_picture(tree))),
        lambda tree: node(tree, "Emission", picture(tree), 2),
        lambda tree: matte_principled(tree, node(tree, "VertexColor")),
        lambda tree: matte_principled(tree, times(tree, picture(tree), node(tree, "VertexColor"))),
    ]
    for index, shader in enumerate(shaders):
        mesh = sheet((1.4 * (index % 3 - 1), 0.8 - 1.4 * (index // 3), 0.2), 1.2, material(shader)).data
        paint = mesh.color_attributes.new("Paint", "BYTE_COLOR", "CORNER")
        mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
        if index == 4:  # The painted material is not the mesh's first.
            mesh.materials.append(mesh.materials[0])
            mesh.materials[0], mesh.polygons[0].material_index = matte(*BLUE), 1
        for corner, colour in zip(paint.data, (RED, GREEN, GREEN, RED)):
            corner.color = (*colour, 1)


def procedural_colours():
    daylight()

    def checker(tree, vector=None, scale=2):
        return node(tree, "BsdfDiffuse", node(tree, "TexChecker", vector, RED, BLUE, scale))

    def by_place(tree):
        return checker(tree, node(tree, "NewGeometry").outputs["Position"], 1.1)

    def veined(tree):
        return node(
            tree,
            "MixShader",
            0.7,
            checker(tree),
            node(tree, "BsdfTranslucent", node(tree, "TexChecker", None, RED, BLUE, 2)),
        )

    def by_object(tree):
        info = node(tree, "ObjectInfo").outputs
        return node(tree, "BsdfDiffuse", node(tree, "MixRGB", info["Random"], info["Color"], BLUE))

    pair = block((-1.7, 1.2, 0.4), (0.4, 0.4, 0.4), material(lambda tree: checker(tree, scale=1.3)))
    pair.modifiers.new("Pair", "ARRAY").relative_offset_displace = (1.3, 0, 0)
    pair.data.materials.append(matte(*GREEN))
    pair.data.polygons[3].material_index = 1
    first = block((1, 1.2, 0.3), (0.5, 0.5, 0.3), material(by_place))
    linked(first.data, (1.6, -0.2, 0.3))
    plain = block((-1.3, -0.8, 0.3), (0.3, 0.3, 0.3), material(by_object))
    plain.data.uv_layers.remove(plain.data.uv_layers[0])
    plain.color, linked(plain.data, (0, -0.3, 0.3)).color = (*GREEN, 1), (*RED, 1)
    glow = material(lambda tree: node(tree, "Emission", node(tree, "TexGradient"), 3))
    sheet((0, 0, 4), 2, material(veined))
    block((0.8, -1.5, 0.2), (0.5, 0.2, 0.2), glow)


def mixed_shaders():
    daylight()

    def grouped(tree):
        inner = bpy.data.node_groups.new("Paint", "ShaderNodeTree")
        if hasattr(inner, "interface"):
            inner.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
        else:
            inner.outputs.new("NodeSocketShader", "Shader")
        halves = node(inner, "MixShader", 0.3, node(inner, "BsdfDiffuse", RED), node(inner, "BsdfDiffuse", BLUE))
        node(inner, "NodeGroupOutput", halves)
        return node(tree, "Group", node_tree=inner)

    def glowing(tree):
        warm = node(tree, "Emission", node(tree, "Blackbody", 3000), 0.5)
        return node(tree, "AddShader", node(tree, "BsdfDiffuse", GREEN), warm)

    def cut_out(tree):
        image = picture(tree)
        clear = node(tree, "BsdfTransparent")
        return node(tree, "MixShader", image.outputs["Alpha"], clear, node(tree, "BsdfDiffuse", image))

    def leaf(tree):
        return node(tree, "MixShader", 0.5, node(tree, "BsdfDiffuse", GREEN), node(tree, "BsdfTranslucent", GREEN))

    block((-1.3, 1, 0.4), (0.4, 0.4, 0.4), material(grouped))
    block((0.5, 1.3, 0.4), (0.4, 0.4, 0.4), material(glowing))
    sheet((-0.6, -0.8, 0.6), 1.4, material(cut_out))
    sheet((3.2, -1, 3.5), 1.5, material(lambda tree: node(tree, "BsdfTransparent", (0.9, 0.5, 0.2))))
    sheet((0, 0, 4), 3, material(leaf))


def lamp_strengths():
    sky(0.05)
    lamp("POINT", (-2, 1.5, 1), (0, 0, 0), energy=5, exposure=2, shadow_soft_size=0.05)
    lamp("POINT", (1.5, 1.5, 1), (0, 0, 0), energy=20, use_temperature=True, temperature=2500, shadow_soft_size=0.05)
    lamp("AREA", (-1.5, -1, 1), (-1.5, -0.9, 0), energy=20, normalize=False, size=0.5)
    lamp("POINT", (0, 0.3, 1), (0, 0, 0), energy=3, normalize=False, shadow_soft_size=0)
    lamp("POINT", (0, 2, 1), (0, 0, 0), energy=30, normalize=False, shadow_soft_size=0.2)
    lamp("SUN", (2, -1, 3), (0, 0, 0), energy=1, normalize=False, angle=0.5)
    cold = lamp("AREA", (1.5, -1.3, 1), (1.5, -1.2, 0), energy=3, size=0.3)
    shaded(cold.data, lambda tree: node(tree, "Emission", node(tree, "Blackbody", 12000), 3))


def spreads_and_a_portal():
    sky(0.1)
    lamp("AREA", (-1.5, 1, 1.5), (-1.4, 1, 0), energy=5, size=0.3, spread=1.5)
    lamp("AREA", (1, 1, 1.5), (1.2, 1, 0), energy=3, shape="RECTANGLE", size=1.2, size_y=0.7, spread=0.4)
    lamp("AREA", (-1, -1, 2), (-1, -0.9, 0), energy=3, shape="DISK", size=0.8, spread=0.8)
    lamp("AREA", (1.5, -1.3, 1), (1.5, -1.2, 0), energy=50, size=1).data.cycles.is_portal = True


def ies_and_a_squashed_spot():
    sky(0.05)
    profile = bpy.data.texts.new("lamp.ies")
    planes = ["60 90 40 0 0", "60 20 5 0 0", "60 50 10 0 0", "60 140 90 0 0", "60 90 40 0 0"]
    head = ["IESNA:LM-63-2002", "TILT=NONE", "1 -1 1 5 5 1 2 0 0 0", "1 1 0", "0 30 60 90 180", "0 90 180 270 360"]
    profile.write("\n".join(head + planes) + "\n")
    shaped = lamp("POINT", (-1.2, 0.5, 1.2), (-1, 0.8, 0), energy=5, shadow_soft_size=0)
    shaded(shaped.data, lambda tree: node(tree, "Emission", (1, 0.7, 0.4), node(tree, "TexIES", ies=profile)))
    spot = lamp("SPOT", (1.2, -0.5, 2), (1, -0.2, 0), energy=100, spot_size=1, spot_blend=0.5, shadow_soft_size=0)
    spot.scale = (0.5, 1.3, 1)


def backdrop():
    def switched(tree):
        seen = node(tree, "LightPath").outputs["Is Camera Ray"]
        return node(tree, "MixShader", seen, node(tree, "Background", (1, 0.8, 0.5)), node(tree, "Background", BLUE))

    world(switched)
    for position, half_sides in (((0, 3, 0), (9, 0.1, 3)), ((-3, -3, 0), (0.1, 6, 3)), ((0, -3, -0.3), (6, 6, 0.1))):
        block(position, half_sides, matte(0.5, 0.5, 0.5))  # These hide the backdrop, which the bake does not have.
    block((0, 0, 0.4), (0.4, 0.4, 0.4), matte(*RED))


def sky_with_a_sun():
    world(lambda tree: node(tree, "Background", node(tree, "TexSky", sun_elevation=0.6, sun_rotation=2), 0.03))
    block((0, 0, 0.6), (0.4, 0.4, 0.6), matte(*RED))


def cube(x, y, colour=(0.7, 0.7, 0.7), z=0.35):
    return block((x, y, z), (0.35, 0.35, 0.35), matte(*colour))


def glowing_sheet(position, colour, strength):
    return sheet(position, 0.4, material(lambda tree: node(tree, "Emission", colour, strength)))


def shadow_visibility():
    sky(0.1)
    lamp("SUN", (3, -1, 2), (0, 0, 0), energy=2, angle=0.1)
    bouncer, ghost, still, part = cube(-1.5, 1, RED), cube(0, 1.5, GREEN), cube(1.5, 1, BLUE), cube(0, 0, RED)
    adopt(bouncer, cube(-1.5, -0.8, GREEN))
    still.keyframe_insert("location", frame=1)
    kit, shade = gathered(part), block((1.5, -1.3, 4), (0.3, 0.3, 0.3), matte(0.5, 0.5, 0.5))
    instanced(kit, (0, -1.5, 0))
    for each in (bouncer, ghost, still, shade, instanced(kit, (0.3, 0, 0))):
        each.visible_shadow = False
    ghost.visible_diffuse = False
    lamp("POINT", (1.5, -1.3, 4), (0, 0, 0), energy=100)
    lamp("POINT", (-3, 0, 1.5), (0, 0, 0), energy=60, color=(0.4, 0.6, 1), use_shadow=False)
    glowing_sheet((0, 3, 4), (1, 0.6, 0.3), 100)
    glowing_sheet((0, -3, 4), (0, 1, 0), 200).visible_diffuse = False


def linked_lights(kind):
    """A red lamp has an inclusion, a blue one an exclusion, and a green emitter both."""
    sky(0.1)
    floor, parent, nested, spared, part = bpy.context.object, cube(-1.5, 1), cube(0, 1.5), cube(1.5, 1), cube(0, 0)
    parent.name = "Shed [1]"
    child, grandchild = cube(-1.5, -0.3), cube(-1.5, -1.6)
    adopt(child, grandchild)
    adopt(parent, child)
    kit = gathered(part)
    instanced(kit, (0, 0, 0))
    chosen, other = instanced(kit, (0, -1.5, 0)), instanced(kit, (1.5, -1, 0))
    red = lamp("SUN", (2, -2, 2.5), (0, 0, 0), energy=2, angle=0.2, color=(1, 0.1, 0.1))
    link_light(red, kind, [parent, grandchild, chosen, gathered(spared, gathered(nested))], [spared])
    blue = lamp("AREA", (-2, -3, 4), (0, 0, 0), energy=150, size=0.7, color=(0.1, 0.1, 1))
    link_light(blue, kind, exclude=[parent, gathered(part)])
    link_light(glowing_sheet((3, 1, 4), (0.1, 1, 0.1), 300), kind, [floor, nested, other, spared], [chosen])


def light_linking():
    linked_lights("receiver")


def shadow_linking():
    linked_lights("blocker")


def lit_block():
    sky(0.3)
    lamp("POINT", (-1.5, -1, 2.5), (0, 0, 0), energy=150)
    block((0, 0, 0.6), (0.4, 0.4, 0.6), matte(*RED))
    bpy.context.scene.unit_settings.scale_length = 0.5


def named_things():
    sky_with_a_sun()
    speckled = material(lambda tree: node(tree, "BsdfDiffuse", node(tree, "TexNoise")), "Speckled")
    block((-1.5, 1, 0.4), (0.4, 0.4, 0.4), speckled).name = "Shed [1]"
    hedge = block((1.5, 1, 0.4), (0.4, 0.4, 0.4), matte(*GREEN))
    hedge.name, hedge["lightfarm"] = "Hedge", {"lightmap": False}
    door = block((0, -1, 0.4), (0.4, 0.1, 0.4), matte(*BLUE))
    door.name = "Door"
    for frame in (1, 10):
        door.rotation_euler.z = frame / 10
        door.keyframe_insert("rotation_euler", frame=frame)


def lost_things():
    daylight()
    fog = shaded(matte(*RED), lambda tree: node(tree, "VolumeScatter"), "Volume")
    fog.name = "Fog"
    block((0, 0, 0.4), (0.4, 0.4, 0.4), fog)
    missing = bpy.data.images.new("Missing", 1, 1)
    missing.source, missing.filepath = "FILE", "//missing.png"
    lost = material(lambda tree: node(tree, "BsdfDiffuse", node(tree, "TexImage", image=missing)), "Lost")
    block((1.5, 0, 0.4), (0.4, 0.4, 0.4), lost)
    lamp("POINT", (0, 0, 2), (0, 0, 0), energy=-5).name = "Darkness"
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(FOLDER / 'script ran')!r}, 'w').close()")
    script.use_module = True


def add_file_output():
    scene = bpy.context.scene
    if bpy.app.version < (5, 0):
        scene.use_nodes = True
        tree, folder = scene.node_tree, {"base_path": str(FOLDER / "composited")}
        node(tree, "CompositorNodeOutputFile", node(tree, "CompositorNodeRLayers"), **folder)


bpy.ops.wm.read_factory_settings(use_empty=True)
block((0, 0, -0.1), (3, 3, 0.1), matte(0.6, 0.6, 0.6))
globals()[NAME]()
shoot(SHOT, 1 if NAME.endswith("things") else 128, FOLDER / "cycles.exr")
if NAME == "lost_things":
    add_file_output()
bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "scene.blend"))
