/* Decides whether a point on a surface looks into a space that no viewer can be in. */
#pragma once

#include "common/box_bvh.h"
#include "common/geometry/known_points.h"

struct space_test {
    const struct occluders *occluders;
    float metre; /* in the scene's units; less than 1 in a scene that is itself a small model */
    vec3 *lamps; /* owned; the positions of those that seem to be inside solids */
    size_t lamp_count;
    struct box_bvh lamp_bvh;
};

/* The occluders are borrowed. */
struct space_test space_test_create(const struct occluders *occluders);
void space_test_free(struct space_test *test);

/* A point in view of a known one gets the same answer. So an answer depends on the points before it, which must come in
 * a fixed order. A zeroed one is empty. */
struct known_spaces {
    struct known_points hidden, open; /* on surfaces */
    struct known_points inner, roomy; /* in the midst of small and of large hidden spaces, where more is in view */
};

bool point_is_hidden(const struct space_test *test, struct known_spaces *known, const struct texel_point *point);

/* A hash of what that depends on besides the occluders: which surfaces emit, and the lamps inside solids. */
uint64_t space_test_lights_hash(const struct occluders *occluders);
