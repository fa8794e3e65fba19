@tool
extends RefCounted
## Finds the files that others than one LightmapGI use. A scene or node that is renamed or copied
## keeps its lightmaps' paths, so a file's name does not tell whose it is.

## The types of file that may refer to a bake's results.
const REFERRING_TYPES: Array[StringName] = [&"PackedScene", &"LightmapGIData"]

## For each path, the files that refer to it. It is in lower case, since some systems ignore case.
var _users: Dictionary[String, Array] = {}


func _init(scene: Node, lightmap: LightmapGI) -> void:
	_read_folder(EditorInterface.get_resource_filesystem().get_filesystem(), scene.scene_file_path)
	for root: Node in EditorInterface.get_open_scene_roots():
		# A scene that inherits or instantiates this one is meant to follow its bakes.
		if root and scene.scene_file_path not in _dependencies_of(root.scene_file_path):
			_read_open_scene(root, lightmap)


## Whether any of these files is used from outside them.
func needs_any(paths: Array) -> bool:
	for path: String in paths:
		for user: String in _users.get(path.to_lower(), []):
			if user not in paths:
				return true
	return false


func _add(path: String, user: String) -> void:
	var users: Array = _users.get_or_add(path.to_lower(), [])
	users.append(user)


func _read_folder(folder: EditorFileSystemDirectory, skipped: String) -> void:
	for index in folder.get_file_count():
		var user := folder.get_file_path(index)
		if user != skipped and folder.get_file_type(index) in REFERRING_TYPES:
			for path in _dependencies_of(user):
				_add(path, user)
	for index in folder.get_subdir_count():
		_read_folder(folder.get_subdir(index), skipped)


## An open scene may have been baked since it was saved.
func _read_open_scene(root: Node, skipped: LightmapGI) -> void:
	for node: Node in [root] + Array(root.find_children("*", "LightmapGI")):
		var other := node as LightmapGI
		if other and other != skipped and other.light_data:
			for used: Resource in [other.light_data] + Array(other.light_data.lightmap_textures):
				_add(used.resource_path if used else "", root.scene_file_path)


## Godot gives each as a path, or as "UID::type::path". A known UID counts, since files move.
static func _dependencies_of(file: String) -> PackedStringArray:
	var paths := PackedStringArray()
	if not FileAccess.file_exists(file):
		return paths
	for entry in ResourceLoader.get_dependencies(file):
		var parts := entry.split("::")
		var uid := ResourceUID.text_to_id(parts[0])
		paths.append(ResourceUID.get_id_path(uid) if ResourceUID.has_id(uid) else parts[-1])
	return paths
