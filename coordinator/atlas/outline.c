/* Faults of a flattened patch that its outline shows. With no face flipped, it lies over itself only if that does. */
#include "common/memory.h"
#include "coordinator/atlas/patch.h"

enum { FEW_BORDERS = 12, DEEPEST = 24 };

static const double GRAZE = 1e-4; /* of an edge's length: a crossing no deeper is rounding */

/* In texels: */
static const double REACH = 2;      /* places this near may be mixed by a filter */
static const double FAR = 3.5;      /* places this far apart on the surface must not be */
static const double CRACK = 0.05;   /* a narrower slot is only a T-junction, unless a wall stands in it */
static const double LONG_WAY = 12;  /* round the end of a slot: the light on its two sides may then differ */
static const double WIDE_PATCH = 3; /* in a narrower one, parting the sides of every slot would leave only padding */
static const double SPACING = 0.5;  /* of the borders that are tested for nearness */

/* A side on the outline, which has the patch on its left. */
struct border {
    point before, from, to;
    uint32_t side;
    double distance, loop_length; /* along its loop of the outline, to `from` and all the way round */
};

/* Looks for two borders, at most `reach` apart, that clash. */
struct search {
    const struct patch *patch;
    bool (*clash)(const struct patch *patch, const struct border *a, const struct border *b);
    double reach;
};

static bool straddles(const struct border *a, const struct border *b)
{
    point along = a->to - a->from;
    double first = point_cross(along, b->from - a->from), second = point_cross(along, b->to - a->from);
    double graze = GRAZE * point_dot(along, along);
    return least(first, second) < -graze && most(first, second) > graze;
}

/* How far `a` is turned from `start` towards the inside, from just under 0 to nearly a full turn. */
static double angle_from(point start, point a)
{
    double angle = carg(a * conj(start));
    return angle < -GRAZE ? angle + 2 * M_PI : angle;
}

/* Whether the outline at the start of `b` touches `a`, and goes on inside it or along it. Overlapping faces that were
 * modelled on a grid do that, and never cross. */
static bool enters(const struct border *a, const struct border *b)
{
    point along = a->to - a->from, arm = b->from - a->from, onward = b->to - b->from;
    double squared = point_dot(along, along), ahead = point_dot(along, arm), aside = point_cross(along, arm);
    if (fabs(aside) > GRAZE * squared)
        return false;
    double graze = GRAZE * sqrt(squared * least(squared, point_dot(onward, onward)));
    if (fabs(aside) > graze || ahead < -graze || ahead > squared - graze)
        return false;
    double inside = (ahead < graze ? angle_from(along, a->before - a->from) : M_PI) - GRAZE;
    double arriving = angle_from(along, b->before - b->from);
    return angle_from(along, onward) < inside || (arriving > GRAZE && arriving < inside);
}

static bool crosses(const struct patch *patch, const struct border *a, const struct border *b)
{
    (void)patch;
    return enters(a, b) || (straddles(a, b) && straddles(b, a));
}

/* From the nearest place on one border to a place on another, in texels. */
struct approach {
    double in_chart, on_surface, along_outline;
};

static vec3 place_on_surface(const struct patch *patch, uint32_t side, double share)
{
    vec3 start = corner_point(patch, side);
    return plus_scaled(start, minus(corner_point(patch, next_corner(side)), start), share);
}

static struct approach approach(const struct patch *patch, const struct border *a, const struct border *b, double share)
{
    point along = a->to - a->from, target = b->from + share * (b->to - b->from);
    double nearest = least(most(point_dot(target - a->from, along) / point_dot(along, along), 0), 1);
    double gap = point_length(a->from + nearest * along - target) / patch->texel;
    if (gap > REACH)
        return (struct approach){.in_chart = gap};
    vec3 apart = minus(place_on_surface(patch, a->side, nearest), place_on_surface(patch, b->side, share));
    double way =
        fabs(a->distance + nearest * side_length(patch, a->side) - b->distance - share * side_length(patch, b->side));
    return (struct approach){gap, length3(apart) / patch->texel, least(way, a->loop_length - way) / patch->texel};
}

static bool is_false_neighbour(const struct patch *patch, const struct border *a, const struct border *b)
{
    struct approach start = approach(patch, a, b, 0);
    return start.in_chart <= REACH && start.on_surface > FAR;
}

static bool faces_across_slot(const struct patch *patch, const struct border *a, const struct border *b)
{
    struct approach middle = approach(patch, a, b, 0.5);
    if (middle.in_chart > REACH || middle.along_outline < LONG_WAY)
        return false;
    point ahead = point_direction(a->to - a->from);
    bool facing = point_dot(ahead, point_direction(b->to - b->from)) < -0.9
                  && point_cross(ahead, (b->from + b->to) / 2 - a->from) < CRACK * patch->texel;
    bool walled = patch->faces[a->side / 3].hard_sides >> a->side % 3 & 1;
    return facing && (walled || middle.on_surface > CRACK);
}

static uint32_t search_pairs(const struct search *search, const struct border *borders, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < count; j++)
            if (i != j && search->clash(search->patch, &borders[i], &borders[j]))
                return borders[i].side;
    return NONE;
}

/* Moves the borders that come within `margin` of a region to the front, and returns how many they are. */
static uint32_t select_near(struct border *borders, uint32_t count, struct bounds region, double margin)
{
    point middle = (region.low + region.high) / 2, half = bounds_size(region) / 2 + point_at(margin, margin);
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct border border = borders[i];
        point arm = (border.to - border.from) / 2, offset = border.from + arm - middle;
        double x = fabs(creal(arm)), y = fabs(cimag(arm));
        if (fabs(creal(offset)) <= creal(half) + x && fabs(cimag(offset)) <= cimag(half) + y
            && fabs(point_cross(arm, offset)) <= creal(half) * y + cimag(half) * x) {
            borders[i] = borders[found];
            borders[found++] = border;
        }
    }
    return found;
}

/* Halves the region until few borders are left in it. Returns the side of one that clashes, or NONE. */
static uint32_t search_region(const struct search *search, struct border *borders, uint32_t count, struct bounds region,
                              int depth)
{
    point size = bounds_size(region);
    if (count <= FEW_BORDERS || depth == DEEPEST || point_length(size) < 2 * search->reach)
        return search_pairs(search, borders, count);
    point half = creal(size) > cimag(size) ? creal(size) / 2 : point_at(0, cimag(size) / 2);
    struct bounds halves[2] = {{region.low, region.high - half}, {region.low + half, region.high}};
    double margin = search->reach / 2 + GRAZE * point_length(half);
    uint32_t found = NONE;
    for (int i = 0; i < 2 && found == NONE; i++)
        found = search_region(search, borders, select_near(borders, count, halves[i], margin), halves[i], depth + 1);
    return found;
}

static uint32_t next_border(const struct patch *patch, uint32_t side)
{
    side = next_corner(side);
    while (patch->twins[side] != NONE)
        side = next_corner(patch->twins[side]);
    return side;
}

/* Loop by loop, leaving out those that end less than `spacing` after the last one taken. */
static struct border *list_borders(const struct patch *patch, const point *places, double spacing, uint32_t *count)
{
    struct border *borders = NULL;
    bool *seen = allocate(3 * patch->face_count, sizeof *seen);
    for (uint32_t start = 0; start < 3 * patch->face_count; start++) {
        uint32_t first = *count;
        double distance = 0, taken = -INFINITY;
        for (uint32_t last = start; patch->twins[last] == NONE && !seen[last]; last = next_border(patch, last)) {
            uint32_t side = next_border(patch, last);
            struct border border = {places[patch->corners[last]],
                                    places[patch->corners[side]],
                                    places[patch->corners[next_corner(side)]],
                                    side,
                                    distance,
                                    0};
            seen[last] = true;
            distance += side_length(patch, side);
            if (distance - taken >= spacing) {
                APPEND(borders, *count, border);
                taken = distance;
            }
        }
        for (uint32_t i = first; i < *count; i++)
            borders[i].loop_length = distance;
    }
    free(seen);
    return borders;
}

static uint32_t search_outline(struct search search, const point *places)
{
    uint32_t count = 0;
    struct border *borders = list_borders(search.patch, places, search.reach * SPACING / REACH, &count);
    struct bounds bounds = bounds_empty();
    for (uint32_t i = 0; i < count; i++)
        bounds = bounds_with(bounds_with(bounds, borders[i].from), borders[i].to);
    uint32_t found = search_region(&search, borders, count, bounds, 0);
    free(borders);
    return found;
}

bool patch_overlaps(const struct patch *patch, const point *places)
{
    return search_outline((struct search){patch, crosses, 0}, places) != NONE
           || search_outline((struct search){patch, is_false_neighbour, REACH * patch->texel}, places) != NONE;
}

uint32_t patch_find_slot(const struct patch *patch, const point *places)
{
    if (2 * patch_area(patch) < WIDE_PATCH * patch->texel * patch_perimeter(patch))
        return NONE;
    return search_outline((struct search){patch, faces_across_slot, REACH * patch->texel}, places);
}
