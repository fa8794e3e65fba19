/* From a mesh's primitives to one surface, and the edges across which its light is smooth. */
#include <string.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/welded_mesh.h"

enum { WELD_STEPS = 1 << 30 }; /* across the mesh: closes the gaps that rounding leaves near zero, and no others */
enum { MOST_AT_EDGE = 16 };    /* faces that are compared with each other */

/* Cosines of the angle between normals across an edge. */
static const float SAME = 0.99999f;  /* a quarter of a degree */
static const float SMOOTH = 0.9986f; /* 3 degrees: no step in the light worth a seam */
static const float CREASE = 0.76f;   /* 40 degrees: a step worth a seam even between facets narrower than a texel */
static const float FOLD = 0.17f;     /* 80 degrees, between the faces: their light differs whatever the normals say */

static const float VISIBLE_STEP = 0.3f; /* a crease's angle in radians, times a facet's width in texels */

static vec3 combined(const vec3 axes[3], vec3 a)
{
    return from_frame((struct frame){axes[0], axes[1], axes[2]}, a);
}

/* An open hash table of the surface's points. */
struct welder {
    struct patch *surface;
    uint32_t *slots; /* a point plus 1 */
    size_t slot_count;
    double scale; /* to steps */
};

static int64_t steps(const struct welder *welder, float coordinate)
{
    return isfinite(coordinate) ? (int64_t)(coordinate * welder->scale + copysign(0.5, coordinate)) : 0;
}

static uint32_t weld_point(struct welder *welder, vec3 position)
{
    int64_t x = steps(welder, position.x), y = steps(welder, position.y), z = steps(welder, position.z);
    uint64_t mixer = 0x9e3779b97f4a7c15u, hash = (((uint64_t)x * mixer + y) * mixer + z) * mixer;
    size_t slot = (hash >> 32) * welder->slot_count >> 32;
    for (; welder->slots[slot]; slot = slot + 1 < welder->slot_count ? slot + 1 : 0) {
        vec3 other = welder->surface->points[welder->slots[slot] - 1];
        if (steps(welder, other.x) == x && steps(welder, other.y) == y && steps(welder, other.z) == z)
            return welder->slots[slot] - 1;
    }
    welder->surface->points[welder->surface->point_count] = position;
    welder->slots[slot] = ++welder->surface->point_count;
    return welder->slots[slot] - 1;
}

/* Primitives may share one long list of vertices, so only those in use are looked at. */
static void weld_primitive(struct welder *welder, const struct shape *shape, uint32_t index)
{
    const struct primitive *primitive = &shape->primitives[index];
    struct patch *surface = welder->surface;
    uint32_t *points = allocate(primitive->vertex_count, sizeof *points); /* plus 1 */
    for (uint32_t i = 0, face = shape->first_triangles[index]; i < primitive->triangle_count; i++, face++) {
        vec3 positions[3];
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t vertex = primitive->corners[3 * i + k];
            if (!points[vertex])
                points[vertex] = 1 + weld_point(welder, combined(shape->axes, primitive->positions[vertex]));
            surface->corners[3 * face + k] = points[vertex] - 1;
            positions[k] = surface->points[points[vertex] - 1];
        }
        surface->faces[face] = face_of(positions[0], positions[1], positions[2], face);
    }
    free(points);
}

void shape_weld(struct shape *shape)
{
    uint32_t face_count = shape->first_triangles[shape->primitive_count];
    size_t most_points = 0;
    float reach = 0;
    for (uint32_t i = 0; i < shape->primitive_count; i++) {
        const struct primitive *primitive = &shape->primitives[i];
        most_points += (size_t)least(primitive->vertex_count, 3.0 * primitive->triangle_count);
        for (uint32_t corner = 0; corner < 3 * primitive->triangle_count; corner++) {
            float distance = largest(abs3(combined(shape->axes, primitive->positions[primitive->corners[corner]])));
            reach = isfinite(distance) ? greater(distance, reach) : reach;
        }
    }
    shape->surface = (struct patch){.faces = allocate(face_count, sizeof(struct face)),
                                    .points = allocate(most_points, sizeof(vec3)),
                                    .corners = allocate(face_count, 3 * sizeof(uint32_t)),
                                    .face_count = face_count};
    struct welder welder = {&shape->surface, allocate(2 * most_points, sizeof(uint32_t)), 2 * most_points,
                            reach > 0 ? WELD_STEPS / (double)reach : 0};
    for (uint32_t i = 0; i < shape->primitive_count; i++)
        weld_primitive(&welder, shape, i);
    free(welder.slots);
}

/* For each corner, the normal that its light is gathered about. */
static vec3 *corner_normals(const struct shape *shape)
{
    const vec3 *axes = shape->axes;
    vec3 cofactors[3] = {cross3(axes[1], axes[2]), cross3(axes[2], axes[0]), cross3(axes[0], axes[1])};
    vec3 *normals = allocate(shape->surface.face_count, 3 * sizeof *normals);
    for (uint32_t i = 0, corner = 0; i < shape->primitive_count; i++) {
        const struct primitive *primitive = &shape->primitives[i];
        for (uint32_t k = 0; k < 3 * primitive->triangle_count; k++, corner++) {
            vec3 given = primitive->normals ? combined(cofactors, primitive->normals[primitive->corners[k]]) : splat(0);
            normals[corner] = dot3(given, given) > 0 ? normalised(given) : shape->surface.faces[corner / 3].normal;
        }
    }
    return normals;
}

/* The cosine of the greatest step in the normal across an edge. */
static float agreement(const vec3 *normals, uint32_t side, uint32_t twin)
{
    return lesser(dot3(normals[side], normals[next_corner(twin)]), dot3(normals[next_corner(side)], normals[twin]));
}

/* Other threads may be at the face's other sides. */
static void make_hard(struct patch *surface, uint32_t side)
{
    surface->twins[side] = NONE;
    __atomic_fetch_or(&surface->faces[side / 3].hard_sides, 1 << side % 3, __ATOMIC_RELAXED);
}

/* The sides along one edge. */
struct edge {
    uint32_t sides[MOST_AT_EDGE];
    uint32_t count;
};

/* Whether another face stands on the edge in front of both, as a wall does between two floors. */
static bool is_walled(const struct patch *surface, const struct edge *edge, uint32_t side, uint32_t twin)
{
    for (uint32_t i = 0; edge->count > 2 && i < edge->count; i++) {
        vec3 rise = side_inward(surface, edge->sides[i]);
        if (lesser(dot3(rise, surface->faces[side / 3].normal), dot3(rise, surface->faces[twin / 3].normal)) > FOLD)
            return true;
    }
    return false;
}

/* Pairs sides in their order, so that the layers of a doubled surface each keep to themselves. */
static void pair_sides(struct patch *surface, const vec3 *normals, const struct edge *edge)
{
    for (uint32_t i = 0; edge->count > 1 && i < edge->count; i++) {
        uint32_t side = edge->sides[i];
        for (uint32_t j = i + 1; j < edge->count && surface->twins[side] == NONE; j++) {
            uint32_t twin = edge->sides[j];
            if (surface->twins[twin] == NONE && surface->corners[side] != surface->corners[twin]
                && agreement(normals, side, twin) > CREASE
                && dot3(surface->faces[side / 3].normal, surface->faces[twin / 3].normal) > FOLD
                && !is_walled(surface, edge, side, twin)) {
                surface->twins[side] = twin;
                surface->twins[twin] = side;
            }
        }
        if (surface->twins[side] == NONE)
            make_hard(surface, side);
    }
}

/* The keys are sorted, with the edge in their high halves and a side in the low. */
static void pair_edges(struct patch *surface, const vec3 *normals, const uint64_t *keys, uint32_t count)
{
    struct edge edge = {0};
    for (uint32_t i = 0; i < count; i++) {
        edge.sides[edge.count++] = (uint32_t)keys[i];
        if (i + 1 == count || keys[i + 1] >> 32 != keys[i] >> 32 || edge.count == MOST_AT_EDGE) {
            pair_sides(surface, normals, &edge);
            edge.count = 0;
        }
    }
}

struct pairing {
    struct patch *surface;
    const vec3 *normals;
    struct buckets sides; /* by their lower ends */
};

static void pair_at_points(void *context, size_t first, size_t end)
{
    const struct pairing *pairing = context;
    const uint32_t *starts = pairing->sides.starts, *corners = pairing->surface->corners;
    uint64_t *keys = allocate(starts[end] - starts[first], sizeof *keys);
    for (size_t lower = first; lower < end; lower++) {
        uint32_t count = starts[lower + 1] - starts[lower];
        for (uint32_t i = 0; i < count; i++) {
            uint32_t side = pairing->sides.items[starts[lower] + i];
            keys[i] = (uint64_t)(corners[side] ^ corners[next_corner(side)]) << 32 | side;
        }
        qsort(keys, count, sizeof *keys, compare_keys);
        pair_edges(pairing->surface, pairing->normals, keys, count);
    }
    free(keys);
}

static void find_twins(struct patch *surface, const vec3 *normals)
{
    uint32_t side_count = 3 * surface->face_count, *lower_ends = allocate(side_count, sizeof *lower_ends);
    for (uint32_t side = 0; side < side_count; side++) {
        uint32_t from = surface->corners[side], to = surface->corners[next_corner(side)];
        lower_ends[side] = surface->faces[side / 3].area > 0 ? (from < to ? from : to) : NONE;
    }
    struct pairing pairing = {surface, normals, buckets_sort(lower_ends, side_count, surface->point_count)};
    surface->twins = memset(lower_ends, 0xff, side_count * sizeof *lower_ends);
    parallel_for(surface->point_count, 1 << 12, pair_at_points, &pairing);
    buckets_free(&pairing.sides);
}

/* A region that normals run through without any step. */
struct region {
    double area, perimeter;
};

/* Gives each face the number of its region in `numbers`, which starts as disjoint sets. */
static struct region *find_regions(const struct patch *surface, const float *agreements, uint32_t *numbers)
{
    uint32_t side_count = 3 * surface->face_count;
    for (uint32_t side = 0; side < side_count; side++)
        if (agreements[side] > SAME)
            sets_join(numbers, side / 3, surface->twins[side] / 3);
    struct region *regions = allocate(sets_number(numbers, surface->face_count), sizeof *regions);
    for (uint32_t side = 0; side < side_count; side++) {
        regions[numbers[side / 3]].area += surface->faces[side / 3].area / 3.0;
        regions[numbers[side / 3]].perimeter += agreements[side] > SAME ? 0 : side_length(surface, side);
    }
    return regions;
}

/* Parts two regions at a slighter crease too, if either is wide enough to show the step. A finely faceted surface stays
 * whole, where a chart for each facet would be nearly all padding, and so does the tip of a smooth cone. */
static void break_creases(struct patch *surface, const vec3 *normals)
{
    uint32_t side_count = 3 * surface->face_count, *numbers = sets_create(surface->face_count);
    float *agreements = allocate(side_count, sizeof *agreements);
    for (uint32_t side = 0; side < side_count; side++)
        if (surface->twins[side] < side)
            agreements[side] = agreements[surface->twins[side]] = agreement(normals, side, surface->twins[side]);
    struct region *regions = find_regions(surface, agreements, numbers);
    for (uint32_t side = 0; side < side_count; side++) {
        if (surface->twins[side] == NONE || agreements[side] > SMOOTH)
            continue;
        const struct region *a = &regions[numbers[side / 3]], *b = &regions[numbers[surface->twins[side] / 3]];
        double width = 2 * most(a->area / a->perimeter, b->area / b->perimeter) / surface->texel;
        if (a != b && width > 1 && width * acosf(agreements[side]) > VISIBLE_STEP)
            make_hard(surface, side);
    }
    free(regions);
    free(numbers);
    free(agreements);
}

void shape_join(struct shape *shape)
{
    vec3 *normals = corner_normals(shape);
    find_twins(&shape->surface, normals);
    break_creases(&shape->surface, normals);
    free(normals);
}
