"""What the scenes of the tests are built from, and how Cycles draws them. It runs inside Blender."""

import math

import bpy
from mathutils import Vector


def linked(data, position=(0, 0, 0), name=None):
    item = bpy.data.objects.new(name or (data.name if data else "Empty"), data)
    item.location = position
    bpy.context.scene.collection.objects.link(item)
    return item


def aimed(data, position, target):
    item = linked(data, position)
    item.rotation_euler = (Vector(target) - Vector(position)).to_track_quat("-Z", "Y").to_euler()
    return item


def lamp(kind, position, target, **fields):
    """A field that this version of Blender lacks is skipped."""
    data = bpy.data.lights.new(kind, kind)
    for name, value in ({"shadow_soft_size": 0.02} | fields).items():
        if hasattr(data, name):
            setattr(data, name, value)
    return aimed(data, position, target)


def node(tree, kind, *inputs, **fields):
    """The inputs are given in order, as values, nodes or outputs. None keeps a default."""
    made = tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
    for name, value in fields.items():
        setattr(made, name, value)
    for socket, value in zip([each for each in made.inputs if each.enabled], inputs):
        plug(socket, value)
    return made


def plug(socket, value):
    if isinstance(value, bpy.types.Node):
        value = next(each for each in value.outputs if each.enabled)
    if isinstance(value, bpy.types.NodeSocket):
        socket.id_data.links.new(value, socket)
    elif value is not None:
        socket.default_value = (*value, 1) if socket.type == "RGBA" else value


def shaded(owner, shader, output="Surface"):
    """`shader` takes the tree of the material, lamp or world, and returns its last node."""
    owner.use_nodes = True
    plug(owner.node_tree.get_output_node("CYCLES").inputs[output], shader(owner.node_tree))
    return owner


def material(shader, name="Material"):
    return shaded(bpy.data.materials.new(name), shader)


def matte(*colour):
    return material(lambda tree: node(tree, "BsdfDiffuse", colour), f"Matte [{colour[0]}]")


def world(shader):
    bpy.context.scene.world = shaded(bpy.data.worlds.new("World"), shader)


def dressed(surface):
    bpy.context.object.data.materials.append(surface)
    return bpy.context.object


def block(position, half_sides, surface):
    bpy.ops.mesh.primitive_cube_add(location=position, scale=half_sides)
    return dressed(surface)


def sheet(position, side, surface):
    bpy.ops.mesh.primitive_plane_add(location=position, size=side)
    return dressed(surface)


def gathered(*members):
    """A collection of objects and collections, outside the scene."""
    collection = bpy.data.collections.new("Collection")
    for each in members:
        (collection.children if isinstance(each, bpy.types.Collection) else collection.objects).link(each)
    return collection


def instanced(collection, position):
    """Takes the collection's own objects out of the scene."""
    for each in set(collection.objects) & set(bpy.context.scene.collection.objects):
        bpy.context.scene.collection.objects.unlink(each)
    copy = linked(None, position)
    copy.instance_type, copy.instance_collection = "COLLECTION", collection
    return copy


def adopt(parent, child):
    child.parent, child.location = parent, child.location - parent.location


def link_light(light, kind, include=(), exclude=()):
    """`kind` is "receiver" or "blocker"."""
    collection = gathered(*include, *exclude)
    members, entries = [*collection.children, *collection.objects], collection.collection_children
    for member, entry in zip(members, [*entries, *collection.collection_objects]):
        entry.light_linking.link_state = "EXCLUDE" if member in exclude else "INCLUDE"
    setattr(light.light_linking, f"{kind}_collection", collection)


def shoot(shot, samples, path):
    scene = bpy.context.scene
    lens = bpy.data.cameras.new("camera")
    lens.sensor_fit, lens.angle_y = "VERTICAL", math.radians(shot["fov"])
    position, target = ((x, -z, y) for x, y, z in (shot["position"], shot["target"]))
    scene.camera = aimed(lens, position, target)
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = samples, False, False
    scene.cycles.pixel_filter_type, scene.cycles.sample_clamp_indirect = "BOX", 0
    scene.render.resolution_x, scene.render.resolution_y = shot["width"], shot["height"]
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(path)
    bpy.ops.render.render(write_still=True)
