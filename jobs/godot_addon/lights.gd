@tool
extends RefCounted
## Turns Godot's lights into a job's.

const Images := preload("images.gd")
const Task := preload("task.gd")
const Units := preload("units.gd")
const Workspace := preload("workspace.gd")

const MOST_BOUNCE_SCALE := 100.0
const WIDEST_COOKIE := 89.0
const COOKIE_SIDE := 256
const CONE_STEPS := 128

## The job's `lights`. Each names a node of the glTF scene, which gives its place.
var entries: Array[Dictionary] = []
var has_shadowmask := false

var _task: Task
var _workspace: Workspace
var _wants_shadowmask: bool
## For each entry, the layers that it lights and those that shade it.
var _masks: Array[Dictionary] = []


func _init(task: Task, workspace: Workspace, wants_shadowmask: bool) -> void:
	_task = task
	_workspace = workspace
	_wants_shadowmask = wants_shadowmask


## Returns whether the light takes part in the bake.
func add(light: Light3D, name: String) -> bool:
	if not _is_baked(light, name):
		return false
	var is_static := light.light_bake_mode == Light3D.BAKE_STATIC
	var entry := {
		"node": _literal_pattern(name),
		"intensity": Units.intensity_of(light),
		"color": Units.rgb(Units.colour_of(light)),
		"bounce_scale": clampf(light.light_indirect_energy, 0.0, MOST_BOUNCE_SCALE),
	}
	if light is DirectionalLight3D:
		entry.merge({"type": "sun", "angle": light.light_angular_distance})
	else:
		entry.merge(_lamp_keys(light, name))
	if light is DirectionalLight3D and not is_static and _wants_shadowmask and not has_shadowmask:
		has_shadowmask = true
		entry["mixed"] = true
	else:
		# Godot draws even a static light on whatever the probes light.
		entry["direct"] = "lightmaps" if is_static else "none"
	entries.append(entry)
	_masks.append({"receivers": light.light_cull_mask, "blockers": light.shadow_caster_mask})
	return true


## Applies the lights' masks, given the render layers of each node by its name.
func link(layers: Dictionary[String, int]) -> void:
	for index in entries.size():
		for key: String in _masks[index]:
			var mask: int = _masks[index][key]
			var others := layers.keys().filter(
				func(name: String) -> bool: return not layers[name] & mask
			)
			if others:
				entries[index][key] = {"except": others.map(_literal_pattern)}


func _literal_pattern(name: String) -> String:
	return name.replace("[", "[[]").replace("*", "[*]").replace("?", "[?]").replace("\\", "?")


func _is_baked(light: Light3D, name: String) -> bool:
	var sun := light as DirectionalLight3D
	if sun and sun.sky_mode == DirectionalLight3D.SKY_MODE_SKY_ONLY:
		return false
	if (
		light.light_bake_mode == Light3D.BAKE_DISABLED
		or light.editor_only
		or light.light_energy <= 0
	):
		return false
	if not sun and light.get_param(Light3D.PARAM_RANGE) <= 0:
		return false
	if light.light_negative:
		_task.warn("negative lights are left out", name)
		return false
	if light.is_visible_in_tree():
		return true
	if light.light_bake_mode == Light3D.BAKE_STATIC:
		_task.warn("hidden Static lights are baked, as Godot bakes them", name)
	return light.light_bake_mode == Light3D.BAKE_STATIC


func _lamp_keys(light: Light3D, name: String) -> Dictionary:
	var keys := {
		"type": "point",
		"radius": light.light_size,
		"range": light.get_param(Light3D.PARAM_RANGE),
		"decay": clampf(light.get_param(Light3D.PARAM_ATTENUATION), -10.0, 10.0),
	}
	var spot := light as SpotLight3D
	if spot:
		keys["ies"] = _workspace.add_unnamed("ies", _cone_profile(spot).to_ascii_buffer())
	# Godot draws a projector only for a light with shadows.
	if light.light_projector and light.shadow_enabled:
		var image := Images.of_texture(light.light_projector, COOKIE_SIDE)
		if image and spot and spot.spot_angle <= WIDEST_COOKIE:
			keys.merge(_projector_keys(image, spot.spot_angle), true)
		else:
			_task.warn("projectors are baked only for spots of up to 89 degrees", name)
	return keys


func _projector_keys(image: Image, angle: float) -> Dictionary:
	var cookie := Images.mapped(
		image, func(pixel: Color) -> Color: return Color(pixel * pixel.a, 1)
	)
	var file := _workspace.add_unnamed("png", cookie.save_png_to_buffer())
	return {"type": "spot", "inner_angle": angle, "outer_angle": angle, "cookie": file}


## Godot's cones fade by another curve than glTF's, so the curve is given as an IES profile.
func _cone_profile(spot: SpotLight3D) -> String:
	var widest := clampf(spot.spot_angle, 0.1, 180.0)
	var angles := PackedStringArray()
	var values := PackedStringArray()
	for step in CONE_STEPS + 1:
		var angle := widest * step / CONE_STEPS
		var rim := maxf((1.0 - cos(deg_to_rad(angle))) / (1.0 - cos(deg_to_rad(widest))), 0.0001)
		angles.append("%.5f" % angle)
		values.append("%.5f" % maxf(1.0 - rim ** (1.0 / spot.spot_angle_attenuation), 0.0))
	var header := "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 %d 1 1 2 0 0 0\n1 1 0\n" % angles.size()
	return header + "%s\n0\n%s\n" % ["\n".join(angles), "\n".join(values)]
