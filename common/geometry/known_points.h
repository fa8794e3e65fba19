/* Remembers points whose space is known, so that one ray to such a point can stand in for a search of that space. */
#pragma once

#include "common/geometry/occluders.h"

enum { REMEMBERED_POINTS = 32 };

/* The latest points with one answer, in a ring. A zeroed one is empty. */
struct known_points {
    float x[REMEMBERED_POINTS], y[REMEMBERED_POINTS], z[REMEMBERED_POINTS];
    uint32_t count; /* of all that there have been */
};

static inline vec3 known_point(const struct known_points *known, int slot)
{
    return (vec3){known->x[slot], known->y[slot], known->z[slot]};
}

static inline void set_known_point(struct known_points *known, int slot, vec3 position)
{
    known->x[slot] = position.x, known->y[slot] = position.y, known->z[slot] = position.z;
}

static inline void add_known_point(struct known_points *known, vec3 position)
{
    set_known_point(known, (int)(known->count++ % REMEMBERED_POINTS), position);
}

/* Tries as many of the points nearest to the ray's origin as `rays`. Returns the slot of one that is in view, or -1. */
int find_known_point_in_view(const struct occluders *occluders, const struct known_points *known, struct ray ray,
                             int rays);
