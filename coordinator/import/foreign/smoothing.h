/* Computes normals for the faces of an OBJ that are in a smoothing group and have none of their own. */
#pragma once

#include <stddef.h>

#include "kernels/vector.h"

struct smooth_corner {
    uint32_t vertex, group;
    bool starts_face;
    size_t text_end; /* for the caller: where the corner ends in the text */
    bool has_uv;
    vec3 normal; /* the result; zero in all corners of a face that stays flat */
};

/* A corner's normal is the mean of those of its group's faces at its vertex, weighted by their angles there. */
void smoothing_find_normals(const vec3 *positions, struct smooth_corner *corners, size_t count);
