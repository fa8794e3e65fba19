/* A job together with its scene, in each of the forms that the import makes. */
#pragma once

#include "coordinator/import/flat/light_sources.h"

/* It owns none of its members. */
struct imported_scene {
    const struct job *job;
    const struct document *document; /* the glTF */
    const struct model *model;       /* its instances and lamps, after the job's rules */
    const struct scene *scene;       /* flat arrays in world space, for tracing */
    const struct light_sources *sources;
};
