/* Most rays from a texel are short and run close to its surface. So the texels of a tile are divided into groups, each
 * small enough that a region with few triangles holds those rays. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"

enum { NO_RAYS = 1 }; /* An estimate of one ray stands for none, since one of 0 may mean that there is no visit. */

struct group_member {
    const struct texel_point *point;
    uint32_t chart;
    uint8_t place;   /* in the tile, along the Z-order curve */
    uint8_t number;  /* the caller's own */
    uint8_t rays;    /* about how many it will trace */
    float curvature; /* the largest sine between the point's normal and another on the texel */
};

struct group_visitor {
    void (*visit)(void *context, const struct group_member *member, const struct occluders *nearby);
    void *context;
    float reach; /* how many texels from a member's point its rays may go */
};

/* Returns the column in a tile of a place on the Z-order curve. Its row is the column of half the place. */
static inline int z_order_column(uint32_t place)
{
    return (int)((place & 1) | (place >> 1 & 2) | (place >> 2 & 4) | (place >> 3 & 8));
}

/* Visits the members, which are sorted by place, chart by chart. `nearby` has the group's region, if that is worth
 * having, and an inside cache for the tile. The list is overwritten. */
void visit_in_groups(const struct occluders *occluders, struct group_member *members, uint32_t count,
                     struct group_visitor visitor);
