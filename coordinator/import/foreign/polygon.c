#include "coordinator/import/foreign/polygon.h"

#include <string.h>

#include "common/memory.h"
#include "common/plane.h"

static const double NEGLIGIBLE = 1e-6; /* as a share of the polygon's area */

vec3 polygon_normal(const vec3 *corners, size_t count)
{
    double sum[3] = {0};
    for (size_t i = 2; i < count; i++)
        for (uint32_t axis = 0; axis < 3; axis++) {
            uint32_t u = (axis + 1) % 3, v = (axis + 2) % 3;
            vec3 three[] = {corners[0], corners[i - 1], corners[i]};
            point seen[3];
            for (int k = 0; k < 3; k++)
                seen[k] = point_at(component(three[k], u), component(three[k], v));
            sum[axis] += signed_area(seen);
        }
    double length = sqrt(sum[0] * sum[0] + sum[1] * sum[1] + sum[2] * sum[2]);
    return length > 0 ? (vec3){sum[0] / length, sum[1] / length, sum[2] / length} : splat(0);
}

/* Onto the plane of two axes if it is flat, since that rounds nothing, and else onto its own. Either way it then runs
 * anticlockwise. `warp` is how far its corners are from flat. Owned by the caller. */
static point *project(const vec3 *corners, size_t count, double *warp)
{
    vec3 normal = polygon_normal(corners, count);
    uint32_t axis = 0;
    while (axis < 2 && fabsf(component(normal, axis)) < largest(abs3(normal)))
        axis++;
    float height = 0, extent = 0;
    for (size_t i = 0; i < count; i++) {
        height = greater(height, fabsf(dot3(minus(corners[i], corners[0]), normal)));
        extent = greater(extent, length3(minus(corners[i], corners[0])));
    }
    *warp = height + 1e-6f * (extent + largest(abs3(corners[0])));
    struct frame frame = frame_about(normal);
    point *places = allocate(count, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        vec3 step = minus(corners[i], corners[0]);
        double u = component(corners[i], (axis + 1) % 3), v = component(corners[i], (axis + 2) % 3);
        places[i] = height > 1e-4f * extent ? point_at(dot3(step, frame.x), dot3(step, frame.y))
                                            : point_at(component(normal, axis) < 0 ? -u : u, v);
    }
    return places;
}

/* Twice the area of a triangle; positive if it runs anticlockwise. */
static double turn(point a, point b, point c)
{
    return point_cross(b - a, c - a);
}

/* The corners that ear clipping has left, as a circular list. */
struct ring {
    const point *places;
    uint32_t *previous, *next;
    size_t count;
    double warp;
};

/* What stops a convex corner from being clipped. A corner that is nearer to a diagonal than the polygon is warped would
 * leave a sliver that stands on edge. The last two are for outlines that touch or cross themselves. */
enum obstacle { CORNER_NEAR, CORNER_ON_OR_IN, CORNER_IN, NOTHING, OBSTACLES };

static bool is_ear(const struct ring *ring, uint32_t tip, enum obstacle obstacle)
{
    point a = ring->places[ring->previous[tip]], b = ring->places[tip], c = ring->places[ring->next[tip]];
    double margin = obstacle == CORNER_NEAR ? ring->warp * point_length(c - a) : 0;
    if (!(turn(a, b, c) > margin))
        return false;
    for (uint32_t i = ring->next[ring->next[tip]]; obstacle != NOTHING && i != ring->previous[tip]; i = ring->next[i]) {
        point other = ring->places[i];
        double depth = least(turn(a, b, other), least(turn(b, c, other), turn(c, a, other) + margin));
        if ((depth > 0 || (depth == 0 && obstacle < CORNER_IN)) && other != a && other != b && other != c)
            return false;
    }
    return true;
}

/* A repeated corner, or the tip of a spike with no width. */
static bool is_idle(const struct ring *ring, uint32_t tip)
{
    point a = ring->places[ring->previous[tip]], b = ring->places[tip], c = ring->places[ring->next[tip]];
    return turn(a, b, c) == 0 && point_dot(a - b, c - b) >= 0;
}

/* Returns the corner after it. */
static uint32_t unlink_corner(struct ring *ring, uint32_t corner)
{
    ring->next[ring->previous[corner]] = ring->next[corner];
    ring->previous[ring->next[corner]] = ring->previous[corner];
    ring->count--;
    return ring->next[corner];
}

/* Drops idle corners until `span` in a row from this one are not, and returns the corner after those. */
static uint32_t drop_idle(struct ring *ring, uint32_t at, size_t span)
{
    while (span && ring->count > 2)
        if (is_idle(ring, at)) {
            at = ring->previous[unlink_corner(ring, at)];
            span++;
        } else {
            at = ring->next[at];
            span--;
        }
    return at;
}

static void clip_ears(const point *places, size_t count, double warp, struct triangulation *triangles)
{
    struct ring ring = {places, allocate(count, sizeof(uint32_t)), allocate(count, sizeof(uint32_t)), count, warp};
    for (size_t i = 0; i < count; i++) {
        ring.next[i] = (i + 1) % count;
        ring.previous[(i + 1) % count] = i;
    }
    uint32_t at = drop_idle(&ring, 0, count);
    for (size_t misses = 0; ring.count > 2 && misses < OBSTACLES * ring.count;) {
        if (!is_ear(&ring, at, misses / ring.count)) {
            at = ring.next[at];
            misses++;
            continue;
        }
        memcpy(triangles->corners + 3 * triangles->count++, (uint32_t[]){ring.previous[at], at, ring.next[at]},
               sizeof(uint32_t[3]));
        at = drop_idle(&ring, ring.previous[unlink_corner(&ring, at)], 2);
        misses = misses < ring.count ? 0 : ring.count; /* Once it has had to allow slivers, it goes on doing so. */
    }
    free(ring.previous);
    free(ring.next);
}

/* The area that is covered backwards or left out, as a share of the polygon's. */
static double share_wrong(const point *places, size_t count, const struct triangulation *triangles)
{
    double whole = 0, covered = 0, backwards = 0;
    for (size_t i = 2; i < count; i++)
        whole += turn(places[0], places[i - 1], places[i]);
    for (const uint32_t *at = triangles->corners; at < triangles->corners + 3 * triangles->count; at += 3) {
        double area = turn(places[at[0]], places[at[1]], places[at[2]]);
        covered += area;
        backwards += most(-area, 0);
    }
    return whole > 0 ? (backwards + fabs(whole - covered)) / whole : 0;
}

void polygon_retriangulate(const vec3 *corners, size_t count, struct triangulation *triangles)
{
    double warp;
    point *places = project(corners, count, &warp);
    double wrong = share_wrong(places, count, triangles);
    if (wrong > NEGLIGIBLE) {
        struct triangulation own = {allocate(count, sizeof(uint32_t[3])), 0};
        clip_ears(places, count, warp, &own);
        if (share_wrong(places, count, &own) < wrong - NEGLIGIBLE) {
            memcpy(triangles->corners, own.corners, own.count * sizeof(uint32_t[3]));
            triangles->count = own.count;
        }
        free(own.corners);
    }
    free(places);
}
