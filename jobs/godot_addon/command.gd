@tool
extends RefCounted
## Runs one `lightfarm` command in a workspace, by the protocol of docs/remote.md. That is used on
## this machine too, because it can stop a bake so that it saves, whereas Godot can only kill it.

const Connection := preload("connection.gd")
const Settings := preload("settings.gd")
const Task := preload("task.gd")
const Workspace := preload("workspace.gd")

const BLOCK_BYTES := 4 << 20
const VIEWER := "viewer: http://127.0.0.1:"

## All that the command has printed, apart from its progress.
var output := PackedStringArray()
## The command's exit status, or -1 if it has none.
var status := -1

var _task: Task
var _workspace: Workspace
var _host := Settings.text("host")
var _program := Settings.path_on_host("host_program") if _host else Settings.text("program")
var _request: Dictionary
var _connection: Connection
var _tunnel: Connection
## The host may start the command once it has been asked, and surely has once it has every block.
var _has_asked := false
var _has_started := false
var _mutex := Mutex.new()


## A bake is sent the workspace's inputs, and an export is fetched into its export folder.
func _init(task: Task, workspace: Workspace, words: PackedStringArray) -> void:
	_task = task
	_workspace = workspace
	var on_host := Settings.path_on_host("host_folder").path_join(workspace.name)
	var folder := on_host if _host else workspace.folder.path_join("bake")
	_request = {"workspace": folder, "command": words, "fetch": words[0] == "export"}


func run() -> void:
	_connection = Connection.new(_host, _program, ["-oClearAllForwardings=yes"])
	var problem: String = await _task.in_background(_converse)
	_close()
	_task.viewer = ""
	if problem and _has_started and _host:
		_task.fail(problem + ". A bake goes on; press the same button to join it.")
	elif problem and not _has_started and not _host:
		_task.fail(problem + ". Check Editor Settings > Lightfarm, or name a host.")
	elif problem:
		_task.fail(problem)
	elif status != 0:
		_task.fail(_failure())


## Has a bake save what it has traced, and end. The task is already marked as cancelled, and during
## an upload it is the other thread that acts on that.
func cancel() -> void:
	_mutex.lock()
	if _has_started:
		_connection.send("cancel\n".to_ascii_buffer())
	elif not _has_asked:
		_close()
	_mutex.unlock()


## Ends the command at once, for when the editor closes. A bake on a host goes on.
func abandon() -> void:
	if _host:
		_close()
	else:
		cancel()


func _close() -> void:
	_connection.close()
	if _tunnel:
		_tunnel.close()


func _failure() -> String:
	for index in range(output.size() - 1, -1, -1):
		if output[index].begins_with("error: "):
			return output[index].trim_prefix("error: ")
	return "%s (status %d)" % [output[-1] if output else "Lightfarm has failed", status]


## Returns what has gone wrong with the connection, or "". This and all that it calls run on another
## thread.
func _converse() -> String:
	if not _connection.await_greeting() or not _send_request():
		return _connection.problem
	_mutex.lock()
	_has_started = true
	_mutex.unlock()
	if _task.cancelled:
		cancel()
	while not _connection.problem:
		var message := _connection.receive()
		var data: PackedByteArray = message.get("data", PackedByteArray())
		if message.has("status"):
			status = message["status"]
			break
		if message.has("output"):
			for line in data.get_string_from_utf8().split("\n", false):
				_read_line(line)
		elif message.has("file"):
			var path := _workspace.export_folder.path_join(str(message["file"]).validate_filename())
			if Workspace.write_file(path, data) != OK:
				return "%s cannot be written" % path
	return _connection.problem


## Returns whether the host has all that it needs. It starts nothing while it lacks a block.
func _send_request() -> bool:
	var blocks: Dictionary[String, PackedByteArray] = {}
	var bakes: bool = _request["command"][0] in ["bake", "submit"]
	if bakes:
		_request["files"] = _read_inputs(blocks)
	_mutex.lock()
	_has_asked = true
	_mutex.unlock()
	_connection.send((JSON.stringify(_request) + "\n").to_utf8_buffer())
	var wanted: Array = _connection.receive().get("want", []) if bakes else []
	for index in wanted.size():
		_task.say.call_deferred("Sending the scene", float(index) / wanted.size())
		if _task.cancelled:
			return false
		if not _connection.send(blocks[wanted[index]]):
			break
	return not _connection.problem


## Returns the request's `files`, and puts their blocks in `blocks`.
func _read_inputs(blocks: Dictionary[String, PackedByteArray]) -> Dictionary:
	var files := {}
	for file in _workspace.inputs:
		var bytes := FileAccess.get_file_as_bytes(_workspace.input_folder.path_join(file))
		var parts := []
		for start in range(0, bytes.size(), BLOCK_BYTES):
			var block := bytes.slice(start, start + BLOCK_BYTES)
			var digest := Workspace.digest(block)
			blocks[digest] = block
			parts.append([digest, block.size()])
		files[file] = parts
	return files


func _read_line(line: String) -> void:
	if line.begins_with('{"fraction"'):
		var progress: Dictionary = JSON.parse_string(line)
		_task.say.call_deferred(
			progress["text"], progress["fraction"] if progress["fraction"] else 0.0
		)
	elif line.begins_with(VIEWER):
		var port := line.trim_prefix(VIEWER).get_slice("/", 0).to_int()
		port = _forward(port) if _host else port
		if port:
			_task.serve.call_deferred(
				"http://127.0.0.1:%d/%s/" % [port, line.get_slice("/", 3).uri_encode()]
			)
	else:
		output.append(line)


## Returns a port of this machine that leads to the host's, or 0. The viewer's port is not known
## until it listens, so forwarding it takes a second connection. That one must not end over a
## forwarding in the user's configuration, whose port another of their sessions may hold.
func _forward(host_port: int) -> int:
	var server := TCPServer.new()
	server.listen(0, "127.0.0.1")
	var port := server.get_local_port()
	server.stop()
	var route := "127.0.0.1:%d:127.0.0.1:%d" % [port, host_port]
	_tunnel = Connection.new(_host, _program, ["-oExitOnForwardFailure=no", "-L", route])
	if _tunnel.await_greeting():
		return port
	_task.warn.call_deferred("the viewer cannot be forwarded: " + _tunnel.problem)
	_task.changed.emit.call_deferred()
	return 0
