/* An atlas together with the layout and texels that follow from it. */
#pragma once

#include "coordinator/atlas/atlas.h"

struct texel_place {
    uint32_t page;
    uint16_t x, y;
};

/* Returns the place of each texel, for the caller to free. */
struct texel_place *texel_places_of(const struct layout *layout);

/* It owns all its members. A zeroed one is empty. */
struct unwrapped_scene {
    struct atlas atlas;
    struct warnings warnings; /* from unwrapping; a resumed bake repeats them */
    uint64_t lights_hash;     /* of what a fresh atlas depends on in the lights */
    struct layout layout;
    struct texel_place *places; /* one for each texel */
    struct layout kept;         /* a subset: the texels of the objects that an update left in their places */
};

/* Makes the layout and the texels' places from the atlas. Fails if an atlas that was read from a file does not fit
 * the model. */
bool unwrapped_scene_lay_out(struct unwrapped_scene *unwrapped, const struct model *model, struct error *error);
void unwrapped_scene_free(struct unwrapped_scene *unwrapped);
