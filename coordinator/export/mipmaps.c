#include "coordinator/export/mipmaps.h"

#include <string.h>
#include <sys/param.h>

#include "common/parallel.h"
#include "coordinator/export/image.h"

struct chart_search {
    const struct layout *layout;
    uint32_t page;
    uint32_t *charts;
};

static void find_charts(void *context, size_t first, size_t end)
{
    const struct chart_search *search = context;
    struct raster raster = {0};
    size_t width = search->layout->pages[search->page].width;
    for (size_t tile = first; tile < end; tile++) {
        if (search->layout->tiles[tile].page != search->page)
            continue;
        raster_tile(&raster, search->layout, tile);
        for (const struct texel *texel = raster.texels; texel < raster.texels + raster.texel_count; texel++)
            search->charts[texel->y * width + texel->x] = texel->chart;
    }
    raster_free(&raster);
}

/* Finds the chart that has most of the box, or any chart in it if none has a majority (Boyer and Moore's vote). */
static uint32_t main_chart(const struct mip_level *top, struct texel_box box)
{
    uint32_t chart = NONE, lead = 0;
    for (size_t y = box.top; y < (size_t)box.bottom; y++)
        for (int x = box.left; x < box.right; x++) {
            uint32_t here = top->charts[y * top->image.width + x];
            if (here == NONE)
                continue;
            chart = lead ? chart : here;
            lead += here == chart ? 1 : -1;
        }
    return chart;
}

/* With no chart, it takes the dilated light at the middle, since a mean could mix two charts. */
static vec3 mean_of_chart(const struct mip_level *top, struct texel_box box, uint32_t chart)
{
    const vec3 *light = (const vec3 *)top->image.values;
    size_t width = top->image.width, count = 0;
    if (chart == NONE)
        return light[(box.top + box.bottom) / 2 * width + (box.left + box.right) / 2];
    vec3 sum = {0};
    for (size_t y = box.top; y < (size_t)box.bottom; y++)
        for (int x = box.left; x < box.right; x++)
            if (top->charts[y * width + x] == chart)
                sum = plus(sum, light[y * width + x]), count++;
    return scaled(sum, 1.0f / (float)count);
}

/* A texel beside a chart is read by lookups up to its own side from its middle. */
static vec3 gutter_light(const struct mip_level *top, struct texel_box box)
{
    int across = (box.right - box.left + 1) / 2, down = (box.bottom - box.top + 1) / 2;
    struct texel_box readers = {MAX(box.left - across, 0), MAX(box.top - down, 0),
                                MIN(box.right + across, (int)top->image.width),
                                MIN(box.bottom + down, (int)top->image.height)};
    return mean_of_chart(top, readers, main_chart(top, readers));
}

/* Each level is made from the first, since a side that is odd does not halve exactly. */
static void shrink_rows(void *context, size_t first, size_t end)
{
    const struct mipmaps *mipmaps = context;
    const struct mip_level *top = mipmaps->levels, *level = &mipmaps->levels[mipmaps->count];
    int width = (int)level->image.width, height = (int)level->image.height;
    int across = (int)top->image.width, down = (int)top->image.height;
    for (int y = (int)first; y < (int)end; y++)
        for (int x = 0; x < width; x++) {
            struct texel_box box = {x * across / width, y * down / height, (x + 1) * across / width,
                                    (y + 1) * down / height};
            size_t at = (size_t)y * width + x;
            level->charts[at] = main_chart(top, box);
            ((vec3 *)level->image.values)[at] =
                level->charts[at] == NONE ? gutter_light(top, box) : mean_of_chart(top, box, level->charts[at]);
        }
}

static struct mip_level level_create(uint32_t width, uint32_t height)
{
    width += !width, height += !height;
    return (struct mip_level){image_create(width, height, 3), allocate((size_t)width * height, sizeof(uint32_t))};
}

struct mipmaps mipmaps_create(const struct layout *layout, uint32_t page, const struct exr_image *image)
{
    size_t area = (size_t)image->width * image->height;
    struct mipmaps mipmaps = {.count = 1};
    mipmaps.levels[0] = level_create(image->width, image->height);
    memcpy(mipmaps.levels->image.values, image->values, area * sizeof(vec3));
    memset(mipmaps.levels->charts, 0xff, area * sizeof(uint32_t));
    parallel_for(layout->tile_count, 256, find_charts, &(struct chart_search){layout, page, mipmaps.levels->charts});
    for (; (image->width | image->height) >> mipmaps.count; mipmaps.count++) {
        mipmaps.levels[mipmaps.count] = level_create(image->width >> mipmaps.count, image->height >> mipmaps.count);
        parallel_for(mipmaps.levels[mipmaps.count].image.height, 8, shrink_rows, &mipmaps);
    }
    return mipmaps;
}

void mipmaps_free(struct mipmaps *mipmaps)
{
    for (uint32_t i = 0; i < mipmaps->count; i++) {
        free(mipmaps->levels[i].image.values);
        free(mipmaps->levels[i].charts);
    }
}

/* A lookup in level n reads texels whose middles are up to 2^n from the chart, and a chart has half the padding. */
uint32_t mipmaps_clean_levels(uint32_t padding)
{
    return padding < 4 ? 1 : 31 - __builtin_clz(padding);
}
