/* An atlas together with the layout and texels that follow from it. */
#pragma once

#include "coordinator/atlas/atlas.h"

struct texel_place {
    uint32_t page;
    uint16_t x, y;
};

/* It owns all its members. A zeroed one is empty. */
struct unwrapped_scene {
    struct atlas atlas;
    struct warnings warnings; /* from unwrapping; a resumed bake repeats them */
    uint64_t lights_hash;     /* of what a fresh atlas depends on in the lights */
    struct layout layout;
    struct texel_place *places; /* one for each texel */
};

/* Makes the layout and the texels' places from the atlas. Fails if an atlas that was read from a file does not fit
 * the model. */
bool unwrapped_scene_lay_out(struct unwrapped_scene *unwrapped, const struct model *model, struct error *error);
void unwrapped_scene_free(struct unwrapped_scene *unwrapped);
