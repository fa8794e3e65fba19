@tool
extends RefCounted
## The state of one press of a button: what the panel shows, and how the work shares the main
## thread with the editor.

signal changed
signal served(address: String)
signal resumed

## The longest that the main thread is kept before the editor may draw a frame.
const SLICE_MSEC := 30
## The most nodes that one warning names.
const MOST_NAMES := 10

var message := ""
var fraction := 0.0
var failed := false
var cancelled := false
var running := true
## The address of the viewer, while a command serves it.
var viewer := ""

var _names_by_warning: Dictionary[String, Array] = {}
var _slice_start := Time.get_ticks_msec()
var _thread := Thread.new()
var _result: Variant


func say(text: String, done := 0.0) -> void:
	if not has_stopped():
		message = text
		fraction = done
		changed.emit()


func serve(address: String) -> void:
	viewer = address
	served.emit(address)


## Only the first failure is kept, since the others follow from it.
func fail(text: String) -> void:
	say(text)
	failed = not cancelled


## Checks the result of writing a file.
func check(error: Error, path: String) -> void:
	if error != OK:
		fail("%s cannot be written: %s" % [path, error_string(error)])


func has_stopped() -> bool:
	return failed or cancelled


## Warnings with the same text are shown as one, with the names of all their nodes.
func warn(text: String, node_name := "") -> void:
	var names: Array = _names_by_warning.get_or_add(text, [])
	if node_name and not "'%s'" % node_name in names:
		names.append("'%s'" % node_name)


func warnings() -> PackedStringArray:
	var lines := PackedStringArray()
	for text in _names_by_warning:
		var names := _names_by_warning[text]
		var line := text + (": " if names else "") + ", ".join(names.slice(0, MOST_NAMES))
		var others := names.size() - MOST_NAMES
		lines.append(line + (" and %d more" % others if others > 0 else ""))
	return lines


func next_frame() -> void:
	(Engine.get_main_loop() as SceneTree).process_frame.connect(resumed.emit, CONNECT_ONE_SHOT)
	await resumed
	_slice_start = Time.get_ticks_msec()


## Runs a task that was cancelled to its end, when the editor will draw no more frames.
func unwind() -> void:
	while resumed.has_connections():
		join()
		(Engine.get_main_loop() as SceneTree).process_frame.disconnect(resumed.emit)
		resumed.emit()


## Loops on the main thread await this, so that the editor stays responsive.
func share_thread() -> void:
	if Time.get_ticks_msec() - _slice_start > SLICE_MSEC:
		await next_frame()


## Returns the result of `work`, which runs on another thread and so must not touch the scene.
func in_background(work: Callable) -> Variant:
	_thread.start(work)
	while _thread.is_alive():
		await next_frame()
	join()
	return _result


func join() -> void:
	if _thread.is_started():
		_result = _thread.wait_to_finish()
