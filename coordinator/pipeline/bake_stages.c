/* The stages that all parts of a bake share, from the flat scene to the lightmaps. Those whose results an archive keeps
 * have a second form that reads them, because another release or processor might compute other ones, which the sums
 * would not fit. */
#include "common/finish/seam_stitching.h"
#include "common/geometry/hidden_space.h"
#include "common/scene.h"
#include "coordinator/groups/mixing.h"
#include "coordinator/pipeline/saved_bake.h"
#include "coordinator/pipeline/stages.h"
#include "coordinator/update/kept_atlas.h"
#include "coordinator/update/kept_survey.h"
#include "coordinator/visibility/inside_out.h"
#include "coordinator/visibility/unreached_lights.h"

struct archive *pipeline_open_archive(const struct pipeline *pipeline, struct error *error)
{
    return archive_open(pipeline->archive, &pipeline->identity, error);
}

static bool build_occluders(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    (void)warnings;
    return occluders_create(result, ((const struct pipeline *)inputs)->imported.scene, error);
}

static void free_occluders(void *result)
{
    occluders_free(result);
}

const struct occluders *pipeline_occluders(void *context, struct error *error)
{
    struct pipeline *pipeline = context;
    static const struct stage stage = {sizeof(struct occluders), build_occluders, free_occluders, TIMED_OCCLUDERS};
    return pipeline_get(pipeline, &stage, pipeline->job_key, error);
}

/* A hash of what an atlas depends on in the lights. */
static uint64_t lights_hash_for_atlas(const struct occluders *occluders, const struct atlas *atlas)
{
    const struct scene *scene = occluders->scene;
    uint64_t hash = space_test_lights_hash(occluders);
    for (const struct light *light = scene->lights;
         atlas->has_vast_charts && light < scene->lights + scene->light_count; light++)
        if (light->type != LIGHT_SUN)
            hash = key_with(hash, &(vec4){light->position.x, light->position.y, light->position.z, light->radius},
                            sizeof(vec4));
    return hash;
}

static bool unwrap(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    const struct imported_scene *imported = &pipeline->imported;
    struct unwrapped_scene *unwrapped = result;
    const struct occluder_source source = {pipeline_occluders, inputs, pipeline->helpers};
    bool done = atlas_build(imported->model, &source, imported->job, &unwrapped->atlas, warnings, error)
                && unwrapped_scene_lay_out(unwrapped, imported->model, error);
    unwrapped->lights_hash = done ? lights_hash_for_atlas(pipeline_occluders(inputs, error), &unwrapped->atlas) : 0;
    unwrapped->warnings = warnings_copy(warnings);
    return done;
}

static bool update_atlas(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    const struct occluder_source source = {pipeline_occluders, inputs, pipeline->helpers};
    const struct surface_differences *differences = pipeline_carries_light(pipeline) ? &pipeline->differences : NULL;
    bool done = atlas_update(pipeline->earlier, &pipeline->imported, differences, &source, result, warnings, error);
    ((struct unwrapped_scene *)result)->warnings = warnings_copy(warnings);
    return done;
}

static bool read_atlas(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    struct unwrapped_scene *unwrapped = result;
    struct archive *archive = pipeline_open_archive(pipeline, error);
    archive_read_atlas(archive, pipeline->imported.model, unwrapped);
    warnings_add_all(warnings, &unwrapped->warnings);
    return archive_close(archive)
           && lay_out_archived_atlas(pipeline->archive, pipeline->imported.model, unwrapped, error);
}

static void free_unwrapped(void *result)
{
    unwrapped_scene_free(result);
}

static const struct stage atlas_stage = {sizeof(struct unwrapped_scene), unwrap, free_unwrapped, UNTIMED};
static const struct stage updated_atlas_stage = {sizeof(struct unwrapped_scene), update_atlas, free_unwrapped, UNTIMED};
static const struct stage archived_atlas_stage = {sizeof(struct unwrapped_scene), read_atlas, free_unwrapped,
                                                  TIMED_LAYOUT};

/* Warnings name objects, so their names are among the inputs of a stage that warns. */
static uint64_t key_with_object_names(uint64_t key, const struct model *model)
{
    for (size_t i = 0; i < model->instance_count; i++)
        key = key_with_text(key, model->instances[i].name);
    return key;
}

static const struct unwrapped_scene *get_atlas(struct pipeline *pipeline, struct error *error)
{
    return pipeline_get(pipeline, &atlas_stage, key_with_object_names(pipeline->atlas_key, pipeline->imported.model),
                        error);
}

/* Few edits of a light change which faces are hidden. Telling needs the occluders, which a first unwrap should not wait
 * for, so an atlas is looked up without the lights and then checked against them. The later stages' keys always have
 * the lights. */
bool pipeline_unwrap(struct pipeline *pipeline, struct error *error)
{
    if (pipeline->archive || pipeline->identity.updates) {
        const struct stage *stage = pipeline->archive ? &archived_atlas_stage : &updated_atlas_stage;
        pipeline->atlas_key = identity_key(&pipeline->identity);
        return (pipeline->unwrapped = pipeline_get(pipeline, stage, pipeline->atlas_key, error));
    }
    const struct sides *sides = pipeline->sides;
    uint64_t key = key_with(pipeline->identity.layout, sides->runs, sides->run_count * sizeof *sides->runs);
    pipeline->atlas_key = occluders_hash(pipeline->imported.scene, key);
    const struct occluders *occluders =
        (pipeline->unwrapped = get_atlas(pipeline, error)) ? pipeline_occluders(pipeline, error) : NULL;
    if (!occluders)
        return false;
    uint64_t lights = lights_hash_for_atlas(occluders, &pipeline->unwrapped->atlas);
    pipeline->atlas_key = key_with(pipeline->atlas_key, &lights, sizeof lights);
    return lights == pipeline->unwrapped->lights_hash || (pipeline->unwrapped = get_atlas(pipeline, error));
}

static bool survey_texels(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct occluders *occluders = pipeline_occluders(inputs, error);
    const struct pipeline *pipeline = inputs;
    (void)warnings;
    if (occluders && pipeline_carries_light(pipeline))
        survey_update(pipeline->earlier, pipeline->unwrapped, &pipeline->differences, occluders, result);
    else if (occluders)
        survey_begin(occluders, &pipeline->unwrapped->layout, pipeline->helpers,
                     pipeline->overlaps && pipeline->identity.cached, result);
    return occluders;
}

static bool read_survey(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    (void)warnings;
    struct archive *archive = pipeline_open_archive(pipeline, error);
    archive_read_texel_survey(archive, pipeline->unwrapped, result);
    archive_read_probe_survey(archive, pipeline->imported.scene->probe_count, result);
    return archive_close(archive);
}

static void free_survey(void *result)
{
    survey_free(result);
}

static const struct stage survey_stage = {sizeof(struct survey), survey_texels, free_survey, TIMED_SURVEY};
static const struct stage archived_survey_stage = {sizeof(struct survey), read_survey, free_survey, TIMED_SURVEY};

bool pipeline_survey(struct pipeline *pipeline, struct error *error)
{
    uint64_t key = key_with(pipeline->atlas_key, &pipeline->identity.probes, sizeof pipeline->identity.probes);
    return (pipeline->survey =
                pipeline_get(pipeline, pipeline->archive ? &archived_survey_stage : &survey_stage, key, error));
}

static bool diagnose(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct imported_scene *imported = &((const struct pipeline *)inputs)->imported;
    const struct occluders *occluders = pipeline_occluders(inputs, error);
    (void)result;
    if (occluders) {
        warn_of_inside_out_objects(imported->document, imported->model, occluders, warnings);
        warn_of_unreached_lights(imported->document, imported->model, imported->scene, occluders->tracer, warnings);
    }
    return occluders;
}

static void free_nothing(void *result)
{
    (void)result;
}

bool pipeline_diagnose(struct pipeline *pipeline, struct error *error)
{
    static const struct stage stage = {0, diagnose, free_nothing, TIMED_DIAGNOSE};
    const struct model *model = pipeline->imported.model;
    uint64_t key = key_with_object_names(identity_key(&pipeline->identity) ^ pipeline->document_key, model);
    for (size_t i = 0; i < model->lamp_count; i++)
        key = key_with_text(key, model->lamps[i].name);
    return pipeline_get(pipeline, &stage, key, error);
}

static bool find_seams(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    (void)warnings, (void)error;
    seams_find(pipeline->imported.scene, &pipeline->unwrapped->layout, result);
    return true;
}

static void free_seams(void *result)
{
    seams_free(result);
}

const struct seams *pipeline_find_seams(struct pipeline *pipeline)
{
    static const struct stage stage = {sizeof(struct seams), find_seams, free_seams, TIMED_SEAMS};
    return pipeline_get(pipeline, &stage, scene_links_hash(pipeline->imported.scene, pipeline->atlas_key), NULL);
}

static struct finish_inputs finish_inputs_of(struct pipeline *pipeline, struct error *error)
{
    return (struct finish_inputs){.occluders = pipeline_occluders(pipeline, error),
                                  .layout = &pipeline->unwrapped->layout,
                                  .validities = pipeline->survey->validities,
                                  .sums = &pipeline->progress->texels,
                                  .denoiser = pipeline->imported.job->denoise,
                                  .helpers = pipeline->helpers};
}

struct early_finish *pipeline_start_early_finish(struct pipeline *pipeline)
{
    const struct finish_inputs inputs = finish_inputs_of(pipeline, &(struct error){0});
    return inputs.occluders ? early_finish_start(&inputs, pipeline->identity.updates > 0, &pipeline->finished.pages)
                            : NULL;
}

struct parts_to_finish pipeline_parts_to_finish(struct pipeline *pipeline, struct error *error)
{
    struct parts_to_finish work = {finish_inputs_of(pipeline, error), pipeline->imported.job, &pipeline->parts,
                                   pipeline->progress};
    work.inputs.seams = pipeline_find_seams(pipeline);
    return work;
}

bool pipeline_finish(struct pipeline *pipeline, struct lightmaps *lightmaps, struct error *error)
{
    const struct parts_to_finish work = pipeline_parts_to_finish(pipeline, error);
    if (work.inputs.occluders)
        finish_parts(&work, &pipeline->finished, lightmaps);
    return work.inputs.occluders;
}
