/* Finds the faces that nobody can see: those that lie wholly inside solids, under the ground or against other faces.
 * The atlas gives them next to no texels. A room is never hidden, however dark and closed it is, since its walls face
 * into it. */
#pragma once

#include "common/tasks/tasks.h"

/* Triangles in world space that are judged together. */
struct face_group {
    uint32_t first, count; /* in a list of triangles */
    float texel;           /* the side of one, in the scene's units */
};

struct face_groups {
    struct face_group *items;
    uint32_t *triangles;
    uint32_t count, triangle_count;
};

/* Such a triangle gathers light on its back too, and so is never hidden. */
bool triangle_is_lit_from_behind(const struct scene *scene, uint32_t triangle);

/* Returns whether each group is hidden, for the caller to free. `helpers` is as for tasks_run. */
bool *hidden_faces_find(const struct occluders *occluders, const struct face_groups *groups, struct messages *helpers);
