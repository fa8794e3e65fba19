#include "common/sheets.h"

#include <string.h>
#include <xxhash.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"

#define FOLD_COSINE 0.999f /* two triangles that leave an edge this nearly alike lie on each other */

enum { GRAIN = 1 << 13 }; /* triangles */

/* An edge of one triangle. Its number is three times the triangle's, plus that of its first corner. */
struct half_edge {
    vec3 ends[2]; /* in an order that depends on their positions alone */
    vec3 opposite;
};

static struct half_edge half_edge_at(const struct scene *scene, const struct triangle *triangles, size_t number)
{
    vec3 points[3];
    for (size_t i = 0; i < 3; i++) /* Adding zero turns -0 into 0, whose bytes hash differently. */
        points[i] = plus(scene->positions[triangles[number / 3].corners[(number + i) % 3]], splat(0));
    vec3 step = minus(points[1], points[0]);
    bool swapped = step.x != 0 ? step.x < 0 : step.y != 0 ? step.y < 0 : step.z < 0;
    return (struct half_edge){{points[swapped], points[!swapped]}, points[2]};
}

static bool have_same_ends(struct half_edge a, struct half_edge b)
{
    return !(largest(max3(abs3(minus(a.ends[0], b.ends[0])), abs3(minus(a.ends[1], b.ends[1])))) > 0);
}

struct edge_matching {
    const struct scene *scene;
    const struct triangle *triangles;
    size_t count; /* of half-edges */
    uint32_t part_count;
    uint32_t *hashes, *firsts;
};

static void hash_half_edges(void *context, size_t first, size_t end)
{
    const struct edge_matching *matching = context;
    for (size_t number = first; number < end; number++) {
        struct half_edge edge = half_edge_at(matching->scene, matching->triangles, number);
        matching->hashes[number] = (uint32_t)XXH3_64bits(edge.ends, sizeof edge.ends);
    }
}

static bool are_matched(const struct edge_matching *matching, uint32_t one, uint32_t other)
{
    return matching->hashes[one] == matching->hashes[other]
           && have_same_ends(half_edge_at(matching->scene, matching->triangles, one),
                             half_edge_at(matching->scene, matching->triangles, other));
}

/* The hashes' lowest bits divide the half-edges into parts, each with a hash table of its own. */
static void match_part(void *context, size_t part, size_t end)
{
    const struct edge_matching *matching = context;
    uint32_t *numbers = NULL, count = 0;
    for (uint32_t number = 0; number < matching->count; number++)
        if ((matching->hashes[number] & (matching->part_count - 1)) == part)
            APPEND(numbers, count, number);
    size_t slot_count = 2 * (size_t)count + 1;
    uint32_t *slots = memset(allocate(slot_count, sizeof *slots), 0xff, slot_count * sizeof *slots);
    for (uint32_t i = 0; i < count; i++) {
        size_t slot = (uint64_t)matching->hashes[numbers[i]] * slot_count >> 32;
        while (slots[slot] != NONE && !are_matched(matching, slots[slot], numbers[i]))
            slot = slot + 1 < slot_count ? slot + 1 : 0;
        slots[slot] = matching->firsts[numbers[i]] = slots[slot] == NONE ? numbers[i] : slots[slot];
    }
    free(slots);
    free(numbers);
    (void)end;
}

/* Returns, for each half-edge, the first one that has the same ends. The caller frees the array. */
static uint32_t *match_half_edges(const struct scene *scene, const struct triangle *triangles, size_t count)
{
    struct edge_matching matching = {scene,
                                     triangles,
                                     3 * count,
                                     count > GRAIN ? 8 : 1,
                                     allocate(3 * count, sizeof(uint32_t)),
                                     allocate(3 * count, sizeof(uint32_t))};
    parallel_for(matching.count, 3 * GRAIN, hash_half_edges, &matching);
    parallel_for(matching.part_count, 1, match_part, &matching);
    free(matching.hashes);
    return matching.firsts;
}

/* Returns a unit normal that identifies the direction in which the triangle leaves the edge, whatever its
 * winding. */
static vec3 way_from(struct half_edge edge)
{
    return normalised(cross3(minus(edge.ends[1], edge.ends[0]), minus(edge.opposite, edge.ends[0])));
}

struct sheets sheets_find(const struct scene *scene, const struct triangle *triangles, uint32_t count)
{
    struct sheets sheets = {sets_create(count), allocate(count, sizeof(float)), 0};
    uint32_t *firsts = match_half_edges(scene, triangles, count);
    bool *inner = allocate(3 * (size_t)count, sizeof *inner); /* indexed by an edge's first half-edge */
    for (uint32_t number = 0; number < 3 * count; number++) {
        uint32_t first = firsts[number];
        if (first == number)
            continue;
        sets_join(sheets.of_triangle, number / 3, first / 3);
        inner[first] |=
            dot3(way_from(half_edge_at(scene, triangles, number)), way_from(half_edge_at(scene, triangles, first)))
            < FOLD_COSINE;
    }
    for (uint32_t number = 0; number < 3 * count; number++) {
        if (inner[firsts[number]])
            continue;
        struct half_edge edge = half_edge_at(scene, triangles, number);
        sheets.rim_lengths[number / 3] += length3(minus(edge.ends[1], edge.ends[0]));
    }
    sheets.count = sets_number(sheets.of_triangle, count);
    free(inner);
    free(firsts);
    return sheets;
}

void sheets_free(struct sheets *sheets)
{
    free(sheets->of_triangle);
    free(sheets->rim_lengths);
    *sheets = (struct sheets){0};
}
