#include "coordinator/update/kept_survey.h"

#include <string.h>

#include "common/box_bvh.h"
#include "common/layout_subset.h"
#include "common/parallel.h"
#include "coordinator/update/tile_bounds.h"
#include "coordinator/update/tile_masks.h"

#define SURVEY_REACH \
    6.0f /* texels: a texel's validity depends on its cell of the light cache, and on that one's neighbours */

struct tile_search {
    const struct scene *scene;
    const struct unwrapped_scene *unwrapped;
    struct box_bvh changes;
    struct tile_mask *wanted, *needed; /* for each tile; a wanted one has all its texels */
};

static void search_tiles(void *context, size_t first, size_t end)
{
    const struct tile_search *search = context;
    const struct layout *layout = &search->unwrapped->layout;
    for (const struct tile *tile = layout->tiles + first; first < end; first++, tile++) {
        const struct tile *kept = layout_tile_at(&search->unwrapped->kept, tile->page, tile->x, tile->y);
        bool wanted = !kept || kept->texel_count < tile->texel_count;
        for (uint32_t i = 0; !wanted && search->changes.count && i < tile->uv_triangle_count; i++) {
            const struct uv_triangle *uv_triangle =
                &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + i]];
            wanted = box_bvh_overlaps(&search->changes, bounds_in_tile(search->scene, uv_triangle, tile, SURVEY_REACH));
        }
        search->wanted[first] = wanted ? tile->texels : (struct tile_mask){0};
    }
}

static struct box box_at(const void *boxes, uint32_t index)
{
    return ((const struct box *)boxes)[index];
}

/* A tile is surveyed whole, since the cells of the light cache are numbered across its charts. Of the tiles round it,
 * only the texels that it depends on are needed. */
static void find_needed(void *context, size_t first, size_t end)
{
    const struct tile_search *search = context;
    const struct layout *layout = &search->unwrapped->layout;
    for (size_t i = first; i < end; i++)
        search->needed[i] = tile_mask_dilated(layout, search->wanted, &layout->tiles[i], (int)SURVEY_REACH + 2);
}

static void merge_validities(const struct tile_search *search, const struct layout *part, const bool *is_wanted,
                             const struct texel_validity *found, struct texel_validity *validities)
{
    for (const struct tile *tile = part->tiles; tile < part->tiles + part->tile_count; tile++)
        if (is_wanted[tile - part->tiles])
            memcpy(validities + layout_tile_at(&search->unwrapped->layout, tile->page, tile->x, tile->y)->first_texel,
                   found + tile->first_texel, tile->texel_count * sizeof *found);
}

/* `validities` are the earlier ones in the later layout, and become the survey's. */
static void survey_wanted(const struct tile_search *search, const struct occluders *occluders,
                          struct texel_validity *validities, struct survey *survey)
{
    const struct layout *layout = &search->unwrapped->layout;
    struct layout part = layout_masked(layout, search->needed);
    bool *is_wanted = allocate(part.tile_count, sizeof *is_wanted);
    for (const struct tile *tile = part.tiles; tile < part.tiles + part.tile_count; tile++)
        is_wanted[tile - part.tiles] =
            memcmp(&search->wanted[layout_tile_at(layout, tile->page, tile->x, tile->y) - layout->tiles],
                   &(struct tile_mask){0}, sizeof(struct tile_mask))
            != 0;
    survey_tiles(occluders, &part, NULL, is_wanted, survey);
    merge_validities(search, &part, is_wanted, survey->validities, validities);
    free(survey->validities);
    survey->validities = validities;
    free(is_wanted);
    layout_subset_free(&part);
}

void survey_update(const struct bake_state *earlier, const struct unwrapped_scene *unwrapped,
                   const struct surface_differences *differences, const struct occluders *occluders,
                   struct survey *survey)
{
    const struct layout *layout = &unwrapped->layout;
    struct tile_search search = {occluders->scene, unwrapped,
                                 .wanted = allocate(layout->tile_count, sizeof(struct tile_mask)),
                                 .needed = allocate(layout->tile_count, sizeof(struct tile_mask))};
    if (differences->box_count)
        search.changes = box_bvh_create(differences->boxes, differences->box_count, box_at);
    parallel_for(layout->tile_count, 64, search_tiles, &search);
    parallel_for(layout->tile_count, 256, find_needed, &search);
    survey_wanted(&search, occluders,
                  layout_gather_rows(layout, &earlier->unwrapped->layout, earlier->survey->validities,
                                     sizeof(struct texel_validity)),
                  survey);
    free(search.needed);
    free(search.wanted);
    box_bvh_free(&search.changes);
}
