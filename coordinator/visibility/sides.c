#include "coordinator/visibility/sides.h"

#include <string.h>

#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/import/gltf/matrix.h"
#include "coordinator/visibility/patch_tests.h"

/* A material's free-standing sheets are foliage if there are this many, each a cut-out or no larger than LEAF_AREA. */
enum { MIN_LEAVES = 16 };
#define LEAF_AREA 1.0f /* square metres */

/* What was found for one patch. */
struct patch_decision {
    uint32_t source, patch;
    uint8_t lit;         /* an enum lit_sides */
    uint8_t lit_as_leaf; /* what it becomes in foliage: one side; LIT_BOTH for a patch that can be no leaf */
    bool is_outer_shell;
};

struct side_search {
    const struct model *model;
    const struct scene *scene;
    struct open_space space;
    vec3 daylight; /* the unit direction that most light comes from */
    struct buckets instances;
    struct double_sided_primitive *sources;
    struct patch_decision *decisions; /* by source, and then by patch */
    size_t source_count, decision_count;
    double back_area; /* of the backs that get texels, other than in foliage or outside an interior */
};

/* A posed node has primitives of its own in the model, but shares the document's. Each instance is listed under the
 * model's first copy of its primitive. */
static struct buckets list_instances(const struct model *model)
{
    uint32_t mesh_count = 0;
    for (size_t i = 0; i < model->primitive_count; i++)
        mesh_count = model->primitives[i].mesh >= mesh_count ? model->primitives[i].mesh + 1 : mesh_count;
    uint32_t *first_of_mesh = allocate(mesh_count, sizeof *first_of_mesh);
    for (size_t i = model->primitive_count; i-- > 0;)
        first_of_mesh[model->primitives[i].mesh] = i;
    uint32_t *keys = allocate(model->instance_count, sizeof *keys);
    for (uint32_t i = 0, first_copy = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        const struct primitive *primitive = &model->primitives[instance->primitive];
        if (!i || instance->node != instance[-1].node)
            first_copy = first_of_mesh[primitive->mesh];
        while (model->primitives[first_copy].index != primitive->index)
            first_copy++;
        keys[i] = instance->lightmapped && primitive->double_sided ? first_copy : NONE;
    }
    struct buckets instances = buckets_sort(keys, model->instance_count, model->primitive_count);
    free(keys);
    free(first_of_mesh);
    return instances;
}

static double volume_scale(const struct instance *instance)
{
    struct matrix matrix;
    memcpy(matrix.rows, instance->matrix, sizeof matrix.rows);
    return fabs(matrix_determinant(&matrix));
}

/* Areas are measured at the largest instance. */
static void find_patches(void *context, size_t first, size_t end)
{
    const struct side_search *search = context;
    for (struct double_sided_primitive *source = search->sources + first; first < end; first++, source++) {
        const struct instance *largest = &search->model->instances[source->instances[0]];
        for (uint32_t i = 1; i < source->instance_count; i++)
            if (volume_scale(&search->model->instances[source->instances[i]]) > volume_scale(largest))
                largest = &search->model->instances[source->instances[i]];
        source->patches =
            patches_find(source->primitive, search->scene, search->scene->triangles + largest->first_triangle);
    }
}

static void list_sources(struct side_search *search)
{
    const struct model *model = search->model;
    search->instances = list_instances(model);
    const uint32_t *starts = search->instances.starts;
    for (size_t i = 0; i < model->primitive_count; i++)
        if (starts[i + 1] > starts[i])
            APPEND(search->sources, search->source_count,
                   (struct double_sided_primitive){model, &model->primitives[i], search->instances.items + starts[i],
                                                   .instance_count = starts[i + 1] - starts[i]});
    parallel_for(search->source_count, 1, find_patches, search);
    for (uint32_t i = 0; i < search->source_count; i++)
        for (uint32_t patch = 0; patch < search->sources[i].patches.count; patch++)
            APPEND(search->decisions, search->decision_count,
                   (struct patch_decision){i, patch, LIT_FRONT, LIT_BOTH, false});
}

/* Suns count by their direction, and the sky as if it were overhead. */
static vec3 daylight_direction(const struct scene *scene)
{
    vec3 sum = {0};
    float from_suns = 0;
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->type == LIGHT_SUN) {
            sum = plus_scaled(sum, light->direction, -brightness(light->intensity));
            from_suns += brightness(light->intensity);
        }
    sum.y += greater(scene_daylight(scene) - from_suns, 0);
    return largest(abs3(sum)) > 0 ? normalised(scaled(sum, 1 / largest(abs3(sum)))) : (vec3){0, 1, 0};
}

/* A leaf with flat normals takes the side that faces the daylight. The outside of a room that stands in empty space is
 * lit too, but is seldom looked at. */
static void decide_open_sheet(const struct side_search *search, struct patch_traits traits,
                              struct patch_decision *decision)
{
    const struct double_sided_primitive *source = &search->sources[decision->source];
    decision->lit = LIT_BOTH;
    bool turned_away = traits.normal_agreement > 0.9f && dot3(traits.face_normal, search->daylight) < -0.05f;
    if (traits.free_standing
        && (traits.clear_share >= 0.125f || source->patches.sheet_areas[decision->patch] <= LEAF_AREA))
        decision->lit_as_leaf = turned_away ? LIT_BACK : LIT_FRONT;
    else if (patch_is_outer_shell(&search->space, source, decision->patch))
        decision->is_outer_shell = true;
}

static void decide_patches(void *context, size_t first, size_t end)
{
    const struct side_search *search = context;
    for (struct patch_decision *decision = search->decisions + first; first < end; first++, decision++) {
        const struct double_sided_primitive *source = &search->sources[decision->source];
        if (!patch_side_is_seen(&search->space, source, decision->patch, true))
            continue;
        struct patch_traits traits = patch_traits_of(&search->space, source, decision->patch);
        if (traits.is_card)
            continue;
        if (traits.doubled)
            decision->lit = LIT_FRONT_CULLED;
        else if (patch_side_is_seen(&search->space, source, decision->patch, false))
            decide_open_sheet(search, traits, decision);
        else
            decision->lit = LIT_BACK;
    }
}

static uint32_t material_of_patch(const struct side_search *search, const struct patch_decision *decision)
{
    uint32_t surface = model_surface_of_instance(search->model, search->sources[decision->source].instances[0]);
    return search->scene->surfaces[surface].material;
}

/* Both sides of a leaf show the texels of one, so that foliage costs no more than its triangles. */
static void keep_one_side_of_foliage(struct side_search *search)
{
    uint64_t *leaves = allocate(search->scene->material_count, sizeof *leaves);
    struct patch_decision *end = search->decisions + search->decision_count;
    for (const struct patch_decision *decision = search->decisions; decision < end; decision++)
        if (decision->lit_as_leaf != LIT_BOTH)
            leaves[material_of_patch(search, decision)] += search->sources[decision->source].instance_count;
    for (struct patch_decision *decision = search->decisions; decision < end; decision++) {
        const struct double_sided_primitive *source = &search->sources[decision->source];
        if (decision->lit == LIT_BOTH && leaves[material_of_patch(search, decision)] >= MIN_LEAVES)
            decision->lit = decision->lit_as_leaf;
        if ((decision->lit == LIT_BOTH && !decision->is_outer_shell)
            || (decision->lit == LIT_BACK && decision->lit_as_leaf != LIT_BACK))
            search->back_area += (double)patches_area(&source->patches, decision->patch) * source->instance_count;
    }
    free(leaves);
}

static void add_runs(const struct double_sided_primitive *source, const struct patch_decision *decisions,
                     struct sides *sides)
{
    const struct primitive *primitive = source->primitive;
    const struct buckets *triangles = &source->patches.triangles;
    uint8_t *lit = allocate(primitive->triangle_count, sizeof *lit);
    for (uint32_t patch = 0; patch < source->patches.count; patch++)
        for (uint32_t i = triangles->starts[patch]; i < triangles->starts[patch + 1]; i++)
            lit[triangles->items[i]] = decisions[patch].lit;
    for (uint32_t first = 0, end = 0; first < primitive->triangle_count; first = end) {
        while (end < primitive->triangle_count && lit[end] == lit[first])
            end++;
        if (lit[first] != LIT_FRONT)
            APPEND(sides->runs, sides->run_count,
                   (struct side_run){primitive->mesh, primitive->index, first, end - first, lit[first]});
    }
    free(lit);
}

bool sides_find(const struct model *model, const struct scene *scene, struct sides *sides, struct error *error)
{
    struct side_search search = {model, scene, .daylight = daylight_direction(scene)};
    list_sources(&search);
    bool found = !search.source_count || open_space_create(&search.space, scene, error);
    if (found) {
        parallel_for(search.decision_count, 4, decide_patches, &search);
        keep_one_side_of_foliage(&search);
    }
    *sides = (struct sides){.back_share = search.back_area / model->area};
    for (size_t i = 0, first_decision = 0; i < search.source_count; i++) {
        add_runs(&search.sources[i], search.decisions + first_decision, sides);
        first_decision += search.sources[i].patches.count;
        patches_free(&search.sources[i].patches);
    }
    open_space_free(&search.space);
    buckets_free(&search.instances);
    free(search.sources);
    free(search.decisions);
    return found;
}
