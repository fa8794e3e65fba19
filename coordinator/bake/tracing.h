/* Runs the farm for each part of a bake, with its reports and checkpoints. */
#pragma once

#include "coordinator/bake/state.h"

/* Traces until the bake is complete, must stop or has been edited. If the farm fails, what it has traced so far is
 * still saved. */
bool driver_trace(struct bake_driver *driver, struct error *error);
