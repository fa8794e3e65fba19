/* The small scene that the self-test traces, and the irradiance of its texels in closed form.
 *
 * A wide floor of two colours lies under a sky, and under a sun, a lamp and an emitter that are so high that they light
 * it evenly. An opaque square and a pane cast shadows on it, from a height at which they hide almost none of the sky.
 * Texels that face up receive the direct light, and those that face down receive one bounce from the floor. */
#pragma once

#include "kernels/item.h"
#include "kernels/world.h"

enum { REFERENCE_TEXELS = 6 };

struct reference_scene {
    struct world world; /* owns its arrays */
    struct batch_item items[REFERENCE_TEXELS];
    struct fragment fragments[REFERENCE_TEXELS];
    vec3 irradiance[REFERENCE_TEXELS]; /* lux, with one bounce or more */
    vec3 open_irradiance;              /* lux on the floor, outside the shadows */
};

/* A GPU's kernels are compiled for one set of features, so the scene is made to fit: it has only the kinds of light and
 * material that `features` allow, and every table that they make the kernels read. */
struct reference_scene *reference_scene_create(uint32_t features);
void reference_scene_destroy(struct reference_scene *reference);
