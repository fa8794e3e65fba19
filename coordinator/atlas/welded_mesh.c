#include "coordinator/atlas/welded_mesh.h"

#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

static const double LIKENESS = 0.1; /* objects whose proportions differ by less may share a shape */

/* Objects with equal keys share a shape. */
struct key {
    int32_t primitive, primitive_count, uvs;
    int32_t proportions[3], shears[3];
};

struct candidate {
    struct key key;
    struct object object;
};

/* The products of the matrix's columns: all that it does to lengths and angles. */
struct metric {
    double of[3][3];
    double size; /* the root mean square of the columns' lengths */
};

static struct metric metric_of(const struct instance *instance)
{
    struct metric metric = {0};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            for (int row = 0; row < 3; row++)
                metric.of[i][j] += instance->matrix[row][i] * instance->matrix[row][j];
    metric.size = sqrt((metric.of[0][0] + metric.of[1][1] + metric.of[2][2]) / 3);
    return metric;
}

/* A value that is not a number, as from an axis of no length, gets a step like any other. */
static int32_t step_of(double value)
{
    return (int32_t)lround(least(most(value / LIKENESS, -1000), 1000));
}

/* Whether an instance is a further primitive of the same object as the one before it. Back halves are unwrapped
 * apart, since they would be welded to their fronts. */
static bool continues_object(const struct model *model, size_t instance)
{
    if (instance == 0)
        return false;
    const struct instance *this = &model->instances[instance], *before = this - 1;
    enum half half = model->primitives[this->primitive].half;
    bool begins_backs = half >= HALF_BACK && half != model->primitives[before->primitive].half;
    return !begins_backs && this->node == before->node && this->primitive == before->primitive + 1
           && this->lightmapped == before->lightmapped;
}

static struct candidate candidate_at(const struct model *model, size_t first)
{
    const struct instance *instance = &model->instances[first];
    struct metric metric = metric_of(instance);
    struct key key = {.primitive = instance->primitive, .primitive_count = 1, .uvs = instance->uvs};
    while (first + key.primitive_count < model->instance_count && continues_object(model, first + key.primitive_count))
        key.primitive_count++;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3;
        key.shears[i] = step_of(metric.of[i][j] / sqrt(metric.of[i][i] * metric.of[j][j]));
        key.proportions[i] = step_of(log(sqrt(metric.of[i][i]) / metric.size));
    }
    return (struct candidate){key, {first, metric.size * instance->texel_scale}};
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    int order = memcmp(&a->key, &b->key, sizeof a->key);
    if (order)
        return order;
    if (a->object.scale != b->object.scale)
        return a->object.scale < b->object.scale ? -1 : 1;
    return a->object.first_instance < b->object.first_instance ? -1 : 1;
}

/* Axes with the metric's lengths and angles (its Cholesky factor). With no stretch they leave positions exact. */
static void set_axes(struct shape *shape, struct metric metric)
{
    double factor[3][3] = {0};
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i <= j; i++) {
            double rest = metric.size > 0 ? metric.of[i][j] / (metric.size * metric.size) : 0;
            for (int k = 0; k < i; k++)
                rest -= factor[k][i] * factor[k][j];
            factor[i][j] = i == j ? sqrt(most(rest, 0)) : factor[i][i] > 0 ? rest / factor[i][i] : 0;
            if (fabs(factor[i][j] - (i == j)) < 1e-5 * sqrt(metric.of[j][j]) / metric.size)
                factor[i][j] = i == j;
        }
        shape->axes[j] = (vec3){factor[0][j], factor[1][j], factor[2][j]};
    }
}

static struct shape shape_of(const struct model *model, const struct candidate *candidate)
{
    struct shape shape = {.primitives = model->primitives + candidate->key.primitive,
                          .first_primitive = candidate->key.primitive,
                          .primitive_count = candidate->key.primitive_count,
                          .first_triangles = allocate(candidate->key.primitive_count + 1, sizeof(uint32_t)),
                          .uvs = candidate->key.uvs};
    for (uint32_t i = 0; i < shape.primitive_count; i++)
        shape.first_triangles[i + 1] = shape.first_triangles[i] + shape.primitives[i].triangle_count;
    set_axes(&shape, metric_of(&model->instances[candidate->object.first_instance]));
    return shape;
}

static void prepare_shapes(void *items, size_t first, size_t end)
{
    for (struct shape *shape = (struct shape *)items + first; first < end; first++, shape++) {
        shape_weld(shape);
        shape->area = patch_area(&shape->surface);
        if (shape->uvs != UVS_GENERATE)
            shape_read_uvs(shape);
    }
}

struct shape shape_twin(const struct shape *shape)
{
    struct shape twin = {.primitives = shape->primitives,
                         .first_primitive = shape->first_primitive,
                         .primitive_count = shape->primitive_count,
                         .first_triangles =
                             duplicate(shape->first_triangles, shape->primitive_count + 1, sizeof(uint32_t)),
                         .uvs = shape->uvs,
                         .axes = {shape->axes[0], shape->axes[1], shape->axes[2]}};
    prepare_shapes(&twin, 0, 1);
    return twin;
}

struct shapes shapes_find(const struct model *model)
{
    struct candidate *candidates = allocate(model->instance_count, sizeof *candidates);
    size_t count = 0;
    for (size_t i = 0; i < model->instance_count; i++)
        if (model->instances[i].lightmapped && !continues_object(model, i))
            candidates[count++] = candidate_at(model, i);
    qsort(candidates, count, sizeof *candidates, compare_candidates);

    struct shapes shapes = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || memcmp(&candidates[i].key, &candidates[i - 1].key, sizeof(struct key)) != 0)
            APPEND(shapes.items, shapes.count, shape_of(model, &candidates[i]));
        struct shape *shape = &shapes.items[shapes.count - 1];
        APPEND(shape->objects, shape->object_count, candidates[i].object);
    }
    free(candidates);
    parallel_for(shapes.count, 1, prepare_shapes, shapes.items);
    return shapes;
}

double shapes_area(const struct shapes *shapes)
{
    double area = 0;
    for (const struct shape *shape = shapes->items; shape < shapes->items + shapes->count; shape++)
        for (size_t i = 0; i < shape->object_count; i++)
            area += shape->area * shape->objects[i].scale * shape->objects[i].scale;
    return area;
}

void shapes_free(struct shapes *shapes)
{
    for (struct shape *shape = shapes->items; shape < shapes->items + shapes->count; shape++) {
        free(shape->first_triangles);
        free(shape->objects);
        free(shape->situation.walls);
        patch_free(&shape->surface);
        charting_free(&shape->authored.charting);
        free(shape->authored.islands);
        charting_free(&shape->generated);
    }
    free(shapes->items);
    *shapes = (struct shapes){0};
}
