#include "coordinator/atlas/unwrapped_scene.h"

#include <assert.h>

#include "common/parallel.h"
#include "common/stage_clock.h"

static void place_texels(void *context, size_t first, size_t end)
{
    struct unwrapped_scene *unwrapped = context;
    struct raster raster = {0};
    for (size_t index = first; index < end; index++) {
        const struct tile *tile = &unwrapped->layout.tiles[index];
        raster_texel_positions(&raster, &unwrapped->layout, index);
        assert(raster.texel_count == tile->texel_count);
        for (uint32_t i = 0; i < raster.texel_count; i++)
            unwrapped->places[tile->first_texel + i] =
                (struct texel_place){tile->page, raster.texels[i].x, raster.texels[i].y};
    }
    raster_free(&raster);
}

bool unwrapped_scene_lay_out(struct unwrapped_scene *unwrapped, const struct model *model, struct error *error)
{
    stage_clock_start(TIMED_LAYOUT);
    bool done = atlas_lay_out(&unwrapped->atlas, model, &unwrapped->layout, error);
    if (done) {
        unwrapped->places = allocate(unwrapped->layout.texel_count, sizeof *unwrapped->places);
        parallel_for(unwrapped->layout.tile_count, 64, place_texels, unwrapped);
    }
    stage_clock_stop(TIMED_LAYOUT);
    return done;
}

void unwrapped_scene_free(struct unwrapped_scene *unwrapped)
{
    free(unwrapped->places);
    layout_free(&unwrapped->layout);
    warnings_free(&unwrapped->warnings);
    atlas_free(&unwrapped->atlas);
    *unwrapped = (struct unwrapped_scene){0};
}
