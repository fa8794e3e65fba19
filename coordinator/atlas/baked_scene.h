/* A scene with its baked light, from which exports and pictures are made. */
#pragma once

#include "common/finish/finish.h"
#include "coordinator/atlas/atlas.h"
#include "coordinator/import/flat/light_sources.h"

/* All members are borrowed. The scene, the lightmaps' pages and the probes show one mix of the light groups. */
struct baked_scene {
    const struct job *job;
    const struct document *document;
    const struct model *model;
    const struct scene *scene;
    const struct atlas *atlas;
    const struct layout *layout;
    const struct lightmaps *lightmaps;
    const vec3 *harmonics; /* [probe][PROBE_TERMS] */
    const uint8_t *valid_probes;

    const vec3 *factors;         /* of that mix, for each group */
    const struct scene *unmixed; /* the scene with a factor of 1 on each */
    const struct light_sources *sources;
    const vec3 *group_harmonics; /* [group][probe][PROBE_TERMS] */
};
