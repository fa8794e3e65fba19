#include "common/survey/texel_groups.h"

#include <assert.h>

#include "common/geometry/inside_cache.h"
#include "common/survey/footprint.h"

enum {
    GATHER_COST = 10,  /* of finding a region, in rays */
    GROUP_LEAVES = 24, /* A group with more in its region is split. */
    SMALL_GROUP = 4,   /* Up to this many members get a region that covers little more than their texels. */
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
                            count > SMALL_GROUP ? GROUP_LEAVES : MOST_REGION_LEAVES, &grouping->region);
}

/* Moves the members for which `comes_first` holds to the front, and returns their count. */
static inline uint32_t partition(struct group_member *members, uint32_t count, uint32_t key,
                                 bool (*comes_first)(const struct group_member *member, uint32_t key))
{
        uint32_t front = 0;
    for (uint32_t i = 0; i < count; i++)
        if (comes_first(&members[i], key)) {
            struct group_member member = members[i];
            members[i] = members[front];
            members[front++] = member;
        }
    return front;
}

static bool is_in_chart(const struct group_member *member, uint32_t chart)
{
        return member->chart
        == chart;
}

static bool is_left_half(const struct group_member *member, uint32_t half_side)
{
        return !(member->x & half_side);
}

static bool is_upper_half(const struct group_member *member, uint32_t half_side)
{
        return !(member->y & half_side);
}

static void visit_group(struct grouping *grouping, struct group_member *members, uint32_t count, uint32_t side,
                        bool known_to_fail);

static void visit_quadrants(struct grouping *grouping, struct group_member *members, uint32_t count, uint32_t side)
{
        uint32_t half = side / 2,
                 upper = partition(members, count, half, is_upper_half);
    const uint32_t starts[] = {0, partition(members, upper, half, is_left_half), upper,
                               upper + partition(members + upper, count - upper, half, is_left_half), count};
    for (int i = 0; i < 4; i++)
        visit_group(grouping, members + starts[i], starts[i + 1] - starts[i], half, starts[i + 1] - starts[i] == count);
}

/* The members lie in one aligned square of this side. */
static void visit_group(struct grouping *grouping, struct group_member *members, uint32_t count, uint32_t side,
                        bool known_to_fail)
{
        uint32_t rays = 0;
    for (uint32_t i = 0; i < count; i++)
        rays += members[i].rays == NO_RAYS ? 0 : members[i].rays;
    bool gathered = !known_to_fail && rays > GATHER_COST && gather(grouping, members, count);
    if (!gathered && count > 1 && rays > 4 * GATHER_COST) {
        assert(side > 1);
        visit_quadrants(grouping, members, count, side);
        return;
    }
    grouping->nearby.region = gathered ? &grouping->region : NULL;
    for (uint32_t i = 0; i < count; i++)
        grouping->visitor.visit(grouping->visitor.context, &members[i], &grouping->nearby);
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
    for (uint32_t done = 0, alike; done < count; done += alike) {
        alike = partition(members + done, count - done, members[done].chart, is_in_chart);
        visit_group(&grouping, members + done, alike, TILE_SIDE, false);
    }
}
