@tool
extends RefCounted
## Writes the job for a LightmapGI, from its settings and the scene as it is when this is created.

const Gltf := preload("gltf.gd")
const Lights := preload("lights.gd")
const Shapes := preload("shapes.gd")
const SkyLight := preload("sky.gd")
const Task := preload("task.gd")
const Units := preload("units.gd")
const Unwrapping := preload("unwrapping.gd")
const Workspace := preload("workspace.gd")

const JOB := "job.yaml"
## The job's keys for each value of the LightmapGI's quality.
const QUALITIES: Array[Dictionary] = [
	{"samples": 64, "target_error": 0.02},
	{"samples": 256, "target_error": 0.01},
	{"samples": 1024, "target_error": 0.01},
	{"samples": 4096, "target_error": 0.005},
]
## Godot filters lightmaps bicubically by default, which needs this many texels between them.
const PADDING := 4

var shapes: Shapes
var lights: Lights
## The factor by which the lightmaps and probes are scaled, as the scene's camera scales light.
var exposure: float
var is_interior: bool

var _task: Task
var _workspace: Workspace
var _gltf: Gltf
var _sky: SkyLight
var _job: Dictionary


func _init(scene: Node, lightmap: LightmapGI, task: Task, workspace: Workspace) -> void:
	_task = task
	_workspace = workspace
	_gltf = Gltf.new(task, workspace)
	shapes = Shapes.new(task, _gltf)
	var masks := lightmap.shadowmask_mode != LightmapGIData.SHADOWMASK_MODE_NONE
	lights = Lights.new(task, workspace, masks)
	exposure = Units.exposure_of(_attributes_of(scene, lightmap))
	is_interior = lightmap.interior
	_sky = SkyLight.new(lightmap, _environment_of(scene), exposure)
	for sun: DirectionalLight3D in scene.find_children("*", "DirectionalLight3D"):
		_sky.add_sun(sun)
	_read(scene if lightmap == scene else lightmap.get_parent(), scene, lightmap)
	_job = _settings_of(lightmap)
	if not lightmap.global_basis.get_scale().is_equal_approx(Vector3.ONE):
		task.fail(
			"'%s' is scaled, which would misplace its probes. Reset its scale." % lightmap.name
		)


func write() -> void:
	await shapes.write()
	if not shapes.users:
		_task.fail("There is nothing to bake: no visible geometry has the GI mode Static.")
	if _task.has_stopped():
		return
	lights.link(shapes.layers)
	_task.say("Preparing the sky")
	_job["environment"] = await _sky.write(_task, _workspace)
	_job["scene"] = "scene.gltf"
	_gltf.write("scene.gltf")
	_workspace.add_json(JOB, _job)
	_workspace.tidy()


## A node with no owner is not saved with the scene, as the helpers that other add-ons draw.
func _read(node: Node, scene: Node, lightmap: LightmapGI) -> void:
	var name := str(scene.name) + ":" if node == scene else str(scene.get_path_to(node))
	if node is Light3D and lights.add(node as Light3D, name):
		var place := lightmap.global_transform.affine_inverse() * (node as Node3D).global_transform
		_gltf.add_node(name, place.orthonormalized())
	elif node is Node3D:
		shapes.read(node as Node3D, name, lightmap)
	for child in node.get_children():
		if child.owner:
			_read(child, scene, lightmap)


func _settings_of(lightmap: LightmapGI) -> Dictionary:
	var layers := ["directional"] if lightmap.directional else []
	var job := {
		"uvs": "keep",
		"texels_per_unit": lightmap.texel_scale / Unwrapping.default_texel_size(),
		"lightmap_size": lightmap.max_texture_size,
		"padding": PADDING,
		"bounces": lightmap.bounces,
		"denoise": "auto" if lightmap.use_denoiser else "off",
		"layers": layers + (["shadowmask"] if lights.has_shadowmask else []),
		# Godot takes the bounds of a lightmap from its probes, so there must be some.
		"probes": "auto",
		"lights": lights.entries,
	}
	if lightmap.bounce_indirect_energy != 1.0:
		job["materials"] = [{"match": "*", "bounce_scale": lightmap.bounce_indirect_energy}]
	return job.merged(QUALITIES[lightmap.quality])


## Returns a property of the scene's WorldEnvironment, or else of one of its cameras. The editor's
## own world is not asked, since it may show the preview environment.
func _setting_of(scene: Node, of_world: StringName, of_camera: StringName) -> Resource:
	for world: Node in [scene] + Array(scene.find_children("*", "WorldEnvironment")):
		if world is WorldEnvironment and world.get(of_world):
			return world.get(of_world)
	for camera in scene.find_children("*", "Camera3D"):
		if camera.get(of_camera):
			return camera.get(of_camera)
	return null


func _environment_of(scene: Node) -> Environment:
	var environment := _setting_of(scene, &"environment", &"environment") as Environment
	var default: String = ProjectSettings.get_setting(
		"rendering/environment/defaults/default_environment"
	)
	return environment if environment or not default else load(default)


func _attributes_of(scene: Node, lightmap: LightmapGI) -> CameraAttributes:
	if lightmap.camera_attributes:
		return lightmap.camera_attributes
	return _setting_of(scene, &"camera_attributes", &"attributes")
