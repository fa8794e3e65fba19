@tool
extends RefCounted
## Measures lightmap UVs, and makes them for copies of the meshes that have none.

const Gltf := preload("gltf.gd")
const Task := preload("task.gd")
const Workspace := preload("workspace.gd")

## The density of UVs is estimated from about so many triangles of each surface.
const SAMPLED_TRIANGLES := 1024
## A smaller mesh is unwrapped sooner than the editor would draw a frame.
const FEW_VERTICES := 500
## Godot's unwrapping drops these channels, which a shader may need.
const CUSTOM_CHANNELS := (
	Mesh.ARRAY_FORMAT_CUSTOM0
	| Mesh.ARRAY_FORMAT_CUSTOM1
	| Mesh.ARRAY_FORMAT_CUSTOM2
	| Mesh.ARRAY_FORMAT_CUSTOM3
)

## Unwrapping is slow, so what the last bake made is kept for the next, by a hash of its input.
static var _made_before: Dictionary[String, ArrayMesh] = {}

var _made: Dictionary[String, ArrayMesh] = {}
var _spans: Dictionary[Mesh, float] = {}
## A key is a mesh and the index of a surface.
var _indexed: Dictionary[Array, ArrayMesh] = {}
var _task: Task


func _init(task: Task) -> void:
	_task = task


func finish() -> void:
	_made_before = _made


## Returns the side of a texel, in metres, that the project gives meshes with no size of their own.
static func default_texel_size() -> float:
	return ProjectSettings.get_setting("rendering/lightmapping/primitive_meshes/texel_size")


## Returns how many of a mesh's own units one unit of its UV2 spans, or 0 if it has no usable UV2.
func span_of(mesh: Mesh) -> float:
	if not _spans.has(mesh):
		var areas := Vector2.ZERO
		for surface in mesh.get_surface_count():
			var arrays := mesh.surface_get_arrays(surface)
			areas += _areas_of(arrays) if arrays[Mesh.ARRAY_TEX_UV2] else Vector2(0.0, INF)
		_spans[mesh] = sqrt(areas.x / areas.y) if areas.y > 0 else 0.0
	return _spans[mesh]


## Returns the texels a metre that Godot's baker would give a mesh, except that a mesh which is
## scaled up keeps the project's density.
func density_of(mesh: Mesh, basis: Basis) -> float:
	var default := 1.0 / default_texel_size()
	var hint := mesh.lightmap_size_hint
	if hint.x <= 0 or hint.y <= 0:
		return default
	var own := sqrt(hint.x * hint.y) / span_of(mesh)
	var scale := basis.get_scale().abs()
	var stretch := sqrt((scale.x * scale.y + scale.y * scale.z + scale.z * scale.x) / 3.0)
	return maxf(own / stretch, minf(own, default))


## Returns a copy of a mesh with UV2 and no materials, or null if Godot cannot unwrap it.
func unwrapped(mesh: Mesh, basis: Basis) -> ArrayMesh:
	var source := mesh as ArrayMesh
	if source and source.get_blend_shape_count():
		return null
	var surfaces: Array[Array] = []
	var vertex_count := 0
	for surface in mesh.get_surface_count():
		surfaces.append(mesh.surface_get_arrays(surface))
		if source and source.surface_get_format(surface) & CUSTOM_CHANNELS:
			return null
		vertex_count += len(surfaces[surface][Mesh.ARRAY_VERTEX])
		if not Gltf.has_triangles(mesh, surface) or not surfaces[surface][Mesh.ARRAY_NORMAL]:
			return null
	var key := Workspace.digest(var_to_bytes([surfaces, scale_class(basis), default_texel_size()]))
	var make := _unwrap.bind(surfaces, scale_class(basis), default_texel_size())
	if _made_before.has(key):
		_made[key] = _made_before[key]
	elif not _made.has(key):
		_made[key] = make.call() if vertex_count < FEW_VERTICES else await _task.in_background(make)
	return _made[key]


## Instances share one unwrapped copy if their scales round to the same powers of two.
static func scale_class(basis: Basis) -> Vector3:
	var scale := basis.get_scale().abs()
	for axis in 3:
		scale[axis] = 2.0 ** roundf(log(scale[axis]) / log(2.0))
	return scale


## Returns the surfaces of several meshes as one mesh. `groups` has a list for each surface of the
## result, of the mesh, surface index and transform of each of its parts.
func merged(groups: Array) -> ArrayMesh:
	var result := ArrayMesh.new()
	for parts: Array in groups:
		var builder := SurfaceTool.new()
		for part: Array in parts:
			var mesh: Mesh = part[0]
			var surface: int = part[1]
			var transform: Transform3D = part[2]
			builder.append_from(_with_indices(mesh, surface), 0, transform)
			await _task.share_thread()
		builder.commit(result)
	return result


## Returns one surface as a mesh. Merged with others, a surface without indices would vanish.
func _with_indices(mesh: Mesh, surface: int) -> ArrayMesh:
	if not _indexed.has([mesh, surface]):
		var builder := SurfaceTool.new()
		builder.create_from(mesh, surface)
		builder.index()
		_indexed[[mesh, surface]] = builder.commit()
	return _indexed[[mesh, surface]]


func _unwrap(surfaces: Array[Array], scale: Vector3, texel: float) -> ArrayMesh:
	var copy := ArrayMesh.new()
	for arrays in surfaces:
		copy.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	var error := copy.lightmap_unwrap(Transform3D(Basis.from_scale(scale)), texel)
	return copy if error == OK and copy.get_surface_count() == surfaces.size() else null


## Estimates twice a surface's area, and twice that of its UV2.
func _areas_of(arrays: Array) -> Vector2:
	var points: PackedVector3Array = arrays[Mesh.ARRAY_VERTEX]
	var uvs: PackedVector2Array = arrays[Mesh.ARRAY_TEX_UV2]
	var indices := Gltf.indices_of(arrays)
	var step := ceili(indices.size() / (3.0 * SAMPLED_TRIANGLES))
	var areas := Vector2.ZERO
	for first in range(0, indices.size() - 2, 3 * step):
		var a := indices[first]
		var b := indices[first + 1]
		var c := indices[first + 2]
		areas.x += (points[b] - points[a]).cross(points[c] - points[a]).length()
		areas.y += absf((uvs[b] - uvs[a]).cross(uvs[c] - uvs[a]))
	return areas * step
