@tool
extends RefCounted
## Keeps copies of the last bake's files while they are replaced, so that a failure part of the way
## does not leave old and new ones mixed.

const Task := preload("task.gd")

## For each path, that of its copy, or "" if there was no such file.
var _copies: Dictionary[String, String] = {}


func _init(task: Task, copy_stem: String, stem: String, endings: Array[String]) -> void:
	for ending in endings:
		var path := stem + ending
		_copies[path] = copy_stem + ending if FileAccess.file_exists(path) else ""
		if _copies[path]:
			task.check(DirAccess.copy_absolute(path, _copies[path]), _copies[path])


func restore() -> void:
	var files := EditorInterface.get_resource_filesystem()
	var images := PackedStringArray()
	for path in _copies:
		if FileAccess.file_exists(path):
			DirAccess.remove_absolute(path)  # A full disk then has room for the copy.
		if _copies[path]:
			DirAccess.copy_absolute(_copies[path], path)
		if _copies[path] and _copies.has(path + ".import"):
			images.append(path)
	files.reimport_files(images)
	files.scan_sources()


func discard() -> void:
	for copy: String in _copies.values():
		if copy:
			DirAccess.remove_absolute(copy)
