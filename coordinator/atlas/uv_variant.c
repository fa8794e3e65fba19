#include "coordinator/atlas/uv_variant.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/small_charts.h"
#include "coordinator/atlas/vast_charts.h"

/* An object shares a smaller object's subatlases, and so their enlarged padding, as long as that takes at most this
 * many times the texels that its own would. */
static const double MAX_WASTE = 3;

/* It must also waste fewer texels than this, or than so many for each triangle that a copy of the mesh would take. */
static const double FEW_WASTED = 4096, MOST_WASTED_PER_TRIANGLE = 4;

static const double LEAST_STRIP_SHARE = 0.5, THRIFTY_ROUNDING = 0.35; /* see thrifty_scale */

static const struct chart_set *chart_set_of(const struct welded_mesh *mesh, bool kept)
{
    return kept ? &mesh->authored.chart_set : &mesh->generated;
}

const struct chart_set *uv_variant_charts(const struct uv_variant *variant)
{
    return variant->cut.triangles ? &variant->cut : chart_set_of(variant->mesh, variant->kind == VARIANT_AUTHORED);
}

/* A vast chart's share of the density is not known until it is cut, and is mostly tiny. */
static double estimated_share(const struct welded_mesh *mesh, size_t chart)
{
    return mesh->vast_charts && mesh->vast_charts[chart].details ? 0
           : chart_hiding(mesh, chart) == HIDDEN_WHOLLY          ? HIDDEN_DENSITY
                                                                 : 1;
}

struct texel_estimate texel_estimate_of(const struct welded_mesh *mesh, bool kept, uint32_t padding)
{
    const struct chart_set *chart_set = chart_set_of(mesh, kept);
    struct texel_estimate estimate = {{chart_set->chart_count * (padding + 1.0) * (padding + 1.0)}};
    for (const struct chart *chart = chart_set->charts; chart < chart_set->charts + chart_set->chart_count; chart++) {
        double share = kept ? 1 : estimated_share(mesh, chart - chart_set->charts);
        point size = point_scaled(bounds_size(chart->bounds), chart_set->unit * share);
        double box = creal(size) * cimag(size);
        estimate.coefficients[1] += (creal(size) + cimag(size)) * (padding + 1);
        estimate.coefficients[2] += kept ? box : max_double(chart->area * share * share, 0.01 * box);
    }
    return estimate;
}

double texel_estimate_at(struct texel_estimate estimate, double density)
{
    return estimate.coefficients[0] + density * (estimate.coefficients[1] + density * estimate.coefficients[2]);
}

struct bitmap_drawing {
    struct uv_variant *variant;
    uint32_t *charts; /* one of each slot */
};

static void draw_bitmaps(void *context, size_t first, size_t end)
{
    const struct bitmap_drawing *drawing = context;
    struct uv_variant *variant = drawing->variant;
    const struct chart_set *chart_set = uv_variant_charts(variant);
    for (size_t i = first; i < end; i++) {
        const struct chart *chart = &chart_set->charts[drawing->charts[i]];
        variant->bitmaps[i] = chart_bitmap_of_chart(chart_set->triangles + chart->first_triangle, chart->triangle_count,
                                                    &variant->fits[drawing->charts[i]], variant->subatlas_padding);
    }
}

static void make_bitmaps(struct uv_variant *variant)
{
    struct bitmap_drawing drawing = {variant, allocate(variant->bitmap_count, sizeof *drawing.charts)};
    for (size_t i = 0; i < uv_variant_charts(variant)->chart_count; i++)
        drawing.charts[variant->slots[i]] = i;
    variant->bitmaps = allocate(variant->bitmap_count, sizeof *variant->bitmaps);
    parallel_for(variant->bitmap_count, 32, draw_bitmaps, &drawing);
    free(drawing.charts);
}

static void free_bitmaps(struct uv_variant *variant)
{
    for (size_t i = 0; i < variant->bitmap_count; i++)
        chart_bitmap_free(&variant->bitmaps[i]);
    free(variant->bitmaps);
    variant->bitmaps = NULL;
    variant->bitmap_count = 0;
}

/* A narrow chart takes mostly padding, so its texels cost several times as much as a wide one's. Its sides are rounded
 * down more, and one that is under a texel wide is shortened in proportion, by half at most. */
static point thrifty_scale(struct bounds2 bounds, point scale)
{
    point size = point_scaled(bounds_size(bounds), scale);
    double narrower = min_double(creal(size), cimag(size));
    if (!(narrower > 0))
        return scale;
    double share = min_double(max_double(narrower, LEAST_STRIP_SHARE), 1);
    double width = max_double(floor(share * creal(size) + THRIFTY_ROUNDING), 1),
           height = max_double(floor(share * cimag(size) + THRIFTY_ROUNDING), 1);
    return point_scaled(scale, point_at(width / creal(size), height / cimag(size)));
}

static void fit_charts(struct uv_variant *variant, double density, struct pack_options options)
{
    uint32_t max_side = options.side - options.padding;
    point scale = uv_variant_charts(variant)->unit * density;
    float *shares = mesh_cut_charts(variant->mesh, uv_variant_charts(variant), scale, max_side, &variant->cut);
    const struct chart_set *chart_set = uv_variant_charts(variant);
    variant->fits = allocate(chart_set->chart_count, sizeof *variant->fits);
    for (size_t i = 0; i < chart_set->chart_count; i++) {
        struct bounds2 bounds = chart_set->charts[i].bounds;
        bool is_thrifty = options.is_thrifty && variant->kind != VARIANT_AUTHORED;
        variant->fits[i] =
            texel_fit_of(bounds, is_thrifty ? thrifty_scale(bounds, scale * shares[i]) : scale * shares[i], max_side);
    }
    if (variant->kind == VARIANT_AUTHORED) {
        variant->subatlas_count = chart_set->chart_count;
    } else {
        /* When the pages are limited, what small charts give up raises the density of all. */
        float reach = options.is_thrifty ? 2 : 0.75f;
        variant->slots =
            share_texels(variant->mesh, chart_set, variant->fits, shares, density, reach, &variant->bitmap_count);
        make_bitmaps(variant);
    }
    free(shares);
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
    for (; sharing < count; sharing++) {
        double growth = densities[sharing] > 0 ? densities[sharing] / densities[0] : 1,
               own = texel_estimate_at(estimate, densities[sharing]);
        double shared = texel_estimate_at(estimate, densities[0]) * growth * growth;
        if (shared > MAX_WASTE * own
            || shared - own > max_double(FEW_WASTED, MOST_WASTED_PER_TRIANGLE * mesh->surface.face_count))
            break;
    }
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
    fit_charts(&variant, densities[0], options);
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
    free(variant->slots);
    packing_free(&variant->subatlases);
    free_bitmaps(variant);
    free(variant->boxes);
    *variant = (struct uv_variant){0};
}
