#include "coordinator/atlas/atlas.h"

#include <assert.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/stage_clock.h"
#include "common/timeline.h"
#include "coordinator/atlas/hidden_parts.h"
#include "coordinator/atlas/plan.h"
#include "coordinator/atlas/vast_charts.h"

enum { PAGE_ALIGNMENT = 4, MAX_GUESSES = 14, MAX_UNPACKED = 2, MAX_WARNED = 20 };

static const double HIGHEST_CHOSEN_DENSITY = 256;
static const double MOST_MISJUDGED = 2; /* the density that is chosen, over the one that the charts were made for */
static const double USUAL_OCCUPANCY = 0.78;
static const double USUAL_EFFICIENCY = 0.97, USUAL_EXPONENT = 1.6; /* see struct density_search */
static const double WELL_PACKED = 0.9;   /* No other width would pack a page of this efficiency much better. */
static const double POORLY_PACKED = 0.6; /* A fresh pack is about a third smaller than pages of this efficiency. */
static const double FULL_ENOUGH = 0.98;  /* The search for a density stops at this fraction of the allowed pages. */
static const double CLOSE_AIM = 0.997;   /* One packing predicts the next one's pages to within about 0.2%. */

/* Returns the limit on the texels of charts and their padding. The rest of MAX_PAGE_TEXELS is left for the gaps
 * between them. */
static double max_texels(struct pack_options options)
{
    return 0.5 * min_double(MAX_PAGE_TEXELS, (double)MAX_PAGES * options.side * options.side);
}

static double page_area(const struct atlas_plan *plan)
{
    return (double)plan->options.side * plan->options.side;
}

/* Makes the plan, and returns how many pages its bitmaps' area adds up to. A plan that is far too large is left
 * unmade, and gets an estimate. */
static double pages_covered(struct atlas_plan *plan, bool *made)
{
    *made = plan_make(plan, max_texels(plan->options));
    double area = *made ? 0 : 2 * plan->texels;
    for (size_t i = 0; i < plan->bitmap_count; i++)
        area += plan->bitmaps[i].area;
    return area / page_area(plan);
}

/* Packs a plan that is made, and returns the pages that it takes. The last page of each set counts by its share. */
static double pages_used(struct atlas_plan *plan)
{
    double used = 0;
    for (size_t i = 0; i < plan->set_count; i++) {
        struct page_set *set = &plan->sets[i];
        TIMED(TIMED_PACK,
              set->packing = pack(plan->bitmaps + set->first_bitmap, set->bitmap_count, plan->options.side));
        struct page last = set->packing.pages[set->packing.page_count - 1];
        double width = plan->set_count > 1 ? last.width : plan->options.side;
        used += (double)set->packing.page_count - 1 + width * last.height / page_area(plan);
    }
    return used;
}

/* The search for a density. Packing runs on one thread and takes most of a trial's time, so a trial is packed only if
 * its bitmaps' area promises to fill the pages. */
struct density_search {
    double pages;
    double low, high;  /* the highest density known to fit, and the lowest known not to */
    double efficiency; /* the share of its pages that the bitmaps of the latest packing covered */
    double exponent;   /* the area grows about as the density to this power, which the padding keeps under 2 */
    double last_density, last_covered;
    bool has_packed; /* so that the efficiency is this scene's own */
    int unpacked;    /* trials so far that might have fitted, but were not packed */
};

static void note_trial(struct density_search *search, double density, double covered)
{
    if (search->last_covered > 0 && covered > 0 && fabs(log(density / search->last_density)) > 0.02)
        search->exponent =
            min_double(max_double(log(covered / search->last_covered) / log(density / search->last_density), 1), 2);
    search->last_density = density;
    search->last_covered = covered;
}

static bool is_worth_packing(struct density_search *search, double density, double covered)
{
    double fullness = covered / search->efficiency / search->pages;
    if (covered > search->pages)
        return false;
    return (fullness > FULL_ENOUGH && fullness <= 1) || density == HIGHEST_CHOSEN_DENSITY || search->low > 0
           || search->unpacked++ >= MAX_UNPACKED;
}

static double next_guess(const struct density_search *search, double density, double used)
{
    double aim = search->has_packed ? CLOSE_AIM : (1 + FULL_ENOUGH) / 2;
    double guess = density * pow(aim * search->pages / used, 1 / search->exponent);
    if (search->low == 0)
        return min_double(max_double(min_double(min_double(guess, 4 * density), CLOSE_AIM * search->high), density / 3),
                          HIGHEST_CHOSEN_DENSITY);
    if (isinf(search->high))
        return min_double(min_double(guess, 4 * density), HIGHEST_CHOSEN_DENSITY);
    double margin = (search->high - search->low) / 4;
    return min_double(max_double(guess, search->low + margin), search->high - margin);
}

static double pages_allowed(struct pack_options options, uint32_t page_count)
{
    return min_double(page_count, 0.9 * max_texels(options) / options.side / options.side);
}

static double likely_density(const struct atlas_plan *plan, uint32_t page_count)
{
    double texels =
        USUAL_OCCUPANCY * pages_allowed(plan->options, page_count) * plan->options.side * plan->options.side;
    return plan->density ? plan->density : min_double(sqrt(texels / meshes_area(plan->meshes)), HIGHEST_CHOSEN_DENSITY);
}

/* Tries a density, and replaces `best` with its plan if that fits. Returns the pages that it takes, or an estimate. */
static double try_density(struct density_search *search, struct atlas_plan plan, struct atlas_plan *best)
{
    bool made;
    double covered = pages_covered(&plan, &made);
    note_trial(search, plan.density, covered);
    bool packed = made && is_worth_packing(search, plan.density, covered);
    double used = packed ? pages_used(&plan) : covered / search->efficiency;
    if (packed && used > 0)
        search->efficiency = covered / used, search->has_packed = true;
    if (packed && used <= search->pages) {
        search->low = plan.density;
        plan_free(best);
        *best = plan;
        return used;
    }
    if (packed || !made || covered > search->pages)
        search->high = plan.density;
    plan_free(&plan);
    return used;
}

/* Replaces `best` with the densest plan found that fits in `page_count` pages, and tightens its last page. If the
 * padding alone overfills them at any density, it returns false and gives `best` half the first guess as its density.
 */
static bool fill_pages(struct atlas_plan *best, uint32_t page_count, double first)
{
    struct atlas_plan blank = *best;
    struct density_search search = {pages_allowed(blank.options, page_count), .high = INFINITY,
                                    .efficiency = USUAL_EFFICIENCY, .exponent = USUAL_EXPONENT};
    blank.density = first;
    bool is_full = false;
    best->density = first / 2;
    for (int guess = 0; guess < (search.low ? MAX_GUESSES : 4 * MAX_GUESSES) && blank.density > first / 64; guess++) {
        double used = try_density(&search, blank, best);
        is_full = search.low == blank.density && used > FULL_ENOUGH * search.pages;
        if (is_full || search.low == HIGHEST_CHOSEN_DENSITY || search.high < 1.01 * search.low)
            break;
        blank.density = next_guess(&search, blank.density, used);
    }
    for (size_t i = 0; i < best->set_count; i++) {
        struct page_set *set = &best->sets[i];
        if (is_full && search.efficiency > WELL_PACKED && best->set_count == 1)
            packing_align(&set->packing, PAGE_ALIGNMENT);
        else
            TIMED(TIMED_PACK, packing_tighten(&set->packing, best->bitmaps + set->first_bitmap, set->bitmap_count,
                                              best->options.side, PAGE_ALIGNMENT));
    }
    return search.low > 0;
}

static bool refuse_size(const struct atlas_plan *plan, const struct job *job, struct error *error)
{
    return fail(error,
                "%s: at %g texels a unit the lightmaps would have about %.3g texels, and the limit for pages of %u is "
                "%.3g; lower texels_per_unit, and check that the scene is in metres",
                job->path, plan->density, plan->texels, plan->options.side, max_texels(plan->options));
}

static bool choose_plan(struct atlas_plan *plan, const struct job *job, double likely, struct warnings *warnings,
                        struct error *error)
{
    bool chosen = plan->density == 0;
    if (!chosen || !fill_pages(plan, job->max_pages, likely)) {
        if (!plan_make(plan, max_texels(plan->options)))
            return refuse_size(plan, job, error);
        for (size_t i = 0; i < plan->set_count; i++)
            TIMED(TIMED_PACK,
                  plan->sets[i].packing = pack_tightly(plan->bitmaps + plan->sets[i].first_bitmap,
                                                       plan->sets[i].bitmap_count, plan->options.side, PAGE_ALIGNMENT));
    }
    plan_join_packings(plan);
    if (!pages_within_limits(plan->packing.pages, plan->packing.page_count))
        return refuse_size(plan, job, error);
    if (chosen && plan->packing.page_count > job->max_pages + (plan->set_count > 1 ? plan->set_count : 0))
        warn(warnings,
             "the scene has too many small parts for max_pages %u at any density, and takes %zu pages; raise "
             "max_pages or lightmap_size, or give small objects `lightmap: false`",
             job->max_pages, plan->packing.page_count);
    return true;
}

static void warn_of_uvs(const struct atlas_plan *plan, const struct model *model, struct warnings *warnings)
{
    assert(plan->mesh_plans);
    size_t count = 0;
    for (size_t i = 0; i < plan->meshes->count; i++) {
        const struct mesh_plan *mesh_plan = &plan->mesh_plans[i];
        if (mesh_plan->problem && plan->meshes->items[i].object_count && count++ < MAX_WARNED)
            warn(warnings, "object '%s': its lightmap UVs (TEXCOORD_1) %s, %s",
                 model->instances[plan->meshes->items[i].objects[0].first_instance].name, mesh_plan->problem,
                 mesh_plan->first_kept
                     ? "so new ones were made; repair or remove them, or put `uvs: generate` in a job file"
                     : "and are kept (`uvs: keep`), so its light may be wrong; unwrap it again");
    }
    if (count > MAX_WARNED)
        warn(warnings, "%zu more meshes have faulty lightmap UVs (TEXCOORD_1)", count - MAX_WARNED);
}

struct early_unwrap {
    struct welded_meshes *meshes;
    double density;
};

/* Unwraps the meshes that have no UVs to keep at any density. */
static void *unwrap_early(void *context)
{
    const struct early_unwrap *unwrap = context;
    const struct welded_meshes *meshes = unwrap->meshes;
    struct welded_mesh **chosen = allocate(meshes->count, sizeof(struct welded_mesh *));
    double start = clock_seconds();
    size_t count = 0;
    for (struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++)
        if (!mesh->authored.chart_set.triangles || (mesh->authored.problem && mesh->uvs == UVS_AUTO))
            chosen[count++] = mesh;
    TIMED(TIMED_CHARTS, meshes_unwrap(chosen, count, unwrap->density));
    free(chosen);
    TIMELINE_NOTE(EVENT_DONE, LANE_CHARTS, clock_seconds() - start);
    return NULL;
}

/* The meshes are unwrapped while the occluders are built. Hidden faces come before thin walls, whose costliest tests
 * would be on those faces. */
static bool study_scene(struct welded_meshes *meshes, const struct model *model, const struct occluder_source *source,
                        const struct job *job, double density, struct error *error)
{
    struct early_unwrap unwrap = {meshes, density};
    TIMELINE_NOTE(EVENT_FORK, LANE_CHARTS);
    struct async_task unwrapping = async_start(unwrap_early, &unwrap);
    const struct occluders *occluders = source->get_occluders(source->context, error);
    timeline_await(LANE_CHARTS, &unwrapping);
    if (!occluders)
        return false;
    bool *hidden;
    TIMED(TIMED_HIDDEN, hidden = meshes_find_hidden_triangles(meshes, model, occluders, source->helpers, density,
                                                              !job->texels_per_unit));
    TIMED(TIMED_WALLS, meshes_find_wall_crossings(meshes, model, occluders, source->helpers, density, hidden));
    TIMED(TIMED_HIDDEN, meshes_mark_hidden_charts(meshes, model, hidden, density));
    free(hidden);
    if (job->texels_per_unit)
        return true;
    TIMED(TIMED_CHARTS, meshes_find_vast_charts(meshes, model, occluders->scene));
    TIMED(TIMED_HIDDEN, meshes_find_hidden_parts(meshes, model, occluders, density));
    return true;
}

static struct pack_options pack_options_of(const struct job *job)
{
    return (struct pack_options){job->lightmap_size / PAGE_ALIGNMENT * PAGE_ALIGNMENT, job->padding,
                                 !job->texels_per_unit};
}

/* Makes the charts for the density `*likely`, or for a first guess that it gives there if that is 0. Then plans the
 * atlas. The meshes and the plan must be freed either way. */
static bool plan_atlas(const struct model *model, const struct occluder_source *source, const struct job *job,
                       double *likely, struct welded_meshes *meshes, struct atlas_plan *plan, struct warnings *warnings,
                       struct error *error)
{
    TIMED(TIMED_CHARTS, *meshes = meshes_find(model));
    *plan = (struct atlas_plan){meshes, pack_options_of(job), .density = job->texels_per_unit};
    if (2 * plan->options.padding > plan->options.side)
        return fail(error, "%s: padding %u leaves no room on pages of %u texels; lower it, or raise lightmap_size",
                    job->path, plan->options.padding, plan->options.side);
    *likely = *likely ? *likely : likely_density(plan, job->max_pages);
    if (job->texels_per_unit
        && !((plan->texels = meshes_area(meshes) * *likely * *likely) <= max_texels(plan->options)))
        return refuse_size(plan, job, error);
    if (source && !study_scene(meshes, model, source, job, *likely, error))
        return false;
    meshes_sort_by_page_set(meshes);
    return choose_plan(plan, job, *likely, warnings, error);
}

static void assemble(const struct atlas_plan *plan, const struct model *model, struct atlas *atlas,
                     struct warnings *warnings)
{
    warn_of_uvs(plan, model, warnings);
    TIMED(TIMED_LAYOUT, plan_assemble_atlas(plan, atlas));
    atlas->texels_per_unit = plan->density;
    atlas->has_vast_charts = plan->meshes->details;
}

static bool plan_onto(struct atlas_plan *plan, const struct used_pages *used, const struct job *job,
                      struct warnings *warnings, struct error *error)
{
    if (!plan_make(plan, max_texels(plan->options)))
        return refuse_size(plan, job, error);
    double efficiency;
    TIMED(TIMED_PACK, efficiency = plan_pack_onto(plan, used, PAGE_ALIGNMENT));
    if (efficiency < POORLY_PACKED)
        warn(warnings, "the charts fill %.0f%% of the pages; a bake without --update packs them afresh",
             100 * efficiency);
    else if (!job->texels_per_unit && plan->packing.page_count > job->max_pages
             && plan->packing.page_count > used->layout->page_count)
        warn(warnings, "the update takes %zu pages, which is over max_pages; a bake without --update packs them afresh",
             plan->packing.page_count);
    return pages_within_limits(plan->packing.pages, plan->packing.page_count) || refuse_size(plan, job, error);
}

bool atlas_build_onto(const struct used_pages *used, const struct model *model, const struct occluder_source *source,
                      const struct job *job, struct atlas *atlas, struct warnings *warnings, struct error *error)
{
    *atlas = (struct atlas){0};
    struct welded_meshes meshes;
    TIMED(TIMED_CHARTS, meshes = meshes_find(model));
    struct atlas_plan plan = {&meshes, pack_options_of(job), .density = used->texels_per_unit};
    bool done = !meshes.count || study_scene(&meshes, model, source, job, plan.density, error);
    meshes_sort_by_page_set(&meshes);
    done = done && plan_onto(&plan, used, job, warnings, error);
    if (done)
        assemble(&plan, model, atlas, warnings);
    plan_free(&plan);
    meshes_free(&meshes);
    return done;
}

/* What counts as a thin wall or a crease depends on the density. So if a vast surface has made the first guess far too
 * low, the charts are made again. */
bool atlas_build(const struct model *model, const struct occluder_source *source, const struct job *job,
                 struct atlas *atlas, struct warnings *warnings, struct error *error)
{
    *atlas = (struct atlas){0};
    struct welded_meshes meshes;
    struct atlas_plan plan;
    double likely = 0;
    bool done = plan_atlas(model, source, job, &likely, &meshes, &plan, warnings, error);
    if (done && plan.density > MOST_MISJUDGED * likely) {
        likely = plan.density;
        plan_free(&plan);
        meshes_free(&meshes);
        done = plan_atlas(model, source, job, &likely, &meshes, &plan, warnings, error);
    }
    if (done)
        assemble(&plan, model, atlas, warnings);
    plan_free(&plan);
    meshes_free(&meshes);
    memory_trim();
    return done;
}

bool pages_within_limits(const struct page *pages, size_t count)
{
    double texels = 0;
    for (size_t i = 0; i < count; i++) {
        if (pages[i].width - 1 >= MAX_PAGE_SIDE || pages[i].height - 1 >= MAX_PAGE_SIDE)
            return false;
        texels += (double)pages[i].width * pages[i].height;
    }
    return count <= MAX_PAGES && texels <= MAX_PAGE_TEXELS;
}

void atlas_free(struct atlas *atlas)
{
    free(atlas->pages);
    free(atlas->triangles);
    free(atlas->unwraps);
    free(atlas->placements);
    *atlas = (struct atlas){0};
}
