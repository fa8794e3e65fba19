/* Flattens a patch after Liu et al. 2008, "A Local/Global Approach to Mesh Parameterization". The first turns come from
 * unfolding face after face, not from a conformal map, so one factorisation serves all. */
#include "common/memory.h"
#include "coordinator/atlas/patch.h"
#include "coordinator/atlas/sparse.h"

enum { MOST_STEPS = 12 };

static const double WORST_SCALE = 2.2;  /* along any line, up or down, of a face that is large enough to see */
static const double VISIBLE_TEXELS = 3; /* how large that is */

/* A face laid flat without stretch. */
struct flat_face {
    point sides[3];
    point turn; /* to its place in the chart */
};

static struct flat_face lay_flat(const struct patch *patch, uint32_t face)
{
    vec3 a = corner_point(patch, 3 * face), b = corner_point(patch, 3 * face + 1),
         c = corner_point(patch, 3 * face + 2);
    double ux = (double)b.x - a.x, uy = (double)b.y - a.y, uz = (double)b.z - a.z;
    double base = sqrt(ux * ux + uy * uy + uz * uz);
    double along = ux * ((double)c.x - a.x) + uy * ((double)c.y - a.y) + uz * ((double)c.z - a.z);
    point apex = point_at(along, 2.0 * patch->faces[face].area) / base;
    return (struct flat_face){.sides = {base, apex - base, -apex}};
}

/* A linear map, as z -> turning * z + mirroring * conj(z). It scales by the sum and the difference of their lengths. */
struct linear_map {
    point turning, mirroring;
};

static struct linear_map map_of(const struct patch *patch, uint32_t face, const struct flat_face *flat,
                                const point *places)
{
    const uint32_t *corners = patch->corners + 3 * face;
    point second = places[corners[1]] - places[corners[0]], third = places[corners[2]] - places[corners[0]];
    point factor = point_at(0, 0.25 / patch->faces[face].area);
    return (struct linear_map){-factor * (second * conj(flat->sides[2]) + third * conj(flat->sides[0])),
                               factor * (second * flat->sides[2] + third * flat->sides[0])};
}

double patch_stretch(const struct patch *patch, const point *places)
{
    double area = 0, squares = 0, inverse_squares = 0, longest = 0, shortest = INFINITY;
    for (uint32_t i = 0; i < patch->face_count; i++) {
        struct flat_face flat = lay_flat(patch, i);
        struct linear_map map = map_of(patch, i, &flat, places);
        double turning = point_length(map.turning), mirroring = point_length(map.mirroring);
        double high = turning + mirroring, low = turning - mirroring, weight = patch->faces[i].area;
        if (!(low > 0))
            return INFINITY;
        area += weight;
        squares += weight * (high * high + low * low);
        inverse_squares += weight * (1 / (high * high) + 1 / (low * low));
        if (weight > VISIBLE_TEXELS * patch->texel * patch->texel) {
            longest = most(longest, high);
            shortest = least(shortest, low);
        }
    }
    double scale = sqrt(squares / (2 * area));
    if (longest > WORST_SCALE * scale || shortest * WORST_SCALE < scale)
        return INFINITY;
    return sqrt(most(sqrt(squares * inverse_squares) / (4 * area) - 0.5, 0));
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

/* Turns each face to meet the one that reaches it first. A point's guide is where that puts it, and when. */
static void spread_turns(const struct patch *patch, struct flat_face *flats, vec3 *guides)
{
    uint32_t *queue = allocate(patch->face_count, sizeof *queue), count = 1;
    queue[0] = 3 * most_typical_face(patch);
    flats[queue[0] / 3].turn = 1;
    for (uint32_t i = 0; i < count; i++) {
        const struct flat_face *flat = &flats[queue[i] / 3];
        for (uint32_t k = 0, side = queue[i]; k < 3; k++, side = next_corner(side)) {
            point along = flat->turn * flat->sides[side % 3];
            vec3 from = guides[patch->corners[side]], *to = &guides[patch->corners[next_corner(side)]];
            if (to->z == 0)
                *to = (vec3){from.x + creal(along), from.y + cimag(along), i + 1.0f};
            uint32_t twin = patch->twins[side];
            if (twin != NONE && flats[twin / 3].turn == 0) {
                flats[twin / 3].turn = point_direction(-along * conj(flats[twin / 3].sides[twin % 3]));
                queue[count++] = twin;
            }
        }
    }
    free(queue);
}

/* Half the cotangent of the angle that faces a side. */
static double stiffness(const struct patch *patch, const struct flat_face *flats, uint32_t side)
{
    const point *sides = flats[side / 3].sides;
    return -point_dot(sides[(side + 1) % 3], sides[(side + 2) % 3]) / (4.0 * patch->faces[side / 3].area);
}

static struct factors factorise_patch(const struct patch *patch, const struct flat_face *flats, const vec3 *guides)
{
    struct spring *springs = allocate(3 * patch->face_count, sizeof *springs);
    uint32_t count = 0;
    for (uint32_t side = 0; side < 3 * patch->face_count; side++) {
        uint32_t twin = patch->twins[side];
        if (twin > side)
            springs[count++] =
                (struct spring){{patch->corners[side], patch->corners[next_corner(side)]},
                                stiffness(patch, flats, side) + (twin == NONE ? 0 : stiffness(patch, flats, twin))};
    }
    struct factors factors = factors_create(springs, count, guides, patch->point_count);
    free(springs);
    return factors;
}

static void follow_turns(const struct patch *patch, const struct flat_face *flats, const struct factors *factors,
                         point *places)
{
    for (uint32_t i = 0; i < patch->point_count; i++)
        places[i] = 0;
    for (uint32_t i = 0; i < patch->face_count; i++)
        for (uint32_t k = 0; k < 3; k++)
            places[patch->corners[3 * i + k]] += flats[i].turn * point_at(0, 0.5) * flats[i].sides[(k + 1) % 3];
    factors_solve(factors, places);
}

/* Returns the root mean square of the strain that is left. */
static double follow_places(const struct patch *patch, const point *places, struct flat_face *flats)
{
    double energy = 0, area = 0;
    for (uint32_t i = 0; i < patch->face_count; i++) {
        struct linear_map map = map_of(patch, i, &flats[i], places);
        flats[i].turn = point_direction(map.turning);
        point excess = map.turning - flats[i].turn;
        energy += patch->faces[i].area * (point_dot(excess, excess) + point_dot(map.mirroring, map.mirroring));
        area += patch->faces[i].area;
    }
    return sqrt(energy / area);
}

void patch_unfold(const struct patch *patch, double tolerance, point *places)
{
    struct flat_face *flats = allocate(patch->face_count, sizeof *flats);
    vec3 *guides = allocate(patch->point_count, sizeof *guides);
    for (uint32_t i = 0; i < patch->face_count; i++)
        flats[i] = lay_flat(patch, i);
    spread_turns(patch, flats, guides);
    struct factors factors = factorise_patch(patch, flats, guides);
    double before = INFINITY;
    for (int steps_left = MOST_STEPS; steps_left--;) {
        follow_turns(patch, flats, &factors, places);
        double strain = follow_places(patch, places, flats), gain = before - strain;
        if (strain < 0.005 || !(gain > 0.01 * strain) || strain - steps_left * gain > tolerance)
            break;
        before = strain;
    }
    factors_free(&factors);
    free(guides);
    free(flats);
}
