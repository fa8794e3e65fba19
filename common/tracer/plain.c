/* The leaf intersectors for any processor. */
#include "common/tracer/watertight.h"

const struct leaf_intersectors PLAIN_INTERSECTORS = {find_closest, find_any};
