/* The live viewer of a bake. It works on its own thread, and only when a page makes a request. Every function that
 * returns nothing accepts a NULL viewer, and then does nothing. */
#pragma once

#include "coordinator/farm/farm.h"
#include "coordinator/viewer/viewer_scene.h"

/* The viewer reads the bake's sums in PHASE_FINISHING, and its lightmaps in the last two phases. Set another phase
 * before changing them. */
enum bake_phase { PHASE_PREPARING, PHASE_TRACING, PHASE_FINISHING, PHASE_COMPLETE, PHASE_STOPPED };

struct viewer;

/* Prints the page's address. `address` is "[HOST:]PORT". With a farm, the page's camera steers it. NULL on failure. */
struct viewer *viewer_start(const char *address, const char *title, struct farm *farm, struct error *error);
const char *viewer_url(const struct viewer *viewer);

/* Tells the open pages why the process is about to end without finished lightmaps, and waits ten seconds at most for
 * them to hear it. Any thread may call it. */
void viewer_abandon(struct viewer *viewer, const char *message);

/* After a bake, this first waits for the open pages to fetch the finished lightmaps, for five minutes at most. */
void viewer_stop(struct viewer *viewer);

/* Apart from its sums and lightmaps, what the scene points to must not change until another scene or NULL is shown.
 * Call this between the farm's runs. */
void viewer_show(struct viewer *viewer, const struct viewer_scene *scene);
void viewer_set_phase(struct viewer *viewer, enum bake_phase phase);

/* Copies each light group's factor in the mix that is shown. */
void viewer_get_mix(struct viewer *viewer, vec3 factors[MAX_GROUPS]);

/* Shows light of that mix on a subset of the scene's texels. */
void viewer_add_preview(struct viewer *viewer, const struct layout *texels, const struct sums *sums);

/* Says that a part is complete, and that the farm's next run is of the one after it. Call this between runs. */
void viewer_end_part(struct viewer *viewer, size_t part);

/* Neither of these blocks. A fault is shown until the next one, or until "" clears it. */
void viewer_report(struct viewer *viewer, const struct farm_status *status);
void viewer_set_fault(struct viewer *viewer, const char *message);
