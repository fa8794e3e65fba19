/* Builds the triangles of a sketch. A function that is given a shape by value takes ownership of it, so calls can
 * nest. */
#pragma once

#include <stddef.h>

#include "kernels/vector.h"

enum shape_attribute { SHAPE_NORMALS = 1, SHAPE_UVS = 2, SHAPE_LIGHTMAP_UVS = 4, SHAPE_COLOURS = 8 };

struct shape_corner {
    vec3 position, normal;
    vec2 uv, lightmap_uv;
    float colour[4];
};

/* A zeroed one is empty. */
struct shape {
    struct shape_corner *corners; /* three a triangle; owned */
    size_t corner_count;
    unsigned attributes; /* those that are written: at first normals and UVs */
};

/* Corners start with the face's normal and white. Both sets of UVs span the unit square on every quad. */
struct shape shape_triangle(vec3 a, vec3 b, vec3 c);        /* anticlockwise from the front */
struct shape shape_patch(vec3 a, vec3 b, vec3 c, vec3 d);   /* anticlockwise too, as two triangles */
struct shape shape_quad(vec3 corner, vec3 u, vec3 v);       /* faces u x v */
struct shape shape_floor(float size, float height);         /* a square about the Y axis that faces up */
struct shape shape_box(vec3 low, vec3 high);                /* faces outwards */
struct shape shape_room(float size);                        /* a cube that faces inwards, with its floor at y = 0 */
struct shape shape_sphere(float radius, uint32_t segments); /* about the origin; smooth */

/* Turns an outline of (radius, height) about the Y axis. A rising one faces outwards. Gentle bends are smooth. */
struct shape shape_lathe(const vec2 *outline, size_t count, uint32_t segments);

struct shape shape_flipped(struct shape shape);
struct shape shape_moved(struct shape shape, vec3 step);
struct shape shape_with(struct shape shape, unsigned attributes); /* sets which attributes are written */
struct shape shape_joined(struct shape shape, struct shape more);
void shape_add(struct shape *shape, struct shape more);
