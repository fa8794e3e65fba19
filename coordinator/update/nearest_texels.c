#include "coordinator/update/nearest_texels.h"

#include "common/grouping.h"
#include "common/layout_subset.h"
#include "common/parallel.h"
#include "coordinator/update/differences.h"
#include "coordinator/update/tile_bounds.h"
#include "coordinator/update/tile_masks.h"

enum { MOST_PLACES = 16 }; /* Each is tested against every triangle, so any more are joined to the last. */

struct nearest_search {
    const struct scene *scene;
    const struct layout *layout;
    struct box places[MOST_PLACES];
    size_t place_count;
    float *distances; /* of each tile's nearest triangle */
};

static void add_place(struct nearest_search *search, struct box box)
{
    if (search->place_count == MOST_PLACES)
        box = box_joined(box, search->places[--search->place_count]);
    search->places[search->place_count++] = box;
}

static void add_lamps(struct nearest_search *search, const struct scene *lamps, const double shift[3])
{
    for (const struct light *light = lamps->lights; light < lamps->lights + lamps->light_count; light++) {
        vec3 position = plus(light->position, (vec3){shift[0], shift[1], shift[2]});
        if (light->type != LIGHT_SUN)
            add_place(search, (struct box){position, position});
    }
}

static void find_places(struct nearest_search *search, const struct imported_scene *earlier,
                        const struct imported_scene *later)
{
    struct surface_differences differences = surface_differences_find(earlier, later);
    struct split_light light[2];
    split_light_create(&differences, (const struct scene *[]){earlier->scene, later->scene}, light);
    for (size_t i = 0; i < differences.changed_box_count; i++)
        add_place(search, differences.changed_boxes[i]);
    for (int state = 0; state < 2; state++) {
        add_lamps(search, &light[state].own.scene, state ? (double[3]){0} : differences.shift);
        split_light_free(&light[state]);
    }
    surface_differences_free(&differences);
}

static const struct uv_triangle *triangle_of_tile(const struct layout *layout, const struct tile *tile, uint32_t index)
{
    return &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + index]];
}

static float distance_to_edit(const struct nearest_search *search, const struct tile *tile, uint32_t index)
{
    struct box box = bounds_in_tile(search->scene, triangle_of_tile(search->layout, tile, index), tile, 0);
    float least = INFINITY;
    for (const struct box *place = search->places; place < search->places + search->place_count; place++)
        least = lesser(least, length3(max3(max3(minus(place->low, box.high), minus(box.low, place->high)), splat(0))));
    return least;
}

static void measure_tiles(void *context, size_t first, size_t end)
{
    const struct nearest_search *search = context;
    for (const struct tile *tile = search->layout->tiles + first; first < end; first++, tile++) {
        search->distances[first] = INFINITY;
        for (uint32_t i = 0; i < tile->uv_triangle_count; i++)
            search->distances[first] = lesser(search->distances[first], distance_to_edit(search, tile, i));
    }
}

/* A tile may also hold charts that lie far away in the scene. */
static struct tile_mask texels_within(const struct nearest_search *search, const struct tile *tile, float distance)
{
    struct tile_mask mask = {{0}};
    for (uint32_t i = 0; i < tile->uv_triangle_count; i++) {
        if (!(distance_to_edit(search, tile, i) <= distance))
            continue;
        struct tile_mask covered = tile_mask_of_box(
            tile, uv_triangle_box(triangle_of_tile(search->layout, tile, i), search->layout->pages[tile->page], 0));
        tile_mask_add(&mask, &covered);
    }
    return mask;
}

static struct layout nearest_tiles(const struct nearest_search *search, uint32_t most)
{
    const struct layout *layout = search->layout;
    uint64_t *order = allocate(layout->tile_count, sizeof *order);
    for (size_t i = 0; i < layout->tile_count; i++)
        order[i] = heaviest_first(1 / (1 + search->distances[i]), i);
    qsort(order, layout->tile_count, sizeof *order, compare_keys);
    size_t count = 0;
    for (uint32_t texels = 0; count < layout->tile_count && texels < most; count++)
        texels += layout->tiles[(uint32_t)order[count]].texel_count;
    struct tile_mask *masks = allocate(layout->tile_count, sizeof *masks);
    for (size_t i = 0; i < count; i++)
        masks[(uint32_t)order[i]] =
            texels_within(search, &layout->tiles[(uint32_t)order[i]], search->distances[(uint32_t)order[count - 1]]);
    struct layout nearest = layout_masked(layout, masks);
    free(masks);
    free(order);
    return nearest;
}

struct layout texels_nearest_to_edit(const struct imported_scene *earlier, const struct imported_scene *later,
                                     const struct layout *layout, uint32_t most)
{
    struct nearest_search search = {later->scene, layout, .distances = allocate(layout->tile_count, sizeof(float))};
    find_places(&search, earlier, later);
    if (search.place_count)
        parallel_for(layout->tile_count, 64, measure_tiles, &search);
    struct layout nearest = nearest_tiles(&search, search.place_count ? most : 0);
    free(search.distances);
    return nearest;
}
