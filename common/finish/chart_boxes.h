/* Finds the bounds of each chart on a page, for the filter. */
#pragma once

#include "common/finish/filter_features.h"

/* Fills the features' chart boxes and batches from their `charts`. Those are numbered anew, so that each connected
 * piece counts as a chart. */
void find_chart_boxes(struct filter_features *features);
