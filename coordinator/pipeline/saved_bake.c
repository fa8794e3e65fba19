#include "coordinator/pipeline/saved_bake.h"

#include "common/finish/seam_stitching.h"
#include "common/finish/sparse_lightmaps.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/groups/mixing.h"
#include "coordinator/import/flat/flatten.h"
#include "coordinator/import/scene_file.h"
#include "coordinator/job/light_groups.h"

bool lay_out_archived_atlas(const char *path, const struct model *model, struct unwrapped_scene *unwrapped,
                            struct error *error)
{
    struct error cause;
    return unwrapped_scene_lay_out(unwrapped, model, &cause)
           || fail(error, "%s: the archive is damaged: %s", path, cause.message);
}

struct scene_import {
    const struct summary *summary;
    const char *path, *job_path;
    enum model_use use;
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
    import->imported = job_from_tree(import->summary->job_tree, import->job_path, &bake->job, cause)
                       && document_from_glb(import->path, import->glb, &bake->document, cause)
                       && model_rebuild(&bake->document, &bake->job, import->backdrops, &bake->model, &warnings, cause);
    bake->model.use = import->use;
    import->imported =
        import->imported
        && flatten_surfaces(&bake->document, &bake->model, &bake->job, &bake->scene, &texture_cache, &warnings, cause);
    if (import->imported && bake->job.settings.layers != import->summary->layers)
        import->imported = fail(cause, "its `layers` are not those of the lightmaps");
    warnings_free(&warnings);
    free(texture_cache.images);
    return NULL;
}

/* The lightmaps are read while another thread imports the scene. `job_path` is NULL unless it is for an update, which
 * needs none. */
static bool read_scene_and_lightmaps(struct archive *archive, const char *path, const char *job_path,
                                     struct saved_bake *bake, struct error *error)
{
    const struct summary *summary = archive_summary(archive);
    struct scene_import import = {summary,
                                  path,
                                  job_path ? job_path : summary->job_path,
                                  job_path ? MODEL_FOR_BAKING : MODEL_FOR_PICTURES,
                                  archive_read_glb(archive),
                                  .bake = bake};
    import.backdrops = archive_read_backdrops(archive);
    struct async_task task = archive_is_ok(archive) ? async_start(import_scene, &import) : (struct async_task){0};
    if (archive_is_ok(archive) && *summary->denoiser && !job_path)
        archive_read_lightmaps(archive, &bake->lightmaps);
    async_wait(&task);
    if (!import.imported && archive_is_ok(archive))
        error_set(error, FAULT_INPUT, "%s: the archive's job or scene cannot be read: %s", path, import.cause.message);
    free(import.backdrops.items);
    free(import.glb.data);
    bake->identity = summary->identity;
    bake->complete = summary->complete;
    return import.imported && archive_is_ok(archive);
}

static struct imported_scene imported_of(const struct saved_bake *bake)
{
    return (struct imported_scene){&bake->job, &bake->document, &bake->model, &bake->scene, &bake->sources};
}

static bool read_atlas(struct archive *archive, const char *path, struct saved_bake *bake, struct error *error)
{
    archive_read_atlas(archive, &bake->model, &bake->unwrapped);
    return archive_is_ok(archive) && lay_out_archived_atlas(path, &bake->model, &bake->unwrapped, error);
}

static void read_probes(struct archive *archive, struct saved_bake *bake)
{
    bake->progress = allocate(bake_part_count(&bake->job), sizeof *bake->progress);
    archive_read_probe_survey(archive, bake->scene.probe_count, &bake->survey);
    archive_read_totals_and_probes(archive, &bake->job, bake->scene.probe_count, bake->progress);
}

static void read_sums(struct archive *archive, struct saved_bake *bake)
{
    const struct imported_scene imported = imported_of(bake);
    const struct layout *layout = &bake->unwrapped.layout;
    archive_read_texel_survey(archive, &bake->unwrapped, &bake->survey);
    if (bake->job.group_count > 1)
        archive_read_reach(archive, &imported, layout, &bake->survey, &bake->reach);
    if (!archive_is_ok(archive))
        return;
    bake->parts = bake_parts_create(&imported, layout, &bake->survey, bake->reach.groups ? &bake->reach : NULL);
    archive_read_texel_sums(archive, &bake->job, &bake->unwrapped, &bake->parts, bake->progress);
}

static bool read_results(struct archive *archive, const char *path, bool with_groups, struct saved_bake *bake,
                         struct error *error)
{
    archive_read_source_paths(archive, &bake->document);
    archive_read_lights(archive, bake->model.origin, &bake->scene);
    flatten_links(&bake->model, &bake->scene);
    bake->sources = light_sources_create(&bake->document, &bake->model, &bake->job, &bake->scene);
    archive_read_skies(archive, &bake->job, &bake->scene, &bake->sources);
    archive_read_probe_places(archive, bake->model.origin, &bake->scene);
    if (!read_atlas(archive, path, bake, error))
        return false;
    read_probes(archive, bake);
    if (!bake->lightmaps.pages)
        read_sums(archive, bake);
    else if (with_groups && job_has_mix(&bake->job))
        archive_read_group_lightmaps(archive, &bake->job, &bake->lightmaps);
    return true;
}

static bool finish(struct saved_bake *bake, struct error *error)
{
    struct occluders occluders;
    struct seams seams;
    seams_find(&bake->scene, &bake->unwrapped.layout, &seams);
    const struct finish_inputs inputs = {&occluders, &bake->unwrapped.layout, &seams, bake->survey.validities,
                                         .denoiser = bake->job.denoise};
    bool finished = occluders_create(&occluders, &bake->scene, error);
    if (finished)
        finish_parts(&(struct parts_to_finish){inputs, &bake->job, &bake->parts, bake->progress},
                     &(struct finished_parts){0}, &bake->lightmaps);
    occluders_free(&occluders);
    seams_free(&seams);
    return finished;
}

static void mix_scene_and_probes(struct saved_bake *bake, size_t scenario)
{
    job_scenario_factors(&bake->job, scenario, bake->factors);
    relit_scene_free(&bake->mixed);
    free(bake->harmonics);
    bake->mixed = relit_scene_create(&bake->scene, &bake->sources, bake->factors);
    bake->harmonics =
        harmonics_mix(bake->group_harmonics, bake->factors, bake->job.group_count, bake->scene.probe_count);
}

static bool load(const char *path, bool with_groups, struct saved_bake *bake, struct error *error)
{
    struct archive *archive = archive_open(path, NULL, error);
    bool read = read_scene_and_lightmaps(archive, path, NULL, bake, error)
                && read_results(archive, path, with_groups, bake, error);
    if (!archive_close(archive) || !read || (!bake->lightmaps.pages && !finish(bake, error)))
        return false;
    bake->group_harmonics = group_harmonics(bake->progress, bake->job.group_count, bake->scene.probe_count);
    mix_scene_and_probes(bake, 0);
    return true;
}

bool saved_bake_load(const char *path, struct saved_bake *bake, struct error *error)
{
    return load(path, false, bake, error);
}

bool saved_bake_load_groups(const char *path, struct saved_bake *bake, struct error *error)
{
    return load(path, true, bake, error);
}

void saved_bake_show(struct saved_bake *bake, size_t scenario)
{
    mix_scene_and_probes(bake, scenario);
    if (bake->lightmaps.group_count)
        lightmaps_mix(&bake->lightmaps, bake->factors);
}

struct baked_scene saved_bake_view(const struct saved_bake *bake)
{
    return (struct baked_scene){.job = &bake->job,
                                .document = &bake->document,
                                .model = &bake->model,
                                .scene = &bake->mixed.scene,
                                .atlas = &bake->unwrapped.atlas,
                                .layout = &bake->unwrapped.layout,
                                .lightmaps = &bake->lightmaps,
                                .harmonics = bake->harmonics,
                                .valid_probes = bake->survey.valid_probes,
                                .factors = bake->factors,
                                .unmixed = &bake->scene,
                                .sources = &bake->sources,
                                .group_harmonics = bake->group_harmonics};
}

static bool has_its_lights(const struct summary *summary, struct saved_bake *bake)
{
    const struct imported_scene imported = imported_of(bake);
    struct warnings warnings = {.quiet = true};
    bool lit = flatten_lights(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->sources,
                              &(struct texture_cache){0}, &warnings, &(struct error){0});
    warnings_free(&warnings);
    return lit && light_files_hash(&imported) == summary->light_files && bake->scene.probe_count == summary->probes;
}

bool saved_bake_load_state(const char *path, const char *job_path, struct saved_bake *bake, struct bake_state *state,
                           struct error *error)
{
    struct archive *archive = archive_open(path, NULL, error);
    bool read =
        read_scene_and_lightmaps(archive, path, job_path, bake, error) && read_atlas(archive, path, bake, error);
    *state = (struct bake_state){imported_of(bake), bake->identity, .unwrapped = &bake->unwrapped};
    if (read && has_its_lights(archive_summary(archive), bake)) {
        read_probes(archive, bake);
        state->survey = &bake->survey, state->parts = &bake->parts, state->progress = bake->progress;
    }
    return archive_close(archive) && read;
}

bool saved_bake_load_sums(const char *path, struct saved_bake *bake, struct error *error)
{
    struct archive *archive = archive_open(path, &bake->identity, error);
    read_sums(archive, bake);
    return archive_close(archive);
}

void saved_bake_free(struct saved_bake *bake)
{
    free(bake->harmonics);
    free(bake->group_harmonics);
    relit_scene_free(&bake->mixed);
    lightmaps_free(&bake->lightmaps);
    for (size_t i = 0; bake->progress && i < bake_part_count(&bake->job); i++)
        progress_free(&bake->progress[i]);
    free(bake->progress);
    bake_parts_free(&bake->parts);
    reach_free(&bake->reach);
    survey_free(&bake->survey);
    unwrapped_scene_free(&bake->unwrapped);
    light_sources_free(&bake->sources);
    scene_free(&bake->scene);
    model_free(&bake->model);
    document_free(&bake->document);
    job_free(&bake->job);
    *bake = (struct saved_bake){0};
}
