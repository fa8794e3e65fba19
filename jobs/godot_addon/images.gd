@tool
extends RefCounted
## Reads the pixels of textures.

const HDR_FORMATS_FROM := Image.FORMAT_RF


## Returns a copy of a texture's pixels that is at most `longest` on a side, or null.
static func of_texture(texture: Texture2D, longest: int) -> Image:
	var image := texture.get_image() if texture else null
	if not image or image.is_empty():
		return null
	image = image.duplicate()
	if image.is_compressed() and image.decompress() != OK:
		return null
	image.clear_mipmaps()
	image.convert(
		Image.FORMAT_RGBAF if image.get_format() >= HDR_FORMATS_FROM else Image.FORMAT_RGBA8
	)
	while maxi(image.get_width(), image.get_height()) > longest:
		if mini(image.get_width(), image.get_height()) > 1:
			image.shrink_x2()
		else:  # shrink_x2 refuses a strip of pixels, such as a palette.
			image.resize(mini(image.get_width(), longest), mini(image.get_height(), longest))
	return image


## Godot takes the pixels of 8-bit images as sRGB, and those of others as linear.
static func linear_pixel(image: Image, x: int, y: int) -> Color:
	var pixel := image.get_pixel(x, y)
	return pixel.srgb_to_linear() if image.get_format() == Image.FORMAT_RGBA8 else pixel


## Returns an sRGB image of `change`, which takes and gives a linear colour.
static func mapped(image: Image, change: Callable) -> Image:
	var result := Image.create_empty(
		image.get_width(), image.get_height(), false, Image.FORMAT_RGBA8
	)
	for y in image.get_height():
		for x in image.get_width():
			var colour: Color = change.call(linear_pixel(image, x, y))
			result.set_pixel(x, y, colour.linear_to_srgb())
	return result


static func mean(image: Image) -> Color:
	var sum := Color(0, 0, 0, 0)
	for y in image.get_height():
		for x in image.get_width():
			sum += linear_pixel(image, x, y)
	return sum / (image.get_width() * image.get_height())


static func brightest(image: Image) -> float:
	var most := 0.0
	for y in image.get_height():
		for x in image.get_width():
			var pixel := linear_pixel(image, x, y)
			most = max(most, pixel.r, pixel.g, pixel.b)
	return most


## Reads a panorama bilinearly, in Godot's layout: -Z is at its edges and +X a quarter across.
static func towards(image: Image, direction: Vector3) -> Color:
	var size := image.get_size()
	var turn := fposmod(atan2(direction.x, -direction.z) / TAU, 1.0)
	var at := Vector2(turn, acos(direction.y) / PI) * Vector2(size) - Vector2(0.5, 0.5)
	var low := Vector2i(at.floor())
	var sum := Color(0, 0, 0, 0)
	for corner: Vector2i in [low, low + Vector2i.RIGHT, low + Vector2i.DOWN, low + Vector2i.ONE]:
		var weights := Vector2.ONE - (at - Vector2(corner)).abs()
		var pixel := linear_pixel(image, posmod(corner.x, size.x), clampi(corner.y, 0, size.y - 1))
		sum += pixel * (weights.x * weights.y)
	return sum
