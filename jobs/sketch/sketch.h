/* Small glTF scenes made in code, for tests and the demo:
 *
 *     struct sketch sketch = sketch_create();
 *     int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f)});
 *     sketch_add(&sketch, "floor", shape_floor(4, 0), grey);
 *     sketch_light(&sketch, (struct sketch_light){"point", 10, .position = {0, 1, 0}});
 *     bool saved = sketch_save(&sketch, "scene.glb", &error);
 *     sketch_free(&sketch);
 *
 * Whatever adds to a sketch returns the new object's index in the glTF. */
#pragma once

#include "coordinator/import/gltf/document.h"
#include "jobs/sketch/shape.h"

struct sketch {
    struct document document; /* its `root` is the JSON tree, for all that no function here sets */
};

struct sketch_image {
    uint32_t width, height;
    const uint32_t *pixels; /* RGBA with red in the low byte; rows run down from v = 0 */
    bool smooth;            /* bilinear; else the nearest pixel */
};

/* A zeroed one is black and opaque. */
struct sketch_material {
    const char *name;
    vec3 albedo;
    vec3 emission;          /* nits */
    const char *alpha_mode; /* "MASK" or "BLEND" */
    float alpha;            /* read only with a mode */
    float transmission;
    bool double_sided;
    struct sketch_image texture; /* multiplies albedo and alpha */
};

/* A zeroed rotation or scale changes nothing. */
struct sketch_node {
    const char *name;
    double translation[3];
    vec4 rotation; /* a quaternion */
    vec3 scale;
};

struct sketch_light {
    const char *type; /* "directional", "point" or "spot" */
    float intensity;
    vec3 position;
    vec3 direction;                 /* zero: straight down */
    vec3 colour;                    /* zero: white */
    float range;                    /* 0: none */
    float inner_angle, outer_angle; /* of a spot; radians */
    const char *name;
};

enum { NO_MATERIAL = -1, NO_MESH = -1 };

struct sketch sketch_create(void);
void sketch_free(struct sketch *sketch);
bool sketch_save(const struct sketch *sketch, const char *path, struct error *error);

int sketch_material(struct sketch *sketch, struct sketch_material material);
int sketch_texture(struct sketch *sketch, struct sketch_image image);

/* A mesh of one primitive, and a further primitive for it. Both free the shape. Equal corners are shared. */
int sketch_mesh(struct sketch *sketch, struct shape shape, int material);
int sketch_primitive(struct sketch *sketch, int mesh, struct shape shape, int material);

/* A node at the scene's root. Several with one mesh are instances. */
int sketch_node(struct sketch *sketch, int mesh, struct sketch_node node);

/* Moves a node from the scene's root to under another. */
void sketch_adopt(struct sketch *sketch, int parent, int child);

/* Each returns a new node: with a mesh of its own where the shape is, with a lamp, or with a camera. */
int sketch_add(struct sketch *sketch, const char *name, struct shape shape, int material);
int sketch_light(struct sketch *sketch, struct sketch_light light);
int sketch_camera(struct sketch *sketch, vec3 position, vec3 target, float vertical_fov);

/* Quaternions: a right-handed turn in radians, and what points -Z along a direction and keeps X level. */
vec4 rotation_about(vec3 axis, float angle);
vec4 rotation_towards(vec3 direction);

/* These reach the rest of glTF. `list` is a key of the root, such as "nodes". Pushing takes over the reference. */
json_t *sketch_item(const struct sketch *sketch, const char *list, int index);
int sketch_push(struct sketch *sketch, const char *list, json_t *item);
int sketch_floats(struct sketch *sketch, const float *values, size_t count, uint32_t width); /* an accessor */

/* Sets an extension of an object, taking the reference, and lists it as used. */
void sketch_extend(struct sketch *sketch, json_t *object, const char *extension, json_t *value);
