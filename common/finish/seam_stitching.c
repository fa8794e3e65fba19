/* This minimises the squared differences between lookups at points along the seams (Iwanicki 2013), with the
 * simultaneous iterative reconstruction technique (SIRT). Started from the baked light, that converges towards the
 * solution nearest to it. Each texel is clamped close to the range of the values round it, so nothing rings or goes
 * negative. */
#include "common/finish/seam_stitching.h"

#include <assert.h>
#include <string.h>

#include "common/finish/planes.h"
#include "common/finish/seam_edges.h"
#include "common/grouping.h"
#include "common/parallel.h"

#define SLACK 0.1f     /* how far texels may leave a constraint's range of values, as a share of the least */
#define MOMENTUM 0.75f /* the share of a texel's step that is carried into the next iteration */

enum { CONSTRAINTS_PER_TEXEL = 2, TAPS = 8 };
enum { ITERATIONS = 32, SETTLING_ITERATIONS = 4 }; /* The last ones have no momentum, so that nothing oscillates. */

/* One equation: at a point on a seam, the bilinear lookups of the two sides, of four texels each, should be
 * equal. */
struct seam_constraint {
    uint32_t unknowns[TAPS];
    float weights[TAPS]; /* those of the second side are negative */
    float length;        /* the length of seam that it represents, in texels */
};

/* A texel that appears in some constraint. */
struct stitch_unknown {
    vec4 value, update, low, high;
    uint32_t page, at;
    float weight; /* its total weight in all constraints */
};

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
    struct seam_constraint *constraints;
    struct stitch_unknown *unknowns;
    uint32_t *table; /* a hash table from a texel to its unknown plus one */
    size_t constraint_count, unknown_count, table_size;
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

static uint32_t unknown_for(struct seam_component *component, uint32_t page, uint32_t at)
{
    size_t slot = (((uint64_t)page << 32 | at) * 0x9e3779b97f4a7c15u >> 32) * component->table_size >> 32;
    for (; component->table[slot]; slot = slot + 1 < component->table_size ? slot + 1 : 0) {
        const struct stitch_unknown *unknown = &component->unknowns[component->table[slot] - 1];
        if (unknown->page == page && unknown->at == at)
            return component->table[slot] - 1;
    }
    assert(component->unknown_count + 1 < component->table_size);
    component->unknowns[component->unknown_count++] = (struct stitch_unknown){.page = page, .at = at};
    component->table[slot] = component->unknown_count;
    return component->unknown_count - 1;
}

static void add_constraints(struct seam_component *component, const struct seam *seam)
{
    const struct stitching *stitching = component->stitching;
    const struct layout *layout = stitching->layout;
    size_t count = constraints_on(layout, seam);
    float length = seam_length(layout, seam) / (float)count;
    for (size_t i = 0; i < count && length > 0; i++) {
        float along = ((float)i + 0.5f) / (float)count;
        struct seam_constraint constraint = {.length = length};
        if (!find_taps(stitching, seam->sides[0], along, constraint.unknowns, constraint.weights)
            || !find_taps(stitching, seam->sides[1], along, constraint.unknowns + 4, constraint.weights + 4)
            || !seam_is_smooth(stitching->occluders->scene, layout, seam, along) || !is_open(stitching, seam, along))
            continue;
        for (int tap = 0; tap < TAPS; tap++) {
            constraint.unknowns[tap] = unknown_for(
                component, layout->uv_triangles[seam->sides[tap / 4].uv_triangle].page, constraint.unknowns[tap]);
            component->unknowns[constraint.unknowns[tap]].weight += 2 * length * constraint.weights[tap];
            constraint.weights[tap] *= tap < 4 ? 1 : -1;
        }
        component->constraints[component->constraint_count++] = constraint;
    }
}

/* Finds the range that each unknown is clamped to. The slack lets a gradient continue into a corner where several
 * charts meet. Beside black there is no slack. */
static void find_bounds(struct seam_component *component)
{
    struct stitch_unknown *unknowns = component->unknowns;
    for (size_t i = 0; i < component->constraint_count; i++) {
        const uint32_t *taps = component->constraints[i].unknowns;
        vec4 low = unknowns[taps[0]].value, high = low;
        for (int tap = 1; tap < TAPS; tap++) {
            low = min4(low, unknowns[taps[tap]].value);
            high = max4(high, unknowns[taps[tap]].value);
        }
        vec4 slack = min4(plus4(high, scaled4(low, -1)), scaled4(max4(low, scaled4(high, -1)), SLACK));
        slack = max4(slack, (vec4){0});
        low = plus4(low, scaled4(slack, -1));
        high = plus4(high, slack);
        for (int tap = 0; tap < TAPS; tap++) {
            unknowns[taps[tap]].low = min4(unknowns[taps[tap]].low, low);
            unknowns[taps[tap]].high = max4(unknowns[taps[tap]].high, high);
        }
    }
}

static void sirt_iteration(struct seam_component *component, float momentum)
{
    struct stitch_unknown *unknowns = component->unknowns;
    for (size_t i = 0; i < component->constraint_count; i++) {
        const struct seam_constraint *constraint = &component->constraints[i];
        vec4 difference = {0};
        for (int tap = 0; tap < TAPS; tap++)
            difference =
                plus4(difference, scaled4(unknowns[constraint->unknowns[tap]].value, constraint->weights[tap]));
        difference = scaled4(difference, -constraint->length);
        for (int tap = 0; tap < TAPS; tap++) {
            struct stitch_unknown *unknown = &unknowns[constraint->unknowns[tap]];
            unknown->update = plus4(unknown->update, scaled4(difference, constraint->weights[tap]));
        }
    }
    for (struct stitch_unknown *unknown = unknowns; unknown < unknowns + component->unknown_count; unknown++) {
        vec4 before = unknown->value;
        unknown->value =
            min4(max4(plus4(before, scaled4(unknown->update, 1 / unknown->weight)), unknown->low), unknown->high);
        unknown->update = scaled4(plus4(unknown->value, scaled4(before, -1)), momentum * unknown->weight);
    }
}

static float *unknown_texel(const struct seam_component *component, const struct stitch_unknown *unknown, int plane)
{
    struct plane image = component->stitching->pages[unknown->page].each[plane];
    return image.values + (size_t)unknown->at * image.channels;
}

static void solve(struct seam_component *component, int plane)
{
    size_t size = component->stitching->pages->each[plane].channels * sizeof(float);
    assert(size <= sizeof(vec4));
    for (struct stitch_unknown *unknown = component->unknowns; unknown < component->unknowns + component->unknown_count;
         unknown++) {
        memcpy(&unknown->value, unknown_texel(component, unknown, plane), size);
        unknown->low = unknown->high = unknown->value;
    }
    find_bounds(component);
    for (int iteration = 0; iteration < ITERATIONS; iteration++)
        sirt_iteration(component, iteration < ITERATIONS - SETTLING_ITERATIONS ? MOMENTUM : 0);
    for (const struct stitch_unknown *unknown = component->unknowns;
         unknown < component->unknowns + component->unknown_count; unknown++)
        memcpy(unknown_texel(component, unknown, plane), &unknown->value, size);
}

static void stitch_components(void *context, size_t first, size_t end)
{
    const struct stitching *stitching = context;
    for (const uint32_t *start = stitching->seams->by_component.starts + first;
         start < stitching->seams->by_component.starts + end; start++) {
        size_t most = 0;
        for (size_t i = start[0]; i < start[1]; i++)
            most +=
                constraints_on(stitching->layout, &stitching->seams->items[stitching->seams->by_component.items[i]]);
        struct seam_component component = {.stitching = stitching, .table_size = TAPS * most + 1};
        component.constraints = allocate(most, sizeof *component.constraints);
        component.unknowns = allocate(TAPS * most, sizeof *component.unknowns);
        component.table = allocate(component.table_size, sizeof *component.table);
        for (size_t i = start[0]; i < start[1]; i++)
            add_constraints(&component, &stitching->seams->items[stitching->seams->by_component.items[i]]);
        for (int plane = 0; plane < stitching->pages->count; plane++)
            solve(&component, plane);
        free(component.constraints);
        free(component.unknowns);
        free(component.table);
    }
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
    parallel_for(seams->component_count, 4, stitch_components, &stitching);
    free(stitching.pages);
}
