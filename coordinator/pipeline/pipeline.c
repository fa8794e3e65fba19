#include "coordinator/pipeline/pipeline.h"

struct pipeline *pipeline_create(struct stage_cache *cache, bool quiet)
{
    struct pipeline *pipeline = allocate(1, sizeof *pipeline);
    *pipeline = (struct pipeline){
        .references.cache = cache, .as_read.cache = cache, .warnings.quiet = quiet, .scene_files.quiet = true};
    return pipeline;
}

/* Later results may point into earlier ones, so they go first. */
void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    finished_parts_free(&pipeline->finished);
    surface_differences_free(&pipeline->differences);
    bake_parts_free(&pipeline->parts);
    stage_release_all(&pipeline->references);
    stage_release_all(&pipeline->as_read);
    warnings_free(&pipeline->warnings);
    warnings_free(&pipeline->scene_files);
    free(pipeline);
}

struct bake_state pipeline_state(const struct pipeline *pipeline)
{
    return (struct bake_state){pipeline->imported, pipeline->identity, pipeline->unwrapped,
                               pipeline->survey,   &pipeline->parts,   pipeline->progress};
}

struct archive_contents pipeline_contents(const struct pipeline *pipeline)
{
    return (struct archive_contents){.imported = pipeline->imported,
                                     .identity = pipeline->identity,
                                     .sides = pipeline->sides,
                                     .parts = &pipeline->parts,
                                     .guides = pipeline->guides,
                                     .unwrapped = pipeline->unwrapped,
                                     .survey = pipeline->survey,
                                     .warnings = &pipeline->warnings,
                                     .preparing_rays = pipeline->preparing_rays};
}
