@tool
extends RefCounted
## Turns Godot's materials into glTF's, with what a bake reads: albedo, opacity and emission.

const Images := preload("images.gd")
const Shaders := preload("shaders.gd")
const Task := preload("task.gd")
const Units := preload("units.gd")
const Workspace := preload("workspace.gd")

## Bounced light shows no finer detail than these sides give. A script loops over the second kind.
const LONGEST_SIDE := 1024
const LONGEST_COMPUTED_SIDE := 256
const REPEAT := 10497
const CLAMP_TO_EDGE := 33071

## These become the glTF file's lists of the same names.
var materials: Array[Dictionary] = []
var textures: Array[Dictionary] = []
var images: Array[Dictionary] = []
var samplers: Array[Dictionary] = [
	{"wrapS": REPEAT, "wrapT": REPEAT}, {"wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE}
]

var _task: Task
var _workspace: Workspace
var _indices: Dictionary[Material, int] = {}
var _albedo_images: Dictionary[Texture2D, int] = {}


func _init(task: Task, workspace: Workspace) -> void:
	_task = task
	_workspace = workspace


## Returns the index of a material, which may be null. `user` names a node that has it.
func index_of(material: Material, user: String) -> int:
	if material is ShaderMaterial:
		_task.warn(
			"without a renderer or UV2, shaders count as their `albedo` uniform or as grey", user
		)
	if not _indices.has(material):
		var base := material as BaseMaterial3D
		var entry := await _entry_of(
			base if base else Shaders.guessed(material as ShaderMaterial), user
		)
		entry["name"] = material.resource_name if material and material.resource_name else user
		_indices[material] = materials.size()
		materials.append(entry)
	return _indices[material]


func _entry_of(material: BaseMaterial3D, user: String) -> Dictionary:
	var colour := material.albedo_color.srgb_to_linear()
	var surface := {"metallicFactor": 0}
	var texture := material.albedo_texture
	if texture and not _albedo_images.has(texture) and not material.uv1_triplanar:
		_albedo_images[texture] = await _add_albedo(texture, user)
	if texture and material.uv1_triplanar:
		colour *= _mean_of(texture)
	elif texture and _albedo_images[texture] >= 0:
		surface["baseColorTexture"] = _reference(_albedo_images[texture], material)
	var entry := {"pbrMetallicRoughness": surface, "extensions": {}}
	entry["doubleSided"] = material.cull_mode == BaseMaterial3D.CULL_DISABLED
	if material.blend_mode in [BaseMaterial3D.BLEND_MODE_ADD, BaseMaterial3D.BLEND_MODE_SUB]:
		colour.a = 0.0
		entry["alphaMode"] = "BLEND"
	elif material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
		entry.merge({"alphaMode": "MASK", "alphaCutoff": material.alpha_scissor_threshold})
	elif material.transparency != BaseMaterial3D.TRANSPARENCY_DISABLED:
		entry["alphaMode"] = "BLEND"
	colour = colour.clamp()
	surface["baseColorFactor"] = [colour.r, colour.g, colour.b, colour.a]
	if material.shading_mode == BaseMaterial3D.SHADING_MODE_UNSHADED:
		entry["extensions"]["KHR_materials_unlit"] = {}
	elif material.emission_enabled:
		await _add_emission(material, entry)
	return entry


func _mean_of(texture: Texture2D) -> Color:
	var image := Images.of_texture(texture, LONGEST_COMPUTED_SIDE)
	return Images.mean(image) if image else Color.WHITE


## Returns the index of the image, or -1.
func _add_albedo(texture: Texture2D, user: String) -> int:
	var image := Images.of_texture(texture, LONGEST_SIDE)
	if not image:
		_task.warn("textures that cannot be read count as white", user)
		return -1
	if image.get_format() != Image.FORMAT_RGBA8:
		var same := func(pixel: Color) -> Color: return pixel
		image = await _task.in_background(Images.mapped.bind(image, same))
	return await _add_image(image)


func _add_image(image: Image) -> int:
	var png: PackedByteArray = await _task.in_background(image.save_png_to_buffer)
	images.append({"uri": _workspace.add_unnamed("png", png)})
	return images.size() - 1


func _reference(image: int, material: BaseMaterial3D) -> Dictionary:
	textures.append({"source": image, "sampler": 0 if material.texture_repeat else 1})
	var placing := {
		"offset": [material.uv1_offset.x, material.uv1_offset.y],
		"scale": [material.uv1_scale.x, material.uv1_scale.y],
	}
	return {"index": textures.size() - 1, "extensions": {"KHR_texture_transform": placing}}


## Godot adds the colour to the texture or multiplies the two, and a missing texture is black.
func _add_emission(material: BaseMaterial3D, entry: Dictionary) -> void:
	var colour := material.emission.srgb_to_linear()
	var adds := material.emission_operator == BaseMaterial3D.EMISSION_OP_ADD
	var image := Images.of_texture(material.emission_texture, LONGEST_COMPUTED_SIDE)
	if image and not material.uv1_triplanar and not material.emission_on_uv2:
		var peak: float = await _task.in_background(Images.brightest.bind(image))
		var added := colour if adds else Color.BLACK
		peak = maxf(peak + maxf(added.r, maxf(added.g, added.b)), 1e-9)
		var fit := func(pixel: Color) -> Color: return Color((pixel + added) / peak, 1.0)
		image = await _task.in_background(Images.mapped.bind(image, fit))
		entry["emissiveTexture"] = _reference(await _add_image(image), material)
		colour = (Color.WHITE if adds else colour) * peak
	else:
		var texel := Images.mean(image) if image else Color.BLACK
		colour = colour + texel if adds else colour * texel
	var brightest := maxf(maxf(colour.r, colour.g), maxf(colour.b, 1e-9))
	var nits := maxf(material.emission_energy_multiplier, 0.0) * brightest
	nits *= material.emission_intensity if Units.are_physical() else 1.0
	entry["emissiveFactor"] = Units.rgb(colour / brightest)
	entry["extensions"]["KHR_materials_emissive_strength"] = {"emissiveStrength": nits}
