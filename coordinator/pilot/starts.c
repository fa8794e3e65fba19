#include "coordinator/pilot/starts.h"

#include "common/memory.h"
#include "kernels/random.h"
#include "kernels/surface.h"

static double lightmapped_area_of(const struct model *model, const struct scene *scene, uint32_t index)
{
    struct triangle triangle = scene->triangles[index];
    return model_instance_of_surface(model, triangle.surface)->lightmapped
               ? length3(face_vector(triangle_corners(scene, triangle))) / 2
               : 0;
}

double lightmapped_area(const struct model *model, const struct scene *scene)
{
    double area = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        area += lightmapped_area_of(model, scene, i);
    return area;
}

static void spread_by_area(const struct start_surfaces *surfaces, struct surface_point *starts, size_t count)
{
    double each = lightmapped_area(surfaces->model, surfaces->scene) / (double)count, area = 0;
    size_t path = 0;
    for (uint32_t i = 0; i < surfaces->scene->triangle_count; i++)
        for (area += lightmapped_area_of(surfaces->model, surfaces->scene, i);
             path < count && ((double)path + 0.5) * each < area; path++)
            starts[path] = (struct surface_point){i, {NAN, NAN}};
}

static double weight_of_texel(const struct start_surfaces *surfaces, uint32_t texel)
{
    return 1.0 / (1 << surfaces->halvings[texel] % 16);
}

struct start_share start_share_of(const struct start_surfaces *surfaces)
{
    if (!surfaces->layout)
        return (struct start_share){1, 1};
    double sum = 0, heaviest = 0;
    for (uint32_t texel = 0; texel < surfaces->layout->texel_count; texel++) {
        sum += weight_of_texel(surfaces, texel);
        heaviest = fmax(heaviest, weight_of_texel(surfaces, texel));
    }
    return sum > 0 ? (struct start_share){sum / surfaces->all_texels, sum / heaviest / surfaces->all_texels}
                   : (struct start_share){0};
}

static struct surface_point point_on_texel(const struct layout *layout, size_t tile, uint32_t number, uint32_t seed,
                                           struct raster *raster, size_t *rasterised)
{
    if (*rasterised != tile)
        raster_tile(raster, layout, *rasterised = tile);
    const struct texel *texel = &raster->texels[number];
    return sample_texel(raster->fragments + texel->first_fragment, texel->fragment_count,
                        sobol_2d(sequence_at(0, seed), 0));
}

static void spread_by_samples(const struct start_surfaces *surfaces, struct surface_point *starts, size_t count)
{
    const struct layout *layout = surfaces->layout;
    double each = start_share_of(surfaces).of_samples * surfaces->all_texels / (double)count, weight = 0;
    struct raster raster = {0};
    size_t path = 0, rasterised = NONE;
    for (size_t tile = 0; tile < layout->tile_count; tile++)
        for (uint32_t i = 0; i < layout->tiles[tile].texel_count; i++)
            for (weight += weight_of_texel(surfaces, layout->tiles[tile].first_texel + i);
                 path < count && ((double)path + 0.5) * each < weight; path++)
                starts[path] = point_on_texel(layout, tile, i, path, &raster, &rasterised);
    raster_free(&raster);
}

struct surface_point *spread_starts(const struct start_surfaces *surfaces, size_t count)
{
    struct surface_point *starts = allocate(count, sizeof *starts);
    (surfaces->layout ? spread_by_samples : spread_by_area)(surfaces, starts, count);
    return starts;
}
