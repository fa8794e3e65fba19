/* Finds overlaps and narrow slots in a flattened patch from its boundary. If no face is flipped, a patch overlaps
 * itself only if its boundary does. */
#include "common/memory.h"
#include "coordinator/atlas/patch.h"

enum { LEAF_EDGES = 12, MAX_DEPTH = 24 };

static const double RELATIVE_EPSILON = 1e-4; /* of an edge's length; a shallower crossing is rounding error */

/* The following lengths are in texels. */
static const double FILTER_RADIUS = 2; /* A filter may mix points that are this near in the chart. */
static const double FAR = 3.5;         /* Points this far apart on the surface must not be mixed. */
static const double CRACK = 0.05;      /* A narrower slot is only a T-junction, unless a wall stands in it. */
/* The light across a slot may differ if the way round its end is this long. */
static const double MIN_SLOT_PERIMETER = 12;
/* Narrower patches keep their slots, since splitting them would leave only padding. */
static const double WIDE_PATCH = 3;
static const double SPACING = 0.5; /* between the boundary edges that are tested for nearness */

/* A half-edge on the boundary. The patch is on its left. */
struct boundary_edge {
    point before, from, to;
    uint32_t half_edge;
    double distance, loop_length; /* along its boundary loop: as far as `from`, and all the way round */
};

/* A search for two boundary edges, at most `radius` apart, for which `conflict` is true. */
struct boundary_search {
    const struct patch *patch;
    bool (*conflict)(const struct patch *patch, const struct boundary_edge *a, const struct boundary_edge *b);
    double radius;
};

static bool straddles(const struct boundary_edge *a, const struct boundary_edge *b)
{
    point along = a->to - a->from;
    double first = point_cross(along, b->from - a->from), second = point_cross(along, b->to - a->from);
    double epsilon = RELATIVE_EPSILON * point_dot(along, along);
    return min_double(first, second) < -epsilon && max_double(first, second) > epsilon;
}

/* Returns the angle from `start` to `a`, towards the patch's inside, from just under 0 to nearly 2 pi. */
static double angle_from(point start, point a)
{
    double angle = carg(a * conj(start));
    return angle < -RELATIVE_EPSILON ? angle + 2 * M_PI : angle;
}

/* Returns whether the boundary at the start of `b` touches `a` and continues inside it or along it. Overlapping
 * faces that were modelled on a grid touch in this way without ever crossing. */
static bool enters(const struct boundary_edge *a, const struct boundary_edge *b)
{
    point along = a->to - a->from, delta = b->from - a->from, outgoing = b->to - b->from;
    double squared = point_dot(along, along), ahead = point_dot(along, delta), aside = point_cross(along, delta);
    if (fabs(aside) > RELATIVE_EPSILON * squared)
        return false;
    double epsilon = RELATIVE_EPSILON * sqrt(squared * min_double(squared, point_dot(outgoing, outgoing)));
    if (fabs(aside) > epsilon || ahead < -epsilon || ahead > squared - epsilon)
        return false;
    double inside = (ahead < epsilon ? angle_from(along, a->before - a->from) : M_PI) - RELATIVE_EPSILON;
    double arriving = angle_from(along, b->before - b->from);
    return angle_from(along, outgoing) < inside || (arriving > RELATIVE_EPSILON && arriving < inside);
}

static bool crosses(const struct patch *patch, const struct boundary_edge *a, const struct boundary_edge *b)
{
    (void)patch;
    return enters(a, b) || (straddles(a, b) && straddles(b, a));
}

/* Three distances, in texels, from a point on one boundary edge to the nearest point on another. */
struct edge_distances {
    double in_chart, on_surface, along_outline;
};

static vec3 point_on_surface(const struct patch *patch, uint32_t half_edge, double t)
{
    vec3 start = corner_point(patch, half_edge);
    return plus_scaled(start, minus(corner_point(patch, next_corner(half_edge)), start), t);
}

static struct edge_distances distances_between(const struct patch *patch, const struct boundary_edge *a,
                                               const struct boundary_edge *b, double t)
{
    point along = a->to - a->from, target = b->from + t * (b->to - b->from);
    double nearest = min_double(max_double(point_dot(target - a->from, along) / point_dot(along, along), 0), 1);
    double gap = point_length(a->from + nearest * along - target) / patch->texel;
    if (gap > FILTER_RADIUS)
        return (struct edge_distances){.in_chart = gap};
    vec3 apart = minus(point_on_surface(patch, a->half_edge, nearest), point_on_surface(patch, b->half_edge, t));
    double way = fabs(a->distance + nearest * half_edge_length(patch, a->half_edge) - b->distance
                      - t * half_edge_length(patch, b->half_edge));
    return (struct edge_distances){gap, length3(apart) / patch->texel,
                                   min_double(way, a->loop_length - way) / patch->texel};
}

static bool is_false_neighbour(const struct patch *patch, const struct boundary_edge *a, const struct boundary_edge *b)
{
    struct edge_distances start = distances_between(patch, a, b, 0);
    return start.in_chart <= FILTER_RADIUS && start.on_surface > FAR;
}

static bool faces_across_slot(const struct patch *patch, const struct boundary_edge *a, const struct boundary_edge *b)
{
    struct edge_distances middle = distances_between(patch, a, b, 0.5);
    if (middle.in_chart > FILTER_RADIUS || middle.along_outline < MIN_SLOT_PERIMETER)
        return false;
    point ahead = point_direction(a->to - a->from);
    bool facing = point_dot(ahead, point_direction(b->to - b->from)) < -0.9
                  && point_cross(ahead, (b->from + b->to) / 2 - a->from) < CRACK * patch->texel;
    bool walled = patch->faces[a->half_edge / 3].hard_edges >> a->half_edge % 3 & 1;
    return facing && (walled || middle.on_surface > CRACK);
}

static uint32_t search_pairs(const struct boundary_search *search, const struct boundary_edge *edges, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < count; j++)
            if (i != j && search->conflict(search->patch, &edges[i], &edges[j]))
                return edges[i].half_edge;
    return NONE;
}

/* Moves the edges that are within `margin` of a region to the front, and returns their count. */
static uint32_t select_near(struct boundary_edge *edges, uint32_t count, struct bounds2 region, double margin)
{
    point middle = (region.low + region.high) / 2, half = bounds_size(region) / 2 + point_at(margin, margin);
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct boundary_edge edge = edges[i];
        point delta = (edge.to - edge.from) / 2, offset = edge.from + delta - middle;
        double x = fabs(creal(delta)), y = fabs(cimag(delta));
        if (fabs(creal(offset)) <= creal(half) + x && fabs(cimag(offset)) <= cimag(half) + y
            && fabs(point_cross(delta, offset)) <= creal(half) * y + cimag(half) * x) {
            edges[i] = edges[found];
            edges[found++] = edge;
        }
    }
    return found;
}

/* Halves the region recursively until it has few edges. Returns a half-edge that conflicts with another, or NONE. */
static uint32_t search_region(const struct boundary_search *search, struct boundary_edge *edges, uint32_t count,
                              struct bounds2 region, int depth)
{
    point size = bounds_size(region);
    if (count <= LEAF_EDGES || depth == MAX_DEPTH || point_length(size) < 2 * search->radius)
        return search_pairs(search, edges, count);
    point half = creal(size) > cimag(size) ? creal(size) / 2 : point_at(0, cimag(size) / 2);
    struct bounds2 halves[2] = {{region.low, region.high - half}, {region.low + half, region.high}};
    double margin = search->radius / 2 + RELATIVE_EPSILON * point_length(half);
    uint32_t found = NONE;
    for (int i = 0; i < 2 && found == NONE; i++)
        found = search_region(search, edges, select_near(edges, count, halves[i], margin), halves[i], depth + 1);
    return found;
}

static uint32_t next_boundary_edge(const struct patch *patch, uint32_t half_edge)
{
    half_edge = next_corner(half_edge);
    while (patch->twins[half_edge] != NONE)
        half_edge = next_corner(patch->twins[half_edge]);
    return half_edge;
}

/* Lists the boundary loop by loop, and skips edges that end less than `spacing` after the last one listed. The
 * caller owns the result. */
static struct boundary_edge *list_boundary_edges(const struct patch *patch, const point *uvs, double spacing,
                                                 uint32_t *count)
{
    struct boundary_edge *edges = NULL;
    bool *seen = allocate(3 * patch->face_count, sizeof *seen);
    for (uint32_t start = 0; start < 3 * patch->face_count; start++) {
        uint32_t first = *count;
        double distance = 0, taken = -INFINITY;
        for (uint32_t last = start; patch->twins[last] == NONE && !seen[last]; last = next_boundary_edge(patch, last)) {
            uint32_t half_edge = next_boundary_edge(patch, last);
            struct boundary_edge edge = {uvs[patch->corners[last]],
                                         uvs[patch->corners[half_edge]],
                                         uvs[patch->corners[next_corner(half_edge)]],
                                         half_edge,
                                         distance,
                                         0};
            seen[last] = true;
            distance += half_edge_length(patch, half_edge);
            if (distance - taken >= spacing) {
                APPEND(edges, *count, edge);
                taken = distance;
            }
        }
        for (uint32_t i = first; i < *count; i++)
            edges[i].loop_length = distance;
    }
    free(seen);
    return edges;
}

static uint32_t search_outline(struct boundary_search search, const point *uvs)
{
    uint32_t count = 0;
    struct boundary_edge *edges =
        list_boundary_edges(search.patch, uvs, search.radius * SPACING / FILTER_RADIUS, &count);
    struct bounds2 bounds = bounds_empty();
    for (uint32_t i = 0; i < count; i++)
        bounds = bounds_with(bounds_with(bounds, edges[i].from), edges[i].to);
    uint32_t found = search_region(&search, edges, count, bounds, 0);
    free(edges);
    return found;
}

bool patch_overlaps(const struct patch *patch, const point *uvs)
{
    return search_outline((struct boundary_search){patch, crosses, 0}, uvs) != NONE
           || search_outline((struct boundary_search){patch, is_false_neighbour, FILTER_RADIUS * patch->texel}, uvs)
                  != NONE;
}

uint32_t patch_find_slot(const struct patch *patch, const point *uvs)
{
    if (2 * patch_area(patch) < WIDE_PATCH * patch->texel * patch_perimeter(patch))
        return NONE;
    return search_outline((struct boundary_search){patch, faces_across_slot, FILTER_RADIUS * patch->texel}, uvs);
}
