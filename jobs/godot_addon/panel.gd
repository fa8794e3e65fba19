@tool
extends VBoxContainer
## The dock's controls.

const Baker := preload("baker.gd")
const Settings := preload("settings.gd")

## These are the values of a LightmapGI's quality.
const QUALITIES: Array[String] = ["Low", "Medium", "High", "Ultra"]

var _baker: Baker
var _quality := OptionButton.new()
var _host := LineEdit.new()
var _live_viewer := CheckBox.new()
var _buttons: Dictionary[String, Button] = {}
var _progress := ProgressBar.new()
var _report := RichTextLabel.new()


func _init(baker: Baker) -> void:
	_baker = baker
	_add_settings()
	var grid := GridContainer.new()
	grid.columns = 2
	add_child(grid)
	_add_button(grid, "Bake", "Bakes afresh, or resumes a bake that was stopped", bake)
	_add_button(grid, "Update", "Traces only the light that edits have changed", bake.bind(true))
	_add_button(grid, "Open Viewer", "", _view)
	_add_button(grid, "Cancel", "Stops, and keeps what was traced", baker.cancel)
	_progress.max_value = 1.0
	add_child(_progress)
	_report.name = "Report"
	_report.size_flags_vertical = SIZE_EXPAND_FILL
	_report.selection_enabled = true
	add_child(_report)
	baker.changed.connect(refresh)
	EditorInterface.get_selection().selection_changed.connect(refresh)
	EditorInterface.get_inspector().property_edited.connect(refresh.unbind(1))
	EditorInterface.get_editor_settings().settings_changed.connect(refresh)


func bake(updates := false) -> void:
	if not _baker.is_running():
		_baker.bake(Baker.chosen_lightmap(), updates)


func refresh() -> void:
	var lightmap := Baker.chosen_lightmap()
	var is_running := _baker.is_running()
	var has_bake := lightmap != null and lightmap.light_data != null
	_quality.select(lightmap.quality if lightmap else LightmapGI.BAKE_QUALITY_MEDIUM)
	_quality.disabled = is_running or not EditorInterface.get_edited_scene_root()
	_host.editable = not is_running
	if not _host.has_focus():
		_host.text = Settings.text("host")
	_live_viewer.set_pressed_no_signal(Settings.is_on("live_viewer"))
	_buttons["Bake"].disabled = is_running
	_buttons["Update"].disabled = is_running or not has_bake
	_buttons["Open Viewer"].disabled = not _baker.task.viewer if is_running else not has_bake
	_buttons["Open Viewer"].tooltip_text = _baker.task.viewer if is_running else "Opens a browser"
	_buttons["Cancel"].disabled = not is_running or _baker.task.cancelled
	_progress.visible = is_running
	if _baker.task:
		_progress.value = _baker.task.fraction
		_show_report()


## The texts hold the names of nodes, so they are not added as BBCode.
func _show_report() -> void:
	_report.clear()
	_report.push_color(
		get_theme_color("error_color" if _baker.task.failed else "font_color", "Editor")
	)
	_report.add_text(_baker.task.message)
	_report.push_color(get_theme_color("warning_color", "Editor"))
	for warning in _baker.task.warnings():
		_report.add_text("\n\nWarning: " + warning)


func _add_settings() -> void:
	for quality in QUALITIES:
		_quality.add_item(quality)
	_quality.tooltip_text = "The LightmapGI's quality. Its other settings are in the Inspector."
	_quality.item_selected.connect(_choose_quality)
	_host.placeholder_text = "This machine"
	_host.tooltip_text = "A machine to bake on, as ssh names it. See also Editor Settings > Lightfarm."
	_host.text_changed.connect(func(host: String) -> void: Settings.store("host", host))
	_live_viewer.text = "On"
	_live_viewer.tooltip_text = "Shows each bake in a browser while it runs"
	_live_viewer.toggled.connect(func(is_on: bool) -> void: Settings.store("live_viewer", is_on))
	var grid := GridContainer.new()
	grid.columns = 2
	add_child(grid)
	var rows: Dictionary[String, Control] = {
		"Quality": _quality, "Host": _host, "Live Viewer": _live_viewer
	}
	for title in rows:
		var label := Label.new()
		label.text = title
		grid.add_child(label)
		rows[title].name = title
		rows[title].size_flags_horizontal = SIZE_EXPAND_FILL
		grid.add_child(rows[title])


func _add_button(parent: Control, title: String, tooltip: String, action: Callable) -> void:
	var button := Button.new()
	button.name = title
	button.text = title
	button.tooltip_text = tooltip
	button.size_flags_horizontal = SIZE_EXPAND_FILL
	button.pressed.connect(action)
	parent.add_child(button)
	_buttons[title] = button


func _choose_quality(quality: LightmapGI.BakeQuality) -> void:
	var lightmap := Baker.chosen_lightmap()
	lightmap = lightmap if lightmap else Baker.add_lightmap()
	var history := EditorInterface.get_editor_undo_redo()
	history.create_action("Set Quality")
	history.add_do_property(lightmap, &"quality", quality)
	history.add_undo_property(lightmap, &"quality", lightmap.quality)
	history.commit_action()


func _view() -> void:
	if _baker.is_running():
		OS.shell_open(_baker.task.viewer)
	else:
		_baker.view(Baker.chosen_lightmap())
