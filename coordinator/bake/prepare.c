#include "coordinator/bake/prepare.h"

#include "coordinator/bake/identity.h"
#include "coordinator/import/flatten.h"
#include "coordinator/visibility/sides.h"

bool prepare_job(struct bake *bake, const struct job_source *source, struct error *error)
{
    return job_load(source->path, source->overrides, source->override_count, &bake->job, error)
           && finish_check(bake->job.denoise, error);
}

static void repeat_warnings(const struct warnings *from, struct warnings *to)
{
    for (size_t i = 0; i < from->count; i++)
        warn(to, "%s", from->texts[i]);
}

static bool load_document(struct bake *bake, struct error *error)
{
    bake->document_warnings.quiet = true;
    bool loaded = bake->borrowing >= BORROWS_DOCUMENT
                  || document_load(bake->job.scene_path, &bake->document, &bake->document_warnings, error);
    repeat_warnings(&bake->document_warnings, &bake->warnings);
    return loaded;
}

static bool load_surfaces(struct bake *bake, struct error *error)
{
    bake->surface_warnings.quiet = true;
    bool loaded = bake->borrowing >= BORROWS_SURFACES
                  || flatten_surfaces(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->album,
                                      &bake->surface_warnings, error);
    repeat_warnings(&bake->surface_warnings, &bake->warnings);
    return loaded;
}

bool prepare_scene(struct bake *bake, struct error *error)
{
    bool imported = load_document(bake, error)
                    && model_build(&bake->document, &bake->job, &bake->model, &bake->warnings, error)
                    && load_surfaces(bake, error)
                    && flatten_lights(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->album,
                                      &bake->warnings, error);
    if (imported) {
        bake->identity = identity_of(bake);
        bake->identity.sides = sides_input_hash(&bake->model);
    }
    return imported;
}

bool prepare_find_sides(struct bake *bake, struct error *error)
{
    return sides_find(&bake->model, &bake->scene, &bake->sides, error);
}

bool prepare_apply_sides(struct bake *bake, struct error *error)
{
    if (!bake->sides.run_count)
        return true;
    struct bake *original = bake->original = allocate(1, sizeof *original);
    *original = (struct bake){.document = bake->document,
                              .model = bake->model,
                              .scene = bake->scene,
                              .album = bake->album,
                              .borrowing = bake->borrowing};
    bake->model = (struct model){0};
    bake->scene = (struct scene){0};
    bake->album = (struct album){.earlier = &original->album, .earlier_scene = &original->scene};
    bake->borrowing = BORROWS_NOTHING;

    struct warnings repeated = {.quiet = true};
    bool applied =
        sides_apply(&original->document, &original->model, &bake->sides, &bake->document, error)
        && model_rebuild(&bake->document, &bake->job, original->model.backdrops, &bake->model, &repeated, error)
        && flatten_surfaces(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->album, &repeated, error)
        && flatten_lights(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->album, &repeated, error);
    bake->model.triangle_count = original->model.triangle_count;
    bake->model.area = original->model.area;
    model_free(&original->model);
    warnings_free(&repeated);
    return applied;
}

bool prepare_layout(struct bake *bake, struct error *error)
{
    return atlas_build(&bake->model, &bake->scene, &bake->job, &bake->atlas, &bake->layout_warnings, error)
           && bake_lay_out(bake, error);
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
