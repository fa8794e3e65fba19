/* The CPU's watertight ray-triangle test, for the eight triangles of a leaf. It is compiled once for each kind of
 * processor.
 *
 * A GPU has a test of its own, intersect_triangle in kernels/opencl/bvh_traversal.h. Both follow Woop, Benthin and Wald
 * 2013, "Watertight Ray/Triangle Intersection", and both guarantee this:
 * - No ray passes between triangles that share an edge or a vertex. A vertex projects to the same bits in every
 * triangle, and an edge's two products are rounded separately, so neighbours agree on the side that the ray passes.
 * - A ray that rounds onto an edge hits both triangles. Neither test has the paper's fallback to doubles.
 * - The distance is to the triangle's plane, which is the rounding that spawn_triangle_facing allows for.
 *
 * They differ in two ways:
 * - This one permutes the axes and shears, since a CPU picks an axis by an address for free. A GPU rotates into the
 * ray's frame, since it cannot index its registers.
 * - This one also accepts barycentrics down to -FLT_EPSILON, which closes the crack at a T-junction that is near the
 * origin. A GPU's test leaves that crack open. It compares the two products and never subtracts them for its decision,
 * because an OpenCL compiler may fuse a subtraction differently in two neighbours. Here the build forbids fusing.
 *
 * So the back ends may disagree about a ray that passes within rounding of an edge. */
#pragma once

#include <float.h>
#include <stdatomic.h>
#include <string.h>

#include "common/tracer/query.h"

#if defined(__AVX2__) && defined(__FMA__)

#include <immintrin.h>

typedef float lanes __attribute__((vector_size(32)));
typedef int32_t lane_mask __attribute__((vector_size(32)));

#define multiply_add _mm256_fmadd_ps
#define fused_multiply_add _mm256_fmadd_ps

INLINE uint32_t lane_bits(lane_mask mask)
{
    return _mm256_movemask_ps((lanes)mask);
}

#else

typedef float lanes __attribute__((vector_size(16)));
typedef int32_t lane_mask __attribute__((vector_size(16)));

INLINE lanes multiply_add(lanes a, lanes b, lanes c)
{
    return a * b + c;
}

INLINE lanes fused_multiply_add(lanes a, lanes b, lanes c)
{
    return (lanes){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]), fmaf(a[3], b[3], c[3])};
}

INLINE uint32_t lane_bits(lane_mask mask)
{
    lane_mask bits = mask & (lane_mask){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}

#endif

enum { LANE_COUNT = sizeof(lanes) / sizeof(float), PARTS = LARGEST_LEAF / LANE_COUNT };

INLINE lanes broadcast(float value)
{
    return value - (lanes){0};
}

/* The corners of one SIMD register's worth of a leaf's triangles, on one of the ray's axes. */
struct corner_lanes {
    lanes a, b, c;
};

INLINE struct corner_lanes coordinates_of(const struct triangle8 *leaf8, uint32_t part, uint32_t offset)
{
    const lanes *first = (const lanes *)((const char *)leaf8->corners + offset) + part;
    return (struct corner_lanes){first[0], first[PARTS], first[2 * PARTS]};
}

struct intersections8 {
    lanes distances[PARTS];
    lanes areas[3][PARTS]; /* opposite each corner, as seen along the ray */
};

/* The distance along the ray to each triangle's plane. */
INLINE lanes plane_distances(const struct triangle8 *leaf8, uint32_t part, const struct sheared_ray *line)
{
    struct corner_lanes x = coordinates_of(leaf8, part, line->offsets[0]),
                        y = coordinates_of(leaf8, part, line->offsets[1]),
                        z = coordinates_of(leaf8, part, line->offsets[2]);
    lanes face_x = multiply_add(y.b - y.a, z.c - z.a, -((z.b - z.a) * (y.c - y.a))),
          face_y = multiply_add(z.b - z.a, x.c - x.a, -((x.b - x.a) * (z.c - z.a))),
          face_z = multiply_add(x.b - x.a, y.c - y.a, -((y.b - y.a) * (x.c - x.a)));
    vec3 origin = line->origin;
    lanes height =
        multiply_add(face_z, z.a - origin.z, multiply_add(face_y, y.a - origin.y, face_x * (x.a - origin.x)));
    lanes approach =
        multiply_add(face_x, broadcast(line->slope.x), multiply_add(face_y, broadcast(line->slope.y), face_z));
    return height * line->rate / approach;
}

INLINE struct corner_lanes sheared(struct corner_lanes across, float origin, struct corner_lanes back, float slope)
{
    return (struct corner_lanes){multiply_add(back.a, broadcast(slope), across.a - origin),
                                 multiply_add(back.b, broadcast(slope), across.b - origin),
                                 multiply_add(back.c, broadcast(slope), across.c - origin)};
}

/* Whether the ray passes inside each triangle's outline, by the signs of the three edge functions. */
INLINE lane_mask edge_tests(const struct triangle8 *leaf8, uint32_t part, const struct sheared_ray *line,
                            struct intersections8 *intersections)
{
    vec3 origin = line->origin;
    struct corner_lanes z = coordinates_of(leaf8, part, line->offsets[2]),
                        back = {origin.z - z.a, origin.z - z.b, origin.z - z.c},
                        x = sheared(coordinates_of(leaf8, part, line->offsets[0]), origin.x, back, line->slope.x),
                        y = sheared(coordinates_of(leaf8, part, line->offsets[1]), origin.y, back, line->slope.y);
    lanes u = x.b * y.c - y.b * x.c, v = x.c * y.a - y.c * x.a, w = x.a * y.b - y.a * x.b;
    intersections->areas[0][part] = u, intersections->areas[1][part] = v, intersections->areas[2][part] = w;
    lanes slack = (lanes)((lane_mask)((u + v + w) * FLT_EPSILON) & INT32_MAX);
    return ((u > -slack) & (v > -slack) & (w > -slack)) | ((u < slack) & (v < slack) & (w < slack));
}

/* Returns a bit for each triangle that the ray hits. The fence makes the compiler load the corners twice, which is
 * faster than spilling them. */
INLINE uint32_t intersect_triangle8(const struct embree_query *query, const struct triangle8 *leaf8,
                                    struct intersections8 *intersections)
{
    uint32_t hit_mask = 0;
    for (uint32_t part = 0; part < PARTS; part++) {
        lanes distances = intersections->distances[part] = plane_distances(leaf8, part, &query->line);
        atomic_signal_fence(memory_order_seq_cst);
        lane_mask inside = edge_tests(leaf8, part, &query->line, intersections);
        hit_mask |= lane_bits(inside & (distances > 0) & (distances < query->traced.ray.tfar)) << part * LANE_COUNT;
    }
    return hit_mask;
}

INLINE float in_lane(const lanes parts[PARTS], uint32_t lane)
{
    return ((const float *)parts)[lane];
}

INLINE vec3 areas_in_lane(const struct intersections8 *intersections, uint32_t lane)
{
    return (vec3){in_lane(intersections->areas[0], lane), in_lane(intersections->areas[1], lane),
                  in_lane(intersections->areas[2], lane)};
}

/* `instance` is NONE for a leaf in world space. */
INLINE void test_closest(struct embree_query *query, const struct triangle8 *leaf8, uint32_t leaf, uint32_t instance)
{
    float *t_max = &query->traced.ray.tfar;
    struct intersections8 intersections;
    for (uint32_t hit_mask = intersect_triangle8(query, leaf8, &intersections); hit_mask; hit_mask &= hit_mask - 1) {
        uint32_t lane = __builtin_ctz(hit_mask), slot = leaf * LARGEST_LEAF + lane;
        triangle_id listed = triangle_id_of(instance, leaf8->triangles[lane]);
        float distance = in_lane(intersections.distances, lane), window_end = stepped(distance, TIE_WINDOW);
        /* With spatial splits, a ray can hit the same triangle twice. */
        if (distance >= *t_max || listed == query->triangle
            || (window_end > query->distance && !query_wins_tie(query, listed, slot, distance))
            || (listed & TRIANGLE8_PASSABLE
                && !query_is_stopped(query, listed, barycentrics_of_areas(areas_in_lane(&intersections, lane)))))
            continue;
        *t_max = lesser(window_end, *t_max);
        query->distance = distance;
        query->slot = slot;
        query->triangle = listed;
        query->areas = areas_in_lane(&intersections, lane);
    }
}

/* Embree ends the traversal of a ray whose tfar is negative. */
INLINE void test_any(struct embree_query *query, const struct triangle8 *leaf8, uint32_t instance)
{
    struct intersections8 intersections;
    for (uint32_t hit_mask = intersect_triangle8(query, leaf8, &intersections); hit_mask; hit_mask &= hit_mask - 1) {
        uint32_t lane = __builtin_ctz(hit_mask);
        triangle_id listed = triangle_id_of(instance, leaf8->triangles[lane]);
        bool plain = query->kind == QUERY_ANY && !(listed & TRIANGLE8_PASSABLE);
        if (plain || query_is_stopped(query, listed, barycentrics_of_areas(areas_in_lane(&intersections, lane)))) {
            query->traced.ray.tfar = -INFINITY, query->triangle = listed;
            return;
        }
    }
}

static inline void find_closest(const struct RTCIntersectFunctionNArguments *arguments)
{
    struct embree_query *query = (struct embree_query *)arguments->context;
    test_closest(query, query->leaf8s + arguments->primID, arguments->primID, NONE);
}

static inline void find_any(const struct RTCOccludedFunctionNArguments *arguments)
{
    struct embree_query *query = (struct embree_query *)arguments->context;
    test_any(query, query->leaf8s + arguments->primID, NONE);
}

/* This is along_row of kernels/surface.h, to the bit. */
INLINE lanes lanes_along_row(vec4 row, lanes x, lanes y, lanes z)
{
    lanes sum = fused_multiply_add(broadcast(row.z), z, broadcast(row.w));
    return fused_multiply_add(broadcast(row.x), x, fused_multiply_add(broadcast(row.y), y, sum));
}

/* Copies a leaf of the entered instance's prototype into world space. A spare lane becomes a point, which no ray hits.
 */
INLINE void place_leaf(const struct embree_query *query, uint32_t leaf, struct triangle8 *placed)
{
    const struct scene_instance *instance = &query->scene->instances[query->entered];
    const struct triangle8 *own = query->prototypes[instance->prototype].leaf8s + leaf;
    const lanes *x = (const lanes *)own->corners[0], *y = (const lanes *)own->corners[1],
                *z = (const lanes *)own->corners[2];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
#pragma GCC unroll 3
        for (uint32_t i = 0; i < 3 * PARTS; i++)
            ((lanes *)placed->corners[axis])[i] = lanes_along_row(instance->to_world[axis], x[i], y[i], z[i]);
    memcpy(placed->triangles, own->triangles, sizeof placed->triangles);
}

/* Embree's own ray is the one in the prototype's space, which must be shortened too. */
static inline void find_closest_instanced(const struct RTCIntersectFunctionNArguments *arguments)
{
    struct embree_query *query = (struct embree_query *)arguments->context;
    struct triangle8 placed;
    place_leaf(query, arguments->primID, &placed);
    test_closest(query, &placed, arguments->primID, query->entered);
    ((struct RTCRayHit *)arguments->rayhit)->ray.tfar = query->traced.ray.tfar;
}

static inline void find_any_instanced(const struct RTCOccludedFunctionNArguments *arguments)
{
    struct embree_query *query = (struct embree_query *)arguments->context;
    struct triangle8 placed;
    place_leaf(query, arguments->primID, &placed);
    test_any(query, &placed, query->entered);
    ((struct RTCRay *)arguments->ray)->tfar = query->traced.ray.tfar;
}
