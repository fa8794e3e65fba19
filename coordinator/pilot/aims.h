/* Learns which bright spots light each cell of the guide, shadows included. */
#pragma once

#include "coordinator/pilot/pilot.h"

/* Gives the guide its spots and an aim for each cell, if any spot is worth aiming at. `mean_radiances` are those along
 * each cell's continuation rays. */
void aims_learn(const struct pilot *pilot, const float *mean_radiances, struct guide *guide);
