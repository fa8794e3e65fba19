@tool
extends RefCounted
## Adds the scene's meshes, CSG shapes, MultiMeshes and GridMaps to the bake.

const Gltf := preload("gltf.gd")
const StandIns := preload("stand_ins.gd")
const Task := preload("task.gd")
const Unwrapping := preload("unwrapping.gd")

## Godot has one lightmap rectangle for a whole MultiMesh, so its instances are merged to get texels
## of their own. One with more vertices than this is lit by the probes instead.
const MOST_MERGED_VERTICES := 65536


## What is read from a node when the button is pressed, since the user may edit it afterwards.
class Shape:
	var name: String
	var path: NodePath
	var transform: Transform3D
	var mesh: Mesh
	var materials: Array[Material] = []
	## The transforms of a MultiMesh's instances.
	var instances: Array[Transform3D] = []
	var is_lightmapped := true
	var moves := false
	var casts := true
	var has_shadow := true
	var layers := 1
	var texel_scale := 1.0
	## The part of the fingerprint that is not the mesh's.
	var fingerprint := 0.0
	## For a block of a GridMap, the parts of each surface, as Unwrapping.merged takes them.
	var groups: Array = []


## For each lightmapped node of the glTF scene, by its name: its `path` from the LightmapGI, and
## its `sub_instance`.
var users: Dictionary[String, Dictionary] = {}
## The render layers of each node of the glTF scene, by its name.
var layers: Dictionary[String, int] = {}
## The entries for stand_ins.gd.
var stand_ins: Array[Dictionary] = []
## The baked meshes of each GridMap, and a hash of the cells that they show.
var grid_meshes: Dictionary[NodePath, Array] = {}
var grid_hashes: Dictionary[NodePath, int] = {}

var _task: Task
var _gltf: Gltf
var _unwrapping: Unwrapping
var _shapes: Array[Shape] = []
var _fingerprints: Dictionary[Mesh, float] = {}
## A key is a source mesh and a class of scales, or a MultiMesh's path.
var _copies: Dictionary[Array, ArrayMesh] = {}


func _init(task: Task, gltf: Gltf) -> void:
	_task = task
	_gltf = gltf
	_unwrapping = Unwrapping.new(task)


## Reads any node, and passes over those that draw no static geometry.
func read(node: Node3D, name: String, lightmap: LightmapGI) -> void:
	if not node.is_visible_in_tree() or node.global_basis.determinant() == 0:
		return
	var shape := Shape.new()
	shape.name = name
	shape.path = lightmap.get_path_to(node)
	shape.transform = lightmap.global_transform.affine_inverse() * node.global_transform
	shape.mesh = StandIns.mesh_of(node)
	if node is GridMap:
		_read_grid(node as GridMap, shape)
	elif shape.mesh and shape.mesh.get_surface_count():
		_read_instance(node as GeometryInstance3D, shape)


func write() -> void:
	for index in _shapes.size():
		if _task.has_stopped():
			return
		var shape := _shapes[index]
		_task.say("Preparing %s" % shape.name, float(index) / _shapes.size())
		await (_write_block if shape.groups else _write_shape).call(shape)
		await _task.share_thread()
	_unwrapping.finish()


func _read_instance(node: GeometryInstance3D, shape: Shape) -> void:
	if node.gi_mode != GeometryInstance3D.GI_MODE_STATIC or node is SoftBody3D:
		return
	for surface in shape.mesh.get_surface_count():
		var material := node.material_override
		if not material and node is MeshInstance3D:
			material = (node as MeshInstance3D).get_surface_override_material(surface)
		shape.materials.append(material if material else shape.mesh.surface_get_material(surface))
	shape.texel_scale = node.gi_lightmap_texel_scale
	shape.moves = _moves(node)
	shape.is_lightmapped = (
		node.cast_shadow != GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY
	)
	# A distant level of detail would shade the near one, which lies in the same place.
	shape.casts = node.visibility_range_begin == 0
	shape.has_shadow = node.cast_shadow != GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	shape.layers = node.layers
	if node is MultiMeshInstance3D:
		shape.instances = _instances_of((node as MultiMeshInstance3D).multimesh)
		if not shape.instances:
			return
	shape.fingerprint = StandIns.instances_fingerprint(node)
	_shapes.append(shape)


func _moves(node: Node) -> bool:
	if node is MeshInstance3D and (node as MeshInstance3D).skin:
		return true
	for kind: String in ["RigidBody3D", "CharacterBody3D", "AnimatableBody3D", "Skeleton3D"]:
		if node.is_class(kind):
			return true
	return node.get_parent() is Node3D and _moves(node.get_parent())


## The buffer is read, because a headless Godot does not answer get_instance_transform.
func _instances_of(multimesh: MultiMesh) -> Array[Transform3D]:
	var transforms: Array[Transform3D] = []
	var buffer := multimesh.buffer
	if multimesh.transform_format != MultiMesh.TRANSFORM_3D or not buffer:
		return transforms
	var stride := 12 + 4 * int(multimesh.use_colors) + 4 * int(multimesh.use_custom_data)
	var count := multimesh.visible_instance_count
	for index in count if count >= 0 else multimesh.instance_count:
		var rows := buffer.slice(index * stride, index * stride + 12)
		var transform := Transform3D()
		for row in 3:
			transform.origin[row] = rows[4 * row + 3]
			for column in 3:
				transform.basis[column][row] = rows[4 * row + column]
		if transform.basis.determinant() != 0:
			transforms.append(transform)
	return transforms


## Godot's own make_baked_meshes drops the items' mesh transforms, so the blocks are merged here.
func _read_grid(grid: GridMap, whole: Shape) -> void:
	var blocks: Dictionary[Vector3i, Dictionary] = {}
	var cells := grid.get_meshes()
	for index in range(0, cells.size(), 2):
		var transform: Transform3D = cells[index]
		var mesh: Mesh = cells[index + 1]
		var place := Vector3i((transform.origin / (grid.cell_size * grid.cell_octant_size)).floor())
		var block: Dictionary = blocks.get_or_add(place, {})
		for surface in mesh.get_surface_count():
			var parts: Array = block.get_or_add(mesh.surface_get_material(surface), [])
			parts.append([mesh, surface, transform])
	grid_meshes[whole.path] = []
	grid_hashes[whole.path] = hash(cells)
	for place in blocks:
		var shape := Shape.new()
		shape.name = "%s:%d,%d,%d" % [whole.name, place.x, place.y, place.z]
		shape.path = whole.path
		shape.transform = whole.transform
		shape.materials.assign(blocks[place].keys())
		shape.groups = blocks[place].values()
		if shape.groups:
			_shapes.append(shape)


func _write_block(shape: Shape) -> void:
	var merged := await _unwrapping.merged(shape.groups)
	var mesh := await _unwrapping.unwrapped(merged, shape.transform.basis)
	mesh = mesh.duplicate() if mesh else merged
	for surface in mesh.get_surface_count():
		mesh.surface_set_material(surface, shape.materials[surface])
	grid_meshes[shape.path].append(mesh)
	if mesh == merged:
		_task.warn("Godot cannot unwrap these, so they get no lightmap", shape.name)
		await _add_node(shape, mesh, shape.transform, {"lightmap": false})
	else:
		await _add_lightmapped(shape, mesh, grid_meshes[shape.path].size() - 1)


func _write_shape(shape: Shape) -> void:
	var has_uv2 := not shape.instances and _unwrapping.span_of(shape.mesh) > 0
	if shape.moves and not has_uv2:
		_task.warn("these move, so they are left out; set their GI mode to Dynamic", shape.name)
	elif not shape.is_lightmapped:
		await _add_unlit(shape)
	elif has_uv2:
		await _add_lightmapped(shape, shape.mesh)
	else:
		var fingerprint := shape.fingerprint + StandIns.mesh_fingerprint(shape.mesh, _fingerprints)
		var copy := await _copy_with_uv2(shape)
		stand_ins.append({"path": shape.path, "mesh": copy, "fingerprint": fingerprint})
		if copy:
			await _add_lightmapped(shape, copy)
		else:
			_task.warn(
				"these can have no lightmap, so the probes at their centres light them", shape.name
			)
			await _add_unlit(shape)


## Each source mesh has a copy of its own, since the copy is drawn with that mesh's materials.
func _copy_with_uv2(shape: Shape) -> ArrayMesh:
	var key := (
		[shape.path]
		if shape.instances
		else [shape.mesh, Unwrapping.scale_class(shape.transform.basis)]
	)
	if not _copies.has(key):
		var source := await _merged_instances(shape) if shape.instances else shape.mesh
		var copy := await _unwrapping.unwrapped(source, shape.transform.basis) if source else null
		_copies[key] = copy.duplicate() if copy else null
	return _copies[key]


## Returns null if there are too many, or if merging them might change their look.
func _merged_instances(shape: Shape) -> Mesh:
	var groups: Array[Array] = []
	var vertex_count := 0
	for surface in shape.mesh.get_surface_count():
		vertex_count += len(shape.mesh.surface_get_arrays(surface)[Mesh.ARRAY_VERTEX])
		if vertex_count * shape.instances.size() > MOST_MERGED_VERTICES:
			return null
		if _differs_by_instance(shape.materials[surface]):
			return null
		var part_at := func(transform: Transform3D) -> Array:
			return [shape.mesh, surface, transform]
		groups.append(shape.instances.map(part_at))
	return await _unwrapping.merged(groups)


func _differs_by_instance(material: Material) -> bool:
	var base := material as BaseMaterial3D
	if not base:
		return material != null
	var is_projected := base.uv1_triplanar and not base.uv1_world_triplanar
	return base.vertex_color_use_as_albedo or base.billboard_mode or is_projected


func _add_lightmapped(shape: Shape, mesh: Mesh, sub_instance := -1) -> void:
	var density := _unwrapping.density_of(mesh, shape.transform.basis) * shape.texel_scale
	var rule := {"texel_scale": snappedf(density * Unwrapping.default_texel_size(), 1e-4)}
	users[shape.name] = {"path": shape.path, "sub_instance": sub_instance}
	await _add_node(shape, mesh, shape.transform, rule)


## Adds what only blocks and bounces light.
func _add_unlit(shape: Shape) -> void:
	if not shape.casts:
		return
	if not shape.instances:
		await _add_node(shape, shape.mesh, shape.transform, {"lightmap": false})
	for instance in shape.instances:
		await _add_node(shape, shape.mesh, shape.transform * instance, {"lightmap": false})
		await _task.share_thread()


func _add_node(shape: Shape, mesh: Mesh, place: Transform3D, rule: Dictionary) -> void:
	var index := await _gltf.index_of(mesh, shape.materials, shape.name)
	if index >= 0:
		rule.merge({"cast": shape.casts, "shadow": shape.has_shadow})
		layers[shape.name] = shape.layers
		_gltf.add_node(shape.name, place).merge({"mesh": index, "extras": {"lightfarm": rule}})
