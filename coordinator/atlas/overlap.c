/* With no face flipped, a chart can only lie over itself if its outline does. */
#include "common/memory.h"
#include "coordinator/atlas/patch.h"

enum { FEW_BORDERS = 12, DEEPEST = 24 };

static const double REACH = 2;    /* in texels: places this near may be mixed by a filter */
static const double FAR = 3.5;    /* in texels: places this far apart on the surface must not be */
static const double GRAZE = 1e-4; /* of an edge's length: a crossing no deeper is rounding */

/* A side on the outline. */
struct border {
    point from, to;
    vec3 start, end; /* on the surface */
};

static bool straddles(const struct border *a, const struct border *b)
{
    point along = a->to - a->from;
    double first = point_cross(along, b->from - a->from), second = point_cross(along, b->to - a->from);
    double graze = GRAZE * point_dot(along, along);
    return least(first, second) < -graze && most(first, second) > graze;
}

/* Whether the start of `b` is near `a` in the chart only. */
static bool is_false_neighbour(const struct border *a, const struct border *b, double texel)
{
    point along = a->to - a->from;
    double share = least(most(point_dot(b->from - a->from, along) / point_dot(along, along), 0), 1);
    point gap = a->from + share * along - b->from;
    if (point_dot(gap, gap) > REACH * REACH * texel * texel)
        return false;
    return length3(plus_scaled(minus(a->start, b->start), minus(a->end, a->start), share)) > FAR * texel;
}

static bool clash(const struct border *a, const struct border *b, double texel)
{
    bool doubled = a->from == b->from && a->to == b->to;
    return doubled || (straddles(a, b) && straddles(b, a)) || is_false_neighbour(a, b, texel)
           || is_false_neighbour(b, a, texel);
}

static bool any_pair_clashes(const struct border *borders, uint32_t count, double texel)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < i; j++)
            if (clash(&borders[i], &borders[j], texel))
                return true;
    return false;
}

/* Moves the borders that come within `margin` of a region to the front, and returns how many they are. */
static uint32_t select_near(struct border *borders, uint32_t count, struct bounds region, double margin)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct border border = borders[i];
        struct bounds box = bounds_with((struct bounds){border.from, border.from}, border.to);
        point beyond = box.low - region.high, short_of = region.low - box.high;
        if (most(most(creal(beyond), cimag(beyond)), most(creal(short_of), cimag(short_of))) <= margin) {
            borders[i] = borders[found];
            borders[found++] = border;
        }
    }
    return found;
}

/* Halves the region until few borders are left in it. Where it is smaller than a filter's reach, the pairs that only
 * the margin brings together have their like among the rest, so the margin shrinks with it. */
static bool clash_within(struct border *borders, uint32_t count, struct bounds region, double texel, int depth)
{
    if (count <= FEW_BORDERS || depth == DEEPEST)
        return any_pair_clashes(borders, count, texel);
    point size = bounds_size(region);
    point half = creal(size) > cimag(size) ? creal(size) / 2 : point_at(0, cimag(size) / 2);
    struct bounds halves[2] = {{region.low, region.high - half}, {region.low + half, region.high}};
    double margin = least(REACH / 2 * texel, point_length(half) / 4);
    for (int i = 0; i < 2; i++)
        if (clash_within(borders, select_near(borders, count, halves[i], margin), halves[i], texel, depth + 1))
            return true;
    return false;
}

bool patch_overlaps(const struct patch *patch, const point *places)
{
    struct border *borders = NULL;
    struct bounds bounds = bounds_empty();
    uint32_t count = 0;
    for (uint32_t side = 0; side < 3 * patch->face_count; side++)
        if (patch->twins[side] == NONE) {
            uint32_t from = patch->corners[side], to = patch->corners[next_corner(side)];
            APPEND(borders, count, (struct border){places[from], places[to], patch->points[from], patch->points[to]});
            bounds = bounds_with(bounds, places[from]);
        }
    bool overlaps = clash_within(borders, count, bounds, patch->texel, 0);
    free(borders);
    return overlaps;
}
