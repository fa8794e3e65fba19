/* A scene with its baked light: what an export or a picture is made from. */
#pragma once

#include "coordinator/atlas/atlas.h"
#include "coordinator/finish/finish.h"

/* It owns none of them. */
struct baked_scene {
    const struct job *job;
    const struct document *document;
    const struct model *model;
    const struct scene *scene;
    const struct atlas *atlas;
    const struct layout *layout;
    const struct lightmaps *lightmaps;
    const struct sums *probe_sums;
    const uint8_t *valid_probes;
};
