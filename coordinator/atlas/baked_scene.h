/* A scene with its baked light, from which exports and pictures are made. */
#pragma once

#include "common/finish/finish.h"
#include "coordinator/atlas/atlas.h"

/* All members are borrowed. */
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
