/* The steps that `--update` adds to the preparation of a bake. */
#pragma once

#include "coordinator/bake/state.h"

/* Call this before the sides are chosen. It lets the pipeline resume a bake that came from updates. */
void driver_expect_update(struct bake_driver *driver, struct pipeline *pipeline);

/* Call this after that. Unless the pipeline resumes, it makes it an update of the bake that the driver has, or else of
 * the archive. If neither has pages that the job could keep, it stays a fresh bake. */
bool driver_begin_update(struct bake_driver *driver, struct pipeline *pipeline, struct error *error);

/* Gives the driver's pipeline, whose texels are prepared, its guides and the sums that are still right. It leaves the
 * farm unloaded. It does nothing for a bake that is no update. */
bool driver_end_update(struct bake_driver *driver, struct error *error);
