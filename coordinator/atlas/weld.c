/* Welds a mesh's primitives into one surface, and pairs the half-edges across which its lighting is smooth. */
#include <assert.h>
#include <string.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/welded_mesh.h"

/* Positions are quantised to this many steps of the largest coordinate, which closes only the gaps that rounding
 * leaves near zero. */
enum { WELD_STEPS = 1 << 30 };
enum { MAX_AT_EDGE = 16 }; /* the most faces on one edge that are compared with each other */

/* Cosines of the angle between normals across an edge. */
static const float COS_SAME = 0.99999f;  /* a quarter of a degree */
static const float COS_SMOOTH = 0.9986f; /* 3 degrees; a smaller step in the light is never worth a seam */
/* 40 degrees; a larger step is worth a seam even between faces narrower than a texel */
static const float COS_CREASE = 0.76f;
/* 80 degrees between faces, whose light then differs whatever the vertex normals are */
static const float COS_FOLD = 0.17f;

/* the limit on a crease's angle in radians times the region's width in texels */
static const float VISIBLE_STEP = 0.3f;

static vec3 combined(const vec3 axes[3], vec3 a)
{
    return from_frame((struct frame){axes[0], axes[1], axes[2]}, a);
}

/* An open-addressing hash table of the surface's points. */
struct welder {
    struct patch *surface;
    uint32_t *slots; /* each a point's index plus 1, or 0 */
    size_t slot_count;
    double scale; /* from a coordinate to quantisation steps */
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

/* Primitives may share one long list of vertices, so only the vertices in use are welded. */
static void weld_primitive(struct welder *welder, const struct welded_mesh *mesh, uint32_t index)
{
    const struct primitive *primitive = &mesh->primitives[index];
    struct patch *surface = welder->surface;
    uint32_t *points = allocate(primitive->vertex_count, sizeof *points); /* each index plus 1 */
    for (uint32_t i = 0, face = mesh->first_triangles[index]; i < primitive->triangle_count; i++, face++) {
        vec3 positions[3];
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t vertex = primitive->corners[3 * i + k];
            if (!points[vertex])
                points[vertex] = 1 + weld_point(welder, combined(mesh->axes, primitive->positions[vertex]));
            surface->corners[3 * face + k] = points[vertex] - 1;
            positions[k] = surface->points[points[vertex] - 1];
        }
        surface->faces[face] = face_of(positions[0], positions[1], positions[2], face);
    }
    free(points);
}

void mesh_weld(struct welded_mesh *mesh)
{
    uint32_t face_count = mesh->first_triangles[mesh->primitive_count];
    size_t max_points = 0;
    float extent = 0;
    for (uint32_t i = 0; i < mesh->primitive_count; i++) {
        const struct primitive *primitive = &mesh->primitives[i];
        max_points += (size_t)min_double(primitive->vertex_count, 3.0 * primitive->triangle_count);
        for (uint32_t corner = 0; corner < 3 * primitive->triangle_count; corner++) {
            float distance = largest(abs3(combined(mesh->axes, primitive->positions[primitive->corners[corner]])));
            extent = isfinite(distance) ? greater(distance, extent) : extent;
        }
    }
    mesh->surface = (struct patch){.faces = allocate(face_count, sizeof(struct patch_face)),
                                   .points = allocate(max_points, sizeof(vec3)),
                                   .corners = allocate(face_count, 3 * sizeof(uint32_t)),
                                   .face_count = face_count};
    struct welder welder = {&mesh->surface, allocate(2 * max_points, sizeof(uint32_t)), 2 * max_points,
                            extent > 0 ? WELD_STEPS / (double)extent : 0};
    for (uint32_t i = 0; i < mesh->primitive_count; i++)
        weld_primitive(&welder, mesh, i);
    assert(mesh->surface.point_count <= max_points);
    free(welder.slots);
}

/* Returns each corner's shading normal, in an array that the caller frees. */
static vec3 *corner_normals(const struct welded_mesh *mesh)
{
    const vec3 *axes = mesh->axes;
    vec3 cofactors[3] = {cross3(axes[1], axes[2]), cross3(axes[2], axes[0]), cross3(axes[0], axes[1])};
    vec3 *normals = allocate(mesh->surface.face_count, 3 * sizeof *normals);
    for (uint32_t i = 0, corner = 0; i < mesh->primitive_count; i++) {
        const struct primitive *primitive = &mesh->primitives[i];
        for (uint32_t k = 0; k < 3 * primitive->triangle_count; k++, corner++) {
            vec3 given = primitive->normals ? combined(cofactors, primitive->normals[primitive->corners[k]]) : splat(0);
            normals[corner] = dot3(given, given) > 0 ? normalised(given) : mesh->surface.faces[corner / 3].normal;
        }
    }
    return normals;
}

/* Returns the cosine of the larger of the normal's steps across the two ends of an edge. */
static float normal_cosine(const vec3 *normals, uint32_t half_edge, uint32_t twin)
{
    return lesser(dot3(normals[half_edge], normals[next_corner(twin)]),
                  dot3(normals[next_corner(half_edge)], normals[twin]));
}

/* The update is atomic, since other threads may be at the face's other half-edges. */
static void make_hard(struct patch *surface, uint32_t half_edge)
{
    surface->twins[half_edge] = NONE;
    __atomic_fetch_or(&surface->faces[half_edge / 3].hard_edges, 1 << half_edge % 3, __ATOMIC_RELAXED);
}

/* The half-edges that lie along one edge. */
struct weld_edge {
    uint32_t half_edges[MAX_AT_EDGE];
    uint32_t count;
};

/* Returns whether a third face rises from the edge in front of both faces, as a wall does between two floors. */
static bool is_walled(const struct patch *surface, const struct weld_edge *edge, uint32_t half_edge, uint32_t twin)
{
    for (uint32_t i = 0; edge->count > 2 && i < edge->count; i++) {
        vec3 rise = half_edge_inward(surface, edge->half_edges[i]);
        if (lesser(dot3(rise, surface->faces[half_edge / 3].normal), dot3(rise, surface->faces[twin / 3].normal))
            > COS_FOLD)
            return true;
    }
    return false;
}

/* Pairs half-edges in their order, so that the layers of a doubled surface stay separate. */
static void pair_half_edges(struct patch *surface, const vec3 *normals, const struct weld_edge *edge)
{
    for (uint32_t i = 0; edge->count > 1 && i < edge->count; i++) {
        uint32_t half_edge = edge->half_edges[i];
        for (uint32_t j = i + 1; j < edge->count && surface->twins[half_edge] == NONE; j++) {
            uint32_t twin = edge->half_edges[j];
            if (surface->twins[twin] == NONE && surface->corners[half_edge] != surface->corners[twin]
                && normal_cosine(normals, half_edge, twin) > COS_CREASE
                && dot3(surface->faces[half_edge / 3].normal, surface->faces[twin / 3].normal) > COS_FOLD
                && !is_walled(surface, edge, half_edge, twin)) {
                surface->twins[half_edge] = twin;
                surface->twins[twin] = half_edge;
            }
        }
        if (surface->twins[half_edge] == NONE)
            make_hard(surface, half_edge);
    }
}

/* The keys are sorted. Their high 32 bits identify an edge, and their low 32 bits are a half-edge. */
static void pair_edges(struct patch *surface, const vec3 *normals, const uint64_t *keys, uint32_t count)
{
    struct weld_edge edge = {0};
    for (uint32_t i = 0; i < count; i++) {
        edge.half_edges[edge.count++] = (uint32_t)keys[i];
        if (i + 1 == count || keys[i + 1] >> 32 != keys[i] >> 32 || edge.count == MAX_AT_EDGE) {
            pair_half_edges(surface, normals, &edge);
            edge.count = 0;
        }
    }
}

struct twin_search {
    struct patch *surface;
    const vec3 *normals;
    struct buckets half_edges; /* grouped by the end with the lower index */
};

static void pair_at_points(void *context, size_t first, size_t end)
{
    const struct twin_search *search = context;
    const uint32_t *starts = search->half_edges.starts, *corners = search->surface->corners;
    uint64_t *keys = allocate(starts[end] - starts[first], sizeof *keys);
    for (size_t lower = first; lower < end; lower++) {
        uint32_t count = starts[lower + 1] - starts[lower];
        for (uint32_t i = 0; i < count; i++) {
            uint32_t half_edge = search->half_edges.items[starts[lower] + i];
            keys[i] = (uint64_t)(corners[half_edge] ^ corners[next_corner(half_edge)]) << 32 | half_edge;
        }
        qsort(keys, count, sizeof *keys, compare_keys);
        pair_edges(search->surface, search->normals, keys, count);
    }
    free(keys);
}

static void find_twins(struct patch *surface, const vec3 *normals)
{
    uint32_t half_edge_count = 3 * surface->face_count, *lower_ends = allocate(half_edge_count, sizeof *lower_ends);
    for (uint32_t half_edge = 0; half_edge < half_edge_count; half_edge++) {
        uint32_t from = surface->corners[half_edge], to = surface->corners[next_corner(half_edge)];
        lower_ends[half_edge] = surface->faces[half_edge / 3].area > 0 ? (from < to ? from : to) : NONE;
    }
    struct twin_search search = {surface, normals, buckets_sort(lower_ends, half_edge_count, surface->point_count)};
    surface->twins = memset(lower_ends, 0xff, half_edge_count * sizeof *lower_ends);
    parallel_for(surface->point_count, 1 << 12, pair_at_points, &search);
    buckets_free(&search.half_edges);
}

/* A region over which the normals are continuous. */
struct smooth_region {
    double area, perimeter;
};

/* `numbers` comes as disjoint sets of single faces, and gets each face's region. The caller frees the result. */
static struct smooth_region *find_regions(const struct patch *surface, const float *cosines, uint32_t *numbers)
{
    uint32_t half_edge_count = 3 * surface->face_count;
    for (uint32_t half_edge = 0; half_edge < half_edge_count; half_edge++)
        if (cosines[half_edge] > COS_SAME)
            sets_join(numbers, half_edge / 3, surface->twins[half_edge] / 3);
    struct smooth_region *regions = allocate(sets_number(numbers, surface->face_count), sizeof *regions);
    for (uint32_t half_edge = 0; half_edge < half_edge_count; half_edge++) {
        regions[numbers[half_edge / 3]].area += surface->faces[half_edge / 3].area / 3.0;
        regions[numbers[half_edge / 3]].perimeter +=
            cosines[half_edge] > COS_SAME ? 0 : half_edge_length(surface, half_edge);
    }
    return regions;
}

/* Also separates two regions at a slighter crease, if either is wide enough to show the step in the light. A finely
 * faceted surface stays whole, since a chart for each face would be nearly all padding. So does the tip of a smooth
 * cone. */
static void break_creases(struct patch *surface, const vec3 *normals)
{
    uint32_t half_edge_count = 3 * surface->face_count, *numbers = sets_create(surface->face_count);
    float *cosines = allocate(half_edge_count, sizeof *cosines);
    for (uint32_t half_edge = 0; half_edge < half_edge_count; half_edge++)
        if (surface->twins[half_edge] < half_edge)
            cosines[half_edge] = cosines[surface->twins[half_edge]] =
                normal_cosine(normals, half_edge, surface->twins[half_edge]);
    struct smooth_region *regions = find_regions(surface, cosines, numbers);
    for (uint32_t half_edge = 0; half_edge < half_edge_count; half_edge++) {
        if (surface->twins[half_edge] == NONE || cosines[half_edge] > COS_SMOOTH)
            continue;
        const struct smooth_region *a = &regions[numbers[half_edge / 3]],
                                   *b = &regions[numbers[surface->twins[half_edge] / 3]];
        double width = 2 * max_double(a->area / a->perimeter, b->area / b->perimeter) / surface->texel;
        if (a != b && width > 1 && width * acosf(cosines[half_edge]) > VISIBLE_STEP)
            make_hard(surface, half_edge);
    }
    free(regions);
    free(numbers);
    free(cosines);
}

void mesh_find_twins(struct welded_mesh *mesh)
{
    assert(!mesh->surface.twins);
    vec3 *normals = corner_normals(mesh);
    find_twins(&mesh->surface, normals);
    break_creases(&mesh->surface, normals);
    free(normals);
}
