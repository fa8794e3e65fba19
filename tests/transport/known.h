/* Closed forms that say how simple scenes are lit, and what the transport's tests share. */
#pragma once

#include "tests/support/baked.h"

/* A job's lights: 100 lux straight down, with no disc. */
#define NOON "lights: [{type: sun, direction: [0, -1, 0], intensity: 100, angle: 0}]\n"
#define WHITE_SKY "environment: {color: [1, 1, 1]}\n"

/* Lux on a floor at `point` from a point light. */
double lux_from_point(vec3 point, vec3 light, double candela);

/* Likewise from an evenly bright, level rectangle above it, between two opposite corners (Lambert's formula). */
double lux_from_panel(vec3 point, vec3 low, vec3 high, double nits);

/* Point `index` of `side` by `side` at y = 0, from -reach to reach. */
vec3 grid_point(int index, int side, float reach);

/* The mean irradiance at those points of a floor. */
vec3 mean_over_grid(const struct baked *baked, int side, float reach);

/* Adds a black shape, or one of a material made on the spot. */
int add_black(struct sketch *sketch, const char *name, struct shape shape);
int add_made_of(struct sketch *sketch, struct shape shape, struct sketch_material material);

/* A black floor named "floor", and a room of 1 m whose walls glow with 1 nit. */
struct sketch open_floor(float size);
struct sketch furnace(float albedo);

/* Writes a flat Radiance file of 64 by 32 pixels of a quarter nit, but for one of 4096 nits, and returns its name. */
const char *sky_with_a_sun(int column, int row);

/* The brightness of one term of the raw sums, as a mean over all texels, and the variance that the bake estimates for
 * that mean. The bake must have no layers and only whole passes. */
struct mean_estimate {
    double mean, variance;
};

struct mean_estimate raw_mean(const struct baked *baked, uint32_t term);

/* Fails if two bakes' mean light differs by over four standard errors, or if those are over `widest` of the light. */
void check_same_mean(const struct baked *one, const struct baked *other, double widest);
