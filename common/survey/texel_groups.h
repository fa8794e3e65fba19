/* Most rays from a texel are short and run close to its surface. So the texels of a tile are divided into groups, each
 * small enough that a region with few triangles holds those rays. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"

enum { NO_RAYS = 1 }; /* An estimate of one ray stands for none, since one of 0 may mean that there is no visit. */

struct group_member {
    const struct texel_point *point;
    uint32_t chart;
    uint8_t x, y;    /* in the tile */
    uint8_t number;  /* the caller's own */
    uint8_t rays;    /* about how many it will trace */
    float curvature; /* the largest sine between the point's normal and another on the texel */
};

struct group_visitor {
    void (*visit)(void *context, const struct group_member *member, const struct occluders *nearby);
    void *context;
    float reach; /* how many texels from a member's point its rays may go */
};

/* Visits each member once, in an order that depends on them and the scene alone. `nearby` has its group's region, if
 * that is worth having, and an inside cache for the tile. The members are reordered. */
void visit_in_groups(const struct occluders *occluders, struct group_member *members, uint32_t count,
                     struct group_visitor visitor);
