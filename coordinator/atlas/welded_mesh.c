#include "coordinator/atlas/welded_mesh.h"

#include <string.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/hidden_parts.h"
#include "coordinator/atlas/vast_charts.h"

static const double PROPORTION_STEP = 0.1; /* Objects whose proportions round to the same step share a mesh. */

/* Objects with equal keys share a welded mesh. */
struct mesh_key {
    int32_t primitive, primitive_count, uvs, page_set;
    int32_t proportions[3], shears[3];
};

struct keyed_object {
    struct mesh_key key;
    struct atlas_object object;
};

/* The dot products of a matrix's columns, which determine what it does to lengths and angles. */
struct metric_tensor {
    double of[3][3];
    double size; /* the root mean square of the columns' lengths */
};

static struct metric_tensor metric_of(const struct instance *instance)
{
    struct metric_tensor metric = {0};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            for (int row = 0; row < 3; row++)
                metric.of[i][j] += instance->matrix[row][i] * instance->matrix[row][j];
    metric.size = sqrt((metric.of[0][0] + metric.of[1][1] + metric.of[2][2]) / 3);
    return metric;
}

/* Quantises a proportion. NaN, which an axis of no length gives, maps to the lowest step. */
static int32_t step_of(double value)
{
    return (int32_t)lround(min_double(max_double(value / PROPORTION_STEP, -1000), 1000));
}

/* Returns whether an instance is a further primitive of the same object as the instance before it. Back halves start
 * a new object, since they would otherwise be welded to their fronts. */
static bool continues_object(const struct model *model, size_t instance)
{
    if (instance == 0)
        return false;
    const struct instance *this = &model->instances[instance], *before = this - 1;
    enum half half = model->primitives[this->primitive].half;
    bool begins_backs = half == HALF_BACK && half != model->primitives[before->primitive].half;
    return !begins_backs && this->node == before->node && this->primitive == before->primitive + 1
           && this->lightmapped == before->lightmapped && this->texel_scale == before->texel_scale
           && this->uvs == before->uvs && this->page_set == before->page_set;
}

static struct keyed_object candidate_at(const struct model *model, size_t first)
{
    const struct instance *instance = &model->instances[first];
    struct metric_tensor metric = metric_of(instance);
    struct mesh_key key = {
        .primitive = instance->primitive, .primitive_count = 1, .uvs = instance->uvs, .page_set = instance->page_set};
    while (first + key.primitive_count < model->instance_count && continues_object(model, first + key.primitive_count))
        key.primitive_count++;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3;
        key.shears[i] = step_of(metric.of[i][j] / sqrt(metric.of[i][i] * metric.of[j][j]));
        key.proportions[i] = step_of(log(sqrt(metric.of[i][i]) / metric.size));
    }
    return (struct keyed_object){key, {first, metric.size * instance->texel_scale, metric.size}};
}

static int compare_candidates(const void *first, const void *second)
{
    const struct keyed_object *a = first, *b = second;
    int order = memcmp(&a->key, &b->key, sizeof a->key);
    if (order)
        return order;
    if (a->object.scale != b->object.scale)
        return a->object.scale < b->object.scale ? -1 : 1;
    return a->object.first_instance < b->object.first_instance ? -1 : 1;
}

/* Sets axes that have the metric's lengths and angles, from its Cholesky factor. Without stretch they are the
 * identity, so positions stay exact. */
static void set_axes(struct welded_mesh *mesh, struct metric_tensor metric)
{
    double factor[3][3] = {0};
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i <= j; i++) {
            double rest = metric.size > 0 ? metric.of[i][j] / (metric.size * metric.size) : 0;
            for (int k = 0; k < i; k++)
                rest -= factor[k][i] * factor[k][j];
            factor[i][j] = i == j ? sqrt(max_double(rest, 0)) : factor[i][i] > 0 ? rest / factor[i][i] : 0;
            if (fabs(factor[i][j] - (i == j)) < 1e-5 * sqrt(metric.of[j][j]) / metric.size)
                factor[i][j] = i == j;
        }
        mesh->axes[j] = (vec3){factor[0][j], factor[1][j], factor[2][j]};
    }
}

static struct welded_mesh mesh_of(const struct model *model, const struct keyed_object *candidate)
{
    struct welded_mesh mesh = {.primitives = model->primitives + candidate->key.primitive,
                               .first_primitive = candidate->key.primitive,
                               .primitive_count = candidate->key.primitive_count,
                               .first_triangles = allocate(candidate->key.primitive_count + 1, sizeof(uint32_t)),
                               .uvs = candidate->key.uvs,
                               .page_set = candidate->key.page_set};
    for (uint32_t i = 0; i < mesh.primitive_count; i++)
        mesh.first_triangles[i + 1] = mesh.first_triangles[i] + mesh.primitives[i].triangle_count;
    set_axes(&mesh, metric_of(&model->instances[candidate->object.first_instance]));
    return mesh;
}

static void prepare_meshes(void *items, size_t first, size_t end)
{
    for (struct welded_mesh *mesh = (struct welded_mesh *)items + first; first < end; first++, mesh++) {
        mesh_weld(mesh);
        mesh->area = patch_area(&mesh->surface);
        if (mesh->uvs != UVS_GENERATE)
            mesh_read_uvs(mesh);
    }
}

/* Walls lie where the first object is, so with any the crossings stay that one's. */
void meshes_add_alias(struct welded_meshes *meshes, size_t index, const struct model *model,
                      const struct atlas_object *objects, size_t count)
{
    struct welded_mesh alias = meshes->items[index];
    alias.is_alias = true;
    alias.objects = duplicate(objects, count, sizeof *objects), alias.object_count = count;
    if (alias.hidden_charts) {
        alias.hidden_charts = duplicate(alias.hidden_charts, alias.generated.chart_count, sizeof *alias.hidden_charts);
        alias.hidden_triangles = duplicate(alias.hidden_triangles, alias.generated.triangle_count, sizeof(bool));
    }
    alias.vast_charts = NULL;
    if (!alias.crossings.wall_count) {
        alias.crossings.first_triangle = model->instances[objects->first_instance].first_triangle;
        alias.crossings.mirrored = model->instances[objects->first_instance].mirrored;
    }
    APPEND(meshes->items, meshes->count, alias);
}

/* That is acceptable for a mesh of few triangles, or if all the copies still add few. */
bool mesh_may_be_copied(const struct welded_mesh *mesh)
{
    enum { FEW_TRIANGLES = 64, FEW_IN_COPIES = 1 << 17 };
    size_t copies = mesh->object_count - 1, triangles = mesh->surface.face_count;
    return triangles <= FEW_TRIANGLES || copies * triangles <= FEW_IN_COPIES;
}

struct welded_meshes meshes_find(const struct model *model)
{
    struct keyed_object *candidates = allocate(model->instance_count, sizeof *candidates);
    size_t count = 0;
    for (size_t i = 0; i < model->instance_count; i++)
        if (model->instances[i].lightmapped && !continues_object(model, i))
            candidates[count++] = candidate_at(model, i);
    qsort(candidates, count, sizeof *candidates, compare_candidates);

    struct welded_meshes meshes = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || memcmp(&candidates[i].key, &candidates[i - 1].key, sizeof(struct mesh_key)) != 0)
            APPEND(meshes.items, meshes.count, mesh_of(model, &candidates[i]));
        struct welded_mesh *mesh = &meshes.items[meshes.count - 1];
        APPEND(mesh->objects, mesh->object_count, candidates[i].object);
    }
    free(candidates);
    parallel_for(meshes.count, 1, prepare_meshes, meshes.items);
    return meshes;
}

void meshes_sort_by_page_set(struct welded_meshes *meshes)
{
    uint64_t *order = allocate(meshes->count, sizeof *order);
    for (size_t i = 0; i < meshes->count; i++)
        order[i] = (uint64_t)meshes->items[i].page_set << 32 | i;
    qsort(order, meshes->count, sizeof *order, compare_keys);
    struct welded_mesh *unsorted = duplicate(meshes->items, meshes->count, sizeof *unsorted);
    for (size_t i = 0; i < meshes->count; i++)
        meshes->items[i] = unsorted[(uint32_t)order[i]];
    free(unsorted);
    free(order);
}

double meshes_area(const struct welded_meshes *meshes)
{
    double area = 0;
    for (const struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++)
        for (size_t i = 0; i < mesh->object_count; i++)
            area += mesh->area * mesh->objects[i].scale * mesh->objects[i].scale;
    return area;
}

void meshes_free(struct welded_meshes *meshes)
{
    for (struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++) {
        free(mesh->objects);
        free(mesh->hidden_charts);
        free(mesh->hidden_triangles);
        hidden_parts_free(mesh->hidden_parts);
        free(mesh->vast_charts);
        if (mesh->is_alias)
            continue;
        free(mesh->first_triangles);
        patch_free(&mesh->surface);
        chart_set_free(&mesh->authored.chart_set);
        free(mesh->authored.islands);
        chart_set_free(&mesh->generated);
    }
    free(meshes->walls.items);
    scene_details_free(meshes->details);
    free(meshes->items);
    *meshes = (struct welded_meshes){0};
}
