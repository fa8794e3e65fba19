/* On x86-64 this file alone is compiled with AVX2 and FMA. */
#include "common/tracer/region_lanes.h"

const struct leaf_intersectors WIDE_INTERSECTORS = {find_closest,       find_any,         find_closest_instanced,
                                                    find_any_instanced, gather_triangles, find_region_leaves};
