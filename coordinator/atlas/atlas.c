#include "coordinator/atlas/atlas.h"

#include "common/memory.h"
#include "coordinator/atlas/plan.h"

enum { PAGE_GRAIN = 4, MOST_GUESSES = 12, MOST_WARNED = 20 };

static const double HIGHEST_CHOSEN_DENSITY = 256;
static const double USUAL_OCCUPANCY = 0.78;
static const double FULL_ENOUGH = 0.98; /* of the pages allowed */

/* For the charts with their padding; the rest of MAX_PAGE_TEXELS is for the room between them. */
static double most_texels(struct paper paper)
{
    return 0.5 * least(MAX_PAGE_TEXELS, (double)MAX_PAGES * paper.side * paper.side);
}

/* Makes and packs the plan. For one that is far too large, only guesses. */
static double pages_used(struct plan *plan)
{
    if (!plan_make(plan, most_texels(plan->paper)))
        return 2 * plan->texels / ((double)plan->paper.side * plan->paper.side);
    plan->packing = pack(plan->stencils, plan->stencil_count, plan->paper.side);
    size_t count = plan->packing.page_count;
    return count ? count - 1 + (double)plan->packing.pages[count - 1].height / plan->paper.side : 0;
}

/* The highest density known to fit, and the lowest known not to. */
struct bracket {
    double low, high;
};

static double next_guess(struct bracket bracket, double density, double fullness)
{
    double aim = (1 + FULL_ENOUGH) / 2, guess = density * pow(aim / fullness, 0.55);
    if (bracket.low == 0)
        return most(least(guess, 0.99 * density), density / 3);
    if (isinf(bracket.high))
        return least(guess, HIGHEST_CHOSEN_DENSITY);
    double margin = (bracket.high - bracket.low) / 4;
    return least(most(guess, bracket.low + margin), bracket.high - margin);
}

static double pages_allowed(struct paper paper, uint32_t page_count)
{
    return least(page_count, 0.9 * most_texels(paper) / paper.side / paper.side);
}

static double likely_density(const struct plan *plan, uint32_t page_count)
{
    double texels = USUAL_OCCUPANCY * pages_allowed(plan->paper, page_count) * plan->paper.side * plan->paper.side;
    return plan->density ? plan->density : least(sqrt(texels / shapes_area(plan->shapes)), HIGHEST_CHOSEN_DENSITY);
}

/* Replaces `best` with the densest plan found that fits in `page_count` pages. If there is none, because the padding
 * alone is too much for them, returns false and leaves it a modest density. */
static bool fill_pages(struct plan *best, uint32_t page_count)
{
    struct plan blank = *best;
    double pages = pages_allowed(blank.paper, page_count), first = likely_density(&blank, page_count);
    struct bracket bracket = {0, INFINITY};
    best->density = first / 2;
    blank.density = first;
    for (int guess = 0; guess < (bracket.low ? MOST_GUESSES : 4 * MOST_GUESSES) && blank.density > first / 64;
         guess++) {
        struct plan plan = blank;
        double used = pages_used(&plan);
        bool fits = used <= pages;
        *(fits ? &bracket.low : &bracket.high) = plan.density;
        plan_free(fits ? best : &plan);
        if (fits)
            *best = plan;
        if ((fits && used > FULL_ENOUGH * pages) || bracket.low == HIGHEST_CHOSEN_DENSITY
            || bracket.high < 1.01 * bracket.low)
            break;
        blank.density = next_guess(bracket, blank.density, used / pages);
    }
    return bracket.low > 0;
}

static bool refuse_size(const struct plan *plan, const struct job *job, struct error *error)
{
    return fail(error,
                "%s: at %g texels a unit the lightmaps would have about %.3g texels, and the limit for pages of %u is "
                "%.3g; lower texels_per_unit, and check that the scene is in metres",
                job->path, plan->density, plan->texels, plan->paper.side, most_texels(plan->paper));
}

static bool choose_plan(struct plan *plan, const struct job *job, struct warnings *warnings, struct error *error)
{
    bool chosen = plan->density == 0;
    if (chosen && fill_pages(plan, job->max_pages))
        packing_tighten(&plan->packing, plan->stencils, plan->stencil_count, plan->paper.side, PAGE_GRAIN);
    else if (plan_make(plan, most_texels(plan->paper)))
        plan->packing = pack_tightly(plan->stencils, plan->stencil_count, plan->paper.side, PAGE_GRAIN);
    else
        return refuse_size(plan, job, error);
    if (!pages_within_limits(plan->packing.pages, plan->packing.page_count))
        return refuse_size(plan, job, error);
    if (chosen && plan->packing.page_count > job->max_pages)
        warn(warnings,
             "the scene has too many small parts for max_pages %u at any density, and takes %zu pages; raise "
             "max_pages or lightmap_size, or give small objects `lightmap: false`",
             job->max_pages, plan->packing.page_count);
    return true;
}

static void warn_of_uvs(const struct plan *plan, const struct model *model, struct warnings *warnings)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->shapes->count; i++) {
        const struct treatment *treatment = &plan->treatments[i];
        if (treatment->flaw && count++ < MOST_WARNED)
            warn(warnings, "object '%s': its lightmap UVs (TEXCOORD_1) %s, %s",
                 model->instances[plan->shapes->items[i].objects[0].first_instance].name, treatment->flaw,
                 treatment->first_kept ? "so new ones were made; `uvs: generate` does that without a warning"
                                       : "and are kept because of `uvs: keep`; its light may be wrong");
    }
    if (count > MOST_WARNED)
        warn(warnings, "%zu more meshes have faulty lightmap UVs (TEXCOORD_1)", count - MOST_WARNED);
}

bool atlas_build(const struct model *model, const struct ground *ground, const struct job *job, struct atlas *atlas,
                 struct warnings *warnings, struct error *error)
{
    *atlas = (struct atlas){0};
    struct paper paper = {job->lightmap_size / PAGE_GRAIN * PAGE_GRAIN, job->padding};
    if (2 * paper.padding > paper.side)
        return fail(error, "%s: padding %u leaves no room on pages of %u texels; lower it, or raise lightmap_size",
                    job->path, paper.padding, paper.side);
    struct shapes shapes = shapes_find(model);
    struct plan plan = {.shapes = &shapes, .paper = paper, .density = job->texels_per_unit};
    if (ground)
        shapes_situate(&shapes, model, ground, likely_density(&plan, job->max_pages));
    bool done = choose_plan(&plan, job, warnings, error);
    if (done) {
        warn_of_uvs(&plan, model, warnings);
        plan_publish(&plan, atlas);
        atlas->texels_per_unit = plan.density;
    }
    plan_free(&plan);
    shapes_free(&shapes);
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
