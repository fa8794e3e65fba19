/* What the tests of leaks, noise and seams build their scenes from. */
#pragma once

#include "tests/support/baked.h"

#define TEXEL (1.0f / 16)
#define SKY "environment: {color: [1, 1, 1]}\n"
#define NOON "lights: [{type: sun, direction: [0, -1, 0], intensity: 100, angle: 0}]\n"
#define FILTERED "denoise: filter\n"

/* About the Y axis, in radians. */
vec3 turned(vec3 point, float angle);
struct shape shape_turned(struct shape shape, float angle);

/* A box about the Y axis, and its four sides alone. They face outwards. */
struct shape crate(float half, float bottom, float top);
struct shape shape_fence(float half, float bottom, float top);

/* Adds the box at each quarter turn about the Y axis. */
struct shape with_four_walls(struct shape roof, vec3 low, vec3 high);

/* A sketch of a black floor at y = 0, and the same with one more black thing. */
struct sketch stage(float size);
struct sketch stage_with(float size, struct shape shape);
struct sketch uncut_stage_with(float size, struct shape shape); /* the floor keeps its own UVs */
int black(struct sketch *sketch);

struct range {
    float least, most;
};

/* Of the light on the floor round a turned square about the Y axis, corners included. */
struct range light_round(const struct baked *baked, float half, float angle);

size_t count_texels(const struct baked *baked, enum texel_state state);
