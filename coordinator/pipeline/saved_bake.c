#include "coordinator/pipeline/saved_bake.h"

#include "common/finish/seam_stitching.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/import/flat/flatten.h"
#include "coordinator/import/scene_file.h"

bool lay_out_archived_atlas(const char *path, const struct model *model, struct unwrapped_scene *unwrapped,
                            struct error *error)
{
    struct error cause;
    return unwrapped_scene_lay_out(unwrapped, model, &cause)
           || fail(error, "%s: the archive is damaged: %s", path, cause.message);
}

struct scene_import {
    const struct summary *summary;
    const char *path;
    struct bytes glb;
    struct backdrops backdrops;
    struct saved_bake *bake;
    bool imported;
    struct error cause;
};

/* The import's warnings are dropped, since the bake gave them already. */
static void *import_scene(void *context)
{
    struct scene_import *import = context;
    struct saved_bake *bake = import->bake;
    struct error *cause = &import->cause;
    struct warnings warnings = {.quiet = true};
    struct texture_cache texture_cache = {0};
    import->imported = job_from_tree(import->summary->job_tree, import->summary->job_path, &bake->job, cause)
                       && document_from_glb(import->path, import->glb, &bake->document, cause)
                       && model_rebuild(&bake->document, &bake->job, import->backdrops, &bake->model, &warnings, cause);
    bake->model.use = MODEL_FOR_PICTURES;
    import->imported =
        import->imported
        && flatten_surfaces(&bake->document, &bake->model, &bake->job, &bake->scene, &texture_cache, &warnings, cause);
    bake->scene.settings.layers = import->summary->layers;
    warnings_free(&warnings);
    free(texture_cache.images);
    return NULL;
}

/* The lightmaps are read while another thread imports the scene. */
static bool read_scene_and_lightmaps(struct archive *archive, const char *path, struct saved_bake *bake,
                                     struct error *error)
{
    struct scene_import import = {archive_summary(archive), path, archive_read_glb(archive), .bake = bake};
    import.backdrops = archive_read_backdrops(archive);
    struct async_task task = archive_is_ok(archive) ? async_start(import_scene, &import) : (struct async_task){0};
    if (archive_is_ok(archive) && *import.summary->denoiser)
        archive_read_lightmaps(archive, &bake->lightmaps);
    async_wait(&task);
    if (!import.imported && archive_is_ok(archive))
        error_set(error, FAULT_INPUT, "%s: the archive's job or scene cannot be read: %s", path, import.cause.message);
    free(import.backdrops.items);
    free(import.glb.data);
    return import.imported && archive_is_ok(archive);
}

static bool read_results(struct archive *archive, const char *path, struct saved_bake *bake, struct error *error)
{
    archive_read_source_paths(archive, &bake->document);
    archive_read_lights(archive, bake->model.origin, &bake->scene);
    archive_read_probe_places(archive, bake->model.origin, &bake->scene);
    archive_read_atlas(archive, &bake->model, &bake->unwrapped);
    if (!archive_is_ok(archive) || !lay_out_archived_atlas(path, &bake->model, &bake->unwrapped, error))
        return false;
    archive_read_probe_survey(archive, bake->scene.probe_count, &bake->survey);
    archive_read_totals_and_probes(archive, bake->scene.probe_count, &bake->progress);
    if (!*archive_summary(archive)->denoiser) {
        archive_read_texel_survey(archive, &bake->unwrapped, &bake->survey);
        archive_read_texel_sums(archive, &bake->unwrapped, &bake->progress);
    }
    return true;
}

static bool finish(struct saved_bake *bake, struct error *error)
{
    struct occluders occluders;
    struct seams seams;
    seams_find(&bake->scene, &bake->unwrapped.layout, &seams);
    const struct finish_inputs inputs = {&occluders,
                                         &bake->unwrapped.layout,
                                         &seams,
                                         bake->survey.validities,
                                         &bake->progress.texels,
                                         .denoiser = bake->job.denoise};
    bool finished = occluders_create(&occluders, &bake->scene, error);
    if (finished)
        finish_lightmaps(&inputs, &(struct finished_pages){0}, &bake->lightmaps);
    occluders_free(&occluders);
    seams_free(&seams);
    return finished;
}

bool saved_bake_load(const char *path, struct saved_bake *bake, struct error *error)
{
    struct archive *archive = archive_open(path, NULL, error);
    bool read = read_scene_and_lightmaps(archive, path, bake, error) && read_results(archive, path, bake, error);
    return archive_close(archive) && read && (bake->lightmaps.pages || finish(bake, error));
}

void saved_bake_free(struct saved_bake *bake)
{
    lightmaps_free(&bake->lightmaps);
    progress_free(&bake->progress);
    survey_free(&bake->survey);
    unwrapped_scene_free(&bake->unwrapped);
    scene_free(&bake->scene);
    model_free(&bake->model);
    document_free(&bake->document);
    job_free(&bake->job);
}

struct baked_scene saved_bake_view(const struct saved_bake *bake)
{
    return (struct baked_scene){.job = &bake->job,
                                .document = &bake->document,
                                .model = &bake->model,
                                .scene = &bake->scene,
                                .atlas = &bake->unwrapped.atlas,
                                .layout = &bake->unwrapped.layout,
                                .lightmaps = &bake->lightmaps,
                                .probe_sums = &bake->progress.probes,
                                .valid_probes = bake->survey.valid_probes};
}
