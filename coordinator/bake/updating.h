/* The steps that `--update` adds to the preparation of a bake. */
#pragma once

#include "coordinator/bake/state.h"

/* Call this before the first import. It may begin to read the archive. */
void driver_read_ahead_for_update(struct bake_driver *driver);

/* Call this before the sides are chosen. It lets the pipeline resume a bake that came from updates. */
void driver_expect_update(struct bake_driver *driver, struct pipeline *pipeline);

/* Each of these may show the preview of an edit. The first does so before the sides are chosen, if the edit leaves
 * the scene the same triangles, wherever they now lie. Otherwise the second does, once the atlas is updated. */
void driver_preview_on_earlier_charts(struct bake_driver *driver, struct pipeline *edit,
                                      const struct resumable *archive);
void driver_preview_on_updated_charts(struct bake_driver *driver, const struct pipeline *edit);

/* Call this once the sides are chosen. Unless the pipeline resumes, it makes it an update of the bake that the driver
 * has, or else of the archive. If neither has pages that the job could keep, it stays a fresh bake. */
bool driver_begin_update(struct bake_driver *driver, struct pipeline *pipeline, struct error *error);

/* Loads the scene that an update of the archive traces first. */
void driver_load_first_trial(struct bake_driver *driver);

/* Lets the BVH of an update's own geometry be built while the earlier one's is in use. The farm must forget it before
 * the pipeline is destroyed. */
void driver_expect_later_geometry(struct bake_driver *driver, const struct pipeline *pipeline);

/* An update of the archive must call this before its texels are prepared. */
bool driver_await_earlier_bake(struct bake_driver *driver, struct error *error);

/* Gives the driver's pipeline, whose texels are prepared, its guides and the sums that are still right. It leaves the
 * farm unloaded. It does nothing for a bake that is no update. */
bool driver_end_update(struct bake_driver *driver, struct error *error);
