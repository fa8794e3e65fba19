@tool
extends RefCounted
## Saves an export as the files that Godot's own baker would write, and gives them to the scene.

const Backup := preload("backup.gd")
const FileUsers := preload("file_users.gd")
const Loader := preload("export_loader.gd")
const Snapshot := preload("snapshot.gd")
const StandIns := preload("stand_ins.gd")
const Task := preload("task.gd")
const Workspace := preload("workspace.gd")

const STAND_INS_NODE := "LightfarmStandIns"
## The importer's mode for textures that are not compressed.
const VRAM_UNCOMPRESSED := 3
## The results' paths are the stem with these endings.
const LIGHT := ".exr"
const MASK := "_shadow.png"
const LIGHT_DATA := ".lmbake"
const STAND_INS := "_stand_ins.res"
const ENDINGS: Array[String] = [
	LIGHT, LIGHT + ".import", MASK, MASK + ".import", LIGHT_DATA, STAND_INS
]

var _task: Task
var _workspace: Workspace
var _snapshot: Snapshot
## The user may delete these two during the bake.
var _scene: Node
var _lightmap: LightmapGI
var _stem: String
var _script_path: String
var _pages: Array


func _init(
	task: Task, workspace: Workspace, snapshot: Snapshot, scene: Node, lightmap: LightmapGI
) -> void:
	_scene = scene
	_lightmap = lightmap
	_task = task
	_workspace = workspace
	_snapshot = snapshot
	_stem = workspace.result_stem
	_script_path = _stem.get_base_dir().path_join("stand_ins.gd")


## The files and the scene change in one step, so that they always belong together.
func apply() -> void:
	_pages = _read_json("lightmaps.json")["lightmaps"]
	var users := _users_of(_read_json("rectangles.json"))
	var data: Dictionary = await _task.in_background(_read_export)
	_task.check(DirAccess.make_dir_recursive_absolute(_stem.get_base_dir()), _stem.get_base_dir())
	await _await_editor()
	if not is_instance_valid(_lightmap) or not _lightmap.is_inside_tree():
		_task.fail("The LightmapGI is gone. Bake again to get the result, which is kept.")
	if _task.has_stopped():
		return
	_stem = _free_stem()
	var backup := Backup.new(_task, _workspace.folder.path_join("previous"), _stem, ENDINGS)
	if not _task.has_stopped():
		_save_light_data(data, users)
		_save_stand_ins()
		if _task.has_stopped():
			backup.restore()
		else:
			_attach()
	backup.discard()


## Returns a stem in the scene's folder whose files nothing else uses: the last bake's if it can.
func _free_stem() -> String:
	var users := FileUsers.new(_scene, _lightmap)
	var last := _lightmap.light_data.resource_path if _lightmap.light_data else ""
	var is_here := last.get_base_dir() == _stem.get_base_dir() and last.ends_with(LIGHT_DATA)
	var stem := last.trim_suffix(LIGHT_DATA) if is_here else _stem
	var number := 1
	while users.needs_any(ENDINGS.map(func(ending: String) -> String: return stem + ending)):
		stem = _stem if number == 1 else "%s_%d" % [_stem, number]
		number += 1
	return stem


## Only the open scene can be marked as unsaved. The editor imports files only from folders that it
## has scanned, and during a scan it neither imports nor starts another.
func _await_editor() -> void:
	var files := EditorInterface.get_resource_filesystem()
	while is_instance_valid(_scene) and not _task.has_stopped():
		if EditorInterface.get_edited_scene_root() != _scene:
			_task.say("Go back to %s to get its lightmaps" % _scene.scene_file_path.get_file())
		elif not files.is_scanning():
			if files.get_filesystem_path(_stem.get_base_dir()):
				return
			files.scan()
		await _task.next_frame()


func _read_json(file: String) -> Dictionary:
	var path := _workspace.export_folder.path_join(file)
	return JSON.parse_string(FileAccess.get_file_as_string(path))


## Returns four values for each user, as a LightmapGIData stores them.
func _users_of(rectangles: Dictionary) -> Array:
	var users := []
	for name: String in rectangles:
		var user := _snapshot.shapes.users[name]
		var place: Dictionary = rectangles[name] if rectangles[name] else {}
		# UVs that the bake has had to replace span a whole page.
		if not place or place["scale"] == [1.0, 1.0]:
			_task.fail("The UV2 of '%s' is damaged, or needs more than Max Texture Size." % name)
			break
		var layer: int = place["lightmap"]
		var rectangle := Loader.rectangle_of(place, _pages)
		users.append_array([user["path"], rectangle, layer, user["sub_instance"]])
	return users


## Returns the encoded images and the probes. This runs on another thread.
func _read_export() -> Dictionary:
	var light_files := Loader.light_files_of(_pages)
	var path := _workspace.export_folder.path_join("probes.tres")
	var probes := Loader.probe_data_of(
		ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_IGNORE)
	)
	probes.merge({"interior": _snapshot.is_interior, "baked_exposure": _snapshot.exposure}, true)
	var data := {"probes": probes, "layers": light_files.size()}
	data["light"] = _stacked(light_files, Image.FORMAT_RGBH).save_exr_to_buffer()
	if _snapshot.lights.has_shadowmask:
		data["mask"] = _stacked(Loader.mask_files_of(_pages), Image.FORMAT_R8).save_png_to_buffer()
	return data


## Godot imports a texture array from one image, with its layers one above the other.
func _stacked(files: Array[String], format: Image.Format) -> Image:
	var bytes := PackedByteArray()
	var size := Vector2i.ZERO
	for file in files:
		var layer := Image.load_from_file(_workspace.export_folder.path_join(file))
		bytes.append_array(Loader.fit_layer(layer, _pages, format).get_data())
		size = Vector2i(layer.get_width(), size.y + layer.get_height())
	return Image.create_from_data(size.x, size.y, false, format, bytes)


## A compression mode that the user has chosen in the Import dock is kept.
func _import_layers(path: String, bytes: PackedByteArray, count: int) -> Array[TextureLayered]:
	var config := ConfigFile.new()
	if FileAccess.file_exists(path + ".import"):
		config.load(path + ".import")
	config.set_value("remap", "importer", "2d_array_texture")
	config.set_value("remap", "type", "CompressedTexture2DArray")
	var mode: int = config.get_value("params", "compress/mode", VRAM_UNCOMPRESSED)
	config.set_value("params", "compress/mode", mode)
	config.set_value("params", "compress/channel_pack", 1)
	config.set_value("params", "mipmaps/generate", false)
	config.set_value("params", "slices/horizontal", 1)
	config.set_value("params", "slices/vertical", count)
	_task.check(config.save(path + ".import"), path + ".import")
	_write(path, bytes)
	if _task.has_stopped():
		return []
	EditorInterface.get_resource_filesystem().reimport_files([path])
	var layers: TextureLayered = ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_REPLACE)
	if not layers:
		_task.fail("Godot cannot import %s" % path)
	return [layers]


## A LightmapGIData keeps its probes in the renderer, and so would lose them in a headless Godot.
## A MissingResource is saved under any class name, with just the properties that it is given.
func _save_light_data(data: Dictionary, users: Array) -> void:
	var light: PackedByteArray = data["light"]
	var mask: PackedByteArray = data.get("mask", PackedByteArray())
	var layers: int = data["layers"]
	var saved := MissingResource.new()
	saved.original_class = "LightmapGIData"
	saved.recording_properties = true
	saved.set(&"lightmap_textures", _import_layers(_stem + LIGHT, light, layers))
	saved.set(
		&"shadowmask_textures", _import_layers(_stem + MASK, mask, _pages.size()) if mask else []
	)
	saved.set(&"uses_spherical_harmonics", layers > _pages.size())
	saved.set(&"_uses_packed_directional", true)
	saved.set(&"user_data", users)
	saved.set(&"probe_data", data["probes"])
	_save(saved, _stem + LIGHT_DATA)


func _save_stand_ins() -> void:
	if _task.has_stopped() or not _snapshot.shapes.stand_ins:
		return
	var entries := Resource.new()
	entries.set_meta(&"entries", _snapshot.shapes.stand_ins)
	_save(entries, _stem + STAND_INS)
	_write(_script_path, (StandIns as GDScript).source_code.to_utf8_buffer())


## Saves a resource under the UID that its file had. Only the extension .res is accepted for every
## class, so it is saved in the cache and copied. That may be on another disk, which bars renaming.
func _save(resource: Resource, path: String) -> void:
	if _task.has_stopped():
		return
	var written := _workspace.folder.path_join("saved.res")
	var uid := ResourceLoader.get_resource_uid(path) if FileAccess.file_exists(path) else -1
	_task.check(ResourceSaver.save(resource, written, ResourceSaver.FLAG_COMPRESS), written)
	_task.check(
		ResourceSaver.set_uid(written, uid if uid >= 0 else ResourceUID.create_id()), written
	)
	_write(path, FileAccess.get_file_as_bytes(written))
	DirAccess.remove_absolute(written)


func _write(path: String, bytes: PackedByteArray) -> void:
	if not _task.has_stopped():
		_task.check(Workspace.write_file(path, bytes), path)
	if not _task.has_stopped():
		EditorInterface.get_resource_filesystem().update_file(path)


## The old users must let go of their lightmaps while the GridMaps still have their old meshes.
func _attach() -> void:
	_lightmap.light_data = null
	_attach_grid_meshes()
	_attach_stand_ins()
	_lightmap.light_data = _loaded_afresh(_stem + LIGHT_DATA)
	EditorInterface.mark_scene_as_unsaved()


func _loaded_afresh(path: String) -> Resource:
	var loaded := ResourceLoader.load(path, "", ResourceLoader.CACHE_MODE_IGNORE)
	loaded.take_over_path(path)
	return loaded


## A scene saves the properties of a node inside an instance only if that instance is editable.
func _attach_grid_meshes() -> void:
	for path in _snapshot.shapes.grid_meshes:
		var grid := _lightmap.get_node_or_null(path) as GridMap
		if not grid or hash(grid.get_meshes()) != _snapshot.shapes.grid_hashes[path]:
			_task.warn("GridMaps that were edited during the bake need another", str(path))
			continue
		grid.set(&"baked_meshes", _snapshot.shapes.grid_meshes[path])
		_make_editable(grid)


func _make_editable(node: Node) -> void:
	if node != _scene and node.owner != _scene:
		_scene.set_editable_instance(node.owner, true)
		_make_editable(node.owner)


## A node that is no longer needed is only emptied. It may be inherited, and would then come back
## with the base scene's stand-ins, or it may have children or be in the undo history.
func _attach_stand_ins() -> void:
	var node := _lightmap.get_node_or_null(STAND_INS_NODE)
	if node:
		node.set(&"stand_ins", null)
	if not _snapshot.shapes.stand_ins:
		return
	if not node:
		node = Node.new()
		node.name = STAND_INS_NODE
		_lightmap.add_child(node)
		node.owner = _scene
	node.set_script(load(_script_path))
	node.set(&"stand_ins", _loaded_afresh(_stem + STAND_INS))
