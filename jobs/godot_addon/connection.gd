@tool
extends RefCounted
## The pipes to one `lightfarm remote`, on this machine or through the user's ssh. Reading blocks,
## so it is done on a thread of its own. Any thread may close the connection.

const PROTOCOL := 1
const READ_BYTES := 1 << 16
const LINE_FEED := 10
## There is no terminal on which to ask for a password. A minute's silence ends the connection.
## Standard error is read only at the end, so a host's banner must not fill that pipe, which holds
## 4 KB on Windows.
const SSH_FLAGS: Array[String] = [
	"-T",
	"-oBatchMode=yes",
	"-oLogLevel=ERROR",
	"-oConnectTimeout=20",
	"-oServerAliveInterval=15",
	"-oServerAliveCountMax=4"
]

## Why the connection has failed, or "".
var problem := ""

var _place: String
var _pid := 0
var _pipe: FileAccess
var _errors: FileAccess
var _unread := PackedByteArray()
var _mutex := Mutex.new()


## An empty `host` is this machine.
func _init(host: String, program: String, ssh_flags := PackedStringArray()) -> void:
	_place = host if host else program
	var words := PackedStringArray([program, "remote"])
	if host:
		words = PackedStringArray(["ssh"] + SSH_FLAGS) + ssh_flags
		words.append_array(["--", host, "'%s' remote" % program.replace("'", "'\\''")])
	var process := OS.execute_with_pipe(words[0], words.slice(1))
	if not process:
		problem = "%s cannot be started" % words[0]
		return
	_pid = process["pid"]
	_pipe = process["stdio"]
	_errors = process["stderr"]


func close() -> void:
	_mutex.lock()
	if _pid:
		OS.kill(_pid)
	_pid = 0
	_mutex.unlock()


## A login script may print other lines first.
func await_greeting() -> bool:
	var line := ""
	while not problem and not line.begins_with('{"lightfarm"'):
		line = _read_line()
	var greeting := _parsed(line)
	if not problem and greeting["protocol"] != PROTOCOL:
		problem = (
			"%s has Lightfarm %s; install that release's add-on" % [_place, greeting["lightfarm"]]
		)
	return not problem


## A failure shows at the next `receive`. Nothing is noted here, so any thread may send.
func send(bytes: PackedByteArray) -> bool:
	return _pipe.store_buffer(bytes)


## Returns the next message, with the bytes that follow it as `data`. It is empty after a failure.
func receive() -> Dictionary:
	var message := _parsed(_read_line())
	var size: int = message.get("size", 0)
	while _unread.size() < size and not problem:
		_read_more()
	message["data"] = _take(size)
	return {} if problem else message


func _parsed(line: String) -> Dictionary:
	var json := JSON.new()
	if not problem and (json.parse(line) != OK or json.data is not Dictionary):
		problem = "%s sent what is not a message: %s" % [_place, line.left(80)]
	return {} if problem else json.data


func _read_line() -> String:
	while not problem and not _unread.has(LINE_FEED):
		_read_more()
	return _take(_unread.find(LINE_FEED) + 1).get_string_from_utf8()


func _take(size: int) -> PackedByteArray:
	var taken := _unread.slice(0, size)
	_unread = _unread.slice(size)
	return taken


func _read_more() -> void:
	var bytes := _pipe.get_buffer(READ_BYTES)
	_unread.append_array(bytes)
	if not bytes:
		var said := _errors.get_buffer(_errors.get_length()).get_string_from_utf8().strip_edges()
		var last := " ".join(said.replace("\r", "").split("\n").slice(-2)).trim_prefix("error: ")
		problem = "%s: %s" % [_place, last if last else "the connection was lost"]
