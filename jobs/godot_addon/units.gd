@tool
extends RefCounted
## Godot's units of light and colour.


static func are_physical() -> bool:
	return ProjectSettings.get_setting("rendering/lights_and_shadows/use_physical_light_units")


## Returns the factor by which a camera scales light. Scripts cannot ask Godot for it.
static func exposure_of(attributes: CameraAttributes) -> float:
	if not attributes:
		return 1.0
	var factor := attributes.exposure_multiplier
	if not are_physical():
		return factor
	var camera := attributes as CameraAttributesPhysical
	if not camera:
		return factor * attributes.exposure_sensitivity / 3072007.0
	var stops := camera.exposure_aperture ** 2.0 * camera.exposure_shutter_speed
	return factor * camera.exposure_sensitivity / (120.0 * stops)


## Returns a light's linear colour, with its temperature.
static func colour_of(light: Light3D) -> Color:
	var colour := light.light_color.srgb_to_linear()
	return colour * light.get_correlated_color().srgb_to_linear() if are_physical() else colour


## Returns a sun's lux, or a lamp's candela. Godot spreads a spot's lumens over pi steradians,
## whatever its angle.
static func intensity_of(light: Light3D) -> float:
	if not are_physical():
		return PI * light.light_energy
	var steradians := 4.0 * PI if light is OmniLight3D else PI if light is SpotLight3D else 1.0
	return light.light_energy * light.get_param(Light3D.PARAM_INTENSITY) / steradians


static func rgb(colour: Color) -> Array[float]:
	return [maxf(colour.r, 0.0), maxf(colour.g, 0.0), maxf(colour.b, 0.0)]


static func xyz(vector: Vector3) -> Array[float]:
	return [vector.x, vector.y, vector.z]
