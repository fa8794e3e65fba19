@tool
extends EditorPlugin
## Uses the add-on's controls as an artist would. The command line names a story and its scene. A
## check that fails prints an error.

const STEM := "res://noon.lightfarm/LightmapGI"

var _scene: Node
var _dock: Node


func _enter_tree() -> void:
	var words := OS.get_cmdline_user_args()
	if words.is_empty() or not has_method(words[0]):
		return
	await EditorInterface.get_resource_filesystem().sources_changed
	await get_tree().process_frame
	EditorInterface.open_scene_from_path("res://%s.tscn" % words[1])
	await get_tree().process_frame
	await get_tree().process_frame
	_scene = EditorInterface.get_edited_scene_root()
	_dock = EditorInterface.get_base_control().find_child("Live Viewer", true, false).get_node(
		"../.."
	)
	await call(words[0])
	EditorInterface.save_scene_as(_scene.scene_file_path, false)
	print("the story has ended")
	get_tree().quit()


func bake() -> void:
	var before := _properties()
	var toolbar := EditorInterface.get_base_control().find_child("BakeWithLightfarm", true, false)
	(toolbar as Button).pressed.emit()
	await _await_end("Baked")
	_check(_properties() == before, "the user's nodes have changed")
	var lightmap: LightmapGI = _scene.get_node("LightmapGI")
	var entries: Array = load("res://yard.lightfarm/LightmapGI_stand_ins.res").get_meta(&"entries")
	_check(lightmap.light_data.get_user_count() == 7, "not all geometry has a lightmap")
	_check(entries.size() == 4, "only the floor and the GridMap should need no stand-in")


## Cancels a long bake while watching it, bakes a short one, and updates that after an edit. The
## test has written the host's programs `slow` and `queued`.
func cancel_and_update() -> void:
	(_control("Host") as LineEdit).text_changed.emit("farm")
	var settings := EditorInterface.get_editor_settings()
	var folder := OS.get_cmdline_user_args()[2]
	settings.set_setting("lightfarm/machine/host_folder", folder.path_join(".farm"))
	settings.set_setting("lightfarm/machine/flags", "--set 'samples=10000000' --set target_error=0")
	(_control("Live Viewer") as CheckBox).button_pressed = true
	(_control("Quality") as OptionButton).item_selected.emit(LightmapGI.BAKE_QUALITY_LOW)
	_press("Bake")
	while _is_running() and (_button("Open Viewer").disabled or not "rays" in _report()):
		await get_tree().process_frame
	await _check_viewer()
	_press("Cancel")
	await _await_end("Stopped")
	var lightmap: LightmapGI = _scene.get_node("LightmapGI")
	_check(not lightmap.light_data, "a stopped bake was applied")

	# The host has every block now, so it starts this bake before its answer arrives.
	settings.set_setting("lightfarm/machine/host_program", folder.path_join(".bin/slow"))
	_press("Bake")
	while _is_running() and not FileAccess.file_exists("res://.bin/asked"):
		await get_tree().process_frame
	_press("Cancel")
	DirAccess.remove_absolute("res://.bin/asked")
	await _await_end("Stopped")
	var on_host := "res://.farm/" + DirAccess.get_directories_at("res://.farm")[0]
	_check(
		FileAccess.get_size(on_host + "/.remote/stop") > 0, "the cancel has not reached the host"
	)

	settings.set_setting("lightfarm/machine/host_program", "lightfarm")
	settings.set_setting("lightfarm/machine/flags", "")
	(_control("Live Viewer") as CheckBox).button_pressed = false
	_press("Bake")
	await _await_end("negative lights are left out: 'Darkness'")
	(_scene.get_node("Crate") as Node3D).position.z += 1.0
	await _check_failure_to_save(lightmap)
	(_scene.get_node("Crate") as Node3D).position.z += 1.0
	settings.set_setting("lightfarm/machine/host_program", folder.path_join(".bin/queued"))
	settings.set_setting("lightfarm/machine/submit_to_queue", true)
	settings.set_setting("lightfarm/machine/flags", "--time 5m")
	await _check_update_beside_a_copy(lightmap)

	(_control("Host") as LineEdit).text_changed.emit("")
	settings.set_setting("lightfarm/machine/program", "no such program")
	_press("Bake")
	await _await_end("no such program")
	_check(lightmap.light_data != null, "a failed bake has removed the last one")

	# The editor is closed during this bake, and must leave no thread or resource behind.
	settings.set_setting("lightfarm/machine/program", "lightfarm")
	settings.set_setting("lightfarm/machine/flags", "--set samples=10000000 --set target_error=0")
	_press("Bake")
	while _is_running() and not "rays" in _report():
		await get_tree().process_frame


## A folder is in the place of the file that is saved last.
func _check_failure_to_save(lightmap: LightmapGI) -> void:
	var before := [lightmap.light_data, _digests()]
	DirAccess.remove_absolute(STEM + "_stand_ins.res")
	DirAccess.make_dir_absolute(STEM + "_stand_ins.res")
	_press("Bake")
	await _await_end("_stand_ins.res cannot be written")
	_check([lightmap.light_data, _digests()] == before, "a failed save has harmed the last bake")
	DirAccess.remove_absolute(STEM + "_stand_ins.res")


## The copy uses the scene's files, as one that was renamed, duplicated or saved anew would.
func _check_update_beside_a_copy(lightmap: LightmapGI) -> void:
	var copy := PackedScene.new()
	copy.pack(_scene)
	ResourceSaver.save(copy, "res://copy.tscn")
	var before := _digests()
	_press("Update")
	await _await_end("Baked")
	_check(_digests() == before, "a bake has replaced another scene's lightmaps")
	_check(lightmap.light_data.resource_path == STEM + "_2.lmbake", "the bake has no new files")


func _digests() -> Array:
	return [STEM + ".exr", STEM + "_shadow.png", STEM + ".lmbake"].map(FileAccess.get_md5)


func _check(holds: bool, complaint: String) -> void:
	if not holds:
		push_error(complaint)


func _control(title: String) -> Control:
	return _dock.find_child(title, true, false)


func _button(title: String) -> Button:
	return _control(title)


func _press(title: String) -> void:
	_check(not _button(title).disabled, title + " is disabled")
	_button(title).pressed.emit()


func _report() -> String:
	return (_control("Report") as RichTextLabel).get_parsed_text()


func _is_running() -> bool:
	return _button("Bake").disabled


func _await_end(text: String) -> void:
	_check(_is_running(), "the button has blocked the editor, or done nothing")
	while _is_running():
		await get_tree().process_frame
	_check(text in _report(), "the panel says '%s', without '%s'" % [_report(), text])


func _check_viewer() -> void:
	var request := HTTPRequest.new()
	add_child(request)
	request.request(_button("Open Viewer").tooltip_text)
	var answer: Array = await request.request_completed
	var code: int = answer[1]
	_check(code == HTTPClient.RESPONSE_OK, "the viewer does not answer")


## Lists what is saved of each node, apart from the LightmapGI and the GridMap's baked meshes.
func _properties() -> Array:
	var values := []
	for node in _scene.find_children("*", "Node3D"):
		for property: Dictionary in node.get_property_list() if node is not LightmapGI else []:
			var key: String = property["name"]
			if property["usage"] & PROPERTY_USAGE_STORAGE and key != "baked_meshes":
				values.append(node.get(key))
	return values
