/* Bounds on the positions and directions of lights, which become the nodes of the light tree. */
#pragma once

#include "kernels/world.h"

struct light_bounds {
    vec3 low, high;
    vec3 axis;
    float spread, fall; /* radians; see struct light_node */
    float candela;      /* 0: no light at all */
    float range;
    uint32_t link;
    bool flat; /* its lights lie in one plane, at right angles to the axis */
    vec3 on_plane;
};

struct light_bounds light_bounds_of_lamp(const struct scene *scene, uint32_t index);

/* `tables` has one for each of the scene's triangles, or is NULL. */
struct light_bounds light_bounds_of_emitter(const struct scene *scene, uint32_t index,
                                            const struct emission_table *tables);

/* `candela` is the sum over the prototype's triangles, in its own space. */
struct light_bounds light_bounds_of_instance(const struct scene *scene, uint32_t index, float candela);
struct light_bounds light_bounds_join(struct light_bounds a, struct light_bounds b);
struct light_node light_bounds_node(struct light_bounds bounds);
struct light_node light_bounds_interior_node(struct light_bounds first, struct light_bounds second,
                                             uint32_t first_child);
