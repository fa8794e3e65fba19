/* Turns seams into constraints on their texels, which seam_solver.c solves. */
#include "common/finish/seam_stitching.h"

#include <assert.h>

#include "common/finish/seam_edges.h"
#include "common/finish/seam_solver.h"
#include "common/grouping.h"
#include "common/parallel.h"

enum { CONSTRAINTS_PER_TEXEL = 2, SEAM_RUN = 1 << 10 };

struct stitching {
    const struct occluders *occluders;
    const struct layout *layout;
    uint32_t *const *owners;
    struct planes *pages;
    const struct seams *seams;
};

/* A connected component of charts that seams join. No two share a texel, so they are solved in parallel. */
struct seam_component {
    const struct stitching *stitching;
    const uint32_t *seams;
    size_t *first_constraints;           /* owned; of each of those */
    struct seam_constraint *constraints; /* owned; one that is left out has a length of 0 */
};

/* Returns a seam's length in texels, on the side where it is longer. */
static float seam_length(const struct layout *layout, const struct seam *seam)
{
    float length = 0;
    for (int i = 0; i < 2; i++)
        length = greater(length, page_distance(seam_edge_point(layout, seam->sides[i], 0).place,
                                               seam_edge_point(layout, seam->sides[i], 1).place));
    return length;
}

static size_t constraints_on(const struct layout *layout, const struct seam *seam)
{
    return 1 + (size_t)(CONSTRAINTS_PER_TEXEL * seam_length(layout, seam));
}

/* Returns a point a quarter of a texel inside the edge, even if the triangle is thinner than that. It is beyond any
 * gap or wall that the seam lies in, and short of the walls that the texels' adjacency already accounts for. */
static struct texel_point point_beside(const struct stitching *stitching, struct seam_edge side, float along)
{
    const struct layout *layout = stitching->layout;
    struct texel_point point =
        texel_point_at(stitching->occluders, seam_edge_point(layout, side, along).location, side.size);
    point.position =
        plus_scaled(point.position, seam_edge_inward(stitching->occluders->scene, layout, side), point.size / 4);
    return point;
}

static bool is_open(const struct stitching *stitching, const struct seam *seam, float along)
{
    struct texel_point one = point_beside(stitching, seam->sides[0], along),
                       other = point_beside(stitching, seam->sides[1], along);
    return !occluders_block(stitching->occluders, occluders_ray_between(stitching->occluders, &one, &other));
}

/* Finds the texels and weights of a bilinear lookup. Returns false if a texel with any weight is not owned by the
 * chart. */
static bool find_taps(const struct stitching *stitching, struct seam_edge side, float along, uint32_t *texels,
                      float *weights)
{
    const struct uv_triangle *uv_triangle = &stitching->layout->uv_triangles[side.uv_triangle];
    struct page page = stitching->layout->pages[uv_triangle->page];
    vec2 place = seam_edge_point(stitching->layout, side, along).place;
    float x = clamped(place.x - 0.5f, 0, page.width - 1), y = clamped(place.y - 0.5f, 0, page.height - 1);
    float across = x - floorf(x), down = y - floorf(y), sum = 0;
    uint32_t nearest = (uint32_t)(y + 0.5f) * page.width + (uint32_t)(x + 0.5f);
    for (uint32_t i = 0; i < 4; i++) {
        weights[i] = (i & 1 ? across : 1 - across) * (i / 2 ? down : 1 - down);
        weights[i] = weights[i] > 0x1p-9f ? weights[i] : 0;
        texels[i] = weights[i] > 0 ? ((uint32_t)y + i / 2) * page.width + (uint32_t)x + (i & 1) : nearest;
        if (stitching->owners[uv_triangle->page][texels[i]] != uv_triangle->chart + 1)
            return false;
        sum += weights[i];
    }
    assert(sum > 0);
    for (int i = 0; i < 4; i++)
        weights[i] /= sum;
    return true;
}

static void make_constraints(const struct stitching *stitching, const struct seam *seam,
                             struct seam_constraint *constraints)
{
    const struct layout *layout = stitching->layout;
    size_t count = constraints_on(layout, seam);
    float length = seam_length(layout, seam) / (float)count;
    for (size_t i = 0; i < count && length > 0; i++) {
        float along = ((float)i + 0.5f) / (float)count;
        struct seam_constraint *constraint = &constraints[i];
        if (!find_taps(stitching, seam->sides[0], along, constraint->texels, constraint->weights)
            || !find_taps(stitching, seam->sides[1], along, constraint->texels + 4, constraint->weights + 4)
            || !seam_is_smooth(stitching->occluders->scene, layout, seam, along) || !is_open(stitching, seam, along))
            continue;
        constraint->length = length;
        for (int side = 0; side < 2; side++)
            constraint->pages[side] = layout->uv_triangles[seam->sides[side].uv_triangle].page;
        for (int tap = 4; tap < SEAM_TAPS; tap++)
            constraint->weights[tap] *= -1;
    }
}

static void constrain_seams(void *context, size_t first, size_t end)
{
    const struct seam_component *component = context;
    for (size_t i = first; i < end; i++)
        make_constraints(component->stitching, &component->stitching->seams->items[component->seams[i]],
                         component->constraints + component->first_constraints[i]);
}

static void stitch_component(const struct stitching *stitching, const uint32_t *seams, size_t seam_count)
{
    struct seam_component component = {stitching, seams, allocate(seam_count, sizeof(size_t)), NULL};
    size_t most = 0, count = 0;
    for (size_t i = 0; i < seam_count; i++) {
        component.first_constraints[i] = most;
        most += constraints_on(stitching->layout, &stitching->seams->items[seams[i]]);
    }
    component.constraints = allocate(most, sizeof *component.constraints);
    parallel_for(seam_count, SEAM_RUN, constrain_seams, &component);
    for (size_t i = 0; i < most; i++)
        if (component.constraints[i].length > 0)
            component.constraints[count++] = component.constraints[i];
    if (count)
        seam_solve(component.constraints, count, stitching->pages);
    free(component.first_constraints);
    free(component.constraints);
}

static void stitch_components(void *context, size_t first, size_t end)
{
    const struct stitching *stitching = context;
    const struct buckets *components = &stitching->seams->by_component;
    for (const uint32_t *start = components->starts + first; start < components->starts + end; start++)
        if (start[1] > start[0])
            stitch_component(stitching, components->items + start[0], start[1] - start[0]);
}

void seams_find(const struct scene *scene, const struct layout *layout, struct seams *seams)
{
    const struct uv_triangle *uv_triangles = layout->uv_triangles;
    size_t count, charts = 0;
    const struct seam *items = seams->items = find_seams(scene, layout, &count);
    for (size_t i = 0; i < layout->uv_triangle_count; i++)
        charts = uv_triangles[i].chart < charts ? charts : uv_triangles[i].chart + 1;
    uint32_t *components = sets_create(charts), *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        sets_join(components, uv_triangles[items[i].sides[0].uv_triangle].chart,
                  uv_triangles[items[i].sides[1].uv_triangle].chart);
    seams->component_count = sets_number(components, charts);
    for (size_t i = 0; i < count; i++)
        keys[i] = components[uv_triangles[items[i].sides[0].uv_triangle].chart];
    seams->by_component = buckets_sort(keys, count, seams->component_count);
    free(components);
    free(keys);
}

void seams_free(struct seams *seams)
{
    free(seams->items);
    buckets_free(&seams->by_component);
    *seams = (struct seams){0};
}

void stitch_seams(const struct occluders *occluders, const struct layout *layout, const struct seams *seams,
                  uint32_t *const *owners, struct lightmaps *lightmaps)
{
    struct stitching stitching = {occluders, layout, owners, allocate(lightmaps->page_count, sizeof(struct planes)),
                                  seams};
    for (size_t i = 0; i < lightmaps->page_count; i++)
        stitching.pages[i] = lightmap_planes(&lightmaps->pages[i]);
    parallel_for(seams->component_count, 16, stitch_components, &stitching);
    free(stitching.pages);
}
