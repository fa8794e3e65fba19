/* Takes a job through the stages before tracing, and loads it into the farm. */
#pragma once

#include "coordinator/bake/state.h"

/* Does all of that for the first version of the job, and starts the viewer and the watcher. It may set
 * `has_kept_archive` instead. */
bool driver_prepare(struct bake_driver *driver, struct error *error);

/* An edit takes these steps by itself. Call the first after pipeline_read_job. */
bool driver_import(struct bake_driver *driver, struct pipeline *pipeline, struct error *error);

/* Trains the guides of the driver's pipeline at a low priority. It does not touch the farm. */
bool driver_train_guides(struct bake_driver *driver, struct error *error);

/* Returns the size of a pipeline's bake, for its workers. It says that there is no guide. */
struct forecast driver_forecast(const struct pipeline *pipeline);

/* These replace what the farm has loaded. If `guide` is NULL, one may follow, and until then the workers only build
 * their BVHs and help with tasks. */
void driver_load(struct bake_driver *driver, const struct scene *scene, bool cached, const struct guide *guide);
void driver_load_part(struct bake_driver *driver, size_t part);
void driver_unload(struct bake_driver *driver);

/* Returns a scene for the viewer that has no sums. `pipeline` gives it its identity and warnings. */
struct viewer_scene driver_scene_to_show(const struct bake_driver *driver, const struct pipeline *pipeline,
                                         const struct imported_scene *imported,
                                         const struct unwrapped_scene *unwrapped);

/* Shows the driver's pipeline in the viewer, from PHASE_PREPARING. */
void driver_show(struct bake_driver *driver);

/* Lets pages be finished while a device traces, if that pays and has not begun. The survey must have ended. */
void driver_begin_early_finish(struct bake_driver *driver);

/* Makes the driver's pipeline, which is ready for tracing, the one that is saved and shown. */
void driver_present(struct bake_driver *driver);

/* Ends the process in the middle of a stage, and gives the message to the log and the viewer. */
void driver_abandon(const struct bake_driver *driver, const char *message);

/* The `abandon` of a stage_monitor whose context is the driver, until the survey has ended. */
void driver_abandon_preparing(void *context);
