/* An atlas, and the texels that follow from it. */
#pragma once

#include "coordinator/atlas/atlas.h"

struct texel_place {
    uint32_t page;
    uint16_t x, y;
};

/* It owns all of these. A zeroed one is empty. */
struct unwrapped_scene {
    struct atlas atlas;
    struct warnings warnings; /* that the unwrap gave, which a resumed bake repeats */
    struct layout layout;
    struct texel_place *places; /* one a texel */
};

/* Makes the layout and the places from the atlas. Fails if an atlas that was read from a file does not fit the model.
 */
bool unwrapped_scene_lay_out(struct unwrapped_scene *unwrapped, const struct model *model, struct error *error);
void unwrapped_scene_free(struct unwrapped_scene *unwrapped);
