@tool
extends RefCounted
## Where bakes run. These are editor settings, because they belong to a user and not to a project.

const PREFIX := "lightfarm/machine/"
const DEFAULTS: Dictionary[String, Variant] = {
	"program": "lightfarm",
	"device": "auto",
	"flags": "",
	"live_viewer": false,
	"host": "",
	"host_program": "lightfarm",
	"host_folder": "~/lightfarm-bakes",
	"submit_to_queue": false,
}

## The values that the command line gives, for this run alone.
static var overrides: Dictionary[String, String] = {}


static func register() -> void:
	var settings := EditorInterface.get_editor_settings()
	for key in DEFAULTS:
		if not settings.has_setting(PREFIX + key):
			store(key, DEFAULTS[key])
		settings.set_initial_value(PREFIX + key, DEFAULTS[key], false)
	var choice := {"type": TYPE_STRING, "hint": PROPERTY_HINT_ENUM, "hint_string": "auto,cpu,gpu"}
	settings.add_property_info(choice.merged({"name": PREFIX + "device"}))


static func store(key: String, value: Variant) -> void:
	EditorInterface.get_editor_settings().set_setting(PREFIX + key, value)


static func text(key: String) -> String:
	var stored := str(EditorInterface.get_editor_settings().get_setting(PREFIX + key))
	return (overrides[key] if overrides.has(key) else stored).strip_edges()


static func is_on(key: String) -> bool:
	return text(key) == "true"


## ssh starts in the home folder, and no shell will expand a tilde.
static func path_on_host(key: String) -> String:
	var path := text(key)
	return "." + path.substr(1) if path in ["", "~"] or path.begins_with("~/") else path


## Splits the flags at spaces, except within quotes.
static func flags() -> PackedStringArray:
	var words := PackedStringArray()
	var quoted := RegEx.create_from_string("\"([^\"]*)\"|'([^']*)'")
	for word in RegEx.create_from_string("(?:%s|\\S)+" % quoted.get_pattern()).search_all(
		text("flags")
	):
		words.append(quoted.sub(word.get_string(), "$1$2", true))
	return words
