#include "coordinator/atlas/unwrapped_scene.h"

#include <assert.h>

#include "common/parallel.h"
#include "common/stage_clock.h"

static void place_texels(void *context, size_t first, size_t end)
{
    struct unwrapped_scene *unwrapped = context;
    for (size_t index = first; index < end; index++) {
        const struct tile *tile = &unwrapped->layout.tiles[index];
        uint32_t texel = tile->first_texel;
        for (int y = 0; y < TILE_SIDE; y++)
            for (unsigned left = tile->texels.rows[y]; left; left &= left - 1)
                unwrapped->places[texel++] =
                    (struct texel_place){tile->page, tile->x + __builtin_ctz(left), tile->y + y};
        assert(texel == tile->first_texel + tile->texel_count);
    }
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
