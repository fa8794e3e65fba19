#include "coordinator/atlas/unwrapped_scene.h"

#include "common/layout_subset.h"
#include "common/parallel.h"
#include "common/stage_clock.h"

struct texel_placing {
    const struct layout *layout;
    struct texel_place *places;
};

static void place_texels(void *context, size_t first, size_t end)
{
    const struct texel_placing *placing = context;
    for (const struct tile *tile = placing->layout->tiles + first; first < end; first++, tile++)
        FOR_EACH_TEXEL (at, tile)
            placing->places[at.texel] = (struct texel_place){tile->page, at.x, at.y};
}

struct texel_place *texel_places_of(const struct layout *layout)
{
    struct texel_placing placing = {layout, allocate(layout->texel_count, sizeof *placing.places)};
    parallel_for(layout->tile_count, 64, place_texels, &placing);
    return placing.places;
}

bool unwrapped_scene_lay_out(struct unwrapped_scene *unwrapped, const struct model *model, struct error *error)
{
    stage_clock_start(TIMED_LAYOUT);
    bool done = atlas_lay_out(&unwrapped->atlas, model, &unwrapped->layout, error);
    if (done)
        unwrapped->places = texel_places_of(&unwrapped->layout);
    stage_clock_stop(TIMED_LAYOUT);
    return done;
}

void unwrapped_scene_free(struct unwrapped_scene *unwrapped)
{
    free(unwrapped->places);
    layout_subset_free(&unwrapped->kept);
    layout_free(&unwrapped->layout);
    warnings_free(&unwrapped->warnings);
    atlas_free(&unwrapped->atlas);
    *unwrapped = (struct unwrapped_scene){0};
}
