/* Random walks through the scene: paths that bounce diffusely and are never absorbed. They find out which spaces are
 * connected, and how large those are. */
#pragma once

#include "common/box.h"
#include "common/tracer/tracer.h"

struct random_walk {
    const struct scene *scene;
    const struct tracer *tracer;
    uint32_t seed;
    bool transmits; /* it passes through surfaces with diffuse transmission half the time, as light may */
    struct ray ray; /* the next step; after an escape, the step that escaped */
    vec3 normal;    /* of the side that the ray leaves; zero at a point in space */

    struct hit hit; /* of the latest step */
    bool on_front;  /* whether that step met its triangle from the front */
    uint32_t steps, front_hits;
    float length; /* of all steps that hit something */
};

/* Starts at a place on the front or the back of a triangle. */
struct random_walk walk_from_surface(const struct scene *scene, const struct tracer *tracer, uint32_t triangle,
                                     vec2 barycentrics, bool back, uint32_t seed);

/* Starts at a point within the scene's bounds, in any direction. */
struct random_walk walk_from_point(const struct scene *scene, const struct tracer *tracer, vec3 point, uint32_t seed);

/* Starts on a lamp, uniformly among the directions in which it may shine. A step needs an origin within the scene's
 * bounds. */
struct random_walk walk_from_lamp(const struct scene *scene, const struct tracer *tracer, const struct light *light,
                                  float room_size, uint32_t seed);

/* Moves a ray's origin up to the scene's bounds, since the tracer takes none from far outside. False if it misses them.
 */
bool ray_enter_bounds(struct ray *ray, struct box bounds);

/* Traces the next step, and draws the one after it. False if the ray escaped from the scene. */
bool walk_step(struct random_walk *walk);

/* Whether nothing lies between the walk's current point and another, on the side that the walk is on. */
bool walk_sees(const struct random_walk *walk, vec3 point);

/* Returns the least mean free path of a space that counts as a room, and not as the inside of a wall or a lamp's
 * bulb. It is half a metre, or less in a scene that is itself a small model. `scene_size` is the longest side of its
 * bounds. */
float least_room_size(float scene_size);

/* Whether a point within the scene's bounds is shut in a space with a mean free path under `room_size`. */
bool point_is_confined(const struct scene *scene, const struct tracer *tracer, vec3 point, float room_size);

/* Returns where a lamp's light starts. A lamp that lies in a ceiling's plane is moved to the side that it shines
 * on. */
vec3 lamp_start(const struct light *light, float room_size);
