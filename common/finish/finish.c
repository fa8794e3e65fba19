#include "common/finish/finish.h"

#include "common/finish/page_buffers.h"
#include "common/finish/page_tasks.h"
#include "common/finish/planes.h"
#include "common/finish/seam_stitching.h"
#include "common/finish/sparse_lightmaps.h"
#include "common/finish/subset.h"
#include "common/parallel.h"
#include "common/stage_clock.h"

enum { MIPMAP_REACH = 32 }; /* in texels; five mip levels then find no black beside a chart */

struct lightmap lightmap_create(struct page page, uint32_t layers)
{
    size_t area = (size_t)page.width * page.height;
    struct lightmap map = {.width = page.width, .height = page.height};
    map.irradiance = allocate(area, sizeof(vec3));
    map.samples = allocate(area, sizeof(uint32_t));
    map.error = allocate(area, sizeof(float));
    map.states = allocate(area, 1);
    for (int axis = 0; axis < 3 && layers & LAYER_DIRECTIONAL; axis++)
        map.directional[axis] = allocate(area, sizeof(vec3));
    map.shadowmask = layers & LAYER_SHADOWMASK ? allocate(area, sizeof(vec4)) : NULL;
    map.occlusion = layers & LAYER_OCCLUSION ? allocate(area, sizeof(float)) : NULL;
    return map;
}

void lightmap_free(struct lightmap *map)
{
    free(map->irradiance);
    free(map->samples);
    free(map->error);
    free(map->states);
    for (int axis = 0; axis < 3; axis++)
        free(map->directional[axis]);
    free(map->shadowmask);
    free(map->occlusion);
    *map = (struct lightmap){0};
}

static float shortening(float x, float y, float z, float most)
{
    double length = sqrt((double)x * x + (double)y * y + (double)z * z);
    return length > most ? most / length : 1;
}

static void limit_direction(const struct lightmap *map, size_t at)
{
    vec3 x = map->directional[0][at], y = map->directional[1][at], z = map->directional[2][at];
    vec3 light = map->irradiance[at];
    vec3 factor = {shortening(x.x, y.x, z.x, light.x), shortening(x.y, y.y, z.y, light.y),
                   shortening(x.z, y.z, z.z, light.z)};
    for (int axis = 0; axis < 3; axis++)
        map->directional[axis][at] = product(map->directional[axis][at], factor);
}

/* Stitching changes each layer separately, so it can leave a mask above 1, or a directional term that is longer than
 * the irradiance. This clamps both. */
static void limit_layers(void *context, size_t first, size_t end)
{
    const struct lightmap *map = context;
    for (size_t at = first; at < end; at++) {
        if (map->directional[0])
            limit_direction(map, at);
        if (map->shadowmask)
            map->shadowmask[at] = min4(map->shadowmask[at], (vec4){1, 1, 1, 1});
        if (map->occlusion)
            map->occlusion[at] = lesser(map->occlusion[at], 1);
    }
}

static void complete_page(struct lightmap *map, const uint32_t *owners)
{
    parallel_for((size_t)map->width * map->height, 1 << 14, limit_layers, map);
    struct planes planes = lightmap_planes(map);
    planes_dilate(&planes, owners, MIPMAP_REACH);
}

/* A sliver may take its light from any page, so they are fixed together. */
static void fix_slivers(const struct finish_inputs *inputs, struct finished_pages *pages)
{
    struct slivers all = {0};
    for (size_t page = 0; page < inputs->layout->page_count; page++)
        for (size_t i = 0; i < pages->slivers[page].count; i++)
            APPEND(all.items, all.count, pages->slivers[page].items[i]);
    fix_sliver_leaks(inputs->occluders, finished_pages_uv_lookup(pages, inputs), &all, pages->owners,
                     &pages->lightmaps);
    free(all.items);
}

void finished_pages_create(struct finished_pages *pages, const struct layout *layout, enum denoiser denoiser)
{
    size_t count = layout->page_count;
    if (denoiser == DENOISE_AUTO)
        denoiser = DENOISE_FILTER;
    *pages =
        (struct finished_pages){.lightmaps = {allocate(count, sizeof(struct lightmap)), count, .denoiser = denoiser},
                                .owners = allocate(count, sizeof(uint32_t *)),
                                .slivers = allocate(count, sizeof(struct slivers)),
                                .gbuffers = allocate(count, sizeof(struct gbuffer))};
}

void finished_pages_free(struct finished_pages *pages)
{
    for (size_t page = 0; page < pages->lightmaps.page_count; page++) {
        free(pages->owners[page]);
        free(pages->slivers[page].items);
        gbuffer_free(&pages->gbuffers[page]);
    }
    free(pages->gbuffers);
    free(pages->owners);
    free(pages->slivers);
    lightmaps_free(&pages->lightmaps);
    page_buffers_destroy(pages->ahead);
    uv_lookup_free(&pages->uv_lookup);
    *pages = (struct finished_pages){0};
}

const struct uv_lookup *finished_pages_uv_lookup(struct finished_pages *pages, const struct finish_inputs *inputs)
{
    if (!pages->uv_lookup.layout)
        pages->uv_lookup = uv_lookup_create(inputs->layout, inputs->occluders->scene->triangle_count);
    return &pages->uv_lookup;
}

/* If one page is left, it stays on this rank, and its bands are shared instead. */
static void finish_other_pages(const struct finish_inputs *inputs, struct finished_pages *pages)
{
    bool lone = pages->count + 1 == inputs->layout->page_count;
    bool stays = lone || !tasks_are_shared(inputs->helpers);
    struct page_finishing_parameters parameters = {pages->lightmaps.denoiser,
                                                   pages->count,
                                                   lone ? inputs->helpers : NULL,
                                                   pages->ahead ? &pages->ahead : NULL,
                                                   stays ? finished_pages_uv_lookup(pages, inputs) : NULL,
                                                   inputs->sums->cached,
                                                   stays ? pages->gbuffers : NULL,
                                                   stays ? inputs->whole_gbuffers : NULL};
    tasks_run(
        TASKS_FINISH_PAGES, &(struct task_inputs){inputs->occluders, inputs->layout, &parameters, sizeof parameters},
        lone ? NULL : inputs->helpers, &(struct page_finishing_context){inputs->validities, inputs->sums, pages}, NULL);
}

void finish_lightmaps(const struct finish_inputs *inputs, struct finished_pages *pages, struct lightmaps *lightmaps)
{
    const struct layout *layout = inputs->layout;
    if (!pages->owners)
        finished_pages_create(pages, layout, inputs->denoiser);
    finish_other_pages(inputs, pages);
    TIMED(TIMED_FILL, fix_slivers(inputs, pages));
    TIMED(TIMED_STITCH, stitch_seams(inputs->occluders, layout, inputs->seams, pages->owners, &pages->lightmaps));
    for (size_t page = 0; inputs->whole && page < layout->page_count; page++)
        TIMED(TIMED_FILL,
              subset_blacken_absent(inputs->whole, page, &pages->lightmaps.pages[page], pages->owners[page]));
    *lightmaps = pages->lightmaps;
    lightmaps->pages = duplicate(lightmaps->pages, lightmaps->page_count, sizeof *lightmaps->pages);
    for (size_t page = 0; page < layout->page_count; page++) {
        TIMED(TIMED_FILL, complete_page(&lightmaps->pages[page], pages->owners[page]));
        pages->lightmaps.pages[page] = (struct lightmap){0};
    }
    finished_pages_free(pages);
}

void lightmaps_free(struct lightmaps *lightmaps)
{
    for (size_t page = 0; page < lightmaps->page_count; page++)
        lightmap_free(&lightmaps->pages[page]);
    for (size_t i = 0; i < lightmaps->group_count; i++)
        sparse_lightmaps_free(&lightmaps->groups[i]);
    free(lightmaps->groups);
    free(lightmaps->pages);
    *lightmaps = (struct lightmaps){0};
}
