#include "coordinator/finish/finish.h"

bool finish_check(enum denoiser denoiser, struct error *error)
{
    return denoiser != DENOISE_OIDN || fail(error, "Open Image Denoise was not found");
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

static void put(struct lightmap *map, size_t at, const struct sums *sums, uint32_t texel, uint32_t layers)
{
    map->irradiance[at] = xyz(plus4(sums_mean(sums, texel, TERM_DIRECT), sums_mean(sums, texel, TERM_BOUNCED)));
    for (int axis = 0; axis < 3 && map->directional[0]; axis++)
        map->directional[axis][at] = xyz(sums_mean(sums, texel, BASIC_TERMS + axis));
    if (map->shadowmask)
        map->shadowmask[at] = sums_mean(sums, texel, layer_first_term(layers, LAYER_SHADOWMASK));
    if (map->occlusion)
        map->occlusion[at] = sums_mean(sums, texel, layer_first_term(layers, LAYER_OCCLUSION)).x;
}

bool finish_lightmaps(const struct scene *scene, const struct layout *layout, const struct footing *footings,
                      const struct sums *sums, enum denoiser denoiser, struct lightmaps *lightmaps, struct error *error)
{
    (void)footings;
    *lightmaps =
        (struct lightmaps){allocate(layout->page_count, sizeof(struct lightmap)), layout->page_count, DENOISE_OFF};
    for (size_t i = 0; i < layout->page_count; i++)
        make_lightmap(&lightmaps->pages[i], layout->pages[i], scene->settings.layers);
    struct raster raster = {0};
    for (size_t tile = 0; tile < layout->tile_count; tile++) {
        struct lightmap *map = &lightmaps->pages[layout->tiles[tile].page];
        raster_tile(&raster, layout, tile);
        for (uint32_t i = 0; i < raster.texel_count; i++) {
            uint32_t texel = layout->tiles[tile].first_texel + i;
            size_t at = (size_t)raster.texels[i].y * map->width + raster.texels[i].x;
            map->samples[at] = sums->samples[texel];
            map->error[at] = sums_error(sums, texel);
            map->states[at] = TEXEL_BAKED;
            for (int j = 0; j < 9; j++) {
                uint32_t x = raster.texels[i].x + j % 3 - 1, y = raster.texels[i].y + j / 3 - 1;
                if (x < map->width && y < map->height && (j == 4 || !map->states[(size_t)y * map->width + x]))
                    put(map, (size_t)y * map->width + x, sums, texel, scene->settings.layers);
            }
        }
    }
    raster_free(&raster);
    return finish_check(denoiser, error);
}

void lightmaps_free(struct lightmaps *lightmaps)
{
    for (struct lightmap *map = lightmaps->pages; map < lightmaps->pages + lightmaps->page_count; map++) {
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
