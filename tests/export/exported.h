/* Runs exports and renders with the real program, and reads them back. The results last until the test ends. */
#pragma once

#include "common/exr.h"
#include "coordinator/import/gltf/gltf.h"
#include "tests/support/baked.h"

struct exported {
    const char *folder;
    json_t *manifest;
    struct document scene;
};

/* Each ends the test if the program fails. The flags may be just NULL. */
#define EXPORT(baked, folder, ...) export_with(baked, folder, WORDS(__VA_ARGS__))
#define RENDER(baked, ...) render_with(baked, WORDS(__VA_ARGS__))
const struct exported *export_with(const struct baked *baked, const char *folder, const char *const *flags);
struct exr_image render_with(const struct baked *baked, const char *const *flags); /* linear */

const struct document *read_glb(const char *path);
json_t *read_json(const char *path);

/* RGB from an .exr or .hdr; RGBA from 0 to 1, as stored, from a .png. */
struct exr_image read_image(const char *path);
vec3 image_pixel(struct exr_image image, uint32_t x, uint32_t y);

/* Follows keys and indices that slashes separate: "nodes/0/mesh". */
json_t *json_at(const json_t *root, const char *format, ...) PRINTF_LIKE(2);
#define NUMBER_AT(...) json_number_value(json_at(__VA_ARGS__))

/* The primitive of one of the manifest's instances. */
json_t *exported_primitive(const struct exported *exported, size_t instance);

/* An accessor of a primitive, at each corner of its triangles. What it lacks of four components is zero. */
struct corner_values {
    vec4 *values;
    size_t count;
};
struct corner_values corner_values(const struct document *scene, const json_t *primitive, const char *path);

/* Every kind of thing that an export must keep, on a floor that small pages cut in pieces. */
struct sketch sketch_of_everything(void);

/* Two balls, "Lit" and "Unlit", with normals in bytes. The scene says that it has compressed meshes. */
struct sketch sketch_packed(void);
