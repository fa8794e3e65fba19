/* Bounds on where lights are and where they shine: the light tree's nodes while it is built. */
#pragma once

#include "kernels/world.h"

struct cluster {
    vec3 low, high;
    vec3 axis;
    float spread, fall; /* radians; see struct light_node */
    float candela;      /* 0: no light at all */
    float range;
    uint32_t link;
    bool flat; /* its lights lie in one plane, at right angles to the axis */
    vec3 on_plane;
};

struct cluster cluster_of_lamp(const struct scene *scene, uint32_t index);
struct cluster cluster_of_emitter(const struct scene *scene, uint32_t index);
struct cluster cluster_join(struct cluster a, struct cluster b);
struct light_node cluster_node(struct cluster cluster);
struct light_node cluster_fork(struct cluster first, struct cluster second, uint32_t first_child);
