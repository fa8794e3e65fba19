/* Makes a pipeline an update of an earlier state of its job. */
#include "coordinator/pipeline/stages.h"

bool pipeline_resumes(const struct pipeline *pipeline)
{
    return pipeline->archive || progress_origin(pipeline->references.cache, &pipeline->identity);
}

bool pipeline_carries_light(const struct pipeline *pipeline)
{
    const struct bake_state *earlier = pipeline->earlier;
    return earlier && earlier->progress && earlier->identity.settings == pipeline->identity.settings
           && earlier->identity.cached == pipeline->identity.cached && earlier->identity.sides;
}

void pipeline_update_from(struct pipeline *pipeline, const struct bake_state *earlier)
{
    const struct job *job = pipeline->imported.job;
    pipeline->earlier = earlier;
    pipeline->identity.updates = earlier->identity.updates + 1;
    if (job->bounced == BOUNCED_AUTO && earlier->identity.settings == pipeline->identity.settings
        && earlier->identity.sides)
        pipeline->identity.cached = earlier->identity.cached;
    if (pipeline_carries_light(pipeline))
        TIMED(TIMED_CHANGES, pipeline->differences = surface_differences_find(&earlier->imported, &pipeline->imported));
}

bool pipeline_carry_light(struct pipeline *pipeline, const struct trial_tracer *tracer, struct update_tally *tally,
                          struct error *error)
{
    const struct occluders *occluders = pipeline_occluders(pipeline, error);
    bool carried = occluders;
    *tally = (struct update_tally){0};
    if (occluders && pipeline_carries_light(pipeline))
        TIMED(TIMED_CHANGES, carried = carry_light((struct bake_state[]){*pipeline->earlier, pipeline_state(pipeline)},
                                                   &pipeline->differences, occluders, pipeline->identity.updates,
                                                   tracer, pipeline->progress, tally, error));
    tally->kept_places = pipeline->unwrapped->kept.texel_count;
    pipeline->preparing_rays += tally->rays;
    pipeline->earlier = NULL;
    surface_differences_free(&pipeline->differences);
    return carried;
}
