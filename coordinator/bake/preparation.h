/* Takes a job through the stages before tracing, and loads it into the farm. */
#pragma once

#include "coordinator/bake/state.h"

/* Does all of that for the first version of the job, and starts the viewer and the watcher. */
bool driver_prepare(struct bake_driver *driver, struct error *error);

/* An edit takes these steps by itself. Call the first after pipeline_read_job. */
bool driver_import(struct bake_driver *driver, struct pipeline *pipeline, struct error *error);
void driver_load_scene(const struct bake_driver *driver);

/* Makes the driver's pipeline, which is ready for tracing, the one that is saved and shown. */
void driver_present(struct bake_driver *driver);

/* The `abandon` of a stage_monitor whose context is the driver, until the survey has ended. */
void driver_abandon_preparing(void *context);
