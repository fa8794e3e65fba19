#include "coordinator/import/foreign/polygon.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "common/plane.h"

static const double NEGLIGIBLE = 1e-6; /* as a fraction of the polygon's area */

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

/* Projects a flat polygon onto the plane of two axes, which needs no rounding, and any other onto its own mean
 * plane. The result runs anticlockwise, and the caller owns it. `non_planarity` gets the corners' distance from that
 * plane. */
static point *project(const vec3 *corners, size_t count, double *non_planarity)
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
    *non_planarity = height + 1e-6f * (extent + largest(abs3(corners[0])));
    struct frame frame = frame_about(normal);
    point *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        vec3 step = minus(corners[i], corners[0]);
        double u = component(corners[i], (axis + 1) % 3), v = component(corners[i], (axis + 2) % 3);
        points[i] = height > 1e-4f * extent ? point_at(dot3(step, frame.x), dot3(step, frame.y))
                                            : point_at(component(normal, axis) < 0 ? -u : u, v);
    }
    return points;
}

/* Twice the area of a triangle; positive if it runs anticlockwise. */
static double doubled_area(point a, point b, point c)
{
    return point_cross(b - a, c - a);
}

/* The corners that ear clipping has left, as a circular list. */
struct corner_ring {
    const point *points;
    uint32_t *previous, *next;
    size_t count;
    double non_planarity;
};

/* What stops a convex corner from being clipped as an ear, from the strictest test to the loosest. Another corner
 * that is nearer to the diagonal than the polygon's non-planarity would leave a sliver standing on edge. The last two
 * tests are for outlines that touch or cross themselves. */
enum ear_test { CORNER_NEAR, CORNER_ON_OR_IN, CORNER_IN, NOTHING, EAR_TESTS };

static bool is_ear(const struct corner_ring *ring, uint32_t tip, enum ear_test test)
{
    point a = ring->points[ring->previous[tip]], b = ring->points[tip], c = ring->points[ring->next[tip]];
    double margin = test == CORNER_NEAR ? ring->non_planarity * point_length(c - a) : 0;
    if (!(doubled_area(a, b, c) > margin))
        return false;
    for (uint32_t i = ring->next[ring->next[tip]]; test != NOTHING && i != ring->previous[tip]; i = ring->next[i]) {
        point other = ring->points[i];
        double depth = min_double(doubled_area(a, b, other),
                                  min_double(doubled_area(b, c, other), doubled_area(c, a, other) + margin));
        if ((depth > 0 || (depth == 0 && test < CORNER_IN)) && other != a && other != b && other != c)
            return false;
    }
    return true;
}

/* Returns true for a repeated corner, or the tip of a spike with no width. */
static bool is_degenerate(const struct corner_ring *ring, uint32_t tip)
{
    point a = ring->points[ring->previous[tip]], b = ring->points[tip], c = ring->points[ring->next[tip]];
    return doubled_area(a, b, c) == 0 && point_dot(a - b, c - b) >= 0;
}

/* Returns the corner after it. */
static uint32_t unlink_corner(struct corner_ring *ring, uint32_t corner)
{
    assert(ring->count > 2);
    ring->next[ring->previous[corner]] = ring->next[corner];
    ring->previous[ring->next[corner]] = ring->previous[corner];
    ring->count--;
    return ring->next[corner];
}

/* Drops degenerate corners until `span` consecutive ones from `at` are sound, and returns the corner after those. */
static uint32_t drop_degenerate(struct corner_ring *ring, uint32_t at, size_t span)
{
    while (span && ring->count > 2)
        if (is_degenerate(ring, at)) {
            at = ring->previous[unlink_corner(ring, at)];
            span++;
        } else {
            at = ring->next[at];
            span--;
        }
    return at;
}

static void clip_ears(const point *points, size_t count, double non_planarity, struct triangulation *triangles)
{
    struct corner_ring ring = {points, allocate(count, sizeof(uint32_t)), allocate(count, sizeof(uint32_t)), count,
                               non_planarity};
    for (size_t i = 0; i < count; i++) {
        ring.next[i] = (i + 1) % count;
        ring.previous[(i + 1) % count] = i;
    }
    uint32_t at = drop_degenerate(&ring, 0, count);
    for (size_t misses = 0; ring.count > 2 && misses < EAR_TESTS * ring.count;) {
        if (!is_ear(&ring, at, misses / ring.count)) {
            at = ring.next[at];
            misses++;
            continue;
        }
        memcpy(triangles->corners + 3 * triangles->count++, (uint32_t[]){ring.previous[at], at, ring.next[at]},
               sizeof(uint32_t[3]));
        at = drop_degenerate(&ring, ring.previous[unlink_corner(&ring, at)], 2);
        misses = misses < ring.count ? 0 : ring.count; /* Once slivers had to be allowed, they stay allowed. */
    }
    free(ring.previous);
    free(ring.next);
}

/* Returns the area that is covered backwards or left uncovered, as a fraction of the polygon's. */
static double fraction_wrong(const point *points, size_t count, const struct triangulation *triangles)
{
    double whole = 0, covered = 0, backwards = 0;
    for (size_t i = 2; i < count; i++)
        whole += doubled_area(points[0], points[i - 1], points[i]);
    for (const uint32_t *at = triangles->corners; at < triangles->corners + 3 * triangles->count; at += 3) {
        double area = doubled_area(points[at[0]], points[at[1]], points[at[2]]);
        covered += area;
        backwards += max_double(-area, 0);
    }
    return whole > 0 ? (backwards + fabs(whole - covered)) / whole : 0;
}

void polygon_retriangulate(const vec3 *corners, size_t count, struct triangulation *triangles)
{
    assert(count >= 3 && triangles->count <= count - 2);
    double non_planarity;
    point *points = project(corners, count, &non_planarity);
    double wrong = fraction_wrong(points, count, triangles);
    if (wrong > NEGLIGIBLE) {
        struct triangulation own = {allocate(count, sizeof(uint32_t[3])), 0};
        clip_ears(points, count, non_planarity, &own);
        if (fraction_wrong(points, count, &own) < wrong - NEGLIGIBLE) {
            memcpy(triangles->corners, own.corners, own.count * sizeof(uint32_t[3]));
            triangles->count = own.count;
        }
        free(own.corners);
    }
    free(points);
}
