@tool
extends Node
## Draws copies with lightmap UVs in place of the meshes, CSG shapes and MultiMeshes that have none.
## The copies go straight to the renderer, so those nodes are not changed. A node whose geometry was
## edited after the bake is drawn as it is.
##
## A bake saves this script beside its lightmaps, so that the game does not need the add-on.

## Two fingerprints may differ by this much, since platforms round CSG differently.
const TOLERANCE := 0.01

## Its metadata `entries` lists a node's `path` from the LightmapGI, its `fingerprint` and its
## `mesh`. An entry with no mesh is for a node that the probes light.
@export var stand_ins: Resource:
	set(value):
		_restore()
		stand_ins = value
		_replace.call_deferred()

var _replaced: Array[GeometryInstance3D] = []
var _lit_by_probes: Array[GeometryInstance3D] = []


## CSG shapes build their meshes in a deferred call, which has to come first.
func _notification(what: int) -> void:
	if what == NOTIFICATION_POST_ENTER_TREE:
		_replace.call_deferred()
	elif what == NOTIFICATION_EXIT_TREE:
		_restore()


## Returns the mesh that a node draws, or null.
static func mesh_of(node: Node) -> Mesh:
	if node is MeshInstance3D:
		return (node as MeshInstance3D).mesh
	if node is MultiMeshInstance3D and (node as MultiMeshInstance3D).multimesh:
		return (node as MultiMeshInstance3D).multimesh.mesh
	return (node as CSGShape3D).bake_static_mesh() if node is CSGShape3D else null


## Returns a number that changes with the places of a MultiMesh's instances, or 0 for other nodes.
static func instances_fingerprint(node: Node) -> float:
	if node is not MultiMeshInstance3D:
		return 0.0
	var multimesh := (node as MultiMeshInstance3D).multimesh
	var sum := float(multimesh.visible_instance_count)
	for value in multimesh.buffer:
		sum += 2.0 + sin(3.0 * value)
	return sum


## Returns a number that changes with a mesh's vertices, but not with their order. `known` keeps it
## for the next call.
static func mesh_fingerprint(mesh: Mesh, known: Dictionary[Mesh, float]) -> float:
	if known.has(mesh):
		return known[mesh]
	var sum := 0.0
	for surface in mesh.get_surface_count():
		var arrays := mesh.surface_get_arrays(surface)
		for kind: int in [Mesh.ARRAY_VERTEX, Mesh.ARRAY_NORMAL]:
			for vector: Vector3 in arrays[kind] if arrays[kind] else []:
				sum += 2.0 + sin(vector.dot(Vector3(2.3, 3.1, 4.7)) + surface + 1.0)
		for kind: int in [Mesh.ARRAY_TEX_UV, Mesh.ARRAY_TEX_UV2]:
			for uv: Vector2 in arrays[kind] if arrays[kind] else []:
				sum += sin(uv.dot(Vector2(2.3, 3.1)))
		for colour: Color in arrays[Mesh.ARRAY_COLOR] if arrays[Mesh.ARRAY_COLOR] else []:
			sum += sin(2.3 * colour.r + 3.1 * colour.g + 4.7 * colour.b + 5.9 * colour.a)
	known[mesh] = sum
	return sum


func _replace() -> void:
	var lightmap := get_parent() as LightmapGI
	if not is_inside_tree() or not lightmap or not stand_ins:
		return
	_restore()
	var known: Dictionary[Mesh, float] = {}
	var edited: Array[GeometryInstance3D] = []
	for entry: Dictionary in stand_ins.get_meta(&"entries"):
		var path: NodePath = entry["path"]
		var node := lightmap.get_node_or_null(path) as GeometryInstance3D
		if not mesh_of(node):
			continue
		var mesh: Mesh = entry["mesh"]
		if not mesh:
			_lit_by_probes.append(node)
			_use_probes(node, true)
			continue
		var baked: float = entry["fingerprint"]
		if (
			absf(instances_fingerprint(node) + mesh_fingerprint(mesh_of(node), known) - baked)
			< TOLERANCE
		):
			_stand_in(node, mesh)
		elif node is not MeshInstance3D or not _has_uv2(mesh_of(node)):
			edited.append(node)
	# An instance forgets its lightmap when it gets another mesh.
	lightmap.set_light_data(lightmap.light_data)
	for node in edited:
		_drop_lightmap(node)


## Such a mesh is left to the LightmapGI, since Godot's own baker may have baked it meanwhile.
func _has_uv2(mesh: Mesh) -> bool:
	return mesh.get_surface_count() and mesh.surface_get_arrays(0)[Mesh.ARRAY_TEX_UV2]


## With no UV2, the whole node would show one corner of its lightmap, and no Static light.
func _drop_lightmap(node: GeometryInstance3D) -> void:
	RenderingServer.instance_geometry_set_lightmap(node.get_instance(), RID(), Rect2(), 0)
	if not Engine.is_editor_hint():
		push_warning("%s has changed since it was baked" % node.get_path())


func _stand_in(node: GeometryInstance3D, mesh: Mesh) -> void:
	var source := mesh_of(node)
	for surface in mesh.get_surface_count():
		var material := source.surface_get_material(surface)
		var rid := material.get_rid() if material else RID()
		RenderingServer.mesh_surface_set_material(mesh.get_rid(), surface, rid)
	if not source.changed.is_connected(_replace):
		source.changed.connect(_replace, CONNECT_DEFERRED)
	_replaced.append(node)
	_draw_as(node, mesh.get_rid())


func _restore() -> void:
	for node in _replaced:
		if is_instance_valid(node):
			_draw_as(node, node.get_base())
	for node in _lit_by_probes:
		if is_instance_valid(node):
			_use_probes(node, node.gi_mode == GeometryInstance3D.GI_MODE_DYNAMIC)
	_replaced.clear()
	_lit_by_probes.clear()


func _use_probes(node: GeometryInstance3D, enabled: bool) -> void:
	const FLAG := RenderingServer.INSTANCE_FLAG_USE_DYNAMIC_GI
	RenderingServer.instance_geometry_set_flag(node.get_instance(), FLAG, enabled)


## The renderer drops an instance's override materials along with its mesh.
func _draw_as(node: GeometryInstance3D, base: RID) -> void:
	RenderingServer.instance_set_base(node.get_instance(), base)
	var instance := node as MeshInstance3D
	for surface in instance.get_surface_override_material_count() if instance else 0:
		instance.set_surface_override_material(
			surface, instance.get_surface_override_material(surface)
		)
