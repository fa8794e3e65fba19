/* Checks single places in the pictures of Babylon.js and Bevy, where `render` is no reference: mirrors, normal maps and
 * moving objects. All pictures are from the camera of SHOT_FLAGS. */
#pragma once

#include "tests/engines/pictures.h"

/* Members of a shot: a matte ball that moves from one of bake_two_rooms' rooms to the other. */
#define BALL_INTO_LIGHT ", \"ball\": {\"metallic\": 0, \"places\": [[-1.2, 0, 0], [1.4, -0.3, 0]]}"
#define BALL_INTO_DARK ", \"ball\": {\"metallic\": 0, \"places\": [[1.4, -0.3, 0], [-1.2, 0, 0]]}"
#define LIT_BALL ((vec3){1.4f, -0.3f, 0})

/* The same beside the first of the yard's listed probes. */
#define BALL_IN_YARD ", \"ball\": {\"metallic\": 0, \"places\": [[0, 1.2, 1.5]]}"
#define YARD_BALL ((vec3){0, 1.2f, 1.5f})

/* The same for a mirror ball, which ends in bake_mirrors' blue room. */
#define MIRROR_BALL ", \"ball\": {\"metallic\": 1, \"places\": [[1.4, 0, 0], [-0.9, 0.5, 0]]}"

/* Reads RGBA floats of a picture that is `fineness` times as wide as ours. */
struct exr_image read_floats(const char *path, uint32_t fineness, bool bottom_first);

/* Returns the bilinear colour where a point of the scene shows. */
vec3 colour_at(struct exr_image picture, vec3 point);

/* Returns the job's key for a sky whose colour tells its direction. */
const char *sky_of_directions(float nits);

/* A red and a blue room that glow, under that sky. One mesh has a mirror in each, and one outside. */
const struct baked *bake_mirrors(void);
void check_mirrors(struct exr_image picture, const struct exported *exported);

/* A mixed sun, a far point lamp and a spot over a floor, and over the backs of a sealed room's walls. */
const struct baked *bake_mixed_lamps(void);

/* This is for that scene, and for bake_two_rooms. */
void check_sealed_room_is_black(struct exr_image picture);

/* Returns the unshadowed light of bake_two_rooms' mixed lamp. */
vec3 mixed_lamp_lux(vec3 point, vec3 normal);

/* Checks the light on a matte ball, in the yard or in the two rooms. */
void check_ball(struct exr_image picture, const struct baked *baked, const struct exported *exported, vec3 centre,
                float tolerance);
