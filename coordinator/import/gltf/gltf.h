/* Reading and growing a glTF tree. Whatever is absent reads as NULL, or as its default. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "kernels/vector.h"

enum { GLB_HEADER_SIZE = 12, GLB_CHUNK_HEADER_SIZE = 8 }; /* bytes */

#define EMISSIVE_STRENGTH "KHR_materials_emissive_strength"
#define BASIS_SOURCE "extensions/KHR_texture_basisu/source"

/* In the extras of a node that moves in a file whose skins and animations glTF did not get. */
#define EXTRA_MOVES "lightfarm_moves"

/* In the extras of a material that an OBJ uses: the name of the missing file that should describe it. */
#define EXTRA_MISSING "lightfarm_missing"

/* The keys under which glTF and its extensions name a bufferView, up to a NULL. */
extern const char *const gltf_view_keys[];

/* Follows keys that slashes separate: "extensions/KHR_lights_punctual/light". */
json_t *gltf_get(const json_t *object, const char *path);

double gltf_number(const json_t *object, const char *path, double otherwise);
size_t gltf_size(const json_t *object, const char *path); /* 0 if absent */
const char *gltf_text(const json_t *object, const char *path, const char *otherwise);

/* Leaves the numbers as they are if the list is absent. */
void gltf_numbers(const json_t *object, const char *path, double *numbers, size_t count);
void gltf_set_size(json_t *object, const char *key, size_t size);

/* The item of one of the document's lists that the object refers to. */
json_t *gltf_follow(const struct document *document, const char *list, const json_t *object, const char *path);
json_t *gltf_item(const struct document *document, const char *list, size_t index);
size_t gltf_count(const struct document *document, const char *list);

/* Adds to a list of an object, making the list if need be. Takes the reference, and returns the new index. */
json_int_t gltf_append(json_t *object, const char *list, json_t *item);

/* The item of an object's list, and an object's extension. */
json_t *gltf_entry(const json_t *object, const char *key, size_t index);
json_t *gltf_extension(const json_t *object, const char *name);
bool gltf_uses(const json_t *root, const char *extension);

/* Merge into an object at every depth, and into its extension, which the root then lists. Both take the reference. */
void gltf_merge(json_t *object, json_t *addition);
void gltf_extend(json_t *root, json_t *object, const char *name, json_t *value);

json_t *gltf_triple(vec3 value);

/* A JSON string of any bytes: if they are not UTF-8, those past ASCII become question marks. */
json_t *json_text(const char *text);

/* Takes an extension that has been dealt with off an object, or off the lists of those that the document uses. */
void gltf_remove_extension(json_t *object, const char *name);
void gltf_retire_extension(struct document *document, const char *name);

bool gltf_is_from_blender(const struct document *document);

/* The index of the image that a texture is decoded from, or NULL. */
const json_t *texture_source(const struct document *document, const json_t *texture);

/* Copies a PNG into the buffer, and returns its new image. */
json_int_t image_append(struct document *document, struct bytes png);

/* In bytes; 0 for a type that glTF does not have. */
size_t component_size(uint32_t component_type);

/* A bufferView's part of the buffer, borrowed. Empty if there is no such view. */
struct bytes view_bytes(const struct document *document, const json_t *view);

/* An accessor's layout, with no bytes. */
struct elements accessor_layout(const json_t *accessor);

/* How many bytes of its view an accessor spans, from its own offset. */
size_t accessor_span(const json_t *accessor, const json_t *view);

/* Reads an accessor that must have from `least` to `most` components. `role` is for messages. */
bool accessor_read_as(const struct document *document, const json_t *index, const char *role, uint32_t min_width,
                      uint32_t max_width, struct elements *elements, struct error *error);

/* Appends vertex data, padded as glTF asks, and points the accessor at it. Bounds that it has are found anew. */
void accessor_store(struct document *document, json_t *accessor, const struct elements *elements);

/* Appends the corners of triangles, and returns their new accessor. */
json_int_t accessor_append_corners(struct document *document, const uint32_t *corners, size_t count);
