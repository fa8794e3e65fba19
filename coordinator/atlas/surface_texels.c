#include "coordinator/atlas/surface_texels.h"

#include "common/memory.h"
#include "common/parallel.h"

struct texel_count {
    const struct scene *scene;
    const struct layout *layout;
    uint32_t *of_surfaces;
};

static void count_texels(void *context, size_t first, size_t end)
{
    const struct texel_count *count = context;
    struct raster raster = {0};
    for (size_t tile = first; tile < end; tile++) {
        raster_tile(&raster, count->layout, tile);
        for (uint32_t i = 0; i < raster.texel_count; i++) {
            uint32_t triangle = raster.fragments[raster.texels[i].first_fragment].triangle & ~FRAGMENT_PARALLELOGRAM;
            __atomic_fetch_add(&count->of_surfaces[surface_index_of(count->scene, triangle)], 1, __ATOMIC_RELAXED);
        }
    }
    raster_free(&raster);
}

uint32_t *surface_texels_count(const struct scene *scene, const struct layout *layout)
{
    struct texel_count count = {scene, layout, allocate(scene->surface_count, sizeof *count.of_surfaces)};
    parallel_for(layout->tile_count, 64, count_texels, &count);
    return count.of_surfaces;
}
