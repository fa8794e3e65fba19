/* Which of the spaces in a scene a viewer can be in: the open air, whatever is connected to it, and rooms.
 * The job's views play no part, since they never change a bake's result. */
#pragma once

#include "common/box_bvh.h"
#include "coordinator/visibility/walk.h"

struct open_space {
    const struct scene *scene;
    struct tracer *tracer; /* owned */
    float room_size;       /* from least_room_size */
    vec3 *sources;         /* owned: points at the lamps and on the emitters that are not shut in a small space */
    size_t source_count;
    struct box_bvh source_bvh;
    vec3 *low_suns; /* owned: unit directions towards the suns that shine from below */
    size_t low_sun_count;
};

/* The scene must outlive it. It must be freed after a failure too. */
bool open_space_create(struct open_space *space, const struct scene *scene, struct error *error);
void open_space_free(struct open_space *space);

/* One random trial of whether a side of a triangle faces such a space. It succeeds far more often if the side does. */
bool open_space_trial(const struct open_space *space, uint32_t triangle, vec2 barycentrics, bool back, uint32_t seed);
