/* Maps where a large triangle is hidden, as the ground is under a building. It tests a grid of points, and the lines
 * between them, so that an alley between two buildings is found however narrow it is. */
#pragma once

#include "common/geometry/occluders.h"

/* All or part of a triangle in world space. */
struct face_piece {
    uint32_t triangle;
    vec2 barycentrics[3];
    float texel; /* the side of one, in the scene's units */
};

struct face_point {
    vec2 barycentrics; /* on the piece */
    bool is_hidden;    /* and so are the lines to its neighbours */
};

struct face_points {
    struct face_point *items; /* owned */
    size_t count;
    float spacing; /* No neighbours are farther apart than this, in the scene's units. */
};

/* Returns the least spacing of points on a piece: half a metre, or three texels if that is more. Props are then
 * too small to hide part of a floor, so moving one does not change the floor's charts. */
float hidden_points_spacing(float texel);

/* Returns the points of each piece. Where they lie depends only on the pieces' shapes. */
struct face_points *hidden_points_find(const struct occluders *occluders, const struct face_piece *pieces,
                                       size_t count);
void hidden_points_free(struct face_points *points, size_t count);
