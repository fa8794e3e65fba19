#include "common/survey/texel_groups.h"

#include <assert.h>

#include "common/geometry/inside_cache.h"
#include "common/survey/footprint.h"

enum {
    GATHER_COST = 10,     /* of finding a region, in rays */
    GROUP_TRIANGLES = 96, /* A group with more in its region is split. */
    SMALL_GROUP = 4,      /* Up to this many members get a region that covers little more than their texels. */
};

#define REGION_HEIGHT 0.22f /* in texels, which is a little more than the rays along a surface reach */
#define FLAT_SINE 1e-3f     /* Normals that differ by less may differ by rounding alone. */

struct grouping {
    struct occluders nearby;
    struct region region;
    struct group_visitor visitor;
};

/* Over a flat group the box starts between the surface and the rays' origins, and so leaves the surface out. */
static struct oriented_box bounds_of(const struct occluders *occluders, const struct group_member *members,
                                     uint32_t count, float reach)
{
    const struct texel_point *middle = members[count / 2].point;
    struct oriented_box bounds = {middle->position, frame_about(middle->normal), box_empty()};
    for (const struct group_member *member = members; member < members + count; member++) {
        const struct texel_point *point = member->point;
        vec3 at = to_frame(&bounds.frame, minus(point->position, bounds.origin)),
             turn = minus(point->normal, middle->normal);
        float sine = lesser(length3(turn) + member->curvature, 1);
        float across = reach * point->size, below = sine > FLAT_SINE ? sine * point->size : 0;
        bounds.box =
            box_joined(bounds.box, (struct box){minus(at, (vec3){across, across, below}),
                                                plus(at, (vec3){across, across, below + REGION_HEIGHT * point->size})});
    }
    bounds.box.low.z -=
        spawn_triangle_facing(occluders_corners(occluders, middle->location.triangle), middle->normal).ray_offset / 2;
    return bounds;
}

static bool gather(struct grouping *grouping, const struct group_member *members, uint32_t count)
{
    vec3 normal = members[count / 2].point->normal;
    float reach = count > SMALL_GROUP ? grouping->visitor.reach : lesser(grouping->visitor.reach, TEXEL_REACH);
    return dot3(normal, normal) > 0
           && tracer_gather(grouping->nearby.tracer, bounds_of(&grouping->nearby, members, count, reach),
                            count > SMALL_GROUP ? GROUP_TRIANGLES : MOST_REGION_TRIANGLES, &grouping->region);
}

static void visit_group(struct grouping *grouping, const struct group_member *members, uint32_t count, uint32_t area,
                        bool known_to_fail);

static void visit_quadrants(struct grouping *grouping, const struct group_member *members, uint32_t count,
                            uint32_t area)
{
    uint32_t quarter = area / 4;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].place / quarter == members[first].place / quarter)
            end++;
        visit_group(grouping, members + first, end - first, quarter, end - first == count);
    }
}

/* The members lie in one aligned square of this area. */
static void visit_group(struct grouping *grouping, const struct group_member *members, uint32_t count, uint32_t area,
                        bool known_to_fail)
{
    uint32_t rays = 0;
    for (uint32_t i = 0; i < count; i++)
        rays += members[i].rays == NO_RAYS ? 0 : members[i].rays;
    bool gathered = !known_to_fail && rays > GATHER_COST && gather(grouping, members, count);
    if (!gathered && count > 1 && rays > 4 * GATHER_COST) {
        assert(area > 1);
        visit_quadrants(grouping, members, count, area);
        return;
    }
    grouping->nearby.region = gathered ? &grouping->region : NULL;
    for (uint32_t i = 0; i < count; i++)
        grouping->visitor.visit(grouping->visitor.context, &members[i], &grouping->nearby);
}

/* Moves the members of the first one's chart to `taken`, and the rest to the front. Returns how many it took. */
static uint32_t take_chart(struct group_member *members, uint32_t count, struct group_member *taken)
{
    uint32_t chart = members[0].chart, alike = 0;
    for (uint32_t i = 0; i < count; i++)
        if (members[i].chart == chart)
            taken[alike++] = members[i];
        else
            members[i - alike] = members[i];
    return alike;
}

void visit_in_groups(const struct occluders *occluders, struct group_member *members, uint32_t count,
                     struct group_visitor visitor)
{
    struct inside_cache cache;
    struct grouping grouping;
    cache.count = 0;
    grouping.nearby = *occluders;
    grouping.nearby.inside_cache = &cache;
    grouping.visitor = visitor;
    for (uint32_t alike; count; count -= alike) {
        struct group_member taken[TILE_AREA];
        alike = take_chart(members, count, taken);
        visit_group(&grouping, taken, alike, TILE_AREA, false);
    }
}
