@tool
extends RefCounted
## Writes the scene that is baked. Each surface has a file of its own, so an edit changes few files.
## Godot's GLTFDocument would need a copy of the scene, and would block the editor while it works.

const Materials := preload("materials.gd")
const Shaders := preload("shaders.gd")
const Task := preload("task.gd")
const Workspace := preload("workspace.gd")

const FLOAT := 5126
const UNSIGNED_INT := 5125
const EXTENSIONS: Array[String] = [
	"KHR_materials_emissive_strength", "KHR_materials_unlit", "KHR_texture_transform"
]

var _workspace: Workspace
var _materials: Materials
var _nodes: Array[Dictionary] = []
var _meshes: Array[Dictionary] = []
var _accessors: Array[Dictionary] = []
var _views: Array[Dictionary] = []
var _buffers: Array[Dictionary] = []
## A key is a mesh followed by its materials.
var _mesh_indices: Dictionary[Array, int] = {}


func _init(task: Task, workspace: Workspace) -> void:
	_workspace = workspace
	_materials = Materials.new(task, workspace)


## Adds a node, and returns it for the caller to add to.
func add_node(name: String, transform: Transform3D) -> Dictionary:
	var matrix: Array[float] = []
	var columns := Projection(transform)
	for column: Vector4 in [columns.x, columns.y, columns.z, columns.w]:
		matrix.append_array([column.x, column.y, column.z, column.w])
	_nodes.append({"name": name, "matrix": matrix})
	return _nodes.back()


## Returns the index of a mesh with these materials, or -1 if it has no triangles. `user` names a
## node that has it.
func index_of(mesh: Mesh, materials: Array[Material], user: String) -> int:
	var key: Array = [mesh] + Array(materials)
	if _mesh_indices.has(key):
		return _mesh_indices[key]
	var primitives: Array[Dictionary] = []
	var drawn: StandardMaterial3D
	for surface in mesh.get_surface_count():
		if not has_triangles(mesh, surface):
			continue
		var arrays := mesh.surface_get_arrays(surface)
		var material := materials[surface]
		if material is ShaderMaterial and arrays[Mesh.ARRAY_TEX_UV2]:
			drawn = drawn if drawn else Shaders.drawn(mesh, materials)
			if drawn:
				material = Shaders.with_modes(drawn, material as ShaderMaterial)
				arrays[Mesh.ARRAY_TEX_UV] = arrays[Mesh.ARRAY_TEX_UV2]
		var base := material as BaseMaterial3D
		if base and base.cull_mode == BaseMaterial3D.CULL_FRONT:
			_turn_over(arrays)
		var primitive := _primitive_of(arrays, material)
		primitive["material"] = await _materials.index_of(material, user)
		primitives.append(primitive)
	_mesh_indices[key] = _meshes.size() if primitives else -1
	if primitives:
		_meshes.append({"primitives": primitives})
	return _mesh_indices[key]


func write(file: String) -> void:
	var document := {
		"asset": {"version": "2.0", "generator": "Lightfarm's add-on for Godot"},
		"extensionsUsed": EXTENSIONS,
		"scenes": [{"nodes": range(_nodes.size())}],
		"nodes": _nodes,
		"meshes": _meshes,
		"accessors": _accessors,
		"bufferViews": _views,
		"buffers": _buffers,
		"materials": _materials.materials,
	}
	if _materials.textures:
		document["textures"] = _materials.textures
		document["images"] = _materials.images
		document["samplers"] = _materials.samplers
	_workspace.add_json(file, document)


## Where front faces are culled, Godot draws and lights the backs, as of a box that is a room.
func _turn_over(arrays: Array) -> void:
	var indices := indices_of(arrays)
	indices.reverse()
	arrays[Mesh.ARRAY_INDEX] = indices
	if arrays[Mesh.ARRAY_NORMAL]:
		var normals: PackedVector3Array = arrays[Mesh.ARRAY_NORMAL]
		arrays[Mesh.ARRAY_NORMAL] = Transform3D(Basis.from_scale(-Vector3.ONE)) * normals


func _primitive_of(arrays: Array, material: Material) -> Dictionary:
	var bytes := PackedByteArray()
	var attributes := {}
	var kinds: Dictionary[String, int] = {
		"POSITION": Mesh.ARRAY_VERTEX, "NORMAL": Mesh.ARRAY_NORMAL
	}
	for name in kinds:
		if arrays[kinds[name]]:
			var vectors: PackedVector3Array = arrays[kinds[name]]
			attributes[name] = _append(bytes, vectors.to_byte_array(), vectors.size(), "VEC3")
	var vertices: PackedVector3Array = arrays[Mesh.ARRAY_VERTEX]
	var uvs := PackedVector2Array()
	uvs.resize(vertices.size())
	uvs = arrays[Mesh.ARRAY_TEX_UV] if arrays[Mesh.ARRAY_TEX_UV] else uvs
	attributes["TEXCOORD_0"] = _append(bytes, uvs.to_byte_array(), uvs.size(), "VEC2")
	if arrays[Mesh.ARRAY_TEX_UV2]:
		uvs = arrays[Mesh.ARRAY_TEX_UV2]
		attributes["TEXCOORD_1"] = _append(bytes, uvs.to_byte_array(), uvs.size(), "VEC2")
	var colours := _colours_of(arrays, material as BaseMaterial3D)
	if colours:
		attributes["COLOR_0"] = _append(bytes, colours.to_byte_array(), colours.size(), "VEC4")
	var indices := indices_of(arrays)
	indices.reverse()  # Godot's triangles run clockwise, and glTF's the other way.
	var accessor := _append(bytes, indices.to_byte_array(), indices.size(), "SCALAR", UNSIGNED_INT)
	_buffers.append({"uri": _workspace.add_unnamed("bin", bytes), "byteLength": bytes.size()})
	return {"attributes": attributes, "indices": accessor}


static func has_triangles(mesh: Mesh, surface: int) -> bool:
	if mesh is ArrayMesh:
		return (mesh as ArrayMesh).surface_get_primitive_type(surface) == Mesh.PRIMITIVE_TRIANGLES
	return mesh is PrimitiveMesh and mesh is not PointMesh


## Returns three indices for each triangle of a surface.
static func indices_of(arrays: Array) -> PackedInt32Array:
	var vertices: PackedVector3Array = arrays[Mesh.ARRAY_VERTEX]
	return arrays[Mesh.ARRAY_INDEX] if arrays[Mesh.ARRAY_INDEX] else range(vertices.size())


func _colours_of(arrays: Array, material: BaseMaterial3D) -> PackedColorArray:
	if not material or not material.vertex_color_use_as_albedo or not arrays[Mesh.ARRAY_COLOR]:
		return []
	var colours: PackedColorArray = arrays[Mesh.ARRAY_COLOR]
	for index in colours.size() if material.vertex_color_is_srgb else 0:
		colours[index] = colours[index].srgb_to_linear()
	return colours


## Appends `data` to the buffer that is added next, and returns the index of its accessor.
func _append(
	buffer: PackedByteArray, data: PackedByteArray, count: int, type: String, component := FLOAT
) -> int:
	_views.append(
		{"buffer": _buffers.size(), "byteOffset": buffer.size(), "byteLength": data.size()}
	)
	buffer.append_array(data)
	_accessors.append(
		{"bufferView": _views.size() - 1, "componentType": component, "count": count, "type": type}
	)
	return _accessors.size() - 1
