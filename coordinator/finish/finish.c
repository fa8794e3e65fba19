#include "coordinator/finish/finish.h"

#include <assert.h>

#include "common/parallel.h"
#include "common/stage_clock.h"
#include "coordinator/finish/denoise.h"
#include "coordinator/finish/planes.h"
#include "coordinator/finish/seam_stitching.h"

enum { MIPMAP_REACH = 32 }; /* in texels; five mip levels then find no black beside a chart */

struct finishing {
    const struct layout *layout;
    const struct texel_validity *validities;
    const struct sums *sums;
    struct occluders occluders;
    struct uv_lookup uv_lookup;
    struct oidn *oidn; /* NULL if it is not used */
    bool denoises;
    struct slivers slivers; /* from the pages that are done */

    /* These belong to the current page. */
    struct gbuffer gbuffer;
    struct lightmap *map;
};

bool finish_check(enum denoiser denoiser, struct error *error)
{
    if (denoiser != DENOISE_OIDN)
        return true;
    struct oidn *oidn = oidn_open(error);
    bool found = oidn;
    oidn_close(oidn);
    return found;
}

static void make_lightmap(struct lightmap *map, struct page page, uint32_t layers)
{
    size_t area = (size_t)page.width * page.height;
    *map = (struct lightmap){.width = page.width, .height = page.height};
    map->irradiance = allocate(area, sizeof(vec3));
    map->samples = allocate(area, sizeof(uint32_t));
    map->error = allocate(area, sizeof(float));
    map->states = allocate(area, 1);
    for (int axis = 0; axis < 3 && layers & LAYER_DIRECTIONAL; axis++)
        map->directional[axis] = allocate(area, sizeof(vec3));
    map->shadowmask = layers & LAYER_SHADOWMASK ? allocate(area, sizeof(vec4)) : NULL;
    map->occlusion = layers & LAYER_OCCLUSION ? allocate(area, sizeof(float)) : NULL;
}

static void scatter_means(void *context, size_t first, size_t end)
{
    const struct finishing *finishing = context;
    const struct sums *sums = finishing->sums;
    const struct lightmap *map = finishing->map;
    uint32_t layers = finishing->occluders.scene->settings.layers;
    for (size_t at = first; at < end; at++) {
        if (!(finishing->gbuffer.texels[at].coverage > 0))
            continue;
        uint32_t texel = finishing->gbuffer.texels[at].index;
        assert(texel < finishing->layout->texel_count);
        uint32_t flags = finishing->validities[texel].flags;
        map->states[at] = flags & VALIDITY_BURIED ? TEXEL_BURIED : flags & VALIDITY_CUT ? TEXEL_CUT : TEXEL_BAKED;
        map->samples[at] = sums->samples[texel];
        map->error[at] = sums_error(sums, texel);
        map->irradiance[at] = xyz(plus4(sums_mean(sums, texel, TERM_DIRECT), sums_mean(sums, texel, TERM_BOUNCED)));
        for (int axis = 0; axis < 3 && map->directional[0]; axis++)
            map->directional[axis][at] =
                xyz(sums_mean(sums, texel, layer_first_term(layers, LAYER_DIRECTIONAL) + axis));
        if (map->shadowmask)
            map->shadowmask[at] = sums_mean(sums, texel, layer_first_term(layers, LAYER_SHADOWMASK));
        if (map->occlusion)
            map->occlusion[at] = sums_mean(sums, texel, layer_first_term(layers, LAYER_OCCLUSION)).x;
    }
}

/* Runs the steps that need no other page. Returns the page's owners (see fill.h), or NULL on failure. */
static uint32_t *finish_page(struct finishing *finishing, uint32_t page, struct lightmap *map, struct error *error)
{
    stage_clock_start(TIMED_DENOISE);
    stage_clock_set_progress(TIMED_DENOISE, (double)page / (double)finishing->layout->page_count);
    finishing->map = map;
    make_lightmap(map, finishing->layout->pages[page], finishing->occluders.scene->settings.layers);
    gbuffer_create(&finishing->gbuffer, &finishing->occluders, finishing->layout, page,
                   (struct texel_box){0, 0, (int)map->width, (int)map->height}, finishing->validities, NULL);
    parallel_for((size_t)map->width * map->height, 1 << 14, scatter_means, finishing);
    bool denoised =
        !finishing->denoises
        || denoise_page(&finishing->gbuffer, &finishing->uv_lookup, finishing->sums, finishing->oidn, map, error);
    stage_clock_stop(TIMED_DENOISE);
    uint32_t *owners = NULL;
    if (denoised)
        TIMED(TIMED_FILL, owners = fill_page(&finishing->gbuffer, map, &finishing->slivers));
    gbuffer_free(&finishing->gbuffer);
    return owners;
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

static bool finish_pages(struct finishing *finishing, struct lightmaps *lightmaps, struct error *error)
{
    uint32_t **owners = allocate(lightmaps->page_count, sizeof *owners);
    bool done = true;
    for (uint32_t page = 0; page < lightmaps->page_count && done; page++) {
        owners[page] = finish_page(finishing, page, &lightmaps->pages[page], error);
        done = owners[page];
    }
    if (done) {
        TIMED(TIMED_FILL,
              fix_sliver_leaks(&finishing->occluders, &finishing->uv_lookup, &finishing->slivers, owners, lightmaps));
        TIMED(TIMED_STITCH, stitch_seams(&finishing->occluders, finishing->layout, owners, lightmaps));
    }
    free(finishing->slivers.items);
    for (size_t page = 0; page < lightmaps->page_count; page++) {
        if (done)
            TIMED(TIMED_FILL, complete_page(&lightmaps->pages[page], owners[page]));
        free(owners[page]);
    }
    free(owners);
    return done;
}

bool finish_lightmaps(const struct occluders *occluders, const struct layout *layout,
                      const struct texel_validity *validities, const struct sums *sums, enum denoiser denoiser,
                      struct lightmaps *lightmaps, struct error *error)
{
    struct finishing finishing = {.occluders = *occluders,
                                  .layout = layout,
                                  .validities = validities,
                                  .sums = sums,
                                  .uv_lookup = uv_lookup_create(layout, occluders->scene->triangle_count),
                                  .denoises = denoiser != DENOISE_OFF};
    if (denoiser == DENOISE_AUTO || denoiser == DENOISE_OIDN)
        finishing.oidn = oidn_open(denoiser == DENOISE_OIDN ? error : &(struct error){0});
    *lightmaps = (struct lightmaps){allocate(layout->page_count, sizeof(struct lightmap)), layout->page_count,
                                    finishing.oidn       ? DENOISE_OIDN
                                    : finishing.denoises ? DENOISE_FILTER
                                                         : DENOISE_OFF};
    bool done = (finishing.oidn || denoiser != DENOISE_OIDN) && finish_pages(&finishing, lightmaps, error);
    uv_lookup_free(&finishing.uv_lookup);
    oidn_close(finishing.oidn);
    if (!done)
        lightmaps_free(lightmaps);
    return done;
}

void lightmaps_free(struct lightmaps *lightmaps)
{
    for (size_t page = 0; page < lightmaps->page_count; page++) {
        struct lightmap *map = &lightmaps->pages[page];
        free(map->irradiance);
        free(map->samples);
        free(map->error);
        free(map->states);
        for (int axis = 0; axis < 3; axis++)
            free(map->directional[axis]);
        free(map->shadowmask);
        free(map->occlusion);
    }
    free(lightmaps->pages);
    *lightmaps = (struct lightmaps){0};
}
