@tool
extends EditorPlugin
## Adds the Lightfarm dock, and a button to the 3D editor's toolbar.

const Baker := preload("baker.gd")
const Batch := preload("batch.gd")
const BakePanel := preload("panel.gd")
const Settings := preload("settings.gd")

var _baker: Baker
var _panel: BakePanel
var _dock: EditorDock
var _button: Button


func _enter_tree() -> void:
	Settings.register()
	_baker = Baker.new()
	_panel = BakePanel.new(_baker)
	_dock = EditorDock.new()
	_dock.title = "Lightfarm"
	_dock.name = "Lightfarm"
	_dock.default_slot = EditorDock.DOCK_SLOT_RIGHT_BL
	_dock.add_child(_panel)
	add_dock(_dock)
	scene_changed.connect(_panel.refresh.unbind(1))
	_panel.refresh()
	_button = Button.new()
	_button.name = "BakeWithLightfarm"
	_button.text = "Bake with Lightfarm"
	_button.icon = EditorInterface.get_editor_theme().get_icon("Bake", "EditorIcons")
	_button.theme_type_variation = &"FlatButton"
	_button.pressed.connect(_dock.make_visible)
	_button.pressed.connect(_panel.bake)
	add_control_to_container(CONTAINER_SPATIAL_EDITOR_MENU, _button)
	if Batch.arguments():
		var batch := Batch.new(_baker)
		get_tree().quit(await batch.run())


func _exit_tree() -> void:
	_baker.abandon()
	remove_control_from_container(CONTAINER_SPATIAL_EDITOR_MENU, _button)
	remove_dock(_dock)
	_button.free()
	_dock.free()
