#include "coordinator/groups/patches.h"

#include <stdatomic.h>
#include <string.h>

#include "common/parallel.h"

enum { MOST_LINKS = 16, AMPLE_LINKS = 1 << 18 /* in all, which small scenes get too */ };

struct patch_builder {
    struct light_patches *patches;

    struct light_patch **of_tiles;
    atomic_ullong rays;
};

static bool is_clear(const struct patch_builder *builder, uint32_t texel)
{
    return !(builder->patches->validities[texel].flags & (VALIDITY_BURIED | VALIDITY_CUT));
}

/* Texels that a wall crosses or covers are kept apart from the others, so that few patches reach through a wall.
 * Returns the number of each of the raster's texels' patch, for the caller to free. */
static uint32_t *connect_texels(const struct patch_builder *builder, const struct tile *tile,
                                const struct raster *raster, uint32_t *count)
{
    uint32_t *sets = sets_create(raster->texel_count), numbers[TILE_SIDE + 1][TILE_SIDE + 1];
    memset(numbers, 0xff, sizeof numbers);
    for (uint32_t i = 0; i < raster->texel_count; i++) {
        uint32_t x = raster->texels[i].x - tile->x + 1, y = raster->texels[i].y - tile->y + 1;
        const uint32_t neighbours[] = {numbers[y][x - 1], numbers[y - 1][x]};
        numbers[y][x] = i;
        for (int k = 0; k < 2; k++)
            if (neighbours[k] != NONE && raster->texels[neighbours[k]].chart == raster->texels[i].chart
                && is_clear(builder, tile->first_texel + neighbours[k]) == is_clear(builder, tile->first_texel + i))
                sets_join(sets, neighbours[k], i);
    }
    *count = sets_number(sets, raster->texel_count);
    return sets;
}

/* A place that the texel's own samples may start from. */
static struct surface_point start_of(const struct raster *raster, const struct texel *texel, uint32_t sites,
                                     uint32_t random)
{
    uint32_t site = random % SITE_COUNT;
    while (sites && !(sites >> site & 1))
        site = (site + 1) % SITE_COUNT;
    return sample_texel(raster->fragments + texel->first_fragment, texel->fragment_count, site_position(site));
}

static float albedo_of(const struct scene *scene, const struct light_patch *patch)
{
    float sum = 0;
    for (const struct surface_point *point = patch->points; point < patch->points + PATCH_POINTS; point++) {
        struct surface_interaction interaction = interaction_of(scene, point->triangle, point->barycentrics);
        uint32_t material = surface_of(scene, point->triangle)->material;
        float boost = scene->material_bounce_count ? scene->material_bounces[material] : 1;
        sum += interaction.material->flags & MATERIAL_DIFFUSE_TRANSMISSION
                   ? 1
                   : boost * largest(interaction_albedo(scene, interaction));
    }
    return clamped(sum / PATCH_POINTS, 0.1f, 1);
}

/* Each of a patch's points is a reservoir sample of its texels. */
static void find_tile_patches(struct patch_builder *builder, size_t index, const struct raster *raster)
{
    struct light_patches *patches = builder->patches;
    const struct tile *tile = &patches->layout->tiles[index];
    uint32_t count, *sets = connect_texels(builder, tile, raster, &count), seen[TILE_AREA] = {0};
    struct light_patch *items = builder->of_tiles[index] = allocate(count, sizeof *items);
    for (uint32_t i = 0, texel = tile->first_texel; i < raster->texel_count; i++, texel++) {
        struct light_patch *patch = &items[patches->of_texels[texel] = sets[i]];
        patches->starts[texel] =
            start_of(raster, &raster->texels[i], builder->patches->validities[texel].sites, hash(texel));
        patch->chart = raster->texels[i].chart;
        patch->area += area_of_texel(patches->occluders->scene, raster, &raster->texels[i]);
        seen[sets[i]]++;
        for (uint32_t point = 0; point < PATCH_POINTS; point++)
            if (hash_pair(hash(point), texel) % seen[sets[i]] == 0)
                patch->points[point] = patches->starts[texel];
    }
    for (uint32_t i = 0; i < count; i++)
        items[i].albedo = albedo_of(patches->occluders->scene, &items[i]);
    patches->tile_starts[index + 1] = count;
    free(sets);
}

static void find_patches(void *context, size_t first, size_t end)
{
    struct patch_builder *builder = context;
    struct raster raster = {0};
    for (size_t tile = first; tile < end; tile++) {
        raster_tile(&raster, builder->patches->layout, tile);
        find_tile_patches(builder, tile, &raster);
    }
    raster_free(&raster);
}

static void number_patches(const struct patch_builder *builder)
{
    struct light_patches *patches = builder->patches;
    const struct layout *layout = patches->layout;
    for (size_t i = 0; i < layout->tile_count; i++)
        patches->tile_starts[i + 1] += patches->tile_starts[i];
    patches->count = patches->tile_starts[layout->tile_count];
    patches->items = allocate(patches->count, sizeof *patches->items);
    for (size_t i = 0; i < layout->tile_count; i++) {
        uint32_t start = patches->tile_starts[i];
        memcpy(patches->items + start, builder->of_tiles[i],
               (patches->tile_starts[i + 1] - start) * sizeof *patches->items);
        free(builder->of_tiles[i]);
        for (uint32_t k = 0; k < layout->tiles[i].texel_count; k++)
            patches->of_texels[layout->tiles[i].first_texel + k] += start;
    }
}

uint32_t light_patches_follow(const struct light_patches *patches, struct random_walk *walk)
{
    uint32_t texel = texel_finder_follow(&patches->finder, walk).texel;
    return texel < WALK_ESCAPED ? patches->of_texels[texel] : texel;
}

/* A buried texel gathers nothing. */
static void link_texels(void *context, size_t first, size_t end)
{
    struct patch_builder *builder = context;
    const struct light_patches *patches = builder->patches;
    uint64_t rays = 0;
    for (size_t link = first * patches->links_per_texel; link < end * patches->links_per_texel; link++) {
        size_t texel = link / patches->links_per_texel;
        struct random_walk walk =
            walk_from_surface(patches->occluders->scene, patches->occluders->tracer, patches->starts[texel].triangle,
                              patches->starts[texel].barycentrics, false, hash(link));
        bool is_buried = builder->patches->validities[texel].flags & VALIDITY_BURIED;
        patches->links[link] = is_buried ? NONE : light_patches_follow(patches, &walk);
        rays += walk.steps + (patches->links[link] == WALK_ESCAPED);
    }
    builder->rays += rays;
}

void light_patches_create(struct light_patches *patches, const struct occluders *occluders, const struct layout *layout,
                          const struct texel_validity *validities)
{
    size_t texels = layout->texel_count;
    *patches = (struct light_patches){occluders,
                                      layout,
                                      validities,
                                      texel_finder_create(occluders->scene, layout),
                                      .starts = allocate(texels, sizeof(struct surface_point)),
                                      .tile_starts = allocate(layout->tile_count + 1, sizeof(uint32_t)),
                                      .of_texels = allocate(texels, sizeof(uint32_t)),
                                      .links_per_texel =
                                          (uint32_t)clamped((float)AMPLE_LINKS / (float)(texels + 1), 1, MOST_LINKS)};
    patches->links = allocate(texels * patches->links_per_texel, sizeof *patches->links);
    struct patch_builder builder = {patches, allocate(layout->tile_count, sizeof(struct light_patch *)), 0};
    parallel_for(layout->tile_count, 16, find_patches, &builder);
    number_patches(&builder);
    parallel_for(texels, 1024, link_texels, &builder);
    patches->rays = builder.rays;
    free(builder.of_tiles);
}

void light_patches_free(struct light_patches *patches)
{
    texel_finder_free(&patches->finder);
    free(patches->starts);
    free(patches->items);
    free(patches->tile_starts);
    free(patches->of_texels);
    free(patches->links);
    *patches = (struct light_patches){0};
}
