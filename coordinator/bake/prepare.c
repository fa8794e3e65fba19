#include "coordinator/bake/prepare.h"

#include "coordinator/bake/identity.h"
#include "coordinator/import/flatten.h"
#include "kernels/material.h"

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

bool prepare_layout(struct bake *bake, struct error *error)
{
    return atlas_build(&bake->model, &bake->job, &bake->atlas, &bake->layout_warnings, error)
           && bake_lay_out(bake, error);
}

/* Of a material, the survey asks only whether it is solid. */
static bool survey_holds(const struct bake *bake, const struct bake *earlier)
{
    const struct scene *scene = &bake->scene;
    if (bake->identity.geometry != earlier->identity.geometry || bake->identity.probes != earlier->identity.probes)
        return false;
    for (const struct surface *surface = scene->surfaces; surface < scene->surfaces + scene->surface_count; surface++) {
        const struct material *now = &scene->materials[surface->material];
        const struct material *before = &earlier->scene.materials[surface->material];
        if (material_is_opaque(now) != material_is_opaque(before)
            || (now->flags ^ before->flags) & MATERIAL_DOUBLE_SIDED)
            return false;
    }
    return true;
}

#define MOVE(member) (bake->member = earlier->member, earlier->member = (struct bake){0}.member)

void prepare_from(struct bake *bake, struct bake *earlier)
{
    MOVE(atlas);
    MOVE(layout);
    MOVE(places);
    MOVE(layout_warnings);
    if (survey_holds(bake, earlier)) {
        MOVE(survey);
        MOVE(sight); /* A cut-out may have changed, but the sight decides only the order of the work. */
    }
    if (identity_equal(&bake->identity, &earlier->identity))
        MOVE(progress);
}

bool prepare_texels(struct bake *bake, struct error *error)
{
    if (!bake->progress.texels.samples) {
        bake->progress = (struct progress){.bright_path = -1};
        sums_create(&bake->progress.texels, bake->layout.texel_count, texel_term_count(bake->scene.settings.layers));
        sums_create(&bake->progress.probes, bake->scene.probe_count, PROBE_TERMS);
    }
    return bake->survey.footings
           || survey_scene(&bake->model, &bake->scene, &bake->layout, &bake->survey, &bake->layout_warnings, error);
}
