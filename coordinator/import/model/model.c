#include "coordinator/import/model/model.h"

#include <assert.h>
#include <string.h>

#include "common/parallel.h"
#include "coordinator/import/model/backdrop.h"
#include "coordinator/import/model/links.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"
#include "coordinator/import/model/prototypes.h"
#include "coordinator/import/model/scene_size.h"

/* A mesh's primitives, kept so that all nodes with that mesh share them. */
struct mesh_record {
    bool read;
    size_t first, end; /* of its primitives in the model */
};

struct model_builder {
    struct hierarchy hierarchy;
    struct mesh_record *meshes;
    json_t *page_sets; /* the number of each name of a page */
    const struct job *job;
    struct model *model;
    bool finds_backdrops; /* If false, the model was given its backdrops. */
    struct warnings *warnings;
    struct error *error;
};

static struct mesh_record *mesh_of(const struct model_builder *builder, const struct node *node)
{
    bool has_one = node->in_scene && json_object_get(node->json, "mesh");
    return has_one ? &builder->meshes[gltf_size(node->json, "mesh")] : NULL;
}

/* Numbers the names of pages from 1, as they come. */
static uint32_t page_set_named(const struct model_builder *builder, const char *name)
{
    if (name && !json_object_get(builder->page_sets, name))
        json_object_set_new_nocheck(builder->page_sets, name,
                                    json_integer((json_int_t)json_object_size(builder->page_sets) + 1));
    return name ? (uint32_t)json_integer_value(json_object_get(builder->page_sets, name)) : 0;
}

static struct instance instance_at(const struct model_builder *builder, const struct node *node, uint32_t primitive)
{
    const struct primitive *own = &builder->model->primitives[primitive];
    struct object_rule rule = rule_of_primitive(builder->job, node, primitive_json(builder->hierarchy.document, own));
    struct instance instance = {.name = node->name,
                                .node = node - builder->hierarchy.nodes,
                                .primitive = primitive,
                                .mirrored = matrix_determinant(node_matrix(node)) < 0,
                                .prototype = NONE,
                                .lightmapped = node_is_baked(node) && rule.lightmap != CHOICE_OFF,
                                .casts = rule.cast == CHOICE_AUTO ? !node->passed_group : rule.cast == CHOICE_ON,
                                .group = node->group,
                                .passed_group = node->passed_group,
                                .priority = isnan(rule.priority) ? 0 : (int32_t)rule.priority,
                                .texel_scale = isnan(rule.texel_scale) ? 1 : (float)rule.texel_scale,
                                .uvs = rule.uvs == NONE ? builder->job->uvs : rule.uvs};
    instance.page_set = instance.lightmapped ? page_set_named(builder, rule.page) : 0;
    memcpy(instance.matrix, node_matrix(node)->rows, sizeof instance.matrix);
    if (own->half == HALF_BACK) {
        instance.casts = false;
        instance.uvs = UVS_GENERATE; /* The front half has the authored ones. */
    }
    instance.shadowless = instance.casts && rule.shadow == CHOICE_OFF;
    return instance;
}

static bool add_node(struct model_builder *builder, const struct node *node, struct mesh_record *mesh)
{
    struct model *model = builder->model;
    struct mesh_record posed = {0};
    mesh = node_is_posed(node) ? &posed : mesh;
    if (!mesh->read) {
        mesh->first = model->primitive_count;
        if (!primitives_read(&builder->hierarchy, node, model, builder->error))
            return false;
        mesh->end = model->primitive_count;
        mesh->read = true;
    }
    for (size_t primitive = mesh->first; primitive < mesh->end; primitive++)
        APPEND(model->instances, model->instance_count, instance_at(builder, node, primitive));
    return true;
}

static bool add_nodes(struct model_builder *builder, bool baked)
{
    for (size_t i = 0; i < builder->hierarchy.count; i++) {
        const struct node *node = &builder->hierarchy.nodes[i];
        struct mesh_record *mesh = mesh_of(builder, node);
        if (mesh && node_is_baked(node) == baked && !add_node(builder, node, mesh))
            return false;
    }
    return true;
}

/* Instances that are left out of the bake are added last. They count towards the scene's area, and are then
 * dropped. */
static bool add_instances(struct model_builder *builder, size_t *baked_instances, size_t *baked_primitives)
{
    if (!add_nodes(builder, true))
        return false;
    *baked_instances = builder->model->instance_count;
    *baked_primitives = builder->model->primitive_count;
    return add_nodes(builder, false);
}

static void measure_instances(void *context, size_t first, size_t end)
{
    const struct model *model = context;
    for (size_t i = first; i < end; i++) {
        struct instance *instance = &model->instances[i];
        const struct primitive *primitive = &model->primitives[instance->primitive];
        instance->extent = instance->prototype == NONE ? primitive_extent(primitive, instance->matrix)
                                                       : bounds_transformed(&primitive->bounds, instance->matrix);
    }
}

static bool is_within_range(const struct triangle_bounds *extent)
{
    for (int axis = 0; axis < 3; axis++)
        if (extent->low[axis] < -FARTHEST || extent->high[axis] > FARTHEST)
            return false;
    return isfinite(extent->area);
}

/* Sums the area of the whole scene, in which a surface with two halves counts once, and refuses an instance that is too
 * far from the origin. */
static bool check_extents(const struct model_builder *builder)
{
    struct model *model = builder->model;
    for (size_t i = 0; i < model->instance_count; i++) {
        if (!is_within_range(&model->instances[i].extent))
            return fail(builder->error, "%s: node '%s' reaches beyond %g units from the origin; mend its transform",
                        builder->hierarchy.document->path, model->instances[i].name, FARTHEST);
        model->area +=
            model->primitives[model->instances[i].primitive].half == HALF_BACK ? 0 : model->instances[i].extent.area;
    }
    return true;
}

/* Keeps those of the first `count` instances that are not backdrops, and finds the bounds of what is lightmapped. A
 * bake of probes alone uses the bounds of all that is kept. */
static bool keep_instances(const struct model_builder *builder, size_t count, struct triangle_bounds *bounds)
{
    struct model *model = builder->model;
    struct triangle_bounds both[2] = {triangle_bounds_empty(), triangle_bounds_empty()};
    assert(count <= model->instance_count);
    model->has_unmapped = count < model->instance_count;
    model->instance_count = 0;
    for (size_t i = 0, triangles = 0; i < count; i++) {
        struct instance instance = model->instances[i];
        if (instance_is_backdrop(builder->hierarchy.document, model, &instance))
            continue;
        model->has_unmapped |= !instance.lightmapped;
        instance.first_triangle = triangles;
        instance.triangle_count = instance.prototype == NONE ? model->primitives[instance.primitive].triangle_count : 0;
        triangles += instance.triangle_count;
        model->instances[model->instance_count++] = instance;
        triangle_bounds_join(&both[instance.lightmapped], &instance.extent);
    }
    bool wants_probes =
        builder->job->probes.point_count || builder->job->probes.spacing > 0 || builder->job->probes.automatic;
    *bounds = both[both[true].area > 0 || !wants_probes];
    return bounds->area > 0
           || fail(builder->error, "%s: there is nothing to bake: %s", builder->hierarchy.document->path,
                   model->area > 0 ? "the `objects` rules leave no triangles" : "its triangles have no area");
}

static bool place_geometry(struct model_builder *builder, struct triangle_bounds *bounds)
{
    struct model *model = builder->model;
    size_t instances, primitives;
    if (!scene_size_check(&builder->hierarchy, &model->triangle_count, builder->error)
        || !add_instances(builder, &instances, &primitives))
        return false;
    if (model->use != MODEL_VERBATIM)
        prototypes_assign(model);
    if (!scene_size_check_copies(builder->hierarchy.document, model, builder->error))
        return false;
    parallel_for(model->instance_count, 1 + model->instance_count / 4096, measure_instances, model);
    bool sound = check_extents(builder);
    if (sound && builder->finds_backdrops)
        backdrops_find(&builder->hierarchy, model, instances, builder->warnings);
    sound = sound && keep_instances(builder, instances, bounds);
    if (!sound)
        return false;
    while (model->primitive_count > primitives)
        primitive_free(&model->primitives[--model->primitive_count]);
    for (int axis = 0; axis < 3; axis++)
        model->origin[axis] = (bounds->low[axis] + bounds->high[axis]) / 2;
    return true;
}

/* Each probe is at the centre of a cell, so none lies on a floor or wall at the bounds. In a scene that is less than
 * half a cell high, the probes are half a cell above its lowest point. */
static bool place_probe_grid(const struct job *job, const struct triangle_bounds *bounds, struct model *model,
                             struct error *error)
{
    double spacing = job->probes.spacing, total = 1;
    if (!(spacing > 0))
        return true;
    struct probe_grid *grid = &model->probe_grid;
    for (int axis = 0; axis < 3; axis++) {
        double count = fmax(1, round((bounds->high[axis] - bounds->low[axis]) / spacing));
        if ((total *= count) > MAX_PROBES)
            return fail(error, "%s: probes.spacing: %g gives over %d probes, which is the limit; widen it", job->path,
                        spacing, MAX_PROBES);
        grid->counts[axis] = (uint32_t)count;
        grid->first[axis] = model->origin[axis] - spacing * (count - 1) / 2;
    }
    if (bounds->high[1] - bounds->low[1] < spacing / 2)
        grid->first[1] = bounds->low[1] + spacing / 2;
    grid->spacing = spacing;
    return true;
}

static void add_cameras(const struct hierarchy *hierarchy, struct model *model)
{
    for (const struct node *node = hierarchy->nodes; node < hierarchy->nodes + hierarchy->count; node++) {
        const json_t *camera = gltf_follow(hierarchy->document, "cameras", node->json, "camera");
        double fov = gltf_number(camera, "perspective/yfov", 0),
               aspect = gltf_number(camera, "perspective/aspectRatio", 0);
        vec3 forward = matrix_apply_to_direction(&node->world, (vec3){0, 0, -1});
        if (!node->in_scene || fov <= 0 || fov >= M_PI || dot3(forward, forward) == 0)
            continue;
        struct job_view view = {.fov = (float)fov,
                                .aspect = aspect >= 0.01 && aspect <= 100 ? (float)aspect : DEFAULT_ASPECT};
        for (int axis = 0; axis < 3; axis++) {
            view.position[axis] = node->world.rows[axis][3];
            view.target[axis] = view.position[axis] + component(forward, axis);
        }
        APPEND(model->cameras, model->camera_count, view);
    }
}

static bool link_instances(struct linker *linker, const struct job *job)
{
    const struct model *model = linker->model;
    for (struct instance *instance = model->instances; instance < model->instances + model->instance_count;
         instance++) {
        const json_t *primitive = primitive_json(linker->hierarchy->document, &model->primitives[instance->primitive]);
        struct object_rule rule = rule_of_primitive(job, &linker->hierarchy->nodes[instance->node], primitive);
        if (!links_resolve(linker, &rule.links, &instance->links))
            return false;
        if (instance->passed_group > MAX_PASSED_GROUP)
            return fail(linker->error, "%s: has over %d objects with levels of detail, which is the limit",
                        linker->hierarchy->document->path, MAX_PASSED_GROUP);
    }
    return true;
}

/* If `backdrops` is NULL, they are searched for. The model is zero, but for its `use`. */
static bool build(const struct document *document, const struct job *job, const struct backdrops *backdrops,
                  struct model *model, struct warnings *warnings, struct error *error)
{
    if (backdrops)
        model->backdrops = (struct backdrops){duplicate(backdrops->items, backdrops->count, sizeof(struct backdrop)),
                                              backdrops->count};
    struct model_builder builder = {.meshes = allocate(gltf_count(document, "meshes"), sizeof(struct mesh_record)),
                                    .page_sets = json_object(),
                                    .job = job,
                                    .model = model,
                                    .finds_backdrops = !backdrops,
                                    .warnings = warnings,
                                    .error = error};
    struct linker linker = {&builder.hierarchy, model, json_object(), warnings, error};
    struct triangle_bounds bounds;
    bool built = hierarchy_build(document, model, &builder.hierarchy, error)
                 && rules_apply(&builder.hierarchy, job, warnings, error) && place_geometry(&builder, &bounds)
                 && place_probe_grid(job, &bounds, model, error) && link_instances(&linker, job)
                 && lamps_place(&linker, job);
    if (built)
        add_cameras(&builder.hierarchy, model);
    else
        model_free(model);
    hierarchy_free(&builder.hierarchy);
    json_decref(linker.known);
    json_decref(builder.page_sets);
    free(builder.meshes);
    return built;
}

bool model_build(const struct document *document, const struct job *job, struct model *model, struct warnings *warnings,
                 struct error *error)
{
    *model = (struct model){0};
    return build(document, job, NULL, model, warnings, error);
}

bool model_build_verbatim(const struct document *document, const struct job *job, struct model *model,
                          struct warnings *warnings, struct error *error)
{
    *model = (struct model){.use = MODEL_VERBATIM};
    return build(document, job, NULL, model, warnings, error);
}

bool model_rebuild(const struct document *document, const struct job *job, struct backdrops backdrops,
                   struct model *model, struct warnings *warnings, struct error *error)
{
    *model = (struct model){0};
    return build(document, job, &backdrops, model, warnings, error);
}

void model_free(struct model *model)
{
    for (size_t i = 0; i < model->primitive_count; i++)
        primitive_free(&model->primitives[i]);
    for (size_t i = 0; i < model->node_count; i++)
        free(model->node_names[i]);
    for (size_t i = 0; i < model->lamp_count; i++)
        free(model->lamps[i].name);
    free(model->primitives);
    free(model->instances);
    free(model->cameras);
    free(model->lamps);
    free(model->link_sets);
    free(model->node_names);
    free(model->backdrops.items);
    *model = (struct model){0};
}

vec3 model_point(const struct model *model, const double point[3])
{
    return (vec3){point[0] - model->origin[0], point[1] - model->origin[1], point[2] - model->origin[2]};
}

struct view model_view(const struct model *model, const struct job_view *view)
{
    return (struct view){model_point(model, view->position), model_point(model, view->target), view->fov, view->aspect};
}

char *model_describe_place(const struct document *document, const struct model *model, uint32_t surface, vec3 position)
{
    const json_t *primitive =
        primitive_json(document, &model->primitives[model_instance_of_surface(model, surface)->primitive]);
    char *material = material_name(document, material_of_primitive(document, primitive));
    char *words = text_format("material '%s', near [%.2f, %.2f, %.2f]", material, position.x + model->origin[0],
                              position.y + model->origin[1], position.z + model->origin[2]);
    free(material);
    return words;
}
