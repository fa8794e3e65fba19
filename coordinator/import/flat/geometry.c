#include "coordinator/import/flat/geometry.h"

#include <assert.h>
#include <string.h>

#include "common/box.h"
#include "common/parallel.h"
#include "coordinator/import/gltf/matrix.h"

/* Where one of the model's instances goes in the flat scene. */
struct instance_place {
    uint32_t first_vertex; /* its own, or its prototype's */
    uint32_t prototype;    /* in the flat scene, which has only those that are used */
    bool writes_prototype; /* It is the first of those that share one. */
};

struct geometry_writer {
    const struct model *model;
    const struct flat_primitive *flat_primitives;
    struct scene *scene;
    struct instance_place *places;
};

static uint32_t surface_flags(const struct model *model, const struct instance *instance)
{
    enum half half = model->primitives[instance->primitive].half;
    return (instance->casts ? SURFACE_CASTS : 0) | (instance->passed_group ? 0 : SURFACE_SHOWN)
           | (instance->shadowless ? SURFACE_SHADOWLESS : 0) | (half == HALF_FRONT ? SURFACE_FRONT_HALF : 0)
           | (half == HALF_BACK ? SURFACE_BACK_HALF : 0);
}

static struct matrix matrix_of(const struct instance *instance)
{
    struct matrix matrix;
    memcpy(matrix.rows, instance->matrix, sizeof matrix.rows);
    return matrix;
}

static struct scene_instance scene_instance_of(const struct model *model, size_t index, uint32_t prototype)
{
    struct matrix matrix = matrix_of(&model->instances[index]), cofactors = matrix_cofactors(&matrix);
    double determinant = matrix_determinant(&matrix), factor = determinant ? 1 / determinant : 0;
    struct scene_instance instance = {.surface = model_surface_of_instance(model, index), .prototype = prototype};
    for (int i = 0; i < 3; i++) {
        const double *row = matrix.rows[i];
        instance.to_world[i] = (vec4){row[0], row[1], row[2], row[3] - model->origin[i]};
        instance.to_prototype[i] =
            (vec3){cofactors.rows[0][i] * factor, cofactors.rows[1][i] * factor, cofactors.rows[2][i] * factor};
    }
    return instance;
}

/* Counts the vertices and triangles that an instance adds. `shared` has the place of each of the model's prototypes. */
static struct instance_place make_room(const struct geometry_writer *writer, size_t index,
                                       struct instance_place *shared)
{
    const struct instance *instance = &writer->model->instances[index];
    struct scene *scene = writer->scene;
    uint32_t vertices = writer->flat_primitives[instance->primitive].vertex_count;
    uint32_t triangles = writer->model->primitives[instance->primitive].triangle_count;
    if (instance->prototype == NONE) {
        assert(instance->first_triangle == scene->triangle_count);
        scene->vertex_count += vertices, scene->triangle_count += triangles;
        return (struct instance_place){.first_vertex = scene->vertex_count - vertices};
    }
    struct instance_place *first = &shared[instance->prototype];
    bool is_first = !first->writes_prototype;
    if (is_first) {
        *first = (struct instance_place){scene->prototype_vertex_count, scene->prototype_count, true};
        APPEND(scene->prototypes, scene->prototype_count,
               (struct prototype){.first_triangle = scene->prototype_triangle_count, .triangle_count = triangles});
        scene->prototype_vertex_count += vertices, scene->prototype_triangle_count += triangles;
    }
    APPEND(scene->instances, scene->instance_count, scene_instance_of(writer->model, index, first->prototype));
    return (struct instance_place){first->first_vertex, first->prototype, is_first};
}

/* Objects get consecutive numbers, so that nodes that are left out of the bake do not change the scene's bytes. */
static void add_surfaces(const struct geometry_writer *writer)
{
    const struct model *model = writer->model;
    struct scene *scene = writer->scene;
    struct instance_place *shared = allocate(model->prototype_count, sizeof *shared);
    scene->surfaces = allocate(model->instance_count, sizeof *scene->surfaces);
    scene->surface_count = model->instance_count;
    for (uint32_t i = 0, object = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        const struct flat_primitive *flat = &writer->flat_primitives[instance->primitive];
        bool has_attributes = scene->materials[flat->material].flags & MATERIAL_HAS_ATTRIBUTES;
        object += i && instance->node != instance[-1].node;
        writer->places[i] = make_room(writer, i, shared);
        scene->surfaces[model_surface_of_instance(model, i)] = (struct surface){
            .material = flat->material,
            .flags = surface_flags(model, instance),
            .object = object,
            .group = instance->group,
            .passed_group = instance->passed_group,
            .attribute_offset = has_attributes ? flat->first_attribute - writer->places[i].first_vertex : 0};
    }
    free(shared);
}

static void write_triangles(const struct geometry_writer *writer, size_t index, struct triangle *triangles)
{
    const struct instance *instance = &writer->model->instances[index];
    uint32_t base = writer->places[index].first_vertex, surface = model_surface_of_instance(writer->model, index);
    assert(surface < writer->scene->surface_count && model_instance_of_surface(writer->model, surface) == instance);
    for (size_t i = 0; i < writer->model->primitives[instance->primitive].triangle_count; i++) {
        const uint32_t *corners = writer->flat_primitives[instance->primitive].corners + 3 * i;
        triangles[i] = (struct triangle){
            {base + corners[0], base + corners[1 + instance->mirrored], base + corners[2 - instance->mirrored]},
            surface};
    }
}

static void write_in_world_space(const struct geometry_writer *writer, size_t index)
{
    struct scene *scene = writer->scene;
    const struct instance *instance = &writer->model->instances[index];
    const struct primitive *primitive = &writer->model->primitives[instance->primitive];
    const struct flat_primitive *flat = &writer->flat_primitives[instance->primitive];
    struct matrix matrix = matrix_of(instance), for_normals = matrix_for_normals(&matrix);
    for (uint32_t i = 0, base = writer->places[index].first_vertex; i < flat->vertex_count; i++) {
        double position[3];
        matrix_apply(instance->matrix, primitive->positions[flat->vertices[i]], position);
        scene->positions[base + i] = model_point(writer->model, position);
        if (primitive->normals)
            scene->normals[base + i] = matrix_apply_to_direction(&for_normals, primitive->normals[flat->vertices[i]]);
    }
    write_triangles(writer, index, scene->triangles + instance->first_triangle);
}

static void write_prototype(const struct geometry_writer *writer, size_t index)
{
    struct scene *scene = writer->scene;
    const struct primitive *primitive = &writer->model->primitives[writer->model->instances[index].primitive];
    const struct flat_primitive *flat = &writer->flat_primitives[writer->model->instances[index].primitive];
    struct prototype *prototype = &scene->prototypes[writer->places[index].prototype];
    struct box bounds = box_empty();
    for (uint32_t i = 0, base = writer->places[index].first_vertex; i < flat->vertex_count; i++) {
        vec3 position = scene->prototype_positions[base + i] = primitive->positions[flat->vertices[i]];
        bounds = box_joined(bounds, (struct box){position, position});
        if (primitive->normals)
            scene->prototype_normals[base + i] =
                matrix_apply_to_direction(&matrix_identity, primitive->normals[flat->vertices[i]]);
    }
    prototype->low = bounds.low, prototype->high = bounds.high;
    write_triangles(writer, index, scene->prototype_triangles + prototype->first_triangle);
}

static void write_instances(void *context, size_t first, size_t end)
{
    const struct geometry_writer *writer = context;
    for (size_t i = first; i < end; i++)
        if (writer->model->instances[i].prototype == NONE)
            write_in_world_space(writer, i);
        else if (writer->places[i].writes_prototype)
            write_prototype(writer, i);
}

void flatten_geometry(const struct model *model, const struct flat_primitive *flat_primitives, struct scene *scene)
{
    struct geometry_writer writer = {model, flat_primitives, scene,
                                     allocate(model->instance_count, sizeof *writer.places)};
    add_surfaces(&writer);
    scene->normal_count = scene->vertex_count, scene->prototype_normal_count = scene->prototype_vertex_count;
    scene->positions = allocate(scene->vertex_count, sizeof *scene->positions);
    scene->normals = allocate(scene->normal_count, sizeof *scene->normals);
    scene->triangles = allocate(scene->triangle_count, sizeof *scene->triangles);
    scene->prototype_positions = allocate(scene->prototype_vertex_count, sizeof *scene->prototype_positions);
    scene->prototype_normals = allocate(scene->prototype_normal_count, sizeof *scene->prototype_normals);
    scene->prototype_triangles = allocate(scene->prototype_triangle_count, sizeof *scene->prototype_triangles);
    parallel_for(model->instance_count, 1 + model->instance_count / 4096, write_instances, &writer);
    free(writer.places);
}
