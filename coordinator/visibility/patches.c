#include "coordinator/visibility/patches.h"

#include <assert.h>

#include "common/weld.h"
#include "kernels/surface.h"

#define MIN_PATCH_AREA 0.05f /* square metres */
#define MIN_SMOOTH_COSINE 0.7f

struct welded_half_edge {
    uint64_t vertices; /* its welded ends, the lower in the high half; first, for compare_keys */
    uint32_t corner;   /* the corner that it starts at, counted over all triangles */
    bool rising;       /* it runs from the lower number to the higher */
};

/* Returns the half-edges sorted by their ends, for the caller to free. */
static struct welded_half_edge *sort_half_edges(const struct primitive *primitive)
{
    size_t count = 3 * (size_t)primitive->triangle_count;
    uint32_t *welded =
        weld_corners(primitive->positions, primitive->corners, 3 * sizeof(uint32_t), primitive->triangle_count);
    struct welded_half_edge *edges = allocate(count, sizeof *edges);
    for (size_t i = 0; i < count; i++) {
        uint64_t from = welded[i], to = welded[i - i % 3 + (i + 1) % 3];
        edges[i] = (struct welded_half_edge){from < to ? from << 32 | to : to << 32 | from, i, from < to};
    }
    free(welded);
    qsort(edges, count, sizeof *edges, compare_keys);
    return edges;
}

struct connectivity {
    vec3 *faces;                /* each triangle's normal times twice its area */
    uint32_t *sheets, *regions; /* disjoint sets of triangles */
};

/* An edge joins triangles only if it has exactly two, and they are wound consistently. */
static void join_triangles(const struct primitive *primitive, struct connectivity *sets, uint8_t *open_edges)
{
    struct welded_half_edge *edges = sort_half_edges(primitive), *last = edges + 3 * (size_t)primitive->triangle_count;
    for (struct welded_half_edge *first = edges, *end = edges; first < last; first = end) {
        while (end < last && end->vertices == first->vertices)
            end++;
        if (end - first == 1)
            open_edges[first->corner / 3] |= 1 << first->corner % 3;
        if (end - first != 2 || first[0].rising == first[1].rising)
            continue;
        uint32_t a = first[0].corner / 3, b = first[1].corner / 3;
        sets_join(sets->sheets, a, b);
        if (dot3(sets->faces[a], sets->faces[b])
            >= MIN_SMOOTH_COSINE * length3(sets->faces[a]) * length3(sets->faces[b]))
            sets_join(sets->regions, a, b);
    }
    free(edges);
}

/* Numbers the sets, and returns the area of each for the caller to free. */
static float *number_and_measure(uint32_t *sets, const vec3 *faces, uint32_t count)
{
    float *areas = allocate(sets_number(sets, count), sizeof *areas);
    for (uint32_t i = 0; i < count; i++)
        areas[sets[i]] += length3(faces[i]) / 2;
    return areas;
}

/* Returns each triangle's patch, for the caller to free. Sets the count and the sheets' areas. */
static uint32_t *number_patches(struct connectivity *sets, uint32_t count, struct patches *patches)
{
    float *sheet_areas = number_and_measure(sets->sheets, sets->faces, count);
    float *region_areas = number_and_measure(sets->regions, sets->faces, count);
    uint32_t *numbers = allocate(count, sizeof *numbers);
    uint32_t(*known)[2] =
        allocate(count, sizeof *known); /* plus one: the patch of a sheet's remainder, and of a region */
    for (uint32_t i = 0; i < count; i++) {
        bool large = region_areas[sets->regions[i]] >= MIN_PATCH_AREA;
        uint32_t *patch = &known[large ? sets->regions[i] : sets->sheets[i]][large];
        if (!*patch) {
            APPEND(patches->sheet_areas, patches->count, sheet_areas[sets->sheets[i]]);
            *patch = patches->count;
        }
        numbers[i] = *patch - 1;
    }
    free(known);
    free(region_areas);
    free(sheet_areas);
    return numbers;
}

struct patches patches_find(const struct primitive *primitive, const struct scene *scene, const struct triangle *placed)
{
    uint32_t count = primitive->triangle_count;
    struct patches patches = {.area_cdf = allocate(count, sizeof(float)), .open_edges = allocate(count, 1)};
    struct connectivity sets = {allocate(count, sizeof(vec3)), sets_create(count), sets_create(count)};
    for (uint32_t i = 0; i < count; i++)
        sets.faces[i] = face_vector(triangle_corners(scene, placed[i]));
    join_triangles(primitive, &sets, patches.open_edges);
    uint32_t *numbers = number_patches(&sets, count, &patches);
    patches.triangles = buckets_sort(numbers, count, patches.count);
    for (uint32_t patch = 0; patch < patches.count; patch++) {
        double area = 0;
        for (uint32_t i = patches.triangles.starts[patch]; i < patches.triangles.starts[patch + 1]; i++)
            patches.area_cdf[i] = area += length3(sets.faces[patches.triangles.items[i]]) / 2;
    }
    free(numbers);
    free(sets.faces);
    free(sets.sheets);
    free(sets.regions);
    return patches;
}

void patches_free(struct patches *patches)
{
    buckets_free(&patches->triangles);
    free(patches->area_cdf);
    free(patches->sheet_areas);
    free(patches->open_edges);
    *patches = (struct patches){0};
}

float patches_area(const struct patches *patches, uint32_t patch)
{
    assert(patch < patches->count);
    return patches->area_cdf[patches->triangles.starts[patch + 1] - 1];
}

uint32_t patches_sample(const struct patches *patches, uint32_t patch, float fraction)
{
    uint32_t low = patches->triangles.starts[patch], high = patches->triangles.starts[patch + 1] - 1;
    assert(low <= high && high != NONE);
    float area = fraction * patches->area_cdf[high];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (area < patches->area_cdf[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return patches->triangles.items[low];
}
