/* The scenes that the engines draw, and how their pictures are compared with those of `render`. */
#pragma once

#include "tests/export/exported.h"

enum { WIDTH = 192, HEIGHT = 128, BLOCK = 16, FINE = 8 /* pixels of a browser's, across each of ours */ };

#define SHOT_FLAGS "--camera", "2.5,3.5,5:0,0.3,0:40", "--size", "192x128"

/* Returns the camera of SHOT_FLAGS as JSON, with `more` of its members after a comma. */
const char *shot(int fineness, const char *more);

int add_paint(struct sketch *sketch, struct sketch_material material, float gloss);

/* Matte, with normals that lean towards +u where u is 0.25, and towards -u where it is 0.75. */
int add_ridged_paint(struct sketch *sketch);

/* A sunlit yard with instances. `keys` are added to its job. */
const struct baked *bake_yard_with(float gloss, const char *keys);
const struct baked *bake_yard(float gloss);

/* Two rooms of 2.4 m, seen from outside through the backs of their walls. The one at +X has a baked lamp, a mixed lamp
 * and a panel with a normal map. The other is sealed and black. Each has grass without a lightmap. */
const struct baked *bake_two_rooms(void);

/* Returns the lux that the probes give in the lit one, plus the direct light of its mixed lamp, which no probe holds.
 */
vec3 lit_room_light(const struct baked *baked, vec3 point, vec3 normal);

vec3 block_mean(struct exr_image image, uint32_t left, uint32_t top, uint32_t side);
void check_alike(const char *what, struct exr_image got, struct exr_image wanted, float tolerance);

/* A spot of light about one texel wide, which looks very different under each filter. */
const struct baked *bake_coarse_floor(int padding);
void check_filter(struct exr_image got, const struct baked *baked, const struct exported *exported);

/* `json` is a Shot of pages/shot.d.ts, whose size is a multiple of ours. */
struct exr_image browser_shot(const char *engine, const struct exported *exported, const char *json);
struct exr_image browser_picture(const char *engine, const struct exported *exported, const char *more);
struct exr_image our_picture(const struct baked *baked, const struct exported *exported);

/* Checks that neither kept lamps nor an environment add diffuse light to a lightmap's. */
void check_lit_once(const char *engine);
