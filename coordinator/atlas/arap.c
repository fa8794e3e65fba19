/* As-rigid-as-possible (ARAP) parameterisation, after Liu et al. 2008, "A Local/Global Approach to Mesh
 * Parameterization". Unlike the paper, it gets the first rotations by unfolding one face after another instead of from
 * a conformal map, so one factorisation serves all iterations. */
#include <assert.h>

#include "common/memory.h"
#include "coordinator/atlas/patch.h"
#include "coordinator/atlas/sparse.h"

enum { MAX_ITERATIONS = 12 };

static const double MAX_SCALE_RATIO = 2.2; /* the limit on stretching or shrinking a visible face in any direction */
static const double VISIBLE_TEXELS = 3;    /* the area, in texels, above which a face counts as visible */

/* A face laid in the plane without distortion. */
struct flat_face {
    point edges[3];
    point rotation; /* from this frame to the chart's */
};

static struct flat_face lay_flat(const struct patch *patch, uint32_t face)
{
    vec3 a = corner_point(patch, 3 * face), b = corner_point(patch, 3 * face + 1),
         c = corner_point(patch, 3 * face + 2);
    double ux = (double)b.x - a.x, uy = (double)b.y - a.y, uz = (double)b.z - a.z;
    double base = sqrt(ux * ux + uy * uy + uz * uz);
    double along = ux * ((double)c.x - a.x) + uy * ((double)c.y - a.y) + uz * ((double)c.z - a.z);
    point apex = point_at(along, 2.0 * patch->faces[face].area) / base;
    return (struct flat_face){.edges = {base, apex - base, -apex}};
}

/* A face's linear map, written as z -> conformal * z + anticonformal * conj(z). Its singular values are the sum and
 * the difference of the two lengths. */
struct jacobian {
    point conformal, anticonformal;
};

static struct jacobian jacobian_of(const struct patch *patch, uint32_t face, const struct flat_face *flat,
                                   const point *uvs)
{
    const uint32_t *corners = patch->corners + 3 * face;
    point second = uvs[corners[1]] - uvs[corners[0]], third = uvs[corners[2]] - uvs[corners[0]];
    point factor = point_at(0, 0.25 / patch->faces[face].area);
    return (struct jacobian){-factor * (second * conj(flat->edges[2]) + third * conj(flat->edges[0])),
                             factor * (second * flat->edges[2] + third * flat->edges[0])};
}

double patch_stretch(const struct patch *patch, const point *uvs)
{
    double area = 0, squares = 0, inverse_squares = 0, longest = 0, shortest = INFINITY;
    for (uint32_t i = 0; i < patch->face_count; i++) {
        struct flat_face flat = lay_flat(patch, i);
        struct jacobian map = jacobian_of(patch, i, &flat, uvs);
        double conformal = point_length(map.conformal), anticonformal = point_length(map.anticonformal);
        double high = conformal + anticonformal, low = conformal - anticonformal, weight = patch->faces[i].area;
        if (!(low > 0))
            return INFINITY;
        area += weight;
        squares += weight * (high * high + low * low);
        inverse_squares += weight * (1 / (high * high) + 1 / (low * low));
        if (weight > VISIBLE_TEXELS * patch->texel * patch->texel) {
            longest = max_double(longest, high);
            shortest = min_double(shortest, low);
        }
    }
    double scale = sqrt(squares / (2 * area));
    if (longest > MAX_SCALE_RATIO * scale || shortest * MAX_SCALE_RATIO < scale)
        return INFINITY;
    return sqrt(max_double(sqrt(squares * inverse_squares) / (4 * area) - 0.5, 0));
}

static uint32_t most_typical_face(const struct patch *patch)
{
    vec3 mean = patch_mean_normal(patch);
    uint32_t best = 0;
    for (uint32_t i = 1; i < patch->face_count; i++)
        if (dot3(patch->faces[i].normal, mean) > dot3(patch->faces[best].normal, mean))
            best = i;
    return best;
}

/* Unfolds the faces breadth first, rotating each to meet the neighbour that reached it. A point's ordering hint is
 * its unfolded position, with the step at which it was reached in z. */
static void initial_rotations(const struct patch *patch, struct flat_face *flats, vec3 *ordering_hints)
{
    uint32_t *queue = allocate(patch->face_count, sizeof *queue), count = 1;
    queue[0] = 3 * most_typical_face(patch);
    flats[queue[0] / 3].rotation = 1;
    for (uint32_t i = 0; i < count; i++) {
        const struct flat_face *flat = &flats[queue[i] / 3];
        for (uint32_t k = 0, half_edge = queue[i]; k < 3; k++, half_edge = next_corner(half_edge)) {
            point along = flat->rotation * flat->edges[half_edge % 3];
            vec3 from = ordering_hints[patch->corners[half_edge]],
                 *to = &ordering_hints[patch->corners[next_corner(half_edge)]];
            if (to->z == 0)
                *to = (vec3){from.x + creal(along), from.y + cimag(along), i + 1.0f};
            uint32_t twin = patch->twins[half_edge];
            if (twin != NONE && flats[twin / 3].rotation == 0) {
                flats[twin / 3].rotation = point_direction(-along * conj(flats[twin / 3].edges[twin % 3]));
                queue[count++] = twin;
            }
        }
    }
    assert(count <= patch->face_count);
    free(queue);
}

/* Returns half the cotangent of the angle opposite a half-edge. */
static double cotangent_weight(const struct patch *patch, const struct flat_face *flats, uint32_t half_edge)
{
    const point *edges = flats[half_edge / 3].edges;
    return -point_dot(edges[(half_edge + 1) % 3], edges[(half_edge + 2) % 3])
           / (4.0 * patch->faces[half_edge / 3].area);
}

static struct cholesky factorise_patch(const struct patch *patch, const struct flat_face *flats,
                                       const vec3 *ordering_hints)
{
    struct weighted_edge *edges = allocate(3 * patch->face_count, sizeof *edges);
    uint32_t count = 0;
    for (uint32_t half_edge = 0; half_edge < 3 * patch->face_count; half_edge++) {
        uint32_t twin = patch->twins[half_edge];
        if (twin > half_edge)
            edges[count++] = (struct weighted_edge){{patch->corners[half_edge], patch->corners[next_corner(half_edge)]},
                                                    cotangent_weight(patch, flats, half_edge)
                                                        + (twin == NONE ? 0 : cotangent_weight(patch, flats, twin))};
    }
    struct cholesky factors = cholesky_create(edges, count, ordering_hints, patch->point_count);
    free(edges);
    return factors;
}

static void global_step(const struct patch *patch, const struct flat_face *flats, const struct cholesky *factors,
                        point *uvs)
{
    for (uint32_t i = 0; i < patch->point_count; i++)
        uvs[i] = 0;
    for (uint32_t i = 0; i < patch->face_count; i++)
        for (uint32_t k = 0; k < 3; k++)
            uvs[patch->corners[3 * i + k]] += flats[i].rotation * point_at(0, 0.5) * flats[i].edges[(k + 1) % 3];
    cholesky_solve(factors, uvs);
}

/* Fits the nearest rotation to each face. Returns the root mean square of the remaining strain. */
static double local_step(const struct patch *patch, const point *uvs, struct flat_face *flats)
{
    double energy = 0, area = 0;
    for (uint32_t i = 0; i < patch->face_count; i++) {
        struct jacobian map = jacobian_of(patch, i, &flats[i], uvs);
        flats[i].rotation = point_direction(map.conformal);
        point excess = map.conformal - flats[i].rotation;
        energy += patch->faces[i].area * (point_dot(excess, excess) + point_dot(map.anticonformal, map.anticonformal));
        area += patch->faces[i].area;
    }
    return sqrt(energy / area);
}

void patch_parameterise_arap(const struct patch *patch, double tolerance, point *uvs)
{
    struct flat_face *flats = allocate(patch->face_count, sizeof *flats);
    vec3 *ordering_hints = allocate(patch->point_count, sizeof *ordering_hints);
    for (uint32_t i = 0; i < patch->face_count; i++)
        flats[i] = lay_flat(patch, i);
    initial_rotations(patch, flats, ordering_hints);
    struct cholesky factors = factorise_patch(patch, flats, ordering_hints);
    double before = INFINITY;
    for (int steps_left = MAX_ITERATIONS; steps_left--;) {
        global_step(patch, flats, &factors, uvs);
        double strain = local_step(patch, uvs, flats), gain = before - strain;
        if (strain < 0.005 || !(gain > 0.01 * strain) || strain - steps_left * gain > tolerance)
            break;
        before = strain;
    }
    cholesky_free(&factors);
    free(ordering_hints);
    free(flats);
}
