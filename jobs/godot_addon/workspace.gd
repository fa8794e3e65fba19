@tool
extends RefCounted
## The files of one LightmapGI: a bake's inputs and export in the project's cache, and its results
## beside the scene.

const Task := preload("task.gd")

## Names the bake's folder on a host.
var name: String
var folder: String
var input_folder: String
var export_folder: String
## The results' paths are this with a suffix, unless something else uses those files.
var result_stem: String
## The names of the inputs of this bake.
var inputs: Dictionary[String, bool] = {}

var _task: Task


func _init(scene: Node, lightmap: LightmapGI, task: Task) -> void:
	_task = task
	var path := scene.scene_file_path
	var node := str(scene.get_path_to(lightmap))
	var cache := EditorInterface.get_editor_paths().get_project_settings_dir().get_base_dir()
	cache = ProjectSettings.globalize_path(cache.path_join("lightfarm"))
	folder = cache.path_join(_name_of(path, node))
	input_folder = folder.path_join("input")
	export_folder = folder.path_join("export")
	var stem := str(scene.name) if node == "." else node.replace("/", ".")
	result_stem = (path.get_basename() + ".lightfarm").path_join(stem.validate_filename())
	for made: String in [input_folder, export_folder]:
		task.check(DirAccess.make_dir_recursive_absolute(made), made)
	name = _name_of(path, _identity(cache.path_join("identity")) + folder)


static func _name_of(scene_path: String, detail: String) -> String:
	var title := scene_path.get_file().get_basename().validate_filename()
	return "%s-%s" % [title, ("%s %s" % [scene_path, detail]).md5_text().left(12)]


## A host may serve several machines that have the project at one path. A random name tells them
## apart, since containers have no machine ID of their own.
func _identity(path: String) -> String:
	if not FileAccess.file_exists(path):
		_task.check(write_file(path, Crypto.new().generate_random_bytes(16)), path)
	return FileAccess.get_file_as_bytes(path).hex_encode()


static func digest(bytes: PackedByteArray) -> String:
	var context := HashingContext.new()
	context.start(HashingContext.HASH_SHA256)
	if bytes:
		context.update(bytes)
	return context.finish().hex_encode()


## Godot does not report a failure to close a file, as on a full disk, so the file is read back.
static func write_file(path: String, bytes: PackedByteArray) -> Error:
	var file := FileAccess.open(path, FileAccess.WRITE)
	if not file:
		return FileAccess.get_open_error()
	file.store_buffer(bytes)
	file.close()
	return OK if FileAccess.get_file_as_bytes(path) == bytes else ERR_FILE_CANT_WRITE


## Writes an input, and returns its name.
func add(file: String, bytes: PackedByteArray) -> String:
	var path := input_folder.path_join(file)
	if not inputs.has(file):
		_task.check(write_file(path, bytes), path)
	inputs[file] = true
	return file


## Writes an input under a name that its contents give, so that equal ones are kept once.
func add_unnamed(extension: String, bytes: PackedByteArray) -> String:
	return add("%s.%s" % [digest(bytes).left(16), extension], bytes)


func add_json(file: String, value: Dictionary) -> void:
	add(file, JSON.stringify(value, " ", false, true).to_utf8_buffer())


## Removes what earlier bakes have left.
func tidy() -> void:
	for file in DirAccess.get_files_at(input_folder):
		if not inputs.has(file):
			DirAccess.remove_absolute(input_folder.path_join(file))
	for file in DirAccess.get_files_at(export_folder):
		DirAccess.remove_absolute(export_folder.path_join(file))
