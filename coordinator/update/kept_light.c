/* The light that both states share is traced through the earlier geometry and through the later, with the same seeds
 * and the same light tree, so that only paths which meet a change differ. The sources that only one state has are
 * traced apart, since they would change that tree. */
#include "coordinator/update/kept_light.h"

#include <stdatomic.h>
#include <string.h>

#include "common/layout_subset.h"
#include "common/light_cache.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/update/shadow_zone.h"
#include "coordinator/update/staleness.h"
#include "kernels/random.h"

enum { SAMPLES_PER_TRIAL_PATH = 128, FEWEST_TRIAL_PATHS = 2, MOST_TRIAL_PATHS = 64 };

/* One of the later bake's parts, beside the same one of the earlier. Each array of two has the earlier state first. */
struct part_update {
    const struct bake_part *parts[2];
    const struct progress *earlier;
    struct split_light light[2];
    bool has_changed;

    struct layout layouts[2]; /* subsets with the texels that both have, numbered alike */
    uint32_t *texels[2];      /* the numbers of those in the parts */

    /* These are made only if there is something to trace: */
    struct trial_texels trial;
    struct layout trial_layouts[2]; /* subsets of those layouts */
    struct survey trial_survey;     /* the later one's, of those */
    vec4 *rows[2];                  /* what the trial runs found; see struct light_comparison */
};

static bool is_same_part(const struct bake_part *a, const struct bake_part *b)
{
    return a->scene->settings.layers == b->scene->settings.layers
           && (a->group && b->group ? strcmp(a->group, b->group) == 0 : a->group == b->group);
}

static bool has_own_light(const struct part_update *update)
{
    return scene_gives_light(&update->light[0].own.scene) || scene_gives_light(&update->light[1].own.scene);
}

static void part_update_begin(struct part_update *update, const struct bake_state states[2],
                              const struct surface_differences *differences)
{
    for (size_t i = 0; i < states[0].parts->count && !update->earlier; i++)
        if (is_same_part(update->parts[0] = &states[0].parts->items[i], update->parts[1]))
            update->earlier = &states[0].progress[i];
    if (!update->earlier)
        return;
    split_light_create(differences, (const struct scene *[]){update->parts[0]->scene, update->parts[1]->scene},
                       update->light);
    update->has_changed = differences->any || has_own_light(update);
    struct layout kept = layout_intersection(update->parts[0]->layout, &states[1].unwrapped->kept);
    update->layouts[0] = layout_intersection(&kept, update->parts[1]->layout);
    update->layouts[1] = layout_intersection(update->parts[1]->layout, &kept);
    layout_subset_free(&kept);
    for (int state = 0; state < 2; state++)
        update->texels[state] = layout_match_texels(&update->layouts[state], update->parts[state]->layout);
}

static void part_update_free(struct part_update *update)
{
    for (int state = 0; state < 2; state++) {
        split_light_free(&update->light[state]);
        layout_subset_free(&update->layouts[state]);
        layout_subset_free(&update->trial_layouts[state]);
        free(update->texels[state]);
        free(update->rows[state]);
    }
    survey_free(&update->trial_survey);
    trial_texels_free(&update->trial);
}

struct trials {
    const struct bake_state *states;
    const struct trial_tracer *tracer;
    const struct occluders *occluders;
    const struct surface_differences *differences;
    uint32_t seed, samples;
    uint64_t *rays;
    struct error *error;
};

/* A source that has changed may light a single texel, at any distance. */
static void choose_trial_texels(const struct trials *trials, struct part_update *update)
{
    const struct layout *layout = &update->layouts[1];
    struct tile_mask *zone =
        has_own_light(update)
            ? NULL
            : find_shadow_zone(&trials->states[1], &update->light[1].shared.scene, trials->differences, layout);
    struct texel_validity *validities =
        gather_rows(update->texels[1], layout->texel_count, update->parts[1]->survey->validities, sizeof *validities);
    uint32_t *samples =
        gather_rows(update->texels[0], layout->texel_count, update->earlier->texels.samples, sizeof *samples);
    update->trial = trial_texels_choose(layout, validities, samples, zone, trials->seed);
    for (int state = 0; state < 2; state++)
        update->trial_layouts[state] = layout_subset(&update->layouts[state], update->trial.is_traced);
    update->trial_survey.validities =
        gather_rows(update->trial.texels, update->trial.count, validities, sizeof *validities);
    free(samples);
    free(validities);
    free(zone);
}

struct row_addition {
    const struct sums *sums;
    vec4 *rows;
    uint32_t only_term; /* which it replaces; or NONE, to add all */
};

static void add_means(void *context, size_t first, size_t end)
{
    const struct row_addition *addition = context;
    vec4 *term = addition->rows + first * addition->sums->term_count;
    for (size_t texel = first; texel < end; texel++)
        for (uint32_t i = 0; i < addition->sums->term_count; i++, term++)
            if (addition->only_term == NONE || addition->only_term == i)
                *term = plus4(addition->only_term == i ? (vec4){0} : *term, sums_mean(addition->sums, texel, i));
}

/* If at most half of the texels are traced, they get twice the paths. The probes get no sums, but stay in the scene,
 * since its BVH depends on them. */
static bool add_trial(const struct trials *trials, struct part_update *update, int state, struct scene scene,
                      uint32_t only_term)
{
    scene.settings.seed = trials->seed;
    const struct trial_run run = {&trials->states[state].imported, &scene, &update->trial_layouts[state],
                                  &update->trial_survey,
                                  trials->samples << (update->trial.count < update->layouts[0].texel_count)};
    struct progress progress = progress_create(run.layout->texel_count, &(struct scene){.settings = scene.settings});
    bool traced = trials->tracer->trace(trials->tracer->context, &run, &progress, trials->error);
    parallel_for(run.layout->texel_count, SUMS_GRAIN, add_means,
                 &(struct row_addition){&progress.texels, update->rows[state], only_term});
    *trials->rays += progress.latest_rays;
    progress_free(&progress);
    return traced;
}

/* The shadowmask is no sum over the lights, since those of a channel divide the scene between them. */
static bool add_shadowmask_trial(const struct trials *trials, struct part_update *update, int state)
{
    struct scene scene = *update->parts[state]->scene;
    uint32_t layers = scene.settings.layers;
    scene.settings.bounces = 0;
    return !(layers & LAYER_SHADOWMASK)
           || !(update->light[0].own.scene.light_count + update->light[1].own.scene.light_count)
           || add_trial(trials, update, state, scene, layer_first_term(layers, LAYER_SHADOWMASK));
}

/* The shared light is traced in the earlier state even if no surface differs, to see whether the paths find it. The
 * occlusion needs no light. */
static bool run_trials(const struct trials *trials, struct part_update *update, int state)
{
    if (!update->layouts[0].texel_count || !update->has_changed)
        return true;
    if (!state)
        choose_trial_texels(trials, update);
    size_t size = (size_t)update->trial.count * texel_term_count(update->parts[0]->scene->settings.layers);
    const struct split_light *light = &update->light[state];
    bool repeats = state && !trials->differences->any;
    update->rows[state] = update->rows[state] ? update->rows[state] : allocate(size, sizeof(vec4));
    if (!repeats && (scene_gives_light(&light->shared.scene) || light->shared.scene.settings.layers & LAYER_OCCLUSION)
        && !add_trial(trials, update, state, light->shared.scene, NONE))
        return false;
    if (!state && !trials->differences->any)
        update->rows[1] = duplicate(update->rows[0], size, sizeof(vec4));
    return (!scene_gives_light(&light->own.scene) || add_trial(trials, update, state, light->own.scene, NONE))
           && add_shadowmask_trial(trials, update, state);
}

/* Returns what find_stale_texels does. */
static float *judge(const struct trials *trials, const struct part_update *update, struct progress *later)
{
    later->bright_path = update->earlier->bright_path;
    uint32_t count = update->layouts[0].texel_count;
    if (!update->rows[0])
        return update->earlier->drift ? gather_rows(update->texels[0], count, update->earlier->drift, sizeof(float))
                                      : allocate(count, sizeof(float));
    const struct light_comparison comparison = {
        trials->occluders,
        trials->differences,
        {&update->light[0].own.scene, &update->light[1].own.scene},
        &update->light[1].shared.scene,
        scene_daylight(update->parts[1]->scene),
        &update->layouts[1],
        (float)trials->states->unwrapped->atlas.texels_per_unit,
        update->parts[0]->scene->settings.layers,
        &update->trial,
        update->rows[0],
        update->rows[1],
        update->earlier,
        {update->parts[0]->survey->validities, update->parts[1]->survey->validities},
        {update->texels[0], update->texels[1]}};
    float *drift = find_stale_texels(&comparison, trials->rays);
    later->bright_path = light_has_brightened(&comparison) ? -1 : later->bright_path;
    return drift;
}

struct sum_carrying {
    const struct part_update *update;
    const float *drift;
    struct progress *later;
    atomic_ullong paths, texels; /* that are carried */
};

static void carry_sums(void *context, size_t first, size_t end)
{
    struct sum_carrying *carrying = context;
    uint64_t paths = 0, texels = 0;
    const struct sums *from = &carrying->update->earlier->texels;
    struct sums *to = &carrying->later->texels;
    for (size_t i = first, terms = from->term_count; i < end; i++) {
        size_t source = carrying->update->texels[0][i], target = carrying->update->texels[1][i];
        if (!isfinite(carrying->drift[i]))
            continue;
        carrying->later->drift[target] = carrying->drift[i];
        paths += to->samples[target] = from->samples[source];
        texels += from->samples[source] > 0;
        memcpy(to->whole + target * terms, from->whole + source * terms, terms * sizeof(vec4));
        if (from->tail)
            memcpy(to->tail + target * terms, from->tail + source * terms, terms * sizeof(vec4));
    }
    carrying->paths += paths;
    carrying->texels += texels;
}

/* Copies the entries of a tile's squares whose texels are all kept. The earlier pages come first in both caches. */
static void carry_cache_tile(const struct cache_progress *from, struct progress *later, const struct tile *tile,
                             uint32_t page_start, uint32_t columns)
{
    bool is_stale[TILE_SIDE / CELL_SQUARE][TILE_SIDE / CELL_SQUARE] = {0};
    FOR_EACH_TEXEL (at, tile)
        is_stale[(at.y - tile->y) / CELL_SQUARE][(at.x - tile->x) / CELL_SQUARE] |= !later->texels.samples[at.texel];
    FOR_EACH_TEXEL (at, tile) {
        uint32_t entry = page_start + at.y / 2 * columns + at.x / 2;
        if (entry < from->phase_size && !is_stale[(at.y - tile->y) / CELL_SQUARE][(at.x - tile->x) / CELL_SQUARE])
            for (int phase = 0; phase < CACHE_PHASES && from->entries[phase]; phase++)
                later->cache.entries[phase][entry] = from->entries[phase][entry];
    }
}

struct cache_carrying {
    const struct cache_progress *from;
    const struct layout *layout;
    const uint32_t *page_starts;
    struct progress *later;
};

static void carry_cache_tiles(void *context, size_t first, size_t end)
{
    const struct cache_carrying *carrying = context;
    const struct layout *layout = carrying->layout;
    for (const struct tile *tile = layout->tiles + first; tile < layout->tiles + end; tile++)
        carry_cache_tile(carrying->from, carrying->later, tile, carrying->page_starts[tile->page],
                         quads_along(layout->pages[tile->page].width));
}

/* No phase is frozen, so each is completed when a texel needs it. */
static void carry_cache(const struct cache_progress *from, const struct layout *layout, struct progress *later)
{
    uint32_t *page_starts = cache_page_starts(layout);
    later->cache.phase_size = page_starts[layout->page_count];
    for (int phase = 0; phase < CACHE_PHASES && from->entries[phase]; phase++)
        later->cache.entries[phase] = allocate(later->cache.phase_size, sizeof(uint32_t));
    parallel_for(layout->tile_count, 256, carry_cache_tiles,
                 &(struct cache_carrying){from, layout, page_starts, later});
    free(page_starts);
}

static void carry_part(const struct trials *trials, const struct part_update *update, struct progress *later,
                       struct update_tally *tally)
{
    float *drift = judge(trials, update, later);
    later->drift = allocate(later->texels.count, sizeof *later->drift);
    if (update->earlier->texels.tail)
        sums_prepare_tail(&later->texels, 1);
    struct sum_carrying carrying = {update, drift, later, 0, 0};
    parallel_for(update->layouts[0].texel_count, SUMS_GRAIN, carry_sums, &carrying);
    free(drift);
    later->paths += carrying.paths;
    tally->kept_texels += carrying.texels;
    if (later->texels.cached)
        carry_cache(&update->earlier->cache, update->parts[1]->layout, later);
}

/* Probes are few beside the texels, so they are kept only if nothing at all has changed for their part. */
static void carry_probes(const struct part_update *update, struct progress *later)
{
    const struct scene *earlier = update->parts[0]->scene, *scene = update->parts[1]->scene;
    if (update->has_changed || !scene->probe_count || earlier->probe_count != scene->probe_count
        || memcmp(earlier->probes, scene->probes, scene->probe_count * sizeof *scene->probes) != 0)
        return;
    sums_free(&later->probes);
    later->probes = sums_copy(&update->earlier->probes);
    for (uint32_t probe = 0; probe < scene->probe_count; probe++)
        later->paths += later->probes.samples[probe];
}

bool carry_light(const struct bake_state states[2], const struct surface_differences *differences,
                 const struct occluders *occluders, uint64_t number, const struct trial_tracer *tracer,
                 struct progress *progress, struct update_tally *tally, struct error *error)
{
    const struct job *job = states[1].imported.job;
    uint32_t samples =
        (uint32_t)clamped((float)job->samples / SAMPLES_PER_TRIAL_PATH, FEWEST_TRIAL_PATHS, MOST_TRIAL_PATHS);
    const struct trials trials = {states,  tracer,       occluders, differences, hash_pair(~job->settings.seed, number),
                                  samples, &tally->rays, error};
    size_t count = states[1].parts->count;
    struct part_update *updates = allocate(count, sizeof *updates);
    for (size_t i = 0; i < count; i++) {
        updates[i].parts[1] = &states[1].parts->items[i];
        part_update_begin(&updates[i], states, differences);
        tally->texels += progress[i].texels.count;
    }
    bool traced = true;
    for (size_t i = 0; traced && i < 2 * count; i++) /* state by state, so that workers build each BVH once */
        traced = !updates[i % count].earlier || run_trials(&trials, &updates[i % count], i >= count);
    if (traced)
        tracer->ended(tracer->context);
    for (size_t i = 0; i < count; i++) {
        if (traced && updates[i].earlier) {
            carry_part(&trials, &updates[i], &progress[i], tally);
            carry_probes(&updates[i], &progress[i]);
        }
        part_update_free(&updates[i]);
    }
    free(updates);
    return traced;
}
