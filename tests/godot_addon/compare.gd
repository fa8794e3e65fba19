@tool
extends EditorPlugin
## Bakes res://loggia.glb with Godot's own LightmapGI and with the add-on, and saves both scenes.
## compare.sh runs it.


func _enter_tree() -> void:
	await EditorInterface.get_resource_filesystem().sources_changed
	await get_tree().process_frame
	for baker: String in OS.get_cmdline_user_args():
		_save_scene("res://%s.tscn" % baker)
		EditorInterface.open_scene_from_path("res://%s.tscn" % baker)
		var lightmap := EditorInterface.get_edited_scene_root().get_node("LightmapGI")
		EditorInterface.edit_node(lightmap)
		for frame in 3:
			await get_tree().process_frame
		var start := _clocks()
		_button("Bake Lightmaps" if baker == "godot" else "Bake with Lightfarm").pressed.emit()
		while _button("Bake").disabled:
			await get_tree().process_frame
		var took := _clocks() - start
		print("%s: %.1f s, and %.1f CPU seconds in the editor" % [baker, took.x, took.y])
		EditorInterface.save_scene_as("res://%s.tscn" % baker, false)
	get_tree().quit()


## Returns the seconds of the wall clock, and those that the editor's threads have run for.
func _clocks() -> Vector2:
	var fields := FileAccess.open("/proc/self/stat", FileAccess.READ).get_line().split(" ")
	return Vector2(
		Time.get_ticks_msec() / 1000.0, (fields[13].to_int() + fields[14].to_int()) / 100.0
	)


func _button(text: String) -> Button:
	var controls := EditorInterface.get_base_control()
	if text == "Bake":
		return controls.find_child("Open Viewer", true, false).get_node("../Bake")
	var has_text := func(button: Button) -> bool: return button.text == text
	return controls.find_children("*", "Button", true, false).filter(has_text)[0]


func _save_scene(path: String) -> void:
	var scene := Node3D.new()
	scene.name = "Loggia"
	var file: PackedScene = load("res://loggia.glb")
	var model := file.instantiate(PackedScene.GEN_EDIT_STATE_INSTANCE)
	var world := WorldEnvironment.new()
	world.environment = Environment.new()
	world.environment.background_mode = Environment.BG_SKY
	world.environment.sky = Sky.new()
	world.environment.sky.sky_material = ProceduralSkyMaterial.new()
	var sun := DirectionalLight3D.new()
	sun.basis = Basis.looking_at(Vector3(-0.86, -0.4, -0.2))
	sun.light_bake_mode = Light3D.BAKE_STATIC
	sun.light_energy = 3.0
	var lightmap := LightmapGI.new()
	lightmap.quality = LightmapGI.BAKE_QUALITY_MEDIUM
	lightmap.light_data = LightmapGIData.new()  # With a file for it, Godot asks for no name.
	lightmap.light_data.take_over_path(path.get_basename() + ".lmbake")
	ResourceSaver.save(lightmap.light_data)
	for node: Node in [model, world, sun, lightmap]:
		scene.add_child(node, true)
		node.owner = scene
	# What glows in the loggia is in real units, and would outshine Godot's sun.
	scene.set_editable_instance(model, true)
	for title: String in ["lantern", "flame", "rose window", "fanlight"]:
		(model.find_child(title) as Node3D).hide()
	(model.find_child("flame") as Light3D).light_bake_mode = Light3D.BAKE_DISABLED
	var packed := PackedScene.new()
	packed.pack(scene)
	ResourceSaver.save(packed, path)
	scene.free()
