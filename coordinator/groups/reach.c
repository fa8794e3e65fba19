#include "coordinator/groups/reach.h"

#include "common/grouping.h"
#include "common/layout_subset.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/groups/patch_light.h"
#include "coordinator/schedule/work_queue.h"

/* A group is left out where it is under this share of its own usual level, as long as all that are left out add up to
 * under this share of the lamps' and emitters' light there. */
static const float negligible_share = 0x1p-8f;

/* A group's usual level is the irradiance under which this share of its flux lands. */
static const double usual_flux_share = 0.2;

/* The groups at a texel share this many times the job's samples. So two groups are each as clean as they are alone. */
static const float shared_budget = 2;

/* The weight of a group's share of a texel's light, beside a weight of at most 1 for how it looks alone. */
static const float dominance_weight = 4;

struct reach_search {
    const struct imported_scene *imported;
    const struct survey *survey;
    struct light_patches patches;
    size_t group_count;
    float *levels; /* [patch][group], in lux */
    float usual_levels[MAX_GROUPS];
    bool is_distant[MAX_GROUPS]; /* It has a sun or a sky, whose light may come through any gap. */
    uint8_t *plans;              /* [patch][group]: 0 if it is left out, and otherwise its halvings plus 1 */
    struct reach reach;
};

/* A histogram by quarters of a stop is precise enough. */
static void find_usual_levels(void *context, size_t first, size_t end)
{
    enum { BINS = 1024, MANTISSA_SHIFT = 21 };
    struct reach_search *search = context;
    for (size_t group = first; group < end; group++) {
        double fluxes[BINS] = {0}, total = 0, under = 0;
        union {
            float lux;
            uint32_t bits;
        } level;
        for (size_t patch = 0; patch < search->patches.count; patch++) {
            level.lux = search->levels[patch * search->group_count + group];
            double flux = (double)level.lux * search->patches.items[patch].area;
            fluxes[(level.bits >> MANTISSA_SHIFT) % BINS] += flux;
            total += flux;
        }
        uint32_t bin = 0;
        while (bin + 1 < BINS && (under += fluxes[bin]) < usual_flux_share * total)
            bin++;
        level.bits = bin << MANTISSA_SHIFT;
        search->usual_levels[group] = level.lux;
    }
}

/* Takes each group's highest level among the chart's patches in this tile and those round it. So the edge of a group's
 * texels lies well clear of its light, and finishing finds the texels that it borrows from. */
static void find_levels_around(const struct reach_search *search, const uint32_t *tiles, size_t tile_count,
                               uint32_t chart, float *levels)
{
    const struct light_patches *patches = &search->patches;
    for (size_t group = 0; group < search->group_count; group++)
        levels[group] = 0;
    for (size_t i = 0; i < tile_count; i++)
        for (size_t patch = patches->tile_starts[tiles[i]]; patch < patches->tile_starts[tiles[i] + 1]; patch++)
            for (size_t group = 0; patches->items[patch].chart == chart && group < search->group_count; group++)
                levels[group] = greater(levels[group], search->levels[patch * search->group_count + group]);
}

static bool is_faint(const struct reach_search *search, size_t group, float level)
{
    return !search->is_distant[group] && level <= negligible_share * search->usual_levels[group];
}

/* Returns the level under which a faint group is left out. The faintest go first. */
static float least_kept_level(const struct reach_search *search, const float *levels)
{
    float faint[MAX_GROUPS], allowance = 0;
    size_t count = 0;
    for (size_t group = 0; group < search->group_count; group++) {
        allowance += search->is_distant[group] ? 0 : negligible_share * levels[group];
        if (levels[group] > 0 && is_faint(search, group, levels[group]))
            faint[count++] = levels[group];
    }
    qsort(faint, count, sizeof *faint, compare_floats);
    for (size_t i = 0; i < count; i++)
        if ((allowance -= faint[i]) < 0)
            return faint[i];
    return INFINITY;
}

/* Gives each group its claim on the samples, or 0 if it is left out. Noise is visible in proportion to the square root
 * of the light, so faint light needs few. */
static void weigh_groups(const struct reach_search *search, const float *levels, float *weights)
{
    float total = 0, least = least_kept_level(search, levels);
    for (size_t group = 0; group < search->group_count; group++)
        total += levels[group];
    for (size_t group = 0; group < search->group_count; group++) {
        float level = levels[group];
        float alone = search->is_distant[group] ? 1
                      : is_faint(search, group, level) && level < least
                          ? 0
                          : clamped(2 * sqrtf(level / search->usual_levels[group]), 1e-6f, 1);
        weights[group] = alone + (alone > 0 && total > 0 ? dominance_weight * level / total : 0);
    }
}

/* Returns the factor that turns weights into shares of the job's samples. What would take a group over 1 goes to the
 * others. */
static float share_per_weight(const float *weights, size_t count)
{
    float factor = 0;
    for (int round = 0; round <= (int)shared_budget; round++) {
        float budget = shared_budget, open = 0;
        for (size_t i = 0; i < count; i++)
            if (weights[i] * factor >= 1)
                budget--;
            else
                open += weights[i];
        factor = open > 0 ? greater(budget / open, factor) : factor;
    }
    return factor;
}

static void plan_tiles(void *context, size_t first, size_t end)
{
    const struct reach_search *search = context;
    const struct light_patches *patches = &search->patches;
    for (size_t index = first; index < end; index++) {
        struct texel_box box = tile_box(&patches->layout->tiles[index]);
        box = (struct texel_box){box.left ? box.left - 1 : 0, box.top ? box.top - 1 : 0, box.right + 1, box.bottom + 1};
        size_t tile_count;
        uint32_t *tiles = layout_tiles_in(patches->layout, patches->layout->tiles[index].page, box, &tile_count);
        for (size_t patch = patches->tile_starts[index]; patch < patches->tile_starts[index + 1]; patch++) {
            float levels[MAX_GROUPS], weights[MAX_GROUPS];
            find_levels_around(search, tiles, tile_count, patches->items[patch].chart, levels);
            weigh_groups(search, levels, weights);
            float factor = share_per_weight(weights, search->group_count);
            for (size_t group = 0; group < search->group_count; group++)
                search->plans[patch * search->group_count + group] =
                    weights[group] > 0 ? 1 + lroundf(clamped(-log2f(weights[group] * factor), 0, MOST_HALVINGS)) : 0;
        }
        free(tiles);
    }
}

void group_reach_take_survey(struct group_reach *group, const struct layout *whole, const struct survey *survey,
                             uint32_t probe_count)
{
    group->survey.validities =
        layout_gather_rows(&group->layout, whole, survey->validities, sizeof *survey->validities);
    group->survey.valid_probes = duplicate(survey->valid_probes, probe_count, 1);
}

static void list_texels(void *context, size_t first, size_t end)
{
    const struct reach_search *search = context;
    const struct layout *whole = search->patches.layout;
    for (size_t index = first; index < end; index++) {
        struct group_reach *group = &search->reach.groups[index];
        uint8_t *plans = allocate(whole->texel_count, 1);
        for (size_t texel = 0; texel < whole->texel_count; texel++)
            plans[texel] = search->plans[search->patches.of_texels[texel] * search->group_count + index];
        group->layout = layout_subset(whole, plans);
        group->halvings = allocate(group->layout.texel_count, 1);
        for (size_t texel = 0, count = 0; texel < whole->texel_count; texel++)
            if (plans[texel])
                group->halvings[count++] = plans[texel] - 1;
        free(plans);
        group_reach_take_survey(group, whole, search->survey, search->imported->scene->probe_count);
    }
}

static void find_distant_groups(struct reach_search *search)
{
    const struct scene *scene = search->imported->scene;
    const struct light_sources *sources = search->imported->sources;
    for (size_t group = 0; group < search->group_count; group++)
        search->is_distant[group] = largest(sources->skies[group].sky.radiance) > 0;
    for (uint32_t i = 0; i < scene->light_count; i++)
        search->is_distant[sources->light_groups[i]] |= scene->lights[i].type == LIGHT_SUN;
}

struct reach reach_find(const struct imported_scene *imported, const struct occluders *occluders,
                        const struct layout *layout, const struct survey *survey, uint64_t *rays)
{
    size_t count = imported->sources->group_count;
    struct reach_search search = {imported, survey, .group_count = count,
                                  .reach = {allocate(count, sizeof(struct group_reach)), count}};
    light_patches_create(&search.patches, occluders, layout, survey->validities);
    *rays += search.patches.rays;
    search.levels = patch_light_estimate(&search.patches, imported, rays);
    search.plans = allocate(search.patches.count, count);
    find_distant_groups(&search);
    parallel_for(count, 1, find_usual_levels, &search);
    parallel_for(layout->tile_count, 16, plan_tiles, &search);
    parallel_for(count, 1, list_texels, &search);
    free(search.plans);
    free(search.levels);
    light_patches_free(&search.patches);
    return search.reach;
}

void reach_free(struct reach *reach)
{
    for (size_t i = 0; i < reach->count; i++) {
        layout_subset_free(&reach->groups[i].layout);
        survey_free(&reach->groups[i].survey);
        free(reach->groups[i].halvings);
    }
    free(reach->groups);
    *reach = (struct reach){0};
}
