#pragma once

#include "coordinator/import/model/model.h"
#include "coordinator/schedule/work_queue.h"

/* From the priorities of the instances. Probes have the default priority. */
struct priority_order priority_order_create(const struct model *model, const struct scene *scene,
                                            const struct layout *layout);
