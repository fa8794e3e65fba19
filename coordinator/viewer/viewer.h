/* The live page of a bake. It does its work on its own thread, and only when a page asks.
 * Every function that returns nothing takes a NULL viewer, and then does nothing. */
#pragma once

#include "coordinator/farm/farm.h"
#include "coordinator/viewer/viewer_scene.h"

/* While finishing the bake's sums are read, and in the last two its lightmaps; set another before they change. */
enum bake_phase { PHASE_PREPARING, PHASE_TRACING, PHASE_FINISHING, PHASE_COMPLETE, PHASE_STOPPED };

struct viewer;

/* Prints the page's address. `address` is "[HOST:]PORT". With a farm, the page's camera steers it. NULL on failure. */
struct viewer *viewer_start(const char *address, const char *title, struct farm *farm, struct error *error);
const char *viewer_url(const struct viewer *viewer);

/* First lets a page that is open fetch the finished lightmaps, for some seconds at most. */
void viewer_stop(struct viewer *viewer);

/* What the scene points to must stay as it is, but for its sums and lightmaps, until another or NULL is shown.
 * Call it between the farm's runs. */
void viewer_show(struct viewer *viewer, const struct viewer_scene *scene);
void viewer_set_phase(struct viewer *viewer, enum bake_phase phase);

/* Neither keeps its caller waiting. A fault stays until the next, or until "". */
void viewer_report(struct viewer *viewer, const struct farm_status *status);
void viewer_set_fault(struct viewer *viewer, const char *message);
