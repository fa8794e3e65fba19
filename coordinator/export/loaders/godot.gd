@tool
extends LightmapGI
## Applies a Lightfarm export in Godot 4.4 or later. Put the export's folder in the project, set Meshes > Light Baking
## to Static in scene.glb's import options, attach this script to a LightmapGI, and add scene.glb as its child.


func _ready() -> void:
	var folder: String = get_script().resource_path.get_base_dir()
	var manifest: Dictionary = JSON.parse_string(FileAccess.get_file_as_string(folder.path_join("lightmaps.json")))
	var pages: Array = manifest["lightmaps"]
	var size := Vector2i.ONE
	for page: Dictionary in pages:
		size = size.max(Vector2i(page["width"], page["height"]))

	var layers: Array[Image] = []
	for page: Dictionary in pages:
		layers.append(_layer(folder.path_join(page["file"]), size))
		if page.has("directional"):
			for axis: int in [1, 2, 0]:
				layers.append(_layer(folder.path_join(page["directional"][axis]), size))
	var data := LightmapGIData.new()
	data.lightmap_textures = _texture_of(layers)
	data.set_uses_spherical_harmonics(layers.size() > pages.size())

	for node: MeshInstance3D in find_children("*", "MeshInstance3D", true, false):
		var place: Dictionary = node.get_meta("extras", {}).get("lightmap", {})
		if place.is_empty():
			continue
		var page: Dictionary = pages[int(place["lightmap"])]
		var share := Vector2(page["width"], page["height"]) / Vector2(size)
		var offset := Vector2(place["offset"][0], place["offset"][1])
		var extent := Vector2(place["scale"][0], place["scale"][1])
		data.add_user(get_path_to(node), Rect2(offset * share, extent * share), int(place["lightmap"]), -1)
	for lamp: Light3D in find_children("*", "Light3D", true, false):
		var extras: Dictionary = lamp.get_meta("extras", {})
		lamp.light_bake_mode = Light3D.BAKE_STATIC if extras.get("baked", false) else Light3D.BAKE_DYNAMIC
		if lamp is DirectionalLight3D and extras.has("channel"):
			data.shadowmask_textures = _shadowmask(folder, pages, int(extras["channel"]), size)
			shadowmask_mode = LightmapGIData.SHADOWMASK_MODE_REPLACE
	light_data = data


## The layers of a texture are all of one size, so a smaller page fills a corner of its layer.
func _layer(path: String, size: Vector2i) -> Image:
	var page: Image = load(path).get_image()
	page.decompress()
	page.clear_mipmaps()
	page.convert(Image.FORMAT_RGBAH)
	page.crop(size.x, size.y)
	return page


func _texture_of(layers: Array[Image]) -> Array[TextureLayered]:
	var texture := Texture2DArray.new()
	texture.create_from_images(layers)
	return [texture]


## Godot masks one sun, and reads it from the red channel.
func _shadowmask(folder: String, pages: Array, channel: int, size: Vector2i) -> Array[TextureLayered]:
	var layers: Array[Image] = []
	for page: Dictionary in pages:
		var mask := _layer(folder.path_join(page["shadowmask"]), size)
		for y in size.y:
			for x in size.x:
				mask.set_pixel(x, y, Color(mask.get_pixel(x, y)[channel], 0, 0))
		layers.append(mask)
	return _texture_of(layers)
