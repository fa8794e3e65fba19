#include "common/geometry/halves.h"

#include <string.h>

#include <stdlib.h>
#include <xxhash.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "kernels/surface.h"

/* The corners as those of a front half. */
static struct corners front_corners(const struct scene *scene, uint32_t triangle)
{
    struct corners corners = corners_of(scene, triangle);
    bool is_back = surface_of(scene, triangle)->flags & SURFACE_BACK_HALF;
    return is_back ? (struct corners){corners.a, corners.c, corners.b} : corners;
}

static bool are_halves(const struct scene *scene, uint32_t front, uint32_t back)
{
    struct corners one = front_corners(scene, front), other = front_corners(scene, back);
    return surface_of(scene, front)->flags & SURFACE_FRONT_HALF && surface_of(scene, back)->flags & SURFACE_BACK_HALF
           && length3(minus(one.a, other.a)) + length3(minus(one.b, other.b)) + length3(minus(one.c, other.c)) == 0;
}

/* Sorting by a hash of the corners brings the halves together, with the front first. A collision may part a pair, which
 * is then not found. */
uint32_t *halves_find_fronts(const struct scene *scene)
{
    uint32_t *fronts = allocate(scene->triangle_count, sizeof *fronts);
    uint64_t *keys = NULL;
    size_t count = 0;
    for (uint32_t triangle = 0; triangle < scene->triangle_count; triangle++) {
        uint32_t half = surface_of(scene, triangle)->flags & (SURFACE_FRONT_HALF | SURFACE_BACK_HALF);
        fronts[triangle] = triangle;
        if (!half)
            continue;
        struct corners corners = front_corners(scene, triangle);
        uint64_t place = XXH3_64bits(&corners, sizeof corners) << 1 | (half == SURFACE_BACK_HALF);
        APPEND(keys, count, place << 32 | triangle);
    }
    if (keys)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (are_halves(scene, (uint32_t)keys[i - 1], (uint32_t)keys[i]))
            fronts[(uint32_t)keys[i]] = (uint32_t)keys[i - 1];
    free(keys);
    return fronts;
}

uint32_t *halves_find_backs(const struct scene *scene)
{
    uint32_t *fronts = halves_find_fronts(scene), *backs = allocate(scene->triangle_count, sizeof *backs);
    memset(backs, 0xff, scene->triangle_count * sizeof *backs);
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        if (fronts[i] != i && fronts[i] != NONE)
            backs[fronts[i]] = i;
    free(fronts);
    return backs;
}
