#include "coordinator/visibility/components.h"

#include <assert.h>

#include "common/grouping.h"
#include "common/instances.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/weld.h"
#include "kernels/surface.h"

enum { MIN_TRIANGLES = 4 }; /* a smaller part cannot enclose anything, and is not listed */

struct component_search {
    const struct model *model;
    const struct scene *scene;
    struct component_list all;
    struct component_list *parts; /* for each instance; their `triangles` are NULL */
};

/* Triangles that share a position are connected. Returns the number of each one's part, for the caller to free. */
static uint32_t *number_parts(const struct scene *scene, const struct triangle *triangles, size_t count,
                              uint32_t *part_count)
{
    uint32_t *welded = weld_corners(scene->positions, triangles->corners, sizeof *triangles, count);
    uint32_t *parts = sets_create(count);
    for (size_t corner = 0; corner < 3 * count; corner++)
        if (welded[corner] != corner)
            sets_join(parts, corner / 3, welded[corner] / 3);
    free(welded);
    *part_count = sets_number(parts, count);
    return parts;
}

static void split_instances(void *context, size_t first, size_t end)
{
    const struct component_search *search = context;
    for (size_t index = first; index < end; index++) {
        const struct instance *instance = &search->model->instances[index];
        uint32_t start = instance->first_triangle, part_count;
        uint32_t count = instance->triangle_count;
        if (!count)
            continue;
        uint32_t *numbers = number_parts(search->scene, search->scene->triangles + start, count, &part_count);
        struct buckets order = buckets_sort(numbers, count, part_count);
        for (uint32_t i = 0; i < count; i++)
            search->all.triangles[start + i] = start + order.items[i];
        struct component_list *parts = &search->parts[index];
        for (const uint32_t *at = order.starts; at < order.starts + part_count; at++)
            if (at[1] - at[0] >= MIN_TRIANGLES)
                APPEND(parts->items, parts->count,
                       (struct mesh_component){instance->name, start + at[0], start + at[1], .is_part = true});
        buckets_free(&order);
        free(numbers);
    }
}

/* Lists the object whose first instance is `first`, and then its parts. Returns the next object's first instance. */
static size_t list_object(struct component_search *search, size_t first)
{
    const struct model *model = search->model;
    const struct instance *instances = model->instances;
    struct mesh_component whole = {instances[first].name, .first = instances[first].first_triangle};
    size_t end = first;
    for (; end < model->instance_count && instances[end].node == instances[first].node; end++)
        whole.end = instances[end].first_triangle + instances[end].triangle_count;
    if (whole.end > whole.first)
        APPEND(search->all.items, search->all.count, whole);
    for (struct component_list *parts = search->parts + first; parts < search->parts + end; parts++) {
        for (size_t i = 0; i < parts->count; i++)
            if (parts->items[i].end - parts->items[i].first < whole.end - whole.first)
                APPEND(search->all.items, search->all.count, parts->items[i]);
        components_free(parts);
    }
    return end;
}

/* Finds the bounds, the area and, by the divergence theorem, the signed volume. */
static void measure(const struct component_search *search, struct mesh_component *component)
{
    const struct scene *scene = search->scene;
    component->box = box_empty();
    assert(component->first <= component->end && component->end <= scene->triangle_count);
    for (uint32_t i = component->first; i < component->end; i++) {
        struct triangle triangle = scene->triangles[search->all.triangles[i]];
        struct corners corners = triangle_corners(scene, triangle);
        component->box = box_joined(component->box, box_around(corners.a, corners.b, corners.c, 0));
        component->emits |= largest(scene->materials[scene->surfaces[triangle.surface].material].emission) > 0;
    }
    vec3 middle = scaled(plus(component->box.low, component->box.high), 0.5f);
    double area = 0, volume = 0;
    for (uint32_t i = component->first; i < component->end; i++) {
        struct corners corners = corners_of(scene, search->all.triangles[i]);
        vec3 face = face_vector(corners);
        area += length3(face) / 2;
        volume += dot3(face, minus(corners.a, middle)) / 6;
    }
    component->area = area;
    component->volume_ratio = area > 0 ? volume / area / largest(minus(component->box.high, component->box.low)) : 0;
}

static void measure_components(void *context, size_t first, size_t end)
{
    const struct component_search *search = context;
    for (size_t i = first; i < end; i++)
        measure(search, &search->all.items[i]);
}

struct component_list components_find(const struct model *model, const struct scene *scene)
{
    struct component_search search = {model,
                                      scene,
                                      {.triangles = allocate(scene->triangle_count, sizeof(uint32_t))},
                                      allocate(model->instance_count, sizeof(struct component_list))};
    parallel_for(model->instance_count, 1, split_instances, &search);
    for (size_t first = 0; first < model->instance_count;)
        first = list_object(&search, first);
    free(search.parts);
    parallel_for(search.all.count, 1, measure_components, &search);
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->type != LIGHT_SUN)
            APPEND(search.all.items, search.all.count,
                   (struct mesh_component){.box = {light->position, light->position}, .emits = true});
    for (uint32_t i = 0; i < scene->instance_count; i++) { /* Like a lamp, one shows that a space is a room. */
        struct box box = instance_bounds(scene, i);
        vec3 middle = scaled(plus(box.low, box.high), 0.5f);
        APPEND(search.all.items, search.all.count, (struct mesh_component){.box = {middle, middle}, .emits = true});
    }
    return search.all;
}

void components_free(struct component_list *components)
{
    free(components->items);
    free(components->triangles);
    *components = (struct component_list){0};
}
