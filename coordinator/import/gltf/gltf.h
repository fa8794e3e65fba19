/* Helpers that read and extend a glTF tree. Whatever is absent reads as NULL, or as the given default. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "kernels/vector.h"

enum { GLB_HEADER_SIZE = 12, GLB_CHUNK_HEADER_SIZE = 8 }; /* bytes */
enum { TARGET_VERTICES = 34962, TARGET_INDICES };         /* of a bufferView */

#define EMISSIVE_STRENGTH "KHR_materials_emissive_strength"
#define MESHOPT "EXT_meshopt_compression"
#define QUANTIZATION "KHR_mesh_quantization"
#define BASIS_SOURCE "extensions/KHR_texture_basisu/source"

/* This key in a node's extras marks it as moving. It is set when converting formats whose skins and animations are
 * dropped. */
#define EXTRA_MOVES "lightfarm_moves"

/* This key in an OBJ material's extras names the missing MTL file that should describe it. */
#define EXTRA_MISSING "lightfarm_missing"

/* The keys under which glTF and its extensions refer to a bufferView. The list ends with NULL. */
extern const char *const gltf_view_keys[];

/* Follows a path of keys separated by slashes, such as "extensions/KHR_lights_punctual/light". */
json_t *gltf_get(const json_t *object, const char *path);

double gltf_number(const json_t *object, const char *path, double otherwise);
size_t gltf_size(const json_t *object, const char *path); /* 0 if absent */
const char *gltf_text(const json_t *object, const char *path, const char *otherwise);

/* Leaves the numbers as they are if the list is absent. */
void gltf_numbers(const json_t *object, const char *path, double *numbers, size_t count);
void gltf_set_size(json_t *object, const char *key, size_t size);

/* Returns the item of the document's `list` whose index the object has at `path`. */
json_t *gltf_follow(const struct document *document, const char *list, const json_t *object, const char *path);
json_t *gltf_item(const struct document *document, const char *list, size_t index);
size_t gltf_count(const struct document *document, const char *list);

/* Appends to one of an object's lists, which it creates if need be. Takes the item's reference, and returns its
 * index. */
json_int_t gltf_append(json_t *object, const char *list, json_t *item);

/* These return an item of an object's list, and one of an object's extensions. */
json_t *gltf_entry(const json_t *object, const char *key, size_t index);
json_t *gltf_extension(const json_t *object, const char *name);
bool gltf_uses(const json_t *root, const char *extension);

/* These merge recursively into an object, or into one of its extensions, which is then added to extensionsUsed. Both
 * take the reference of what is merged. */
void gltf_merge(json_t *object, json_t *addition);
void gltf_extend(json_t *root, json_t *object, const char *name, json_t *value);

json_t *gltf_triple(vec3 value);

/* Makes a JSON string of any bytes. If they are not UTF-8, those outside ASCII become question marks. */
json_t *json_text(const char *text);

/* These remove an extension that has been applied from an object, and from the document's lists of used and required
 * extensions. */
void gltf_remove_extension(json_t *object, const char *name);
void gltf_retire_extension(struct document *document, const char *name);

/* Retires an extension that compresses meshes, and sets KEY_COMPRESSED if the document used it. */
void gltf_retire_compression(struct document *document, const char *name);

bool gltf_is_from_blender(const struct document *document);

/* The index of the image that a texture is decoded from, or NULL. */
const json_t *texture_source(const struct document *document, const json_t *texture);

/* Copies a PNG into the buffer, and returns its new image. */
json_int_t image_append(struct document *document, struct bytes png);

/* Returns the size in bytes, or 0 for a type that glTF does not have. */
size_t component_size(uint32_t component_type);

/* A bufferView's part of the buffer, borrowed. Empty if there is no such view. */
struct bytes view_bytes(const struct document *document, const json_t *view);

/* Returns an accessor's count and type, without reading its bytes. */
struct elements accessor_layout(const json_t *accessor);

/* How many bytes of its view an accessor spans, from its own offset. */
size_t accessor_span(const json_t *accessor, const json_t *view);

/* Reads an accessor that must have from `min_width` to `max_width` components. `role` is for messages. */
bool accessor_read_as(const struct document *document, const json_t *index, const char *role, uint32_t min_width,
                      uint32_t max_width, struct elements *elements, struct error *error);

/* Appends vertex data, padded as glTF requires, and points the accessor at it. If the accessor has bounds, they are
 * recomputed. */
void accessor_store(struct document *document, json_t *accessor, const struct elements *elements);

/* Appends the corners of triangles, and returns their new accessor. */
json_int_t accessor_append_corners(struct document *document, const uint32_t *corners, size_t count);
