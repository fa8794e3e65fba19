@tool
extends RefCounted
## The steps behind each button. One task runs at a time.

signal changed

const Command := preload("command.gd")
const Result := preload("result.gd")
const Settings := preload("settings.gd")
const Snapshot := preload("snapshot.gd")
const Task := preload("task.gd")
const Workspace := preload("workspace.gd")

const ARCHIVE := "bake.h5"

## The task that is running, or the last one, or null.
var task: Task
## The exit status of the last command, or -1 if it has none.
var status := -1

var _command: Command


## Returns a scene's LightmapGIs, without those of the scenes that it instantiates.
static func lightmaps_of(scene: Node) -> Array[LightmapGI]:
	var lightmaps: Array[LightmapGI] = []
	for node: Node in [scene] + Array(scene.find_children("*", "LightmapGI")):
		if node is LightmapGI and (node == scene or node.owner == scene):
			lightmaps.append(node)
	return lightmaps


## Returns the open scene's LightmapGI, or the selected one of several, or null.
static func chosen_lightmap() -> LightmapGI:
	var scene := EditorInterface.get_edited_scene_root()
	if not scene:
		return null
	var lightmaps := lightmaps_of(scene)
	for lightmap in lightmaps:
		if lightmap in EditorInterface.get_selection().get_selected_nodes():
			return lightmap
	return lightmaps[0] if lightmaps else null


## Adds a LightmapGI to the open scene.
static func add_lightmap() -> LightmapGI:
	var scene := EditorInterface.get_edited_scene_root()
	var lightmap := LightmapGI.new()
	lightmap.shadowmask_mode = LightmapGIData.SHADOWMASK_MODE_REPLACE
	scene.add_child(lightmap, true)
	lightmap.owner = scene
	EditorInterface.mark_scene_as_unsaved()
	return lightmap


func is_running() -> bool:
	return task != null and task.running


## `lightmap` is in the open scene. If it is null, one is added.
func bake(lightmap: LightmapGI, updates: bool) -> void:
	var scene := EditorInterface.get_edited_scene_root()
	_start()
	if not scene or not scene.scene_file_path:
		task.fail("Save the scene first, since its lightmaps are kept beside it.")
	else:
		await _bake(scene, lightmap if lightmap else add_lightmap(), updates)
	_finish()


func view(lightmap: LightmapGI) -> void:
	_start()
	var workspace := Workspace.new(EditorInterface.get_edited_scene_root(), lightmap, task)
	await _run("Serving the viewer", workspace, ["view", ARCHIVE])
	_finish()


func cancel() -> void:
	task.say("Stopping")
	task.cancelled = true
	if _command:
		_command.cancel()
	changed.emit()


## Leaves no thread or connection behind, for when the editor closes.
func abandon() -> void:
	if is_running():
		task.cancelled = true
		if _command:
			_command.abandon()
		task.unwind()


func _start() -> void:
	status = -1
	task = Task.new()
	task.changed.connect(changed.emit)
	task.served.connect(_open_viewer)


func _open_viewer(address: String) -> void:
	print("Lightfarm: viewer: ", address)
	if DisplayServer.get_name() != "headless":
		OS.shell_open(address)
	changed.emit()


func _finish() -> void:
	task.running = false
	task.message = "Stopped" if task.cancelled else task.message
	changed.emit()


func _bake(scene: Node, lightmap: LightmapGI, updates: bool) -> void:
	var workspace := Workspace.new(scene, lightmap, task)
	var snapshot := Snapshot.new(scene, lightmap, task, workspace)
	var result := Result.new(task, workspace, snapshot, scene, lightmap)
	await snapshot.write()
	await _run("Baking", workspace, _bake_words(updates))
	var report := await _run("Reading the bake", workspace, ["info", ARCHIVE, "--json"])
	var flags := ["--target", "godot", "--exposure", String.num_scientific(snapshot.exposure)]
	await _run("Exporting", workspace, ["export", ARCHIVE] + flags)
	if task.has_stopped():
		return
	var info: Dictionary = JSON.parse_string("\n".join(report))
	for warning: String in info["warnings"]:
		task.warn(warning)
	task.say("Saving the lightmaps")
	await result.apply()
	task.say("Baked %d texels and %d probes" % [info["texels"], info["probes"]], 1.0)


func _bake_words(updates: bool) -> PackedStringArray:
	var queues := Settings.text("host") and Settings.is_on("submit_to_queue")
	var words := PackedStringArray(["submit", "--wait"] if queues else ["bake"])
	words.append_array([Snapshot.JOB, "-o", ARCHIVE, "--progress"])
	words.append("--update" if updates else "--overwrite")
	if Settings.text("device") != "auto":
		words.append_array(["--device", Settings.text("device")])
	if Settings.is_on("live_viewer") and not queues:
		words.append_array(["--serve", "0"])
	return words + Settings.flags()


## Runs a command unless the task has stopped, and returns its output.
func _run(title: String, workspace: Workspace, words: PackedStringArray) -> PackedStringArray:
	if task.has_stopped():
		return []
	task.say(title)
	var command := Command.new(task, workspace, words)
	_command = command
	await command.run()
	_command = null
	status = command.status
	return command.output
