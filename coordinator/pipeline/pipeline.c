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
    finished_pages_free(&pipeline->finished_pages);
    stage_release_all(&pipeline->references);
    stage_release_all(&pipeline->as_read);
    warnings_free(&pipeline->warnings);
    warnings_free(&pipeline->scene_files);
    free(pipeline);
}

struct archive_contents pipeline_contents(const struct pipeline *pipeline)
{
    return (struct archive_contents){.imported = pipeline->imported,
                                     .identity = pipeline->identity,
                                     .sides = pipeline->sides,
                                     .guide = pipeline->guide,
                                     .unwrapped = pipeline->unwrapped,
                                     .survey = pipeline->survey,
                                     .warnings = &pipeline->warnings};
}
