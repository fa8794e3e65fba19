@tool
extends LightmapGI
## Applies a Lightfarm export in Godot 4.6. Put the export's folder in the project, and add its
## lightmaps.tscn to a scene. Set Global Illumination > Mode to Dynamic on whatever moves, and the
## probes light it. The editor add-on reads exports through this script's static functions.

## The width of the textures that hold the probe volume's arrays.
const TABLE_WIDTH := 4096
## Godot squares the window with which glTF fades a lamp out. With this much more range the two are
## within 2% of each other for the first five sixths of the way.
const RANGE_STRETCH := 1.15
## A spot's shadow map is a perspective view, so its cone cannot be a whole hemisphere.
const WIDEST_SPOT := deg_to_rad(80.0)
## A baked lamp is dimmed by this factor, and its highlights are raised by it, so only they show.
const HIGHLIGHTS_ONLY := 1024.0
## Marks a lamp or material that has been adapted, since a scene may be saved with the result.
const ADAPTED := &"lightfarm_adapted"

## Whether to show the bake's sky, where the world has no environment of its own.
@export var add_environment := true
## Whether to add a ReflectionProbe for each room of the bake.
@export var add_reflections := true

var _folder: String
var _probes: Resource
var _volume_tables: Dictionary[StringName, Texture2D] = {}
var _volume_shaders: Dictionary[String, Shader] = {}
var _volume_materials: Dictionary[Material, ShaderMaterial] = {}


func _ready() -> void:
	var script: Script = get_script()
	_folder = script.resource_path.get_base_dir()
	var text := FileAccess.get_file_as_string(_folder.path_join("lightmaps.json"))
	var manifest: Dictionary = JSON.parse_string(text)
	var pages: Array = manifest["lightmaps"]
	var meshes := find_children("*", "MeshInstance3D", true, false)
	var lamps := find_children("*", "Light3D", true, false)
	var bounds := _bounds_of(meshes)
	var data := _lightmap_data(pages)
	if manifest.has("probes"):
		_probes = load(_folder.path_join("probes.tres"))
		data.set("probe_data", probe_data_of(_probes))
	else:
		RenderingServer.lightmap_set_probe_bounds(data.get_rid(), bounds)
	for node: MeshInstance3D in meshes:
		_light_mesh(node, data, pages)
	for lamp: Light3D in lamps:
		_adapt_lamp(lamp, bounds)
	_mask_sun(lamps, data, pages)
	light_data = data
	if manifest["filter"] == "bilinear":
		# Godot's default filter would read the neighbouring charts. The setting is for all lightmaps.
		RenderingServer.lightmaps_set_bicubic_filter(false)
	set_notify_transform(true)
	_place_volume()
	_add_surroundings(manifest, bounds)


func _notification(what: int) -> void:
	if what == NOTIFICATION_TRANSFORM_CHANGED:
		_place_volume()


## The light is read from the export's files each time, so it is not saved with the scene.
func _validate_property(property: Dictionary) -> void:
	if property["name"] in ["light_data", "shadowmask_mode"]:
		property["usage"] &= ~PROPERTY_USAGE_STORAGE


func _extras_of(object: Object, key: String) -> Dictionary:
	var extras: Dictionary = object.get_meta(&"extras", {})
	return extras.get(key, {})


static func _vector_of(numbers: Array) -> Vector3:
	var floats := PackedFloat32Array(numbers)
	return Vector3(floats[0], floats[1], floats[2] if floats.size() > 2 else 0.0)


func _bounds_of(meshes: Array[Node]) -> AABB:
	var bounds := AABB()
	var to_level := global_transform.affine_inverse()
	for node: MeshInstance3D in meshes:
		var box := to_level * node.global_transform * node.get_aabb()
		bounds = bounds.merge(box) if bounds.has_surface() else box
	return bounds.grow(0.01)


static func _size_of(page: Dictionary) -> Vector2i:
	var width: int = page["width"]
	var height: int = page["height"]
	return Vector2i(width, height)


## The layers of a texture are all of one size, so a smaller page fills a corner of its layer.
static func _layer_size(pages: Array) -> Vector2i:
	var size := Vector2i.ONE
	for page: Dictionary in pages:
		size = size.max(_size_of(page))
	return size


## Lists the files of the lightmap texture's layers, in Godot's order.
static func light_files_of(pages: Array) -> Array[String]:
	var files: Array[String] = []
	for page: Dictionary in pages:
		files.append(page["file"])
		if page.has("directional"):
			for axis: int in [1, 2, 0]:
				files.append(page["directional"][axis])
	return files


static func mask_files_of(pages: Array) -> Array[String]:
	var files: Array[String] = []
	for page: Dictionary in pages:
		files.append(page["shadowmask"])
	return files


## Turns the image of a page into a layer of the texture.
static func fit_layer(image: Image, pages: Array, format: Image.Format) -> Image:
	var size := _layer_size(pages)
	image.decompress()
	image.clear_mipmaps()
	image.convert(format)
	image.crop(size.x, size.y)
	return image


## Returns the rectangle in its layer of one of the manifest's instances.
static func rectangle_of(place: Dictionary, pages: Array) -> Rect2:
	var index: int = place["lightmap"]
	var page: Dictionary = pages[index]
	var offset: Array = place["offset"]
	var extent: Array = place["scale"]
	var share := Vector2(_size_of(page)) / Vector2(_layer_size(pages))
	var low := _vector_of(offset)
	var size := _vector_of(extent)
	return Rect2(share * Vector2(low.x, low.y), share * Vector2(size.x, size.y))


func _texture_of(files: Array[String], pages: Array, format: Image.Format) -> TextureLayered:
	var images: Array[Image] = []
	for file in files:
		var texture: Texture2D = load(_folder.path_join(file))
		images.append(fit_layer(texture.get_image(), pages, format))
	var array := Texture2DArray.new()
	array.create_from_images(images)
	return array


func _lightmap_data(pages: Array) -> LightmapGIData:
	var data := LightmapGIData.new()
	var files := light_files_of(pages)
	if not files.is_empty():
		data.lightmap_textures = [_texture_of(files, pages, Image.FORMAT_RGBAH)]
	data.set_uses_spherical_harmonics(files.size() > pages.size())
	data.set("_uses_packed_directional", true)
	return data


## Godot has a shadowmask for one sun, in the red channel. The bake gives that to its first sun.
func _mask_sun(lamps: Array[Node], data: LightmapGIData, pages: Array) -> void:
	for lamp in lamps:
		var extras: Dictionary = lamp.get_meta(&"extras", {})
		if lamp is DirectionalLight3D and extras.get("channel", -1) == 0 and not pages.is_empty():
			data.shadowmask_textures = [_texture_of(mask_files_of(pages), pages, Image.FORMAT_R8)]
			shadowmask_mode = LightmapGIData.SHADOWMASK_MODE_REPLACE


static func _probe_bytes(probes: Resource, key: StringName) -> PackedByteArray:
	return probes.get_meta(key)


## Many points share their harmonics in the file, whereas Godot wants nine for each.
static func probe_data_of(probes: Resource) -> Dictionary:
	var shared := _probe_bytes(probes, &"harmonics").to_color_array()
	var harmonics := PackedColorArray()
	for source in _probe_bytes(probes, &"sources").to_int32_array():
		harmonics.append_array(shared.slice(9 * source, 9 * source + 9))
	return {
		"bounds": probes.get_meta(&"bounds"),
		"points": _probe_bytes(probes, &"points").to_vector3_array(),
		"sh": harmonics,
		"tetrahedra": _probe_bytes(probes, &"tetrahedra").to_int32_array(),
		"bsp": _probe_bytes(probes, &"bsp").to_int32_array(),
		"interior": false,
		"baked_exposure": 1.0,
	}


func _light_mesh(node: MeshInstance3D, data: LightmapGIData, pages: Array) -> void:
	if node.mesh == null or owner != null and node.owner == owner:
		return  # The user has put it here, and it is no part of the bake.
	for surface in node.mesh.get_surface_count():
		_adapt_material(node.mesh.surface_get_material(surface) as BaseMaterial3D)
	var place := _extras_of(node, "lightmap")
	if place.is_empty():
		_light_by_probes(node)
		return
	var index: int = place["lightmap"]
	data.add_user(get_path_to(node), rectangle_of(place, pages), index, -1)


## Godot blends the probes once for a whole object, which does not suit a lawn or a long hedge. So
## the level's own objects get a shader that does it for each pixel, where their materials allow.
## It is given to the renderer directly, and so is never saved with the scene.
func _light_by_probes(node: MeshInstance3D) -> void:
	if _probes == null:
		return
	var per_pixel := _probes.has_meta(&"cells") and node.material_override == null
	for surface in node.mesh.get_surface_count():
		per_pixel = per_pixel and node.get_active_material(surface) is StandardMaterial3D
	if not per_pixel:
		node.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
		return
	for surface in node.mesh.get_surface_count():
		var material := _volume_material(node.get_active_material(surface))
		var instance := node.get_instance()
		RenderingServer.instance_set_surface_override_material(instance, surface, material.get_rid())


func _table_of(key: StringName, format: Image.Format, texel_size: int) -> Texture2D:
	if not _volume_tables.has(key):
		var bytes := _probe_bytes(_probes, key).duplicate()
		var rows := ceili(bytes.size() / float(texel_size * TABLE_WIDTH))
		bytes.resize(rows * texel_size * TABLE_WIDTH)
		var image := Image.create_from_data(TABLE_WIDTH, rows, false, format, bytes)
		_volume_tables[key] = ImageTexture.create_from_image(image)
	return _volume_tables[key]


func _volume_shader(source: BaseMaterial3D) -> Shader:
	var culling: String = ["cull_back", "cull_front", "cull_disabled"][source.cull_mode]
	var blending: String = "blend_add" if source.blend_mode == source.BLEND_MODE_ADD else "blend_mix"
	var filter: String = "linear_mipmap_anisotropic" if source.texture_filter % 2 else "nearest_mipmap"
	var repeat: String = "enable" if source.texture_repeat else "disable"
	var code := "shader_type spatial;\nrender_mode diffuse_lambert, %s, %s;\n" % [culling, blending]
	code += "#define SAMPLING filter_%s, repeat_%s\n" % [filter, repeat]
	code += "#define TABLE_WIDTH %d\n" % TABLE_WIDTH
	if source.transparency != BaseMaterial3D.TRANSPARENCY_DISABLED:
		code += "#define HAS_ALPHA\n"
	if source.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS:
		code += "render_mode depth_prepass_alpha;\n"
	if source.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
		code += "#define HAS_CUTOFF\n"
	if source.normal_enabled:
		code += "#define HAS_NORMAL_MAP\n"
	code += '#include "%s"\n' % _folder.path_join("lightmaps.gdshaderinc")
	if not _volume_shaders.has(code):
		_volume_shaders[code] = Shader.new()
		_volume_shaders[code].code = code
	return _volume_shaders[code]


## Returns a copy of a material that the probe volume lights, or the material if none can be made.
func _volume_material(original: Material) -> Material:
	var source := original as StandardMaterial3D
	if source == null or source.shading_mode == BaseMaterial3D.SHADING_MODE_UNSHADED:
		return original
	if _volume_materials.has(source):
		return _volume_materials[source]
	var material := ShaderMaterial.new()
	material.shader = _volume_shader(source)
	for uniform: Dictionary in material.shader.get_shader_uniform_list():
		var key: String = uniform["name"]
		material.set_shader_parameter(key, source.get(key))
	if not source.emission_enabled:
		material.set_shader_parameter(&"emission_energy_multiplier", 0.0)
	material.set_shader_parameter(&"probe_cells", _table_of(&"cells", Image.FORMAT_RGBA8, 4))
	material.set_shader_parameter(&"probe_harmonics", _table_of(&"harmonics", Image.FORMAT_RGBAF, 16))
	material.render_priority = source.render_priority
	material.next_pass = source.next_pass
	_volume_materials[source] = material
	return material


func _place_volume() -> void:
	for material: ShaderMaterial in _volume_materials.values():
		var bounds: AABB = _probes.get_meta(&"bounds")
		var cube := global_transform * Transform3D(Basis.from_scale(bounds.size), bounds.position)
		material.set_shader_parameter(&"world_to_volume", Projection(cube.affine_inverse()))


## Gives an imported material glTF's diffuse model, and the extensions that Godot's importer drops.
func _adapt_material(material: BaseMaterial3D) -> void:
	if material == null or material.has_meta(ADAPTED):
		return
	material.set_meta(ADAPTED, true)
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	var gltf := _extras_of(material, "gltf")
	var specular: float = gltf.get("specular", 1.0)
	var transmission: float = gltf.get("transmission", 0.0)
	material.metallic_specular *= sqrt(specular)  # Godot squares it.
	if transmission > 0.0:
		_make_glass(material, transmission)


## Glass takes two passes. One tints what is behind it, and the other adds its own light.
func _make_glass(material: BaseMaterial3D, transmission: float) -> void:
	var colour := material.albedo_color.srgb_to_linear()
	var is_blended := material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS
	var tint := StandardMaterial3D.new()
	tint.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	tint.blend_mode = BaseMaterial3D.BLEND_MODE_MUL
	tint.disable_fog = true
	for key: String in [
		"albedo_texture",
		"vertex_color_use_as_albedo",
		"uv1_scale",
		"uv1_offset",
		"texture_filter",
		"texture_repeat",
		"cull_mode"
	]:
		tint.set(key, material.get(key))
	var passed := Color.WHITE.lerp(colour * transmission, colour.a if is_blended else 1.0)
	tint.albedo_color = Color(passed, 1.0).linear_to_srgb()
	material.albedo_color = Color(colour * (1.0 - transmission), colour.a).linear_to_srgb()
	if is_blended:
		material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	material.blend_mode = BaseMaterial3D.BLEND_MODE_ADD
	material.render_priority = 1
	material.next_pass = tint


## Godot's importer takes a lamp's intensity as its energy, which the renderer multiplies by pi.
func _adapt_lamp(lamp: Light3D, bounds: AABB) -> void:
	var gltf := _extras_of(lamp, "gltf")
	if gltf.is_empty() or lamp.has_meta(ADAPTED):
		return
	lamp.set_meta(ADAPTED, true)
	lamp.light_energy /= PI
	lamp.shadow_enabled = true
	var extras: Dictionary = lamp.get_meta(&"extras")
	if extras.get("baked", false):
		lamp.light_energy /= HIGHLIGHTS_ONLY
		lamp.light_specular *= HIGHLIGHTS_ONLY
	if lamp is DirectionalLight3D:
		return
	var level := global_transform * bounds
	var farthest := lamp.global_position.distance_to(level.get_center()) + level.size.length() / 2.0
	var reach: float = gltf.get("range", INF)
	lamp.set_param(Light3D.PARAM_RANGE, minf(RANGE_STRETCH * reach, 4.0 * farthest))
	if lamp is SpotLight3D:
		var cone: Dictionary = gltf.get("spot", {})
		_shape_cone(lamp as SpotLight3D, cone)


## Godot's cones fade by another curve than glTF's. So the cone is made hard, and a projected
## gradient fades it.
func _shape_cone(spot: SpotLight3D, cone: Dictionary) -> void:
	const STEPS := 32
	var inner: float = cone.get("innerConeAngle", 0.0)
	var outer: float = cone.get("outerConeAngle", PI / 4.0)
	var rim := minf(outer, WIDEST_SPOT)
	var offsets := PackedFloat32Array()
	var colours := PackedColorArray()
	for step in STEPS + 1:
		var angle := lerpf(minf(inner, rim), rim, step / float(STEPS))
		var share := clampf((cos(angle) - cos(outer)) / maxf(cos(inner) - cos(outer), 1e-6), 0.0, 1.0)
		offsets.append(tan(angle) / tan(rim))
		colours.append(Color(Color.WHITE * share * share, 1.0).linear_to_srgb())
	var fade := GradientTexture2D.new()
	fade.gradient = Gradient.new()
	fade.gradient.offsets = offsets
	fade.gradient.colors = colours
	fade.width = 256
	fade.height = 256
	fade.fill = GradientTexture2D.FILL_RADIAL
	fade.fill_from = Vector2(0.5, 0.5)
	fade.fill_to = Vector2(1.0, 0.5)
	spot.light_projector = fade
	spot.spot_angle = rad_to_deg(rim)
	spot.spot_angle_attenuation = 0.001


## These nodes have no owner, so they are not saved with the scene.
func _add_surroundings(manifest: Dictionary, bounds: AABB) -> void:
	if add_environment and get_world_3d().environment == null:
		var world := WorldEnvironment.new()
		world.environment = _environment_of(manifest)
		add_child(world, false, INTERNAL_MODE_BACK)
	if add_reflections:
		for room: Dictionary in manifest.get("reflections", []):
			add_child(_reflection_probe(room, bounds), false, INTERNAL_MODE_BACK)
	if Engine.is_editor_hint():
		# The editor adds a preview sun to a scene that has none, which would light the level twice.
		var sun := DirectionalLight3D.new()
		sun.visible = false
		add_child(sun, false, INTERNAL_MODE_BACK)


## The sky's ambient light reaches only what has neither a lightmap nor probes.
func _environment_of(manifest: Dictionary) -> Environment:
	var environment := Environment.new()
	environment.background_mode = Environment.BG_COLOR
	environment.background_color = Color.BLACK
	environment.tonemap_mode = Environment.TONE_MAPPER_AGX
	if manifest.has("sky"):
		var file: String = manifest["sky"]["file"]
		var texture: Texture2D = load(_folder.path_join(file))
		var panorama := PanoramaSkyMaterial.new()
		# A copy, or the editor would see the file used in 3D and import it again with compression.
		panorama.panorama = ImageTexture.create_from_image(texture.get_image())
		environment.background_mode = Environment.BG_SKY
		environment.sky = Sky.new()
		environment.sky.sky_material = panorama
		# Godot's panoramas have -Z at their edges, and the export's have it in the middle.
		environment.sky_rotation = (global_basis.orthonormalized() * Basis(Vector3.UP, PI)).get_euler()
	return environment


## Godot cannot load a picture into a ReflectionProbe, so the probe draws the lit room once.
func _reflection_probe(room: Dictionary, bounds: AABB) -> ReflectionProbe:
	var low: Array = room["low"]
	var high: Array = room["high"]
	var eye: Array = room["position"]
	var box := AABB(_vector_of(low), Vector3.ZERO).expand(_vector_of(high)).grow(0.03)
	var probe := ReflectionProbe.new()
	probe.position = box.get_center()
	probe.size = box.size
	probe.origin_offset = _vector_of(eye) - box.get_center()
	probe.max_distance = bounds.size.length()
	probe.blend_distance = 0.0
	probe.box_projection = true
	probe.enable_shadows = true
	probe.ambient_mode = ReflectionProbe.AMBIENT_DISABLED
	return probe
