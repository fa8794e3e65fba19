#include "common/geometry/inside_cache.h"

/* One ray that escapes through a crack makes a buried point seem open, and then its black shows. So it takes two open
 * points to call another one open, but only one point that is inside to call it inside. */
enum { OPEN_WITNESSES = 2, MOST_RAYS = 4 };

#define MIN_UP_COSINE 0.9f /* Fans about other directions may well give other answers. */

bool inside_cache_find(const struct inside_cache *cache, const struct occluders *occluders, float radius,
                       struct cached_point *point)
{
    int rays = 0, open = 0;
    for (size_t age = 1; age <= cache->count && age <= CACHED_POINTS && rays < MOST_RAYS; age++) {
        const struct cached_point *known = &cache->points[(cache->count - age) % CACHED_POINTS];
        vec3 way = minus(known->position, point->position);
        if (dot3(way, way) > square(radius) || dot3(known->up, point->up) < MIN_UP_COSINE
            || known->passed_group != point->passed_group)
            continue;
        rays++;
        if (occluders_block(occluders, (struct ray){point->position, 1, way, 0, point->passed_group}))
            continue;
        point->inside = known->inside;
        if (known->inside || ++open == OPEN_WITNESSES)
            return true;
    }
    return false;
}
