#pragma once

#include "coordinator/import/model.h"
#include "coordinator/schedule/backlog.h"

/* From the priorities of the instances. Probes have the default priority. */
struct precedence precedence_find(const struct model *model, const struct scene *scene, const struct layout *layout);
