/* The stages that have a result for each part of a bake: the groups' reach, the guides and the sums. */
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/pipeline/stages.h"

static bool find_reach(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    struct pipeline *pipeline = inputs;
    const struct occluders *occluders = pipeline_occluders(pipeline, error);
    uint64_t rays = 0;
    (void)warnings;
    if (occluders)
        *(struct reach *)result =
            reach_find(&pipeline->imported, occluders, &pipeline->unwrapped->layout, pipeline->survey, &rays);
    pipeline->preparing_rays += rays;
    return occluders;
}

static bool read_reach(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    (void)warnings;
    struct archive *archive = pipeline_open_archive(pipeline, error);
    archive_read_reach(archive, &pipeline->imported, &pipeline->unwrapped->layout, pipeline->survey, result);
    return archive_close(archive);
}

static void free_reach(void *result)
{
    reach_free(result);
}

static const struct stage reach_stage = {sizeof(struct reach), find_reach, free_reach, TIMED_REACH};
static const struct stage archived_reach_stage = {sizeof(struct reach), read_reach, free_reach, TIMED_REACH};

/* Results that point into the layout have its key in theirs. */
static uint64_t key_of_parts(const struct pipeline *pipeline)
{
    return key_with(pipeline->atlas_key, &pipeline->identity, sizeof pipeline->identity);
}

static bool divide_into_parts(struct pipeline *pipeline, struct error *error)
{
    const struct reach *reach = NULL;
    if (pipeline->identity.groups) {
        survey_wait(pipeline->survey);
        reach = pipeline_get(pipeline, pipeline->archive ? &archived_reach_stage : &reach_stage, key_of_parts(pipeline),
                             error);
        if (!reach)
            return false;
    }
    pipeline->parts = bake_parts_create(&pipeline->imported, &pipeline->unwrapped->layout, pipeline->survey, reach);
    return true;
}

struct guide_inputs {
    struct pipeline *pipeline;
    struct pilot *pilot;
};

struct guides {
    struct guide *items; /* owned */
    size_t count;
};

static void make_room_for_guides(const struct job *job, struct guides *guides)
{
    *guides = (struct guides){allocate(bake_part_count(job), sizeof *guides->items), bake_part_count(job)};
}

struct guide_training {
    struct pipeline *pipeline;
    struct guide *guides;
    atomic_bool failed;
    struct error *error;
};

static void train_group_guides(void *context, size_t first, size_t end)
{
    struct guide_training *training = context;
    struct pipeline *pipeline = training->pipeline;
    for (const struct bake_part *part = pipeline->parts.items + first; first < end; first++, part++) {
        const struct start_surfaces surfaces = {pipeline->imported.model, part->scene, part->layout, part->halvings,
                                                pipeline->unwrapped->layout.texel_count};
        struct pilot pilot = {0};
        struct error error;
        uint64_t rays = 0;
        if (!pilot_guide(&pilot, pipeline->imported.job, &surfaces, &training->guides[first], &rays, &error)
            && !atomic_exchange(&training->failed, true))
            *training->error = error;
        pipeline->preparing_rays += rays;
        pilot_free(&pilot);
    }
}

/* Much of a small guide's training is serial, so the groups' run side by side. The masks have no bounce, and no guide.
 */
static bool train_guides(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct guide_inputs *given = inputs;
    struct pipeline *pipeline = given->pipeline;
    const struct imported_scene *imported = &pipeline->imported;
    struct guides *guides = result;
    (void)warnings;
    make_room_for_guides(imported->job, guides);
    if (pipeline->identity.groups) {
        struct guide_training training = {pipeline, guides->items, false, error};
        parallel_for(imported->job->group_count, 1, train_group_guides, &training);
        return !training.failed;
    }
    uint64_t rays = 0;
    bool trained =
        pilot_guide(given->pilot, imported->job, &(struct start_surfaces){imported->model, .scene = imported->scene},
                    guides->items, &rays, error);
    pipeline->preparing_rays += rays;
    return trained;
}

static bool read_guides(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = ((const struct guide_inputs *)inputs)->pipeline;
    (void)warnings;
    make_room_for_guides(pipeline->imported.job, result);
    struct archive *archive = pipeline_open_archive(pipeline, error);
    archive_read_guides(archive, pipeline->imported.job, ((struct guides *)result)->items);
    return archive_close(archive);
}

static void free_guides(void *result)
{
    struct guides *guides = result;
    for (size_t i = 0; i < guides->count; i++)
        path_guide_free(&guides->items[i]);
    free(guides->items);
}

static const struct stage guide_stage = {sizeof(struct guides), train_guides, free_guides, TIMED_GUIDE};
static const struct stage archived_guide_stage = {sizeof(struct guides), read_guides, free_guides, TIMED_GUIDE};

bool pipeline_train_guides(struct pipeline *pipeline, struct pilot *pilot, struct error *error)
{
    const struct guides *guides = stage_get(
        &pipeline->references, pipeline->archive ? &archived_guide_stage : &guide_stage,
        identity_key(&pipeline->identity), &(struct guide_inputs){pipeline, pilot}, &pipeline->warnings, error);
    pipeline->guides = guides ? guides->items : NULL;
    return guides;
}

struct progress_result {
    struct progress *parts; /* owned */
    size_t count;
    char *origin; /* owned; as progress_origin gives it */
};

static bool begin_progress(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    const struct pipeline *pipeline = inputs;
    const struct job *job = pipeline->imported.job;
    struct progress_result *begun = result;
    (void)warnings;
    *begun = (struct progress_result){allocate(pipeline->parts.count, sizeof *begun->parts), pipeline->parts.count,
                                      text_format("%s", pipeline->archive ? pipeline->archive : "")};
    if (pipeline->archive) {
        struct archive *archive = pipeline_open_archive(pipeline, error);
        archive_read_totals_and_probes(archive, job, pipeline->imported.scene->probe_count, begun->parts);
        archive_read_texel_sums(archive, job, pipeline->unwrapped, &pipeline->parts, begun->parts);
        return archive_close(archive);
    }
    for (size_t i = 0; i < begun->count; i++) {
        const struct bake_part *part = &pipeline->parts.items[i];
        begun->parts[i] = progress_create(part->layout->texel_count, part->scene);
        begun->parts[i].texels.cached = begun->parts[i].probes.cached = pipeline->identity.cached && part->group;
    }
    return true;
}

static void free_progress(void *result)
{
    struct progress_result *begun = result;
    for (size_t i = 0; i < begun->count; i++)
        progress_free(&begun->parts[i]);
    free(begun->parts);
    free(begun->origin);
}

static const struct stage progress_stage = {sizeof(struct progress_result), begin_progress, free_progress, UNTIMED};

const char *progress_origin(struct stage_cache *cache, const struct identity *identity)
{
    const struct progress_result *found = stage_find(cache, &progress_stage, identity_key(identity));
    return found ? found->origin : NULL;
}

/* Which texels the views see. The farm finds that out, and it decides only the order of the work. */
struct cullings {
    struct view_culling parts[MAX_GROUPS + 1];
};

static bool begin_empty(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    (void)inputs, (void)result, (void)warnings, (void)error;
    return true;
}

static void free_cullings(void *result)
{
    struct cullings *cullings = result;
    for (size_t i = 0; i < COUNT_OF(cullings->parts); i++)
        view_culling_free(&cullings->parts[i]);
}

static const struct stage culling_stage = {sizeof(struct cullings), begin_empty, free_cullings, UNTIMED};

bool pipeline_begin_texels(struct pipeline *pipeline, struct error *error)
{
    if (!pipeline_survey(pipeline, error) || !divide_into_parts(pipeline, error))
        return false;
    struct progress_result *result = pipeline_get(pipeline, &progress_stage, identity_key(&pipeline->identity), error);
    struct cullings *cullings = pipeline_get(
        pipeline, &culling_stage, pipeline->identity.groups ? key_of_parts(pipeline) : pipeline->atlas_key, error);
    pipeline->culling = cullings->parts;
    pipeline->progress = result ? result->parts : NULL;
    return result;
}

bool pipeline_prepare_texels(struct pipeline *pipeline, struct error *error)
{
    if (!pipeline_begin_texels(pipeline, error))
        return false;
    survey_wait(pipeline->survey);
    return true;
}
