/* Remembers the latest answers of point_is_inside_solid, which takes dozens of long rays. Points that are near each
 * other and in view of each other are in the same space, so one short ray can stand in for that test. An answer then
 * depends on the points that came before, so a cache must serve points in a fixed order. */
#pragma once

#include "common/geometry/occluders.h"

enum { CACHED_POINTS = 32 };

struct cached_point {
    vec3 position, up;
    uint32_t passed_group;
    bool inside;
};

/* It is empty if `count` is 0. */
struct inside_cache {
    size_t count; /* of all the points that there have been */
    struct cached_point points[CACHED_POINTS];
};

/* Gives the answer for a point from those within `radius` of it, or returns false if they do not settle it. */
bool inside_cache_find(const struct inside_cache *cache, const struct occluders *occluders, float radius,
                       struct cached_point *point);

static inline void inside_cache_add(struct inside_cache *cache, struct cached_point point)
{
    cache->points[cache->count++ % CACHED_POINTS] = point;
}
