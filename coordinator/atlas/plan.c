#include "coordinator/atlas/plan.h"

#include "common/memory.h"
#include "common/parallel.h"

static const double SAME_VERDICT = 1.25; /* for objects up to this many times as large as one that was judged */

/* Larger objects only suit authored UVs better, so judging stops at the first that needs no widening. */
static void judge_objects(const struct plan *plan, const struct shape *shape, struct treatment *treatment)
{
    struct verdict verdict = {.widening = INFINITY};
    double judged = -1, floor = 0;
    for (size_t i = 0; i < shape->object_count; i++) {
        double density = treatment->densities[i];
        if (verdict.widening > 1 && density > SAME_VERDICT * judged)
            verdict = shape_judge_uvs(shape, judged = density, plan->paper.side - plan->paper.padding);
        if (i == 0)
            treatment->flaw = verdict.flaw;
        if (verdict.flaw && shape->uvs == UVS_AUTO && treatment->first_kept == i)
            treatment->first_kept++;
        else
            treatment->densities[i] = floor = most(density * verdict.widening, floor);
    }
}

static void choose_uvs(void *context, size_t first, size_t end)
{
    const struct plan *plan = context;
    for (size_t i = first; i < end; i++) {
        const struct shape *shape = &plan->shapes->items[i];
        struct treatment *treatment = &plan->treatments[i];
        treatment->densities = allocate(shape->object_count, sizeof *treatment->densities);
        for (size_t k = 0; k < shape->object_count; k++)
            treatment->densities[k] = plan->density * shape->objects[k].scale;
        if (shape->authored.charting.triangles) {
            judge_objects(plan, shape, treatment);
        } else {
            treatment->first_kept = shape->object_count;
            treatment->flaw = shape->authored.flaw;
        }
    }
}

static void unwrap_missing(const struct plan *plan)
{
    struct shape **missing = allocate(plan->shapes->count, sizeof(struct shape *));
    size_t count = 0;
    for (size_t i = 0; i < plan->shapes->count; i++)
        if (plan->treatments[i].first_kept && !plan->shapes->items[i].generated.triangles)
            missing[count++] = &plan->shapes->items[i];
    shapes_unwrap(missing, count, plan->density);
    free(missing);
}

static double estimate_texels(const struct plan *plan)
{
    double texels = 0;
    for (size_t i = 0; i < plan->shapes->count; i++) {
        const struct shape *shape = &plan->shapes->items[i];
        const struct treatment *treatment = &plan->treatments[i];
        struct bulk generated = bulk_of(shape, false, plan->paper.padding);
        struct bulk kept = bulk_of(shape, true, plan->paper.padding);
        for (size_t k = 0; k < shape->object_count; k++)
            texels += bulk_at(k < treatment->first_kept ? generated : kept, treatment->densities[k]);
    }
    return texels;
}

static void make_editions(void *context, size_t first, size_t end)
{
    const struct plan *plan = context;
    for (size_t i = first; i < end; i++) {
        const struct shape *shape = &plan->shapes->items[i];
        struct treatment *treatment = &plan->treatments[i];
        for (size_t done = 0; done < shape->object_count;) {
            bool kept = done >= treatment->first_kept;
            size_t count = (kept ? shape->object_count : treatment->first_kept) - done;
            struct edition edition =
                edition_create(shape, kept, shape->objects + done, treatment->densities + done, count, plan->paper);
            APPEND(treatment->editions, treatment->edition_count, edition);
            done += edition.object_count;
        }
    }
}

static void collect_stencils(struct plan *plan, const struct treatment *treatment)
{
    for (size_t i = 0; i < treatment->edition_count; i++)
        for (size_t k = 0; k < treatment->editions[i].stencil_count; k++)
            APPEND(plan->stencils, plan->stencil_count, treatment->editions[i].stencils[k]);
}

bool plan_make(struct plan *plan, double most_texels)
{
    plan->texels = shapes_area(plan->shapes) * plan->density * plan->density;
    if (!(plan->texels <= most_texels))
        return false;
    plan->treatments = allocate(plan->shapes->count, sizeof *plan->treatments);
    parallel_for(plan->shapes->count, 1, choose_uvs, plan);
    unwrap_missing(plan);
    plan->texels = estimate_texels(plan);
    if (!(plan->texels <= most_texels))
        return false;
    parallel_for(plan->shapes->count, 1, make_editions, plan);
    for (size_t i = 0; i < plan->shapes->count; i++)
        collect_stencils(plan, &plan->treatments[i]);
    return true;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; plan->treatments && i < plan->shapes->count; i++) {
        struct treatment *treatment = &plan->treatments[i];
        for (size_t k = 0; k < treatment->edition_count; k++)
            edition_free(&treatment->editions[k]);
        free(treatment->editions);
        free(treatment->densities);
    }
    free(plan->treatments);
    free(plan->stencils);
    packing_free(&plan->packing);
    *plan = (struct plan){0};
}
