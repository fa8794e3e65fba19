#include "coordinator/atlas/small_charts.h"

#include <xxhash.h>

#include "common/grouping.h"
#include "common/memory.h"

#define LEAST_COSINE 0.7f /* between the mean normals of charts that share */
#define CELL_SIDE 8.0f    /* texels; charts are compared only within such a cube */

enum { MOST_HIDDEN_TEXELS = 4 }; /* A hidden chart of so few gets one. */
enum { MOST_COMPARED = 32 };     /* of the slots in a cube */

/* Where a small chart lies on the mesh, in texels. */
struct small_chart {
    uint64_t key; /* first, for compare_keys; equal for charts of one size and density in one cube */
    uint32_t chart;
    vec3 middle, normal; /* Hidden charts all get the same normal, so that they share whichever way they face. */
    vec3 half_sides[2];  /* from the middle to its outermost texels' centres, along u and v */
};

static vec3 position_of(const struct patch *surface, const struct chart_triangle *triangle, int corner)
{
    uint32_t first = 3 * triangle->triangle;
    return interpolate3(corner_point(surface, first), corner_point(surface, first + 1),
                        corner_point(surface, first + 2), triangle->barycentrics[corner]);
}

/* The sides come from the covariance of the corners' positions with their UVs. */
static struct small_chart locate(const struct patch *surface, const struct chart_set *charts, uint32_t index,
                                 const struct texel_fit *fit, float density)
{
    const struct chart *chart = &charts->charts[index];
    const struct chart_triangle *triangles = charts->triangles + chart->first_triangle;
    struct small_chart small = {.chart = index};
    uint32_t count = 3 * chart->triangle_count;
    vec3 origin = position_of(surface, triangles, 0), mean = splat(0), moments[2] = {0};
    point mean_at = 0, squares = 0, size = point_at(fit->width, fit->height);
    for (uint32_t i = 0; i < count; i++) {
        const struct patch_face *face = &surface->faces[triangles[i / 3].triangle];
        point at = texel_fit_apply(fit, point_of(triangles[i / 3].uvs[i % 3])) - size / 2;
        vec3 arm = scaled(minus(position_of(surface, &triangles[i / 3], i % 3), origin), density / (float)count);
        mean = plus(mean, arm), mean_at += at / count, squares += point_scaled(at, at) / count;
        moments[0] = plus_scaled(moments[0], arm, creal(at)), moments[1] = plus_scaled(moments[1], arm, cimag(at));
        small.normal = plus_scaled(small.normal, face->normal, face->area);
    }
    small.middle = plus_scaled(mean, origin, density), small.normal = normalised(small.normal);
    for (int axis = 0; axis < 2; axis++) {
        double offset = axis ? cimag(mean_at) : creal(mean_at),
               variance = (axis ? cimag(squares) : creal(squares)) - offset * offset;
        vec3 step = scaled(plus_scaled(moments[axis], mean, -offset), variance > 0 ? 1 / variance : 0);
        small.half_sides[axis] = scaled(step, ((axis ? cimag(size) : creal(size)) - 1) / 2);
        small.middle = plus_scaled(small.middle, step, -offset);
    }
    const float facts[] = {floorf(small.middle.x / CELL_SIDE) + 0.5f,
                           floorf(small.middle.y / CELL_SIDE) + 0.5f,
                           floorf(small.middle.z / CELL_SIDE) + 0.5f,
                           fit->width,
                           fit->height,
                           density};
    small.key = XXH3_64bits(facts, sizeof facts) << 32 | index;
    return small;
}

/* `turn` is -1 to compare the second after half a turn, and otherwise 1. */
static bool may_share(const struct small_chart *a, const struct small_chart *b, float turn, float reach)
{
    float apart = length3(minus(a->middle, b->middle));
    for (int axis = 0; axis < 2; axis++)
        apart += length3(plus_scaled(a->half_sides[axis], b->half_sides[axis], -turn));
    return apart < reach && dot3(a->normal, b->normal) > LEAST_COSINE;
}

/* Each chart joins the first earlier one that it may share with, and that has not joined another itself. */
static void join_in_cell(const struct chart_set *charts, const struct small_chart *first, const struct small_chart *end,
                         float reach, struct texel_fit *fits, uint32_t *sets)
{
    const struct small_chart *leaders[MOST_COMPARED];
    size_t count = 0;
    for (const struct small_chart *small = first; small < end; small++) {
        size_t trial = 0, trials = 2 * (count < MOST_COMPARED ? count : MOST_COMPARED);
        while (trial < trials && !may_share(leaders[trial / 2], small, trial % 2 ? -1 : 1, reach))
            trial++;
        if (trial == trials) {
            leaders[count++ % MOST_COMPARED] = small;
            continue;
        }
        sets_join(sets, leaders[trial / 2]->chart, small->chart);
        if (trial % 2)
            fits[small->chart].low = charts->charts[small->chart].bounds.high, fits[small->chart].scale *= -1;
    }
}

uint32_t *share_texels(const struct welded_mesh *mesh, const struct chart_set *charts, struct texel_fit *fits,
                       const float *shares, double density, float reach, size_t *slot_count)
{
    struct small_chart *smalls = allocate(charts->chart_count, sizeof *smalls);
    size_t count = 0;
    for (uint32_t i = 0; i < charts->chart_count; i++) {
        bool is_hidden = shares[i] == HIDDEN_DENSITY;
        if (is_hidden && fits[i].width * fits[i].height <= MOST_HIDDEN_TEXELS)
            fits[i] = texel_fit_of(charts->charts[i].bounds, 0, 1);
        if (texel_fit_is_small(&fits[i]))
            smalls[count++] = locate(&mesh->surface, charts, i, &fits[i], (float)(density * shares[i]));
        if (texel_fit_is_small(&fits[i]) && is_hidden)
            smalls[count - 1].normal = (vec3){0, 1, 0};
    }
    qsort(smalls, count, sizeof *smalls, compare_keys);
    uint32_t *slots = sets_create(charts->chart_count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct texel_fit *fit = &fits[smalls[first].chart];
        while (end < count && smalls[end].key >> 32 == smalls[first].key >> 32
               && fits[smalls[end].chart].width == fit->width && fits[smalls[end].chart].height == fit->height)
            end++;
        join_in_cell(charts, smalls + first, smalls + end, reach, fits, slots);
    }
    free(smalls);
    *slot_count = sets_number(slots, charts->chart_count);
    return slots;
}
