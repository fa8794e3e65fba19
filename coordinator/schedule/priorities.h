/* Turns the instances' priorities into an order of work for the texels. */
#pragma once

#include "coordinator/import/model/model.h"
#include "coordinator/schedule/work_queue.h"

/* Probes get the default priority, which is 0. */
struct priority_order priority_order_create(const struct model *model, const struct scene *scene,
                                            const struct layout *layout);
