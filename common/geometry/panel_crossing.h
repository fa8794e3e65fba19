/* Tests whether one triangle stands on another as part of a thin wall. The lower one is called the floor, whichever way
 * it faces, and the standing one a panel. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/geometry/thin_walls.h"

enum { WALL_MEMORY_ENTRIES = 16 };

/* What one task remembers, in rings of the latest entries. Each count is of all that there have been. */
struct wall_memory {
    struct searched_point {
        vec3 position;
        bool has_way_out;
    } searched[WALL_MEMORY_ENTRIES];
    struct failed_trial {
        vec3 position, up, forward;
    } failed[WALL_MEMORY_ENTRIES];
    size_t searched_count, failed_count;
};

/* A floor triangle, and the panel that is being tested against it. The caller sets the floor's fields. */
struct panel_crossing {
    const struct occluders *occluders; /* the task's own copy */
    const uint32_t *charts;            /* as in struct wall_floors */
    struct wall_memory *memory;
    uint32_t triangle;
    struct corners corners;
    vec3 up;
    float size; /* the side of a texel */

    bool has_back_half; /* the panel is seen from behind too, and so has no thickness */
    vec3 normal;        /* the panel's */
    vec3 forward;       /* along the floor, out of the panel's front */
    vec3 rise;          /* up the panel, at right angles to its foot */
};

/* Returns a box that every panel standing on the floor triangle overlaps. */
struct box panel_crossing_box(const struct panel_crossing *crossing);

/* Fills in `wall` and returns true if the floor's chart needs a cut along the foot of the triangle `panel`. */
bool panel_crossing_find_wall(struct panel_crossing *crossing, uint32_t panel, struct thin_wall *wall);
