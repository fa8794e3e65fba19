/* The stages before tracing. */
#pragma once

#include "coordinator/bake.h"

/* A job as the command line gives it. */
struct job_source {
    const char *path;
    const char *const *overrides; /* each "KEY=VALUE" */
    size_t override_count;
};

/* Reads the job, and refuses one that could not be finished. */
bool prepare_job(struct bake *bake, const struct job_source *source, struct error *error);

/* Then the scene, up to the flat one and the bake's identity. */
bool prepare_scene(struct bake *bake, struct error *error);

/* Then the sides of double-sided triangles that need texels, unless they are an archive's. */
bool prepare_find_sides(struct bake *bake, struct error *error);

/* Then the scene once more, from a document that has fronts on those sides. The first import stays in `original`. */
bool prepare_apply_sides(struct bake *bake, struct error *error);

/* Then the atlas and the layout. */
bool prepare_layout(struct bake *bake, struct error *error);

/* Then the survey and empty sums, unless the bake has its own. */
bool prepare_texels(struct bake *bake, struct error *error);
