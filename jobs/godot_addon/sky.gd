@tool
extends RefCounted
## Turns the light that surrounds a LightmapGI into a job's `environment`. Godot has no renderer
## when it is headless, so procedural and panorama skies are worked out here.

const Images := preload("images.gd")
const Task := preload("task.gd")
const Units := preload("units.gd")
const Workspace := preload("workspace.gd")

const SIZE := Vector2i(512, 256)
## A procedural sky shows the first so many suns.
const MOST_SUNS := 4

var _exposure: float
## The light that is the same from all sides, in nits.
var _ambient := Color.BLACK
var _sky: Sky
var _sky_factor := 1.0
var _bake_to_sky: Basis
var _sun_bases: Array[Basis] = []
var _sun_colours: Array[Color] = []


## `environment` is the scene's, or null.
func _init(lightmap: LightmapGI, environment: Environment, exposure: float) -> void:
	_exposure = exposure
	_bake_to_sky = lightmap.global_basis
	match lightmap.environment_mode:
		LightmapGI.ENVIRONMENT_MODE_SCENE:
			_read_environment(environment if environment else Environment.new())
		LightmapGI.ENVIRONMENT_MODE_CUSTOM_SKY:
			_sky = lightmap.environment_custom_sky
			_sky_factor = lightmap.environment_custom_energy
		LightmapGI.ENVIRONMENT_MODE_CUSTOM_COLOR:
			_ambient = lightmap.environment_custom_color * lightmap.environment_custom_energy


## Notes a sun that the sky shows.
func add_sun(sun: DirectionalLight3D) -> void:
	if sun.is_visible_in_tree() and sun.sky_mode != DirectionalLight3D.SKY_MODE_LIGHT_ONLY:
		var energy := Units.intensity_of(sun) if Units.are_physical() else sun.light_energy
		_sun_bases.append(sun.global_basis.orthonormalized())
		_sun_colours.append(Units.colour_of(sun) * energy * _exposure)


## Returns the job's `environment`.
func write(task: Task, workspace: Workspace) -> Array[Dictionary]:
	var skies: Array[Dictionary] = [{"color": Units.rgb(_ambient)}]
	if not _sky or not _sky.sky_material or _sky_factor <= 0:
		return skies
	var radiance := await _radiance_function(task)
	if radiance.is_valid():
		var image: Image = await task.in_background(_panorama.bind(radiance))
		var file := workspace.add("sky.exr", image.save_exr_to_buffer())
		skies.append({"image": file, "intensity": _sky_factor})
	return skies


## Godot does not apply the camera's exposure to an ambient colour, so it is divided out here. Where
## ambient light is disabled, the background is baked, as Godot's own baker does.
func _read_environment(environment: Environment) -> void:
	var source := environment.ambient_light_source
	var mode := environment.background_mode
	var colour := (
		environment.ambient_light_color.srgb_to_linear() * environment.ambient_light_energy
	)
	if source == Environment.AMBIENT_SOURCE_COLOR:
		_ambient = colour / _exposure
	elif source == Environment.AMBIENT_SOURCE_SKY or mode == Environment.BG_SKY:
		var share := environment.ambient_light_sky_contribution
		share = 1.0 if source == Environment.AMBIENT_SOURCE_DISABLED else share
		_ambient = colour * (1.0 - share) / _exposure
		_sky = environment.sky
		_sky_factor = share * environment.background_energy_multiplier
		_sky_factor *= environment.background_intensity if Units.are_physical() else 1.0
		_bake_to_sky = Basis.from_euler(environment.sky_rotation).inverse() * _bake_to_sky
	elif mode == Environment.BG_COLOR or mode == Environment.BG_CLEAR_COLOR:
		colour = ProjectSettings.get_setting("rendering/environment/defaults/default_clear_color")
		colour = environment.background_color if mode == Environment.BG_COLOR else colour
		_ambient = colour.srgb_to_linear() * environment.background_energy_multiplier / _exposure


## Returns a function from a direction in the sky's own frame to its colour.
func _radiance_function(task: Task) -> Callable:
	if _sky.sky_material is ProceduralSkyMaterial:
		var material: ProceduralSkyMaterial = _sky.sky_material.duplicate()
		return _procedural.bind(material, Images.of_texture(material.sky_cover, SIZE.x))
	var image: Image
	if _sky.sky_material is PanoramaSkyMaterial:
		var material := _sky.sky_material as PanoramaSkyMaterial
		if not material.panorama:
			return Callable()
		image = Images.of_texture(material.panorama, SIZE.x)
		_sky_factor *= material.energy_multiplier
	elif DisplayServer.get_name() != "headless":
		image = await _drawn_by_renderer(task)
	if not image:
		task.fail(
			"Only Godot's renderer can draw this sky. Run Godot with a display, not --headless."
		)
		return Callable()
	return func(direction: Vector3) -> Color: return Images.towards(image, direction)


func _panorama(radiance: Callable) -> Image:
	var image := Image.create_empty(SIZE.x, SIZE.y, false, Image.FORMAT_RGBF)
	for y in SIZE.y:
		var polar := PI * (y + 0.5) / SIZE.y
		for x in SIZE.x:
			var across := Vector2.from_angle(TAU * (x + 0.5) / SIZE.x - PI) * sin(polar)
			var direction := _bake_to_sky * Vector3(across.x, cos(polar), across.y)
			var colour: Color = radiance.call(direction.normalized())
			image.set_pixel(x, y, colour)
	return image


## Godot applies the energy to the sRGB colours.
func _gradient(pole: Color, horizon: Color, energy: float, curve: float, height: float) -> Color:
	var share := (1.0 - height) ** (0.6 / curve)
	return (pole * energy).srgb_to_linear().lerp((horizon * energy).srgb_to_linear(), share)


func _procedural(direction: Vector3, sky: ProceduralSkyMaterial, cover: Image) -> Color:
	var height := minf(absf(direction.y), 1.0)
	if direction.y < 0:
		var ground := _gradient(
			sky.ground_bottom_color,
			sky.ground_horizon_color,
			sky.ground_energy_multiplier,
			sky.ground_curve,
			height
		)
		return ground * sky.energy_multiplier
	var energy := sky.sky_energy_multiplier
	var colour := _gradient(sky.sky_top_color, sky.sky_horizon_color, energy, sky.sky_curve, height)
	var rim := cos(deg_to_rad(sky.sun_angle_max))
	for sun in mini(_sun_bases.size(), MOST_SUNS):
		var nearness := (direction.dot(_sun_bases[sun].z) - rim) / (1.0 - rim)
		if nearness > 0:
			colour = colour.lerp(
				_sun_colours[sun], minf(nearness, 1.0) ** (1.6 / sky.sun_curve ** 1.4)
			)
	if cover:
		var cloud := Images.towards(cover, direction) * sky.sky_cover_modulate.srgb_to_linear()
		colour += cloud * cloud.a * energy
	return colour * sky.energy_multiplier


## A sky has its radiance only once it has been drawn, so it is given a small world of its own.
func _drawn_by_renderer(task: Task) -> Image:
	var environment := Environment.new()
	environment.background_mode = Environment.BG_SKY
	environment.background_intensity = 1.0
	environment.sky = Sky.new()
	environment.sky.sky_material = _sky.sky_material
	environment.sky.process_mode = Sky.PROCESS_MODE_QUALITY
	var viewport := SubViewport.new()
	viewport.size = Vector2i(8, 8)
	viewport.world_3d = World3D.new()
	viewport.world_3d.environment = environment
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	viewport.add_child(Camera3D.new())
	for index in _sun_bases.size():
		var sun := DirectionalLight3D.new()
		var colour := _sun_colours[index]
		sun.basis = _sun_bases[index]
		sun.light_energy = max(colour.r, colour.g, colour.b, 1e-9)
		sun.light_color = (colour / sun.light_energy).linear_to_srgb()
		sun.set_param(Light3D.PARAM_INTENSITY, 1.0)
		viewport.add_child(sun)
	EditorInterface.get_base_control().add_child(viewport)
	await task.next_frame()
	RenderingServer.force_draw(false)
	# The renderer samples the corners of the pixels, which matters less in a larger image.
	var image := RenderingServer.sky_bake_panorama(environment.sky.get_rid(), 1.0, false, 4 * SIZE)
	viewport.queue_free()
	if image:
		image.shrink_x2()
		image.shrink_x2()
		image.flip_x()  # The renderer's panorama runs the other way round than a panorama sky's.
	return image
