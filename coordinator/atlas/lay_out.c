/* Builds a layout's UV triangles from an atlas. The atlas may come from a damaged file, so every index is
 * checked. */
#include <stdatomic.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/atlas.h"

/* The scene-wide numbers of a placement's first UV triangle and first chart. */
struct placement_start {
    size_t uv_triangle;
    uint32_t chart;
};

struct layout_builder {
    const struct atlas *atlas;
    const struct model *model;
    struct placement_start *starts;
    struct uv_triangle *uv_triangles;
    atomic_bool out_of_range; /* Some corner is off its page or outside its source triangle. */
};

/* Returns one more than the unwrap's highest chart number, or NONE if the unwrap does not fit the model. */
static uint32_t count_charts(const struct atlas *atlas, const struct model *model, struct unwrap unwrap)
{
    if (unwrap.primitive >= model->primitive_count
        || (size_t)unwrap.first_triangle + unwrap.triangle_count > atlas->triangle_count)
        return NONE;
    uint32_t count = 0;
    for (uint32_t i = 0; i < unwrap.triangle_count; i++) {
        const struct chart_triangle *chart_triangle = &atlas->triangles[unwrap.first_triangle + i];
        if (chart_triangle->triangle >= model->primitives[unwrap.primitive].triangle_count
            || chart_triangle->chart >= atlas->triangle_count)
            return NONE;
        count = chart_triangle->chart < count ? count : chart_triangle->chart + 1;
    }
    return count;
}

/* The primitives of one object may share charts. */
static bool same_object(const struct model *model, uint32_t before, uint32_t after)
{
    const struct instance *first = &model->instances[before], *second = &model->instances[after];
    return before == after || (first->node == second->node && first->primitive < second->primitive);
}

static bool find_starts(struct layout_builder *builder, const uint32_t *chart_counts)
{
    const struct atlas *atlas = builder->atlas;
    const struct model *model = builder->model;
    uint64_t first_chart = 0, chart_end = 0;
    for (size_t i = 0; i < atlas->placement_count; i++) {
        struct placement placement = atlas->placements[i];
        if (placement.instance >= model->instance_count || placement.unwrap >= atlas->unwrap_count
            || placement.page >= atlas->page_count || chart_counts[placement.unwrap] == NONE
            || atlas->unwraps[placement.unwrap].primitive != model->instances[placement.instance].primitive)
            return false;
        if (i && !same_object(model, atlas->placements[i - 1].instance, placement.instance))
            first_chart = chart_end;
        if (first_chart + chart_counts[placement.unwrap] > chart_end)
            chart_end = first_chart + chart_counts[placement.unwrap];
        builder->starts[i].chart = first_chart;
        builder->starts[i + 1].uv_triangle =
            builder->starts[i].uv_triangle + atlas->unwraps[placement.unwrap].triangle_count;
    }
    return chart_end < NONE && builder->starts[atlas->placement_count].uv_triangle < NONE;
}

static bool within(vec2 at, float width, float height, float slack)
{
    return at.x >= -slack && at.y >= -slack && at.x <= width + slack && at.y <= height + slack;
}

static void lay_placement(struct layout_builder *builder, size_t index)
{
    struct placement placement = builder->atlas->placements[index];
    struct unwrap unwrap = builder->atlas->unwraps[placement.unwrap];
    struct page page = builder->atlas->pages[placement.page];
    const struct instance *instance = &builder->model->instances[placement.instance];
    /* Authored UVs far from (0, 0) have a large offset, which is rounded. */
    float slack =
        1 + lesser(1e-6f * (fabsf(placement.offset.x) + fabsf(placement.offset.y)), 1) * (page.width + page.height);
    for (uint32_t i = 0; i < unwrap.triangle_count; i++) {
        const struct chart_triangle *chart_triangle = &builder->atlas->triangles[unwrap.first_triangle + i];
        struct uv_triangle *uv_triangle = &builder->uv_triangles[builder->starts[index].uv_triangle + i];
        *uv_triangle = (struct uv_triangle){.triangle = instance->first_triangle + chart_triangle->triangle,
                                            .page = placement.page,
                                            .chart = builder->starts[index].chart + chart_triangle->chart};
        for (int k = 0; k < 3; k++) {
            vec2 barycentrics = chart_triangle->barycentrics[k], uv = chart_triangle->uvs[k];
            uv_triangle->barycentrics[k] = instance->mirrored ? (vec2){barycentrics.y, barycentrics.x} : barycentrics;
            uv_triangle->page_coords[k] = (vec2){((double)uv.x * placement.scale.x + placement.offset.x) * page.width,
                                                 ((double)uv.y * placement.scale.y + placement.offset.y) * page.height};
            if (!within(barycentrics, 1, 1, 1e-3f)
                || !within(uv_triangle->page_coords[k], page.width, page.height, slack))
                builder->out_of_range = true;
        }
    }
}

static void lay_placements(void *builder, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        lay_placement(builder, i);
}

bool atlas_lay_out(const struct atlas *atlas, const struct model *model, struct layout *layout, struct error *error)
{
    *layout = (struct layout){0};
    struct layout_builder builder = {.atlas = atlas, .model = model};
    builder.starts = allocate(atlas->placement_count + 1, sizeof *builder.starts);
    uint32_t *chart_counts = allocate(atlas->unwrap_count, sizeof *chart_counts);
    for (size_t i = 0; i < atlas->unwrap_count; i++)
        chart_counts[i] = count_charts(atlas, model, atlas->unwraps[i]);
    bool fits = pages_within_limits(atlas->pages, atlas->page_count) && find_starts(&builder, chart_counts);
    if (fits) {
        layout->uv_triangle_count = builder.starts[atlas->placement_count].uv_triangle;
        layout->uv_triangles = builder.uv_triangles = allocate(layout->uv_triangle_count, sizeof *layout->uv_triangles);
        parallel_for(atlas->placement_count, 4, lay_placements, &builder);
    }
    free(builder.starts);
    free(chart_counts);
    if (!fits || builder.out_of_range) {
        layout_free(layout);
        return fail(error, "the saved lightmap layout does not fit its scene; bake again into a new archive");
    }
    layout->pages = duplicate(atlas->pages, atlas->page_count, sizeof *atlas->pages);
    layout->page_count = atlas->page_count;
    layout_find_texels(layout);
    return true;
}
