@tool
extends EditorPlugin
## Has the editor open each of the project's scenes and save it again, and then quit.


func _enter_tree() -> void:
	await get_tree().create_timer(1.0).timeout
	while EditorInterface.get_resource_filesystem().is_scanning():
		await get_tree().process_frame
	for path: String in ["res://out/lightmaps.tscn", "res://game.tscn"]:
		EditorInterface.open_scene_from_path(path)
		await get_tree().process_frame
		var scene := EditorInterface.get_edited_scene_root()
		var level: LightmapGI = scene if scene is LightmapGI else scene.get_node("Level")
		print("%s has %d lightmapped nodes" % [path, level.light_data.get_user_count()])
		EditorInterface.save_scene_as(path, false)
	get_tree().quit()
