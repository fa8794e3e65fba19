#include "common/light_cache.h"

#include <assert.h>

#include "common/geometry/halves.h"
#include "common/geometry/uv_lookup.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/light_cache.h"

uint32_t *cache_page_starts(const struct layout *layout)
{
    uint32_t *starts = allocate(layout->page_count + 1, sizeof *starts);
    for (size_t i = 0; i < layout->page_count; i++)
        starts[i + 1] = starts[i] + quads_along(layout->pages[i].width) * quads_along(layout->pages[i].height);
    return starts;
}

uint32_t cache_entry_of(vec3 irradiance, uint32_t random)
{
    int exponent;
    frexpf(largest(irradiance) / ENTRY_FIELD_MASK, &exponent);
    exponent = (int)clamped((float)exponent, -ENTRY_EXPONENT_BIAS, ENTRY_FIELD_MASK - ENTRY_EXPONENT_BIAS);
    uint32_t entry = exponent + ENTRY_EXPONENT_BIAS;
    for (int channel = 2; channel >= 0; channel--) {
        float mantissa = ldexpf(component(irradiance, channel), -exponent) + to_fraction(random);
        entry = entry << ENTRY_FIELD_BITS | (mantissa >= 1 ? (uint32_t)lesser(mantissa, ENTRY_FIELD_MASK) : 0);
    }
    return entry;
}

/* The map that takes a UV triangle's corners to `values`. */
static struct barycentric_map map_through(const struct uv_triangle *uv_triangle, const vec2 values[3])
{
    struct uv_triangle mapped = *uv_triangle;
    for (int i = 0; i < 3; i++)
        mapped.page_coords[i] = (vec2){values[i].x - values[0].x, values[i].y - values[0].y};
    vec2 origin = uv_triangle_page_coords(&mapped, (vec2){0, 0}), u = uv_triangle_page_coords(&mapped, (vec2){1, 0}),
         v = uv_triangle_page_coords(&mapped, (vec2){0, 1});
    return (struct barycentric_map){{values[0].x + origin.x, values[0].y + origin.y},
                                    {u.x - origin.x, u.y - origin.y},
                                    {v.x - origin.x, v.y - origin.y}};
}

struct piece_builder {
    const struct scene *scene;
    const struct layout *layout;
    struct buckets uv_triangles; /* grouped by the triangle that rays hit */
    uint32_t *page_starts;
    uint32_t *further; /* for each triangle, the index of its second piece */
    struct cache_piece *pieces;
};

static float share_of_triangle(const struct uv_triangle *uv_triangle)
{
    return fabsf(doubled_area(uv_triangle->barycentrics));
}

static struct cache_piece piece_of(const struct piece_builder *builder, struct uv_triangle given, size_t triangle)
{
    const struct uv_triangle *uv_triangle = &given;
    bool is_back = given.triangle != triangle;
    for (int i = 0; is_back && i < 3; i++)
        given.barycentrics[i] = (vec2){given.barycentrics[i].y, given.barycentrics[i].x};
    struct page page = builder->layout->pages[uv_triangle->page];
    float area = length3(face_vector(corners_of(builder->scene, uv_triangle->triangle)));
    float size = sqrtf(area * share_of_triangle(uv_triangle) / fabsf(doubled_area(uv_triangle->page_coords)));
    if (!isnormal(size))
        return (struct cache_piece){0};
    return (struct cache_piece){map_through(uv_triangle, (vec2[]){{0, 0}, {1, 0}, {0, 1}}),
                                map_through(uv_triangle, uv_triangle->page_coords),
                                builder->page_starts[uv_triangle->page],
                                quads_along(page.width),
                                quads_along(page.height),
                                is_back ? -size : size,
                                0};
}

static uint32_t piece_count_of(const struct piece_builder *builder, size_t triangle)
{
    const uint32_t *start = &builder->uv_triangles.starts[triangle];
    return start[1] - start[0] < MOST_CACHE_PIECES ? start[1] - start[0] : MOST_CACHE_PIECES;
}

/* Links a triangle's pieces with the largest first, since a hit tries them in turn. */
static void link_pieces(const struct piece_builder *builder, size_t triangle)
{
    const struct uv_triangle *uv_triangles = builder->layout->uv_triangles;
    const struct buckets *buckets = &builder->uv_triangles;
    uint32_t first = buckets->starts[triangle], count = buckets->starts[triangle + 1] - first;
    uint64_t only, *keys = count > 1 ? allocate(count, sizeof *keys) : &only;
    for (uint32_t i = 0; i < count; i++)
        keys[i] =
            heaviest_first(share_of_triangle(&uv_triangles[buckets->items[first + i]]), buckets->items[first + i]);
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0, at = triangle, kept = piece_count_of(builder, triangle); i < kept; i++) {
        builder->pieces[at] = piece_of(builder, uv_triangles[(uint32_t)keys[i]], triangle);
        at = builder->pieces[at].next = i + 1 < kept ? builder->further[triangle] + i : 0;
    }
    if (count > 1)
        free(keys);
}

static void link_triangles(void *context, size_t first, size_t end)
{
    for (size_t triangle = first; triangle < end; triangle++)
        link_pieces(context, triangle);
}

static struct buckets group_uv_triangles(const struct scene *scene, const struct layout *layout)
{
    uint32_t *fronts = halves_find_fronts(scene), *keys = allocate(layout->uv_triangle_count, sizeof *keys);
    for (size_t i = 0; i < layout->uv_triangle_count; i++)
        keys[i] = fronts[layout->uv_triangles[i].triangle];
    struct buckets buckets = buckets_sort(keys, layout->uv_triangle_count, scene->triangle_count);
    free(keys);
    free(fronts);
    return buckets;
}

struct light_cache light_cache_create(const struct scene *scene, const struct layout *layout)
{
    struct piece_builder builder = {scene, layout, group_uv_triangles(scene, layout), cache_page_starts(layout),
                                    .further = allocate(scene->triangle_count, sizeof *builder.further)};
    uint32_t count = scene->triangle_count;
    for (uint32_t triangle = 0; triangle < scene->triangle_count; triangle++) {
        builder.further[triangle] = count;
        count += piece_count_of(&builder, triangle) ? piece_count_of(&builder, triangle) - 1 : 0;
    }
    builder.pieces = allocate(count, sizeof *builder.pieces);
    parallel_for(scene->triangle_count, 1 << 13, link_triangles, &builder);
    struct light_cache cache = {builder.page_starts[layout->page_count], .cache_pieces = builder.pieces,
                                .cache_piece_count = count};
    buckets_free(&builder.uv_triangles);
    free(builder.page_starts);
    free(builder.further);
    return cache;
}

void light_cache_add_phase(struct light_cache *cache, struct cache_update update)
{
    assert(update.entry_count == cache->phase_size && cache->cache_entry_count == update.phase * cache->phase_size);
    cache->cache_entries =
        reallocate(cache->cache_entries, cache->cache_entry_count + update.entry_count, sizeof *update.entries);
    parallel_copy(cache->cache_entries + cache->cache_entry_count, update.entries,
                  update.entry_count * sizeof *update.entries);
    cache->cache_entry_count += update.entry_count;
}

void light_cache_free(struct light_cache *cache)
{
    free(cache->cache_pieces);
    free(cache->cache_entries);
    *cache = (struct light_cache){0};
}
