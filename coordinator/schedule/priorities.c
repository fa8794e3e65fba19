#include "coordinator/schedule/priorities.h"

#include "common/parallel.h"

struct priority_search {
    const struct scene *scene;
    const struct layout *layout;
    uint32_t *of_surfaces, *of_texels;
};

static int by_falling_priority(const void *a, const void *b)
{
    int32_t first = *(const int32_t *)a, second = *(const int32_t *)b;
    return (first < second) - (first > second);
}

/* Returns the distinct priorities, highest first. They always include 0. */
static int32_t *list_priorities(const struct model *model, size_t *count)
{
    int32_t *priorities = allocate(model->instance_count + 1, sizeof *priorities);
    for (size_t i = 0; i < model->instance_count; i++)
        priorities[i] = model->instances[i].priority;
    qsort(priorities, model->instance_count + 1, sizeof *priorities, by_falling_priority);
    *count = 1;
    for (size_t i = 1; i <= model->instance_count; i++)
        if (priorities[i] != priorities[*count - 1])
            priorities[(*count)++] = priorities[i];
    return priorities;
}

static uint32_t place_of(int32_t priority, const int32_t *priorities, size_t count)
{
    return (const int32_t *)bsearch(&priority, priorities, count, sizeof priority, by_falling_priority) - priorities;
}

static void search_tiles(void *context, size_t first, size_t end)
{
    const struct priority_search *search = context;
    struct raster raster = {0};
    for (size_t tile = first; tile < end; tile++) {
        raster_tile(&raster, search->layout, tile);
        uint32_t *places = &search->of_texels[search->layout->tiles[tile].first_texel];
        for (uint32_t i = 0; i < raster.texel_count; i++) {
            uint32_t triangle = raster.fragments[raster.texels[i].first_fragment].triangle & ~FRAGMENT_PARALLELOGRAM;
            places[i] = search->of_surfaces[search->scene->triangles[triangle].surface];
        }
    }
    raster_free(&raster);
}

struct priority_order priority_order_create(const struct model *model, const struct scene *scene,
                                            const struct layout *layout)
{
    size_t count;
    int32_t *priorities = list_priorities(model, &count);
    struct priority_order priority_order = {.of_probes = place_of(0, priorities, count), .last = count - 1};
    if (count > 1) {
        priority_order.of_texels = allocate(layout->texel_count, sizeof(uint32_t));
        struct priority_search search = {scene, layout, allocate(model->instance_count, sizeof(uint32_t)),
                                         priority_order.of_texels};
        for (size_t i = 0; i < model->instance_count; i++)
            search.of_surfaces[model_surface_of_instance(model, i)] =
                place_of(model->instances[i].priority, priorities, count);
        parallel_for(layout->tile_count, 64, search_tiles, &search);
        free(search.of_surfaces);
    }
    free(priorities);
    return priority_order;
}
