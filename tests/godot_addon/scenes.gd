extends SceneTree
## Builds the scenes that the command line names, and saves each as res://NAME.tscn. They are matte,
## and made for the camera of the tests in tests/engines.

var _scene: Node3D
var _lightmap: LightmapGI
var _world: WorldEnvironment


func _initialize() -> void:
	for name in OS.get_cmdline_user_args():
		_scene = Node3D.new()
		_scene.name = "Level"
		_world = _add(WorldEnvironment.new(), "World")
		_world.environment = Environment.new()
		_world.environment.background_mode = Environment.BG_COLOR
		_lightmap = _add(LightmapGI.new(), "LightmapGI")
		_lightmap.quality = LightmapGI.BAKE_QUALITY_LOW
		call(name)
		_save(_scene, "res://%s.tscn" % name)
	quit()


## Every kind of geometry and of light, with direct light alone.
func yard() -> void:
	_lightmap.bounces = 0
	_lightmap.texel_scale = 5.0
	_place(_lightmap, Vector3(1, 2, 3), Vector3(0.2, 1.0, 0.0))
	_add_floor(Color(0.8, 0.8, 0.8))
	_add_csg()
	_add_grid()
	_add_multimesh()
	var crate := _add_mesh(BoxMesh.new(), "Crate [1]", Vector3(0.2, 0.3, 1.0))
	crate.scale = Vector3(0.8, 0.6, 0.5)
	crate.set_surface_override_material(0, _paint(Color(0.9, 0.7, 0.3)))
	crate.layers = 2
	_add_prefab()
	var sun := _add_light(DirectionalLight3D.new(), "Sun", Vector3.ZERO, Vector3(-1.0, 0.6, 0))
	sun.light_energy = 0.5
	sun.light_cull_mask = 1
	sun.set(&"directional_shadow_max_distance", 20.0)
	for decay: float in [1.0, 2.0]:
		var omni := _add_light(
			OmniLight3D.new(), "Omni [%d]" % decay, Vector3(3 * decay - 4.5, 1.6, 1.5)
		)
		omni.light_color = Color(1.0, 0.6, 0.3) if decay == 1 else Color(0.3, 0.6, 1.0)
		omni.set_param(Light3D.PARAM_RANGE, 4.0)
		omni.set_param(Light3D.PARAM_ATTENUATION, decay)
		_brighten(omni)
	var spot := _add_light(SpotLight3D.new(), "Spot", Vector3(1, 2.5, -1.5), Vector3(-1.3, 0, 0))
	spot.light_energy = 3.0
	spot.set_param(Light3D.PARAM_SPOT_ANGLE, 35.0)
	spot.set_param(Light3D.PARAM_SPOT_ATTENUATION, 2.0)
	_brighten(spot)
	var slide := _add_light(SpotLight3D.new(), "Slide", Vector3(-2, 3, -2), Vector3(-1.4, 0.4, 0))
	slide.light_energy = 4.0
	slide.light_projector = _gradient(Color.RED, Color.GREEN)
	_brighten(slide)


## A closed grey room of 3 m with five Dynamic lamps, which is more than a shadowmask could hold.
func room() -> void:
	_lightmap.bounces = 16
	_lightmap.quality = LightmapGI.BAKE_QUALITY_MEDIUM
	var walls := _box(Vector3(3, 3, 3), Color(0.5, 0.5, 0.5).linear_to_srgb())
	walls.material.set(&"cull_mode", BaseMaterial3D.CULL_FRONT)
	_add_mesh(walls, "Room", Vector3(0, 0.3, 0))
	for index in 5:
		var lamp := _add_light(OmniLight3D.new(), "Lamp", Vector3(0, 0.3, 0))
		lamp.light_bake_mode = Light3D.BAKE_DYNAMIC
		lamp.shadow_enabled = false
		lamp.light_energy = 0.2
		lamp.set_param(Light3D.PARAM_RANGE, 100.0)
		lamp.set_param(Light3D.PARAM_ATTENUATION, 2.0)


## A closed room whose walls glow by a colour and a texture together.
func furnace() -> void:
	room()
	_lightmap.quality = LightmapGI.BAKE_QUALITY_HIGH
	for lamp in _scene.find_children("*", "Light3D"):
		lamp.free()
	var paint: StandardMaterial3D = (_scene.get_node("Room") as MeshInstance3D).get_active_material(
		0
	)
	paint.albedo_texture = _gradient(Color(1, 1, 0), Color(1, 1, 0))
	paint.emission_enabled = true
	paint.emission = Color(0.25, 0, 0).linear_to_srgb()
	var strip := Image.create_empty(512, 1, false, Image.FORMAT_RGB8)
	strip.fill(Color(0, 1, 1))
	paint.emission_texture = ImageTexture.create_from_image(strip)
	paint.emission_energy_multiplier = 2.0
	# Vertex colours keep a MultiMesh from being merged, so the probes must light it.
	var tuft: MultiMeshInstance3D = _add(MultiMeshInstance3D.new(), "Tuft")
	tuft.multimesh = MultiMesh.new()
	tuft.multimesh.transform_format = MultiMesh.TRANSFORM_3D
	tuft.multimesh.mesh = _box(Vector3(0.2, 0.2, 0.2), Color.WHITE)
	tuft.multimesh.mesh.surface_get_material(0).set(&"vertex_color_use_as_albedo", true)
	tuft.multimesh.instance_count = 1
	tuft.multimesh.buffer = [1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, -1]


## The furnace's colours from a shader, in a room that is smaller to bake.
func shader_furnace() -> void:
	_lightmap.bounces = 16
	var walls := _box(Vector3.ONE, Color.WHITE)
	var material := ShaderMaterial.new()
	material.shader = Shader.new()
	material.shader.code = """shader_type spatial;
		void fragment() { ALBEDO = vec3(0.5, 0.5, 0.0); EMISSION = vec3(0.5, 2.0, 2.0); }"""
	walls.flip_faces = true
	_add_mesh(walls, "Room", Vector3.ZERO).material_override = material


## A black crate under a Dynamic sun and a Static lamp. The scene has no LightmapGI.
func noon() -> void:
	_lightmap.free()
	_add_floor(Color(0.2, 0.2, 0.2))
	_add_mesh(_box(Vector3.ONE, Color.BLACK), "Crate", Vector3(-1.5, 0.5, 0))
	var sun := _add_light(DirectionalLight3D.new(), "Sun", Vector3.ZERO, Vector3(-0.6, -PI / 2, 0))
	sun.light_bake_mode = Light3D.BAKE_DYNAMIC
	_add_light(OmniLight3D.new(), "Lamp", Vector3(1, 2.5, 2.5))
	_add_light(OmniLight3D.new(), "Darkness", Vector3(0, -9, 0)).light_negative = true


func voxels() -> void:
	_add(VoxelGI.new(), "Voxels").set(&"data", VoxelGIData.new())


func procedural_sky() -> void:
	var material := ProceduralSkyMaterial.new()
	material.sky_energy_multiplier = 1.5
	material.ground_energy_multiplier = 1.5
	material.ground_curve = 0.5
	material.sun_curve = 0.6
	_add_sky(material)


func panorama_sky() -> void:
	var material := PanoramaSkyMaterial.new()
	material.panorama = _gradient(Color(1, 0.2, 0.3), Color(0.3, 0.9, 1))
	material.energy_multiplier = 3.0
	_add_sky(material)


func physical_sky() -> void:
	_add_sky(PhysicalSkyMaterial.new())


## The sky is turned so that the camera, which looks down, sees its horizon.
func _add_sky(material: Material) -> void:
	_world.environment.background_mode = Environment.BG_SKY
	_world.environment.background_energy_multiplier = 0.5
	_world.environment.sky = Sky.new()
	_world.environment.sky.sky_material = material
	_world.environment.sky_rotation = Vector3(-0.8, 0.3, 0.2)
	var sun := _add_light(DirectionalLight3D.new(), "Sun", Vector3.ZERO, Vector3(-0.7, -2.6, 0))
	sun.set(&"sky_mode", DirectionalLight3D.SKY_MODE_SKY_ONLY)
	_add_mesh(BoxMesh.new(), "Out of sight", Vector3(0, 10, 0))


func _save(scene: Node, path: String) -> void:
	var packed := PackedScene.new()
	packed.pack(scene)
	ResourceSaver.save(packed, path)
	scene.free()


func _add(node: Node, name: String, parent: Node = _scene) -> Node:
	node.name = name
	parent.add_child(node, true)
	node.owner = _scene
	return node


func _place(node: Node3D, position: Vector3, angles := Vector3.ZERO) -> void:
	node.transform = Transform3D(Basis.from_euler(angles), position)


func _paint(colour: Color) -> StandardMaterial3D:
	var material := StandardMaterial3D.new()
	material.albedo_color = colour
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	material.metallic_specular = 0.0
	return material


func _gradient(from: Color, to: Color) -> Texture2D:
	var image := Image.create_empty(64, 32, false, Image.FORMAT_RGB8)
	for y in 32:
		for x in 64:
			var share := (0.5 + 0.5 * sin(TAU * x / 64.0)) * (0.5 + y / 64.0)
			image.set_pixel(x, y, from.lerp(to, share))
	return ImageTexture.create_from_image(image)


func _box(size: Vector3, colour: Color) -> BoxMesh:
	var box := BoxMesh.new()
	box.size = size
	box.material = _paint(colour)
	return box


func _add_mesh(mesh: Mesh, name: String, position: Vector3) -> MeshInstance3D:
	var node: MeshInstance3D = _add(MeshInstance3D.new(), name)
	node.mesh = mesh
	node.position = position
	return node


## It has UV2 of its own, and is double-sided as imported meshes often are.
func _add_floor(colour: Color) -> void:
	var plane := PlaneMesh.new()
	plane.size = Vector2(10, 10)
	plane.add_uv2 = true
	var paint := _paint(colour)
	paint.cull_mode = BaseMaterial3D.CULL_DISABLED
	plane.material = paint
	_add_mesh(plane, "Floor", Vector3.ZERO)


func _add_csg() -> void:
	var wall: CSGBox3D = _add(CSGBox3D.new(), "Wall")
	wall.size = Vector3(1.6, 1.2, 0.3)
	wall.position = Vector3(-1.6, 0.6, -0.2)
	wall.material = _paint(Color(0.9, 0.5, 0.4))
	wall.use_collision = true
	var door: CSGBox3D = _add(CSGBox3D.new(), "Door", wall)
	door.size = Vector3(0.6, 1.2, 1)
	door.position.y = -0.3
	door.operation = CSGShape3D.OPERATION_SUBTRACTION
	door.material = _paint(Color.WHITE)


func _add_grid() -> void:
	var grid: GridMap = _add(GridMap.new(), "Grid")
	grid.cell_size = Vector3(0.7, 0.5, 0.7)
	grid.mesh_library = MeshLibrary.new()
	var box := _box(Vector3(0.6, 0.3, 0.6), Color(0.5, 0.8, 0.5))
	var without_indices := SurfaceTool.new()
	without_indices.create_from(box, 0)
	without_indices.deindex()
	for item in 2:
		grid.mesh_library.create_item(item)
		grid.mesh_library.set_item_mesh(item, without_indices.commit() if item else box as Mesh)
		grid.mesh_library.set_item_mesh_transform(item, Transform3D(Basis(), Vector3(0, -0.1, 0)))
	for cell: Vector3i in [Vector3i(2, 0, -1), Vector3i(2, 0, 0), Vector3i(1, 0, -1)]:
		grid.set_cell_item(cell, cell.x % 2)


func _add_multimesh() -> void:
	var posts: MultiMeshInstance3D = _add(MultiMeshInstance3D.new(), "Posts")
	posts.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	posts.multimesh = MultiMesh.new()
	posts.multimesh.transform_format = MultiMesh.TRANSFORM_3D
	posts.multimesh.mesh = _box(Vector3(0.4, 0.8, 0.4), Color(0.6, 0.6, 0.9))
	posts.multimesh.instance_count = 3
	var buffer := PackedFloat32Array()
	for x in 3:
		buffer.append_array([0.8, 0, 0.6, x - 1.0, 0, 1, 0, 0.4, -0.6, 0, 0.8, -2.0])
	posts.multimesh.buffer = buffer


## An instance of another scene, whose nodes this scene cannot change.
func _add_prefab() -> void:
	var prefab := Node3D.new()
	var ball := MeshInstance3D.new()
	prefab.name = "Prefab"
	ball.name = "Ball"
	ball.mesh = SphereMesh.new()
	ball.material_override = _paint(Color.WHITE)
	prefab.add_child(ball)
	ball.owner = prefab
	_save(prefab, "res://prefab.tscn")
	var packed: PackedScene = load("res://prefab.tscn")
	var instance: Node3D = _add(packed.instantiate(), "Prefab")
	instance.position = Vector3(-1.2, 0.5, 1.6)


func _add_light(light: Light3D, name: String, position: Vector3, angles := Vector3.ZERO) -> Light3D:
	_place(light, position, angles)
	light.light_bake_mode = Light3D.BAKE_STATIC
	light.light_specular = 0.0
	light.shadow_enabled = true
	return _add(light, name)


## With physical units, gives a lamp lumens that show beside the sun, and the scene a camera.
func _brighten(lamp: Light3D) -> void:
	if ProjectSettings.get_setting("rendering/lights_and_shadows/use_physical_light_units"):
		lamp.light_intensity_lumens = 1e6 if lamp is OmniLight3D else 2e5
		lamp.light_temperature = 4000.0
		_world.camera_attributes = CameraAttributesPhysical.new()
		_world.camera_attributes.exposure_sensitivity = 200.0
