/* Turns a packed plan into the triangles, unwraps and placements of an atlas. */
#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/plan.h"

/* Consecutive triangles of a variant that share a primitive and a bin. A bin is a page for VARIANT_SINGLE, and
 * otherwise a subatlas. */
struct triangle_run {
    uint32_t primitive; /* within the welded mesh */
    uint32_t bin;
    uint32_t first_triangle, triangle_count;
};

/* The state of writing one variant into the atlas. */
struct variant_assembly {
    const struct atlas_plan *plan;
    const struct uv_variant *variant;
    const struct pack_position *positions; /* of the variant's bitmaps */
    struct chart_triangle *triangles;      /* the variant's range of the atlas's triangles */
    struct triangle_run *runs;
    size_t run_count;
};

static point page_texel_size(struct page page)
{
    return point_at(1.0 / page.width, 1.0 / page.height);
}

static point corner_on_page(const struct atlas_plan *plan, struct pack_position position)
{
    uint32_t margin = plan->options.padding / 2;
    return point_at(position.x + margin, position.y + margin);
}

static uint32_t bin_of(const struct variant_assembly *assembly, uint32_t chart)
{
    const struct uv_variant *variant = assembly->variant;
    if (variant->kind == VARIANT_AUTHORED)
        return chart;
    return (variant->kind == VARIANT_SINGLE ? assembly->positions
                                            : variant->subatlases.positions)[variant->slots[chart]]
        .page;
}

/* Transforms a generated triangle's UVs from its chart's space to its bin's. Charts that share a slot become one. */
static void move_to_bin(const struct variant_assembly *assembly, struct chart_triangle *chart_triangle)
{
    assert(assembly->variant->kind != VARIANT_AUTHORED);
    const struct uv_variant *variant = assembly->variant;
    const struct texel_fit *fit = &variant->fits[chart_triangle->chart];
    bool alone = variant->kind == VARIANT_SINGLE;
    chart_triangle->chart = variant->slots[chart_triangle->chart];
    struct pack_position position =
        (alone ? assembly->positions : variant->subatlases.positions)[chart_triangle->chart];
    point corner = alone ? corner_on_page(assembly->plan, position) : point_at(position.x, position.y), texel_size;
    if (alone) {
        texel_size = page_texel_size(assembly->plan->packing.pages[position.page]);
    } else {
        point size = uv_variant_subatlas_size(variant, position.page);
        texel_size = point_at(1 / creal(size), 1 / cimag(size));
    }
    for (int k = 0; k < 3; k++) {
        point at = rotate_in_box(fit, texel_fit_apply(fit, point_of(chart_triangle->uvs[k])), position.rotation);
        chart_triangle->uvs[k] = point_rounded(point_scaled(corner + at, texel_size));
    }
}

/* Returns the indices of the variant's triangles, sorted by bin and then by source triangle. The caller frees
 * them. */
static uint32_t *order_triangles(const struct variant_assembly *assembly)
{
    const struct uv_variant *variant = assembly->variant;
    const struct chart_set *chart_set = uv_variant_charts(variant);
    size_t count = chart_set->triangle_count;
    uint32_t *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = chart_set->triangles[i].triangle;
    struct buckets by_triangle = buckets_sort(keys, count, variant->mesh->surface.face_count);
    for (size_t i = 0; i < count; i++)
        keys[i] = bin_of(assembly, chart_set->triangles[by_triangle.items[i]].chart);
    size_t bin_count = variant->kind == VARIANT_SINGLE ? assembly->plan->packing.page_count : variant->subatlas_count;
    struct buckets by_bin = buckets_sort(keys, count, bin_count);
    for (size_t i = 0; i < count; i++)
        keys[i] = by_triangle.items[by_bin.items[i]];
    buckets_free(&by_triangle);
    buckets_free(&by_bin);
    return keys;
}

/* Returns the run for the triangle at `index`, and starts a new one if the primitive or the bin has changed. */
static struct triangle_run *run_for(struct variant_assembly *assembly, uint32_t index, uint32_t triangle, uint32_t bin)
{
    assert(triangle < assembly->variant->mesh->surface.face_count);
    struct triangle_run *last = assembly->run_count ? &assembly->runs[assembly->run_count - 1] : NULL;
    uint32_t primitive = last && last->bin == bin ? last->primitive : 0;
    while (triangle >= assembly->variant->mesh->first_triangles[primitive + 1])
        primitive++;
    if (!last || last->bin != bin || last->primitive != primitive)
        APPEND(assembly->runs, assembly->run_count, (struct triangle_run){primitive, bin, index, 0});
    return &assembly->runs[assembly->run_count - 1];
}

/* Authored UVs get one chart for each island in each subatlas. */
struct island_numbering {
    uint32_t *charts; /* for each island, its latest chart plus 1 */
    uint32_t count, bin, first_of_bin;
};

static uint32_t number_island(struct island_numbering *numbering, uint32_t island, uint32_t bin)
{
    if (bin != numbering->bin)
        *numbering = (struct island_numbering){numbering->charts, numbering->count, bin, numbering->count};
    if (numbering->charts[island] <= numbering->first_of_bin)
        numbering->charts[island] = ++numbering->count;
    return numbering->charts[island] - 1;
}

static void write_triangles(struct variant_assembly *assembly)
{
    const struct welded_mesh *mesh = assembly->variant->mesh;
    const struct chart_set *chart_set = uv_variant_charts(assembly->variant);
    struct island_numbering numbering = {.charts = allocate(mesh->authored.island_count, sizeof(uint32_t))};
    uint32_t *order = order_triangles(assembly);
    for (uint32_t i = 0; i < chart_set->triangle_count; i++) {
        struct chart_triangle chart_triangle = chart_set->triangles[order[i]];
        struct triangle_run *run =
            run_for(assembly, i, chart_triangle.triangle, bin_of(assembly, chart_triangle.chart));
        run->triangle_count++;
        if (assembly->variant->kind == VARIANT_AUTHORED)
            chart_triangle.chart = number_island(&numbering, mesh->authored.islands[chart_triangle.triangle], run->bin);
        else
            move_to_bin(assembly, &chart_triangle);
        chart_triangle.triangle -= mesh->first_triangles[run->primitive];
        assembly->triangles[i] = chart_triangle;
    }
    free(order);
    free(numbering.charts);
}

static void write_assemblies(void *assemblies, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        write_triangles((struct variant_assembly *)assemblies + i);
}

/* Returns an object's placement of a bin, with all fields set but the instance and the unwrap. */
static struct placement place_bin(const struct variant_assembly *assembly, size_t object, uint32_t bin)
{
    const struct uv_variant *variant = assembly->variant;
    if (variant->kind == VARIANT_SINGLE)
        return (struct placement){.page = bin, .scale = {1, 1}};
    const struct texel_fit *box = &variant->boxes[object * variant->subatlas_count + bin];
    struct pack_position position = assembly->positions[object * variant->subatlas_count + bin];
    bool kept = variant->kind == VARIANT_AUTHORED;
    point texel_size = page_texel_size(assembly->plan->packing.pages[position.page]);
    point scale = kept ? box->scale : point_at(box->width, box->height);
    point offset = corner_on_page(assembly->plan, position) + (kept ? texel_fit_apply(box, 0) : 0);
    return (struct placement){.page = position.page,
                              .scale = point_rounded(point_scaled(scale, texel_size)),
                              .offset = point_rounded(point_scaled(offset, texel_size))};
}

static void add_unwraps(const struct variant_assembly *assembly, struct atlas *atlas)
{
    const struct uv_variant *variant = assembly->variant;
    uint32_t first_triangle = assembly->triangles - atlas->triangles;
    for (const struct triangle_run *run = assembly->runs; run < assembly->runs + assembly->run_count; run++) {
        for (size_t i = 0; i < variant->object_count; i++) {
            struct placement placement = place_bin(assembly, i, run->bin);
            placement.instance = variant->objects[i].first_instance + run->primitive;
            placement.unwrap = atlas->unwrap_count;
            APPEND(atlas->placements, atlas->placement_count, placement);
        }
        APPEND(atlas->unwraps, atlas->unwrap_count,
               (struct unwrap){variant->mesh->first_primitive + run->primitive, first_triangle + run->first_triangle,
                               run->triangle_count});
    }
}

static int compare_placements(const void *first, const void *second)
{
    const struct placement *a = first, *b = second;
    return compare_keys(&(uint64_t){(uint64_t)a->instance << 32 | a->unwrap},
                        &(uint64_t){(uint64_t)b->instance << 32 | b->unwrap});
}

void atlas_sort_placements(struct atlas *atlas)
{
    if (atlas->placements)
        qsort(atlas->placements, atlas->placement_count, sizeof *atlas->placements, compare_placements);
}

void plan_assemble_atlas(const struct atlas_plan *plan, struct atlas *atlas)
{
    struct variant_assembly *assemblies = NULL;
    size_t count = 0;
    const struct pack_position *positions = plan->packing.positions;
    for (size_t i = 0; i < plan->meshes->count; i++)
        for (size_t k = 0; k < plan->mesh_plans[i].variant_count; k++) {
            const struct uv_variant *variant = &plan->mesh_plans[i].variants[k];
            APPEND(assemblies, count,
                   (struct variant_assembly){.plan = plan, .variant = variant, .positions = positions});
            positions += variant->bitmap_count;
            atlas->triangle_count += uv_variant_charts(variant)->triangle_count;
        }
    assert(positions == plan->packing.positions + plan->bitmap_count);
    struct chart_triangle *triangles = atlas->triangles = allocate(atlas->triangle_count, sizeof *atlas->triangles);
    for (size_t i = 0; i < count; i++) {
        assemblies[i].triangles = triangles;
        triangles += uv_variant_charts(assemblies[i].variant)->triangle_count;
    }
    parallel_for(count, 1, write_assemblies, assemblies);
    for (size_t i = 0; i < count; i++) {
        add_unwraps(&assemblies[i], atlas);
        free(assemblies[i].runs);
    }
    free(assemblies);
    atlas_sort_placements(atlas);
    atlas->pages = duplicate(plan->packing.pages, plan->packing.page_count, sizeof *atlas->pages);
    atlas->page_count = plan->packing.page_count;
}
