#include "common/finish/sparse_lightmaps.h"

#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

static struct texel_box box_on_page(struct light_block block, const struct lightmap *map)
{
    return (struct texel_box){(int)block.x, (int)block.y, (int)lesser(block.x + TILE_SIDE, map->width),
                              (int)lesser(block.y + TILE_SIDE, map->height)};
}

static bool has_light(const struct lightmap *map, struct texel_box box)
{
    for (int y = box.top; y < box.bottom; y++)
        for (int x = box.left; x < box.right; x++)
            if (largest(map->irradiance[(size_t)y * map->width + x]) > 0)
                return true;
    return false;
}

static void add_block(struct sparse_lightmaps *sparse, struct light_block block, const struct lightmap *map)
{
    struct texel_box box = box_on_page(block, map);
    for (int plane = 0; plane < LIGHT_PLANES && lightmap_light_plane(map, plane); plane++) {
        sparse->planes[plane] = grow(sparse->planes[plane], sparse->block_count, sizeof(vec3[TILE_AREA]));
        vec3 *row = memset(sparse->planes[plane] + sparse->block_count * TILE_AREA, 0, sizeof(vec3[TILE_AREA]));
        for (int y = box.top; y < box.bottom; y++, row += TILE_SIDE)
            memcpy(row, lightmap_light_plane(map, plane) + (size_t)y * map->width + box.left,
                   (box.right - box.left) * sizeof(vec3));
    }
    APPEND(sparse->blocks, sparse->block_count, block);
}

void sparse_lightmaps_add_page(struct sparse_lightmaps *sparse, uint32_t page, const struct lightmap *map)
{
    for (struct light_block block = {page, 0, 0}; block.y < map->height; block.y += TILE_SIDE)
        for (block.x = 0; block.x < map->width; block.x += TILE_SIDE)
            if (has_light(map, box_on_page(block, map)))
                add_block(sparse, block, map);
}

void sparse_lightmaps_free(struct sparse_lightmaps *sparse)
{
    free(sparse->blocks);
    for (int plane = 0; plane < LIGHT_PLANES; plane++)
        free(sparse->planes[plane]);
    *sparse = (struct sparse_lightmaps){0};
}

static uint64_t order_of(struct light_block block)
{
    return (uint64_t)block.page << 40 | (uint64_t)block.y << 20 | block.x;
}

size_t sparse_lightmaps_find(const struct sparse_lightmaps *sparse, struct light_block block)
{
    size_t low = 0, high = sparse->block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (order_of(sparse->blocks[middle]) < order_of(block))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const vec3 *sparse_lightmaps_irradiance(const struct sparse_lightmaps *sparse, struct light_block block)
{
    size_t index = sparse_lightmaps_find(sparse, block);
    bool found = index < sparse->block_count && order_of(sparse->blocks[index]) == order_of(block);
    return found ? sparse->planes[0] + index * TILE_AREA : NULL;
}

struct page_mixing {
    const struct lightmaps *lightmaps;
    const vec3 *factors;
    uint32_t page;
    int plane;
};

static void add_row_of_blocks(const struct page_mixing *mixing, size_t group, uint32_t top)
{
    const struct lightmap *map = &mixing->lightmaps->pages[mixing->page];
    const struct sparse_lightmaps *sparse = &mixing->lightmaps->groups[group];
    vec3 *image = lightmap_light_plane(map, mixing->plane), factor = mixing->factors[group];
    size_t end = sparse_lightmaps_find(sparse, (struct light_block){mixing->page, 0, top + TILE_SIDE});
    for (size_t i = sparse_lightmaps_find(sparse, (struct light_block){mixing->page, 0, top}); i < end; i++) {
        struct texel_box box = box_on_page(sparse->blocks[i], map);
        const vec3 *row = sparse->planes[mixing->plane] + i * TILE_AREA;
        for (int y = box.top; y < box.bottom; y++, row += TILE_SIDE)
            for (int x = box.left; x < box.right; x++) {
                vec3 *pixel = &image[(size_t)y * map->width + x];
                *pixel = plus(*pixel, product(row[x - box.left], factor));
            }
    }
}

static void mix_rows_of_blocks(void *context, size_t first, size_t end)
{
    const struct page_mixing *mixing = context;
    const struct lightmap *map = &mixing->lightmaps->pages[mixing->page];
    for (uint32_t top = first * TILE_SIDE; top < end * TILE_SIDE; top += TILE_SIDE) {
        size_t rows = (size_t)lesser(TILE_SIDE, map->height - top);
        memset(lightmap_light_plane(map, mixing->plane) + (size_t)top * map->width, 0,
               rows * map->width * sizeof(vec3));
        for (size_t group = 0; group < mixing->lightmaps->group_count; group++)
            add_row_of_blocks(mixing, group, top);
    }
}

void lightmaps_mix(const struct lightmaps *lightmaps, const vec3 *factors)
{
    for (uint32_t page = 0; page < lightmaps->page_count; page++)
        for (int plane = 0; plane < LIGHT_PLANES && lightmap_light_plane(&lightmaps->pages[page], plane); plane++)
            parallel_for((lightmaps->pages[page].height + TILE_SIDE - 1) / TILE_SIDE, 4, mix_rows_of_blocks,
                         &(struct page_mixing){lightmaps, factors, page, plane});
}
