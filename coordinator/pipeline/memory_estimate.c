#include "coordinator/pipeline/memory_estimate.h"

#include "common/sums.h"
#include "common/survey/gbuffer.h"
#include "kernels/world.h"

/* In bytes. */
static const double program_size = 50e6; /* with its libraries */
static const double tree_per_triangle = 300, finishing_per_pixel = 150, schedule_per_texel = 8;
static const double preparing_per_triangle = 100; /* at least */

static const double triangles_per_instance = 5; /* whose memory it takes, with its node in the document */
static const double mebibyte = 1 << 20;
static const double surely_needed = 0.75;   /* of the estimate: a bake that may just fit is tried */
static const double widest_in_metres = 500; /* few levels are wider, so one that is may be in centimetres */
static const double highest_chosen_density = 256, usual_occupancy = 0.7;

/* What the estimates follow from. */
struct sizes {
    double triangles, texels, pixels, largest_page;
    double shared, chart_triangles; /* in bytes */
};

/* Of the scene and the layout, which every rank holds. */
static double shared_size(const struct scene *scene, const struct layout *layout)
{
    double size = 0;
#define ADD_SCENE_ARRAY(type, name, count) size += (double)scene->count * sizeof(type);
#define ADD_LAYOUT_ARRAY(type, name, count) size += (double)layout->count * sizeof(type);
    SCENE_ARRAYS(ADD_SCENE_ARRAY)
    LAYOUT_ARRAYS(ADD_LAYOUT_ARRAY)
    return size;
}

static double sums_size(double count, uint32_t term_count, uint32_t samples)
{
    int copies = whole_samples(samples) == samples ? 1 : 2;
    return count * (double)(sizeof(uint32_t) + sizeof(vec4) * term_count * copies);
}

static double pixel_size(uint32_t layers)
{
    size_t size = sizeof(vec3) + sizeof(uint32_t) + sizeof(float) + sizeof(uint8_t);
    size += layers & LAYER_DIRECTIONAL ? 3 * sizeof(vec3) : 0;
    size += layers & LAYER_SHADOWMASK ? sizeof(vec4) : 0;
    size += layers & LAYER_OCCLUSION ? sizeof(float) : 0;
    return (double)size;
}

static struct memory_estimate estimate(const struct imported_scene *imported, struct sizes sizes)
{
    uint32_t layers = imported->job->settings.layers, samples = imported->job->samples;
    double sums = sums_size(sizes.texels, texel_term_count(layers), samples)
                  + sums_size(imported->scene->probe_count, PROBE_TERMS, samples);
    double lightmaps = sizes.pixels * pixel_size(layers);
    double document = (double)imported->document->binary.size;
    double kept = document + sizes.chart_triangles + sums
                  + sizes.texels * (sizeof(struct texel_place) + sizeof(struct texel_validity));

    double per_triangle = tree_per_triangle + (imported->scene->pixel_count ? sizeof(struct shading_record) : 0);
    bool may_cache = imported->job->bounced != BOUNCED_TRACED && imported->job->settings.bounces;
    double cache = may_cache ? (phase_read_by(samples - 1) + 1) * sizes.pixels : 0; /* a byte a pixel for each phase */
    per_triangle += may_cache ? sizeof(struct cache_piece) : 0;
    double worker = program_size + sizes.shared + sizes.triangles * per_triangle + cache;
    kept += cache;
    double tracing = sums + sizes.texels * schedule_per_texel; /* A checkpoint has a copy of the sums. */
    double finishing = lightmaps + sizes.largest_page * finishing_per_pixel;
    double helping = sizes.triangles * tree_per_triangle / 2; /* the occluders' BVH, which has no spatial splits */
    if (sizes.pixels > sizes.largest_page)                    /* It may get a page to finish, and send that back. */
        helping += sizes.largest_page * (finishing_per_pixel + 2 * pixel_size(layers));
    return (struct memory_estimate){worker + kept + document + fmax(tracing, finishing), worker + helping,
                                    kept + lightmaps};
}

/* What a model says of its bake. */
struct extent {
    double triangles;              /* that are stored, with an allowance for instances */
    double area, largest_area;     /* lightmapped, and times the square of texel_scale: of all, and of one node */
    const char *largest;           /* that node's name */
    struct triangle_bounds bounds; /* of what is lightmapped */
};

static struct extent measure(const struct model *model)
{
    struct extent extent = {.bounds = triangle_bounds_empty()};
    double of_node = 0;
    bool *counted = allocate(model->prototype_count, sizeof *counted);
    for (const struct instance *at = model->instances; at < model->instances + model->instance_count; at++) {
        double area = at->lightmapped ? at->extent.area * at->texel_scale * at->texel_scale : 0;
        if (at->lightmapped)
            triangle_bounds_join(&extent.bounds, &at->extent);
        of_node = area + (at > model->instances && at[-1].node == at->node ? of_node : 0);
        bool is_stored = at->prototype == NONE || !counted[at->prototype];
        extent.triangles += is_stored ? model->primitives[at->primitive].triangle_count : triangles_per_instance;
        if (at->prototype != NONE)
            counted[at->prototype] = true;
        extent.area += area;
        extent.largest = of_node > extent.largest_area ? at->name : extent.largest;
        extent.largest_area = fmax(extent.largest_area, of_node);
    }
    free(counted);
    return extent;
}

/* A group's texel has its sums, its survey, and its finished light with some gutter round that. */
static double size_of_groups(const struct archive_contents *contents)
{
    double size = 0;
    for (size_t i = 0; bake_parts_are_groups(contents->parts) && i < contents->parts->count; i++) {
        const struct bake_part *part = &contents->parts->items[i];
        uint32_t layers = part->scene->settings.layers, samples = contents->imported.job->samples;
        size += sums_size(part->layout->texel_count, texel_term_count(layers), samples)
                + part->layout->texel_count * (sizeof(struct texel_validity) + pixel_size(layers));
    }
    return size;
}

struct memory_estimate memory_estimate_of(const struct archive_contents *contents)
{
    const struct imported_scene *imported = &contents->imported;
    const struct unwrapped_scene *unwrapped = contents->unwrapped;
    struct sizes sizes = {measure(imported->model).triangles, unwrapped->layout.texel_count,
                          .shared = shared_size(imported->scene, &unwrapped->layout),
                          .chart_triangles = (double)(unwrapped->atlas.triangle_count * sizeof(struct chart_triangle))};
    for (size_t i = 0; i < unwrapped->atlas.page_count; i++) {
        double area = (double)unwrapped->atlas.pages[i].width * unwrapped->atlas.pages[i].height;
        sizes.pixels += area;
        sizes.largest_page = fmax(sizes.largest_page, area);
    }
    struct memory_estimate whole = estimate(imported, sizes);
    double groups = size_of_groups(contents);
    if (groups > 0)
        groups -= sums_size(sizes.texels, texel_term_count(imported->job->settings.layers), imported->job->samples);
    whole.coordinator += groups, whole.archive += groups;
    if (bake_parts_share_gbuffers(contents->parts, &unwrapped->layout))
        whole.coordinator += sizes.pixels * sizeof(struct gbuffer_texel);
    return whole;
}

/* Other programs use memory too, and a limit may count address space. */
bool memory_is_plentiful(const struct archive_contents *contents)
{
    return memory_limit() >= 4 * memory_estimate_of(contents).coordinator;
}

/* It leaves out the padding and the room between charts, so it errs low. */
static struct sizes foresee_sizes(const struct imported_scene *imported, const struct extent *extent)
{
    const struct job *job = imported->job;
    double page = (double)job->lightmap_size * job->lightmap_size;
    double density = job->texels_per_unit ? job->texels_per_unit : highest_chosen_density;
    double texels = extent->area * density * density;
    if (!job->texels_per_unit)
        texels = fmin(texels, usual_occupancy * fmin(job->max_pages * page, 0.45 * MAX_PAGE_TEXELS));
    return (struct sizes){extent->triangles, texels, texels, fmin(texels, page),
                          .shared = shared_size(imported->scene, &(struct layout){0})};
}

double foreseen_texel_count(const struct imported_scene *imported)
{
    struct extent extent = measure(imported->model);
    return foresee_sizes(imported, &extent).texels;
}

/* Owned by the caller. */
static char *likely_cause(const struct imported_scene *imported, const struct extent *extent, struct sizes sizes)
{
    double density = imported->job->texels_per_unit, width = 0;
    for (int axis = 0; axis < 3; axis++)
        width = fmax(width, extent->bounds.high[axis] - extent->bounds.low[axis]);
    double without_texels = estimate(imported, (struct sizes){sizes.triangles, .shared = sizes.shared}).coordinator;
    if (2 * without_texels > estimate(imported, sizes).coordinator)
        return text_format("most of that is for its %.0f triangles and its images, so simplify the scene, or leave "
                           "objects out with `bake: false`",
                           sizes.triangles);
    if (!density)
        return text_format("most of that is for its %.3g texels, so lower max_pages or lightmap_size", sizes.texels);
    char *advice =
        2 * extent->largest_area > extent->area && extent->largest_area < extent->area
            ? text_format("lower texels_per_unit, or the `texel_scale` of '%.100s', which has %.0f%% of them",
                          extent->largest, 100 * extent->largest_area / extent->area)
            : text_format("lower texels_per_unit");
    char *units =
        width > widest_in_metres
            ? text_format("; the scene is %.0f units across, and if those are centimetres, %g texels a metre is "
                          "`texels_per_unit: %g`",
                          width, density, density / 100)
            : text_format("%s", "");
    char *cause =
        text_format("most of that is for its %.3g texels, at %g a unit, so %s%s", sizes.texels, density, advice, units);
    free(advice);
    free(units);
    return cause;
}

bool memory_check_fits(const struct imported_scene *imported, enum memory_use use, struct error *error)
{
    struct extent extent = measure(imported->model);
    struct sizes sizes = foresee_sizes(imported, &extent);
    double baking = estimate(imported, sizes).coordinator, limit = memory_limit();
    double preparing = sizes.shared + sizes.triangles * preparing_per_triangle
                       + sizes.texels * (sizeof(struct texel_place) + sizeof(struct texel_validity));
    char *cause = likely_cause(imported, &extent, sizes);
    char *text =
        text_format("%s: baking it takes about %.0f MiB of memory or more, and this process may have %.0f MiB; %s",
                    imported->job->path, baking / mebibyte, limit / mebibyte, cause);
    memory_set_advice(text);
    bool fits = (use == FOR_BAKING ? surely_needed * baking : preparing) <= limit || fail(error, "%s", text);
    free(text);
    free(cause);
    return fits;
}
