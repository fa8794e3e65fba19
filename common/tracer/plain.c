/* The leaf intersectors for any processor. */
#include "common/tracer/region_lanes.h"

const struct leaf_intersectors PLAIN_INTERSECTORS = {find_closest,       find_any,         find_closest_instanced,
                                                     find_any_instanced, gather_triangles, find_region_leaves};
