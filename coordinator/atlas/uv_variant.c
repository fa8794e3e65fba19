#include "coordinator/atlas/uv_variant.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"

/* An object shares a smaller object's subatlases, and so their enlarged padding, as long as that takes at most this
 * many times the texels that its own would. */
static const double MAX_WASTE = 3;

static const struct chart_set *chart_set_of(const struct welded_mesh *mesh, bool kept)
{
    return kept ? &mesh->authored.chart_set : &mesh->generated;
}

const struct chart_set *uv_variant_charts(const struct uv_variant *variant)
{
    return variant->cut.triangles ? &variant->cut : chart_set_of(variant->mesh, variant->kind == VARIANT_AUTHORED);
}

struct texel_estimate texel_estimate_of(const struct welded_mesh *mesh, bool kept, uint32_t padding)
{
    const struct chart_set *chart_set = chart_set_of(mesh, kept);
    struct texel_estimate estimate = {{chart_set->chart_count * (padding + 1.0) * (padding + 1.0)}};
    for (const struct chart *chart = chart_set->charts; chart < chart_set->charts + chart_set->chart_count; chart++) {
        point size = point_scaled(bounds_size(chart->bounds), chart_set->unit);
        double box = creal(size) * cimag(size);
        estimate.coefficients[1] += (creal(size) + cimag(size)) * (padding + 1);
        estimate.coefficients[2] += kept ? box : max_double(chart->area, 0.01 * box);
    }
    return estimate;
}

double texel_estimate_at(struct texel_estimate estimate, double density)
{
    return estimate.coefficients[0] + density * (estimate.coefficients[1] + density * estimate.coefficients[2]);
}

static void draw_bitmaps(void *context, size_t first, size_t end)
{
    struct uv_variant *variant = context;
    const struct chart_set *chart_set = uv_variant_charts(variant);
    for (size_t i = first; i < end; i++)
        variant->bitmaps[i] =
            chart_bitmap_of_chart(chart_set->triangles + chart_set->charts[i].first_triangle,
                                  chart_set->charts[i].triangle_count, &variant->fits[i], variant->subatlas_padding);
}

static void free_bitmaps(struct uv_variant *variant)
{
    for (size_t i = 0; i < variant->bitmap_count; i++)
        chart_bitmap_free(&variant->bitmaps[i]);
    free(variant->bitmaps);
    variant->bitmaps = NULL;
    variant->bitmap_count = 0;
}

static void fit_charts(struct uv_variant *variant, double density, uint32_t max_side)
{
    point scale = uv_variant_charts(variant)->unit * density;
    mesh_cut_charts(variant->mesh, uv_variant_charts(variant), scale, max_side, &variant->cut);
    const struct chart_set *chart_set = uv_variant_charts(variant);
    variant->fits = allocate(chart_set->chart_count, sizeof *variant->fits);
    for (size_t i = 0; i < chart_set->chart_count; i++)
        variant->fits[i] = texel_fit_of(chart_set->charts[i].bounds, scale, max_side);
    if (variant->kind == VARIANT_AUTHORED) {
        variant->subatlas_count = chart_set->chart_count;
        return;
    }
    variant->bitmap_count = chart_set->chart_count;
    variant->bitmaps = allocate(variant->bitmap_count, sizeof *variant->bitmaps);
    parallel_for(variant->bitmap_count, 32, draw_bitmaps, variant);
}

static void pack_subatlases(struct uv_variant *variant, uint32_t max_side)
{
    uint32_t side = max_side + variant->subatlas_padding;
    variant->subatlases = pack(variant->bitmaps, variant->bitmap_count, side);
    packing_tighten(&variant->subatlases, variant->bitmaps, variant->bitmap_count, side, 1);
    variant->subatlas_count = variant->subatlases.page_count;
    free_bitmaps(variant);
}

point uv_variant_subatlas_size(const struct uv_variant *variant, size_t subatlas)
{
    assert(variant->kind != VARIANT_SINGLE && subatlas < variant->subatlas_count);
    if (variant->kind == VARIANT_AUTHORED)
        return point_at(variant->fits[subatlas].width, variant->fits[subatlas].height);
    struct page page = variant->subatlases.pages[subatlas];
    return point_at(page.width - variant->subatlas_padding, page.height - variant->subatlas_padding);
}

/* Drops the objects whose copy of a subatlas would be too large for a page. They get a later variant. */
static void drop_oversized(struct uv_variant *variant, const double *densities, uint32_t max_side)
{
    double longest = 0;
    for (size_t subatlas = 0; subatlas < variant->subatlas_count; subatlas++) {
        point size = uv_variant_subatlas_size(variant, subatlas);
        longest = max_double(longest, max_double(creal(size), cimag(size)));
    }
    while (longest * densities[variant->object_count - 1] > 1.01 * max_side * densities[0])
        variant->object_count--;
}

static struct texel_fit box_for(const struct uv_variant *variant, size_t subatlas, const double *densities,
                                size_t object, uint32_t max_side)
{
    const struct chart_set *chart_set = uv_variant_charts(variant);
    if (variant->kind == VARIANT_AUTHORED)
        return texel_fit_of(chart_set->charts[subatlas].bounds, chart_set->unit * densities[object], max_side);
    double ratio = densities[0] > 0 ? densities[object] / densities[0] : 1;
    return texel_fit_of((struct bounds2){0, point_at(1, 1)}, uv_variant_subatlas_size(variant, subatlas) * ratio,
                        max_side);
}

static void add_boxes(struct uv_variant *variant, const double *densities, struct pack_options options)
{
    variant->bitmap_count = variant->object_count * variant->subatlas_count;
    variant->bitmaps = allocate(variant->bitmap_count, sizeof *variant->bitmaps);
    variant->boxes = allocate(variant->bitmap_count, sizeof *variant->boxes);
    for (size_t i = 0; i < variant->bitmap_count; i++) {
        variant->boxes[i] = box_for(variant, i % variant->subatlas_count, densities, i / variant->subatlas_count,
                                    options.side - options.padding);
        variant->bitmaps[i] = chart_bitmap_of_box(&variant->boxes[i], options.padding);
    }
}

static size_t count_sharing_objects(const struct welded_mesh *mesh, const double *densities, size_t count,
                                    uint32_t padding)
{
    struct texel_estimate estimate = texel_estimate_of(mesh, false, padding);
    size_t sharing = 1;
    while (sharing < count
           && texel_estimate_at(estimate, densities[0]) * densities[sharing] * densities[sharing]
                  <= MAX_WASTE * texel_estimate_at(estimate, densities[sharing]) * densities[0] * densities[0])
        sharing++;
    return sharing;
}

struct uv_variant uv_variant_create(const struct welded_mesh *mesh, bool kept, const struct atlas_object *objects,
                                    const double *densities, size_t count, struct pack_options options)
{
    assert(count > 0 && !(densities[0] > densities[count - 1]));
    uint32_t max_side = options.side - options.padding;
    struct uv_variant variant = {.mesh = mesh, .objects = objects, .subatlas_padding = options.padding};
    variant.object_count = kept ? count : count_sharing_objects(mesh, densities, count, options.padding);
    variant.kind = kept ? VARIANT_AUTHORED : variant.object_count > 1 ? VARIANT_INSTANCED : VARIANT_SINGLE;
    if (!options.padding && densities[variant.object_count - 1] > 1.000001 * densities[0])
        variant.subatlas_padding = 1; /* Charts that touch would share texels in an enlarged copy. */
    fit_charts(&variant, densities[0], max_side);
    if (variant.kind == VARIANT_SINGLE)
        return variant;
    if (variant.kind == VARIANT_INSTANCED)
        pack_subatlases(&variant, max_side);
    drop_oversized(&variant, densities, max_side);
    if (variant.kind == VARIANT_INSTANCED && variant.object_count == 1) {
        uv_variant_free(&variant);
        return uv_variant_create(mesh, kept, objects, densities, 1, options);
    }
    add_boxes(&variant, densities, options);
    return variant;
}

void uv_variant_free(struct uv_variant *variant)
{
    chart_set_free(&variant->cut);
    free(variant->fits);
    packing_free(&variant->subatlases);
    free_bitmaps(variant);
    free(variant->boxes);
    *variant = (struct uv_variant){0};
}
