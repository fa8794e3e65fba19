#include "coordinator/export/normals.h"

#include "kernels/surface.h"

/* A breadth-first flood fill of a page. A pixel has been visited once its normal is not zero. */
struct normal_flood {
    struct page page;
    vec3 *normals;
    uint32_t *queue;
    size_t count;
};

static void flood_pixel(struct normal_flood *flood, uint32_t x, uint32_t y, vec3 normal)
{
    uint32_t pixel = y * flood->page.width + x;
    if (x >= flood->page.width || y >= flood->page.height || length3(flood->normals[pixel]) > 0
        || !(length3(normal) > 0))
        return;
    flood->normals[pixel] = normal;
    flood->queue[flood->count++] = pixel;
}

static vec3 texel_normal(const struct scene *scene, const struct raster *raster, struct texel texel)
{
    struct surface_point location =
        sample_texel(raster->fragments + texel.first_fragment, texel.fragment_count, (vec2){0.49f, 0.5f});
    struct triangle triangle = scene->triangles[location.triangle];
    return smooth_normal(scene, triangle, location.barycentrics,
                         normalised(face_vector(triangle_corners(scene, triangle))));
}

vec3 *page_normals(const struct baked_scene *baked, uint32_t page)
{
    const struct layout *layout = baked->layout;
    uint32_t width = layout->pages[page].width;
    size_t area = (size_t)width * layout->pages[page].height;
    struct normal_flood flood = {layout->pages[page], allocate(area, sizeof(vec3)), allocate(area, sizeof(uint32_t)),
                                 0};
    struct raster raster = {0};
    for (size_t tile = 0; tile < layout->tile_count; tile++) {
        if (layout->tiles[tile].page != page)
            continue;
        raster_tile(&raster, layout, tile);
        for (struct texel *texel = raster.texels; texel < raster.texels + raster.texel_count; texel++)
            flood_pixel(&flood, texel->x, texel->y, texel_normal(baked->scene, &raster, *texel));
    }
    for (size_t i = 0; i < flood.count; i++) {
        uint32_t x = flood.queue[i] % width, y = flood.queue[i] / width;
        vec3 normal = flood.normals[flood.queue[i]];
        flood_pixel(&flood, x - 1, y, normal);
        flood_pixel(&flood, x + 1, y, normal);
        flood_pixel(&flood, x, y - 1, normal);
        flood_pixel(&flood, x, y + 1, normal);
    }
    raster_free(&raster);
    free(flood.queue);
    return flood.normals;
}
