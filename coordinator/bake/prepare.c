#include "coordinator/bake/prepare.h"

#include "coordinator/bake/identity.h"
#include "coordinator/import/flatten.h"

bool prepare_job(struct bake *bake, const struct job_source *source, struct error *error)
{
    return job_load(source->path, source->overrides, source->override_count, &bake->job, error)
           && finish_check(bake->job.denoise, error);
}

bool prepare_scene(struct bake *bake, struct error *error)
{
    bool imported = document_load(bake->job.scene_path, &bake->document, &bake->warnings, error)
                    && model_build(&bake->document, &bake->job, &bake->model, &bake->warnings, error)
                    && flatten_surfaces(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->warnings, error)
                    && flatten_lights(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->warnings, error);
    if (imported)
        bake->identity = identity_of(bake);
    return imported;
}

static void start_progress(struct bake *bake)
{
    bake->progress = (struct progress){.bright_path = -1};
    sums_create(&bake->progress.texels, bake->layout.texel_count, texel_term_count(bake->scene.settings.layers));
    sums_create(&bake->progress.probes, bake->scene.probe_count, PROBE_TERMS);
}

bool prepare_texels(struct bake *bake, struct error *error)
{
    bool prepared =
        atlas_build(&bake->model, &bake->job, &bake->atlas, &bake->layout_warnings, error) && bake_lay_out(bake, error)
        && survey_scene(&bake->model, &bake->scene, &bake->layout, &bake->survey, &bake->layout_warnings, error);
    if (prepared)
        start_progress(bake);
    return prepared;
}
