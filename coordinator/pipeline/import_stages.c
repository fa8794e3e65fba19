/* The stages from a job's files to the flat scene. */
#include <stdatomic.h>

#include "common/scene.h"
#include "coordinator/import/flat/flatten.h"
#include "coordinator/import/gltf/mesh.h"
#include "coordinator/import/model/selection.h"
#include "coordinator/import/scene_file.h"
#include "coordinator/pipeline/memory_estimate.h"
#include "coordinator/pipeline/stages.h"
#include "coordinator/visibility/sides.h"

/* Release 1.0.0 lit fronts alone. Its archive goes on that way, unless it lacks the light of this much of the scene. */
static const double most_missing_backs = 0.1;

static bool read_job(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct job_source *source = inputs;
    struct job *job = result;
    if (!job_load(source->path, source->overrides, source->override_count, job, error))
        return false;
    for (size_t i = 0; i < job->warning_count; i++)
        warn(warnings, "%s", job->warnings[i]);
    return true;
}

static void free_job(void *result)
{
    job_free(result);
}

static const struct stage job_stage = {sizeof(struct job), read_job, free_job, TIMED_IMPORT};

/* The job and the files of its lights are read afresh each time, so each reading has a key of its own. */
bool pipeline_read_job(struct pipeline *pipeline, const struct job_source *source, struct error *error)
{
    static atomic_uint_fast64_t readings;
    struct job_source inputs = *source;
    pipeline->job_key = ++readings;
    pipeline->imported.job =
        stage_get(&pipeline->references, &job_stage, pipeline->job_key, &inputs, &pipeline->warnings, error);
    return pipeline->imported.job;
}

static bool load_document(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    struct pipeline *pipeline = inputs;
    struct document *document = result;
    bool loaded = document_load(pipeline->imported.job->scene_path, document, warnings, error);
    for (size_t i = 0; i < document->source_count; i++)
        warn(&pipeline->scene_files, "%s", document->sources[i]);
    return loaded;
}

static bool rewrite_document(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    (void)warnings;
    return sides_apply(pipeline->imported.document, pipeline->imported.model, pipeline->sides, result, error);
}

static bool select_parts(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct imported_scene *imported = &((const struct pipeline *)inputs)->imported;
    return selection_apply(imported->document, imported->job, result, warnings, error);
}

static void free_document(void *result)
{
    document_free(result);
}

static const struct stage document_stage = {sizeof(struct document), load_document, free_document, TIMED_IMPORT};
static const struct stage selected_document_stage = {sizeof(struct document), select_parts, free_document,
                                                     TIMED_IMPORT};
static const struct stage sided_document_stage = {sizeof(struct document), rewrite_document, free_document,
                                                  TIMED_IMPORT};

/* Once the sides are applied, the model keeps the backdrops and the totals of the scene as its file has it. */
static bool build_model(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct imported_scene *imported = &((const struct pipeline *)inputs)->imported;
    const struct model *as_read = imported->model;
    struct model *model = result;
    if (((const struct pipeline *)inputs)->is_verbatim)
        return model_build_verbatim(imported->document, imported->job, model, warnings, error);
    if (!as_read)
        return model_build(imported->document, imported->job, model, warnings, error);
    bool built = model_rebuild(imported->document, imported->job, as_read->backdrops, model, warnings, error);
    model->triangle_count = as_read->triangle_count;
    model->area = as_read->area;
    return built;
}

static void free_model(void *result)
{
    model_free(result);
}

static const struct stage model_stage = {sizeof(struct model), build_model, free_model, TIMED_IMPORT};

/* A flat scene, with the hashes of the images that it was decoded from. */
struct flat_scene {
    struct scene scene;
    struct texture_cache texture_cache;
    struct light_sources sources;
    const struct scene *surfaces; /* whose arrays it shares, or NULL */
};

static const struct stage surfaces_stage, scene_stage;

/* Lets the flattening copy an image that the stage's newest result has already decoded. */
static struct texture_cache texture_cache_after_newest(const struct pipeline *pipeline, const struct stage *stage)
{
    const struct flat_scene *newest = stage_newest(pipeline->references.cache, stage);
    return newest ? (struct texture_cache){.previous = &newest->texture_cache, .previous_scene = &newest->scene}
                  : (struct texture_cache){0};
}

static bool make_surfaces(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct imported_scene *imported = &((const struct pipeline *)inputs)->imported;
    struct flat_scene *flat = result;
    const struct imported_scene without_arrays = {imported->job, imported->document, imported->model, &flat->scene,
                                                  NULL};
    flat->texture_cache = texture_cache_after_newest(inputs, &surfaces_stage);
    return memory_check_fits(&without_arrays, FOR_PREPARING, error)
           && flatten_surfaces(imported->document, imported->model, imported->job, &flat->scene, &flat->texture_cache,
                               warnings, error);
}

static bool has_cookies(const struct job *job)
{
    for (size_t i = 0; i < job->light_count; i++)
        if (job->lights[i].cookie)
            return true;
    return false;
}

/* The scene shares the arrays of the surfaces. Cookies are appended to the pixels, which then need a copy. */
static bool add_lights(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct imported_scene *imported = &((const struct pipeline *)inputs)->imported;
    struct flat_scene *flat = result;
    *flat = (struct flat_scene){*imported->scene, texture_cache_after_newest(inputs, &scene_stage),
                                .surfaces = imported->scene};
    if (has_cookies(imported->job))
        flat->scene.pixels = duplicate(flat->scene.pixels, flat->scene.pixel_count, sizeof *flat->scene.pixels);
    return flatten_lights(imported->document, imported->model, imported->job, &flat->scene, &flat->sources,
                          &flat->texture_cache, warnings, error);
}

static void free_flat_scene(void *result)
{
    struct flat_scene *flat = result;
#define FORGET_SHARED(type, name, count)                            \
    if (flat->surfaces && flat->scene.name == flat->surfaces->name) \
        flat->scene.name = NULL;
    SURFACE_ARRAYS(FORGET_SHARED)
#undef FORGET_SHARED
    light_sources_free(&flat->sources);
    scene_free(&flat->scene);
    free(flat->texture_cache.images);
}

static const struct stage surfaces_stage = {sizeof(struct flat_scene), make_surfaces, free_flat_scene, TIMED_IMPORT};
static const struct stage scene_stage = {sizeof(struct flat_scene), add_lights, free_flat_scene, TIMED_IMPORT};

/* A hash of the job's keys, but for those that neither the geometry nor the materials depend on. */
static uint64_t surface_keys_hash(const struct job *job, uint64_t key)
{
    static const char *const others[] = {"lights", "environment", "samples",     "target_error", "denoise",
                                         "views",  "scenarios",   "reflections", "probes",       "warnings"};
    json_t *keys = json_copy(job->tree);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        json_object_del(keys, others[i]);
    char *text = json_dumps(keys, JSON_COMPACT | JSON_SORT_KEYS);
    key = key_with_text(key, text);
    free(text);
    json_decref(keys);
    return key;
}

/* Runs the stages from the document under `pipeline->document_key` to the flat scene. */
static bool import(struct pipeline *pipeline, struct stage_references *references, const struct stage *first,
                   struct error *error)
{
    struct imported_scene *imported = &pipeline->imported;
    struct warnings *warnings = &pipeline->warnings;
    uint64_t key =
        key_with(pipeline->document_key, &pipeline->job_key, sizeof pipeline->job_key) + pipeline->is_verbatim;
    if (!(imported->document = stage_get(references, first, pipeline->document_key, pipeline, warnings, error))
        || !(imported->model = stage_get(references, &model_stage, key, pipeline, warnings, error)))
        return false;
    uint64_t surfaces_key = surface_keys_hash(imported->job, pipeline->document_key) + pipeline->is_verbatim;
    const struct flat_scene *flat = stage_get(references, &surfaces_stage, surfaces_key, pipeline, warnings, error);
    if (!flat)
        return false;
    imported->scene = &flat->scene;
    key = key_with(key, &imported->job->probes.automatic, sizeof(bool));
    flat = stage_get(references, &scene_stage, key, pipeline, warnings, error);
    imported->scene = flat ? &flat->scene : NULL;
    imported->sources = flat ? &flat->sources : NULL;
    return flat;
}

static bool import_as_read(struct pipeline *pipeline, bool verbatim, struct error *error)
{
    pipeline->is_verbatim = verbatim;
    pipeline->imported.model = NULL;
    if (!import(pipeline, &pipeline->as_read,
                job_has_limited_rules(pipeline->imported.job) ? &selected_document_stage : &document_stage, error))
        return false;
    pipeline->identity = identity_of(&pipeline->imported);
    return true;
}

bool pipeline_import(struct pipeline *pipeline, uint64_t files_version, struct error *error)
{
    struct imported_scene *imported = &pipeline->imported;
    pipeline->document_key = key_with_text(files_version, imported->job->scene_path);
    if (job_has_limited_rules(imported->job)) {
        imported->document = stage_get(&pipeline->as_read, &document_stage, pipeline->document_key, pipeline,
                                       &pipeline->warnings, error);
        pipeline->document_key = surface_keys_hash(imported->job, pipeline->document_key);
        if (!imported->document)
            return false;
    }
    return import_as_read(pipeline, false, error);
}

static bool find_sides(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    (void)warnings;
    return sides_find(pipeline->imported.model, pipeline->imported.scene, result, error);
}

static bool read_sides(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    (void)warnings;
    struct archive *archive = archive_open(pipeline->archive, &pipeline->identity, error);
    archive_read_sides(archive, result);
    return archive_close(archive);
}

static void free_sides(void *result)
{
    free(((struct sides *)result)->runs);
}

static const struct stage sides_stage = {sizeof(struct sides), find_sides, free_sides, TIMED_SIDES};
static const struct stage archived_sides_stage = {sizeof(struct sides), read_sides, free_sides, TIMED_SIDES};

/* Sums that are in memory are newer than the archive's, and go on with the atlas that they began with. */
static bool look_up_sides(struct pipeline *pipeline, const struct resumable *archive, struct error *error)
{
    const char *origin = progress_origin(pipeline->references.cache, &pipeline->identity);
    if (!origin && archive && identity_equal(&archive->identity, &pipeline->identity))
        origin = archive->path;
    pipeline->archive = origin && *origin ? origin : NULL;
    pipeline->sides = pipeline_get(pipeline, pipeline->archive ? &archived_sides_stage : &sides_stage,
                                   identity_key(&pipeline->identity), error);
    return pipeline->sides;
}

/* Whether the archive is of release 1.0.0 and may have this scene's light, although the flat scenes differ because that
 * release shared no meshes and shrank no images. */
static bool may_fit_verbatim_scene(const struct pipeline *pipeline, const struct resumable *archive)
{
    const struct identity *own = &pipeline->identity, *old = archive ? &archive->identity : NULL;
    return old && !old->sides && old->layout == own->layout && old->settings == own->settings
           && (old->geometry != own->geometry || old->materials != own->materials)
           && pipeline->imported.model->triangle_count <= MAX_TRIANGLES;
}

static bool settle_sides(struct pipeline *pipeline, const struct resumable *archive, struct error *error)
{
    if (!look_up_sides(pipeline, archive, error))
        return false;
    struct identity fronts_alone = pipeline->identity;
    fronts_alone.sides = 0;
    if (!archive || !identity_equal(&archive->identity, &fronts_alone)
        || pipeline->sides->back_share >= most_missing_backs)
        return true;
    pipeline->identity = fronts_alone;
    return look_up_sides(pipeline, archive, error);
}

/* The cache repays its cost wherever the guide does. */
static bool prefers_cache(const struct imported_scene *imported)
{
    const struct job *job = imported->job;
    return job->bounced == BOUNCED_AUTO ? pilot_is_worthwhile(&job->settings, foreseen_texel_count(imported))
                                        : job->bounced == BOUNCED_CACHED && job->settings.bounces;
}

/* Under `bounced: auto`, a bake that resumes goes on as it began. */
static bool settle_resumption(struct pipeline *pipeline, const struct resumable *archive, struct error *error)
{
    bool preferred = prefers_cache(&pipeline->imported);
    if (archive && pipeline->imported.job->bounced == BOUNCED_AUTO && archive->identity.cached != preferred) {
        struct identity other = pipeline->identity;
        other.cached = pipeline->identity.cached = !preferred;
        other.sides = archive->identity.sides ? other.sides : 0;
        pipeline->archive = NULL;
        if (identity_equal(&other, &archive->identity) && !settle_sides(pipeline, archive, error))
            return false;
        if (pipeline->archive)
            return true;
    }
    pipeline->identity.cached = preferred;
    return settle_sides(pipeline, archive, error);
}

static bool has_same_parts(const struct identity *a, const struct identity *b)
{
#define IS_SAME(part) a->part == b->part &&
    return IDENTITY_PARTS(IS_SAME) a->groups == b->groups;
#undef IS_SAME
}

/* What has no lightmap would be black without probes. An archive that has none still resumes as it began. */
static bool add_default_probes(struct pipeline *pipeline, const struct resumable *archive, struct error *error)
{
    const struct job *job = pipeline->imported.job;
    if (!pipeline->imported.model->has_unmapped || json_object_get(job->tree, "probes")
        || (archive && has_same_parts(&archive->identity, &pipeline->identity)))
        return true;
    job_add_automatic_probes((struct job *)job); /* No other pipeline has this reading of the job. */
    return import_as_read(pipeline, false, error);
}

static bool apply_sides(struct pipeline *pipeline, struct error *error)
{
    const struct sides *sides = pipeline->sides;
    if (!sides->run_count)
        return true;
    pipeline->document_key = key_with(pipeline->document_key, sides->runs, sides->run_count * sizeof *sides->runs);
    return import(pipeline, &pipeline->references, &sided_document_stage, error);
}

/* The default probes are added first, so that the job does not change under whoever gets the scene. */
bool pipeline_import_with_sides(struct pipeline *pipeline, const struct resumable *archive, const struct sides *sides,
                                struct imported_scene *imported)
{
    if (may_fit_verbatim_scene(pipeline, archive) || !add_default_probes(pipeline, archive, &(struct error){0}))
        return false;
    struct pipeline trial = {pipeline->references,           .warnings.quiet = true,
                             .job_key = pipeline->job_key,   .document_key = pipeline->document_key,
                             .imported = pipeline->imported, .sides = sides};
    bool fits = apply_sides(&trial, &(struct error){0});
    warnings_free(&trial.warnings);
    pipeline->references = trial.references;
    *imported = trial.imported;
    return fits;
}

bool pipeline_choose_sides(struct pipeline *pipeline, const struct resumable *archive, struct error *error)
{
    bool tries_verbatim = may_fit_verbatim_scene(pipeline, archive);
    if (tries_verbatim && import_as_read(pipeline, true, &(struct error){0})
        && settle_resumption(pipeline, archive, &(struct error){0}) && pipeline->archive)
        return true;
    return (!tries_verbatim || import_as_read(pipeline, false, error)) && add_default_probes(pipeline, archive, error)
           && settle_resumption(pipeline, archive, error) && apply_sides(pipeline, error);
}

void pipeline_drop_replaced_import(struct pipeline *pipeline)
{
    if (pipeline->sides->run_count)
        stage_release_all(&pipeline->as_read);
}
