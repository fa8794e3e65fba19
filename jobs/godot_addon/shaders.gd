@tool
extends RefCounted
## Finds plain materials that stand for ShaderMaterials in a bake.

## The side of the images that hold what a shader gives over one mesh.
const DRAWN_SIZE := Vector2i(128, 128)
## What Godot draws where there is no material.
const DEFAULT_ALBEDO := 0.6
## The names of the uniforms from which a shader's colour is guessed.
const ALBEDO_UNIFORMS: Array[String] = ["albedo", "albedo_color", "base_color", "color"]
const TEXTURE_UNIFORMS: Array[String] = ["texture_albedo", "albedo_texture"]


## Has Godot's renderer draw a mesh's albedo and emission over its UV2, as its own baker does.
## Returns a material with those textures, or null if there is no renderer.
static func drawn(mesh: Mesh, materials: Array[Material]) -> StandardMaterial3D:
	if DisplayServer.get_name() == "headless":
		return null
	var overrides: Array[RID] = []
	for material in materials:
		overrides.append(material.get_rid() if material else RID())
	var images := RenderingServer.bake_render_uv2(mesh.get_rid(), overrides, DRAWN_SIZE)
	if not images:
		return null
	var plain := StandardMaterial3D.new()
	var albedo := images[RenderingServer.BAKE_CHANNEL_ALBEDO_ALPHA]
	var emission := images[RenderingServer.BAKE_CHANNEL_EMISSION]
	albedo.fix_alpha_edges()
	albedo.convert(Image.FORMAT_RGBAF)  # It is linear, whereas 8 bits would count as sRGB.
	plain.albedo_texture = ImageTexture.create_from_image(albedo)
	plain.emission_enabled = emission.get_data().count(0) < emission.get_data_size()
	plain.emission_texture = ImageTexture.create_from_image(emission)
	return plain


## Returns a copy of a drawn material, with the sides and transparency of one of its shaders.
static func with_modes(plain: StandardMaterial3D, material: ShaderMaterial) -> StandardMaterial3D:
	var copy: StandardMaterial3D = plain.duplicate()
	var code := material.shader.code if material.shader else ""
	if "cull_disabled" in code:
		copy.cull_mode = BaseMaterial3D.CULL_DISABLED
	elif "cull_front" in code:
		copy.cull_mode = BaseMaterial3D.CULL_FRONT
	if "ALPHA" in code or "discard" in code:
		copy.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	if "blend_add" in code:
		copy.blend_mode = BaseMaterial3D.BLEND_MODE_ADD
	return copy


## Returns an opaque material with the colour of a shader's uniforms. For null it is Godot's grey.
static func guessed(material: ShaderMaterial) -> StandardMaterial3D:
	var guess := StandardMaterial3D.new()
	guess.albedo_color = Color(DEFAULT_ALBEDO, DEFAULT_ALBEDO, DEFAULT_ALBEDO).linear_to_srgb()
	if not material:
		return guess
	for uniform in TEXTURE_UNIFORMS:
		if material.get_shader_parameter(uniform) is Texture2D:
			guess.albedo_texture = material.get_shader_parameter(uniform)
			guess.albedo_color = Color.WHITE
	for uniform in ALBEDO_UNIFORMS:
		if material.get_shader_parameter(uniform) is Color:
			guess.albedo_color = material.get_shader_parameter(uniform)
			break
	return guess
