@tool
extends RefCounted
## Bakes and saves the scenes that the command line names, for a build server.

const Baker := preload("baker.gd")
const Settings := preload("settings.gd")

const PREFIX := "--lightfarm-"
## The exit statuses are those of the `lightfarm` program.
const FAILURE := 1
const BAD_USAGE := 2
const REPORT_MSEC := 10000
## These resources keep their contents in the renderer, so a headless Godot saves them empty.
const NEED_RENDERER: Array[String] = ["VoxelGIData", "ImageTexture3D", "ImageTextureLayered"]

var _baker: Baker
var _scenes := PackedStringArray()
var _updates := false
var _last_report := 0


func _init(baker: Baker) -> void:
	_baker = baker


static func arguments() -> Array:
	var is_ours := func(word: String) -> bool: return word.begins_with(PREFIX)
	return Array(OS.get_cmdline_user_args()).filter(is_ours)


## Returns the exit status.
func run() -> int:
	var tree := Engine.get_main_loop() as SceneTree
	var files := EditorInterface.get_resource_filesystem()
	await files.sources_changed  # The first scan has then imported what the scenes need.
	await tree.process_frame
	var problem := _read_arguments()
	if problem:
		printerr("Lightfarm: error: ", problem)
		return BAD_USAGE
	_baker.changed.connect(_report_progress)
	for path in _scenes:
		EditorInterface.open_scene_from_path(path)
		await tree.process_frame
		await tree.process_frame  # CSG shapes have then built their meshes.
		var status := await _bake_scene(path)
		if status != 0:
			return status
	return 0


## Returns what is wrong with the arguments, or "".
func _read_arguments() -> String:
	for word: String in arguments():
		var parts := word.trim_prefix(PREFIX).split("=", true, 1)
		var key := parts[0].replace("-", "_")
		var value := parts[1] if parts.size() > 1 else "true"
		if key == "bake":
			_scenes.append(ProjectSettings.localize_path(value))
			if not ResourceLoader.exists(_scenes[-1], "PackedScene") or parts.size() == 1:
				return "%s names no scene of the project" % word
		elif key == "update":
			_updates = value == "true"
		elif Settings.DEFAULTS.has(key):
			Settings.overrides[key] = value
		else:
			return "%s is not an option of the add-on" % word
	return "" if _scenes else "name a scene, as in %sbake=res://level.tscn" % PREFIX


func _bake_scene(path: String) -> int:
	var scene := EditorInterface.get_edited_scene_root()
	if not scene or scene.scene_file_path != path:
		printerr("Lightfarm: error: %s cannot be opened in the editor" % path)
		return BAD_USAGE
	var lost := _lost_by_saving(path) if DisplayServer.get_name() == "headless" else ""
	if lost:
		var advice := "Save it as a file of its own, or leave out --headless."
		printerr("Lightfarm: error: %s would lose its built-in %s. %s" % [path, lost, advice])
		return BAD_USAGE
	var lightmaps := Baker.lightmaps_of(scene)
	for lightmap: LightmapGI in lightmaps if lightmaps else [null]:
		await _baker.bake(lightmap, _updates)
		for warning in _baker.task.warnings():
			printerr("Lightfarm: warning: %s: %s" % [path, warning])
		if _baker.task.has_stopped():
			printerr("Lightfarm: error: %s: %s" % [path, _baker.task.message])
			return maxi(_baker.status, FAILURE)
		print("Lightfarm: %s: %s" % [path, _baker.task.message])
	return _save(scene)


## Returns the class of a resource inside the scene's file that needs a renderer, or "".
func _lost_by_saving(path: String) -> String:
	var pending: Array = [load(path).get(&"_bundled")]
	var seen: Dictionary[Resource, bool] = {}
	while pending:
		var value: Variant = pending.pop_back()
		if value is Array:
			var items: Array = value
			pending.append_array(items)
		elif value is Dictionary:
			var entries: Dictionary = value
			pending.append_array(entries.values())
		elif value is Resource and not seen.has(value):
			var resource: Resource = value
			seen[resource] = true
			if not resource.resource_path.begins_with(path + "::"):
				continue
			if NEED_RENDERER.any(resource.is_class):
				return resource.get_class()
			for property: Dictionary in resource.get_property_list():
				var key: StringName = property["name"]
				if property["usage"] & PROPERTY_USAGE_STORAGE:
					pending.append(resource.get(key))
	return ""


## The editor does not say whether it could save, so the file is asked for the lightmaps.
func _save(scene: Node) -> int:
	EditorInterface.save_scene_as(scene.scene_file_path, false)
	var needed := "\n".join(ResourceLoader.get_dependencies(scene.scene_file_path))
	for lightmap in Baker.lightmaps_of(scene):
		if not lightmap.light_data.resource_path in needed:
			printerr("Lightfarm: error: %s cannot be saved" % scene.scene_file_path)
			return FAILURE
	return 0


func _report_progress() -> void:
	if Time.get_ticks_msec() - _last_report > REPORT_MSEC and _baker.is_running():
		_last_report = Time.get_ticks_msec()
		print("Lightfarm: ", _baker.task.message)
