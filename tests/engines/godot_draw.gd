extends SceneTree
## Draws the shots in a project's shots.json, as a game would that had only loaded an export.
##
## A shot has the `level` to load, a `width` and `height`, and the `file` to write. A .floats file
## gets linear RGB, and a .png the picture as a player sees it. These are optional:
##   camera: a `position`, `target` and `fov`, in place of the scene's own camera.
##   props: for each white matte ball, its `radius` and the `path` along which it is moved.
##   turn: an angle about Y by which the level, the camera and the props are all turned.
##   frames: how many to wait for, where reflection probes have to be drawn first.
##   sun_shadow_distance: how far suns cast shadows before the shadowmask takes over.
##   hide: a class, whose nodes are hidden.


func _initialize() -> void:
	_draw_all.call_deferred()


func _draw_all() -> void:
	var shots: Array = JSON.parse_string(FileAccess.get_file_as_string("res://shots.json"))
	for shot: Dictionary in shots:
		await _draw(shot)
	quit()


func _vector_of(numbers: Variant) -> Vector3:
	var list: Array = numbers
	var floats := PackedFloat32Array(list)
	return Vector3(floats[0], floats[1], floats[2])


func _add_camera(stage: Node3D, settings: Dictionary) -> void:
	var camera := Camera3D.new()
	var eye := _vector_of(settings["position"])
	camera.transform = Transform3D(Basis.looking_at(_vector_of(settings["target"]) - eye), eye)
	camera.fov = settings["fov"]
	stage.add_child(camera)
	camera.make_current()


func _move_prop(stage: Node3D, settings: Dictionary) -> void:
	var paint := StandardMaterial3D.new()
	paint.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	paint.metallic_specular = 0.0
	var ball := SphereMesh.new()
	ball.radius = settings["radius"]
	ball.height = 2.0 * ball.radius
	ball.material = paint
	var prop := MeshInstance3D.new()
	prop.mesh = ball
	prop.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
	prop.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	stage.add_child(prop)
	for place: Array in settings["path"]:
		prop.position = _vector_of(place)
		await RenderingServer.frame_post_draw


func _create_viewport(shot: Dictionary, is_linear: bool) -> SubViewport:
	var viewport := SubViewport.new()
	viewport.size.x = shot["width"]
	viewport.size.y = shot["height"]
	viewport.own_world_3d = true
	viewport.use_hdr_2d = is_linear
	viewport.positional_shadow_atlas_size = 4096
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.add_child(viewport)
	return viewport


func _draw(shot: Dictionary) -> void:
	var file: String = shot["file"]
	var is_linear := file.ends_with(".floats")
	var viewport := _create_viewport(shot, is_linear)
	var stage := Node3D.new()
	stage.rotation.y = shot.get("turn", 0.0)
	viewport.add_child(stage)
	var path: String = shot["level"]
	var level: PackedScene = load(path)
	stage.add_child(level.instantiate())
	if is_linear:
		viewport.find_world_3d().environment.tonemap_mode = Environment.TONE_MAPPER_LINEAR
	for sun: DirectionalLight3D in stage.find_children("*", "DirectionalLight3D", true, false):
		sun.directional_shadow_max_distance = shot.get("sun_shadow_distance", 100.0)
	if shot.has("hide"):
		for node: Node3D in stage.find_children("*", str(shot["hide"]), true, false):
			node.hide()
	if shot.has("camera"):
		var camera: Dictionary = shot["camera"]
		_add_camera(stage, camera)
	for prop: Dictionary in shot.get("props", []):
		await _move_prop(stage, prop)
	var frames: int = shot.get("frames", 3)
	for frame in frames:
		await RenderingServer.frame_post_draw
	_save(viewport.get_texture().get_image(), file)
	viewport.free()


func _save(picture: Image, file: String) -> void:
	if file.ends_with(".png"):
		picture.save_png(file)
		return
	picture.convert(Image.FORMAT_RGBF)
	FileAccess.open(file, FileAccess.WRITE).store_buffer(picture.get_data())
