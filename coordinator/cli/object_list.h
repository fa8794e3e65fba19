/* Lists a scene's nodes, materials and lamps by the names that rules take, for `check --objects`. */
#pragma once

#include "coordinator/pipeline/pipeline.h"

/* Returns a new object with the lists "nodes", "materials" and "lamps". The first two have the most texels first. */
json_t *object_list_json(const struct pipeline *pipeline);
void object_list_print(const json_t *lists);
