#include "coordinator/atlas/plan.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "common/stage_clock.h"

static const double RECHECK_RATIO = 1.25; /* One check of authored UVs serves objects up to this many times as large. */

/* Authored UVs only work better on larger objects, so the checks stop at the first object that needs no
 * enlargement. */
static void check_objects(const struct atlas_plan *plan, const struct welded_mesh *mesh, struct mesh_plan *mesh_plan)
{
    struct uv_check check = {.enlargement = INFINITY};
    double checked_density = -1, floor = 0;
    for (size_t i = 0; i < mesh->object_count; i++) {
        double density = mesh_plan->densities[i];
        if (check.enlargement > 1 && density > RECHECK_RATIO * checked_density)
            check = mesh_check_uvs(mesh, checked_density = density, plan->options.side - plan->options.padding);
        if (i == 0)
            mesh_plan->problem = check.problem;
        if (check.problem && mesh->uvs == UVS_AUTO && mesh_plan->first_kept == i)
            mesh_plan->first_kept++;
        else
            mesh_plan->densities[i] = floor = max_double(density * check.enlargement, floor);
    }
}

static void choose_uvs(void *context, size_t first, size_t end)
{
    const struct atlas_plan *plan = context;
    for (size_t i = first; i < end; i++) {
        const struct welded_mesh *mesh = &plan->meshes->items[i];
        struct mesh_plan *mesh_plan = &plan->mesh_plans[i];
        mesh_plan->densities = allocate(mesh->object_count, sizeof *mesh_plan->densities);
        for (size_t k = 0; k < mesh->object_count; k++)
            mesh_plan->densities[k] = plan->density * mesh->objects[k].scale;
        if (mesh->authored.chart_set.triangles) {
            check_objects(plan, mesh, mesh_plan);
        } else {
            mesh_plan->first_kept = mesh->object_count;
            mesh_plan->problem = mesh->authored.problem;
        }
    }
}

static void unwrap_missing(const struct atlas_plan *plan)
{
    struct welded_mesh **missing = allocate(plan->meshes->count, sizeof(struct welded_mesh *));
    size_t count = 0;
    for (size_t i = 0; i < plan->meshes->count; i++)
        if (plan->mesh_plans[i].first_kept && !plan->meshes->items[i].generated.triangles)
            missing[count++] = &plan->meshes->items[i];
    meshes_unwrap(missing, count, plan->density);
    free(missing);
}

static double estimate_texels(const struct atlas_plan *plan)
{
    double texels = 0;
    for (size_t i = 0; i < plan->meshes->count; i++) {
        const struct welded_mesh *mesh = &plan->meshes->items[i];
        const struct mesh_plan *mesh_plan = &plan->mesh_plans[i];
        struct texel_estimate generated = texel_estimate_of(mesh, false, plan->options.padding);
        struct texel_estimate kept = texel_estimate_of(mesh, true, plan->options.padding);
        for (size_t k = 0; k < mesh->object_count; k++)
            texels += texel_estimate_at(k < mesh_plan->first_kept ? generated : kept, mesh_plan->densities[k]);
    }
    return texels;
}

static void make_variants(void *context, size_t first, size_t end)
{
    const struct atlas_plan *plan = context;
    for (size_t i = first; i < end; i++) {
        const struct welded_mesh *mesh = &plan->meshes->items[i];
        struct mesh_plan *mesh_plan = &plan->mesh_plans[i];
        for (size_t done = 0; done < mesh->object_count;) {
            bool kept = done >= mesh_plan->first_kept;
            size_t count = (kept ? mesh->object_count : mesh_plan->first_kept) - done;
            struct uv_variant variant =
                uv_variant_create(mesh, kept, mesh->objects + done, mesh_plan->densities + done, count, plan->options);
            assert(variant.object_count >= 1 && variant.object_count <= count);
            APPEND(mesh_plan->variants, mesh_plan->variant_count, variant);
            done += variant.object_count;
        }
    }
}

static void collect_bitmaps(struct atlas_plan *plan, const struct mesh_plan *mesh_plan, uint32_t page_set)
{
    if (!plan->set_count || plan->sets[plan->set_count - 1].number != page_set)
        APPEND(plan->sets, plan->set_count, (struct page_set){page_set, .first_bitmap = plan->bitmap_count});
    for (size_t i = 0; i < mesh_plan->variant_count; i++)
        for (size_t k = 0; k < mesh_plan->variants[i].bitmap_count; k++)
            APPEND(plan->bitmaps, plan->bitmap_count, mesh_plan->variants[i].bitmaps[k]);
    plan->sets[plan->set_count - 1].bitmap_count = plan->bitmap_count - plan->sets[plan->set_count - 1].first_bitmap;
}

void plan_join_packings(struct atlas_plan *plan)
{
    struct packing *all = &plan->packing;
    *all = (struct packing){.positions = allocate(plan->bitmap_count, sizeof *all->positions)};
    for (size_t i = 0; i < plan->set_count; i++) {
        const struct page_set *set = &plan->sets[i];
        for (size_t k = 0; k < set->bitmap_count; k++) {
            all->positions[set->first_bitmap + k] = set->packing.positions[k];
            all->positions[set->first_bitmap + k].page += all->page_count;
        }
        for (size_t k = 0; k < set->packing.page_count; k++)
            APPEND(all->pages, all->page_count, set->packing.pages[k]);
    }
}

bool plan_make(struct atlas_plan *plan, double max_texels)
{
    assert(!plan->mesh_plans && !plan->bitmaps);
    plan->texels = meshes_area(plan->meshes) * plan->density * plan->density;
    if (!(plan->texels <= max_texels) && !plan->meshes->details)
        return false;
    plan->mesh_plans = allocate(plan->meshes->count, sizeof *plan->mesh_plans);
    TIMED(TIMED_CHARTS, parallel_for(plan->meshes->count, 1, choose_uvs, plan));
    TIMED(TIMED_CHARTS, unwrap_missing(plan));
    plan->texels = estimate_texels(plan);
    if (!(plan->texels <= max_texels))
        return false;
    TIMED(TIMED_PACK, parallel_for(plan->meshes->count, 1, make_variants, plan));
    for (size_t i = 0; i < plan->meshes->count; i++)
        collect_bitmaps(plan, &plan->mesh_plans[i], plan->meshes->items[i].page_set);
    return true;
}

static void free_mesh_plans(void *mesh_plans, size_t first, size_t end)
{
    for (struct mesh_plan *mesh_plan = (struct mesh_plan *)mesh_plans + first; first < end; first++, mesh_plan++) {
        for (size_t k = 0; k < mesh_plan->variant_count; k++)
            uv_variant_free(&mesh_plan->variants[k]);
        free(mesh_plan->variants);
        free(mesh_plan->densities);
    }
}

void plan_free(struct atlas_plan *plan)
{
    if (plan->mesh_plans)
        parallel_for(plan->meshes->count, 16, free_mesh_plans, plan->mesh_plans);
    free(plan->mesh_plans);
    free(plan->bitmaps);
    for (size_t i = 0; i < plan->set_count; i++)
        packing_free(&plan->sets[i].packing);
    free(plan->sets);
    packing_free(&plan->packing);
    *plan = (struct atlas_plan){0};
}
